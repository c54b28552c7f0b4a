//! Runs a real Prometheus server on a loopback address, and queries it.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Process, find_free_address, send_get_request, wait_until};

/// A running server. Dropping it kills the process and then deletes its data directory.
pub struct Prometheus {
    _process: Process,
    pub address: String,
    _directory: TempDir,
}

impl Prometheus {
    /// Starts a server that scrapes `target` every 500 ms, and waits until it is ready.
    ///
    /// `job` has further keys of the scrape configuration, in YAML's flow style.
    pub fn start(target: &str, job: &str, flags: &[&str]) -> Prometheus {
        let directory = TempDir::new().unwrap();
        let address = find_free_address();
        let job = format!(
            "{{job_name: gc, scrape_interval: 500ms, static_configs: [{{targets: ['{target}']}}], {job}}}"
        );
        std::fs::write(directory.path().join("prometheus.yml"), format!("scrape_configs: [{job}]")).unwrap();
        let mut command = Command::new("prometheus");
        command
            .current_dir(directory.path())
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        let process = Process::spawn(
            command.arg(format!("--web.listen-address={address}")).args(flags).stderr(Stdio::null()),
        );
        wait_until("Prometheus", || {
            send_get_request(&address, "/-/ready").filter(|(status, _)| *status == 200)
        });
        Prometheus { _process: process, address, _directory: directory }
    }

    /// Returns the value of the first series of the instant query `expression`, or `None` if it has no series.
    pub fn query(&self, expression: &str) -> Option<f64> {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("query", expression).finish();
        let (status, body) = send_get_request(&self.address, &format!("/api/v1/query?{query}"))?;
        assert_eq!(status, 200, "{expression}: {body}");
        serde_json::from_str::<serde_json::Value>(&body).unwrap()["data"]["result"][0]["value"][1]
            .as_str()?
            .parse()
            .ok()
    }

    /// Waits until the query `expression` has a value other than NaN, and returns that value.
    pub fn wait_until(&self, expression: &str) -> f64 {
        wait_until(expression, || self.query(expression).filter(|value| !value.is_nan()))
    }
}
