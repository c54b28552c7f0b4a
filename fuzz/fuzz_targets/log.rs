//! Parses arbitrary bytes as a GC log, and checks that the statistics do not depend on how the bytes are split.

#![no_main]

use gc_exporter::event::{CircularLogPosition, Event};
use gc_exporter::parser::{self, Parser};
use gc_exporter::stats::{Gauges, Totals};

const MAX_LABEL_ROWS: usize = 8;

fn parse_chunks<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> (Totals, Gauges) {
    let mut parser = Parser::default();
    let mut totals = Totals::default();
    let mut gauges = Gauges::default();
    let mut record_event = |event: Event<'_>| {
        totals.record_event(&event, MAX_LABEL_ROWS);
        gauges.record_event(&event, None);
    };
    for chunk in chunks {
        parser.parse_chunk(chunk, &mut record_event);
    }
    parser.is_paused();
    parser.finish_log(&mut record_event);
    (totals, gauges)
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let chunk_length = 1 + log.len() % 97;
    let expected = parse_chunks([log].into_iter());
    let actual = parse_chunks(log.chunks(chunk_length));
    // With UTF-16 or NUL bytes, the result may depend on the split. Real logs are split there only outside GC lines.
    let is_plain_text = !log.contains(&0) && log.first().is_none_or(|&first| first < 0xfe);
    assert!(actual == expected || !is_plain_text);

    parser::parse_file_head(log);
    parser::parse_line_position(log);
    parser::describe_file_type(log);

    let mut position = CircularLogPosition { latest_uptime: 0, is_at_record: chunk_length % 2 == 0 };
    let range = parser::find_new_lines(log, &log[log.len() / 2..], &mut position);
    assert!(log.get(range.lines).is_some());
    assert!(range.stable_length <= log.len());
});
