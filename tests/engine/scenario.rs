//! A temporary directory with logs, and an engine that tails them.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use crate::support::{Metrics, SyncEngine, append_bytes, read_stdout};

/// Which timestamps the lines of a log have.
#[derive(Clone, Copy, Debug)]
pub enum Decorations {
    Uptime,
    TimeAndUptime,
}

pub const ALL_DECORATIONS: [Decorations; 2] = [Decorations::Uptime, Decorations::TimeAndUptime];

/// Formats the lines of one G1 run, which pauses once a second.
#[derive(Clone, Copy)]
pub struct RunLog {
    pub decorations: Decorations,
    pub start_time: Timestamp,
    /// The duration of each pause, which tells this run's lines from those of another.
    pub pause_milliseconds: u32,
}

impl RunLog {
    /// Creates a run that started `age_seconds` ago.
    pub fn new(decorations: Decorations, age_seconds: i64, pause_milliseconds: u32) -> RunLog {
        let start_time = Timestamp::now() - SignedDuration::from_secs(age_seconds);
        RunLog { decorations, start_time, pause_milliseconds }
    }

    /// Returns the lines of the pauses with `gc_ids`, after the header if those begin at 0.
    pub fn format_lines(&self, gc_ids: Range<u32>) -> String {
        let header = (gc_ids.start == 0).then(|| self.format_line(0, "Using G1"));
        let pauses = gc_ids.map(|gc_id| {
            let duration = self.pause_milliseconds;
            let pause = format!("Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) {duration}.000ms");
            self.format_line(gc_id + 1, &format!("GC({gc_id}) {pause}"))
        });
        header.into_iter().chain(pauses).collect()
    }

    fn format_line(&self, uptime_seconds: u32, message: &str) -> String {
        let line = format!("[{uptime_seconds}.003s][info][gc] {message}\n");
        match self.decorations {
            Decorations::Uptime => line,
            Decorations::TimeAndUptime => {
                let time = self.start_time + SignedDuration::from_secs(uptime_seconds.into());
                format!("[{}]{line}", format!("{time:.3}").replace('Z', "+0000"))
            }
        }
    }
}

pub struct Scenario {
    directory: TempDir,
    state_directory: TempDir,
    pattern: String,
    /// `None` until the first scrape, and after [`Scenario::stop_engine`].
    engine: Option<SyncEngine>,
}

impl Scenario {
    /// Creates a scenario whose engine tails `pattern`, which is relative to its directory.
    pub fn new(pattern: &str) -> Scenario {
        let create_directory = || tempfile::tempdir().unwrap();
        Scenario {
            directory: create_directory(),
            state_directory: create_directory(),
            pattern: pattern.to_owned(),
            engine: None,
        }
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn append_text(&self, name: &str, text: &str) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        append_bytes(path, text);
    }

    pub fn run_shell(&self, script: &str) {
        read_stdout(Command::new("sh").current_dir(&self.directory).args(["-ec", script]));
    }

    pub fn get_or_start_engine(&mut self) -> &mut SyncEngine {
        let pattern = self.get_path(&self.pattern);
        self.engine.get_or_insert_with(|| SyncEngine::with_log(pattern, self.state_directory.path()))
    }

    pub fn stop_engine(&mut self) {
        self.engine.take().unwrap().shut_down();
    }

    pub fn scrape(&mut self) -> Metrics {
        self.get_or_start_engine().scrape()
    }

    /// Scrapes, and returns the number of pauses of all targets.
    pub fn scrape_pause_count(&mut self) -> u32 {
        self.scrape().get_pause_count().unwrap_or(0.0) as u32
    }
}
