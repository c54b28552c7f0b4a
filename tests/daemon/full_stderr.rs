//! A stderr pipe that nothing reads.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use tempfile::tempdir;

use crate::fixtures::{EXIT_LINES, START_LINE};
use crate::support::{Daemon, append_bytes, format_pauses};

/// Creates a named pipe at `path` and fills it. It stays full while the returned file is open.
fn create_full_pipe(path: &Path) -> File {
    mkfifoat(CWD, path, Mode::RWXU).unwrap();
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    let mut pipe = File::options().read(true).write(true).custom_flags(flags).open(path).unwrap();
    while pipe.write(&[b'\n'; 4096]).is_ok() {}
    pipe
}

#[test]
fn full_stderr_pipe_blocks_neither_endpoints_nor_polls_nor_sigterm() {
    // Their exit lines exceed the log queue of 1 MiB.
    const RUN_COUNT: usize = 15_000;
    let root = tempdir().unwrap();
    let pipe_path = root.path().join("stderr");
    let _pipe = create_full_pipe(&pipe_path);
    let stderr = File::options().write(true).open(&pipe_path).unwrap();
    let mut daemon = Daemon::spawn_with_stderr(Daemon::create_command(root.path()).arg("gc.log"), stderr);
    daemon.wait_until_ready();

    let run_text = [START_LINE, &format_pauses(0..1), EXIT_LINES].concat();
    append_bytes(root.path().join("gc.log"), run_text.repeat(RUN_COUNT));
    let metrics = daemon.wait_until("gclog_jvm_exits_total", RUN_COUNT as f64);
    assert!(metrics.sum(r#"gclog_exporter_limit_hits_total{limit="log_lines"}"#) > 0.0);
    daemon.assert_endpoints_respond();
    daemon.assert_prompt_termination();
}
