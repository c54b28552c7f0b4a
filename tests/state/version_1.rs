//! Loads the cases that `tests/data/state/generate-version-1` has recorded, and recreates their files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fixture::StateFixture;
use crate::support::{Metrics, append_bytes, get_data_path};

/// The directory of the logs in the recorded files.
const RECORDED_DIRECTORY: &str = "/var/log/app";

/// The configuration and the input files of one recorded state file.
#[derive(Deserialize)]
pub struct RecordedCase {
    #[serde(skip)]
    pub name: String,
    pub config: String,
    files: Vec<InputFile>,
}

/// A file that had the bytes `start..saved_end` of `source` when the state was saved, and then grows to `end`.
#[derive(Deserialize)]
struct InputFile {
    name: String,
    source: String,
    start: usize,
    saved_end: usize,
    end: usize,
}

/// Whether the logs still have the inodes that the state file records.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogInodes {
    /// They do, as after an upgrade in place.
    Unchanged,
    /// They do not, as after the logs and the state were copied to another volume.
    Changed,
}

impl RecordedCase {
    pub fn load_all() -> BTreeMap<String, RecordedCase> {
        let manifest = fs::read(get_data_path("state/version-1/cases.json")).unwrap();
        let mut cases: BTreeMap<String, RecordedCase> = serde_json::from_slice(&manifest).unwrap();
        cases.iter_mut().for_each(|(name, case)| case.name.clone_from(name));
        cases
    }

    pub fn from_name(name: &str) -> RecordedCase {
        RecordedCase::load_all().remove(name).unwrap()
    }

    /// Writes the input files as they were when the state was saved.
    pub fn write_saved_bytes(&self, fixture: &StateFixture) {
        for file in &self.files {
            let source = fs::read(get_data_path(&file.source)).unwrap();
            write_file(&fixture.get_path(&file.name), &source[file.start..file.saved_end]);
        }
    }

    /// Appends the bytes that were written after the state was saved.
    pub fn append_remaining_bytes(&self, fixture: &StateFixture) {
        for file in self.files.iter().filter(|file| file.saved_end < file.end) {
            let source = fs::read(get_data_path(&file.source)).unwrap();
            append_bytes(fixture.get_path(&file.name), &source[file.saved_end..file.end]);
        }
    }

    /// Returns the header and the targets of the state file, for the input files in `fixture`.
    pub fn read_state_records(&self, fixture: &StateFixture, inodes: LogInodes) -> Vec<Value> {
        let state = self.read_recorded_file("state", fixture);
        let mut records: Vec<Value> = state.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        // The last line is the checksum.
        records.pop();
        if inodes == LogInodes::Unchanged {
            let logs = records[1]["jvm"]["logs"].as_array_mut().unwrap();
            for mark in logs.iter_mut().flat_map(|log| log["follower"]["marks"].as_array_mut().unwrap()) {
                // The generator replaces each inode number with the index of its file.
                let file_index = usize::deserialize(&mark["stat"]["inode"]["number"]).unwrap();
                mark["stat"] = read_stat_record(&fixture.get_path(&self.files[file_index].name));
            }
        }
        // A profile is identified by its modification time and the checksum of its path.
        if let Some(version) = records[1].pointer_mut("/jvm/callers/profiles/marks/0/version") {
            let path = fixture.get_path("app.collapsed");
            version["modified"] = read_stat_record(&path)["modified"].take();
            version["name"] = crc32fast::hash(path.as_os_str().as_encoded_bytes()).into();
        }
        records
    }

    /// Returns the counters that were shown when the state was saved, without the histograms' buckets.
    pub fn read_saved_counters(&self, fixture: &StateFixture) -> Metrics {
        Metrics::parse(&self.read_recorded_file("prom", fixture))
    }

    fn read_recorded_file(&self, extension: &str, fixture: &StateFixture) -> String {
        let path = get_data_path(&format!("state/version-1/{}.{extension}", self.name));
        fs::read_to_string(path)
            .unwrap()
            .replace(RECORDED_DIRECTORY, fixture.get_directory().to_str().unwrap())
    }
}

/// Returns a version 1 state file with `records` and their checksum.
pub fn encode_state(records: &[Value]) -> String {
    let content: String = records.iter().map(|record| format!("{record}\n")).collect();
    format!("{content}{}\n", json!({"crc32": crc32fast::hash(content.as_bytes())}))
}

/// Writes `bytes` to `path`, and compresses them if its extension is `gz`.
pub fn write_file(path: &Path, bytes: &[u8]) {
    if path.extension().is_some_and(|extension| extension == "gz") {
        let mut encoder = GzEncoder::new(fs::File::create(path).unwrap(), Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap();
    } else {
        fs::write(path, bytes).unwrap();
    }
}

fn read_stat_record(path: &Path) -> Value {
    let to_nanos =
        |time: SystemTime| u64::try_from(time.duration_since(UNIX_EPOCH).unwrap().as_nanos()).unwrap();
    let metadata = path.metadata().unwrap();
    json!({
        "inode": {"device": metadata.dev(), "number": metadata.ino(), "born": metadata.created().ok().map(to_nanos)},
        "length": metadata.len(),
        "modified": to_nanos(metadata.modified().unwrap()),
    })
}
