//! Sorts the unread files of a log into the order in which they were written. Archive numbers do not show that.
//!
//! Wall-clock timestamps or modification times give a first order. Both can be wrong: a clock can be set back, and
//! a copy has new modification times. So files that directly follow each other in one run are then kept together.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::continuation::{MAX_REORDERING, get_time_gap, has_consecutive_gc_id, is_before_mark};
use crate::discovery::{FileRole, ListedFile};
use crate::event::{FileHeadInfo, LogPosition, Nanos, SECOND};
use crate::sorting::CompactSort;

/// How many of the files that end closest to the start of a file are tried as its predecessor.
const MAX_PREDECESSOR_CANDIDATES: usize = 16;
/// How far local time goes back between two consecutive files when daylight saving time ends: one hour, less the time
/// between them.
const DAYLIGHT_SAVING_REGRESSIONS: RangeInclusive<Nanos> = 3000 * SECOND..=3600 * SECOND;

/// What a file is sorted by.
#[derive(Clone, Copy)]
pub struct FileSortKey<'a> {
    pub file: &'a ListedFile,
    pub head: &'a FileHeadInfo,
}

/// Returns the indices of `files` in reading order.
///
/// `read_last_position` returns the position of the last line of the file with an index. It is called only if the
/// first order is in doubt, because it has to decompress a compressed file.
pub fn sort_files(
    files: &[FileSortKey<'_>],
    read_last_position: impl FnMut(usize) -> LogPosition,
) -> Vec<usize> {
    let order = sort_by_time(files);
    if is_uptime_consistent(files, &order) {
        return order;
    }
    let last_positions: Vec<LogPosition> = (0..files.len()).map(read_last_position).collect();
    let successors = find_successors(files, &last_positions);
    let mut is_successor = vec![false; files.len()];
    successors.iter().flatten().for_each(|&index| is_successor[index] = true);
    let first_files = order.into_iter().filter(|&index| !is_successor[index]);
    first_files.flat_map(|first| std::iter::successors(Some(first), |&index| successors[index])).collect()
}

/// Returns the indices of `files` by first wall-clock timestamp, or by modification time if the log has no dates. The
/// file with the base name comes last, unless there is a `.current` file.
fn sort_by_time(files: &[FileSortKey<'_>]) -> Vec<usize> {
    // The base name is the newest file, unless JDK 8's rotation is in use.
    let has_current_file = files.iter().any(|key| key.file.role == FileRole::Current);
    let is_newest = |key: &FileSortKey<'_>| key.file.role == FileRole::Base && !has_current_file;
    // A file without any position, such as JDK 8's header alone, does not show whether the log has dates.
    let has_dates = files.iter().all(|key| {
        key.head.position.get_date().is_some()
            || key.head.position == LogPosition::default()
            || is_newest(key)
    });
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_compactly_by_key(|&index| {
        let key = &files[index];
        let stat = key.file.stat;
        let time = key.head.position.get_date().filter(|_| has_dates).unwrap_or(stat.modified);
        (is_newest(key), time, get_run_progress(key.head), stat.modified, Reverse(stat.length))
    });
    order
}

/// Returns a sort key that rises within one run: a JVM's start comes first, then uptime and GC id decide.
fn get_run_progress(head: &FileHeadInfo) -> (bool, Option<u64>, Option<u32>) {
    (!head.starts_jvm, head.position.time.get_uptime(), head.position.gc_id)
}

/// Whether uptime and GC id never fall in `order` except at a JVM's start, and no file precedes the first such start.
/// Files without a start or a position are ignored.
fn is_uptime_consistent(files: &[FileSortKey<'_>], order: &[usize]) -> bool {
    let heads = order.iter().map(|&index| files[index].head);
    let heads: Vec<_> =
        heads.filter(|head| head.starts_jvm || head.position != LogPosition::default()).collect();
    let is_rising = heads
        .array_windows()
        .all(|[earlier, later]| later.starts_jvm || get_run_progress(earlier) <= get_run_progress(later));
    // Files before the first start are either the rest of an earlier run, or misplaced files of a later one.
    is_rising && heads.iter().position(|head| head.starts_jvm).is_none_or(|index| index == 0)
}

/// Returns, for each file, the index of the file that directly follows it in its run. The result has no cycle.
fn find_successors(files: &[FileSortKey<'_>], last_positions: &[LogPosition]) -> Vec<Option<usize>> {
    // Without uptime, only GC ids show continuity.
    let get_sort_value = |position: LogPosition| position.time.get_uptime().or(position.gc_id.map(u64::from));
    let mut archives: Vec<(u64, usize)> = (0..files.len())
        .filter(|&index| !files[index].file.role.is_active())
        .filter_map(|index| Some((get_sort_value(last_positions[index])?, index)))
        .collect();
    archives.sort_compactly();

    let mut links = Vec::new();
    for (index, key) in files.iter().enumerate().filter(|(_, key)| !key.head.starts_jvm) {
        let Some(start) = get_sort_value(key.head.position) else { continue };
        let middle = archives.partition_point(|&(end, _)| end <= start);
        let radius = MAX_PREDECESSOR_CANDIDATES / 2;
        for &(end, predecessor) in
            &archives[middle.saturating_sub(radius)..archives.len().min(middle + radius)]
        {
            if is_direct_successor(files[predecessor].head, last_positions[predecessor], key.head) {
                let local_times = last_positions[predecessor].local_time.zip(key.head.position.local_time);
                let local_distance = local_times.map(|(end, start)| end.abs_diff(start));
                links.push((end.abs_diff(start), local_distance, predecessor, index));
            }
        }
    }
    links.sort_compactly();

    let mut successors = vec![None; files.len()];
    let mut has_predecessor = vec![false; files.len()];
    for (_, _, predecessor, index) in links {
        if successors[predecessor].is_none() && !has_predecessor[index] {
            successors[predecessor] = Some(index);
            has_predecessor[index] = true;
        }
    }
    successors
}

/// Whether the file with `head` directly follows the file with `earlier_head`, which ends at `earlier_end`.
fn is_direct_successor(earlier_head: &FileHeadInfo, earlier_end: LogPosition, head: &FileHeadInfo) -> bool {
    if get_run_progress(earlier_head) >= get_run_progress(head)
        || is_before_mark(head.position, earlier_end, MAX_REORDERING)
        || has_local_time_regressed(earlier_end, head.position)
    {
        return false;
    }
    // JDK 8 has no GC ids. A gap that is longer than the whole earlier file is then not taken as continuity.
    has_consecutive_gc_id(earlier_end, head.position).unwrap_or_else(|| {
        let gap = get_time_gap(earlier_end.time, head.position.time);
        gap.is_some() && gap <= get_time_gap(earlier_head.position.time, earlier_end.time)
    })
}

/// Whether the local time of `later` precedes that of `earlier`, and not because daylight saving time has ended. Runs
/// of one application can have the same element ids.
fn has_local_time_regressed(earlier: LogPosition, later: LogPosition) -> bool {
    let Some((earlier, later)) = earlier.local_time.zip(later.local_time) else { return false };
    let regression = earlier.saturating_sub(later);
    regression > MAX_REORDERING && !DAYLIGHT_SAVING_REGRESSIONS.contains(&regression)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::event::Time;
    use crate::fs_util::FileStat;

    /// Sorts archives, each given as first uptime, last uptime and modification time in seconds.
    fn sort_archives(archives: &[(u64, u64, u64)]) -> Vec<usize> {
        let create_position =
            |uptime: u64| LogPosition { time: Time::from_uptime(uptime * SECOND), ..LogPosition::default() };
        let create_file = |&(first_uptime, _, modified): &(u64, u64, u64)| {
            let stat = FileStat { modified: modified * SECOND, ..FileStat::default() };
            let position = create_position(first_uptime);
            let head = FileHeadInfo { position, starts_jvm: first_uptime == 0, ..FileHeadInfo::default() };
            (ListedFile { path: Path::new("gc.log.0").into(), role: FileRole::Archive, stat }, head)
        };
        let files: Vec<_> = archives.iter().map(create_file).collect();
        let keys: Vec<_> = files.iter().map(|(file, head)| FileSortKey { file, head }).collect();
        sort_files(&keys, |index| create_position(archives[index].1))
    }

    #[test]
    fn modification_times_order_files_across_a_restart() {
        assert_eq!(sort_archives(&[(0, 49, 1100), (50, 150, 1200), (900, 990, 1000)]), [2, 0, 1]);
    }

    #[test]
    fn uptime_orders_copies_whose_modification_times_are_arbitrary() {
        assert_eq!(sort_archives(&[(30, 39, 7), (40, 49, 8), (10, 19, 9), (20, 29, 10)]), [2, 3, 0, 1]);
        assert_eq!(sort_archives(&[(30, 59, 7), (0, 29, 8), (60, 89, 9)]), [1, 0, 2]);
    }
}
