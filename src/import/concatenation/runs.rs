//! Joins the segments of a text into runs, and orders those. All functions are pure.
//!
//! A run is a list of indices of [`Piece`]s in chronological order. A *block* is a part of a run that is contiguous in
//! the text, and so consists of whole files.

use std::ops::{Range, RangeInclusive};

use super::MAX_TIME_REGRESSION;
use super::pieces::{Piece, START_TIME_TOLERANCE};
use crate::sorting::CompactSort;

/// The first GC id of a file minus the highest one of the previous file, if no collection is missing.
const CONSECUTIVE_GC_ID_STEPS: RangeInclusive<i64> = 0..=1;
/// A concurrent cycle logs its own id after those of up to this many later collections.
const MAX_GC_ID_LAG: i64 = 64;
/// The gap between two files is at most this many times the largest gap within them.
const MAX_GAP_FACTOR: u64 = 4;
/// The lines of two runs alternate in time. Files have at least this many timestamps on average.
const MIN_TIMESTAMPS_PER_BLOCK: usize = 3;

/// Joins the segments of `pieces` into runs, and returns their byte ranges, run by run. Runs are sorted by wall clock
/// if all have one, and otherwise by their first piece's index. Returns `None` if each run's pieces are in order,
/// unless the runs are out of wall-clock order and do not overlap.
pub fn order_pieces(pieces: &[Piece]) -> Option<Vec<Range<u64>>> {
    let indices: Vec<usize> = (0..pieces.len()).collect();
    let mut runs: Vec<Vec<usize>> = Vec::new();
    for segment in indices.chunk_by(|_, &next| !pieces[next].begins_segment) {
        let mut run = segment.to_vec();
        // A segment can fill the gap between two runs that have been separate so far.
        while let Some((index, joined_run)) = runs
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, other)| Some((index, join_runs(pieces, other, &run)?)))
        {
            runs.remove(index);
            run = joined_run;
        }
        runs.push(run);
    }
    let has_misplaced_piece = runs.iter().any(|run| !run.is_sorted());
    runs.sort_compactly_by_key(|run| run[0]);
    let wall_ranges: Option<Vec<Range<u64>>> = runs.iter().map(|run| get_wall_range(pieces, run)).collect();
    if let Some(mut wall_ranges) = wall_ranges {
        let is_chronological = wall_ranges.is_sorted_by_key(|range| range.start);
        wall_ranges.sort_compactly_by_key(|range| range.start);
        let has_overlap = wall_ranges.array_windows().any(|[earlier, later]| later.start < earlier.end);
        if !has_misplaced_piece && (is_chronological || has_overlap) {
            return None;
        }
        runs.sort_compactly_by_key(|run| pieces[run[0]].first_time.get_wall_time());
    } else if !has_misplaced_piece {
        return None;
    }
    Some(runs.iter().flat_map(|run| merge_into_blocks(pieces, run)).map(|block| block.range).collect())
}

/// Returns the wall-clock times that `run` spans, or `None` if it has no wall clock.
fn get_wall_range(pieces: &[Piece], run: &[usize]) -> Option<Range<u64>> {
    let first_piece = &pieces[*run.first()?];
    let duration = pieces[*run.last()?].clock_range.end.saturating_sub(first_piece.clock_range.start);
    first_piece.first_time.get_wall_time().map(|start| start..start.saturating_add(duration))
}

/// Returns the pieces of `left` and `right` in chronological order if they are one run: they have the same start time,
/// or one continues the other at some boundary. Returns `None` otherwise, and if their start times differ, both have a
/// header, or their blocks overlap or alternate too often.
fn join_runs(pieces: &[Piece], left: &[usize], right: &[usize]) -> Option<Vec<usize>> {
    let get_run_start_time = |run: &[usize]| pieces[run[0]].first_time.get_jvm_start_time();
    let start_times = get_run_start_time(left).zip(get_run_start_time(right));
    let has_same_start_time = start_times.map(|(left, right)| left.abs_diff(right) <= START_TIME_TOLERANCE);
    if has_same_start_time == Some(false) || pieces[left[0]].starts_jvm && pieces[right[0]].starts_jvm {
        return None;
    }
    let mut run = [left, right].concat();
    run.sort_compactly_by_key(|&index| {
        let piece = &pieces[index];
        // If a file ends and the next begins at one timestamp, the end comes first.
        let ends_segment = pieces.get(index + 1).is_none_or(|next| next.begins_segment);
        (
            !piece.starts_jvm,
            piece.clock_range.start,
            piece.clock_range.end,
            piece.begins_segment,
            !ends_segment,
        )
    });
    let blocks = merge_into_blocks(pieces, &run);
    let has_overlap = blocks.array_windows().any(|[earlier, later]| {
        later.clock_range.start.saturating_add(MAX_TIME_REGRESSION) < earlier.clock_range.end
    });
    let timestamp_count: usize = blocks.iter().map(|block| block.timestamp_count).sum();
    if has_overlap || blocks.len() > 2 && timestamp_count < blocks.len() * MIN_TIMESTAMPS_PER_BLOCK {
        return None;
    }
    // Each of the two has been checked by itself, so only a boundary between them is evidence.
    let mut right_offsets: Vec<u64> = right.iter().map(|&index| pieces[index].range.start).collect();
    right_offsets.sort_compactly();
    let is_right = |block: &Piece| right_offsets.binary_search(&block.range.start).is_ok();
    let mut boundaries =
        blocks.array_windows().filter(|[earlier, later]| is_right(earlier) != is_right(later));
    let is_one_run = has_same_start_time == Some(true)
        || boundaries.any(|[earlier, later]| is_continuation(earlier, later));
    is_one_run.then_some(run)
}

/// Merges the pieces of `run` that are adjacent in one segment.
fn merge_into_blocks(pieces: &[Piece], run: &[usize]) -> Vec<Piece> {
    let merge_pieces = |indices: &[usize]| {
        let mut block = pieces[indices[0]].clone();
        indices[1..].iter().for_each(|&index| block.append_piece(&pieces[index]));
        block
    };
    run.chunk_by(|&previous, &next| next == previous + 1 && !pieces[next].begins_segment)
        .map(merge_pieces)
        .collect()
}

/// Whether the block `later` continues the block `earlier` without a missing file: their GC ids are consecutive, or the
/// gap is at most `MAX_GAP_FACTOR` times their largest own gap and any GC ids lag by at most `MAX_GC_ID_LAG`.
fn is_continuation(earlier: &Piece, later: &Piece) -> bool {
    let max_gap = earlier.max_gap.max(later.max_gap).saturating_mul(MAX_GAP_FACTOR);
    let is_gap_usual = earlier.get_gap_before(later) <= max_gap;
    match earlier
        .max_gc_id
        .zip(later.first_gc_id)
        .map(|(earlier, later)| i64::from(later) - i64::from(earlier))
    {
        Some(step) if CONSECUTIVE_GC_ID_STEPS.contains(&step) => true,
        Some(step) => {
            is_gap_usual && (-MAX_GC_ID_LAG..0).contains(&step) && later.max_gc_id >= earlier.max_gc_id
        }
        None => is_gap_usual,
    }
}
