//! The items of `linux` for systems without its interfaces. Each returns an error or an empty result.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prometheus::proto::MetricFamily;
use rustix::io::Errno;

use super::{InotifyEvent, QueueOverflow, WatchKind};

/// Has no values, because [`Inotify::new`] always fails.
pub enum Inotify {}

impl Inotify {
    /// Fails with `ENOSYS`.
    pub fn new(_kind: WatchKind) -> Result<Inotify, Errno> {
        Err(Errno::NOSYS)
    }

    /// Cannot be called.
    pub fn add_watch(&self, _path: &Path) -> Result<i32, Errno> {
        match *self {}
    }

    /// Cannot be called.
    pub fn remove_watch(&self, _watch_id: i32) {
        match *self {}
    }

    /// Cannot be called.
    pub fn read_events(&self, _handle_event: impl FnMut(InotifyEvent<'_>)) -> Result<(), QueueOverflow> {
        match *self {}
    }
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }
}

fn create_unsupported_error() -> io::Error {
    let system = std::env::consts::OS;
    let message = format!("the daemon requires Linux, but this system is {system}; use `report` or `check`");
    io::Error::new(io::ErrorKind::Unsupported, message)
}

/// Fails, because there is no eventfd.
pub fn create_wake_signal() -> io::Result<OwnedFd> {
    Err(create_unsupported_error())
}

/// Fails, because there is no timerfd.
pub fn create_interval_timer() -> io::Result<OwnedFd> {
    Err(create_unsupported_error())
}

/// Does nothing, because [`create_interval_timer`] returns no timer.
pub fn set_timer_interval(_timer: &OwnedFd, _interval: Duration) {}

/// Returns 0, so that a hole at the start of `file` is read as NUL bytes.
pub fn find_first_data_offset(_file: &File) -> u64 {
    0
}

/// Returns an empty string, which means that the boot id is unknown.
pub fn read_boot_id() -> String {
    String::new()
}

/// Returns no metrics.
pub fn collect_process_metrics() -> Vec<MetricFamily> {
    Vec::new()
}

/// Returns zero.
pub fn read_thread_cpu_time() -> Duration {
    Duration::ZERO
}

/// Returns zero.
pub fn read_time_since_boot() -> Duration {
    Duration::ZERO
}

/// Fails, because there is no `O_PATH`.
pub fn open_directory_handle(_path: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Fails, because there is no `O_PATH`.
pub fn open_entry_handle(_directory: &File, _name: &OsStr) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns an empty path, because no handle can be opened.
pub fn get_handle_path(_handle: &File) -> PathBuf {
    PathBuf::new()
}

/// Fails, because no handle can be opened.
pub fn read_access_acl(_handle: &File) -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Fails, because no handle can be opened.
pub fn is_on_procfs(_handle: &File) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns false, because no type of file system is known.
pub fn is_on_local_file_system(_path: &Path) -> bool {
    false
}

/// Has no values, because [`ExitWatcher::new`] always fails.
pub enum ExitWatcher {}

impl ExitWatcher {
    /// Fails, because there is no pidfd.
    pub fn new() -> io::Result<ExitWatcher> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Cannot be called.
    pub fn watch_process(&self, _process_id: u32) -> io::Result<OwnedFd> {
        match *self {}
    }

    /// Cannot be called.
    pub fn take_exit_events(&self) -> bool {
        match *self {}
    }
}

impl AsFd for ExitWatcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }
}
