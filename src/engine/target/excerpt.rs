//! [`LogExcerpt`], which reads the end of a target's logs again, independently of the target.
//!
//! The status pages analyse an excerpt on demand, so the daemon keeps no history for them. An excerpt is owned data.
//! Creating one makes no system call. Reading one can block, and goes through a temporary [`Target`], so it yields the
//! events that `report` would.

use std::cell::Cell;
use std::ops::Range;

use super::Target;
use super::context::{PollContext, PollOptions};
use super::poll::FeedSettings;
use crate::analysis::activity::RunDating;
use crate::analysis::jvm_sequences::JvmSequenceFinder;
use crate::callers::CallerInputPaths;
use crate::event::Event;
use crate::fs_util::FileError;
use crate::parser::parse_file_head;
use crate::sorting::CompactSort;
use crate::tail::{CHUNK_BYTES, DeliveredRange, RunId};

/// The number of files that an excerpt has at most. With `%p`, a target can have thousands.
const MAX_EXCERPT_FILES: usize = 256;
/// An excerpt ends at a compressed file with more content than this, because even its last line costs all of it.
const MAX_DECOMPRESSED_BYTES: u64 = 64 << 20;

/// The files of the latest runs of a target. Its hash changes whenever its content does.
#[derive(Debug, Hash)]
pub struct LogExcerpt {
    /// In the order of their last writes, except that the current run is last.
    runs: Vec<ExcerptRun>,
    /// Whether several JVMs write to the current run's file at the same time.
    has_concurrent_jvms: bool,
}

#[derive(Debug, Hash)]
struct ExcerptRun {
    /// Oldest first, and not empty.
    files: Vec<DeliveredRange>,
    has_ended: bool,
    dating: RunDating,
}

/// One step of reading an excerpt.
pub enum ExcerptItem<'a> {
    /// The following items come from the files of another run.
    RunStart,
    /// An event in the first lines of a file whose next lines are omitted.
    HeadEvent(&'a Event<'a>),
    /// An event of the lines that are read without a gap.
    Event(&'a Event<'a>),
    /// The files of the run have been read.
    RunEnd(RunDating),
}

/// Where the parser is relative to the omitted lines of a run.
#[derive(Clone, Copy, PartialEq)]
enum ReadPhase {
    Head,
    /// No collection has ended since the omitted lines, so an event can be the result of the omission.
    AfterGap,
    Contiguous,
}

impl Target {
    /// Returns the excerpt of what has been read so far, with at most the latest `MAX_EXCERPT_FILES` files.
    pub(crate) fn create_excerpt(&self) -> LogExcerpt {
        let current_id = self.runs.get_current_id();
        let mut sorted_runs: Vec<_> = self.runs.iter().collect();
        sorted_runs.sort_compactly_by_key(|&(id, run)| (Some(id) == current_id, run.last_write_time, id));
        let mut runs = Vec::new();
        let mut remaining_count = MAX_EXCERPT_FILES;
        for (id, run) in sorted_runs.into_iter().rev() {
            let mut files: Vec<_> = self.tailer.list_delivered_ranges(id).take(remaining_count).collect();
            let Some(&DeliveredRange { modified, .. }) = files.first() else { continue };
            let dating = RunDating { modified, last_event_time: run.gauges.last_event.unwrap_or(modified) };
            remaining_count -= files.len();
            files.reverse();
            runs.push(ExcerptRun { files, has_ended: run.parser.has_run_ended(), dating });
        }
        runs.reverse();
        let has_concurrent_jvms = self.get_current_run().is_some_and(|run| run.parser.has_concurrent_jvms());
        LogExcerpt { runs, has_concurrent_jvms }
    }

    /// Whether the file of the current run has been deleted, or the target has no file left.
    pub fn is_log_deleted(&self) -> bool {
        match self.runs.get_current_id() {
            Some(run_id) => self.tailer.is_run_file_deleted(run_id),
            None => self.tailer.get_file_count() == 0,
        }
    }
}

impl LogExcerpt {
    /// Returns the number of bytes in its files.
    pub fn get_length(&self) -> u64 {
        sum_lengths(self.iter_files())
    }

    /// Returns the number of bytes in the files after the last compressed one above `MAX_DECOMPRESSED_BYTES`.
    pub fn get_readable_length(&self) -> u64 {
        let is_affordable =
            |file: &&DeliveredRange| !file.is_compressed || file.offsets.end <= MAX_DECOMPRESSED_BYTES;
        sum_lengths(self.iter_files().rev().take_while(is_affordable))
    }

    fn iter_files(&self) -> impl DoubleEndedIterator<Item = &DeliveredRange> {
        self.runs.iter().flat_map(|run| &run.files)
    }

    /// Reads about the last `max_bytes`, and passes the items to `on_item`. With `caller_inputs`, it also attributes
    /// requests to callers. Returns an error only for the last file. Skips the unreadable part of an earlier one, as if
    /// it had been deleted, and ignores the errors of recordings.
    ///
    /// Of JVMs that write at the same time, only the events of the one that the target's gauges describe are passed.
    pub fn read_items(
        &self,
        max_bytes: u64,
        caller_inputs: Option<CallerInputPaths<'_>>,
        context: &PollContext,
        on_item: &mut dyn FnMut(ExcerptItem<'_>),
    ) -> Result<(), FileError> {
        let mut finder = JvmSequenceFinder::default();
        if self.has_concurrent_jvms {
            self.read_all_items(max_bytes, None, context, &mut |item| {
                if let ExcerptItem::Event(event) | ExcerptItem::HeadEvent(event) = item {
                    finder.record_event(event);
                }
            })?;
        }
        let Some(mut sequences) = finder.into_sequences() else {
            return self.read_all_items(max_bytes, caller_inputs, context, on_item);
        };
        self.read_all_items(max_bytes, caller_inputs, context, &mut |item| match item {
            ExcerptItem::Event(event) | ExcerptItem::HeadEvent(event)
                if sequences.assign_event(event) != Some(sequences.final_sequence_index) => {}
            _ => on_item(item),
        })
    }

    /// Reads as [`Self::read_items`] does, and passes the events of every JVM.
    fn read_all_items(
        &self,
        max_bytes: u64,
        caller_inputs: Option<CallerInputPaths<'_>>,
        context: &PollContext,
        on_item: &mut dyn FnMut(ExcerptItem<'_>),
    ) -> Result<(), FileError> {
        let mut reader = ExcerptReader {
            target: Target::default(),
            run_id: RunId::default(),
            phase: Cell::new(ReadPhase::Contiguous),
            caller_inputs,
            context,
            on_item,
        };
        let mut omitted_length = self.get_length().saturating_sub(max_bytes.min(self.get_readable_length()));
        let mut last_result = Ok(());
        for run in &self.runs {
            let length = sum_lengths(run.files.iter());
            if omitted_length < length {
                last_result = reader.read_run(run, omitted_length);
            }
            omitted_length = omitted_length.saturating_sub(length);
        }
        reader.call_target(&mut |target, options| _ = target.finish_logs(context, options));
        last_result
    }
}

fn sum_lengths<'a>(files: impl Iterator<Item = &'a DeliveredRange>) -> u64 {
    files.map(|file| get_range_length(&file.offsets)).fold(0, u64::saturating_add)
}

fn get_range_length(offsets: &Range<u64>) -> u64 {
    offsets.end.saturating_sub(offsets.start)
}

/// The state of one [`LogExcerpt::read_items`].
struct ExcerptReader<'a> {
    target: Target,
    run_id: RunId,
    phase: Cell<ReadPhase>,
    caller_inputs: Option<CallerInputPaths<'a>>,
    context: &'a PollContext,
    on_item: &'a mut dyn FnMut(ExcerptItem<'_>),
}

impl ExcerptReader<'_> {
    /// Reads the files of `run` without their first `omitted_length` bytes. Of those, it reads only the heads that
    /// have the JVM's header and the encoding. Continues after an error, and returns the result of the last file.
    fn read_run(&mut self, run: &ExcerptRun, mut omitted_length: u64) -> Result<(), FileError> {
        self.run_id.0 += 1;
        self.phase.set(ReadPhase::Contiguous);
        (self.on_item)(ExcerptItem::RunStart);
        let mut last_result = Ok(());
        for (index, file) in run.files.iter().enumerate() {
            let start = file.offsets.start.saturating_add(omitted_length);
            last_result = if omitted_length == 0 || start < file.head_end {
                self.read_file_start(file, file.offsets.end)
            } else if start < file.offsets.end {
                self.read_head(file).and_then(|()| self.read_file_end(file, start))
            } else if index == 0 {
                self.read_head(file)
            } else {
                Ok(())
            };
            omitted_length = omitted_length.saturating_sub(get_range_length(&file.offsets));
        }
        self.flush_parser(if run.has_ended { ParserFlush::EndRun } else { ParserFlush::FinishLog });
        (self.on_item)(ExcerptItem::RunEnd(run.dating));
        last_result
    }

    /// Reads the head of `file` in the phase `Head`, flushes the parser, and sets the phase to `AfterGap`.
    fn read_head(&mut self, file: &DeliveredRange) -> Result<(), FileError> {
        self.phase.set(ReadPhase::Head);
        let result = self.read_file_start(file, file.head_end);
        self.flush_parser(ParserFlush::FinishLog);
        self.phase.set(ReadPhase::AfterGap);
        result
    }

    /// Reads `file` from its first byte to the offset `end`.
    fn read_file_start(&mut self, file: &DeliveredRange, end: u64) -> Result<(), FileError> {
        let mut is_first_chunk = true;
        file.read_chunks(
            file.offsets.start..end,
            &mut vec![0; CHUNK_BYTES],
            &self.context.tail,
            &mut |chunk| {
                if std::mem::take(&mut is_first_chunk) {
                    self.flush_parser(ParserFlush::BeginFile {
                        begins_line: parse_file_head(chunk).begins_line,
                    });
                }
                self.parse_bytes(chunk);
            },
        )
    }

    /// Reads `file` from the first line that begins after the offset `start`.
    fn read_file_end(&mut self, file: &DeliveredRange, start: u64) -> Result<(), FileError> {
        let mut is_in_first_line = true;
        // UTF-16 can only be decoded from an even offset.
        let offsets = start & !1..file.offsets.end;
        file.read_chunks(offsets, &mut vec![0; CHUNK_BYTES], &self.context.tail, &mut |mut chunk| {
            if is_in_first_line {
                let Some(index) = memchr::memchr(b'\n', chunk) else { return };
                let is_utf16_le = index.is_multiple_of(2) && chunk.get(index + 1) == Some(&0);
                chunk = &chunk[index + 1 + usize::from(is_utf16_le)..];
                is_in_first_line = false;
            }
            self.parse_bytes(chunk);
        })
    }

    fn parse_bytes(&mut self, bytes: &[u8]) {
        let ExcerptReader { run_id, context, .. } = *self;
        self.call_target(&mut |target, options| _ = target.read_run_bytes(run_id, bytes, context, options));
    }

    fn flush_parser(&mut self, flush: ParserFlush) {
        let run_id = self.run_id;
        let settings = FeedSettings::without_file(self.context);
        self.call_target(&mut |target, options| {
            target.run_parser(run_id, settings, options, |parser, sink| match flush {
                ParserFlush::BeginFile { begins_line } => parser.begin_file(begins_line, sink),
                ParserFlush::FinishLog => parser.finish_log(sink),
                ParserFlush::EndRun => parser.end_run(sink),
            })
        });
    }

    /// Calls `operation` with the target, and with options whose observer converts the events to items. After a gap, it
    /// drops missed collections, unrecognized lines and allocated bytes until the next collection.
    fn call_target(&mut self, operation: &mut dyn FnMut(&mut Target, &mut PollOptions<'_, '_>)) {
        let mut observer = |event: &Event<'_>| match (self.phase.get(), event) {
            (_, Event::ExplicitGcCalls(_) | Event::CallerPause(_)) => {
                (self.on_item)(ExcerptItem::Event(event))
            }
            (ReadPhase::Head, _) => (self.on_item)(ExcerptItem::HeadEvent(event)),
            (
                ReadPhase::AfterGap,
                Event::MissedCollections(_) | Event::UnrecognizedLine | Event::Allocated(_),
            ) => {}
            _ => {
                if let Event::Collection { .. } = event {
                    self.phase.set(ReadPhase::Contiguous);
                }
                (self.on_item)(ExcerptItem::Event(event));
            }
        };
        let mut options = PollOptions {
            caller_inputs: self.caller_inputs,
            byte_budget: usize::MAX,
            now: 0,
            discovery_time: 0,
            observer: Some(&mut observer),
        };
        operation(&mut self.target, &mut options);
    }
}

/// A call that tells a parser about the end of a file.
#[derive(Clone, Copy)]
enum ParserFlush {
    BeginFile { begins_line: bool },
    FinishLog,
    EndRun,
}
