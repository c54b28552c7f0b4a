//! Finds the callers of `System.gc()`, and attributes pause time to them.
//!
//! [`jfr`] and [`profile`] parse calls from JDK Flight Recorder's and async-profiler's files. A JFR call has a start
//! and an end, so `matching` can pair it with the explicit GC request in the log, and attribute that request's pauses
//! to the caller. A profile has no timestamps and gives only call counts. [`Callers`] combines these for one target.
//!
//! Each call is counted once, however many files hold it. Each pause is attributed to at most one caller. All queues
//! and checkpoints have a fixed maximum length.

mod change_detector;
mod deduplication;
mod error;
pub mod jfr;
mod matching;
mod origin;
pub mod profile;
mod stack;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use self::deduplication::CallDeduplicator;
pub use self::error::Error;
use self::jfr::{RecordingItem, RecordingReader};
pub use self::matching::InputState;
use self::matching::{CallMatcher, InputBacklog};
pub use self::origin::{ORIGINS, Origin, find_origin};
use self::profile::ProfileReader;
pub use self::stack::CallStack;
use crate::event::{CallTime, Caller, Event, RecordedCalls, Sink};
use crate::state::schema::callers::CallersRecord;

/// How to keep the calls of a JVM that exits while no exporter has its repository open, as the end of a sentence.
pub const KEEP_RECORDING_ADVICE: &str = "add filename=REPOSITORY to -XX:StartFlightRecording, because a JVM otherwise \
                                         deletes its recording when it exits";

/// The paths at which one target's calls are recorded. A path that does not exist is not an error.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallerInputPaths<'a> {
    /// JFR recordings, JFR repositories, or the directories of single JVMs in a repository.
    pub jfr: &'a [PathBuf],
    /// Files in async-profiler's `collapsed` or `traces` format.
    pub profiles: &'a [PathBuf],
}

/// The result of one [`Callers::poll_inputs`].
#[derive(Debug, Default)]
pub struct CallerPollResult {
    /// Whether the byte budget was exhausted, so that another poll would read more.
    pub has_unread_data: bool,
    /// Whether the state has changed in a way that must be saved.
    pub is_state_changed: bool,
    /// The errors of files that could not be read. Each file is reported once.
    pub errors: Vec<Error>,
}

/// One target's checkpoints in recordings and profiles, and its unmatched calls and requests.
///
/// Pass each event of the log to [`Self::record_log_event`], call [`Self::poll_inputs`] at least once per 64 KiB of
/// log, and call [`Self::flush_pending`] if no input will grow any more. The state can be saved and restored between
/// any two of these calls.
#[derive(Debug, Default)]
pub struct Callers {
    recordings: RecordingReader,
    profiles: ProfileReader,
    matcher: CallMatcher,
    deduplicator: CallDeduplicator,
}

impl Callers {
    /// Passes the next event of the GC log to the matcher, which queues `System.gc()` requests and tracks collections
    /// and JVM starts. Emits nothing.
    #[inline]
    pub fn record_log_event(&mut self, event: &Event<'_>) {
        self.matcher.record_log_event(event);
    }

    /// Reads about `byte_budget` bytes of `inputs`, and emits [`Event::ExplicitGcCalls`], [`Event::CallerPause`] and
    /// [`Event::ClockOffset`] to `sink`.
    ///
    /// While `log_state` is [`InputState::Behind`], reading stops when the queue of unmatched calls is full. If the
    /// queue of unmatched requests is about to overflow, reading continues beyond `byte_budget`.
    ///
    /// Profiles are read only once the recordings have been read to their end, and only while JFR has shown no call.
    pub fn poll_inputs(
        &mut self,
        inputs: CallerInputPaths<'_>,
        log_state: InputState,
        byte_budget: usize,
        sink: &mut impl Sink,
    ) -> CallerPollResult {
        let mut progress = CallerPollResult::default();
        let mut has_emitted = false;
        let mut sink = |event: Event<'_>| {
            has_emitted = true;
            sink.handle_event(event);
        };
        // With a budget of zero, a loop on `CallerPollResult::has_unread_data` would never end.
        let mut byte_budget = byte_budget.max(1);

        self.recordings.discover_chunks(inputs.jfr, &mut progress.errors);
        let jfr_state = self.read_recordings(log_state, &mut byte_budget, &mut progress, &mut sink);
        self.matcher.emit_clock_offset(&mut sink);
        if jfr_state == InputState::CaughtUp && !self.deduplicator.has_jfr_calls() {
            self.read_profiles(inputs, byte_budget, &mut progress, &mut sink);
        }
        progress.is_state_changed |= has_emitted;
        progress
    }

    /// Emits the calls and pause time that were held back because an input could still grow.
    pub fn flush_pending(&mut self, sink: &mut impl Sink) {
        self.matcher.match_pending_calls(InputBacklog::FINISHED, sink);
        self.matcher.emit_clock_offset(sink);
        if !self.deduplicator.has_jfr_calls() {
            self.profiles.read_unterminated_records(&mut |stack, call_count, timestamp| {
                emit_calls(stack.get_caller(), call_count, CallTime::NotAfter(timestamp), sink);
            });
        }
    }

    /// Converts to the form in the state file.
    pub fn to_record(&self) -> CallersRecord {
        CallersRecord {
            recordings: self.recordings.to_record(),
            profiles: self.profiles.to_record(),
            matcher: self.matcher.to_record(),
            deduplicator: self.deduplicator.to_record(),
        }
    }

    /// Restores from the state file.
    pub fn from_record(record: CallersRecord) -> Callers {
        Callers {
            recordings: RecordingReader::from_record(record.recordings),
            profiles: ProfileReader::from_record(record.profiles),
            matcher: CallMatcher::from_record(record.matcher),
            deduplicator: CallDeduplicator::from_record(record.deduplicator),
        }
    }

    /// Reads and matches JFR events, and returns whether the recordings have been read to their current end.
    ///
    /// Emits calls and attributed pause time, reduces `byte_budget` and updates `progress`. If the call queue stays
    /// full, stops while the log is behind, and otherwise evicts the oldest calls. Reads beyond `byte_budget` while the
    /// request queue is half full.
    fn read_recordings(
        &mut self,
        log_state: InputState,
        byte_budget: &mut usize,
        progress: &mut CallerPollResult,
        sink: &mut dyn Sink,
    ) -> InputState {
        let backlog = InputBacklog { log: log_state, jfr: InputState::Behind };
        loop {
            if self.matcher.is_call_queue_full() {
                self.matcher.match_pending_calls(backlog, sink);
            }
            if self.matcher.is_call_queue_full() {
                if log_state == InputState::Behind {
                    return InputState::Behind;
                }
                self.matcher.evict_oldest_calls();
            }
            if *byte_budget == 0 && !self.matcher.is_request_queue_half_full() {
                self.matcher.match_pending_calls(backlog, sink);
                progress.has_unread_data = true;
                return InputState::Behind;
            }
            match self.recordings.read_next_item(byte_budget, &mut progress.errors) {
                Some(RecordingItem::Call(span, stack)) => {
                    progress.is_state_changed = true;
                    let caller = stack.get_caller();
                    let call_end = self.matcher.record_jfr_call(span, caller);
                    if self.deduplicator.admit_jfr_call(caller, span.get_start_time()) {
                        emit_calls(caller, 1, CallTime::Exact(call_end), sink);
                    }
                }
                Some(RecordingItem::Collection(span, gc_id)) => {
                    self.matcher.record_jfr_collection(span, gc_id)
                }
                Some(RecordingItem::Flush(span)) => self.matcher.record_jfr_flush(span),
                Some(RecordingItem::NoEvent) => {}
                None => {
                    self.matcher
                        .match_pending_calls(InputBacklog { jfr: InputState::CaughtUp, ..backlog }, sink);
                    return InputState::CaughtUp;
                }
            }
        }
    }

    /// Emits the calls in the new versions of `inputs.profiles`, and records them so that JFR does not count them
    /// again.
    ///
    /// If `inputs` has profiles and no JFR paths, also discards the queued requests.
    fn read_profiles(
        &mut self,
        inputs: CallerInputPaths<'_>,
        byte_budget: usize,
        progress: &mut CallerPollResult,
        sink: &mut dyn Sink,
    ) {
        self.profiles.read_new_versions(
            inputs.profiles,
            byte_budget,
            progress,
            &mut |stack, call_count, timestamp| {
                let caller = stack.get_caller();
                self.deduplicator.record_profiled_calls(caller, call_count, timestamp);
                emit_calls(caller, call_count, CallTime::NotAfter(timestamp), sink);
            },
        );
        // Only JFR's calls can be matched to requests.
        if inputs.jfr.is_empty() && !inputs.profiles.is_empty() {
            self.matcher.clear_requests();
        }
    }
}

fn emit_calls(caller: Caller<'_>, count: u64, time: CallTime, sink: &mut dyn Sink) {
    sink.handle_event(Event::ExplicitGcCalls(&RecordedCalls { caller, count, time }));
}
