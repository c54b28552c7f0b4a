//! [`WatchedFiles`]: reads the files of a web configuration and detects later changes to them.
//!
//! Changes are detected by comparing contents, because a file can change without a change of its size or
//! modification time. No file may exceed [`MAX_FILE_BYTES`].

use std::path::{Path, PathBuf};

use crate::fs_util;
use crate::server::error::WebConfigError;
use crate::text_encoding::decode_text_file;

/// Several times the size of an operating system's CA bundle.
const MAX_FILE_BYTES: u64 = 1024 * 1024;

struct ConfigFileSnapshot {
    path: PathBuf,
    /// `None` if the file could not be read.
    contents: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct WatchedFiles {
    files: Vec<ConfigFileSnapshot>,
}

impl WatchedFiles {
    /// Reads `path` and adds it to the watched files, even if the read fails. The text is decoded as UTF-8
    /// unless a byte order mark indicates UTF-16.
    pub fn read_text(&mut self, path: &Path) -> Result<String, WebConfigError> {
        let result = fs_util::read_regular_file(path, MAX_FILE_BYTES);
        self.files
            .push(ConfigFileSnapshot { path: path.to_owned(), contents: result.as_ref().ok().cloned() });
        let bytes = result.map_err(|cause| WebConfigError::Read { path: path.to_owned(), cause })?;
        Ok(decode_text_file(&bytes))
    }

    /// Reads all files again, and returns whether any differs from what `read_text` read.
    pub fn has_changed(&self) -> bool {
        self.files
            .iter()
            .any(|file| fs_util::read_regular_file(&file.path, MAX_FILE_BYTES).ok() != file.contents)
    }
}
