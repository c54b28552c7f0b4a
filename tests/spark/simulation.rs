//! [`Simulation`], which writes a consistent event log and GC logs for an application that a test describes.
//!
//! Times are milliseconds since the application's start. Executor `N` starts at 1,000 and registers at 3,000.

use std::fmt::Write as _;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{create_exporter_command, read_stdout};

pub const APPLICATION_ID: &str = "app-20270104100000-0000";
pub const SECRET: &str = "hunter2";
const START_EPOCH_MILLIS: i64 = 1_799_056_800_000;
const JVM_START_MILLIS: i64 = 1000;
const END_MILLIS: i64 = 200_000;

/// How an executor's GC log ends.
#[derive(Clone, Copy, Default)]
pub enum LogEnd {
    #[default]
    ExitLines,
    /// Inside a pause that starts at this time.
    InPause(i64),
    Abrupt,
}

#[derive(Clone, Default)]
pub struct SimulatedExecutor {
    /// Relative to the simulation's directory. Empty for an executor without a log.
    pub log_path: String,
    pub pauses: Vec<Range<i64>>,
    /// The heap usage after each pause.
    pub used_mib: u32,
    /// The log's clock minus the driver's.
    pub clock_offset_millis: i64,
    pub lacks_wall_clock: bool,
    pub log_end: LogEnd,
    /// Entries that are added to `Executor Info`.
    pub info: Vec<(&'static str, Value)>,
}

impl SimulatedExecutor {
    pub fn format_log(&self, heap_mib: u32) -> String {
        let format_decorators = |millis: i64, tags: &str| {
            let uptime = format!("[{:.3}s][info][{tags}]", (millis - JVM_START_MILLIS) as f64 / 1000.0);
            let wall =
                jiff::Timestamp::from_millisecond(START_EPOCH_MILLIS + millis + self.clock_offset_millis)
                    .unwrap();
            if self.lacks_wall_clock {
                uptime
            } else {
                format!("[{}+0000]{uptime}", wall.strftime("%FT%T%.3f"))
            }
        };
        let mut text = format!("{} Using G1\n", format_decorators(JVM_START_MILLIS, "gc"));
        for (gc_id, pause) in self.pauses.iter().enumerate() {
            let sizes = format!("{}M->{}M({heap_mib}M)", self.used_mib + 100, self.used_mib);
            let title = format!("GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause)");
            writeln!(
                text,
                "{} {title} {sizes} {}.000ms",
                format_decorators(pause.end, "gc"),
                pause.end - pause.start
            )
            .unwrap();
        }
        match self.log_end {
            LogEnd::ExitLines => {
                let decorators = format_decorators(END_MILLIS, "gc,heap,exit");
                writeln!(
                    text,
                    "{decorators} Heap\n{decorators}  garbage-first heap   total 524288K, used 1658K"
                )
                .unwrap();
            }
            LogEnd::InPause(start) => {
                let decorators = format_decorators(start, "gc,start");
                writeln!(text, "{decorators} GC({}) Pause Full (G1 Compaction Pause)", self.pauses.len())
                    .unwrap();
            }
            LogEnd::Abrupt => {}
        }
        text
    }
}

pub struct Simulation {
    directory: TempDir,
    pub executors: Vec<SimulatedExecutor>,
    pub heap_mib: u32,
    pub core_count: u32,
    /// Entries that are added to `Spark Properties`.
    pub properties: Vec<(&'static str, &'static str)>,
    /// The events between the executors' registration and the application's end.
    pub events: Vec<Value>,
    next_task_id: u64,
}

impl Simulation {
    /// Creates an application without tasks, whose executors log in the standalone layout.
    pub fn new(executor_count: usize) -> Simulation {
        let create_executor = |id| SimulatedExecutor {
            log_path: format!("logs/{APPLICATION_ID}/{id}/gc.log"),
            used_mib: 20,
            ..SimulatedExecutor::default()
        };
        Simulation {
            directory: tempfile::tempdir().unwrap(),
            executors: (0..executor_count).map(create_executor).collect(),
            heap_mib: 1024,
            core_count: 1,
            properties: Vec::new(),
            events: Vec::new(),
            next_task_id: 0,
        }
    }

    /// Creates an application whose executors each run 20 tasks of stage 0, with one short pause of random length each.
    pub fn with_healthy_stage(executor_count: usize) -> Simulation {
        let mut simulation = Simulation::new(executor_count);
        let mut random = fastrand::Rng::with_seed(1);
        for executor_index in 0..executor_count {
            for launch in (0..20).map(|index| 4000 + index * 2000) {
                simulation.add_paused_task(0, executor_index, launch..launch + 2000, random.i64(5..40));
            }
        }
        simulation
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Adds a successful task with one pause of `paused_millis` in its middle.
    pub fn add_paused_task(
        &mut self,
        stage_id: u32,
        executor_index: usize,
        time: Range<i64>,
        paused_millis: i64,
    ) {
        let pause_start = (time.start + time.end - paused_millis) / 2;
        self.executors[executor_index].pauses.push(pause_start..pause_start + paused_millis);
        self.add_task(stage_id, executor_index, time, json!({"Reason": "Success"}));
    }

    /// Adds a task that ends for `reason`. Its `JVM GC Time` is its overlap with the pauses that have been added.
    pub fn add_task(&mut self, stage_id: u32, executor_index: usize, time: Range<i64>, reason: Value) {
        let pauses = self.executors[executor_index].pauses.iter();
        let gc_millis: i64 =
            pauses.map(|pause| (pause.end.min(time.end) - pause.start.max(time.start)).max(0)).sum();
        let metrics = (reason["Reason"] != "ExecutorLostFailure").then(|| json!({"JVM GC Time": gc_millis}));
        self.events.push(json!({
            "Event": "SparkListenerTaskEnd", "Stage ID": stage_id, "Stage Attempt ID": 0, "Task End Reason": reason,
            "Task Info": {
                "Task ID": self.next_task_id, "Executor ID": executor_index.to_string(),
                "Launch Time": START_EPOCH_MILLIS + time.start, "Finish Time": START_EPOCH_MILLIS + time.end,
            },
            "Task Metrics": metrics,
        }));
        self.next_task_id += 1;
    }

    /// Adds a task of stage 1 that is lost at the end of `time`, and the removal of its executor for `reason`.
    pub fn lose_executor(&mut self, executor_index: usize, time: Range<i64>, reason: &str, log_end: LogEnd) {
        self.add_task(
            1,
            executor_index,
            time.clone(),
            json!({"Reason": "ExecutorLostFailure", "Loss Reason": reason}),
        );
        self.events.push(json!({
            "Event": "SparkListenerExecutorRemoved", "Timestamp": START_EPOCH_MILLIS + time.end,
            "Executor ID": executor_index.to_string(), "Removed Reason": reason,
        }));
        self.executors[executor_index].log_end = log_end;
    }

    /// Adds the submission of a stage that reads a shuffle.
    pub fn submit_stage(&mut self, stage_id: u32, name: &str, task_count: u32, properties: Value) {
        self.events.push(json!({
            "Event": "SparkListenerStageSubmitted", "Properties": properties,
            "Stage Info": {
                "Stage ID": stage_id, "Stage Attempt ID": 0, "Stage Name": name, "Number of Tasks": task_count,
                "Parent IDs": [0], "Details": SECRET,
            },
        }));
    }

    pub fn format_event_log(&self) -> String {
        let mut properties =
            json!({"spark.executor.memory": format!("{}m", self.heap_mib), "spark.url": SECRET});
        for (key, value) in &self.properties {
            properties[key] = json!(value);
        }
        let mut events = vec![
            json!({"Event": "SparkListenerLogStart", "Spark Version": "4.0.1"}),
            json!({"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": properties, "System Properties": {"a": SECRET}}),
            json!({"Event": "SparkListenerApplicationStart", "App Name": "etl", "App ID": APPLICATION_ID, "Timestamp": START_EPOCH_MILLIS}),
        ];
        for (index, executor) in self.executors.iter().enumerate() {
            let mut info = json!({"Host": "worker", "Total Cores": self.core_count});
            for (key, value) in &executor.info {
                info[key] = value.clone();
            }
            events.push(json!({
                "Event": "SparkListenerExecutorAdded", "Timestamp": START_EPOCH_MILLIS + 3000,
                "Executor ID": index.to_string(), "Executor Info": info,
            }));
        }
        events.extend(self.events.iter().cloned());
        events.push(
            json!({"Event": "SparkListenerApplicationEnd", "Timestamp": START_EPOCH_MILLIS + END_MILLIS}),
        );
        events.iter().map(|event| format!("{event}\n")).collect()
    }

    /// Writes `content` to `name` in the simulation's directory, and creates the parent directories.
    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes the GC logs and the event log `events`. Returns a command that reports on `logs` and `events_path`.
    pub fn build_command(&self, events_path: impl AsRef<Path>) -> Command {
        for executor in self.executors.iter().filter(|executor| !executor.log_path.is_empty()) {
            self.write_file(&executor.log_path, executor.format_log(self.heap_mib));
        }
        self.write_file("events", self.format_event_log());
        let mut command = create_exporter_command();
        command
            .current_dir(&self.directory)
            .args(["report", "logs", "--spark-events"])
            .arg(events_path.as_ref());
        command
    }

    /// Returns the `spark` key of the JSON report.
    pub fn run_report(&self) -> Value {
        read_spark_json(&mut self.build_command("events"))
    }
}

/// Runs `command` with `--format json`, and returns the `spark` key.
pub fn read_spark_json(command: &mut Command) -> Value {
    serde_json::from_str::<Value>(&read_stdout(command.args(["--format", "json"]))).unwrap()["spark"].take()
}

/// Returns the value of `key` in each element of the array `list`.
pub fn collect_field(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|element| element[key].clone()).collect()
}

/// Asserts that one note of `report` contains all of `expected_substrings`.
#[track_caller]
pub fn assert_has_note(report: &Value, expected_substrings: &[&str]) {
    let is_expected =
        |note: &Value| expected_substrings.iter().all(|text| note.as_str().unwrap().contains(text));
    assert!(
        report["notes"].as_array().unwrap().iter().any(is_expected),
        "{expected_substrings:?}: {:#}",
        report["notes"]
    );
}
