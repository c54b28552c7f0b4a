//! [`JvmParser`]: the parser's state for one JVM, and the rules for whether a line can be that JVM's.
//!
//! A line's clocks and GC id are the only evidence of which JVM wrote it. A JVM's uptime and GC ids do not decrease,
//! and its start time, which is the wall clock minus the uptime, is constant unless the wall clock steps.

use super::format::{AnyFormatParser, GcLogFormat, LineOutcome};
use super::run_tracker::{MAX_START_TIME_SHIFT, RunEnd, RunTracker, get_start_time};
use crate::event::{Event, ExitReason, JvmId, LogPosition, MILLISECOND, Nanos, Sink, Time};
use crate::framing::Line;
use crate::state::schema::parser::{JvmIdentityRecord, ParserRecord, omit_default};

/// A JVM's next line can have a GC id that differs this much from the next id, because collections can be nested.
const MAX_ID_DISORDER: u32 = 2;
/// A JVM logs its header at about this uptime or earlier, so it can start this long before its predecessor's last line.
const MAX_HEADER_UPTIME: Nanos = 100 * MILLISECOND;
/// An uptime that is this many times nearer to one JVM's than to another's decides between them.
const MIN_DISTANCE_RATIO: u64 = 4;

/// The state of one JVM's log.
#[derive(Clone, Debug)]
pub struct JvmParser {
    pub id: JvmId,
    /// The CRC-32 of the name of its stream, which is 0 for a stream without a name.
    pub stream_key: u32,
    /// Whether its lines are known to alternate with those of another JVM in the same stream.
    pub is_interleaved: bool,
    pub format: AnyFormatParser,
    pub run: RunTracker,
}

/// How the log of one JVM ends.
#[derive(Clone, Copy, Debug)]
pub struct JvmEnding {
    /// The JVM.
    pub id: JvmId,
    /// The format of its lines.
    pub log_format: GcLogFormat,
    /// Its last timestamp, and the reason for its exit if it logs no further line.
    pub exit: (Time, ExitReason),
}

/// How far a line lies from where a JVM's next line is expected. Fields are in descending order of significance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineDistance {
    /// The difference between the start times, in units of [`START_TIME_PRECISION`].
    start_time: u64,
    /// The distance to the next GC id, beyond `MAX_ID_DISORDER`.
    gc_id: u32,
    uptime: Nanos,
}

/// Two lines of one JVM can give start times that differ by up to this much, because clocks are logged in milliseconds.
const START_TIME_PRECISION: Nanos = 5 * MILLISECOND;

impl JvmParser {
    pub fn new(id: JvmId, stream_key: u32, format: GcLogFormat) -> JvmParser {
        let format = AnyFormatParser::new(format);
        JvmParser { id, stream_key, is_interleaved: false, format, run: RunTracker::default() }
    }

    /// Passes `line` to the format's parser. It is not inlined, so that all callers off the hot path share one copy.
    #[inline(never)]
    pub fn parse_line(&mut self, line: Line<'_>, mut sink: &mut dyn FnMut(Event<'_>)) -> LineOutcome {
        self.format.parse_line(line, &mut self.run, &mut sink)
    }

    /// Whether it is presumed to have ended only because another JVM followed it in its stream.
    pub fn is_superseded(&self) -> bool {
        self.run.end == Some(RunEnd::Superseded)
    }

    /// Whether a pause has started and not ended, and the JVM can still end it.
    pub fn is_paused(&self) -> bool {
        !matches!(self.run.end, Some(RunEnd::WriterExited | RunEnd::Superseded)) && self.format.is_paused()
    }

    /// Returns how far `position` is from this JVM's next line, or `None` if its clocks rule this JVM out.
    pub fn measure_distance(&self, position: LogPosition) -> Option<LineDistance> {
        let start_time_shift = self.run.get_start_time_shift(position.time).unwrap_or(0);
        if self.run.has_uptime_restarted(position.time) || start_time_shift > MAX_START_TIME_SHIFT {
            return None;
        }
        let uptimes = position.time.get_uptime().zip(self.run.latest_collection_time.get_uptime());
        let id_distance = position.gc_id.map_or(0, |gc_id| self.measure_id_distance(gc_id));
        Some(LineDistance {
            start_time: start_time_shift / START_TIME_PRECISION,
            gc_id: id_distance.saturating_sub(MAX_ID_DISORDER),
            uptime: uptimes.map_or(0, |(uptime, latest_uptime)| uptime.abs_diff(latest_uptime)),
        })
    }

    /// Returns the distance from `gc_id` to the JVM's next id, which is 0 before its first collection. Returns 0 if
    /// `gc_id` is that of the latest collection or of an open cycle.
    pub fn measure_id_distance(&self, gc_id: u32) -> u32 {
        match self.format.get_last_gc_id() {
            None => gc_id,
            Some(last_id) if gc_id == last_id || self.run.gc.is_cycle_open(Some(gc_id)) => 0,
            Some(last_id) => gc_id.abs_diff(last_id.saturating_add(1)),
        }
    }

    /// Whether a line at `position` proves that this superseded JVM is still running beside its `successor`. If the
    /// line and this JVM have start times, these must be closer than the successor's. Otherwise the GC id must be near
    /// this JVM's next one, and the uptime must include the successor's age. Before this JVM's first collection, its
    /// header and an uptime below the successor's suffice.
    pub fn is_resumed_by(&self, position: LogPosition, successor: &JvmParser) -> bool {
        if let Some(shift) = self.run.get_start_time_shift(position.time) {
            return successor
                .run
                .get_start_time_shift(position.time)
                .is_none_or(|other_shift| shift < other_shift);
        }
        let Some(gc_id) = position.gc_id else { return false };
        // Neither had collected when the successor started, so the successor can have taken this JVM's lines.
        if self.format.get_last_gc_id().is_none() && successor.run.has_uptime_restarted(position.time) {
            return self.run.has_header;
        }
        let get_uptime = |jvm: &JvmParser| jvm.run.latest_collection_time.get_uptime().unwrap_or(0);
        // This JVM has aged at least as much as its successor, if that started after this JVM's latest line.
        // A successor with another format cannot have written the line, so its age is no evidence.
        let has_same_format = successor.format.get_format() == self.format.get_format();
        let successor_age =
            if has_same_format && successor.run.has_started() { get_uptime(successor) } else { 0 };
        let min_uptime = get_uptime(self).saturating_add(successor_age.saturating_sub(MAX_HEADER_UPTIME));
        let is_uptime_plausible = match position.time.get_uptime() {
            // If the GC id is the successor's next one too, the uptime must be much nearer to this JVM's.
            Some(uptime) if successor.measure_id_distance(gc_id) == 0 => {
                let successor_distance = uptime.saturating_sub(get_uptime(successor));
                uptime
                    .checked_sub(min_uptime)
                    .is_some_and(|distance| distance < successor_distance / MIN_DISTANCE_RATIO)
            }
            Some(uptime) => uptime >= min_uptime,
            // Without uptimes, id 0 is more likely to be a JVM's start.
            None => gc_id > 0 && successor.measure_id_distance(gc_id) > MAX_ID_DISORDER,
        };
        is_uptime_plausible && self.measure_id_distance(gc_id) <= MAX_ID_DISORDER
    }

    /// Whether this parser's latest lines were those of its superseded `predecessor`: the latest leap of its uptime
    /// (see `RunTracker::uptime_before_leap`) passed the predecessor's uptime, and the undated line at `position`
    /// continues from before that leap with a GC id, if any, above 1.
    pub fn has_leapt_to(&self, predecessor: &JvmParser, position: LogPosition) -> bool {
        let Some(origin) = self.run.uptime_before_leap else { return false };
        let leap = Some(origin)..=self.run.latest_collection_time.get_uptime();
        predecessor.is_superseded()
            && position.time.get_wall_time().is_none()
            && position.gc_id.is_none_or(|gc_id| gc_id > 1)
            && position.time.get_uptime() >= Some(origin)
            && self.run.has_uptime_restarted(position.time)
            && predecessor.run.has_uptime_restarted(position.time)
            && leap.contains(&predecessor.run.latest_collection_time.get_uptime())
    }

    /// Replaces the format's parser with a new one, and sets the latest collection time to that of `position`.
    pub fn move_to_position(&mut self, position: LogPosition) {
        self.format = AnyFormatParser::new(self.format.get_format());
        self.run.latest_collection_time = position.time;
    }

    /// Whether the JVM that logged a line at `position` started after this JVM's latest collection, or at most
    /// `MAX_START_TIME_SHIFT` before it. Returns `None` if a required clock is missing.
    pub fn precedes_start_of(&self, position: LogPosition) -> Option<bool> {
        let start_time = get_start_time(position.time)?;
        Some(
            start_time.saturating_add(MAX_START_TIME_SHIFT)
                >= self.run.latest_collection_time.get_wall_time()?,
        )
    }

    /// Returns why the run has ended if it logs no further line: an exhausted heap, else logged exit lines, else an
    /// unfinished pause, else `Unknown`.
    pub fn infer_exit_reason(&self) -> ExitReason {
        self.run.apply_exhaustion(match self.run.end {
            Some(RunEnd::ExitLogged(_)) => ExitReason::CleanExit,
            _ if self.format.is_paused() => ExitReason::InPause,
            _ => ExitReason::Unknown,
        })
    }

    /// Ends the run for the reason `end`, unless it has ended. Emits the events that were waiting for another line,
    /// and then the exit, unless that has been emitted.
    pub fn end_run(&mut self, end: RunEnd, sink: &mut impl Sink) {
        self.format.flush_pending_events(&mut self.run, sink);
        self.run.gc.flush_pending_events(sink);
        self.run.emit_exit(self.infer_exit_reason(), sink);
        self.run.end.get_or_insert(end);
    }

    /// Returns the JVM's state. The fields that describe the whole log are left in their initial state.
    pub fn to_record(&self) -> ParserRecord {
        let identity = JvmIdentityRecord {
            id: self.id.0,
            stream_key: self.stream_key,
            is_interleaved: self.is_interleaved,
        };
        let mut record = ParserRecord { jvm: omit_default(identity), ..ParserRecord::default() };
        self.run.write_record(&mut record);
        self.format.write_record(&mut record);
        record
    }

    /// Restores a JVM. Returns `None` if `record` has no format, because its log has had no GC line.
    pub fn from_record(mut record: ParserRecord) -> Option<JvmParser> {
        let identity = record.jvm.unwrap_or_default();
        Some(JvmParser {
            id: JvmId(identity.id),
            stream_key: identity.stream_key,
            is_interleaved: identity.is_interleaved,
            format: AnyFormatParser::take_from_record(&mut record)?,
            run: RunTracker::from_record(record),
        })
    }
}
