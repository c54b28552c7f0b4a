//! The daemon on a file system that hangs or is full. These tests need `bindfs`, and the privilege to mount.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used)]

mod support;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use support::{Daemon, Process, append_bytes, format_pauses, read_stdout, wait_until};
use tempfile::tempdir;

const TIMEOUT_ERRORS: &str = r#"gclog_exporter_errors_total{kind="timeout"}"#;
const DISK_FULL_ERRORS: &str = r#"gclog_exporter_errors_total{kind="disk_full"}"#;
const LOCAL_PAUSES: &str = r#"gclog_pause_seconds_count{jvm="local.log"}"#;
const REMOTE_PAUSES: &str = r#"gclog_pause_seconds_count{jvm="mount/gc.log"}"#;

/// A mount point, which is unmounted when this is dropped.
struct MountPoint(PathBuf);

impl MountPoint {
    fn create_directory(path: PathBuf) -> MountPoint {
        fs::create_dir(&path).unwrap();
        MountPoint(path)
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        _ = Command::new("umount").args(["--lazy", "--no-canonicalize"]).arg(&self.0).status();
    }
}

/// A FUSE file system that shows the directory `backing` at `mount`. It hangs while its server is stopped.
struct FuseMount {
    server: Process,
    _mount_point: MountPoint,
}

impl FuseMount {
    /// Mounts it in `root`, with a `gc.log` of three pauses.
    fn new(root: &Path) -> FuseMount {
        fs::create_dir(root.join("backing")).unwrap();
        append_bytes(root.join("backing/gc.log"), format_pauses(0..3));
        let mount_point = MountPoint::create_directory(root.join("mount"));
        let mut command = Command::new("bindfs");
        command.args(["-f", "-o", "attr_timeout=0,entry_timeout=0,direct_io"]);
        let server = Process::spawn(command.arg(root.join("backing")).arg(&mount_point.0));
        let root_device = root.metadata().unwrap().dev();
        wait_until("the FUSE mount", || {
            mount_point.0.metadata().ok().filter(|stat| stat.dev() != root_device)
        });
        // The first close tells the kernel that the server has no flush operation. Until then, a process with an open
        // file cannot exit while the server is stopped.
        fs::read(root.join("mount/gc.log")).unwrap();
        FuseMount { server, _mount_point: mount_point }
    }

    fn suspend_server(&self) {
        self.server.send_signal(Signal::STOP);
    }

    fn resume_server(&self) {
        self.server.send_signal(Signal::CONT);
    }
}

#[test]
fn hung_source_blocks_no_other_and_is_read_again_after_it_recovers() {
    let root = tempdir().unwrap();
    let mount = FuseMount::new(root.path());
    let daemon = Daemon::start(root.path(), &["mount/gc.log", "local.log"]);
    daemon.wait_until(REMOTE_PAUSES, 3.0);

    mount.suspend_server();
    append_bytes(root.path().join("backing/gc.log"), format_pauses(3..5));
    daemon.wait_until(TIMEOUT_ERRORS, 1.0);
    daemon.assert_endpoints_respond();
    append_bytes(root.path().join("local.log"), format_pauses(0..7));
    let metrics = daemon.wait_until(LOCAL_PAUSES, 7.0);
    assert!(metrics.sum(REMOTE_PAUSES) >= 3.0);
    assert_eq!(metrics.sum("gclog_exporter_unreadable_files"), 1.0);
    daemon.wait_for_log_text("check its mount");
    for (path, expected) in [
        ("/", "check its mount"),
        ("/?jvm=local.log", "in 7 pauses"),
        ("/?jvm=mount/gc.log", "could not be read in time"),
    ] {
        let (_, page) = support::send_get_request(&daemon.address, path).unwrap();
        assert!(page.contains(expected), "expected {expected:?} in {path}");
    }

    mount.resume_server();
    daemon.wait_until(REMOTE_PAUSES, 5.0);
    assert_eq!(daemon.wait_until("gclog_exporter_unreadable_files", 0.0).sum(TIMEOUT_ERRORS), 1.0);
}

#[test]
fn sigterm_with_a_hung_source_saves_the_others_and_ends_the_process() {
    let root = tempdir().unwrap();
    let mount = FuseMount::new(root.path());
    let arguments = ["mount/gc.log", "local.log"];
    let mut daemon = Daemon::start(root.path(), &arguments);
    daemon.wait_until(REMOTE_PAUSES, 3.0);
    mount.suspend_server();
    append_bytes(root.path().join("local.log"), format_pauses(0..7));
    daemon.assert_prompt_termination();

    // Only the state has the local pauses now.
    fs::write(root.path().join("local.log"), "").unwrap();
    mount.resume_server();
    let daemon = Daemon::start(root.path(), &arguments);
    assert_eq!(daemon.wait_until(REMOTE_PAUSES, 3.0).sum(LOCAL_PAUSES), 7.0);
}

#[test]
fn source_that_hangs_at_the_start_prevents_neither_readiness_nor_a_reload() {
    let root = tempdir().unwrap();
    let mount = FuseMount::new(root.path());
    append_bytes(root.path().join("local.log"), format_pauses(0..7));
    mount.suspend_server();
    let mut daemon = Daemon::start(root.path(), &["mount/gc.log", "local.log"]);
    daemon.wait_until(LOCAL_PAUSES, 7.0);
    daemon.process.send_signal(Signal::HUP);
    daemon.wait_for_log_text("reloaded");
    append_bytes(root.path().join("local.log"), format_pauses(7..9));
    daemon.wait_until(LOCAL_PAUSES, 9.0);
    daemon.assert_prompt_termination();
}

#[test]
fn hung_state_directory_blocks_neither_scrapes_nor_sigterm() {
    let root = tempdir().unwrap();
    let mount = FuseMount::new(root.path());
    append_bytes(root.path().join("local.log"), format_pauses(0..3));
    let mut daemon = Daemon::start(root.path(), &["--state-dir", "mount/state", "local.log"]);
    daemon.wait_until(LOCAL_PAUSES, 3.0);
    mount.suspend_server();
    append_bytes(root.path().join("local.log"), format_pauses(3..5));
    daemon.wait_until(LOCAL_PAUSES, 5.0);
    daemon.assert_endpoints_respond();
    daemon.assert_prompt_termination();
}

#[test]
fn full_file_system_is_an_error_of_its_own_and_has_no_pause_in_progress() {
    let root = tempdir().unwrap();
    let mount_point = MountPoint::create_directory(root.path().join("mount"));
    read_stdout(Command::new("mount").args(["-t", "tmpfs", "-o", "size=64k", "tmpfs"]).arg(&mount_point.0));
    let mut log_file = File::create(root.path().join("mount/gc.log")).unwrap();
    let format_start_line = |id: u32| {
        format!("[{id}.990s][info][gc,start] GC({id}) Pause Young (Normal) (G1 Evacuation Pause)\n")
    };
    let text: String = (0..3).map(|id| format_start_line(id) + &format_pauses(id..id + 1)).collect();
    log_file.write_all((text + &format_start_line(3)).as_bytes()).unwrap();
    let daemon = Daemon::start(root.path(), &["mount/gc.log"]);
    assert!(daemon.wait_until(REMOTE_PAUSES, 3.0).sum("gclog_current_pause_seconds") > 0.0);

    let filler_path = root.path().join("mount/filler");
    fs::write(&filler_path, vec![0; 1 << 20]).unwrap_err();
    daemon.wait_until("gclog_current_pause_seconds", 0.0);
    assert_eq!(daemon.wait_until(DISK_FULL_ERRORS, 1.0).sum("gclog_jvm_running"), 1.0);
    daemon.wait_for_log_text("the file system is full");

    // The end of the pause was never logged, so free space alone does not resume it.
    fs::remove_file(&filler_path).unwrap();
    assert_eq!(daemon.scrape().sum("gclog_current_pause_seconds"), 0.0);
    log_file.write_all(format_pauses(9..10).as_bytes()).unwrap();
    assert_eq!(daemon.wait_until(REMOTE_PAUSES, 4.0).sum(DISK_FULL_ERRORS), 1.0);
}
