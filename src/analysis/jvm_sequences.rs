//! Groups the JVMs of one log into *sequences*, within each of which one JVM follows another.
//!
//! An analysis expects the runs of one sequence. Whether two JVMs overlap is known only once the earlier one has logged
//! again, so a log with concurrent JVMs is read twice: [`JvmSequenceFinder`] receives the events of the first pass, and
//! [`JvmSequences`] assigns those of the second.

use std::collections::HashMap;

use crate::event::{Event, JvmId};

/// Numbers JVMs in the order in which they appear. Unlike a [`JvmId`], an index is never used for a second JVM.
#[derive(Default)]
struct JvmIndexer {
    /// The index of each id, except that the log's first JVM can be absent.
    indices: HashMap<JvmId, usize>,
    current_index: usize,
    last_index: usize,
    /// How often another JVM has become current. It serves as the clock.
    switch_count: u64,
}

impl JvmIndexer {
    /// Makes the JVM current that `event` adds or switches to, if it does either.
    #[inline]
    fn record_event(&mut self, event: &Event<'_>) {
        match *event {
            Event::JvmAdded { id, .. } => {
                self.last_index += 1;
                self.indices.insert(id, self.last_index);
                self.current_index = self.last_index;
            }
            Event::JvmSwitch(id) => self.current_index = self.get_index(id),
            _ => return,
        }
        self.switch_count += 1;
    }

    fn get_index(&self, id: JvmId) -> usize {
        self.indices.get(&id).copied().unwrap_or(0)
    }
}

/// When one JVM logged, in counts of switches.
#[derive(Default)]
struct JvmLifetime {
    stream_name: String,
    first_switch: u64,
    /// `None` if it has had no start, collection or safepoint.
    last_active_switch: Option<u64>,
}

/// Finds out which JVMs of a log overlap.
pub struct JvmSequenceFinder {
    indexer: JvmIndexer,
    /// One element for each index of `indexer`.
    lifetimes: Vec<JvmLifetime>,
}

impl Default for JvmSequenceFinder {
    fn default() -> JvmSequenceFinder {
        JvmSequenceFinder { indexer: JvmIndexer::default(), lifetimes: vec![JvmLifetime::default()] }
    }
}

impl JvmSequenceFinder {
    /// Records the log's next event. A `JvmAdded` begins a lifetime, and a start, pause, collection or safepoint
    /// extends that of the current JVM.
    #[inline]
    pub fn record_event(&mut self, event: &Event<'_>) {
        self.indexer.record_event(event);
        match event {
            Event::JvmAdded { stream_name, .. } => self.lifetimes.push(JvmLifetime {
                stream_name: String::from_utf8_lossy(stream_name).into_owned(),
                first_switch: self.indexer.switch_count,
                last_active_switch: None,
            }),
            Event::JvmStart(_) | Event::Pause(_) | Event::Collection { .. } | Event::Safepoint(_) => {
                self.lifetimes[self.indexer.current_index].last_active_switch =
                    Some(self.indexer.switch_count);
            }
            _ => {}
        }
    }

    /// Returns the sequences, or `None` if all JVMs form one.
    ///
    /// A JVM joins the first sequence of its stream whose JVMs had all stopped logging when it appeared.
    pub fn into_sequences(self) -> Option<JvmSequences> {
        // The stream name and the last active switch of each sequence.
        let mut sequences: Vec<(&str, u64)> = Vec::new();
        let mut assignments = Vec::with_capacity(self.lifetimes.len());
        for jvm in &self.lifetimes {
            assignments.push(jvm.last_active_switch.map(|last_active_switch| {
                let sequence = (jvm.stream_name.as_str(), last_active_switch);
                let is_free = |&(name, end): &(&str, u64)| name == jvm.stream_name && end < jvm.first_switch;
                let sequence_index = sequences.iter().position(is_free).unwrap_or_else(|| {
                    sequences.push(sequence);
                    sequences.len() - 1
                });
                sequences[sequence_index] = sequence;
                JvmAssignment { sequence_index, last_active_switch }
            }));
        }
        let stream_names: Vec<String> = sequences.into_iter().map(|(name, _)| name.to_owned()).collect();
        let final_sequence_index =
            assignments[self.indexer.current_index].map_or(0, |jvm| jvm.sequence_index);
        let indexer = JvmIndexer::default();
        (stream_names.len() > 1).then_some(JvmSequences {
            stream_names,
            final_sequence_index,
            assignments,
            indexer,
        })
    }
}

/// What the first pass found out about one JVM.
#[derive(Clone, Copy)]
struct JvmAssignment {
    sequence_index: usize,
    last_active_switch: u64,
}

/// The sequences of a log that has several, numbered from 0 in the order in which they begin.
pub struct JvmSequences {
    /// The name of each sequence's stream, which can be empty.
    stream_names: Vec<String>,
    /// The sequence of the JVM that is current at the end of the log.
    pub final_sequence_index: usize,
    /// One element for each index of `indexer`. It is `None` for a JVM without activity.
    assignments: Vec<Option<JvmAssignment>>,
    indexer: JvmIndexer,
}

impl JvmSequences {
    /// Returns a distinct name for each sequence: that of its stream, or `jvm-1`, `jvm-2` and so on without one.
    pub fn list_names(&self) -> Vec<String> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        let mut names = Vec::with_capacity(self.stream_names.len());
        for stream_name in &self.stream_names {
            let count = counts.entry(stream_name).or_default();
            *count += 1;
            names.push(match (stream_name.as_str(), *count) {
                ("", count) => format!("jvm-{count}"),
                (name, 1) => name.to_owned(),
                (name, count) => format!("{name}/jvm-{count}"),
            });
        }
        names
    }

    /// Records the next event of the second pass, and returns the index of the sequence that it belongs to. Returns
    /// `None` for a JVM without activity, and for the exit that a JVM seemed to have when it forked another.
    pub fn assign_event(&mut self, event: &Event<'_>) -> Option<usize> {
        self.indexer.record_event(event);
        let jvm = (*self.assignments.get(self.indexer.current_index)?)?;
        let is_false_exit =
            matches!(event, Event::JvmExit(..)) && self.indexer.switch_count < jvm.last_active_switch;
        (!is_false_exit).then_some(jvm.sequence_index)
    }

    /// Returns the index of the sequence of the JVM `id`, once the second pass has ended.
    pub fn find_sequence(&self, id: JvmId) -> Option<usize> {
        Some((*self.assignments.get(self.indexer.get_index(id))?)?.sequence_index)
    }
}
