//! [`DeliveryLog`]: remembers what the receiver was last sent, and decides what each request of a push contains.
//!
//! A *subject* is one target, or the exporter itself. A push can need several requests, but a subject's series are
//! always in one. An attempt covers the subjects that its push has not delivered yet, the longest waiting first, so a
//! receiver that limits its rate starves none of them. This module does no I/O.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::message::MessageBuilder;
use crate::metrics::{ExporterHealth, LabeledSnapshot, MetricsSnapshot};
use crate::sorting::CompactSort;

type Labels = Arc<[(String, String)]>;

/// The current values of one subject.
pub enum Subject {
    Exporter(Box<ExporterHealth>),
    Target(Box<LabeledSnapshot>),
    /// The target with these labels has left the snapshot, so all of its series need stale markers.
    RemovedTarget(Labels),
}

/// The values of a subject that the receiver last answered for, and the number of their push.
struct Delivered<T> {
    values: Box<T>,
    push_number: u64,
}

/// The last delivered values of each subject.
#[derive(Default)]
pub struct DeliveryLog {
    /// The number of the current push, from 1.
    push_number: u64,
    exporter: Option<Delivered<ExporterHealth>>,
    targets: BTreeMap<Labels, Delivered<LabeledSnapshot>>,
}

impl DeliveryLog {
    /// Begins a push, so that every subject is pending again.
    pub fn begin_push(&mut self) {
        self.push_number += 1;
    }

    /// Lists the subjects of `snapshot` that the current push has not delivered, and the targets that have left.
    pub fn list_pending_subjects(&self, snapshot: MetricsSnapshot) -> VecDeque<Subject> {
        let mut current_labels: Vec<&Labels> = snapshot.targets.iter().map(|target| &target.labels).collect();
        current_labels.sort_compactly();
        let removed_labels =
            self.targets.keys().filter(|labels| current_labels.binary_search(labels).is_err());
        let mut subjects: Vec<Subject> = removed_labels.cloned().map(Subject::RemovedTarget).collect();
        subjects.extend(snapshot.targets.into_iter().map(Box::new).map(Subject::Target));
        subjects.push(Subject::Exporter(Box::new(snapshot.health)));
        subjects.retain(|subject| self.get_last_push_number(subject) < self.push_number);
        subjects.sort_compactly_by_key(|subject| self.get_last_push_number(subject));
        subjects.into()
    }

    /// Adds the series of `subject` to `builder`, with stale markers for those that it has lost since its delivery.
    pub fn add_subject(&self, subject: &Subject, builder: &mut MessageBuilder<'_>) {
        let find_target = |labels: &Labels| self.targets.get(labels).map(|delivered| &*delivered.values);
        match subject {
            Subject::Exporter(health) => {
                builder.add_exporter(health, self.exporter.as_ref().map(|delivered| &*delivered.values));
            }
            Subject::Target(target) => builder.add_target(Some(target), find_target(&target.labels)),
            Subject::RemovedTarget(labels) => builder.add_target(None, find_target(labels)),
        }
    }

    /// Records that the current push must not send `subject` again, because the receiver has accepted or refused it.
    pub fn record_delivery(&mut self, subject: Subject) {
        let push_number = self.push_number;
        match subject {
            Subject::Exporter(values) => self.exporter = Some(Delivered { values, push_number }),
            Subject::Target(values) => {
                self.targets.insert(Arc::clone(&values.labels), Delivered { values, push_number });
            }
            Subject::RemovedTarget(labels) => _ = self.targets.remove(&labels),
        }
    }

    /// Returns the number of the push that last delivered `subject`, or 0. The removal of a target is always new, and
    /// is sent first so that `targets` cannot grow without bound.
    fn get_last_push_number(&self, subject: &Subject) -> u64 {
        match subject {
            Subject::Exporter(_) => self.exporter.as_ref().map_or(0, |delivered| delivered.push_number),
            Subject::Target(target) => {
                self.targets.get(&target.labels).map_or(0, |delivered| delivered.push_number)
            }
            Subject::RemovedTarget(_) => 0,
        }
    }
}
