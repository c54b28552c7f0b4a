//! All targets that the daemon knows, and how they relate to its sources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::labeling::{LabelChoices, Labels};
use super::monitor::{PollRequest, TargetMonitor};
use super::target::{BacklogPolicy, Target};
use crate::config::Source;
use crate::discovery::DiscoveredTarget;
use crate::event::{Nanos, SECOND};
use crate::sorting::CompactSort;
use crate::tail::TargetId;

/// How long the state of a target that no source matches is kept, in case its logs or its source return.
const UNMATCHED_TARGET_RETENTION: Nanos = 7 * 24 * 3600 * SECOND;
/// For how many targets with deleted logs that applies.
const MAX_UNMATCHED_TARGETS: usize = 256;
/// A target that was unmatched more recently than this is not evicted, because a scrape may still have to show it.
const MIN_UNMATCHED_TARGET_AGE: Nanos = 300 * SECOND;

/// What a source says about a target.
#[derive(Clone)]
pub struct Binding {
    pub source_index: usize,
    /// It has no log paths if the source no longer matches the target.
    pub discovered: Arc<DiscoveredTarget>,
    pub label_choices: LabelChoices,
    pub has_callers: bool,
}

/// One target, with what the engine needs to know about it while a task has its monitor.
pub struct TargetSlot {
    /// The path of its logs, with `%p` and `%t`.
    pub path: Arc<Path>,
    /// The log pattern of the source that matched it last.
    pub pattern: Option<Arc<Path>>,
    pub captures: Vec<(String, String)>,
    /// The label sets whose series last showed its counters, the latest last.
    pub label_sets: Vec<Labels>,
    pub unmatched_since: Option<Nanos>,
    /// `None` while no source polls it.
    pub binding: Option<Binding>,
    /// The labels under which it is shown.
    pub labels: Option<Labels>,
    /// Whether `labels` has to be chosen again, because the configuration has changed.
    pub needs_labels: bool,
    /// Whether its log appeared while this process was running, and it has not been shown yet.
    pub is_new_log: bool,
    /// `None` while a task has it.
    pub monitor: Option<Box<TargetMonitor>>,
    pub request: PollRequest,
    pub is_queued: bool,
    pub next_poll_time: Option<Instant>,
}

impl TargetSlot {
    pub fn new(path: Arc<Path>, target: Target) -> TargetSlot {
        TargetSlot {
            path,
            pattern: None,
            captures: Vec::new(),
            label_sets: Vec::new(),
            unmatched_since: None,
            binding: None,
            labels: None,
            needs_labels: false,
            is_new_log: false,
            monitor: Some(Box::new(TargetMonitor::new(target))),
            request: PollRequest::default(),
            is_queued: false,
            next_poll_time: None,
        }
    }

    /// Returns `None` while a task has the monitor.
    pub fn get_target(&self) -> Option<&Target> {
        self.monitor.as_ref().map(|monitor| &monitor.target)
    }

    /// Whether its series have left the scrape, because it ended long enough before `now`.
    pub fn is_retired(&self, now: Nanos) -> bool {
        self.get_target().and_then(Target::get_retirement_time).is_some_and(|time| time <= now)
    }

    /// Whether it has no files, and nothing that is worth keeping.
    fn is_empty(&self) -> bool {
        self.label_sets.is_empty()
            && self
                .get_target()
                .is_some_and(|target| !target.has_gc_lines() && !target.tailer.has_own_files())
    }
}

/// The targets, by id and by path.
#[derive(Default)]
pub struct TargetRegistry {
    pub slots: BTreeMap<TargetId, Box<TargetSlot>>,
    ids_by_path: HashMap<Arc<Path>, Vec<TargetId>>,
    /// The target whose counters each label set showed last.
    pub label_owners: HashMap<Labels, TargetId>,
    next_id: u64,
    bound_count: usize,
    /// The targets whose identity records have changed, or that have been removed, since the last save.
    pub unsaved_identity_ids: BTreeSet<TargetId>,
    /// The targets that can have changed since they were last saved and published.
    pub changed_ids: BTreeSet<TargetId>,
}

impl TargetRegistry {
    pub fn get_bound_count(&self) -> usize {
        self.bound_count
    }

    /// Inserts `slot` under `id`, and indexes its path and label sets. It is not marked as unsaved.
    pub fn restore_slot(&mut self, id: TargetId, slot: TargetSlot) {
        self.next_id = self.next_id.max(id.0.wrapping_add(1));
        self.ids_by_path.entry(Arc::clone(&slot.path)).or_insert_with(|| Vec::with_capacity(1)).push(id);
        self.label_owners.extend(slot.label_sets.iter().map(|labels| (Arc::clone(labels), id)));
        self.slots.insert(id, Box::new(slot));
    }

    /// Adds a target for the logs at `path`.
    pub fn add_target(&mut self, path: &Path, policy: BacklogPolicy) -> TargetId {
        let id = TargetId(self.next_id);
        let slot = TargetSlot::new(path.into(), Target::new(id, Vec::new(), policy));
        let is_new_log = policy == BacklogPolicy::CountAsNew;
        self.restore_slot(id, TargetSlot { is_new_log, ..slot });
        id
    }

    /// Returns the target with the logs at `path` that the source `source_index` polls.
    pub fn find_bound_target(&self, path: &Path, source_index: usize) -> Option<TargetId> {
        let is_bound = |slot: &TargetSlot| {
            slot.binding.as_ref().is_some_and(|binding| binding.source_index == source_index)
        };
        self.list_slots_with_path(path).find(|(_, slot)| is_bound(slot)).map(|(id, _)| id)
    }

    /// Returns a target with the logs at `path` that no source polls, preferably the one that `labels` showed last.
    pub fn find_unbound_target(&self, path: &Path, labels: &Labels) -> Option<TargetId> {
        let unbound_slots = self.list_slots_with_path(path).filter(|(_, slot)| slot.binding.is_none());
        unbound_slots.min_by_key(|(_, slot)| slot.label_sets.last() != Some(labels)).map(|(id, _)| id)
    }

    fn list_slots_with_path(&self, path: &Path) -> impl Iterator<Item = (TargetId, &TargetSlot)> {
        let ids = self.ids_by_path.get(path).into_iter().flatten();
        ids.filter_map(|id| Some((*id, &**self.slots.get(id)?)))
    }

    /// Makes `source` poll the target `id` at the paths of `discovered`. Returns whether that is a change. A change
    /// also updates its captures, its `unmatched_since` and its `pattern`, which all targets of `source` share, and
    /// sets `has_new_binding` for its next poll.
    pub fn bind_target(
        &mut self,
        id: TargetId,
        source_index: usize,
        source: &Source,
        pattern: &Arc<Path>,
        discovered: DiscoveredTarget,
        now: Nanos,
    ) -> bool {
        let Some(slot) = self.slots.get_mut(&id) else { return false };
        if slot.binding.as_ref().is_some_and(|binding| *binding.discovered == discovered) {
            return false;
        }
        let unmatched_since = discovered.is_unmatched().then(|| slot.unmatched_since.unwrap_or(now));
        if slot.pattern.as_ref() != Some(pattern)
            || slot.captures != discovered.captures
            || slot.unmatched_since != unmatched_since
        {
            slot.pattern = Some(Arc::clone(pattern));
            slot.captures.clone_from(&discovered.captures);
            slot.unmatched_since = unmatched_since;
            self.unsaved_identity_ids.insert(id);
        }
        if slot.binding.is_none() {
            self.bound_count += 1;
            slot.needs_labels = true;
        }
        slot.request.has_new_binding = true;
        slot.binding = Some(Binding {
            source_index,
            label_choices: LabelChoices::new(source, &discovered),
            discovered: Arc::new(discovered),
            has_callers: source.patterns.has_callers(),
        });
        true
    }

    /// Removes the binding of every target. The targets keep their series until [`TargetRegistry::release_target`].
    pub fn unbind_all_targets(&mut self) {
        self.slots.values_mut().for_each(|slot| slot.binding = None);
        self.bound_count = 0;
    }

    /// Removes the binding and the series of the target `id`, and marks it as changed, and as unmatched since `now`
    /// unless it already is.
    pub fn release_target(&mut self, id: TargetId, now: Nanos) {
        let Some(slot) = self.slots.get_mut(&id) else { return };
        self.bound_count -= usize::from(slot.binding.take().is_some());
        slot.labels = None;
        if slot.unmatched_since.is_none() {
            slot.unmatched_since = Some(now);
            self.unsaved_identity_ids.insert(id);
        }
        self.changed_ids.insert(id);
    }

    /// Returns the bound targets that need no further polls: unmatched, ended, without files, and without series.
    pub fn list_finished_targets(&self, now: Nanos) -> Vec<TargetId> {
        let is_finished = |slot: &TargetSlot| {
            let has_no_files = slot
                .get_target()
                .is_some_and(|target| target.has_ended() && target.tailer.get_file_count() == 0);
            let is_hidden = slot.labels.is_none() || slot.is_retired(now);
            slot.binding.is_some() && slot.unmatched_since.is_some() && has_no_files && is_hidden
        };
        self.slots.iter().filter(|(_, slot)| is_finished(slot)).map(|(id, _)| *id).collect()
    }

    /// Removes the unmatched targets without open files that are empty, are older than `UNMATCHED_TARGET_RETENTION`, or
    /// are the oldest beyond [`MAX_UNMATCHED_TARGETS`]. Only a target above `MIN_UNMATCHED_TARGET_AGE` counts towards
    /// that limit, and only if it has no pattern or `is_configured` is true for its pattern: its logs are then known to
    /// be gone.
    pub fn evict_targets(&mut self, is_configured: impl Fn(&Path) -> bool, now: Nanos) {
        let mut evicted_ids = Vec::new();
        let mut retained_ids = Vec::new();
        for (id, slot) in &self.slots {
            // Closing a file can block, so only a target without open files is dropped here.
            let Some((since, monitor)) = slot.unmatched_since.zip(slot.monitor.as_ref()) else { continue };
            let has_files = !monitor.is_suspended()
                && (!monitor.target.has_ended() || monitor.target.tailer.get_file_count() > 0);
            let age = now.saturating_sub(since);
            if has_files {
                continue;
            } else if age > UNMATCHED_TARGET_RETENTION || slot.is_empty() {
                evicted_ids.push(*id);
            } else if age > MIN_UNMATCHED_TARGET_AGE && slot.pattern.as_deref().is_none_or(&is_configured) {
                retained_ids.push((since, *id));
            }
        }
        retained_ids.sort_compactly();
        evicted_ids.extend(retained_ids.into_iter().rev().skip(MAX_UNMATCHED_TARGETS).map(|(_, id)| id));
        evicted_ids.into_iter().for_each(|id| self.remove_target(id));
    }

    /// Removes the target `id` and its index entries, and marks the removal for the next save and publication.
    fn remove_target(&mut self, id: TargetId) {
        let Some(slot) = self.slots.remove(&id) else { return };
        self.bound_count -= usize::from(slot.binding.is_some());
        for labels in &slot.label_sets {
            self.label_owners.remove(labels);
        }
        if let Some(ids) = self.ids_by_path.get_mut(&slot.path) {
            ids.retain(|other_id| *other_id != id);
            if ids.is_empty() {
                self.ids_by_path.remove(&slot.path);
            }
        }
        self.unsaved_identity_ids.insert(id);
        self.changed_ids.insert(id);
    }
}
