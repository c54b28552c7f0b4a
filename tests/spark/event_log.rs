//! The codecs and layouts of event logs, and damaged ones.

use std::io::Write;

use gc_exporter::spark::parse_event_log;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use crate::simulation::{SECRET, Simulation, assert_has_note, read_spark_json};

const BLOCK_BYTES: usize = 700;

type Encoder = fn(&[u8]) -> Vec<u8>;
const ENCODERS: [(&str, Encoder); 5] = [
    ("plain", <[u8]>::to_vec),
    ("zstd", encode_zstd),
    ("lz4", encode_lz4),
    ("snappy", encode_snappy),
    ("gzip", encode_gzip),
];

fn encode_zstd(text: &[u8]) -> Vec<u8> {
    text.chunks(BLOCK_BYTES).flat_map(|block| compress_to_vec(block, CompressionLevel::Fastest)).collect()
}

fn encode_lz4(text: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    for block in text.chunks(BLOCK_BYTES) {
        let mut compressed = vec![0; lz4_flex::block::get_maximum_output_size(block.len())];
        let length = lz4_flex::block::compress_into(block, &mut compressed).unwrap();
        let checksum = twox_hash::XxHash32::oneshot(0x9747_b28c, block) & 0x0fff_ffff;
        output.extend(b"LZ4Block\x25");
        output.extend([length as u32, block.len() as u32, checksum].into_iter().flat_map(u32::to_le_bytes));
        output.extend(&compressed[..length]);
    }
    [output.as_slice(), b"LZ4Block\x15", &[0; 12]].concat()
}

fn encode_snappy(text: &[u8]) -> Vec<u8> {
    let mut output = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01".to_vec();
    for block in text.chunks(BLOCK_BYTES) {
        let compressed = snap::raw::Encoder::new().compress_vec(block).unwrap();
        output.extend((compressed.len() as u32).to_be_bytes());
        output.extend(compressed);
    }
    output
}

fn encode_gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn count_tasks(bytes: &[u8]) -> std::io::Result<usize> {
    let mut task_count = 0;
    parse_event_log(bytes, &mut |_| task_count += 1)?;
    Ok(task_count)
}

/// Runs a report on `events_path` that must exit with status 1, and returns its stderr.
fn read_error(simulation: &Simulation, events_path: &str) -> String {
    let output = simulation.build_command(events_path).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_codec_gives_same_report_as_plain_file() {
    let simulation = Simulation::with_healthy_stage(2);
    let expected = simulation.run_report();
    assert_eq!(expected["stages"][0]["tasks"], 40);
    for (name, encode) in ENCODERS {
        simulation.write_file(name, encode(simulation.format_event_log().as_bytes()));
        assert_eq!(read_spark_json(&mut simulation.build_command(name)), expected, "{name}");
    }
}

#[test]
fn truncation_at_any_offset_is_no_error_and_never_loses_earlier_tasks() {
    let text = Simulation::with_healthy_stage(1).format_event_log();
    for (name, encode) in ENCODERS {
        let bytes = encode(text.as_bytes());
        let lengths = (0..bytes.len()).step_by(7).chain([bytes.len()]);
        let task_counts: Vec<usize> = lengths.map(|length| count_tasks(&bytes[..length]).unwrap()).collect();
        assert!(task_counts.is_sorted(), "{name}: {task_counts:?}");
        assert!(task_counts[task_counts.len() * 3 / 4] > 0, "{name}: {task_counts:?}");
        assert_eq!(task_counts.last(), Some(&20), "{name}");
    }
}

#[test]
fn corrupt_bytes_never_yield_additional_tasks() {
    let text = Simulation::with_healthy_stage(1).format_event_log();
    let mut random = fastrand::Rng::with_seed(3);
    for (name, encode) in ENCODERS {
        let original = encode(text.as_bytes());
        for _ in 0..200 {
            let mut bytes = original.clone();
            bytes[random.usize(..original.len())] = random.u8(..);
            assert!(count_tasks(&bytes).unwrap_or(0) <= 20, "{name}");
        }
    }
}

#[test]
fn rolling_and_databricks_directories_are_read_in_order() {
    let simulation = Simulation::with_healthy_stage(2);
    let expected = simulation.run_report();
    let text = simulation.format_event_log();
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    for (index, part) in (1..).zip(lines.chunks(4)) {
        simulation.write_file(
            &format!("all/eventlog_v2_app/events_{index}_app.zstd"),
            encode_zstd(part.concat().as_bytes()),
        );
    }
    simulation.write_file("all/eventlog_v2_app/appstatus_app", "");
    simulation.write_file("all/eventlog_v2_app/.appstatus_app.crc", "crc");
    simulation
        .write_file("databricks/eventlog-2027-01-04--10-00.gz", encode_gzip(lines[..9].concat().as_bytes()));
    simulation.write_file("databricks/eventlog", lines[9..].concat());
    for path in ["all/eventlog_v2_app", "all", "databricks"] {
        assert_eq!(read_spark_json(&mut simulation.build_command(path)), expected, "{path}");
    }

    std::fs::remove_file(simulation.get_path("all/eventlog_v2_app/events_5_app.zstd")).unwrap();
    let report = read_spark_json(&mut simulation.build_command("all"));
    assert_eq!(report["stages"][0]["tasks"], 36);
    assert_has_note(&report, &["lacks 1 file"]);
}

#[test]
fn invalid_lines_and_cut_last_line_are_named_without_their_content() {
    let simulation = Simulation::with_healthy_stage(1);
    let invalid_line = json!({"Event": "SparkListenerTaskEnd", "Stage ID": SECRET});
    let text = format!("{invalid_line}\n{}", simulation.format_event_log());
    simulation.write_file("app.inprogress", &text[..text.len() - 20]);
    let report = read_spark_json(&mut simulation.build_command("app.inprogress"));

    assert_eq!(report["stages"][0]["tasks"], 20);
    for expected in ["Skipped 1 line", "cut short", "no ApplicationEnd"] {
        assert_has_note(&report, &[expected]);
    }
    assert!(!report.to_string().contains(SECRET));
}

#[test]
fn unused_event_beyond_line_limit_is_skipped_without_counting_as_invalid() {
    let long_line = format!("{{\"Event\":\"SQLExecutionStart\",\"plan\":\"{}\"}}\n", "x".repeat(65 << 20));
    let text = long_line + &Simulation::with_healthy_stage(1).format_event_log();
    let application = parse_event_log(text.as_bytes(), &mut |_| {}).unwrap();
    assert_eq!(application.gaps.invalid_line_count, 0);
    assert_eq!(application.name.as_deref(), Some("etl"));
}

#[test]
fn resubmitted_task_counts_once() {
    let mut simulation = Simulation::with_healthy_stage(1);
    let expected = simulation.run_report();
    let mut second_end = simulation.events[3].clone();
    second_end["Task End Reason"] = json!({"Reason": "Resubmitted"});
    simulation.events.push(second_end);
    assert_eq!(simulation.run_report(), expected);
}

#[test]
fn unusable_path_gives_error_with_fix() {
    let simulation = Simulation::with_healthy_stage(1);
    simulation.write_file("text", format!("password={SECRET}\n").repeat(500));
    simulation.write_file("app.lzf", "ZV\x01");
    simulation.write_file("many/app-1", "");
    simulation.write_file("many/app-2", "");
    let mut corrupt = encode_lz4(simulation.format_event_log().as_bytes());
    corrupt[30] ^= 1;
    simulation.write_file("app.lz4", corrupt);
    let cases = [
        ("missing", "cannot read \"missing\""),
        ("text", "spark.eventLog.enabled"),
        ("app.lzf", "spark.eventLog.compression.codec=zstd"),
        ("many", "such as \"many/app-2\""),
        ("app.lz4", "corrupt"),
    ];
    for (path, expected) in cases {
        let message = read_error(&simulation, path);
        assert!(message.contains(expected) && !message.contains(SECRET), "{message}");
    }
}
