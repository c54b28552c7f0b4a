//! Limits the access to files that another process names to those that its owner can read.
//!
//! The exporter can have more privileges than a JVM that it has discovered, and that JVM's owner controls its options
//! and its directories. Two types keep the exporter from reading anything else on that owner's behalf:
//!
//! - [`ProcessRoot`] resolves a path as the process would, one component at a time, below its root directory.
//! - A [`Grant`] gives a directory that was resolved in this way a *confined path*, which begins with
//!   [`CONFINED_ROOT`]. [`resolve_path`] checks each access to an entry of that directory again.
//!
//! Invariants:
//! - Permissions are checked on an open handle, and the file is then used through that handle. Replacing the file
//!   after the check has no effect.
//! - The kernel follows no symbolic link and no `..` for a process, so no path leaves its root directory.
//! - A confined path does not exist in the system. A call that omits [`resolve_path`] finds no file.

mod credentials;
mod process_root;

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use self::credentials::Access;
pub use self::credentials::Credentials;
pub use self::process_root::ProcessRoot;
use crate::platform::{get_handle_path, open_entry_handle};

/// The start of every confined path. The next component is a *scope*, and the rest is the process's own path.
pub const CONFINED_ROOT: &str = "/proc/jvm";

/// The directory of each confined path that has been granted. An entry without a [`Grant`] has expired.
static GRANTS: Mutex<BTreeMap<PathBuf, Weak<ConfinedDirectory>>> = Mutex::new(BTreeMap::new());

/// A directory that a process can search, and the credentials of that process.
#[derive(Debug)]
pub struct ConfinedDirectory {
    handle: File,
    credentials: Credentials,
}

impl ConfinedDirectory {
    /// Reads the directory's own metadata.
    pub fn read_metadata(&self) -> io::Result<Metadata> {
        self.handle.metadata()
    }
}

/// Keeps a directory accessible at a confined path until it is dropped.
pub struct Grant {
    path: PathBuf,
    directory: Arc<ConfinedDirectory>,
}

impl Grant {
    /// Makes `directory` accessible at the confined path `path`, in place of any other directory.
    pub fn new(path: PathBuf, directory: &ConfinedDirectory) -> io::Result<Grant> {
        let handle = directory.handle.try_clone()?;
        let directory = Arc::new(ConfinedDirectory { handle, credentials: directory.credentials.clone() });
        GRANTS.lock().insert(path.clone(), Arc::downgrade(&directory));
        Ok(Grant { path, directory })
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        let mut grants = GRANTS.lock();
        if grants.get(&self.path).is_some_and(|entry| entry.as_ptr() == Arc::as_ptr(&self.directory)) {
            grants.remove(&self.path);
        }
    }
}

/// A path that can be passed to a system call.
pub enum ResolvedPath<'a> {
    /// A path that is not confined.
    Unconfined(&'a Path),
    /// A file whose permissions have been checked.
    Checked {
        /// Leads to the file of `handle`.
        path: PathBuf,
        /// Must stay open while `path` is in use.
        handle: File,
    },
}

impl ResolvedPath<'_> {
    /// Returns the checked path that owns `handle`. Fails unless `credentials` permit reading its file.
    fn from_handle(handle: File, credentials: &Credentials) -> io::Result<ResolvedPath<'static>> {
        credentials.check_access(&handle, Access::Read)?;
        Ok(ResolvedPath::Checked { path: get_handle_path(&handle), handle })
    }
}

impl AsRef<Path> for ResolvedPath<'_> {
    fn as_ref(&self) -> &Path {
        match self {
            ResolvedPath::Unconfined(path) => path,
            ResolvedPath::Checked { path, .. } => path,
        }
    }
}

/// Returns the path with which a system call reaches `path`. That is `path` itself unless it is confined.
///
/// A confined path must be a granted directory or one of its entries, and is otherwise not found. It is refused if it
/// is a symbolic link, or if the process's owner cannot read it.
pub fn resolve_path(path: &Path) -> io::Result<ResolvedPath<'_>> {
    if !is_confined(path) {
        return Ok(ResolvedPath::Unconfined(path));
    }
    let find_directory = |path: &Path| GRANTS.lock().get(path).and_then(Weak::upgrade);
    if let Some(directory) = find_directory(path) {
        return ResolvedPath::from_handle(directory.handle.try_clone()?, &directory.credentials);
    }
    let directory = path.parent().and_then(find_directory).ok_or(io::ErrorKind::NotFound)?;
    let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
    directory.credentials.check_access(&directory.handle, Access::Search)?;
    ResolvedPath::from_handle(open_entry_handle(&directory.handle, name)?, &directory.credentials)
}

/// Whether `path` is below [`CONFINED_ROOT`].
pub fn is_confined(path: &Path) -> bool {
    let rest = path.as_os_str().as_bytes().strip_prefix(CONFINED_ROOT.as_bytes());
    rest.is_some_and(|rest| rest.starts_with(b"/"))
}

/// Returns the confined path in `scope` for a process's absolute path `path`. `scope` must be one component.
pub fn build_confined_path(scope: &str, path: &Path) -> PathBuf {
    let mut confined_path = Path::new(CONFINED_ROOT).join(scope);
    confined_path.extend(path.iter().skip(1));
    confined_path
}

/// Returns `path` as users know it: for a confined path, the process's own path.
pub fn get_display_path(path: &Path) -> PathBuf {
    match path.strip_prefix(CONFINED_ROOT) {
        Ok(scoped_path) => Path::new("/").iter().chain(scoped_path.iter().skip(1)).collect(),
        Err(_) => path.to_owned(),
    }
}
