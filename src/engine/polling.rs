//! The steps of one target's poll in the engine: its request, its task, and what its outcome schedules.
//!
//! A target is in the queue at most once. Requests that arrive before its task is created are merged.

use std::sync::Arc;

use super::monitor::{MonitorOutcome, PollScope};
use super::scheduler::{Engine, QueueItem, SAVE_DELAY, SAVE_DELAY_AFTER_ROTATION};
use super::task::PollTask;
use crate::clock::Now;
use crate::tail::TargetId;

impl Engine {
    /// Queues a poll of the target `id` that examines at least `scope`.
    pub(super) fn request_poll(&mut self, id: TargetId, scope: PollScope) {
        let Some(slot) = self.registry.slots.get_mut(&id) else { return };
        slot.request.scope = slot.request.scope.max(scope);
        if !std::mem::replace(&mut slot.is_queued, true) {
            self.queue.push_back(QueueItem::Poll(id));
        }
    }

    /// Moves the monitor and the request of the target `id` into a task, and cancels its timer. The task of an unbound
    /// target suspends it. Returns `None` if the monitor is in use, or is unbound and is not to be suspended.
    pub(super) fn create_poll_task(&mut self, id: TargetId) -> Option<PollTask> {
        let slot = self.registry.slots.get_mut(&id)?;
        slot.is_queued = false;
        // An unbound target that still has its series waits for the discovery that follows a reload.
        let is_waiting = slot.binding.is_none() && slot.unmatched_since.is_none();
        let monitor = slot
            .monitor
            .take_if(|monitor| slot.binding.is_some() || !is_waiting && !monitor.is_suspended())?;
        if let Some(time) = slot.next_poll_time.take() {
            self.poll_timers.remove(&(time, id));
        }
        let source = slot.binding.as_ref().and_then(|binding| self.sources.get(binding.source_index));
        Some(PollTask {
            target_id: id,
            monitor,
            binding: slot.binding.clone(),
            labels: slot.labels.clone(),
            request: std::mem::take(&mut slot.request),
            discovery_time: source.map_or(0, |source| source.discovery_time),
            outcome: MonitorOutcome::default(),
        })
    }

    /// Returns the monitor to its slot and updates its labels. Schedules its next poll, a save of its changes, and a
    /// poll of each target whose file was moved here.
    pub(super) fn finish_poll(
        &mut self,
        PollTask { target_id: id, monitor, outcome, .. }: PollTask,
        now: Now,
    ) {
        let Some(slot) = self.registry.slots.get_mut(&id) else { return };
        self.sweep.record_coverage(outcome.coverage);
        let has_backlog = monitor.has_backlog();
        let is_rotation = outcome.has_rotated && monitor.target.has_caught_up();
        slot.monitor = Some(monitor);
        match outcome.next_poll_time {
            Some(time) if has_backlog || time <= now.instant => {
                self.request_poll(id, PollScope::NotifiedLogs)
            }
            Some(time) => {
                slot.next_poll_time = Some(time);
                self.poll_timers.insert((time, id));
            }
            None => {}
        }
        self.registry.update_labels(id, &self.config, &self.services.counters, now.wall);
        self.registry.changed_ids.insert(id);
        if self
            .registry
            .slots
            .get(&id)
            .and_then(|slot| slot.get_target())
            .is_some_and(|target| target.has_unsaved_changes())
        {
            self.saving
                .request_run(now.instant + if is_rotation { SAVE_DELAY_AFTER_ROTATION } else { SAVE_DELAY });
        }
        for (owner_id, path) in outcome.moved_files {
            self.registry
                .slots
                .get_mut(&owner_id)
                .into_iter()
                .for_each(|slot| slot.request.moved_files.push(Arc::clone(&path)));
            self.request_poll(owner_id, PollScope::RecentLogs);
        }
    }
}
