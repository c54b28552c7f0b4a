//! Helpers that the integration tests share. They run the binary, the engine, JVMs and Prometheus, and parse scrapes.
//!
//! A helper panics if it fails, and each child [`Process`] is killed when it is dropped.

// Each test binary uses only some of the helpers.
#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod daemon;
mod jvm;
mod metrics;
pub mod openj9;
mod prometheus;
mod sync_engine;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

pub use self::daemon::Daemon;
pub use self::jvm::{Workload, create_jdk_command};
pub use self::metrics::Metrics;
pub use self::prometheus::Prometheus;
pub use self::sync_engine::{SyncEngine, write_config};

/// The timeout of [`wait_until`] and of reading an HTTP response.
const WAIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Creates a command that runs the binary with an empty environment, so that no `GC_EXPORTER_*` variable affects it.
pub fn create_exporter_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gc-exporter"));
    command.env_clear();
    command
}

/// Returns the path of the file or directory `name` under `tests/data`.
pub fn get_data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// Runs a command that must succeed, and returns its stdout.
pub fn read_stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    assert!(status.success(), "{command:?} failed: {stdout}{}", String::from_utf8_lossy(&stderr));
    stdout
}

/// Runs `report --format prometheus` on `log`, and parses its output.
pub fn run_report(log: impl AsRef<Path>) -> Metrics {
    Metrics::parse(&read_stdout(
        create_exporter_command().args(["report", "--format", "prometheus"]).arg(log.as_ref()),
    ))
}

/// Appends `bytes` to the file at `path`, and creates that file if it does not exist.
pub fn append_bytes(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    std::fs::File::options().create(true).append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

/// Calls `poll` until it returns `Some`, and returns that value. Panics with `description` after [`WAIT_TIMEOUT`].
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start_time = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(
            start_time.elapsed() < WAIT_TIMEOUT,
            "timed out after {WAIT_TIMEOUT:?} waiting for {description}"
        );
        std::thread::sleep(Duration::from_millis(10) + start_time.elapsed() / 50);
    }
}

/// Returns a loopback address whose port is currently unused.
pub fn find_free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// Requests `path` over plain HTTP. Returns the status code and the body, or `None` if there is no valid response.
pub fn send_get_request(address: &str, path: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(address).ok()?;
    stream.set_read_timeout(Some(WAIT_TIMEOUT)).ok()?;
    // HTTP/1.0 keeps the body free of chunk headers.
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    Some((head.get(9..12)?.parse().ok()?, body.to_owned()))
}

/// A child process that is killed when this value is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Process {
        Process(command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")))
    }

    pub fn send_signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Formats one G1 young pause of 10 ms for each of `gc_ids`. Its uptime in seconds is its GC id plus 1.
pub fn format_pauses(gc_ids: std::ops::Range<u32>) -> String {
    gc_ids.map(|gc_id| {
        format!(
            "[{}.000s][info][gc] GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) 10.000ms\n",
            gc_id + 1
        )
    })
    .collect()
}
