//! Places a file with new first lines, by comparing its timestamps and GC ids with the high-water marks of runs.

use super::candidate::{Candidate, Placement, scan_for_mark};
use std::cmp::Ordering;

use super::checkpoint::RunId;
use super::context::TailContext;
use super::continuation::{
    RunProgress, can_be_first_collection, compare_with_mark, has_same_start_time, is_before_mark,
    rank_continuation,
};
use super::log::Log;
use super::scan::{ResumeOffset, ScanExtent};
use super::tailer::Tailer;
use crate::event::{FileHeadInfo, LogPosition, MILLISECOND, Nanos};
use crate::fs_util::FileError;

/// Timestamps are rounded to milliseconds, so the line after an event can precede it by this much.
const TIMESTAMP_ROUNDING: Nanos = 2 * MILLISECOND;

impl Tailer {
    /// Places a file with a new identity by comparing it with the high-water marks of its log's runs. A circular log
    /// that has replaced a run's file is that run's next file. A file that has replaced a run's file, or that begins at
    /// or before the latest run's mark, is scanned for the mark, and is an overlap or a duplicate if it has the run's
    /// last bytes. Otherwise its header and first position decide between a new run, a next file, an overlap and a
    /// duplicate.
    pub(super) fn place_by_position(
        &self,
        candidate: &mut Candidate<'_>,
        context: &TailContext,
    ) -> Result<Placement, FileError> {
        let Candidate { log, listed, is_late_archive, is_recent, .. } = *candidate;
        let head = candidate.head.info;
        let replaced_runs =
            self.list_runs(log).filter(|(_, _, checkpoint)| checkpoint.is_replaced_by(listed));
        let replaced_run = replaced_runs.max_by_key(|(_, run, _)| run.checkpoint_id);
        if let Some((run_id, _, _)) = replaced_run.filter(|_| head.is_circular) {
            return Ok(Placement::NextFile(run_id));
        }
        let latest_run = self.list_runs(log).max_by_key(|(_, run, _)| run.checkpoint_id);
        let overlapped_run = latest_run.filter(|(_, run, _)| {
            !head.starts_jvm
                && compare_with_mark(head.position, run.progress.position).is_some_and(Ordering::is_le)
        });
        // `tail` makes a file that begins anywhere before a run's mark, and can go on beyond it.
        let mut resume_offset = None;
        let scanned_run =
            [replaced_run, overlapped_run].into_iter().flatten().max_by_key(|(_, run, _)| run.checkpoint_id);
        if let Some((run_id, run, checkpoint)) = scanned_run {
            let extent =
                if checkpoint.is_replaced_by(listed) { ScanExtent::WholeFile } else { ScanExtent::UpToMark };
            resume_offset = scan_for_mark(candidate, run, checkpoint, extent, context)?;
            match resume_offset {
                Some(ResumeOffset::Exact(_)) if checkpoint.is_at_active_name() => {
                    return Ok(Placement::Duplicate(None));
                }
                Some(offset @ ResumeOffset::Exact(_)) => return Ok(Placement::Overlap(run_id, offset)),
                Some(ResumeOffset::LaterLines(_)) | None => {}
            }
        }
        let continued_run_id = self.find_continued_run(log, &head);
        let continued_run = continued_run_id.and_then(|run_id| self.runs.get(&run_id));
        if head.starts_jvm && !continued_run.is_some_and(|run| run.progress.has_concurrent_jvms) {
            return Ok(Placement::NewRun);
        }
        // An earlier run does not qualify, because JDK 8 also rotates into a file that such a run has left behind.
        if let Some((run_id, run, _)) =
            latest_run.filter(|(_, _, checkpoint)| checkpoint.is_replaced_by(listed))
            && let order = compare_with_mark(head.position, run.progress.position)
            && (is_before_mark(head.position, run.progress.position, TIMESTAMP_ROUNDING)
                || order == Some(Ordering::Less) && continued_run_id != Some(run_id))
        {
            // A later wall-clock time with an earlier uptime is another JVM, and so is an undated first collection.
            let is_restart =
                order == Some(Ordering::Greater) || is_start_without_header(head.position, &run.progress);
            return Ok(match resume_offset {
                _ if is_restart => Placement::NewRun,
                Some(offset) => Placement::Overlap(run_id, offset),
                None if is_recent => Placement::Duplicate(None),
                None => Placement::NewRun,
            });
        }
        if let Some(run_id) = continued_run_id {
            // Until a later line follows, lines that were logged out of order look like an incomplete copy.
            let later_run = scanned_run.filter(|(scanned_id, run, _)| {
                *scanned_id == run_id
                    && resume_offset.is_none()
                    && is_before_mark(head.position, run.progress.position, TIMESTAMP_ROUNDING)
            });
            return Ok(match later_run {
                None => Placement::NextFile(run_id),
                Some((_, run, _)) if is_start_without_header(head.position, &run.progress) => {
                    Placement::NewRun
                }
                Some(_) => Placement::Duplicate(None),
            });
        }
        // The file lacks the start of its run. It is an earlier part of a known run, or a run whose start is lost.
        let is_earlier_part = self.list_runs(log).any(|(_, run, checkpoint)| {
            let is_archive_of_unrotated_run = is_late_archive && checkpoint.is_at_active_name();
            is_before_mark(head.position, run.progress.position, 0)
                && has_same_start_time(head.position.time, run.progress.position.time)
                    .unwrap_or(is_archive_of_unrotated_run)
        });
        Ok(if is_earlier_part && is_recent { Placement::Duplicate(None) } else { Placement::NewRun })
    }

    /// Returns the run of `log` that the file with `head` continues best. Runs whose current file still has an active
    /// name do not qualify.
    fn find_continued_run(&self, log: &Log, head: &FileHeadInfo) -> Option<RunId> {
        let rotated_runs = self.list_runs(log).filter(|(_, _, checkpoint)| !checkpoint.is_at_active_name());
        let ranks = rotated_runs.filter_map(|(run_id, run, _)| {
            Some((rank_continuation(head, &run.progress, run.process_id)?, run.checkpoint_id, run_id))
        });
        ranks.max().map(|(_, _, run_id)| run_id)
    }
}

/// Whether a file that begins at `position`, before the mark of `run`, is a new JVM of a kind that logs no header.
fn is_start_without_header(position: LogPosition, run: &RunProgress) -> bool {
    !run.has_header
        && can_be_first_collection(position)
        && has_same_start_time(position.time, run.position.time) != Some(true)
}
