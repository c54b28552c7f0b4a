//! The poll of one target: lists its logs, reads their runs, and places their new files.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkpoint::{CheckpointId, CheckpointTable, Presence, ReadMode, RunId};
use super::context::TailContext;
use super::continuation::RunProgress;
use super::file_head::IdentityKind;
use super::file_owners::TargetId;
use super::log::{Log, LogKind, PollDepth};
use super::log_file::LogFile;
use super::reader::{FileReader, ReadResult};
use crate::event::{FileHeadInfo, Nanos};
use crate::fs_util::{FileError, FileStat, Inode};
use crate::small_collections::{SmallMap, SortedSet};
use crate::sorting::CompactSort;

/// How many compressed files are read at a time. Closing one between reads would restart its decompression.
const MAX_OPEN_COMPRESSED_FILES: usize = 32;

/// What is known about the first file of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunOrigin {
    /// What its first lines show.
    pub head: FileHeadInfo,
    /// Its metadata.
    pub stat: FileStat,
    /// Whether it appeared as an archive although the log has not been rotated.
    pub is_late_archive: bool,
    /// Whether it was unreadable before.
    pub was_unreadable: bool,
}

/// One step of a poll.
#[derive(Debug)]
pub enum TailEvent {
    /// A file begins a run that has not been seen before.
    RunFound(RunId, RunOrigin),
    /// A run without any collection turned out to be the start of a copy.
    RunDiscarded(RunId),
    /// The next bytes of a run come from another file.
    FileChanged {
        /// The run.
        run_id: RunId,
        /// Whether those bytes begin a line.
        begins_line: bool,
    },
    /// A run goes on at the same position in a rewritten file.
    FileRewritten(RunId),
    /// The next bytes of a run.
    Data {
        /// The run.
        run_id: RunId,
        /// The range of the bytes in the buffer.
        range: Range<usize>,
        /// The modification time of their file.
        modified: Nanos,
    },
    /// The last bytes that a restored run had read, which its parser needs in order to complete their line.
    Replay(RunId, Vec<u8>),
    /// The poll cannot proceed yet, and other targets should be polled first.
    Yield,
}

/// What a poll found, apart from bytes.
#[derive(Debug, Default)]
pub struct PollReport {
    /// The files that could not be read.
    pub errors: Vec<FileError>,
    /// The files that were moved here from other targets, which must be told their new paths.
    pub moved_files: Vec<(TargetId, Arc<Path>)>,
    /// The logs that were polled.
    pub polled_logs: Vec<Arc<Path>>,
    /// How many files were closed to stay within the limit on open files.
    pub closed_file_count: u64,
}

/// A run, as far as tailing is concerned.
pub(super) struct RunCursor {
    /// The log whose new files can continue it.
    pub log_path: Arc<Path>,
    /// The checkpoint of its current file.
    pub checkpoint_id: CheckpointId,
    pub process_id: Option<u32>,
    pub progress: RunProgress,
    pub reader: Option<Box<FileReader>>,
    /// The length of the [`TailEvent::Replay`] that is still to be delivered, or 0.
    pub replay_length: u64,
}

/// The remaining work for the log that is being polled, in the order of its fields.
pub(super) struct LogPoll {
    pub log_path: Arc<Path>,
    pub pending_listing: Option<PollDepth>,
    pub unread_run_ids: VecDeque<RunId>,
    /// Indices into the log's members.
    pub unplaced_indices: VecDeque<usize>,
}

/// Reads the files of one target.
///
/// Call a `queue_*` method, then [`Tailer::poll_next`] until it returns `None`. After each event for a run, report
/// the parser's view of that run with [`Tailer::set_run_progress`].
#[derive(Default)]
pub struct Tailer {
    pub(super) target_id: TargetId,
    /// If not empty, the names of the only files to read.
    pub(super) selected_names: Vec<OsString>,
    pub(super) logs: SmallMap<Arc<Path>, Box<Log>>,
    /// The logs that [`Tailer::queue_recent_logs`] polls. With `%p`, a target can have thousands of others.
    pub(super) recent_logs: SortedSet<Arc<Path>>,
    pub(super) checkpoints: CheckpointTable,
    pub(super) runs: SmallMap<RunId, Box<RunCursor>>,
    /// The current checkpoints of the runs that were running when they were restored.
    pub(super) restored_checkpoint_ids: Vec<CheckpointId>,
    pub(super) next_run_id: u64,
    pub(super) queued_logs: VecDeque<Arc<Path>>,
    pub(super) current_poll: Option<Box<LogPoll>>,
    /// The number of members of all logs.
    pub(super) file_count: usize,
}

impl Tailer {
    /// Creates a tailer without logs. If `selected_names` is not empty, it reads only the files with those names.
    pub fn new(target_id: TargetId, selected_names: Vec<OsString>) -> Tailer {
        Tailer { target_id, selected_names, queued_logs: VecDeque::with_capacity(1), ..Tailer::default() }
    }

    /// Adds those of `log_paths` that are new, and queues them, oldest first. A path that was known only as a moved
    /// file counts as new, and becomes a rotation set.
    pub fn add_logs(&mut self, log_paths: &[PathBuf]) {
        let is_new =
            |path: &&PathBuf| self.logs.get(path.as_path()).is_none_or(|log| log.kind == LogKind::MovedFile);
        let mut new_paths: Vec<&PathBuf> = log_paths.iter().filter(is_new).collect();
        if new_paths.len() > 1 {
            new_paths.sort_compactly_by_key(|path| FileStat::from_path(path).ok().map(|stat| stat.modified));
        }
        for path in new_paths {
            self.get_or_add_log(path, LogKind::RotationSet).kind = LogKind::RotationSet;
            self.queue_log(path, PollDepth::Metadata);
        }
    }

    /// Adds `path`, to which a file of this target was moved, as a log of that one file, and queues its listing.
    pub fn add_moved_file(&mut self, path: &Path) {
        self.get_or_add_log(path, LogKind::MovedFile);
        self.queue_log(path, PollDepth::Listing);
    }

    /// Returns the log at `path`, which is added with `kind` if it is new. An existing log keeps its kind.
    pub(super) fn get_or_add_log(&mut self, path: &Path, kind: LogKind) -> &mut Log {
        let key = self.logs.get(path).map_or_else(|| path.into(), |log| Arc::clone(&log.path));
        self.logs.get_or_insert_with(Arc::clone(&key), || Box::new(Log::new(key, kind)))
    }

    /// Queues a poll of the log at `path`, or raises the depth of its queued poll to `depth`. Returns false if the
    /// target has no such log.
    pub fn queue_log(&mut self, path: &Path, depth: PollDepth) -> bool {
        let Some(log) = self.logs.get_mut(path) else { return false };
        if log.queued_depth.is_none() {
            self.queued_logs.push_back(Arc::clone(&log.path));
        }
        log.queued_depth = log.queued_depth.max(Some(depth));
        true
    }

    /// Queues a quick poll of the logs that were written last. The cost does not depend on the number of others.
    pub fn queue_recent_logs(&mut self) {
        for path in self.recent_logs.as_slice().to_vec() {
            self.queue_log(&path, PollDepth::Quick);
        }
    }

    /// Queues a poll of every file of every log, oldest log first.
    pub fn queue_all_logs(&mut self) {
        let logs = self.logs.values().map(|log| (log.get_modification_time(), Arc::clone(&log.path)));
        for (_, path) in logs.collect::<BTreeSet<_>>() {
            self.queue_log(&path, PollDepth::Metadata);
        }
    }

    /// Queues a poll of the log at `log_path` after a notification about its file `inode`. The depth is `Quick` for the
    /// current file of a running run, and otherwise `Metadata`.
    pub fn queue_written_file(&mut self, log_path: &Path, inode: Inode) {
        let checkpoint_id = self.checkpoints.find_by_inode(inode);
        let is_read_by_quick_poll = checkpoint_id.is_some_and(|id| self.is_running_checkpoint(id));
        self.queue_log(log_path, if is_read_by_quick_poll { PollDepth::Quick } else { PollDepth::Metadata });
    }

    /// Records what the parser knows about a run.
    pub fn set_run_progress(&mut self, run_id: RunId, progress: RunProgress) {
        if let Some(run) = self.runs.get_mut(&run_id) {
            run.progress = progress;
        }
    }

    /// Performs the queued polls up to their next event. Returns `None` once all are complete. The bytes of a `Data`
    /// event are in `buffer`. Errors are added to `report`, and make the next poll list their log again.
    pub fn poll_next(
        &mut self,
        buffer: &mut [u8],
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Option<TailEvent> {
        loop {
            let mut poll = self.current_poll.take().or_else(|| self.begin_log_poll(report))?;
            let error_count = report.errors.len();
            let event = if let Some(depth) = poll.pending_listing.take() {
                self.reconcile_log(&mut poll, depth, context, now, report)
            } else if let Some(&run_id) = poll.unread_run_ids.front() {
                self.read_run(&mut poll, run_id, buffer, context, now, report)
            } else if let Some(&index) = poll.unplaced_indices.front() {
                self.place_member(&mut poll, index, context, now, report)
            } else {
                self.finish_log_poll(&poll.log_path, context);
                continue;
            };
            if let Some(errors @ [_, ..]) = report.errors.get(error_count..) {
                // Going on to a later file would make the unread bytes of this one history.
                if errors.iter().any(FileError::is_resource_exhaustion) {
                    poll.unplaced_indices.clear();
                }
                self.logs.get_mut(&poll.log_path).into_iter().for_each(|log| log.has_errors = true);
            }
            self.current_poll = Some(poll);
            if event.is_some() {
                return event;
            }
        }
    }

    /// Dequeues the next log, adds it to `report` and clears its `has_errors`. Returns its work: a listing if one is
    /// needed, and its running runs. Returns `None` if no log is queued.
    fn begin_log_poll(&mut self, report: &mut PollReport) -> Option<Box<LogPoll>> {
        let (log_path, queued_depth) = loop {
            let log_path = self.queued_logs.pop_front()?;
            if let Some(depth) = self.logs.get_mut(&log_path).and_then(|log| log.queued_depth.take()) {
                break (log_path, depth);
            }
        };
        report.polled_logs.push(Arc::clone(&log_path));
        let needs_listing =
            queued_depth == PollDepth::Listing || self.has_log_changed(&log_path, queued_depth);
        let log = self.logs.get_mut(&log_path)?;
        log.has_errors = false;
        let is_running = |run_id: &RunId| self.runs.get(run_id).is_some_and(|run| !run.progress.has_ended);
        Some(Box::new(LogPoll {
            pending_listing: needs_listing.then_some(queued_depth),
            unread_run_ids: log.run_ids.iter().copied().filter(is_running).collect(),
            unplaced_indices: VecDeque::new(),
            log_path,
        }))
    }

    /// Reads the next bytes of the run at the front of `poll`, and removes the run from there at its end. An error is
    /// added to `report`, closes the run's file, and also removes the run from `poll`.
    fn read_run(
        &mut self,
        poll: &mut LogPoll,
        run_id: RunId,
        buffer: &mut [u8],
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Option<TailEvent> {
        match self.try_read_run(poll, run_id, buffer, context, now, report) {
            Ok(Some(event)) => return Some(event),
            Ok(None) => {}
            Err(error) => {
                report.errors.push(error);
                self.runs.get_mut(&run_id).into_iter().for_each(|run| run.reader = None);
            }
        }
        poll.unread_run_ids.pop_front();
        None
    }

    /// Returns the next event of `run_id`: a pending `Replay`, `Data`, `RunDiscarded` if the new bytes show a copy, or
    /// `Yield` if too many compressed files are open, another target is reading the file, or the log of `poll` must be
    /// listed first. Returns `None` if there is nothing to read. Skips what another target has read. Opens and closes
    /// the run's file as needed. If the file was overwritten, records that in the checkpoint and requests a listing.
    fn try_read_run(
        &mut self,
        poll: &mut LogPoll,
        run_id: RunId,
        buffer: &mut [u8],
        context: &TailContext,
        now: Nanos,
        report: &mut PollReport,
    ) -> Result<Option<TailEvent>, FileError> {
        if let Some(bytes) = self.read_replay(run_id, context) {
            return Ok(Some(TailEvent::Replay(run_id, bytes)));
        }
        let Some(run) = self.runs.get_mut(&run_id) else { return Ok(None) };
        let checkpoint_id = run.checkpoint_id;
        let Some(checkpoint) = self.checkpoints.get(checkpoint_id) else { return Ok(None) };
        let reader = match &mut run.reader {
            Some(reader) => reader,
            None if !checkpoint.is_listed() => return Ok(None),
            None => {
                let is_unchanged = checkpoint.get_backlog_bytes() == 0
                    && FileStat::from_path(&checkpoint.file.path)
                        .is_ok_and(|stat| stat == checkpoint.file.stat);
                let can_stay_open = !checkpoint.is_compressed()
                    && context.resources.plain_files.get_count() < context.settings.max_open_files;
                if is_unchanged && !can_stay_open {
                    return Ok(None);
                } else if checkpoint.is_compressed()
                    && context.resources.compressed_files.get_count() >= MAX_OPEN_COMPRESSED_FILES
                {
                    return Ok(Some(TailEvent::Yield));
                }
                let Some(file) = LogFile::open(&checkpoint.file.path, checkpoint.file.stat.inode, context)?
                else {
                    let log_path = Arc::clone(&checkpoint.log_path);
                    return Ok(self.request_listing(poll, &log_path).then_some(TailEvent::Yield));
                };
                run.reader.insert(Box::new(FileReader::new(file)))
            }
        };
        let read_prefixes = &context.resources.read_prefixes;
        let skipped_prefix = if reader.is_decompressing() {
            None
        } else {
            checkpoint.find_longer_prefix(read_prefixes, &mut reader.file)?
        };
        if skipped_prefix.as_ref().is_some_and(|prefix| now < prefix.reserved_until) {
            return Ok(Some(TailEvent::Yield));
        }
        let old_offset = checkpoint.offset;
        let was_partial = checkpoint.identity.kind == IdentityKind::Partial;
        let result = self.checkpoints.update(checkpoint_id, |checkpoint| {
            if let Some(prefix) = skipped_prefix {
                checkpoint.offset = prefix.end_offset;
                checkpoint.tail = prefix.tail;
            }
            let result = reader.read_next(checkpoint, buffer, &context.syntax)?;
            if !matches!(result, ReadResult::Overwritten) {
                checkpoint.record_read_prefix(read_prefixes, Some(now));
            }
            Ok((result, checkpoint.file.stat.modified, checkpoint.is_compressed()))
        });
        let Some((result, modified, is_compressed)) = result.transpose()? else { return Ok(None) };
        match result {
            ReadResult::Data(range) => {
                let is_copy = was_partial && self.discard_if_copy(poll, run_id, old_offset);
                return Ok(Some(if is_copy {
                    TailEvent::RunDiscarded(run_id)
                } else {
                    TailEvent::Data { run_id, range, modified }
                }));
            }
            ReadResult::End if is_compressed || run.progress.has_ended => run.reader = None,
            ReadResult::End if context.is_over_open_file_limit() => {
                run.reader = None;
                report.closed_file_count += 1;
            }
            ReadResult::End => {}
            ReadResult::Deleted => run.reader = None,
            ReadResult::Overwritten => {
                run.reader = None;
                let log_path = self.checkpoints.update(checkpoint_id, |checkpoint| {
                    checkpoint.presence = Presence::Overwritten(now);
                    checkpoint.overwritten_inode = Some(checkpoint.file.stat.inode);
                    Arc::clone(&checkpoint.log_path)
                });
                log_path.inspect(|log_path| _ = self.request_listing(poll, log_path));
            }
        }
        Ok(None)
    }

    /// Requests a listing of the log at `log_path`: in `poll` if that is its log, otherwise by queuing a poll. Returns
    /// whether it is the log of `poll`.
    fn request_listing(&mut self, poll: &mut LogPoll, log_path: &Arc<Path>) -> bool {
        let is_current_log = poll.log_path == *log_path;
        if is_current_log {
            poll.pending_listing = Some(PollDepth::Listing);
        } else {
            self.queue_log(log_path, PollDepth::Listing);
        }
        is_current_log
    }

    /// Reads the bytes that a restored run has to replay, which can span its previous files, and clears its
    /// `replay_length`. Returns `None` if no replay is pending, or if the bytes cannot be read yet; the replay then
    /// stays pending.
    fn read_replay(&mut self, run_id: RunId, context: &TailContext) -> Option<Vec<u8>> {
        let run = self.runs.get_mut(&run_id).filter(|run| run.replay_length > 0)?;
        let mut remaining_length = run.replay_length;
        let mut pieces = Vec::new();
        let mut next_id = Some(run.checkpoint_id);
        while remaining_length > 0
            && let Some(checkpoint) = next_id.and_then(|id| self.checkpoints.get(id))
            && let Ok(Some(mut file)) =
                LogFile::open(&checkpoint.file.path, checkpoint.file.stat.inode, context)
            && checkpoint.is_tail_in_file(&mut file).unwrap_or(false)
        {
            // UTF-16 can only be decoded from an even offset.
            let start = (checkpoint.offset.saturating_sub(remaining_length) & !1)
                .max(checkpoint.identity.start_offset);
            let length = checkpoint.offset.saturating_sub(start);
            pieces.push(file.read_range(start, length as usize).ok()?);
            remaining_length = remaining_length.saturating_sub(length);
            next_id = checkpoint.previous_id.filter(|&previous_id| Some(previous_id) < next_id);
        }
        if pieces.is_empty() {
            return None;
        }
        run.replay_length = 0;
        pieces.reverse();
        Some(pieces.concat())
    }

    /// Whether `id` is the current checkpoint of a run that has not ended.
    pub(super) fn is_running_checkpoint(&self, id: CheckpointId) -> bool {
        self.get_run_at_checkpoint(id).is_some_and(|run| !run.progress.has_ended)
    }

    /// Returns the run whose current checkpoint is `id`.
    pub(super) fn get_run_at_checkpoint(&self, id: CheckpointId) -> Option<&RunCursor> {
        let run = self.runs.get(&self.checkpoints.get(id)?.run_id)?;
        (run.checkpoint_id == id).then_some(run)
    }

    /// Closes the file that is being read if too many are open. Call it before polling another target. A circular,
    /// compressed or missing file stays open.
    pub fn enforce_open_file_limit(&mut self, context: &TailContext) {
        let run_id = self.current_poll.as_ref().and_then(|poll| poll.unread_run_ids.front());
        if context.is_over_open_file_limit()
            && let Some(run) = run_id.and_then(|run_id| self.runs.get_mut(run_id))
            && self
                .checkpoints
                .get(run.checkpoint_id)
                .is_some_and(|checkpoint| checkpoint.is_listed() && checkpoint.mode == ReadMode::Plain)
        {
            run.reader = None;
        }
    }

    /// Returns the number of bytes that the unfinished poll is known to have left.
    pub fn get_backlog_bytes(&self) -> u64 {
        let Some(poll) = &self.current_poll else { return 0 };
        let members = self.logs.get(&poll.log_path).map_or(&[][..], |log| &log.members);
        let unplaced_lengths =
            poll.unplaced_indices.iter().filter_map(|&index| Some(members.get(index)?.file.stat.length));
        let unread_lengths = poll.unread_run_ids.iter().filter_map(|run_id| {
            Some(self.checkpoints.get(self.runs.get(run_id)?.checkpoint_id)?.get_backlog_bytes())
        });
        unplaced_lengths.chain(unread_lengths).fold(0, u64::saturating_add)
    }
}
