//! Starts real JVMs that run `tests/java/Workload.java`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, Stdio};

use super::{Process, read_stdout};

/// Returns the command for a tool of JDK `version`, which is at `$JDKS/<version>`.
pub fn create_jdk_command(version: u32, tool: &str) -> Command {
    let root = PathBuf::from(
        std::env::var_os("JDKS")
            .expect("set JDKS to a directory that holds the JDKs as 8, 11, 17, 21 and 25"),
    );
    Command::new(root.join(version.to_string()).join("bin").join(tool))
}

/// A JVM that runs the workload. Dropping it sends SIGKILL.
pub struct Workload {
    pub process: Process,
    version: u32,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Workload {
    /// Compiles and starts the workload in `directory`. `flags` are the JVM's, and `arguments` the workload's.
    pub fn start(version: u32, directory: &Path, flags: &str, arguments: &str) -> Workload {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java/Workload.java");
        read_stdout(
            create_jdk_command(version, "javac")
                .arg("-J-XX:TieredStopAtLevel=1")
                .arg("-d")
                .arg(directory)
                .arg(source),
        );
        let mut java = create_jdk_command(version, "java");
        java.current_dir(directory).args(flags.split(' ')).args([
            "-XX:MaxDirectMemorySize=4m",
            "-cp",
            ".",
            "Workload",
        ]);
        let mut process = Process::spawn(
            java.args(arguments.split(' '))
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped()),
        );
        let stderr = BufReader::new(process.0.stderr.take().unwrap()).lines();
        Workload { process, version, stderr }
    }

    /// Waits until the workload has finished allocating.
    pub fn wait_until_idle(&mut self) {
        assert!(self.stderr.any(|line| line.unwrap() == "ready"), "the JVM ended early");
    }

    pub fn run_jcmd(&self, command: &str) -> String {
        read_stdout(
            create_jdk_command(self.version, "jcmd").arg(self.process.0.id().to_string()).arg(command),
        )
    }

    /// Returns the JVM's performance counters, which jstat also reads.
    pub fn read_counters(&self) -> BTreeMap<String, f64> {
        let parse_counter = |line: &str| {
            line.split_once('=').and_then(|(name, value)| Some((name.to_owned(), value.parse().ok()?)))
        };
        let output = self.run_jcmd("PerfCounter.print");
        let counters: BTreeMap<String, f64> = output.lines().filter_map(parse_counter).collect();
        assert!(!counters.is_empty(), "jcmd printed no counters: {output}");
        counters
    }

    /// Returns the JVM's own number of pauses, for a collector whose every pause is one invocation.
    pub fn read_pause_count(&self) -> f64 {
        let is_invocation_count =
            |name: &str| name.starts_with("sun.gc.collector.") && name.ends_with(".invocations");
        self.read_counters()
            .iter()
            .filter(|(name, _)| is_invocation_count(name))
            .map(|(_, count)| count)
            .sum()
    }

    /// Lets the JVM exit, and returns the workload's results of one `kind`, such as `mxbean` or `request`, by name.
    pub fn finish(mut self, kind: &str) -> BTreeMap<String, f64> {
        drop(self.process.0.stdin.take());
        let rows = self.stderr.by_ref().map(Result::unwrap).filter_map(|line| {
            let (name, value) = line.strip_prefix(kind)?.trim_start().split_once('\t')?;
            Some((name.to_owned(), value.parse().unwrap()))
        });
        let rows = rows.collect();
        assert!(self.process.0.wait().unwrap().success());
        rows
    }
}
