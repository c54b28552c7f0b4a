//! [`EntryWriter`], which writes the files of one bundle below a private directory.
//!
//! An entry's path is never used to create anything. Each directory of the bundle becomes a numbered directory, and an
//! entry keeps only its last component, by which rotation sets are recognized.
//!
//! Small files stay in memory until the bundle has been read. Creating them costs far more than reading them, and is in
//! vain if the bundle then exceeds its limit on entries.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::readers::fill_block;
use super::temporary_directory::TemporaryDirectory;
use super::{Error, WRITE_BYTES};

/// The total size of the files that stay in memory.
const MAX_BUFFERED_BYTES: usize = 16 << 20;

/// The files of one directory of a bundle.
pub struct ExtractedDirectory {
    /// Its relative path within the bundle, to name its logs by.
    pub name: PathBuf,
    /// The temporary directory that has its files.
    pub path: PathBuf,
}

/// The first bytes of an entry, and its metadata.
struct EntryHead {
    bytes: Vec<u8>,
    /// Since the Unix epoch. It is kept, because it orders rotated files without dates.
    modified_seconds: u64,
}

/// Writes the files of one bundle. Call [`EntryWriter::write_buffered_files`] after the last one.
pub struct EntryWriter<'a> {
    root: &'a TemporaryDirectory,
    /// The temporary directory for each directory of the bundle.
    directories: BTreeMap<PathBuf, PathBuf>,
    /// The whole files that have not been written, by their relative paths.
    buffered_files: BTreeMap<PathBuf, EntryHead>,
    buffered_bytes: usize,
}

impl<'a> EntryWriter<'a> {
    pub fn new(root: &'a TemporaryDirectory) -> EntryWriter<'a> {
        EntryWriter { root, directories: BTreeMap::new(), buffered_files: BTreeMap::new(), buffered_bytes: 0 }
    }

    /// Adds the file with the normalized relative path `name`, which replaces an earlier one. Skips an empty file, and
    /// a hidden one such as macOS's `._gc.log`. If reading `content` fails, the bytes before the error are kept.
    pub fn add_file(
        &mut self,
        name: &Path,
        modified_seconds: u64,
        content: &mut dyn Read,
    ) -> Result<(), Error> {
        if name.file_name().is_none_or(|file_name| file_name.as_bytes().starts_with(b".")) {
            return Ok(());
        }
        let mut head = EntryHead { bytes: Vec::new(), modified_seconds };
        let result = content.take(WRITE_BYTES as u64).read_to_end(&mut head.bytes);
        let buffered_bytes = self.buffered_bytes + head.bytes.capacity() + name.as_os_str().len();
        self.buffered_files.remove(name);
        if result.is_ok() && head.bytes.len() == WRITE_BYTES {
            self.write_file(name, &head, Some(content))?;
        } else if buffered_bytes > MAX_BUFFERED_BYTES {
            self.write_file(name, &head, None)?;
        } else {
            self.buffered_bytes = buffered_bytes;
            self.buffered_files.insert(name.to_owned(), head);
        }
        result?;
        Ok(())
    }

    pub fn write_buffered_files(&mut self) -> Result<(), Error> {
        std::mem::take(&mut self.buffered_files)
            .iter()
            .try_for_each(|(name, head)| self.write_file(name, head, None))
    }

    /// Returns the directories that have files, in the order of their names.
    pub fn into_directories(self) -> Vec<ExtractedDirectory> {
        self.directories.into_iter().map(|(name, path)| ExtractedDirectory { name, path }).collect()
    }

    /// Writes `head` and `remainder` to the temporary directory for the parent of `name`, unless `head` is empty.
    fn write_file(
        &mut self,
        name: &Path,
        head: &EntryHead,
        remainder: Option<&mut dyn Read>,
    ) -> Result<(), Error> {
        let Some((parent, file_name)) =
            name.parent().zip(name.file_name()).filter(|_| !head.bytes.is_empty())
        else {
            return Ok(());
        };
        let path = match self.directories.get(parent) {
            Some(directory) => directory.join(file_name),
            None => {
                let directory = self.root.create_subdirectory().map_err(Error::TemporaryFile)?;
                self.directories.entry(parent.to_owned()).or_insert(directory).join(file_name)
            }
        };
        let mut file = File::create(path).map_err(Error::TemporaryFile)?;
        file.write_all(&head.bytes).map_err(Error::TemporaryFile)?;
        let result = remainder.map_or(Ok(()), |remainder| copy_to_file(remainder, &mut file));
        if let Some(modified) = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(head.modified_seconds))
        {
            // A file system can refuse a time that is out of its range.
            _ = file.set_modified(modified);
        }
        result
    }
}

/// Copies `source` to `file`. Unlike [`io::copy`], it distinguishes a damaged source from a full disk.
pub fn copy_to_file(source: &mut dyn Read, file: &mut File) -> Result<(), Error> {
    let mut block = vec![0; WRITE_BYTES];
    loop {
        let (length, result) = fill_block(source, &mut block);
        file.write_all(&block[..length]).map_err(Error::TemporaryFile)?;
        result?;
        if length < WRITE_BYTES {
            return Ok(());
        }
    }
}
