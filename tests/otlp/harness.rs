//! [`Scenario`]: a temporary directory with a GC log, in which daemons are started.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::receiver::MockReceiver;
use crate::support::{Daemon, append_bytes, format_pauses};

pub const FAILURE_COUNTER: &str = r#"gclog_exporter_errors_total{kind="otlp"}"#;
pub const SUCCESS_GAUGE: &str = "gclog_exporter_otlp_last_push_successful";

pub struct Scenario {
    directory: TempDir,
}

impl Scenario {
    /// Creates the directory, with three pauses in `gc.log`.
    pub fn new() -> Scenario {
        let scenario = Scenario { directory: TempDir::new().unwrap() };
        scenario.append_pauses(0..3);
        scenario
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn append_pauses(&self, gc_ids: std::ops::Range<u32>) {
        append_bytes(self.get_path("gc.log"), format_pauses(gc_ids));
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.get_path(name), contents).unwrap();
    }

    /// Writes `exporter.yaml`. An empty `url` turns the push off, and `sources` are list items in YAML's flow style.
    pub fn write_config(&self, url: &str, interval: &str, sources: &str) {
        let yaml = format!("otlp: {{endpoint: '{url}', interval: {interval}}}\nsources: [{sources}]");
        self.write_file("exporter.yaml", yaml);
    }

    pub fn create_command(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Command {
        let mut command = Daemon::create_command(self.directory.path());
        command.args(arguments).envs(variables.iter().copied());
        command
    }

    /// Starts a daemon, and waits until it is ready.
    pub fn start_daemon(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Daemon {
        let daemon = Daemon::spawn(&mut self.create_command(arguments, variables));
        daemon.wait_until_ready();
        daemon
    }

    /// Starts a daemon, and turns on an hourly push once it is ready, so that the first push has all of `sources`.
    pub fn start_pushing_when_ready(&self, receiver: &MockReceiver, sources: &str) -> Daemon {
        self.write_config("", "1h", sources);
        let daemon = self.start_daemon(&["--config", "exporter.yaml"], &[]);
        self.write_config(&receiver.get_url(), "1h", sources);
        daemon.process.send_signal(Signal::HUP);
        daemon
    }

    /// Starts a daemon that follows `gc.log`, and pushes to `receiver` after each `interval`.
    pub fn start_pushing(
        &self,
        receiver: &MockReceiver,
        interval: &str,
        variables: &[(&str, &str)],
    ) -> Daemon {
        self.start_daemon(
            &["gc.log", "--otlp.endpoint", &receiver.get_url(), "--otlp.interval", interval],
            variables,
        )
    }
}
