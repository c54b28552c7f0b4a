//! Resolves a process's paths below its root directory, with its permissions.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::io::Errno;

use super::credentials::{Access, Credentials};
use super::{ConfinedDirectory, ResolvedPath};
use crate::platform::{open_directory_handle, open_entry_handle};

/// The kernel's own limit on the symbolic links in one path.
const MAX_LINK_COUNT: usize = 40;
/// The most directories that one path can descend through. Each takes a descriptor.
const MAX_DEPTH: usize = 128;

/// The root directory and the credentials of a process.
pub struct ProcessRoot {
    handle: File,
    credentials: Credentials,
}

impl ProcessRoot {
    /// Opens the directory at `path`, such as `/proc/PID/root`, as the root of a process with `credentials`.
    pub fn open(path: &Path, credentials: Credentials) -> io::Result<ProcessRoot> {
        Ok(ProcessRoot { handle: open_directory_handle(path)?, credentials })
    }

    /// Resolves the process's absolute path `path`. Fails unless the process can read that file.
    pub fn resolve_file(&self, path: &Path) -> io::Result<ResolvedPath<'static>> {
        ResolvedPath::from_handle(self.open_handle(path)?, &self.credentials)
    }

    /// Opens the directory at the process's absolute path `path`. Fails unless the process can search it.
    pub fn open_directory(&self, path: &Path) -> io::Result<ConfinedDirectory> {
        let handle = self.open_handle(path)?;
        self.credentials.check_access(&handle, Access::Search)?;
        Ok(ConfinedDirectory { handle, credentials: self.credentials.clone() })
    }

    /// Opens a handle of the file at `path`, resolving symbolic links and `..` within the root directory. Fails unless
    /// the process can search each directory on the way, and with `ELOOP` beyond [`MAX_LINK_COUNT`] or [`MAX_DEPTH`].
    fn open_handle(&self, path: &Path) -> io::Result<File> {
        // The next component is the last element.
        let mut remaining_names: Vec<OsString> = path.iter().rev().map(OsString::from).collect();
        let mut descendants: Vec<File> = Vec::new();
        let mut link_count = 0;
        while let Some(name) = remaining_names.pop() {
            if name == "/" {
                descendants.clear();
                continue;
            }
            let directory = descendants.last().unwrap_or(&self.handle);
            self.credentials.check_access(directory, Access::Search)?;
            if name == ".." {
                descendants.pop();
            } else if name != "." {
                let entry = open_entry_handle(directory, &name)?;
                if entry.metadata()?.is_symlink() {
                    link_count += 1;
                    let target = OsString::from_vec(rustix::fs::readlinkat(&entry, "", [])?.into_bytes());
                    remaining_names.extend(Path::new(&target).iter().rev().map(OsString::from));
                } else {
                    descendants.push(entry);
                }
            }
            if link_count > MAX_LINK_COUNT || descendants.len() > MAX_DEPTH {
                return Err(Errno::LOOP.into());
            }
        }
        descendants.pop().map_or_else(|| self.handle.try_clone(), Ok)
    }
}
