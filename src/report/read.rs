//! Reads a finished log through the same [`Target`] that the daemon uses.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::Error;
use super::input::{Input, InputContent};
use crate::callers::CallerInputPaths;
use crate::clock::get_wall_time;
use crate::compression::decompress_stream;
use crate::engine::target::{
    BacklogPolicy, Observer, PollContext, PollOptions, PollOutcome, ReadError, Run, Target,
};
use crate::event::{ExitReason, Time};
use crate::fs_util::FileError;
use crate::import::ByteStream;
use crate::parser::{GcLogFormat, JvmEnding, describe_file_type};
use crate::sorting::CompactSort;
use crate::stats::Snapshot;
use crate::tail::{CHUNK_BYTES, TargetId};

/// How much is read between two reports of progress.
const SLICE_BYTES: usize = 4 << 20;

/// What [`Input::read_log`] tells its caller while it reads.
pub enum ReadUpdate {
    /// This many more bytes have been read.
    Bytes(usize),
    /// One file of the input could not be read to its end. Reading continues with the next file.
    Damage(FileError),
}

/// The result of reading an [`Input`] to its end.
#[derive(Clone)]
pub struct LogContents {
    /// The totals of the whole input, and the gauges of its newest run.
    pub snapshot: Snapshot,
    /// The format of the newest run's log.
    pub log_format: Option<GcLogFormat>,
    /// Whether the newest run's log is wrapped in a container runtime's log format.
    pub is_container_log: bool,
    /// The last timestamp of the newest run, and the reason for its exit if its log is complete.
    pub exit: Option<(Time, ExitReason)>,
    /// The start of the pause inside which the newest run's log ends.
    pub unfinished_pause_start: Option<Time>,
    /// How the log of each JVM ends that could still write to the newest run's file.
    pub jvm_endings: Vec<JvmEnding>,
    /// The active and rotated files that were read, in order of their paths. Empty for a stream.
    pub files: Vec<PathBuf>,
    /// Whether a part of the input could not be read.
    pub is_damaged: bool,
}

impl Input {
    /// Reads the input to its end. `on_progress` receives the size of each slice, and the errors of log files.
    /// `observer` receives the events. Fails if a source of callers cannot be read, and with
    /// `NoGcLog` if the input has no line of a GC log.
    pub fn read_log<'o>(
        &self,
        context: &mut PollContext,
        observer: Option<&mut Observer<'o>>,
        on_progress: &dyn Fn(ReadUpdate),
    ) -> Result<LogContents, Error> {
        let mut target = Target::new(TargetId::default(), self.selected_names.clone(), BacklogPolicy::Count);
        let now = get_wall_time();
        let caller_inputs =
            CallerInputPaths { jfr: &self.target.jfr_paths, profiles: &self.target.profile_paths };
        let options = &mut PollOptions {
            caller_inputs: self.has_callers.then_some(caller_inputs),
            byte_budget: SLICE_BYTES,
            now,
            discovery_time: now,
            observer,
        };
        let mut is_damaged = self.is_damaged;
        // Returns whether the poll has to be continued.
        let mut handle_outcome = |outcome: PollOutcome| {
            on_progress(ReadUpdate::Bytes(outcome.byte_count));
            for error in outcome.errors {
                let ReadError::Log(error) = error else { return Err(error) };
                is_damaged = true;
                on_progress(ReadUpdate::Damage(self.hide_temporary_path(error)));
            }
            Ok(outcome.has_backlog)
        };
        let wrap_error = |error| ReadError::Log(FileError::from_io(Path::new(self.get_name()), error));
        if let Some(mut stream) = self.open_stream().map_err(wrap_error)? {
            let mut buffer = vec![0; CHUNK_BYTES];
            loop {
                match stream.read(&mut buffer) {
                    Ok(0) => break,
                    Ok(length) => {
                        handle_outcome(target.read_stream_bytes(&buffer[..length], context, options))?
                    }
                    Err(error) => {
                        let error = FileError::from_stream(Path::new(self.get_name()), error);
                        handle_outcome(PollOutcome { errors: vec![error.into()], ..PollOutcome::default() })?;
                        break;
                    }
                };
            }
        } else {
            target.tailer.add_logs(&self.target.log_paths);
            while handle_outcome(target.poll_logs(context, options))? {}
        }
        handle_outcome(target.finish_logs(context, options))?;

        let run = target.get_current_run();
        if !target.has_gc_lines() {
            let diagnosis = run.and_then(Run::get_diagnosis).unwrap_or_else(|| describe_file_type(b""));
            return Err(Error::NoGcLog(self.get_name().to_owned(), diagnosis));
        }
        let mut files: Vec<PathBuf> = target.tailer.list_file_paths().map(Path::to_owned).collect();
        files.sort_compactly();
        Ok(LogContents {
            snapshot: target.get_statistics().to_snapshot(now),
            log_format: run.and_then(Run::get_log_format),
            is_container_log: run.is_some_and(Run::is_container_log),
            exit: run.map(Run::infer_exit),
            unfinished_pause_start: run.and_then(Run::get_unfinished_pause_start),
            jvm_endings: run.map_or_default(Run::list_jvm_endings),
            files,
            is_damaged,
        })
    }

    /// Whether [`Input::read_log`] can be called a second time. Every pipe has been imported by then.
    pub(super) fn can_be_read_again(&self) -> bool {
        !matches!(&self.content, InputContent::Imported(text) if !text.can_be_read_again())
    }

    /// Returns the imported or decompressed bytes of an input that is a stream, or `None` if it consists of files.
    fn open_stream(&self) -> io::Result<Option<ByteStream>> {
        if let InputContent::Imported(text) = &self.content {
            return Ok(Some(text.create_reader()));
        }
        self.open_pipe()?.map(|pipe| Ok(decompress_stream(pipe)?.0)).transpose()
    }

    /// Opens the input if it is standard input, or a named pipe that no wildcard matched.
    pub(super) fn open_pipe(&self) -> io::Result<Option<ByteStream>> {
        let path = &self.target.path;
        Ok(if self.get_name() == "-" {
            Some(Box::new(io::stdin()))
        } else if !self.is_optional && path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
            Some(Box::new(File::open(path)?))
        } else {
            None
        })
    }

    /// Replaces the path of an extracted file in `error` with its name within its bundle.
    fn hide_temporary_path(&self, mut error: FileError) -> FileError {
        if let InputContent::ExtractedFiles = self.content {
            let path = error.get_path_mut();
            *path = Path::new(self.get_name()).with_file_name(path.file_name().unwrap_or_default());
        }
        error
    }
}
