//! Loads and saves one exporter's state, and judges whether it continues what scrapes have shown.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::journal::{ChangeBatch, Journal};
use super::locked_file::{LockedStateFile, create_private_options};
use super::reader::{SavedState, read_state};
use super::schema::entry::OwnerRecord;
use crate::platform::read_boot_id;

/// How loaded state relates to the last values that a scrape has shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuity {
    /// The state has those values.
    Exact,
    /// An exporter may have run since without being able to save. Reading the logs again reaches its values, unless
    /// files have been deleted.
    Replayable,
    /// The system has crashed since the state was saved, so both it and the logs can have lost their last writes.
    Unknown,
}

/// Whether a save waits for the disk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Durability {
    /// It survives a crash of the process, but not of the system.
    Cached,
    /// It survives a crash of the system. Nothing may be shown after it.
    Synced,
}

/// The state that an exporter starts from.
pub struct LoadedState {
    /// Its content.
    pub state: SavedState,
    /// How it relates to what has been shown.
    pub continuity: Continuity,
}

/// This exporter's file in a state directory.
pub struct StateStore {
    directory: Option<PathBuf>,
    owner: OwnerRecord,
    boot_id: String,
    /// `None` until the directory can be used.
    locked_file: Option<LockedStateFile>,
    /// `None` while the file does not have the current records, so that the next save must be complete.
    journal: Option<Journal>,
    /// The owner that is written in `journal`.
    saved_owner: Option<OwnerRecord>,
    /// Whether the disk is known to have a first line that says that this boot can have unsynced saves.
    is_boot_id_synced: bool,
}

impl StateStore {
    /// Creates a store for `owner`, without any system call.
    pub fn new(directory: Option<PathBuf>, owner: OwnerRecord) -> StateStore {
        StateStore {
            directory,
            owner,
            boot_id: String::new(),
            locked_file: None,
            journal: None,
            saved_owner: None,
            is_boot_id_synced: false,
        }
    }

    /// Sets the owner that the next save writes.
    pub fn set_owner(&mut self, owner: OwnerRecord) {
        self.owner = owner;
    }

    /// Locks this exporter's file and loads the state. Returns `None` at the first start, after checking that the
    /// directory is writable. The continuity is `Unknown` if another boot has left unsynced saves, and `Replayable` if
    /// permissions have changed since the last write. Keeps its own file open for appending, unless that has version 1
    /// or the continuity is `Unknown`.
    pub fn load_state(&mut self) -> Result<Option<LoadedState>, Error> {
        self.boot_id = read_boot_id();
        let locked_file = self.acquire_file()?;
        let own_path = locked_file.path.clone();
        let Some(path) = locked_file.initial_path.clone() else {
            // Without a way to save, every start would look like the first.
            return create_temporary_file(&own_path)
                .and_then(|(_, temporary_path)| fs::remove_file(temporary_path))
                .map(|()| None)
                .map_err(|source| self.create_write_error(source));
        };
        let read_file = || {
            let file = create_private_options().read(true).open(&path)?;
            Ok((file.metadata()?, read_state(BufReader::new(file))?))
        };
        let (metadata, mut state) =
            read_file().map_err(|source| Error::Read { path: path.clone(), source })?;
        let continuity = match &state.unsynced_boot_id {
            Some(boot_id) if *boot_id != self.boot_id => Continuity::Unknown,
            _ if has_permissions_changed(&metadata, &path) => Continuity::Replayable,
            _ => Continuity::Exact,
        };
        if let Some(index) =
            state.index.take().filter(|_| path == own_path && continuity != Continuity::Unknown)
            && let Ok(file) = create_private_options().read(true).write(true).open(&path)
        {
            self.journal = Some(Journal { file, index });
            self.saved_owner = Some(state.owner.clone());
            self.is_boot_id_synced = state.unsynced_boot_id.is_some();
        }
        Ok(Some(LoadedState { state, continuity }))
    }

    /// Whether the next batch must have every record, because the file does not have the current ones.
    pub fn needs_all_records(&self) -> bool {
        self.journal.is_none()
    }

    /// Whether a save would write something even for an empty batch.
    pub fn has_pending_writes(&self) -> bool {
        self.needs_all_records() || !self.is_boot_id_synced || self.saved_owner.as_ref() != Some(&self.owner)
    }

    /// Saves `batch`. After a failure, the next batch must have every record. A failed write also empties the file,
    /// because it is now behind what will be shown.
    pub fn save_changes(&mut self, batch: &ChangeBatch, durability: Durability) -> Result<(), Error> {
        if self.journal.as_ref().is_some_and(Journal::is_deleted) {
            self.release_invalid_lock();
        }
        let path = self.acquire_file().map(|locked_file| locked_file.path.clone());
        let path = path.inspect_err(|_| self.journal = None)?;
        self.write_changes(&path, batch, durability).map_err(|source| {
            self.journal = None;
            invalidate_file(&path);
            self.release_invalid_lock();
            self.create_write_error(source)
        })
    }

    /// Makes the next save create the directory and the lock file again if the lock is not held or its file is missing.
    fn release_invalid_lock(&mut self) {
        self.locked_file.take_if(|locked_file| !locked_file.is_lock_valid());
    }

    /// Appends and commits `batch`. Writes a new file and renames it to `path` if there is no journal, the journal is
    /// deleted or needs compaction, or the owner has changed. Syncs the file if `durability` is `Synced` or
    /// `is_boot_id_synced` is false.
    fn write_changes(&mut self, path: &Path, batch: &ChangeBatch, durability: Durability) -> io::Result<()> {
        let must_sync = durability == Durability::Synced || !self.is_boot_id_synced;
        let (mut journal, is_new_file) = match self.journal.take() {
            Some(journal) => (journal, false),
            None => (Journal::create(create_temporary_file(path)?.0, &self.owner)?, true),
        };
        journal.append_batch(batch)?;
        let must_rewrite = !is_new_file
            && (journal.needs_compaction()
                || self.saved_owner.as_ref() != Some(&self.owner)
                || journal.is_deleted());
        if must_rewrite {
            let mut compacted = Journal::create(create_temporary_file(path)?.0, &self.owner)?;
            compacted.copy_records(&journal)?;
            journal = compacted;
        }
        if durability == Durability::Synced {
            // The records must reach the disk before the first line says that they have.
            journal.file.sync_data()?;
        }
        journal.write_commit_record((durability == Durability::Cached).then_some(&self.boot_id))?;
        if must_sync {
            journal.file.sync_data()?;
        }
        if is_new_file || must_rewrite {
            fs::rename(path.with_extension("tmp"), path)?;
            if must_sync && let Some(directory) = &self.directory {
                // Some file systems cannot sync a directory.
                _ = File::open(directory).and_then(|directory| directory.sync_all());
            }
            self.saved_owner = Some(self.owner.clone());
        }
        self.is_boot_id_synced = durability == Durability::Cached;
        self.journal = Some(journal);
        Ok(())
    }

    /// Returns this exporter's locked file, which is selected and locked first if necessary.
    fn acquire_file(&mut self) -> Result<&LockedStateFile, Error> {
        let directory = self.directory.as_ref().ok_or(Error::NoDirectory)?;
        let locked_file = match self.locked_file.take() {
            Some(locked_file) => locked_file,
            None => LockedStateFile::acquire_lock(directory, &self.owner)
                .map_err(|source| self.create_write_error(source))?,
        };
        Ok(self.locked_file.insert(locked_file))
    }

    fn create_write_error(&self, source: io::Error) -> Error {
        Error::Write { directory: self.directory.clone().unwrap_or_default(), source }
    }
}

/// Whether the permissions or owner of the state file at `path`, or of its directory, changed after its last write.
///
/// That is the only trace that a run with a read-only state directory leaves.
fn has_permissions_changed(metadata: &Metadata, path: &Path) -> bool {
    let get_change_time = |metadata: &Metadata| (metadata.ctime(), metadata.ctime_nsec());
    let get_write_time = |metadata: &Metadata| (metadata.mtime(), metadata.mtime_nsec());
    let Some(directory) = path.parent().and_then(|directory| directory.metadata().ok()) else { return false };
    // A rename into place changes the file's status and the directory's entries at the same time.
    let last_write_time = get_write_time(metadata).max(get_write_time(&directory));
    get_change_time(metadata).max(get_change_time(&directory)) > last_write_time
}

/// Creates the file that is renamed to `path` once it is complete.
fn create_temporary_file(path: &Path) -> io::Result<(File, PathBuf)> {
    let temporary_path = path.with_extension("tmp");
    _ = fs::remove_file(&temporary_path);
    let file = create_private_options().read(true).write(true).create_new(true).open(&temporary_path)?;
    Ok((file, temporary_path))
}

/// Replaces the state at `path` with an empty file, which needs no disk space.
///
/// An empty file makes the next start reset the counters, whereas a missing one would be a first start.
fn invalidate_file(path: &Path) {
    _ = fs::remove_file(path.with_extension("tmp"));
    let truncate = || create_private_options().write(true).create(true).truncate(true).open(path);
    if truncate().is_err() && fs::remove_file(path).is_ok() {
        _ = truncate();
    }
}
