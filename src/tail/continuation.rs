//! Compares positions within a run, to decide whether a file continues that run. All functions are pure.

use std::cmp::Ordering;

use crate::event::{FileHeadInfo, LogPosition, MILLISECOND, Nanos, SECOND, Time};

/// How far a line's timestamp can precede that of the line before it, because threads race to log.
pub const MAX_REORDERING: Nanos = SECOND;
/// How far two lines of one run can disagree on the run's start time, unless the wall clock was set.
const START_TIME_TOLERANCE: Nanos = 100 * MILLISECOND;
/// How long a JVM can go on logging after its first exit line.
const MAX_EXIT_DURATION: Nanos = 5 * SECOND;
/// A file without a header can begin with a JVM's start only if its first uptime is below this.
const MAX_START_UPTIME: Nanos = 60 * SECOND;
/// The differences between GC ids that follow each other. A nested or concurrent collection has a lower id than the
/// highest, and a line that is split between two files shows its id in neither.
const CONSECUTIVE_GC_ID_STEPS: std::ops::RangeInclusive<i64> = -2..=2;

/// What the parser knows about a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RunProgress {
    /// The time of its last event, and its highest GC id.
    pub position: LogPosition,
    /// Whether it began with a JVM's header.
    pub has_header: bool,
    /// Whether it follows another JVM in the same file.
    pub has_restarted: bool,
    /// Whether several JVMs write to its file at the same time. It then has no `position`, because theirs differ.
    pub has_concurrent_jvms: bool,
    /// Whether its exit lines have been read.
    pub has_exit_lines: bool,
    /// Whether it is known to have ended, for any reason.
    pub has_ended: bool,
}

/// Returns the time from `earlier` to `later`, by uptime if both have one, because that clock cannot be set. The result
/// is negative if `later` precedes `earlier`, and `None` if they have no clock in common.
pub fn get_time_gap(earlier: Time, later: Time) -> Option<i128> {
    let (earlier, later) = earlier.zip_common_clock(later)?;
    Some(i128::from(later) - i128::from(earlier))
}

/// Returns the GC id of `later` minus that of `earlier`. `None` unless both have one.
fn get_gc_id_step(earlier: LogPosition, later: LogPosition) -> Option<i64> {
    Some(i64::from(later.gc_id?) - i64::from(earlier.gc_id?))
}

/// Whether the GC id of `later` differs from that of `earlier` by one of `CONSECUTIVE_GC_ID_STEPS`. `None` unless both
/// have one.
pub fn has_consecutive_gc_id(earlier: LogPosition, later: LogPosition) -> Option<bool> {
    get_gc_id_step(earlier, later).map(|step| CONSECUTIVE_GC_ID_STEPS.contains(&step))
}

/// Whether both times give the same wall clock minus uptime, within `START_TIME_TOLERANCE`. `None` unless both have
/// both clocks.
pub fn has_same_start_time(left: Time, right: Time) -> Option<bool> {
    Some(left.get_jvm_start_time()?.abs_diff(right.get_jvm_start_time()?) <= START_TIME_TOLERANCE)
}

/// Compares `position` with a run's high-water `mark`. The wall clock, or without one the local time, decides if it
/// differs by more than `MAX_REORDERING`; otherwise the first that both have of uptime, wall clock and GC id. Returns
/// `None` if none of these decides.
pub fn compare_with_mark(position: LogPosition, mark: LogPosition) -> Option<Ordering> {
    // The file can have lines of other runs, whose uptime says nothing about the mark.
    if let Some((wall, mark_wall)) = position
        .time
        .get_wall_time()
        .zip(mark.time.get_wall_time())
        .or(position.local_time.zip(mark.local_time))
        && wall.abs_diff(mark_wall) > MAX_REORDERING
    {
        return Some(wall.cmp(&mark_wall));
    }
    let difference =
        get_time_gap(mark.time, position.time).or(get_gc_id_step(mark, position).map(i128::from));
    difference.map(|difference| difference.cmp(&0))
}

/// Whether the time of `position` precedes that of `mark` by more than `tolerance`. Without a common clock, whether its
/// GC id minus that of `mark` is below `CONSECUTIVE_GC_ID_STEPS`. False if either then lacks a GC id.
pub fn is_before_mark(position: LogPosition, mark: LogPosition, tolerance: Nanos) -> bool {
    match get_time_gap(mark.time, position.time) {
        Some(gap) => gap < -i128::from(tolerance),
        None => get_gc_id_step(mark, position).is_some_and(|step| step < *CONSECUTIVE_GC_ID_STEPS.start()),
    }
}

/// Whether `position` can be that of a JVM's first collection: its GC id is at most 1 or, without a GC id, its uptime
/// is below `MAX_START_UPTIME`.
pub fn can_be_first_collection(position: LogPosition) -> bool {
    match position.gc_id {
        // The Full GC inside the first collection has id 1, and ends first.
        Some(gc_id) => gc_id <= 1,
        None => position.time.get_uptime().is_some_and(|uptime| uptime < MAX_START_UPTIME),
    }
}

/// How well a file continues a run. A greater value is a better match.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContinuationRank {
    has_same_process_id: bool,
    has_same_start_time: bool,
    has_consecutive_gc_id: bool,
    /// Whether the GC id is the highest of the run or the next one, in a file that begins with a whole line.
    has_expected_gc_id: bool,
    is_running: bool,
    /// The negated time between the run's last event and the file's first line.
    proximity: Option<i128>,
}

/// Ranks the file with `head` as the next file of `run`. Returns `None` if both its start time and its GC id contradict
/// the run's, if it begins more than `MAX_EXIT_DURATION` after the run's exit, or if it precedes the run's mark.
pub fn rank_continuation(
    head: &FileHeadInfo,
    run: &RunProgress,
    run_process_id: Option<u32>,
) -> Option<ContinuationRank> {
    let gap = get_time_gap(run.position.time, head.position.time);
    let has_same_start_time = has_same_start_time(run.position.time, head.position.time);
    let has_consecutive_gc_id = has_consecutive_gc_id(run.position, head.position);
    // Setting the wall clock changes the start time, but leaves the GC ids consecutive.
    let is_other_run = has_same_start_time == Some(false) && has_consecutive_gc_id == Some(false);
    let is_after_exit = run.has_exit_lines && gap.is_some_and(|gap| gap > i128::from(MAX_EXIT_DURATION));
    if is_other_run || is_after_exit || is_before_mark(head.position, run.position, MAX_REORDERING) {
        return None;
    }
    Some(ContinuationRank {
        has_same_process_id: head.process_id.is_some() && head.process_id == run_process_id,
        has_same_start_time: has_same_start_time == Some(true),
        has_consecutive_gc_id: has_consecutive_gc_id == Some(true),
        has_expected_gc_id: head.begins_line
            && matches!(get_gc_id_step(run.position, head.position), Some(0 | 1)),
        proximity: gap.map(|gap| -gap.abs()),
        is_running: !run.has_ended,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_position(uptime_seconds: u64, wall_seconds: Option<u64>, gc_id: u32) -> LogPosition {
        let time = Time::new(Some(uptime_seconds * SECOND), wall_seconds.map(|wall| wall * SECOND));
        LogPosition { time, gc_id: Some(gc_id), local_time: None }
    }

    fn rank_position(head_position: LogPosition, mark: LogPosition) -> Option<ContinuationRank> {
        let head = FileHeadInfo { position: head_position, begins_line: true, ..FileHeadInfo::default() };
        rank_continuation(&head, &RunProgress { position: mark, ..RunProgress::default() }, None)
    }

    #[test]
    fn consecutive_gc_id_outranks_a_closer_uptime() {
        let head = create_position(100, None, 51);
        assert!(
            rank_position(head, create_position(90, None, 50))
                > rank_position(head, create_position(99, None, 7))
        );
    }

    #[test]
    fn next_gc_id_outranks_one_that_skips_a_collection() {
        let head = create_position(3, None, 2);
        assert!(
            rank_position(head, create_position(1, None, 1))
                > rank_position(head, create_position(3, None, 0))
        );
    }

    #[test]
    fn file_that_begins_before_the_mark_continues_no_run() {
        assert_eq!(rank_position(create_position(80, None, 40), create_position(90, None, 50)), None);
    }

    #[test]
    fn different_start_time_is_accepted_only_with_consecutive_gc_ids() {
        let mark = create_position(90, Some(5000), 50);
        assert!(rank_position(create_position(91, Some(1400), 51), mark).is_some());
        assert_eq!(rank_position(create_position(91, Some(1400), 70), mark), None);
    }
}
