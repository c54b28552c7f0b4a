//! Tests of saving a parser as a record and restoring it.

use gc_exporter::parser::Parser;
use gc_exporter::state::schema::parser::ParserRecord;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::fixtures::{
    CONTAINER_TIMESTAMP, EventLog, encode_utf16, feed_log, format_young_pause, list_cases, parse_ended_run,
    read_case, read_exit_logs, restore_from_json,
};

/// Returns up to the first 24 KiB of a recorded log.
fn read_excerpt(index: Index) -> String {
    let mut logs: Vec<_> = list_cases().iter().map(read_case).collect();
    logs.extend(read_exit_logs("").into_iter().map(|(_, log)| log));
    let log = index.get(&logs);
    log[..log.len().min(24 << 10)].to_owned()
}

/// Wraps `log` in the CRI format, with each line in two pieces and a line of stderr between them.
fn wrap_in_cri(log: &str) -> String {
    let wrap_line = |line: &str| {
        let (head, tail) = line.split_at(line.len() / 2);
        let time = CONTAINER_TIMESTAMP;
        format!("{time} stdout P {head}\n{time} stderr F x\n{time} stdout F {tail}\n")
    };
    log.lines().map(wrap_line).collect()
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn restore_and_replay_at_any_offset_give_the_same_events(
        case: Index,
        is_cri: bool,
        encoding in 0..4,
        offsets in prop::collection::vec((any::<Index>(), 0..100usize), 1..20),
        first_offset in 0..200usize,
        replay_chunk_length in prop_oneof![1..4usize, 1..5000usize],
    ) {
        let text = read_excerpt(case);
        let text = if is_cri { wrap_in_cri(&text) } else { text };
        let log = match encoding {
            0 => text.clone().into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => encode_utf16(&text, u16::to_le_bytes),
            _ => encode_utf16(&text, u16::to_be_bytes),
        };
        // Buffered data spans at most the three CRI lines of one log line.
        let max_buffered_length = 2 * (text.lines().map(str::len).max().unwrap() + 1) * 3;
        let mut offsets: Vec<_> = offsets.iter().map(|(offset, slack)| (offset.index(log.len()), *slack)).collect();
        offsets.extend([(first_offset % 5, 0), (first_offset, 0)]);
        offsets.sort_unstable();

        let mut parser = Parser::default();
        let mut events = EventLog::default();
        let mut fed_length = 0;
        for (offset, slack) in offsets {
            parser.parse_chunk(&log[fed_length..offset], &mut events);
            fed_length = offset;
            let mut restored = restore_from_json(&parser);
            if parser.has_buffered_bytes() {
                let replay_start = offset.saturating_sub(max_buffered_length + slack) & !1;
                log[replay_start..offset].chunks(replay_chunk_length).for_each(|chunk| restored.replay_bytes(chunk));
            }
            prop_assert_eq!(restored.has_buffered_bytes(), parser.has_buffered_bytes());
            prop_assert_eq!(restored.has_buffered_pieces(), parser.has_buffered_pieces());
            prop_assert_eq!(restored.to_record(), parser.to_record());
            parser = restored;
        }
        parser.parse_chunk(&log[fed_length..], &mut events);
        parser.end_run(&mut events);
        prop_assert_eq!(events, parse_ended_run(&log));
    }
}

#[test]
fn restore_after_every_line_gives_the_same_events() {
    let mut logs: Vec<_> = list_cases().iter().map(read_case).collect();
    logs.extend(read_exit_logs("").into_iter().map(|(_, log)| log));
    // The last line is cut short, and neither it nor the appended line has a duration.
    logs.push(
        format_young_pause(1, 0) + "[2.000s] GC(1) Eden regions: 4->[2.000s] GC(1) Old regions: 2->3\n",
    );
    for log in logs {
        let mut parser = Parser::default();
        let mut events = EventLog::default();
        for line in log.split_inclusive('\n') {
            parser = Parser::from_record(parser.to_record());
            parser.parse_chunk(line.as_bytes(), &mut events);
        }
        parser.end_run(&mut events);
        assert!(events == parse_ended_run(&log), "{}", log.lines().next().unwrap());
    }
}

#[test]
fn record_does_not_depend_on_buffered_bytes() {
    let first_line = format!("{CONTAINER_TIMESTAMP} stdout F starting\n");
    let (parser, _) = feed_log(format!("{first_line}{CONTAINER_TIMESTAMP} stdout P token=1\ntoken=2"));
    assert!(parser.has_buffered_bytes() && parser.has_buffered_pieces());
    assert_eq!(parser.to_record(), feed_log(first_line).0.to_record());
}

#[test]
fn from_record_truncates_lists_that_exceed_their_limit() {
    let (parser, _) = feed_log("[1.000s] GC(0) Concurrent Mark Cycle\n[1.000s] GC(0) Pause Remark\n");
    let mut record: ParserRecord = parser.to_record();
    record.gc.cycles = vec![record.gc.cycles[0].clone(); 20];
    record.gc.cycles[0].cause = "\u{20ac}".repeat(1000);
    let unified = record.unified.as_mut().unwrap();
    unified.pending_gc_ids = vec![7; 20];
    unified.nesting.open_gc_ids = vec![7; 20];

    let record = Parser::from_record(record).to_record();
    let unified = record.unified.unwrap();
    assert_eq!(
        [record.gc.cycles.len(), unified.pending_gc_ids.len(), unified.nesting.open_gc_ids.len()],
        [2; 3]
    );
    assert_eq!(record.gc.cycles[0].cause, "?".repeat(64));
}
