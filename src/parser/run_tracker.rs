//! The state of one run that does not depend on the log's format: its start, its clocks and its end.
//!
//! [`RunTracker`] emits [`Event::JvmStart`] and [`Event::JvmExit`], and owns the run's [`GcState`]. A run emits at
//! most one of each.

use super::gc_state::GcState;
use super::heap_summary::HeapSummaryDetector;
use super::timestamp::TimestampParser;
use crate::event::{Event, ExitReason, MILLISECOND, Nanos, SECOND, Sink, Time};
use crate::state::schema::parser::{LogStartRecord, ParserRecord, RunEndRecord, RunRecord, omit_default};

/// Daemon threads can cause pauses while a JVM shuts down. A pause that ends later than this disproves the exit.
const MAX_SHUTDOWN_DURATION: Nanos = 5 * SECOND;
/// Threads race to write their lines, so within one run the uptime can decrease by this much.
const MAX_UPTIME_REGRESSION: Nanos = SECOND;
/// The start times that two lines give can differ by this much if one JVM wrote both and the wall clock did not step.
pub const MAX_START_TIME_SHIFT: Nanos = 2 * SECOND;
/// The start times that two lines of one JVM give normally differ by less than this, so a greater difference needs a
/// comparison with the other JVMs of the stream.
pub const MAX_START_TIME_JITTER: Nanos = 250 * MILLISECOND;
/// In a log without a header, a first pause before this uptime counts as the start of a JVM.
pub const MAX_FIRST_PAUSE_UPTIME: Nanos = 60 * SECOND;

/// Where a log begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogStart {
    /// At the start of a JVM.
    JvmStart,
    /// In the middle of a run, whose earlier lines are missing.
    MidRun,
}

impl LogStart {
    pub(super) fn to_record(self) -> LogStartRecord {
        match self {
            LogStart::JvmStart => LogStartRecord::JvmStart,
            LogStart::MidRun => LogStartRecord::MidRun,
        }
    }

    pub(super) fn from_record(record: LogStartRecord) -> LogStart {
        match record {
            LogStartRecord::JvmStart => LogStart::JvmStart,
            LogStartRecord::MidRun => LogStart::MidRun,
        }
    }
}

/// The evidence that a run has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunEnd {
    /// The JVM logged its exit lines at this time.
    ExitLogged(Time),
    /// The caller knows that the process that wrote the log has exited.
    WriterExited,
    /// Another JVM has followed it in its stream.
    Superseded,
}

/// The state of one run that does not depend on the log's format.
#[derive(Clone, Debug, Default)]
pub struct RunTracker {
    pub gc: GcState,
    /// `None` until a header or a collection shows where the run's lines begin.
    pub log_start: Option<LogStart>,
    /// The time of the run's start, or of its latest pause or phase that had an uptime.
    pub latest_collection_time: Time,
    /// The uptime before the latest *leap*, in which it more than doubled. Lines of an older JVM look like one.
    pub uptime_before_leap: Option<Nanos>,
    /// The latest timestamp that was parsed.
    pub latest_time: Time,
    /// Whether the run began with a header.
    pub has_header: bool,
    /// `None` while the JVM is running.
    pub end: Option<RunEnd>,
    /// Whether [`Event::JvmExit`] has been emitted for this run. It stays set if the run turns out to continue.
    is_exit_emitted: bool,
    /// Whether some of its lines can have been attributed to another JVM, so that a gap in its GC ids proves no loss.
    pub has_uncertain_lines: bool,
    /// The next GC id of an older JVM in the same stream, which may still be running. A line with it can be either's.
    pub contested_gc_id: Option<u32>,
    /// Set only while a line is parsed that has been assigned to this run, whether or not it continues the others.
    pub is_line_assigned: bool,
    /// Set only while the log's first GC line is parsed.
    pub is_first_line: bool,
    pub heap_summary: HeapSummaryDetector,
    pub timestamps: TimestampParser,
}

/// Returns the wall-clock time at which the JVM that logged `time` started, if `time` has both clocks.
#[inline]
pub fn get_start_time(time: Time) -> Option<Nanos> {
    time.get_wall_time()?.checked_sub(time.get_uptime()?)
}

impl RunTracker {
    /// Records that the JVM started at `time`, and emits [`Event::JvmStart`]. Call it only while `log_start` is `None`.
    ///
    /// First ends the cycles and requests of any earlier lines, and resets the state that those left.
    #[cold]
    pub fn start_run(&mut self, time: Time, sink: &mut impl Sink) {
        self.gc.flush_pending_events(sink);
        *self = RunTracker {
            gc: GcState::for_new_jvm(),
            log_start: Some(LogStart::JvmStart),
            latest_collection_time: time,
            latest_time: time,
            contested_gc_id: self.contested_gc_id,
            is_line_assigned: self.is_line_assigned,
            ..RunTracker::default()
        };
        sink.handle_event(Event::JvmStart(time));
    }

    /// Whether the log shows the JVM's start.
    pub fn has_started(&self) -> bool {
        self.log_start == Some(LogStart::JvmStart)
    }

    /// Records that the log begins in the middle of a run, unless its start is already known.
    pub fn record_mid_run_start(&mut self) {
        self.log_start.get_or_insert(LogStart::MidRun);
    }

    /// Ends the run at the JVM's exit lines, and emits a clean exit through [`Self::emit_exit`].
    ///
    /// `time` has no clocks if the lines have no timestamp. The exit then has `latest_time`.
    #[cold]
    pub fn record_exit_lines(&mut self, time: Time, sink: &mut impl Sink) {
        if time != Time::default() {
            self.latest_time = time;
        }
        self.end = Some(RunEnd::ExitLogged(self.latest_time));
        self.emit_exit(ExitReason::CleanExit, sink);
    }

    /// Emits the run's exit unless it has been emitted. An exhausted heap takes precedence over `reason`.
    pub fn emit_exit(&mut self, reason: ExitReason, sink: &mut impl Sink) {
        if self.is_exit_emitted {
            return;
        }
        self.is_exit_emitted = true;
        sink.handle_event(Event::JvmExit(self.latest_time, self.apply_exhaustion(reason)));
    }

    /// Returns `HeapExhausted` if the heap was exhausted shortly before the latest line, and otherwise `reason`.
    pub fn apply_exhaustion(&self, reason: ExitReason) -> ExitReason {
        let is_exhausted = self.gc.exhaustion.was_exhausted_before(self.latest_time);
        if is_exhausted { ExitReason::HeapExhausted } else { reason }
    }

    /// Sets `latest_time` to the `end` of a pause, and resumes the run if that disproves its exit lines.
    #[inline]
    pub fn record_pause_end(&mut self, end: Time) {
        self.latest_time = end;
        if self.end.is_some() {
            self.resume_if_exit_is_disproved();
        }
    }

    /// Resumes the run if its latest timestamp is too long after its exit lines, or cannot be compared with them.
    #[cold]
    fn resume_if_exit_is_disproved(&mut self) {
        if let Some(RunEnd::ExitLogged(exit_time)) = self.end
            && self
                .latest_time
                .duration_since(exit_time)
                .is_none_or(|elapsed| elapsed > MAX_SHUTDOWN_DURATION)
        {
            self.end = None;
        }
    }

    /// Sets `latest_time` to the `time` of a pause or phase. If that has an uptime, also sets `latest_collection_time`,
    /// and `uptime_before_leap` if the uptime has more than doubled.
    #[inline]
    pub fn record_uptime(&mut self, time: Time) {
        if let Some(uptime) = time.get_uptime() {
            if self.latest_collection_time.get_uptime().is_some_and(|latest| uptime / 2 > latest) {
                self.uptime_before_leap = self.latest_collection_time.get_uptime();
            }
            self.latest_collection_time = time;
        }
        self.latest_time = time;
    }

    /// Whether the uptime of `time` precedes that of the latest collection by more than `MAX_UPTIME_REGRESSION`.
    ///
    /// A race between threads decreases both clocks, so any decrease suffices if `time` also gives a later start time.
    #[inline]
    pub fn has_uptime_restarted(&self, time: Time) -> bool {
        let uptimes = time.get_uptime().zip(self.latest_collection_time.get_uptime());
        let Some((uptime, latest)) = uptimes.filter(|(uptime, latest)| uptime < latest) else { return false };
        let start_times = get_start_time(time).zip(get_start_time(self.latest_collection_time));
        latest - uptime > MAX_UPTIME_REGRESSION
            || start_times
                .is_some_and(|(start, own_start)| start.saturating_sub(own_start) > MAX_START_TIME_JITTER)
    }

    /// Returns how much the start time that `time` gives differs from this run's, or `None` if either is unknown.
    #[inline]
    pub fn get_start_time_shift(&self, time: Time) -> Option<Nanos> {
        Some(get_start_time(time)?.abs_diff(get_start_time(self.latest_collection_time)?))
    }

    /// Whether the start time that `time` gives differs from this run's by more than `MAX_START_TIME_SHIFT`.
    #[inline]
    pub fn has_start_time_shifted(&self, time: Time) -> bool {
        self.get_start_time_shift(time).is_some_and(|shift| shift > MAX_START_TIME_SHIFT)
    }

    /// Stores the run's state in its fields of `record`.
    pub fn write_record(&self, record: &mut ParserRecord) {
        record.log_start = self.log_start.map(LogStart::to_record);
        record.heap_summary = omit_default(self.heap_summary.to_record());
        record.gc = self.gc.to_record();
        record.run = RunRecord {
            has_header: self.has_header,
            latest_uptime: self.latest_collection_time.get_uptime(),
            uptime_before_leap: self.uptime_before_leap,
            contested_gc_id: self.contested_gc_id,
            latest_wall_time: self.latest_collection_time.get_wall_time(),
            latest_time: self.latest_time.into(),
            end: self.end.map(|end| match end {
                RunEnd::ExitLogged(time) => RunEndRecord::ExitLogged(time.into()),
                RunEnd::WriterExited => RunEndRecord::WriterExited,
                RunEnd::Superseded => RunEndRecord::Superseded,
            }),
            is_exit_emitted: self.is_exit_emitted,
            has_uncertain_lines: self.has_uncertain_lines,
        };
    }

    pub fn from_record(record: ParserRecord) -> RunTracker {
        let run = record.run;
        RunTracker {
            gc: GcState::from_record(record.gc),
            log_start: record.log_start.map(LogStart::from_record),
            latest_collection_time: Time::new(run.latest_uptime, run.latest_wall_time),
            latest_time: run.latest_time.into(),
            has_header: run.has_header,
            end: run.end.map(|end| match end {
                RunEndRecord::ExitLogged(time) => RunEnd::ExitLogged(time.into()),
                RunEndRecord::WriterExited => RunEnd::WriterExited,
                RunEndRecord::Superseded => RunEnd::Superseded,
            }),
            is_exit_emitted: run.is_exit_emitted,
            has_uncertain_lines: run.has_uncertain_lines,
            contested_gc_id: run.contested_gc_id,
            is_line_assigned: false,
            is_first_line: false,
            uptime_before_leap: run.uptime_before_leap,
            heap_summary: HeapSummaryDetector::from_record(record.heap_summary.unwrap_or_default()),
            timestamps: TimestampParser::default(),
        }
    }
}
