//! A *round* is a discovery of each source that needs one, then a poll of every target, then a [`RoundAction`].
//!
//! A round does not wait for a source whose task is on a replaced thread. Only a drain is repeated afterwards.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::monitor::PollScope;
use super::request::Completion;
use super::scheduler::{Engine, QueueItem, SAVE_DELAY};
use super::sweep::{SweepSchedule, WatchCoverage};
use super::task::Work;
use crate::clock::Now;
use crate::state::Durability;

/// Up to this many directories of a source are checked by each scrape. Beyond that, a scrape relies on inotify.
const MAX_DIRECTORIES_PER_SCRAPE: usize = 100;

/// What a round does once every target has been polled.
pub(super) enum RoundAction {
    Publish { completions: Vec<Completion>, start_time: Instant },
    Sweep,
    Drain(Completion),
}

impl Engine {
    /// Queues the discoveries that `action` needs, followed by the polls of all targets.
    pub(super) fn start_round(&mut self, action: RoundAction, now: Now) {
        let is_inotify_complete = self.services.watcher.is_complete();
        for index in 0..self.sources.len() {
            let source = &self.sources[index];
            let is_resting = source.discovery.is_resting(now.instant);
            let needs_discovery = match action {
                RoundAction::Publish { .. }
                    if is_inotify_complete && source.discovery.get_due_time().is_none() =>
                {
                    !is_resting && source.get_directory_count() <= MAX_DIRECTORIES_PER_SCRAPE
                }
                RoundAction::Publish { .. } => !is_resting,
                RoundAction::Sweep | RoundAction::Drain(_) => true,
            };
            if needs_discovery {
                self.queue_discovery(index);
            }
        }
        if matches!(action, RoundAction::Sweep) {
            self.sweep = SweepSchedule::default();
        }
        self.queue.push_back(QueueItem::PollAllTargets(action));
    }

    /// Queues a poll of each bound target. Releases the unbound targets that no pending discovery can bind and, in a
    /// sweep, the finished targets.
    pub(super) fn poll_all_targets(&mut self, action: &RoundAction, now: Now) {
        let scope = match action {
            RoundAction::Publish { .. } => PollScope::RecentLogs,
            RoundAction::Sweep => PollScope::AllLogs,
            RoundAction::Drain(_) => PollScope::Final,
        };
        let pending_patterns: HashSet<&Arc<Path>> = self
            .sources
            .iter()
            .filter(|source| !source.is_discovered)
            .map(|source| &source.pattern)
            .collect();
        let mut polled_ids = Vec::with_capacity(self.registry.get_bound_count());
        let mut released_ids = Vec::new();
        for (id, slot) in &self.registry.slots {
            if slot.binding.is_some() {
                polled_ids.push(*id);
            } else if (slot.unmatched_since.is_none() || slot.labels.is_some())
                && !slot.pattern.as_ref().is_some_and(|pattern| pending_patterns.contains(pattern))
            {
                released_ids.push(*id);
            }
        }
        if matches!(action, RoundAction::Sweep) {
            released_ids.extend(self.registry.list_finished_targets(now.wall));
        }
        for id in released_ids {
            self.registry.release_target(id, now.wall);
            self.request_poll(id, PollScope::NotifiedLogs);
        }
        polled_ids.into_iter().for_each(|id| self.request_poll(id, scope));
    }

    /// Updates the warnings and performs `action`. A sweep evicts targets and schedules the next sweep. A drain repeats
    /// while there is a backlog. Only `Publish` can return work, which is its save.
    pub(super) fn finish_round(&mut self, action: RoundAction, now: Now) -> Option<Work> {
        self.update_warnings(now);
        match action {
            RoundAction::Publish { completions, start_time } => {
                self.is_refreshing = false;
                self.refresh_time = Some(start_time);
                self.record_scrape(now);
                return self.create_save_task(Durability::Cached, completions, now);
            }
            RoundAction::Sweep => {
                let patterns: HashSet<&Path> = self.sources.iter().map(|source| &*source.pattern).collect();
                self.registry.evict_targets(|pattern| patterns.contains(pattern), now.wall);
                if !self.registry.unsaved_identity_ids.is_empty() {
                    self.saving.request_run(now.instant + SAVE_DELAY);
                }
                self.schedule_next_sweep(now);
                self.update_readiness(now);
            }
            RoundAction::Drain(completion) if self.has_backlog() && !completion.is_closed() => {
                self.queue.push_back(QueueItem::PollAllTargets(RoundAction::Drain(completion)));
            }
            RoundAction::Drain(completion) if self.has_slow_task(now) => {
                self.waiting_drain = Some(completion)
            }
            RoundAction::Drain(completion) => _ = completion.send(()),
        }
        None
    }

    /// Starts the retention time of the ended targets that the waiting scrape is about to show.
    fn record_scrape(&mut self, now: Now) {
        for id in &self.registry.changed_ids {
            let slot = self.registry.slots.get_mut(id).filter(|slot| slot.labels.is_some());
            if let Some(monitor) = slot.and_then(|slot| slot.monitor.as_mut()) {
                monitor.target.record_scrape(now.wall);
            }
        }
    }

    fn schedule_next_sweep(&mut self, now: Now) {
        let targets = self
            .registry
            .slots
            .values()
            .filter(|slot| slot.binding.is_some())
            .filter_map(|slot| slot.get_target());
        let file_count: usize = targets.map(|target| target.tailer.get_file_count()).sum();
        let inotify_coverage = WatchCoverage::from_completeness(self.services.watcher.is_complete());
        self.sweep.record_end(file_count, inotify_coverage, now.instant);
        // A source whose task hangs has not reported its coverage.
        self.sweep.record_coverage(WatchCoverage::from_completeness(self.busy_sources.is_empty()));
    }
}
