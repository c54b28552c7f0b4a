//! Assigns a label set to each target that can be shown.
//!
//! Prometheus knows a counter only by its labels. So a target that takes over labels under which another target's
//! counters were shown starts from zero, unless its own log is new and it starts from zero anyway.

use std::path::Path;
use std::sync::Arc;

use super::error_counters::{ErrorCounterKey, ErrorCounters};
use super::registry::{TargetRegistry, TargetSlot};
use super::target::Target;
use crate::config::{Config, JvmLabel, Source};
use crate::discovery::DiscoveredTarget;
use crate::event::Nanos;
use crate::tail::TargetId;

/// How many earlier label sets of a target are remembered.
const MAX_LABEL_SETS: usize = 8;

/// Label names and values, sorted by name.
pub type Labels = Arc<[(String, String)]>;

/// The label sets that a source offers a target.
#[derive(Clone)]
pub struct LabelChoices {
    pub preferred: Labels,
    /// Has the target's path as its `jvm` label. It is used if another target has `preferred`.
    fallback: Labels,
}

impl LabelChoices {
    pub fn new(source: &Source, discovered: &DiscoveredTarget) -> LabelChoices {
        let preferred: Labels = source.build_labels(discovered, JvmLabel::SourceName).into();
        let fallback = match source.name {
            Some(_) => source.build_labels(discovered, JvmLabel::Path).into(),
            None => Arc::clone(&preferred),
        };
        LabelChoices { preferred, fallback }
    }
}

/// Whether a target at `path` that has caught up should have series: it has GC lines or a discovered process, or it has
/// files of its own and either is an empty log of no container or `source` can match only one target.
fn is_exportable(target: &Target, path: &Path, source: &Source) -> bool {
    if target.has_gc_lines() || target.get_process_status().is_some() {
        return true;
    }
    // A wildcard can match any file. An empty one is shown, so that its first pause is an increase from zero.
    let is_empty_log = target.get_totals().read_bytes == 0 && !is_container_log_path(path);
    target.tailer.has_own_files() && (is_empty_log || !source.patterns.log.can_match_many_targets())
}

/// Whether `path` is named like a container's log: the kubelet's `0.log` below `pods`, Docker's `<id>-json.log`, or
/// `%p.log`.
fn is_container_log_path(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(stem) = name.strip_suffix(".log") else { return false };
    let is_in_pod_directory = path.iter().any(|component| component == "pods");
    stem == "%p"
        || stem.ends_with("-json")
        || is_in_pod_directory && stem.bytes().all(|byte| byte.is_ascii_digit())
}

impl TargetRegistry {
    /// Gives labels to the target `id` if it has caught up and is exportable, and removes them if it no longer is or
    /// has retired. It gets its preferred labels or, if another target has those, its fallback labels. It gets none if
    /// those are taken too or the other target has the same path, which is reported once, or if it is unmatched and did
    /// not have the fallback labels last.
    pub fn update_labels(&mut self, id: TargetId, config: &Config, counters: &ErrorCounters, now: Nanos) {
        let Some(slot) = self.slots.get(&id) else { return };
        let Some((binding, target)) = slot.binding.as_ref().zip(slot.get_target()) else { return };
        let Some(source) = config.sources.get(binding.source_index).filter(|_| target.has_caught_up()) else {
            return;
        };
        // The series of a log that is deleted while it is empty remain until they are retired.
        let keeps_series = slot.labels.is_some() && target.tailer.get_file_count() == 0;
        if !keeps_series && !is_exportable(target, &slot.path, source) || slot.is_retired(now) {
            self.slots.get_mut(&id).into_iter().for_each(|slot| slot.labels = None);
            return;
        }
        if slot.labels.is_some() && !slot.needs_labels {
            return;
        }
        let LabelChoices { preferred, fallback } = binding.label_choices.clone();
        let path = Arc::clone(&slot.path);
        let is_first_attempt = slot.needs_labels;
        let labels = match self.find_label_user(&preferred, id, now) {
            None => Some(preferred),
            // Its logs are deleted and a successor has its name, so its counters do not reappear as a new series.
            Some(_) if slot.unmatched_since.is_some() && slot.label_sets.last() != Some(&fallback) => None,
            Some(user) if user.path == path || self.find_label_user(&fallback, id, now).is_some() => {
                if is_first_attempt {
                    let message =
                        format_args!("{path:?} is matched twice with the same labels, and is shown once");
                    counters.report_error(ErrorCounterKey::SAME_SERIES, message);
                }
                None
            }
            Some(_) => {
                tracing::warn!(
                    "{path:?} has its path as its `jvm` label, because another JVM has its source's name; \
                     add a {{label}} to the pattern"
                );
                Some(fallback)
            }
        };
        if let Some(labels) = &labels {
            self.claim_labels(id, labels, now);
        }
        if let Some(slot) = self.slots.get_mut(&id) {
            slot.labels = labels;
            slot.needs_labels = false;
        }
    }

    /// Returns the target other than `id` that was shown last under `labels`, if it is matched and not retired, and
    /// they are still its latest label set and among its choices.
    fn find_label_user(&self, labels: &Labels, id: TargetId, now: Nanos) -> Option<&TargetSlot> {
        let owner = self.slots.get(self.label_owners.get(labels).filter(|owner_id| **owner_id != id)?)?;
        let choices = &owner.binding.as_ref()?.label_choices;
        // A target whose logs are gone gives up its name, as when the pod of a StatefulSet returns.
        let has_right = owner.unmatched_since.is_none()
            && !owner.is_retired(now)
            && owner.label_sets.last() == Some(labels)
            && (choices.preferred == *labels || choices.fallback == *labels);
        has_right.then_some(owner)
    }

    /// Records that `labels` shows the counters of the target `id` from now on. If another target was shown under them,
    /// it loses them, and the counters of `id` are reset unless its log is new.
    fn claim_labels(&mut self, id: TargetId, labels: &Labels, now: Nanos) {
        let previous_owner_id =
            self.label_owners.insert(Arc::clone(labels), id).filter(|owner_id| *owner_id != id);
        if let Some(owner_id) = previous_owner_id
            && let Some(owner) = self.slots.get_mut(&owner_id)
        {
            owner.label_sets.retain(|other| other != labels);
            owner.labels.take_if(|other| other == labels);
            self.unsaved_identity_ids.insert(owner_id);
            self.changed_ids.insert(owner_id);
        }
        let Some(slot) = self.slots.get_mut(&id) else { return };
        let is_new_log = std::mem::take(&mut slot.is_new_log);
        if previous_owner_id.is_some()
            && !is_new_log
            && let Some(monitor) = &mut slot.monitor
        {
            monitor.target.reset_counters(now);
        }
        if slot.label_sets.last() != Some(labels) {
            slot.label_sets.retain(|other| other != labels);
            if slot.label_sets.len() == MAX_LABEL_SETS {
                self.label_owners.remove(&slot.label_sets.remove(0));
            }
            slot.label_sets.reserve_exact(1);
            slot.label_sets.push(Arc::clone(labels));
            self.unsaved_identity_ids.insert(id);
        }
    }
}
