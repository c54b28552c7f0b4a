//! Extracts the regular files of a tar or zip bundle, within its limits.
//!
//! `entry_writer` creates the files, and no link or device is created. Sizes are charged to the [`BundleBudget`] as
//! they are declared, before any byte of them is read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipFileHeaderRecord};

use super::entry_writer::{EntryWriter, ExtractedDirectory, copy_to_file};
use super::readers::{BoundedReader, ReadAllowance};
use super::temporary_directory::TemporaryDirectory;
use super::{BUFFER_BYTES, Error, ImportLimits, Limit};

/// The size limit of the headers of one tar entry, which include its path and its extended attributes.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;
/// `NAME_MAX` of Linux.
const MAX_FILE_NAME_BYTES: usize = 255;
/// `PATH_MAX` of Linux.
const MAX_PATH_BYTES: usize = 4096;

/// The format of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BundleFormat {
    Tar,
    Zip,
}

/// What a bundle and the bundles inside it have used of their limits.
#[derive(Debug, Default)]
pub struct BundleBudget {
    byte_count: u64,
    entry_count: u64,
    /// The number of bundles that enclose the file that is being imported. The caller maintains it.
    pub depth: u64,
}

/// The result of extracting a bundle.
pub struct ExtractedBundle {
    /// The bundle's own file.
    pub path: PathBuf,
    /// Its directories that have files, in the order of their names.
    pub directories: Vec<ExtractedDirectory>,
    /// The relative paths of the links and devices, which were not extracted.
    pub special_entries: Vec<PathBuf>,
    /// The relative path and the error of each entry that could be extracted only in part.
    pub damaged_entries: Vec<(PathBuf, io::Error)>,
}

/// The extraction of one bundle.
pub struct BundleExtractor<'a> {
    limits: &'a ImportLimits,
    budget: &'a mut BundleBudget,
    writer: EntryWriter<'a>,
    bundle: ExtractedBundle,
}

impl<'a> BundleExtractor<'a> {
    /// Prepares to extract the bundle at `path` below `root`. Fails if it is nested too deeply.
    pub fn new(
        path: &Path,
        limits: &'a ImportLimits,
        root: &'a TemporaryDirectory,
        budget: &'a mut BundleBudget,
    ) -> Result<BundleExtractor<'a>, Limit> {
        if budget.depth >= limits.bundle_depth {
            return Err(Limit::BundleDepth(limits.bundle_depth));
        }
        let bundle = ExtractedBundle {
            path: path.to_owned(),
            directories: Vec::new(),
            special_entries: Vec::new(),
            damaged_entries: Vec::new(),
        };
        Ok(BundleExtractor { limits, budget, writer: EntryWriter::new(root), bundle })
    }

    /// Extracts the bundle in `reader`. `file` has the same bytes, if it is given; without it, a zip file is first
    /// copied to a temporary file. After a read error, the entries before it remain extracted.
    pub fn extract_entries(
        &mut self,
        format: BundleFormat,
        file: Option<Arc<File>>,
        reader: &mut dyn BufRead,
    ) -> Result<(), Error> {
        let result = match (format, file) {
            (BundleFormat::Tar, _) => self.extract_tar(reader).or_else(|error| {
                Err(Error::from_message(format!(
                    "the tar archive is damaged or truncated: {}",
                    error.into_read_error()?
                )))
            }),
            (BundleFormat::Zip, Some(file)) => self.extract_zip(file.try_clone()?),
            // The directory of a zip file is at its end.
            (BundleFormat::Zip, None) => {
                let mut file = tempfile::tempfile().map_err(Error::TemporaryFile)?;
                let allowance = ReadAllowance::new(self.limits.bundle_bytes);
                let limit = Limit::BundleBytes(self.limits.bundle_bytes);
                copy_to_file(&mut BoundedReader { source: reader, allowance, limit }, &mut file)?;
                self.extract_zip(file)
            }
        };
        if matches!(result, Ok(()) | Err(Error::Read(_))) {
            self.writer.write_buffered_files()?;
        }
        result
    }

    pub fn into_bundle(self) -> ExtractedBundle {
        ExtractedBundle { directories: self.writer.into_directories(), ..self.bundle }
    }

    /// Charges each entry to the budget, and extracts it if it is a regular file. Adds links and devices to
    /// `special_entries`. Fails if the headers of an entry exceed `MAX_TAR_HEADER_BYTES`.
    fn extract_tar(&mut self, reader: &mut dyn BufRead) -> Result<(), Error> {
        // The library reads a long name or an extended header into memory, whatever size it declares.
        let allowance = ReadAllowance::new(MAX_TAR_HEADER_BYTES);
        let limit = Limit::HeaderBytes(MAX_TAR_HEADER_BYTES);
        let mut archive =
            tar::Archive::new(BoundedReader { source: &mut *reader, allowance: allowance.clone(), limit });
        for entry in archive.entries()? {
            let mut entry = entry?;
            self.charge_entry(entry.size())?;
            allowance.set_bytes(entry.size());
            let name = normalize_entry_path(&entry.path_bytes());
            let entry_type = entry.header().entry_type();
            if entry_type.is_file() || entry_type.is_gnu_sparse() || entry_type.is_contiguous() {
                let modified_seconds = entry.header().mtime().unwrap_or(0);
                self.writer.add_file(&name, modified_seconds, &mut entry)?;
            } else if !entry_type.is_dir() && !entry_type.is_pax_global_extensions() {
                self.bundle.special_entries.push(name);
            }
            io::copy(&mut entry, &mut io::sink())?;
            allowance.set_bytes(MAX_TAR_HEADER_BYTES);
        }
        // A decoder verifies its checksum only at the end, which follows the archive's padding.
        io::copy(&mut reader.take(MAX_TAR_HEADER_BYTES), &mut io::sink())?;
        Ok(())
    }

    /// Charges all entries to the budget, and then extracts the files. Adds symbolic links to `special_entries`, and
    /// each file with a read error to `damaged_entries`.
    fn extract_zip(&mut self, file: File) -> Result<(), Error> {
        let convert_error =
            |error: rawzip::Error| Error::from_message(format!("invalid zip archive: {error}"));
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(file, &mut buffer).map_err(convert_error)?;
        let mut entries = archive.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().map_err(convert_error)? {
            // Entries can share their compressed bytes, so those count too.
            self.charge_entry(entry.uncompressed_size_hint().max(entry.compressed_size_hint()))?;
        }
        let mut entries = archive.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().map_err(convert_error)? {
            let name =
                normalize_entry_path(&bstr::ByteSlice::replace(entry.file_path().as_bytes(), b"\\", b"/"));
            if entry.mode().is_symlink() {
                self.bundle.special_entries.push(name);
            } else if !entry.is_dir() {
                match self.extract_zip_entry(&archive, &entry, &name) {
                    Err(Error::Read(error)) => self.bundle.damaged_entries.push((name, error)),
                    result => result?,
                }
            }
        }
        Ok(())
    }

    /// Extracts one file, and verifies its checksum and its declared size. Returns a read error if it is encrypted, or
    /// neither stored nor deflated.
    fn extract_zip_entry(
        &mut self,
        archive: &ZipArchive<rawzip::FileReader>,
        header: &ZipFileHeaderRecord<'_>,
        name: &Path,
    ) -> Result<(), Error> {
        let entry =
            archive.get_entry(header.wayfinder()).map_err(|error| Error::from_message(error.to_string()))?;
        let source = BufReader::with_capacity(BUFFER_BYTES, entry.reader());
        let decoder: Box<dyn Read> = match header.compression_method() {
            _ if header.flags().is_encrypted() => {
                return Err(Error::from_message("it is encrypted".to_owned()));
            }
            CompressionMethod::STORE => Box::new(source),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(source)),
            method => {
                return Err(Error::from_message(format!(
                    "its compression method is {method}, expected store or deflate"
                )));
            }
        };
        let mut reader =
            entry.verifying_reader(decoder).take(header.uncompressed_size_hint().saturating_add(1));
        self.writer.add_file(name, get_zip_modification_seconds(header).unwrap_or(0), &mut reader)
    }

    /// Counts one entry of `byte_count` bytes, and fails if that exceeds a limit.
    fn charge_entry(&mut self, byte_count: u64) -> Result<(), Limit> {
        self.budget.entry_count += 1;
        self.budget.byte_count = self.budget.byte_count.saturating_add(byte_count);
        if self.budget.entry_count > self.limits.bundle_entries {
            return Err(Limit::BundleEntries(self.limits.bundle_entries));
        }
        if self.budget.byte_count > self.limits.bundle_bytes {
            return Err(Limit::BundleBytes(self.limits.bundle_bytes));
        }
        Ok(())
    }
}

/// Converts the path of an entry to a relative path of valid file names. It drops `.`, `..` and NULs, and keeps the
/// end of a name or path that is too long.
fn normalize_entry_path(bytes: &[u8]) -> PathBuf {
    let keep_end = |bytes: &[u8], max_length: usize| -> Vec<u8> {
        bytes[bytes.len().saturating_sub(max_length)..].iter().copied().filter(|&byte| byte != 0).collect()
    };
    let path = keep_end(bytes, MAX_PATH_BYTES);
    let components = Path::new(OsStr::from_bytes(&path)).components();
    let names = components.filter(|component| matches!(component, Component::Normal(_)));
    names
        .map(|name| OsStr::from_bytes(&keep_end(name.as_os_str().as_bytes(), MAX_FILE_NAME_BYTES)).to_owned())
        .collect()
}

/// Returns the modification time of a zip entry in seconds since the Unix epoch, as if its time zone were UTC.
fn get_zip_modification_seconds(header: &ZipFileHeaderRecord<'_>) -> Option<u64> {
    let time = header.last_modified();
    let date =
        jiff::civil::Date::new(time.year().try_into().ok()?, time.month() as i8, time.day() as i8).ok()?;
    let time_of_day =
        jiff::civil::Time::new(time.hour() as i8, time.minute() as i8, time.second() as i8, 0).ok()?;
    jiff::tz::Offset::UTC.to_timestamp(date.to_datetime(time_of_day)).ok()?.as_second().try_into().ok()
}
