//! Loads arbitrary bytes as a state file, and as the records in a file of each format version with a valid checksum.
//!
//! Each restored target then parses some lines, and is encoded and saved. No path in the input is accessed.

#![no_main]

use std::sync::Arc;

use gc_exporter::config::MetricsConfig;
use gc_exporter::engine::target::{PollContext, PollOptions, Target};
use gc_exporter::metrics::{Encoding, Exposition, LabeledSnapshot};
use gc_exporter::state::schema::entry::SavedTarget;
use gc_exporter::state::{ChangeBatch, read_state};
use gc_exporter::tail::TargetId;
use serde_json::json;

/// The end of an unterminated line, a unified pause and a legacy pause.
const LOG_LINES: &[u8] =
    b"1ms\n[9.0s] GC(9) Pause Full (System.gc()) 9M->1M(96M) 1.0ms\n9.1: [GC 2K->1K(3K), 0.1 secs]\n";
/// The length of the first line of format version 2, without its newline.
const COMMIT_LINE_WIDTH: usize = 191;

fn encode_version_1_state(records: &[u8]) -> Vec<u8> {
    let header = json!({"format": "gc-exporter-state", "version": 1, "listen_address": "", "sources": []});
    let content = [format!("{header}\n").as_bytes(), records.trim_ascii_end(), b"\n"].concat();
    let trailer = json!({"crc32": crc32fast::hash(&content)});
    [content, format!("{trailer}\n").into_bytes()].concat()
}

fn encode_version_2_state(records: &[u8]) -> Vec<u8> {
    let owner = json!({"listen_address": "", "patterns": []});
    let content = [format!("{owner}\n").as_bytes(), records].concat();
    let checksum = crc32fast::hash(&content);
    let commit =
        json!({"format": "gc-exporter-state", "version": 2, "length": content.len(), "crc32": checksum});
    [format!("{:COMMIT_LINE_WIDTH$}\n", commit.to_string()).into_bytes(), content].concat()
}

fn exercise_target(id: u64, saved: SavedTarget) {
    let metrics_config = MetricsConfig::default();
    let SavedTarget { mut identity, target, runs, checkpoints } = saved;
    let mut target = Target::from_records(TargetId(id), *target, runs, checkpoints, &metrics_config);
    let context = PollContext::for_live_logs(&metrics_config, Arc::default());
    let mut options =
        PollOptions { caller_inputs: None, byte_budget: 1, now: 1, discovery_time: 1, observer: None };
    target.read_stream_bytes(LOG_LINES, &context, &mut options);
    target.finish_logs(&context, &mut options);

    let labels = identity.label_sets.pop().unwrap_or_default();
    let snapshot =
        LabeledSnapshot::new(labels.into(), target.get_statistics().to_snapshot(1), &metrics_config);
    Exposition::new(Encoding::Protobuf, vec![snapshot], None).for_each(drop);
    let mut batch = ChangeBatch::default();
    target.mark_all_unsaved();
    target.take_changes(|change| batch.add_change(id, &change));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for file in [bytes, &encode_version_1_state(bytes), &encode_version_2_state(bytes)] {
        for (id, saved) in read_state(file).map_or_default(|state| state.targets) {
            exercise_target(id, saved);
        }
    }
});
