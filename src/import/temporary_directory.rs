//! [`TemporaryDirectory`], which holds the files of extracted bundles.
//!
//! Only its owner can enter it. It is deleted when it is dropped, and when SIGINT or SIGTERM ends the process.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Once;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

const OWNER_ONLY_MODE: u32 = 0o700;
/// A shell reports a process that a signal has ended with this status plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

/// The directories that a signal has to delete.
static EXISTING_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A private directory that is created on first use.
#[derive(Default)]
pub struct TemporaryDirectory {
    /// The directory and the number of its subdirectories.
    root: Mutex<Option<(TempDir, u64)>>,
}

impl TemporaryDirectory {
    /// Creates an empty subdirectory whose name is a number, and returns its path. The first call also creates the
    /// directory itself, and starts the signal handler.
    pub fn create_subdirectory(&self) -> io::Result<PathBuf> {
        // The lock keeps a directory from being created while a signal deletes its parent.
        let mut existing_paths = EXISTING_PATHS.lock();
        let mut slot = self.root.lock();
        let (root, subdirectory_count) = match &mut *slot {
            Some(entry) => entry,
            None => {
                start_signal_handler();
                let permissions = Permissions::from_mode(OWNER_ONLY_MODE);
                let root =
                    tempfile::Builder::new().prefix("gc-exporter-").permissions(permissions).tempdir()?;
                existing_paths.push(root.path().to_owned());
                slot.insert((root, 0))
            }
        };
        *subdirectory_count += 1;
        let path = root.path().join(subdirectory_count.to_string());
        fs::create_dir(&path)?;
        Ok(path)
    }
}

impl Drop for TemporaryDirectory {
    fn drop(&mut self) {
        if let Some((root, _)) = self.root.get_mut().take() {
            let mut existing_paths = EXISTING_PATHS.lock();
            existing_paths.retain(|path| path != root.path());
            drop(root);
        }
    }
}

/// Starts the thread of [`delete_on_signal`], once. If that fails, a signal leaves the directories behind.
fn start_signal_handler() {
    static START: Once = Once::new();
    START.call_once(|| _ = std::thread::Builder::new().spawn(delete_on_signal));
}

/// Waits for SIGINT or SIGTERM, deletes the directories, and exits the process.
fn delete_on_signal() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let received_signal = runtime.block_on(async {
        let mut interrupts = signal(SignalKind::interrupt())?;
        let mut terminations = signal(SignalKind::terminate())?;
        io::Result::Ok(tokio::select! {
            _ = interrupts.recv() => SignalKind::interrupt(),
            _ = terminations.recv() => SignalKind::terminate(),
        })
    })?;
    let existing_paths = EXISTING_PATHS.lock();
    for path in existing_paths.iter() {
        // The first attempt fails if another thread creates a file at the same time.
        _ = fs::remove_dir_all(path).or_else(|_| fs::remove_dir_all(path));
    }
    std::process::exit(SIGNAL_STATUS_BASE + received_signal.as_raw_value())
}
