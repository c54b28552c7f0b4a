//! Runs the real daemon on a loopback address.

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::NamedTempFile;

use super::{Metrics, Process, create_exporter_command, find_free_address, send_get_request, wait_until};

/// The documented time from SIGTERM to the exit, without `linger`.
const MAX_TERMINATION_DURATION: Duration = Duration::from_secs(5);

/// A daemon process. Dropping it sends SIGKILL.
pub struct Daemon {
    pub process: Process,
    pub address: String,
    /// `None` if the test has given the daemon another stderr.
    stderr_file: Option<NamedTempFile>,
}

impl Daemon {
    /// Returns the command for a daemon that runs in `directory`, keeps its state there, and listens on any free port.
    pub fn create_command(directory: &Path) -> Command {
        let mut command = create_exporter_command();
        command.current_dir(directory).env("GC_EXPORTER_STATE_DIR", directory.join("state"));
        command.env("GC_EXPORTER_WEB_LISTEN_ADDRESS", "127.0.0.1:0");
        command
    }

    /// Starts a daemon and waits until it is ready.
    pub fn start(directory: &Path, arguments: &[&str]) -> Daemon {
        let daemon = Daemon::spawn(Daemon::create_command(directory).args(arguments));
        daemon.wait_until_ready();
        daemon
    }

    /// Starts a daemon and waits until it listens.
    pub fn spawn(command: &mut Command) -> Daemon {
        let stderr_file = NamedTempFile::new().unwrap();
        let process = Process::spawn(command.stderr(stderr_file.reopen().unwrap()));
        let mut daemon = Daemon { process, address: String::new(), stderr_file: Some(stderr_file) };
        daemon.address = wait_until("the daemon to listen", || {
            assert_eq!(daemon.process.0.try_wait().unwrap(), None, "{}", daemon.read_stderr());
            let stderr = daemon.read_stderr();
            let address = stderr.split_once("address")?.1.trim_start_matches(['=', '"', ':']);
            Some(address[..address.find([' ', '"'])?].to_owned())
        });
        daemon
    }

    /// Starts a daemon that logs to `stderr`, and does not wait for it.
    pub fn spawn_with_stderr(command: &mut Command, stderr: File) -> Daemon {
        let address = find_free_address();
        let process = Process::spawn(command.args(["--web.listen-address", &address]).stderr(stderr));
        Daemon { process, address, stderr_file: None }
    }

    pub fn wait_until_ready(&self) {
        wait_until("readiness", || {
            send_get_request(&self.address, "/-/ready").filter(|(status, _)| *status == 200)
        });
    }

    pub fn scrape(&self) -> Metrics {
        let (status, body) = send_get_request(&self.address, "/metrics")
            .unwrap_or_else(|| panic!("no response to /metrics: {}", self.read_stderr()));
        assert_eq!(status, 200);
        Metrics::parse(&body)
    }

    /// Scrapes until the sum of the series of `selector` is `expected_value`, and returns that scrape.
    pub fn wait_until(&self, selector: &str, expected_value: f64) -> Metrics {
        let mut previous_value = None;
        wait_until(&format!("{selector} to be {expected_value}"), || {
            let metrics = self.scrape();
            let value = metrics.get(selector);
            if value != previous_value {
                eprintln!("{selector} is {value:?}");
                previous_value = value;
            }
            (value == Some(expected_value)).then_some(metrics)
        })
    }

    /// Returns what the daemon has logged so far.
    pub fn read_stderr(&self) -> String {
        let bytes = self.stderr_file.as_ref().map_or_default(|file| std::fs::read(file.path()).unwrap());
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Waits until the daemon has logged `text`. Its log is written asynchronously.
    pub fn wait_for_log_text(&self, text: &str) {
        wait_until(&format!("{text:?} on stderr"), || self.read_stderr().contains(text).then_some(()));
    }

    #[track_caller]
    pub fn assert_endpoints_respond(&self) {
        for path in ["/-/healthy", "/-/ready", "/metrics", "/"] {
            assert_eq!(send_get_request(&self.address, path).map(|(status, _)| status), Some(200), "{path}");
        }
    }

    /// Sends SIGTERM and waits for the exit.
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.send_signal(Signal::TERM);
        wait_until("the daemon to exit", || self.process.0.try_wait().unwrap())
    }

    /// Asserts that SIGTERM ends the daemon with status 0 within [`MAX_TERMINATION_DURATION`].
    #[track_caller]
    pub fn assert_prompt_termination(&mut self) {
        let start_time = Instant::now();
        assert!(self.terminate().success());
        let duration = start_time.elapsed();
        assert!(duration < MAX_TERMINATION_DURATION, "the exit took {duration:?}");
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let stderr = self.read_stderr();
            let lines: Vec<&str> = stderr.lines().collect();
            eprintln!("the daemon's last lines:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
