//! Restores the targets at the start, and saves their changes before publishing them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error_counters::ErrorCounterKey;
use super::registry::{TargetRegistry, TargetSlot};
use super::request::Completion;
use super::scheduler::Engine;
use super::snapshot::{EngineView, TargetView, ViewUpdate};
use super::target::{BacklogPolicy, Target};
use super::task::Work;
use crate::clock::Now;
use crate::config::Config;
use crate::state::schema::entry::{OwnerRecord, RecordChange, RecordKey, SavedTarget};
use crate::state::schema::target::{PathRecord, TargetIdentityRecord};
use crate::state::{self, ChangeBatch, Continuity, Durability, LoadedState, StateStore};
use crate::tail::TargetId;

/// The write of one batch, and what is published after it.
pub struct SaveTask {
    store: Box<StateStore>,
    batch: ChangeBatch,
    durability: Durability,
    result: Result<(), state::Error>,
    views: ViewUpdate,
    /// Numbers the updates of views. A later update makes this one obsolete.
    sequence_number: u64,
    completions: Vec<Completion>,
}

impl SaveTask {
    /// Writes the batch to the state file, and keeps the result for `Engine::finish_save`.
    pub fn write_batch(&mut self) {
        self.result = self.store.save_changes(&self.batch, self.durability);
        std::mem::take(&mut self.batch).release_memory();
    }
}

/// Returns the record that identifies an exporter with `listen_address` and the log patterns `patterns`.
pub fn create_owner_record<'a>(
    listen_address: &str,
    patterns: impl Iterator<Item = &'a Path>,
) -> OwnerRecord {
    OwnerRecord { listen_address: listen_address.to_owned(), patterns: patterns.map(Into::into).collect() }
}

impl Engine {
    /// Restores the loaded targets, and starts the sources with the backlog policy that `result` calls for. An error is
    /// reported, and the counters then start from zero at the end of the logs.
    pub(super) fn restore_targets(&mut self, result: Result<Option<LoadedState>, state::Error>, now: Now) {
        let LoadedState { state, continuity } = match result {
            Ok(Some(loaded)) => loaded,
            Ok(None) => {
                return self.start_sources(&HashSet::new(), BacklogPolicy::CountIfStartIsPresent, now);
            }
            Err(error) => {
                let message = format!("{error}. The existing logs count from zero, at their end");
                self.services.counters.report_error(ErrorCounterKey::STATE_LOAD, &message);
                self.state_load_error = Some(message.into());
                return self.start_sources(&HashSet::new(), BacklogPolicy::Discard, now);
            }
        };
        for (id, saved) in state.targets {
            let id = TargetId(id);
            let mut slot = restore_slot(id, saved, continuity, &self.config);
            if let Some(monitor) = &mut slot.monitor {
                monitor.target.tailer.share_read_prefixes(&self.services.resources);
            }
            self.registry.restore_slot(id, slot);
            if continuity != Continuity::Exact {
                // The next save removes the evidence for `continuity`, so it must include the new backlog policy.
                self.registry.changed_ids.insert(id);
            }
        }
        match continuity {
            Continuity::Exact => {
                let known_patterns = state.owner.patterns.into_iter().map(PathBuf::from).collect();
                self.start_sources(&known_patterns, BacklogPolicy::CountIfStartIsPresent, now);
            }
            // A process that could not save may have shown targets that the state does not have.
            Continuity::Replayable => {
                self.start_sources(&HashSet::new(), BacklogPolicy::CountIfStartIsPresent, now);
            }
            Continuity::Unknown => {
                let message = "the system was not shut down cleanly, so the counters start from zero at the end of the logs";
                tracing::warn!("{message}");
                self.state_load_error = Some(message.into());
                self.start_sources(&HashSet::new(), BacklogPolicy::Discard, now);
            }
        }
    }

    /// Returns the task that saves all changes and then publishes them.
    ///
    /// If there is nothing to write, or no way to write it now, it publishes at once and returns `None`.
    pub(super) fn create_save_task(
        &mut self,
        durability: Durability,
        completions: Vec<Completion>,
        now: Now,
    ) -> Option<Work> {
        self.saving.clear_request();
        self.publish_sequence_number += 1;
        // A file without some target would make that target count its logs again after a restart.
        let has_all_monitors = || self.registry.slots.values().all(|slot| slot.monitor.is_some());
        let Some(mut store) = self.store.take_if(|store| !store.needs_all_records() || has_all_monitors())
        else {
            // The state file is behind for now. The next start continues it by reading the logs again.
            self.is_state_saved = false;
            let views = self.create_view_update(now);
            self.publish_views(views, completions);
            return None;
        };
        // The next start counts a new log of a saved pattern in full, which is wrong if the pattern was never searched.
        let searched_sources = self.sources.iter().filter(|source| {
            matches!(source.backlog_policy, BacklogPolicy::Count | BacklogPolicy::CountAsNew)
        });
        store.set_owner(create_owner_record(
            &self.listen_address,
            searched_sources.map(|source| &*source.pattern),
        ));
        let mut batch = ChangeBatch::default();
        if store.needs_all_records() {
            self.registry.mark_all_unsaved();
        }
        self.registry.take_changes(&mut batch);
        let views = self.create_view_update(now);
        let sequence_number = self.publish_sequence_number;
        let needs_write = !batch.is_empty() || store.has_pending_writes() || durability == Durability::Synced;
        self.registry
            .changed_ids
            .retain(|id| self.registry.slots.get(id).is_some_and(|slot| slot.monitor.is_none()));
        let task = SaveTask { store, batch, durability, result: Ok(()), views, sequence_number, completions };
        if needs_write {
            return Some(Work::Save(Box::new(task)));
        }
        self.finish_save(task);
        None
    }

    /// Takes the store back, and publishes the views of `task` even if the save failed, unless newer ones have been
    /// published. Of consecutive errors, it reports only the first.
    pub(super) fn finish_save(&mut self, task: SaveTask) {
        let save_error =
            task.result.as_ref().err().map(|error| format!("{error}. A restart can reset the counters"));
        if let Some(message) = save_error.as_ref().filter(|_| self.state_save_error.is_none()) {
            self.services.counters.report_error(ErrorCounterKey::STATE_SAVE, message);
        }
        self.state_save_error = save_error.map(Arc::from);
        self.is_state_saved = task.result.is_ok();
        self.store = Some(task.store);
        if task.sequence_number == self.publish_sequence_number {
            self.publish_views(task.views, task.completions);
        } else {
            // The save has hung, and newer views have been published since. They lack these targets.
            self.registry.changed_ids.extend(task.views.targets.iter().map(|(id, _)| *id));
        }
    }

    /// Returns the views of the engine and of the targets in `changed_ids`.
    fn create_view_update(&self, now: Now) -> ViewUpdate {
        let targets = self.registry.changed_ids.iter().filter_map(|id| {
            let slot = self.registry.slots.get(id);
            let view = slot.and_then(|slot| TargetView::from_slot(slot, &self.config));
            // A target that is being polled or bound again keeps its previous view.
            let keeps_view = view.is_none() && slot.is_some_and(|slot| slot.labels.is_some());
            let view = view.map(|view| self.services.published.share_view(*id, view));
            (!keeps_view).then_some((*id, view))
        });
        let source_warnings = self.sources.iter().flat_map(|source| source.warnings.as_slice());
        let engine = EngineView {
            config: Arc::clone(&self.config),
            warnings: source_warnings.chain(self.warnings.as_slice()).cloned().collect(),
            is_config_current: self.is_config_current,
            state_load_error: self.state_load_error.clone(),
            state_save_error: self.state_save_error.clone(),
            is_state_saved: self.is_state_saved,
            is_inotify_complete: self.services.watcher.is_complete(),
            uninspectable_jvm_count: self.process_source.as_ref().map(|source| source.uninspectable_count),
            poll_time: self
                .busy_sources
                .values()
                .map(|busy| busy.start_time)
                .fold(self.refresh_time.unwrap_or(now.instant), Ord::min),
        };
        ViewUpdate { engine, targets: targets.collect() }
    }

    /// Publishes `views` with the result of the last save, and then signals `completions`.
    fn publish_views(&self, mut views: ViewUpdate, completions: Vec<Completion>) {
        views.engine.is_state_saved = self.is_state_saved;
        views.engine.state_save_error = self.state_save_error.clone();
        self.services.published.apply_update(views);
        completions.into_iter().for_each(|completion| _ = completion.send(()));
    }
}

impl TargetRegistry {
    /// Makes the next save include every target's identity record, and all records of each monitor that no task has.
    fn mark_all_unsaved(&mut self) {
        for (id, slot) in &mut self.slots {
            slot.monitor.iter_mut().for_each(|monitor| monitor.target.mark_all_unsaved());
            self.unsaved_identity_ids.insert(*id);
            self.changed_ids.insert(*id);
        }
    }

    /// Moves the unsaved changes of all targets to `batch`. Of a target whose monitor a task has, it takes only the
    /// identity record.
    fn take_changes(&mut self, batch: &mut ChangeBatch) {
        for id in std::mem::take(&mut self.unsaved_identity_ids) {
            let identity = self.slots.get(&id).map(|slot| create_identity_record(slot));
            batch.add_change(
                id.0,
                &identity.map_or(RecordChange::Remove(RecordKey::Identity), RecordChange::Identity),
            );
        }
        for id in &self.changed_ids {
            if let Some(monitor) = self.slots.get_mut(id).and_then(|slot| slot.monitor.as_mut()) {
                monitor.target.take_changes(|change| batch.add_change(id.0, &change));
            }
        }
    }
}

fn create_identity_record(slot: &TargetSlot) -> TargetIdentityRecord {
    TargetIdentityRecord {
        path: PathRecord::from(&*slot.path),
        pattern: slot.pattern.as_deref().map(Into::into),
        captures: slot.captures.clone(),
        label_sets: slot.label_sets.iter().map(|labels| labels.to_vec()).collect(),
        unmatched_since: slot.unmatched_since,
    }
}

/// Builds an unbound slot from `saved`. If `continuity` is `Unknown`, only the identity record is used.
fn restore_slot(id: TargetId, saved: SavedTarget, continuity: Continuity, config: &Config) -> TargetSlot {
    let SavedTarget { identity, target, runs, checkpoints } = saved;
    let mut target = match continuity {
        Continuity::Exact | Continuity::Replayable => {
            Target::from_records(id, *target, runs, checkpoints, &config.metrics_config)
        }
        // A checkpoint can be beyond the end of its log, and would hide the lines that are written there next.
        Continuity::Unknown => Target::new(id, Vec::new(), BacklogPolicy::Discard),
    };
    if continuity == Continuity::Replayable {
        target.require_complete_backlog();
    }
    TargetSlot {
        pattern: identity.pattern.map(|pattern| PathBuf::from(pattern).into()),
        captures: identity.captures,
        label_sets: identity.label_sets.into_iter().map(Arc::from).collect(),
        unmatched_since: identity.unmatched_since,
        ..TargetSlot::new(PathBuf::from(identity.path).into(), target)
    }
}
