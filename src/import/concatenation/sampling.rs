//! Decides from a bounded number of lines whether a text can be a concatenation in the wrong order.

use super::pieces::cut_into_pieces;
use super::{Clock, MAX_TIME_REGRESSION, parse_head};
use crate::event::{Nanos, Time};
use crate::framing::byte_search::find_all;
use crate::import::Error;
use crate::import::gc_text::{is_gc_text, parse_position};
use crate::import::spool::StoredText;
use crate::parser::PositionParser;

/// The most intervals between samples. A misplaced file that is shorter than one interval can be missed.
const MAX_INTERVALS: u64 = 128;
/// The size of the shortest interval.
const MIN_INTERVAL_BYTES: u64 = 512;
/// The sizes of the attempts to read a sample. A JDK 8 record has one timestamp in several kilobytes.
const SAMPLE_BYTES: [usize; 2] = [1 << 10, 8 << 10];
/// A log has no clock if this many of its lines precede the first one with a timestamp.
const MAX_UNTIMED_LINES: usize = 64;
/// After this many steps back have turned out to be restarts, the others are taken for restarts too.
const MAX_EXAMINED_RESTARTS: usize = 4;
/// The bisection of a step back ends at an interval of this size.
const BISECTION_END_BYTES: u64 = 2 << 10;

/// A timestamped line.
#[derive(Clone, Copy)]
struct Sample {
    line_start: u64,
    line_end: u64,
    time: Time,
}

/// Samples `text`, and returns its clock (uptime if any sample has one) if that goes back. Returns `None` for a
/// circular log, and if `text` begins with a JVM's start and each examined step back is a restart.
pub fn find_regressing_clock(text: &StoredText) -> Result<Option<Clock>, Error> {
    let mut sampler = LineSampler { text, parser: PositionParser::default(), untimed_line_count: 0 };
    let mut samples = sampler.read_evenly_spaced_samples()?;
    let clock = if samples.iter().any(|sample| sample.time.get_uptime().is_some()) {
        Clock::Uptime
    } else {
        Clock::Wall
    };
    samples.retain(|sample| clock.select_value(sample.time).is_some());

    let steps_back = samples.array_windows().filter(|[earlier, later]| is_step_back(earlier, later, clock));
    for (index, &[earlier, later]) in steps_back.take(MAX_EXAMINED_RESTARTS).enumerate() {
        // A circular log has old lines after the new ones, and the parser knows where they begin.
        if index == 0 && parse_head(text, 0)?.is_circular {
            return Ok(None);
        }
        if index == 0 && !is_run_start(text, 0)? || !is_restart(&mut sampler, earlier, later, clock)? {
            return Ok(Some(clock));
        }
    }
    Ok(None)
}

/// Whether `later` follows `earlier` in the text, but precedes it on `clock` by more than `MAX_TIME_REGRESSION`.
fn is_step_back(earlier: &Sample, later: &Sample, clock: Clock) -> bool {
    let get_value = |sample: &Sample| -> Option<Nanos> { clock.select_value(sample.time) };
    let values = get_value(earlier).zip(get_value(later));
    earlier.line_start < later.line_start
        && values.is_some_and(|(earlier, later)| later.saturating_add(MAX_TIME_REGRESSION) < earlier)
}

/// Bisects the step back from `earlier` to `later`, and returns whether a JVM's start follows it.
fn is_restart(
    sampler: &mut LineSampler<'_>,
    mut earlier: Sample,
    mut later: Sample,
    clock: Clock,
) -> Result<bool, Error> {
    let text = sampler.text;
    let mut search_end = later.line_start;
    while search_end.saturating_sub(earlier.line_end) > BISECTION_END_BYTES {
        let middle = earlier.line_end.midpoint(search_end);
        match sampler.read_sample(middle)?.filter(|sample| sample.line_start < later.line_start) {
            Some(sample) if is_step_back(&earlier, &sample, clock) => {
                later = sample;
                search_end = sample.line_start;
            }
            Some(sample) if clock.select_value(sample.time).is_some() => earlier = sample,
            _ => search_end = middle,
        }
    }
    let interval = text.select_ranges(std::iter::once(earlier.line_start..later.line_end));
    let pieces =
        cut_into_pieces(&mut std::io::BufReader::new(interval.into_reader()), clock)?.unwrap_or_default();
    // In a container's log, segments also begin where the runtime's timestamp drifts from the uptime.
    let step_back = pieces.array_windows().find(|[previous, piece]| {
        piece.clock_range.start.saturating_add(MAX_TIME_REGRESSION) < previous.clock_range.end
    });
    match step_back {
        Some([_, piece]) => is_run_start(text, earlier.line_start + piece.range.start),
        None => Ok(false),
    }
}

/// Whether a JVM's header or its first collection begins at `offset`. A Native Image can log no header.
fn is_run_start(text: &StoredText, offset: u64) -> Result<bool, Error> {
    let head = parse_head(text, offset)?;
    Ok(head.starts_jvm || head.position.gc_id == Some(0))
}

/// Reads single lines of one text.
struct LineSampler<'a> {
    text: &'a StoredText,
    parser: PositionParser,
    /// How many of the examined lines of a GC log had no timestamp.
    untimed_line_count: usize,
}

impl LineSampler<'_> {
    /// Returns a sample for each interval, and the last timestamped line. Returns none if the log has no clock.
    fn read_evenly_spaced_samples(&mut self) -> Result<Vec<Sample>, Error> {
        let text_length = self.text.len();
        let interval_bytes = (text_length / MAX_INTERVALS).max(MIN_INTERVAL_BYTES);
        let mut samples = Vec::new();
        for index in 0..text_length.div_ceil(interval_bytes) {
            samples.extend(self.read_sample(index * interval_bytes)?);
            if samples.is_empty() && self.untimed_line_count >= MAX_UNTIMED_LINES {
                return Ok(samples);
            }
        }
        let last_offset = text_length.saturating_sub(SAMPLE_BYTES[0] as u64);
        let last_bytes = self.text.read_range(last_offset, SAMPLE_BYTES[0])?;
        samples.extend(self.list_samples(&last_bytes, last_offset).last());
        Ok(samples)
    }

    /// Returns the first timestamped line of a GC log that begins shortly after `offset`.
    fn read_sample(&mut self, offset: u64) -> Result<Option<Sample>, Error> {
        for length in SAMPLE_BYTES {
            let bytes = self.text.read_range(offset, length)?;
            if let Some(sample) = self.list_samples(&bytes, offset).next() {
                return Ok(Some(sample));
            }
        }
        Ok(None)
    }

    /// Lists the timestamped lines of a GC log that are whole within `bytes`, which begin at `offset`.
    fn list_samples(&mut self, bytes: &[u8], offset: u64) -> impl Iterator<Item = Sample> {
        let mut line_end = offset;
        find_all(bytes, *b"\n").filter_map(move |newline_index| {
            let line_start = line_end;
            line_end = offset + newline_index as u64 + 1;
            let line = &bytes[(line_start - offset) as usize..=newline_index];
            let is_whole = line_start == 0 || line_start > offset;
            if !is_whole || !is_gc_text(line) {
                return None;
            }
            let time = parse_position(line, &mut self.parser).time;
            self.untimed_line_count += usize::from(time == Time::default());
            (time != Time::default()).then_some(Sample { line_start, line_end, time })
        })
    }
}
