//! A temporary directory with logs, a configuration and a state directory.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gc_exporter::config::Flags;
use tempfile::TempDir;

use crate::support::{SyncEngine, append_bytes, format_pauses, write_config};

/// A configuration whose only source is `gc.log`.
pub const SINGLE_LOG_CONFIG: &str = "sources: [{log: gc.log}]";
/// The first line of a JVM's log.
pub const JVM_START_LINE: &str = "[0.004s][info][gc] Using G1\n";

pub struct StateFixture {
    directory: TempDir,
}

impl StateFixture {
    pub fn new() -> StateFixture {
        StateFixture { directory: tempfile::tempdir().unwrap() }
    }

    pub fn get_directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.get_directory().join(name)
    }

    /// Returns the path of the first exporter's state file.
    pub fn get_state_path(&self) -> PathBuf {
        self.get_path("state/state.json")
    }

    pub fn read_state_file(&self) -> String {
        fs::read_to_string(self.get_state_path()).unwrap()
    }

    pub fn write_state_file(&self, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.get_path("state")).unwrap();
        fs::write(self.get_state_path(), content).unwrap();
    }

    /// Appends one pause for each of `gc_ids` to the file `name`.
    pub fn append_pauses(&self, name: &str, gc_ids: Range<u32>) {
        append_bytes(self.get_path(name), format_pauses(gc_ids));
    }

    pub fn rename_file(&self, old_name: &str, new_name: &str) {
        fs::rename(self.get_path(old_name), self.get_path(new_name)).unwrap();
    }

    pub fn delete_file(&self, name: &str) {
        fs::remove_file(self.get_path(name)).unwrap();
    }

    /// Starts an engine with the configuration `yaml` and the default listen address.
    pub fn start_engine(&self, yaml: &str) -> SyncEngine {
        SyncEngine::with_config(self.get_directory(), yaml)
    }

    /// Starts an engine that identifies itself by `listen_address`. It opens no socket.
    pub fn start_engine_with_address(&self, yaml: &str, listen_address: &str) -> SyncEngine {
        let flags = write_config(self.get_directory(), yaml);
        SyncEngine::with_flags(&Flags { listen_address: Some(listen_address.to_owned()), ..flags })
    }

    /// Starts an engine for `gc.log`, scrapes it and kills it. Returns the pause count of the scrape.
    pub fn count_pauses_after_restart(&self) -> f64 {
        self.start_engine(SINGLE_LOG_CONFIG).scrape().get_pause_count().unwrap()
    }
}
