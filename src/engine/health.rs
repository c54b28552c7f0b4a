//! Determines whether the engine has caught up with the logs, and which of its own warnings apply.
//!
//! A task on a replaced thread is *slow* until [`TASK_ERROR_TIMEOUT`], and has *timed out* after that. Readiness and a
//! drain wait for a slow task, but not for one that has timed out.

use std::time::Duration;

use super::error_counters::{ErrorCounterKey, Warning};
use super::monitor::PollScope;
use super::scheduler::{BusySource, Engine, EngineState};
use crate::clock::Now;

/// A task that takes longer than this is reported as an error.
const TASK_ERROR_TIMEOUT: Duration = Duration::from_secs(5);

impl BusySource {
    fn has_timed_out(&self, now: Now) -> bool {
        now.instant - self.start_time > TASK_ERROR_TIMEOUT
    }
}

impl Engine {
    /// Whether a bound target has unread lines, is suspended, or awaits its final poll. Ignores the targets of a source
    /// whose task is in progress.
    pub(super) fn has_backlog(&self) -> bool {
        self.registry.slots.values().any(|slot| {
            let is_blocked =
                slot.pattern.as_ref().is_some_and(|pattern| self.busy_sources.contains_key(pattern));
            let is_unread =
                slot.monitor.as_ref().is_some_and(|monitor| monitor.has_backlog() || monitor.is_suspended());
            let is_final_poll_queued = slot.request.scope == PollScope::Final;
            slot.binding.is_some() && (is_unread || is_final_poll_queued) && !is_blocked
        })
    }

    /// Whether a replaced thread has a task that has not timed out. Its source may have unread lines.
    pub(super) fn has_slow_task(&self, now: Now) -> bool {
        self.busy_sources.values().any(|busy| !busy.has_timed_out(now))
    }

    /// Ends the catch-up and reports readiness, once there is neither a backlog nor a slow task.
    pub(super) fn update_readiness(&mut self, now: Now) {
        if matches!(self.state, EngineState::CatchingUp) && !self.has_backlog() && !self.has_slow_task(now) {
            self.state = EngineState::Running;
            self.services.published.set_ready();
        }
    }

    /// Replaces the engine's warnings about timed-out tasks and inotify, and reports those that are new.
    pub(super) fn update_warnings(&mut self, now: Now) {
        let hung_sources = self.busy_sources.iter().filter(|(_, busy)| busy.has_timed_out(now));
        let timeout_warnings = hung_sources.map(|(pattern, _)| {
            let message = format!(
                "the file system of {pattern:?} has not responded for {TASK_ERROR_TIMEOUT:?}; check its mount"
            );
            Warning::with_counter(ErrorCounterKey::TIMEOUT, message)
        });
        let inotify_warning = self.services.watcher.get_failure().map(|error| {
            let message = format!(
                "inotify failed ({error}), so a timer polls the logs; \
                 raise the sysctls fs.inotify.max_user_instances and fs.inotify.max_user_watches"
            );
            Warning::with_counter(ErrorCounterKey::INOTIFY, message)
        });
        self.warnings.replace_all(timeout_warnings.chain(inotify_warning).collect(), &self.services.counters);
    }
}
