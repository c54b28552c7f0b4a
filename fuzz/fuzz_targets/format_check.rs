//! The check that the targets of single formats share.

use gc_exporter::event::Event;
use gc_exporter::parser::{self, Parser};

/// Parses `first_line`, which selects a format, and then `input`. Asserts that saving and restoring the parser after
/// each line changes no event.
pub fn check_format(first_line: &[u8], input: &[u8]) {
    let log = [first_line, input].concat();
    let mut parsers = [Parser::default(), Parser::default()];
    for line in log.split_inclusive(|&byte| byte == b'\n') {
        let [expected, actual] = parsers.each_mut().map(|parser| {
            let mut events = Vec::new();
            parser.parse_chunk(line, &mut |event: Event<'_>| events.push(format!("{event:?}")));
            (events, parser.is_paused())
        });
        assert_eq!(actual, expected);
        if !parsers[1].has_buffered_bytes() {
            parsers[1] = Parser::from_record(parsers[1].to_record());
        }
        parser::parse_line_position(line);
    }
    parsers[0].end_run(&mut |_: Event<'_>| {});
    parser::parse_file_head(&log);
}
