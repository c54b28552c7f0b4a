//! Converts bundles, exports of log stores and pasted text to logs that the parser can read. Only `report` uses it.
//!
//! An [`Importer`] looks at the head of a file (`layout`), and then does one of the following:
//!
//! | Layout | Module | Result |
//! |---|---|---|
//! | tar, zip | `bundle` | Files in a private directory, which the caller imports in turn |
//! | JSON, CSV, TSV | `export` | Rows, each with its origin, such as a pod |
//! | `yarn logs` | `yarn` | Rows, each with its container |
//! | Wrapped, escaped or newest-first text | `pasted` | Rows |
//! | Plain text | | Nothing to do |
//!
//! `rows` puts each origin's rows in chronological order, and stores them in an unlinked temporary file (`spool`).
//! `concatenation` finally restores the order of rotated files that were concatenated.
//!
//! Memory does not grow with the input. A plain log in order costs only its head and some samples.

mod bundle;
mod concatenation;
mod entry_writer;
mod error;
mod export;
mod gc_text;
mod html;
mod imported_text;
mod layout;
mod pasted;
mod readers;
mod row_order;
mod rows;
mod spool;
mod temporary_directory;
mod wrapping;
mod yarn;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use self::bundle::BundleExtractor;
pub use self::bundle::{BundleBudget, ExtractedBundle};
use self::concatenation::restore_file_order;
pub use self::entry_writer::ExtractedDirectory;
pub use self::error::{Error, ImportLimits, Limit};
use self::export::JsonLayout;
pub use self::imported_text::ImportedText;
use self::layout::{Layout, SniffedContent, TextLayout};
use self::readers::fill_block;
use self::rows::RowCollector;
use self::spool::{StoredText, TextSpool};
use self::temporary_directory::TemporaryDirectory;
use crate::framing::has_log_key;
use crate::fs_util::{PositionalReader, open_regular_file};
use crate::parser::parse_file_head;

/// How much of a plain stream is stored in order to examine its order. A longer stream is read as it comes.
const MAX_SPOOLED_STREAM_BYTES: u64 = 256 << 20;
/// The size of one read from a file or a decoder.
const BUFFER_BYTES: usize = 64 << 10;
/// The size of one write to a temporary file. The page cache is a third faster for such writes than for those of 64 KiB.
const WRITE_BYTES: usize = 512 << 10;

/// A source of bytes.
pub type ByteStream = Box<dyn Read + Send>;

/// The text of one JVM's log, oldest line first.
pub struct ImportedLog {
    /// What distinguishes it from the other logs of its file, such as a pod's name. It can be empty.
    pub origin: String,
    /// Its bytes.
    pub text: ImportedText,
}

/// What the files of one log, or a stream, contain.
#[derive(Default)]
pub struct ImportedContent {
    /// The logs in its text.
    pub logs: Vec<ImportedLog>,
    /// The bundles.
    pub bundles: Vec<ExtractedBundle>,
    /// The path and the error of each file that could be read only in part.
    pub damaged_files: Vec<(PathBuf, io::Error)>,
}

/// Imports files and streams on any thread. Its temporary files are deleted when it and its results are dropped.
pub struct Importer {
    limits: ImportLimits,
    spool: TextSpool,
    directory: TemporaryDirectory,
}

/// Returns a description of the file at `path` if only `report` can read it, such as "a tar archive".
pub fn describe_importable_file(path: &Path) -> Option<&'static str> {
    let (file, _) = open_regular_file(path).ok()?;
    let content = SniffedContent::from_stream(Box::new(file), u64::MAX).ok()?;
    // The daemon reads what a log shipper writes with Docker's key.
    let is_shipper_log = matches!(content.layout, Layout::Text(TextLayout::Json(JsonLayout::Lines)))
        && content.head.lines().next().is_some_and(has_log_key);
    content.describe_layout().filter(|_| !is_shipper_log)
}

impl Importer {
    /// Creates an importer. It creates no file until one is needed.
    pub fn new(limits: ImportLimits) -> Importer {
        Importer { limits, spool: TextSpool::default(), directory: TemporaryDirectory::default() }
    }

    /// Imports `paths`, which are the files of one rotation set, skipping those with the same head as an earlier one.
    /// Returns `None` if they are to be read as they are: the first file cannot be opened, or it is plain and is either
    /// in order or one of several. Bundles are charged to `budget`.
    pub fn import_files(
        &self,
        paths: &[&Path],
        budget: &mut BundleBudget,
    ) -> Result<Option<ImportedContent>, Error> {
        let Some(Ok((file, first_content))) = paths.first().map(|path| self.open_file(path)) else {
            return Ok(None);
        };
        if matches!(first_content.layout, Layout::Text(TextLayout::Plain)) {
            return if paths.len() == 1 {
                self.import_plain_file(paths[0], file, first_content)
            } else {
                Ok(None)
            };
        }
        let mut job = ImportJob::new(self);
        let mut head_checksums = HashSet::new();
        let mut first_file = Some((file, first_content));
        for path in paths {
            match first_file.take().map_or_else(|| self.open_file(path), Ok) {
                // A file can be there with and without compression.
                Ok((_, content)) if !head_checksums.insert(crc32fast::hash(&content.head)) => {}
                Ok((file, content)) => job.import_content(path, Some(file), content, budget)?,
                Err(error) => job.record_error(path, error.into())?,
            }
        }
        job.finish_import().map(Some)
    }

    /// Imports a stream that can be read only once, such as standard input. `path` names it in the result.
    pub fn import_stream(
        &self,
        path: &Path,
        stream: ByteStream,
        budget: &mut BundleBudget,
    ) -> Result<ImportedContent, Error> {
        let content = SniffedContent::from_stream(stream, self.limits.decompressed_bytes)?;
        if matches!(content.layout, Layout::Text(TextLayout::Plain)) {
            return self.import_plain_stream(path, content);
        }
        let mut job = ImportJob::new(self);
        job.import_content(path, None, content, budget)?;
        job.finish_import()
    }

    /// Opens the regular file at `path`, and reads its head and layout.
    fn open_file(&self, path: &Path) -> io::Result<(Arc<File>, SniffedContent)> {
        let file = Arc::new(open_regular_file(path)?.0);
        let reader = Box::new(PositionalReader::new(Arc::clone(&file)));
        Ok((file, SniffedContent::from_stream(reader, self.limits.decompressed_bytes)?))
    }

    /// Restores the order of a log's only file. Returns `None` if it is in order or has no GC text. A compressed or
    /// UTF-16 file counts as in order if it begins with a JVM's header, and is otherwise imported as a stream.
    fn import_plain_file(
        &self,
        path: &Path,
        file: Arc<File>,
        content: SniffedContent,
    ) -> Result<Option<ImportedContent>, Error> {
        if !content.has_gc_text {
            return Ok(None);
        }
        if content.is_encoded {
            // It cannot be sampled. Rotation has not reused the first file of a log that begins with the JVM's start.
            let is_in_order = parse_file_head(&content.head).starts_jvm;
            return if is_in_order { Ok(None) } else { self.import_plain_stream(path, content).map(Some) };
        }
        let reordered_text = restore_file_order(&StoredText::from_file(file)?)?;
        Ok(reordered_text.map(|text| ImportedContent::from_text(ImportedText::new(text, None))))
    }

    /// Stores a plain stream and restores its order. If the stream is too long, is damaged or cannot be stored, returns
    /// its bytes in their own order: a plain log must be readable without a temporary directory.
    fn import_plain_stream(&self, path: &Path, content: SniffedContent) -> Result<ImportedContent, Error> {
        let mut stream = content.into_reader();
        let mut text = StoredText::default();
        let mut block = vec![0; WRITE_BYTES];
        let mut damaged_files = Vec::new();
        let remainder: Option<ByteStream> = loop {
            let (length, result) = fill_block(&mut stream, &mut block);
            block.truncate(length);
            if let Err(error) = result {
                damaged_files.push((path.to_owned(), Error::from(error).into_read_error()?));
                break Some(Box::new(Cursor::new(block)));
            }
            if block.is_empty() {
                text = restore_file_order(&text)?.unwrap_or(text);
                break None;
            }
            if text.len() >= MAX_SPOOLED_STREAM_BYTES || self.spool.append_block(&block, &mut text).is_err() {
                break Some(Box::new(Cursor::new(block).chain(stream)));
            }
        };
        Ok(ImportedContent {
            damaged_files,
            ..ImportedContent::from_text(ImportedText::new(text, remainder))
        })
    }
}

impl ImportedContent {
    fn from_text(text: ImportedText) -> ImportedContent {
        ImportedContent {
            logs: vec![ImportedLog { origin: String::new(), text }],
            ..ImportedContent::default()
        }
    }
}

/// The import of one rotation set or stream.
struct ImportJob<'a> {
    importer: &'a Importer,
    rows: RowCollector<'a>,
    result: ImportedContent,
    has_text: bool,
}

impl ImportJob<'_> {
    fn new(importer: &Importer) -> ImportJob<'_> {
        let rows = RowCollector::new(&importer.spool);
        ImportJob { importer, rows, result: ImportedContent::default(), has_text: false }
    }

    /// Extracts a bundle, or collects the rows of a text. `file` is the source of `content`, if that is a regular file.
    fn import_content(
        &mut self,
        path: &Path,
        file: Option<Arc<File>>,
        content: SniffedContent,
        budget: &mut BundleBudget,
    ) -> Result<(), Error> {
        tracing::debug!("reading {path:?} as {}", content.describe_layout().unwrap_or("text"));
        let seekable_file = file.filter(|_| !content.is_encoded);
        let layout = content.layout.clone();
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, content.into_reader());
        let result = match layout {
            Layout::Bundle(format) => {
                let mut extractor =
                    BundleExtractor::new(path, &self.importer.limits, &self.importer.directory, budget)?;
                let result = extractor.extract_entries(format, seekable_file, &mut reader);
                self.result.bundles.push(extractor.into_bundle());
                result
            }
            Layout::Text(text_layout) => {
                self.has_text = true;
                text_layout.collect_rows(&mut reader, &mut self.rows)
            }
        };
        result.or_else(|error| self.record_error(path, error))
    }

    /// Records that the file at `path` is damaged, or returns `error` if it has another cause.
    fn record_error(&mut self, path: &Path, error: Error) -> Result<(), Error> {
        self.result.damaged_files.push((path.to_owned(), error.into_read_error()?));
        Ok(())
    }

    /// Returns the result, with one log for each origin of the collected rows, whose concatenated files are put in
    /// order.
    fn finish_import(mut self) -> Result<ImportedContent, Error> {
        if self.has_text {
            for (origin, text) in self.rows.into_texts()? {
                let text = restore_file_order(&text)?.unwrap_or(text);
                self.result.logs.push(ImportedLog { origin, text: ImportedText::new(text, None) });
            }
        }
        Ok(self.result)
    }
}
