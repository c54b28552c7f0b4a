//! A simulated host: a PID namespace with a directory that every user can write, and its JVMs.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, Stdio};

use crate::support::{Daemon, Metrics, Process, create_jdk_command, read_stdout};

/// Is set to the host's directory in the namespace.
const DIRECTORY_VARIABLE: &str = "DISCOVER_TEST_DIRECTORY";
/// With these options, only `System.gc()` causes a pause.
const JVM_OPTIONS: &str = "-XX:+UseSerialGC -Xms128m -Xmx128m -Xint";
/// Hides all of `/tmp` but the working directory. JVMs name their files there by process id, so they would otherwise
/// take the attach sockets of another namespace's JVMs, and delete their performance counters.
const PRIVATE_TMP_SCRIPT: &str =
    r#"mount -t tmpfs none /tmp; mkdir -p "$PWD"; mount --no-canonicalize --rbind . "$PWD""#;
pub const AS_ROOT: &str = "";
pub const AS_APPLICATION_USER: &str = "setpriv --reuid 61001 --regid 61001 --clear-groups";
pub const AS_OTHER_USER: &str = "setpriv --reuid 61002 --regid 61002 --clear-groups";
/// The privileges of the systemd drop-in.
pub const AS_SERVICE: &str = "setpriv --reuid 61003 --regid 61003 --clear-groups \
    --inh-caps +dac_read_search,+sys_ptrace --ambient-caps +dac_read_search,+sys_ptrace";

/// Its directory has `OnDemand.class`, `shop.jar`, `gc-exporter` and `jdks`.
pub struct Host(PathBuf);

/// Runs the calling test again as process 1 of a new namespace, and calls `test` there.
pub fn run_on_host(test: impl FnOnce(&Host)) {
    if let Some(directory) = std::env::var_os(DIRECTORY_VARIABLE) {
        let host = Host(directory.into());
        // Other users may be unable to search the directories above these.
        let binary = env!("CARGO_BIN_EXE_gc-exporter");
        host.run_script(&format!(
            "mkdir jdks; mount --bind \"$JDKS\" jdks; touch gc-exporter; mount --bind '{binary}' gc-exporter"
        ));
        host.run_script(PRIVATE_TMP_SCRIPT);
        return test(&host);
    }
    let directory = tempfile::tempdir().unwrap();
    fs::set_permissions(&directory, Permissions::from_mode(0o777)).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java/OnDemand.java");
    read_stdout(
        create_jdk_command(8, "javac")
            .arg("-J-XX:TieredStopAtLevel=1")
            .arg("-d")
            .arg(directory.path())
            .arg(source),
    );
    let jar_arguments = ["cfe", "shop.jar", "OnDemand", "OnDemand.class"];
    read_stdout(create_jdk_command(8, "jar").args(jar_arguments).current_dir(&directory));

    let mut command = Command::new("unshare");
    command.args(["--pid", "--kill-child", "--mount-proc"]).arg(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(DIRECTORY_VARIABLE, directory.path());
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{}", String::from_utf8_lossy(&output.stderr));
}

impl Host {
    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn create_shell_command(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(&self.0);
        command
    }

    pub fn run_script(&self, script: &str) -> String {
        read_stdout(&mut self.create_shell_command(script))
    }

    /// Starts a JVM of JDK `version` as `user`. `arguments` are shell words that include the program.
    pub fn start_jvm(&self, user: &str, version: u32, arguments: &str) -> Jvm {
        self.start_jvm_script(&format!("exec {user} {} {arguments}", self.format_java_command(version)))
    }

    pub fn format_java_command(&self, version: u32) -> String {
        format!("{}/jdks/{version}/bin/java {JVM_OPTIONS}", self.0.display())
    }

    /// Runs `script`, which executes `OnDemand`, and waits until that is ready.
    pub fn start_jvm_script(&self, script: &str) -> Jvm {
        let mut command = self.create_shell_command(script);
        let mut process =
            Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()));
        let stderr = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let mut jvm = Jvm { process, stderr };
        jvm.collect_garbage(0);
        jvm
    }

    /// Starts the daemon as `user` with the shell words `arguments`, and waits until it is ready.
    pub fn start_daemon(&self, user: &str, arguments: &str) -> Daemon {
        let script = format!(
            "exec {user} ./gc-exporter --state-dir state --web.listen-address 127.0.0.1:0 {arguments}"
        );
        let daemon = Daemon::spawn(&mut self.create_shell_command(&script));
        daemon.wait_until_ready();
        daemon
    }

    /// Runs `jcmd PID VM.log` for `jvm` with the shell words `arguments`.
    pub fn run_log_command(&self, jvm: &Jvm, arguments: &str) {
        self.run_script(&format!("jdks/21/bin/jcmd {} VM.log {arguments}", jvm.process.0.id()));
    }

    /// Returns the output of `check --discover` as `user`, with one space for each run of white space within a line.
    pub fn run_check(&self, user: &str) -> String {
        self.run_script(&format!("{user} ./gc-exporter check --discover 2>&1 | tr -s ' '"))
    }
}

/// A JVM that runs `OnDemand`. Dropping it sends SIGKILL.
pub struct Jvm {
    pub process: Process,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Jvm {
    pub fn collect_garbage(&mut self, pause_count: u32) {
        self.send_line(&pause_count.to_string());
    }

    pub fn send_line(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{line}").unwrap();
        let mut lines = self.stderr.by_ref().map(Result::unwrap).inspect(|line| eprintln!("JVM: {line}"));
        assert!(lines.any(|line| line == "done"), "the JVM has exited");
    }
}

/// Waits until the target `label` has `expected_count` pauses, and returns that scrape.
pub fn wait_for_pauses(daemon: &Daemon, label: &str, expected_count: u32) -> Metrics {
    daemon.wait_until(&format!("gclog_pause_seconds_count{{jvm=\"{label}\"}}"), expected_count.into())
}

/// Returns the `jvm` labels of a scrape, sorted.
pub fn list_labels(metrics: &Metrics) -> Vec<&str> {
    let mut labels: Vec<&str> =
        metrics.select("gclog_jvm_running").map(|(series, _)| series.split('"').nth(1).unwrap()).collect();
    labels.sort_unstable();
    labels
}
