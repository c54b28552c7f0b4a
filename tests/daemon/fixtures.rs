//! Log lines and file operations that several test modules use.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::{Daemon, wait_until};

pub const START_LINE: &str = "[0.005s][info][gc] Using G1\n";
pub const EXIT_LINES: &str = "[99.000s][info][gc,heap,exit] Heap\n\
    [99.000s][info][gc,heap,exit]  garbage-first heap   total 98304K, used 1024K\n";
pub const LONG_EXPLICIT_PAUSE_LINE: &str =
    "[9.000s][info][gc] GC(3) Pause Full (System.gc()) 9M->1M(96M) 1200.000ms\n";
/// One pause with a start line, which shows that the log has those, and the start of another.
pub const UNFINISHED_PAUSE_LINES: &str = "[8.000s][info][gc,start] GC(3) Pause Young (Normal) (G1 Evacuation Pause)\n\
    [8.010s][info][gc] GC(3) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) 10.000ms\n\
    [9.000s][info][gc,start] GC(4) Pause Young (Normal) (G1 Evacuation Pause)\n";

/// Creates a log with `text`, and returns it open for writing, as a JVM holds it. Dropping it is like the JVM's exit.
pub fn create_open_log(path: impl AsRef<Path>, text: &str) -> File {
    let mut file = File::create_new(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// Sets the modification time of `path` to `age` before now.
pub fn set_file_age(path: impl AsRef<Path>, age: Duration) {
    File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

/// Waits until `daemon` has an inotify watch on each of `paths`.
pub fn wait_until_watched(daemon: &Daemon, paths: &[impl AsRef<Path>]) {
    wait_until("an inotify watch on each path", || {
        let entries = fs::read_dir(format!("/proc/{}/fdinfo", daemon.process.0.id())).unwrap();
        let descriptor_info: String =
            entries.flatten().filter_map(|entry| fs::read_to_string(entry.path()).ok()).collect();
        let is_watched =
            |path: &Path| descriptor_info.contains(&format!(" ino:{:x} ", path.metadata().unwrap().ino()));
        paths.iter().all(|path| is_watched(path.as_ref())).then_some(())
    });
}
