//! Loads the recorded logs, and collects a parser's events.

use std::path::{Path, PathBuf};

use gc_exporter::event::{Event, ExitReason, Sink};
use gc_exporter::parser::Parser;

use crate::support::{Metrics, get_data_path, run_report};

/// The timestamp that the tests give to each line of a container log.
pub const CONTAINER_TIMESTAMP: &str = "2027-01-02T17:14:19.458123456Z";

/// A sink that keeps each event as its `Debug` text.
#[derive(Debug, Default, PartialEq)]
pub struct EventLog {
    pub events: Vec<String>,
    pub exit_reasons: Vec<ExitReason>,
}

impl Sink for EventLog {
    fn handle_event(&mut self, event: Event<'_>) {
        if let Event::JvmExit(_, reason) = event {
            self.exit_reasons.push(reason);
        }
        self.events.push(format!("{event:?}"));
    }
}

impl EventLog {
    /// Counts the events whose `Debug` text starts with `prefix`.
    pub fn count_events(&self, prefix: &str) -> usize {
        self.events.iter().filter(|event| event.starts_with(prefix)).count()
    }

    pub fn count_heap_exhausted_failures(&self) -> usize {
        self.events
            .iter()
            .filter(|event| event.starts_with("Failure") && event.contains("HeapExhausted"))
            .count()
    }
}

/// Feeds `log` to a new parser, and returns the parser with its events.
pub fn feed_log(log: impl AsRef<[u8]>) -> (Parser, EventLog) {
    let mut parser = Parser::default();
    let mut events = EventLog::default();
    parser.parse_chunk(log.as_ref(), &mut events);
    (parser, events)
}

/// Returns the events of `log` up to and including those of [`Parser::end_run`].
pub fn parse_ended_run(log: impl AsRef<[u8]>) -> EventLog {
    let (mut parser, mut events) = feed_log(log);
    parser.end_run(&mut events);
    events
}

/// Returns the metrics that the `report` command gives for a file with the content `log`.
pub fn report_text(log: impl AsRef<[u8]>) -> Metrics {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    run_report(&file)
}

fn list_directory(name: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(get_data_path(name)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Returns the directory of each case in `tests/data/logs`.
pub fn list_cases() -> Vec<PathBuf> {
    let cases = list_directory("logs");
    assert!(cases.len() > 20);
    cases
}

/// Reads the first file of a case, given by name or by path.
pub fn read_case(case: impl AsRef<Path>) -> String {
    let read_file = |name| std::fs::read_to_string(get_data_path("logs").join(&case).join(name));
    read_file("gc.log").or_else(|_| read_file("gc.log.0")).unwrap()
}

/// Returns the name and text of each log in `tests/data/exits` whose name starts with `prefix`.
pub fn read_exit_logs(prefix: &str) -> Vec<(String, String)> {
    let mut logs = Vec::new();
    for path in list_directory("exits") {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        if name.starts_with(prefix) && name.ends_with(".log") {
            logs.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    assert!(!logs.is_empty(), "no log in tests/data/exits starts with {prefix}");
    logs
}

/// Encodes `text` as UTF-16 with a byte-order mark. `to_bytes` selects the byte order.
pub fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

/// Formats a young pause of a unified log that ends at `uptime_seconds`.
pub fn format_young_pause(uptime_seconds: u32, gc_id: u32) -> String {
    format!("[{uptime_seconds}.000s] GC({gc_id}) Pause Young (Allocation Failure) 9M->1M(96M) 1.000ms\n")
}

pub fn restore_from_json(parser: &Parser) -> Parser {
    let json = serde_json::to_string(&parser.to_record()).unwrap();
    Parser::from_record(serde_json::from_str(&json).unwrap())
}
