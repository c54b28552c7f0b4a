//! The runs of one target, ordered so that a poll's cost does not depend on how many have ended.

use std::collections::BTreeSet;

use super::run::{Run, RunStatus};
use crate::event::Nanos;
use crate::small_collections::{SmallMap, SortedSet};
use crate::tail::RunId;

/// The greatest key is that of the run that the gauges describe.
type RunSortKey = (RunStatus, Nanos, RunId);

fn get_sort_key(id: RunId, run: &Run) -> RunSortKey {
    (run.get_status(), run.last_write_time, id)
}

#[derive(Default)]
pub struct RunTable {
    runs: SmallMap<RunId, Box<Run>>,
    order: SortedSet<RunSortKey>,
    unsaved_ids: BTreeSet<RunId>,
}

impl RunTable {
    pub fn get(&self, id: RunId) -> Option<&Run> {
        self.runs.get(&id).map(Box::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (RunId, &Run)> {
        self.runs.iter().map(|(id, run)| (*id, &**run))
    }

    /// Returns the running run that wrote last, or else the run that wrote last.
    pub fn get_current_id(&self) -> Option<RunId> {
        self.order.as_slice().last().map(|&(_, _, id)| id)
    }

    /// Lists the runs that are running, the one that wrote last first.
    pub fn list_running_ids(&self) -> impl Iterator<Item = RunId> {
        self.order
            .as_slice()
            .iter()
            .rev()
            .take_while(|(status, ..)| *status == RunStatus::Running)
            .map(|&(_, _, id)| id)
    }

    /// Inserts a run that has been saved.
    pub fn insert_saved_run(&mut self, id: RunId, run: Box<Run>) {
        self.order.insert(get_sort_key(id, &run));
        self.runs.insert(id, run);
    }

    /// Calls `change` on the run `id`, which is created if it does not exist. Updates its order, and marks it as
    /// unsaved.
    pub fn update_run<T>(&mut self, id: RunId, change: impl FnOnce(&mut Run) -> T) -> T {
        let run = self.runs.get_or_insert_with(id, Box::default);
        self.order.remove(&get_sort_key(id, run));
        let result = change(run);
        self.order.insert(get_sort_key(id, run));
        self.unsaved_ids.insert(id);
        result
    }

    /// Returns the run `id` without marking it as unsaved. The caller must not change its sort key.
    pub fn get_transient_mut(&mut self, id: RunId) -> Option<&mut Run> {
        self.runs.get_mut(&id).map(Box::as_mut)
    }

    pub fn remove(&mut self, id: RunId) {
        if let Some(run) = self.runs.remove(&id) {
            self.order.remove(&get_sort_key(id, &run));
            self.unsaved_ids.insert(id);
        }
    }

    pub fn has_unsaved_changes(&self) -> bool {
        !self.unsaved_ids.is_empty()
    }

    pub fn mark_unsaved(&mut self, id: RunId) {
        self.unsaved_ids.insert(id);
    }

    pub fn mark_all_unsaved(&mut self) {
        self.unsaved_ids.extend(self.runs.keys());
    }

    /// Returns the runs that were added, changed or removed since the last call.
    pub fn take_unsaved_ids(&mut self) -> BTreeSet<RunId> {
        std::mem::take(&mut self.unsaved_ids)
    }
}
