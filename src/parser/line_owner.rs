//! Decides which of a log's JVMs wrote a line that does not continue the lines of the current one.
//!
//! The decision compares the line's position, which is its clocks and its GC id, with each JVM's latest position. It
//! changes no state: `router` acts on the resulting [`LineOwner`]. A *sibling* is another JVM of the same stream.
//!
//! A *leap* is an increase of a JVM's uptime to more than twice its value, which an older JVM's lines can cause.

use super::jvm::JvmParser;
use super::run_tracker::{MAX_FIRST_PAUSE_UPTIME, MAX_START_TIME_SHIFT, get_start_time};
use crate::event::{LogPosition, Nanos, SECOND};

/// Without GC ids, an uptime that gains more than this on the wall clock is that of an older JVM.
const MAX_UPTIME_GAIN: Nanos = 60 * SECOND;

/// Which JVM wrote a discontinuous line.
pub enum LineOwner {
    /// The current one, whose log has a gap or whose wall clock has stepped.
    Current,
    /// The one at this index of `others`.
    Other(usize),
    /// The current one, whose parser has since taken the lines of the older JVM at this index of `others`.
    Swapped(usize),
    /// A JVM that has started since the current one's latest line.
    Successor,
    /// A JVM that was already running, and has not been seen before.
    Unseen,
}

/// Returns the index of the JVM in `others` that is closest to `position`, if it is closer than `current`.
///
/// Only JVMs for which `is_candidate` is true are compared.
pub fn find_closer_jvm(
    current: &JvmParser,
    others: &[JvmParser],
    position: LogPosition,
    is_candidate: impl Fn(&JvmParser) -> bool,
) -> Option<usize> {
    let candidates = others.iter().enumerate().filter(|(_, jvm)| is_candidate(jvm));
    let distances = candidates.filter_map(|(index, jvm)| Some((jvm.measure_distance(position)?, index)));
    let (distance, index) = distances.min()?;
    let current_distance = current.measure_distance(position);
    current_distance.is_none_or(|current_distance| distance < current_distance).then_some(index)
}

/// Returns the JVM that wrote a line at `position`, which does not continue the lines of `current`. The first match
/// decides: a closer sibling; a sibling whose lines `current` has taken; `current` if the GC id is in sequence; a
/// successor if the uptime or the GC ids restart as at a JVM's start; an unseen JVM after any other reliable
/// restart of the uptime, or with another start time; otherwise `current`.
pub fn find_line_owner(current: &JvmParser, others: &[JvmParser], position: LogPosition) -> LineOwner {
    let is_sibling = |jvm: &JvmParser| jvm.stream_key == current.stream_key;
    let is_candidate = |jvm: &JvmParser| {
        is_sibling(jvm)
            && jvm.format.get_format() == current.format.get_format()
            && (jvm.run.end.is_none() || jvm.is_superseded() && jvm.is_resumed_by(position, current))
    };
    if let Some(index) = find_closer_jvm(current, others, position, is_candidate) {
        return LineOwner::Other(index);
    }
    if let Some(index) = others.iter().rposition(|jvm| is_sibling(jvm) && current.has_leapt_to(jvm, position))
    {
        return LineOwner::Swapped(index);
    }
    if position.gc_id.is_some_and(|gc_id| current.measure_id_distance(gc_id) == 0) {
        return LineOwner::Current;
    }
    let has_restarted = current.run.has_uptime_restarted(position.time);
    let is_early = position.time.get_uptime().is_some_and(|uptime| uptime < MAX_FIRST_PAUSE_UPTIME);
    let is_first_collection = match position.gc_id {
        // If the first collection encloses a Full GC, that has id 1 and is logged first.
        Some(gc_id) => gc_id <= 1,
        None => is_early,
    };
    let is_successor = match current.precedes_start_of(position) {
        Some(is_later) => is_later || is_first_collection && position.gc_id.is_some(),
        None => is_first_collection || is_early && !others.iter().any(is_sibling),
    };
    if has_restarted && is_successor {
        return LineOwner::Successor;
    }
    if position.time.get_uptime().is_none() {
        let has_reset_ids = position.gc_id == Some(0) && current.format.get_last_gc_id() > Some(1);
        return if has_reset_ids { LineOwner::Successor } else { LineOwner::Current };
    }
    // Another thread's output can cut the first digits off a JDK 8 uptime, but then no date precedes that.
    let is_uptime_reliable = position.gc_id.is_some() || position.time.get_wall_time().is_some();
    if has_restarted && is_uptime_reliable || has_other_start_time(current, position) {
        return LineOwner::Unseen;
    }
    LineOwner::Current
}

/// Whether a line at `position` has a start time that `jvm` cannot have: with a GC id, one that differs by more than
/// `MAX_START_TIME_SHIFT`; without, one that is earlier by more than `MAX_UPTIME_GAIN`. False if a start time is
/// unknown, or the wall clock has stepped back.
fn has_other_start_time(jvm: &JvmParser, position: LogPosition) -> bool {
    let latest_time = jvm.run.latest_collection_time;
    let Some((start_time, jvm_start_time)) = get_start_time(position.time).zip(get_start_time(latest_time))
    else {
        return false;
    };
    // JVMs that share a stream share a wall clock, so a decrease is a step of that clock.
    if position.time.get_wall_time().map(|wall| wall.saturating_add(MAX_START_TIME_SHIFT))
        < latest_time.get_wall_time()
    {
        return false;
    }
    match position.gc_id {
        // The GC ids are discontinuous too, which a step of the clock would not explain.
        Some(_) => start_time.abs_diff(jvm_start_time) > MAX_START_TIME_SHIFT,
        None => jvm_start_time.saturating_sub(start_time) > MAX_UPTIME_GAIN,
    }
}
