//! Splits the files of an event log into lines, and passes the events that are used to the recorder.
//!
//! A line of an unused event is skipped by its first bytes and never buffered, however long it is. An invalid line and
//! a truncated file are counted in [`EventLogGaps`](super::EventLogGaps), and reading continues.

use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read};
use std::path::Path;

use super::codec::open_decoder;
use super::event::{EventKind, RawEvent, is_unused_event};
use super::files::list_event_log_files;
use super::recorder::ApplicationRecorder;
use super::{Application, Error, SparkTask};
use crate::fs_util::FileError;

/// The limit on a line of a used event. A stage with thousands of accumulators has a few megabytes.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Input is not an event log if it begins with this many invalid lines.
const MAX_LEADING_INVALID_LINES: u64 = 100;

/// Reads the event log at `path`, which is a file, a pipe or a directory. `on_task` receives each ended task once.
///
/// Fails if a file is unreadable or corrupt, or if there is no event.
pub fn read_event_log(path: &Path, on_task: &mut dyn FnMut(&SparkTask)) -> Result<Application, Error> {
    let files = list_event_log_files(path)?;
    let mut parser = EventParser::new(on_task);
    for file_path in &files.paths {
        let file = File::open(file_path).map_err(|error| FileError::from_io(file_path, error))?;
        parser.parse_file(Box::new(file)).map_err(|source| match source.raw_os_error() {
            Some(_) => Error::File(FileError::from_io(file_path, source)),
            None => Error::Decompression { path: file_path.clone(), source },
        })?;
    }
    if !parser.has_events {
        return Err(Error::NoEvents(path.to_owned()));
    }
    let mut application = parser.recorder.application;
    application.gaps.missing_file_count = files.missing_file_count;
    application.gaps.is_compacted = files.is_compacted;
    Ok(application)
}

/// Parses `bytes` as one file of an event log, as [`read_event_log`] does. Fails only if they cannot be decompressed.
pub fn parse_event_log(bytes: &[u8], on_task: &mut dyn FnMut(&SparkTask)) -> io::Result<Application> {
    let mut parser = EventParser::new(on_task);
    parser.parse_file(Box::new(io::Cursor::new(bytes.to_vec())))?;
    Ok(parser.recorder.application)
}

/// What is known about the line that the previous buffer did not finish.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineState {
    /// Its bytes so far are in `partial_line`, which is empty at the start of a line.
    Buffered,
    /// Its event is not used.
    Unused,
    /// It exceeds [`MAX_LINE_BYTES`].
    Overlong,
}

struct EventParser<'a> {
    recorder: ApplicationRecorder<'a>,
    line_state: LineState,
    partial_line: Vec<u8>,
    has_events: bool,
}

impl<'a> EventParser<'a> {
    fn new(on_task: &'a mut dyn FnMut(&SparkTask)) -> EventParser<'a> {
        EventParser {
            recorder: ApplicationRecorder::new(on_task),
            line_state: LineState::Buffered,
            partial_line: Vec::new(),
            has_events: false,
        }
    }

    /// Decompresses and parses one file. Spark rolls a log only between lines, so the file's end also ends a line. A
    /// truncated block or an invalid last line is counted in `truncated_file_count`, and is no error.
    fn parse_file(&mut self, file: Box<dyn Read + Send>) -> io::Result<()> {
        let is_block_truncated = match self.parse_lines(&mut *open_decoder(file)?) {
            Ok(()) => false,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => true,
            Err(error) => return Err(error),
        };
        let is_last_line_valid = self.finish_partial_line();
        if is_block_truncated || !is_last_line_valid {
            self.recorder.application.gaps.truncated_file_count += 1;
        }
        Ok(())
    }

    /// Parses the complete lines of `input`, counts the invalid ones, and keeps the rest as the partial line. Stops
    /// early if they show that it is not an event log.
    fn parse_lines(&mut self, input: &mut dyn BufRead) -> io::Result<()> {
        while self.has_events || self.recorder.application.gaps.invalid_line_count < MAX_LEADING_INVALID_LINES
        {
            let buffer = input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let mut line_start = 0;
            for line_end in memchr::memchr_iter(b'\n', buffer) {
                if !self.finish_line(&buffer[line_start..line_end]) {
                    self.recorder.application.gaps.invalid_line_count += 1;
                }
                line_start = line_end + 1;
            }
            self.extend_partial_line(&buffer[line_start..]);
            let length = buffer.len();
            input.consume(length);
        }
        Ok(())
    }

    /// Parses the line that ends with `last_bytes`. Returns whether it is valid.
    fn finish_line(&mut self, last_bytes: &[u8]) -> bool {
        if self.line_state == LineState::Buffered && self.partial_line.is_empty() {
            return self.parse_line(last_bytes);
        }
        self.extend_partial_line(last_bytes);
        self.finish_partial_line()
    }

    /// Appends `bytes` to the partial line, unless it is being skipped. Starts to skip it once its event is known to be
    /// unused, or it exceeds [`MAX_LINE_BYTES`].
    fn extend_partial_line(&mut self, bytes: &[u8]) {
        if self.line_state != LineState::Buffered {
            return;
        }
        self.partial_line.extend_from_slice(bytes);
        if is_unused_event(&self.partial_line) {
            self.line_state = LineState::Unused;
        } else if self.partial_line.len() > MAX_LINE_BYTES {
            self.line_state = LineState::Overlong;
        }
    }

    /// Parses the partial line as a complete one, and starts a new line. Returns whether it is valid.
    fn finish_partial_line(&mut self) -> bool {
        let mut line = std::mem::take(&mut self.partial_line);
        let is_valid = self.line_state != LineState::Overlong && self.parse_line(&line);
        line.clear();
        self.partial_line = line;
        self.line_state = LineState::Buffered;
        is_valid
    }

    /// Records the event in `line`. Returns false if the line is neither blank nor a valid event.
    fn parse_line(&mut self, line: &[u8]) -> bool {
        if line.trim_ascii_start().is_empty() || is_unused_event(line) {
            return true;
        }
        // The error is discarded, because its message can quote the line.
        let Ok(event) = serde_json::from_slice::<RawEvent<'_>>(line) else { return false };
        let Some(kind) = EventKind::from_name(event.name.as_bytes()) else { return !event.name.is_empty() };
        self.has_events = true;
        self.recorder.record_event(kind, &event).is_some()
    }
}
