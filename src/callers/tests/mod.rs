//! Tests [`Callers`] through its public interface, on recordings that [`chunk_writer`] generates.

mod attribution;
mod chunk_writer;
mod incremental_read;
mod profiles;

use std::collections::BTreeMap;
use std::path::PathBuf;

use tempfile::TempDir;

use super::matching::InputState;
use super::{CallerInputPaths, CallerPollResult, Callers, Error};
use crate::event::{Event, Nanos, Sink};

/// The sums of the events that [`Callers`] has emitted.
#[derive(Debug, Default)]
struct EmittedTotals {
    /// The number of calls, by caller.
    calls: BTreeMap<String, u64>,
    /// The attributed pause time, by caller.
    pause_times: BTreeMap<String, Nanos>,
    clock_offset: Option<i64>,
}

impl Sink for EmittedTotals {
    fn handle_event(&mut self, event: Event<'_>) {
        match event {
            Event::ExplicitGcCalls(calls) => {
                *self.calls.entry(calls.caller.frame.into()).or_default() += calls.count
            }
            Event::CallerPause(request) => {
                *self.pause_times.entry(request.caller.frame.into()).or_default() += request.pause_time
            }
            Event::ClockOffset(offset) => self.clock_offset = Some(offset),
            other => panic!("unexpected {other:?}"),
        }
    }
}

/// A [`Callers`] whose inputs are in a temporary directory.
struct CallersFixture {
    directory: TempDir,
    jfr_paths: Vec<PathBuf>,
    profile_paths: Vec<PathBuf>,
    callers: Callers,
    totals: EmittedTotals,
    errors: Vec<Error>,
}

impl CallersFixture {
    fn new(jfr_names: &[&str], profile_names: &[&str]) -> CallersFixture {
        let directory = TempDir::new().unwrap();
        let to_paths = |names: &[&str]| names.iter().map(|name| directory.path().join(name)).collect();
        CallersFixture {
            jfr_paths: to_paths(jfr_names),
            profile_paths: to_paths(profile_names),
            directory,
            callers: Callers::default(),
            totals: EmittedTotals::default(),
            errors: Vec::new(),
        }
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Overwrites the file `name` in place, as the JVM and the profiler do.
    fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn poll_once(&mut self, log_state: InputState, byte_budget: usize) -> CallerPollResult {
        let inputs = CallerInputPaths { jfr: &self.jfr_paths, profiles: &self.profile_paths };
        let mut progress = self.callers.poll_inputs(inputs, log_state, byte_budget, &mut self.totals);
        self.errors.append(&mut progress.errors);
        progress
    }

    /// Reads all inputs to their current end, and returns the total number of calls so far.
    fn read_to_end(&mut self) -> u64 {
        while self.poll_once(InputState::CaughtUp, 1 << 20).has_unread_data {}
        self.totals.calls.values().sum()
    }

    fn finish_inputs(&mut self) {
        self.read_to_end();
        self.callers.flush_pending(&mut self.totals);
    }

    /// Simulates a restart of the exporter, and returns the length of the saved state in bytes.
    fn save_and_restore(&mut self) -> usize {
        let state = serde_json::to_string(&self.callers.to_record()).unwrap();
        self.callers = Callers::from_record(serde_json::from_str(&state).unwrap());
        state.len()
    }
}

fn build_call_counts<const N: usize>(pairs: [(&str, u64); N]) -> BTreeMap<String, u64> {
    pairs.into_iter().map(|(frame, count)| (frame.into(), count)).collect()
}

#[test]
fn callers_can_move_to_another_thread() {
    let callers = Callers::default();
    let record = std::thread::spawn(move || callers.to_record()).join().unwrap();
    assert_eq!(record, Default::default());
}
