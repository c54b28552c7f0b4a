//! Tests of migrating a parser from a version 1 state file.

use gc_exporter::parser::Parser;
use gc_exporter::state::v1::parser::ParserV1;
use serde::Deserialize;

use crate::fixtures::{EventLog, feed_log, read_case};
use crate::support::get_data_path;

/// The parser that release 0.1.0 saved after it had read `offset` bytes of the log `case`.
#[derive(Deserialize)]
struct SavedParser {
    case: String,
    offset: usize,
    parser: ParserV1,
}

fn parse_remainder(mut parser: Parser, remainder: &[u8]) -> EventLog {
    let mut events = EventLog::default();
    parser.parse_chunk(remainder, &mut events);
    parser.finish_log(&mut events);
    // Version 1 did not save the inputs for detecting an exhausted heap.
    events.events.retain(|event| !event.contains("HeapExhausted"));
    // Nor did it save the spaces and subphases of the collection in progress.
    events.events.retain(|event| !event.starts_with("HeapSpace") && !event.starts_with("Subphases"));
    events
}

#[test]
fn migrated_parser_continues_in_the_middle_of_a_line_and_a_cycle() {
    let saved_parsers = std::fs::read_to_string(get_data_path("state/version-1-parsers.jsonl")).unwrap();
    assert_eq!(saved_parsers.lines().count(), 11);
    for line in saved_parsers.lines() {
        let SavedParser { case, offset, parser } = serde_json::from_str(line).unwrap();
        let log = read_case(&case);
        let (head, remainder) = log.as_bytes().split_at(offset);
        let buffered_length = usize::try_from(parser.count_buffered_bytes()).unwrap();
        assert_eq!(head[offset - buffered_length - 1], b'\n', "{case}");

        let mut migrated = Parser::from_record(parser.into());
        migrated.replay_bytes(&head[offset - buffered_length..]);
        assert!(
            parse_remainder(migrated, remainder) == parse_remainder(feed_log(head).0, remainder),
            "{case}"
        );
    }
}
