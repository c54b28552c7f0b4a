//! Tests that chunking, encodings, container formats, prefixes and markup do not change what a log says.

use gc_exporter::parser::Parser;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::fixtures::{CONTAINER_TIMESTAMP, EventLog, encode_utf16, list_cases, read_case, report_text};

/// A line limit that no line of the recorded logs exceeds.
const LARGE_LINE_LIMIT: usize = 100_000;

/// Returns the first 24 KiB of a recorded log, which include every kind of line.
fn read_excerpt(index: Index) -> String {
    let mut text = read_case(index.get(&list_cases()));
    text.truncate(24 << 10);
    text
}

fn parse_chunks<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, max_line_bytes: usize) -> EventLog {
    let mut events = EventLog::default();
    let mut parser = Parser::default();
    parser.max_line_bytes = max_line_bytes;
    for chunk in chunks {
        parser.parse_chunk(chunk, &mut events);
    }
    parser.finish_log(&mut events);
    events
}

/// Splits `bytes` into chunks whose lengths repeat `chunk_lengths`.
fn split_into_chunks<'a>(mut bytes: &'a [u8], chunk_lengths: &[usize]) -> Vec<&'a [u8]> {
    let mut chunks = Vec::new();
    while !bytes.is_empty() {
        let length = chunk_lengths[chunks.len() % chunk_lengths.len()];
        let (chunk, rest) = bytes.split_at(length.min(bytes.len()));
        chunks.push(chunk);
        bytes = rest;
    }
    chunks
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_split_into_chunks_gives_the_same_events(
        case: Index,
        chunk_lengths in prop::collection::vec(prop_oneof![1..4usize, 1..3000usize], 1..12),
        max_line_bytes in prop_oneof![Just(LARGE_LINE_LIMIT), 60..300usize],
        is_utf16: bool,
    ) {
        let text = read_excerpt(case);
        let log = if is_utf16 { encode_utf16(&text, u16::to_le_bytes) } else { text.into_bytes() };
        let chunks = split_into_chunks(&log, &chunk_lengths);
        prop_assert_eq!(parse_chunks(chunks, max_line_bytes), parse_chunks([&log[..]], max_line_bytes));
    }

    #[test]
    fn each_corrupted_byte_changes_at_most_two_pauses(
        case: Index,
        corruptions in prop::collection::vec((any::<Index>(), any::<u8>()), 1..6),
    ) {
        let count_pauses = |log: &[u8]| parse_chunks([log], LARGE_LINE_LIMIT).count_events("Pause");
        let mut log = read_excerpt(case).into_bytes();
        let original_count = count_pauses(&log);
        for (index, byte) in &corruptions {
            *index.get_mut(&mut log) = *byte;
        }
        prop_assert!(count_pauses(&log).abs_diff(original_count) <= 2 * corruptions.len());
    }
}

fn format_docker_entry(text: &str) -> String {
    let log = serde_json::json!(text).to_string().replace('>', "\\u003e");
    format!("{{\"log\":{log},\"stream\":\"stdout\",\"time\":\"{CONTAINER_TIMESTAMP}\"}}\n")
}

/// Returns `text` in each encoding, container format and line prefix, with the name of that variant.
fn build_transport_variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let time = CONTAINER_TIMESTAMP;
    let wrap_lines = |wrap_halves: &dyn Fn(&str, &str) -> String| {
        let halves = text.lines().map(|line| line.split_at(line.len() / 2));
        halves.map(|(head, tail)| wrap_halves(head, tail)).collect::<String>().into_bytes()
    };
    let prefix_lines = |prefix: &str| wrap_lines(&|head, tail| format!("{prefix}{head}{tail}\n"));
    let append_latin1_line = |line: &str| [line.as_bytes(), b"\n[main] caf\xe9 \xff\n"].concat();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, text.as_bytes()).unwrap();
    vec![
        ("CRLF", text.replace('\n', "\r\n").into_bytes()),
        ("trailing spaces", text.replace('\n', " \t\n").into_bytes()),
        ("no final newline", text.trim_end().into()),
        ("UTF-8 BOM", format!("\u{feff}{text}").into_bytes()),
        ("UTF-16LE", encode_utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", encode_utf16(text, u16::to_be_bytes)),
        ("Latin-1 output", text.lines().flat_map(append_latin1_line).collect()),
        ("gzip", gzip.finish().unwrap()),
        (
            "CRI",
            wrap_lines(&|head, tail| {
                format!("{time} stdout P {head}\n{time} stderr F x\n{time} stdout F {tail}\n")
            }),
        ),
        (
            "Docker",
            wrap_lines(&|head, tail| format_docker_entry(head) + &format_docker_entry(&format!("{tail}\n"))),
        ),
        ("kubectl", prefix_lines(&format!("{time} "))),
        ("journald", prefix_lines("Jan 02 17:14:19 app-7 java[812]: ")),
        ("journald ISO", prefix_lines("2027-01-02T17:14:19+0000 app-7 java[812]: ")),
        ("Compose", prefix_lines("\x1b[36mapp-1  | \x1b[0m")),
    ]
}

#[test]
fn encodings_container_formats_and_prefixes_give_the_same_counters() {
    for case in ["jdk21-g1-pressure", "jdk8-cms-pressure", "jdk17-shenandoah-pressure"] {
        let text = read_case(case);
        let expected = report_text(&text).read_counters();
        for (name, variant) in build_transport_variants(&text) {
            assert_eq!(report_text(variant).read_counters(), expected, "{case} as {name}");
        }
    }
}

/// Returns `text` with each kind of markup that terminals, `grep` and editors add, with the name of that variant.
fn build_markup_variants(text: &str) -> [(&'static str, String); 7] {
    let surround_lines =
        |before: &str, after: &str| text.lines().flat_map(|line| [before, line, after]).collect();
    let highlight_word =
        |text: &str, word: &str| text.replace(word, &format!("\x1b[01;31m\x1b[K{word}\x1b[m\x1b[K"));
    [
        ("code block", surround_lines("    ", "\n")),
        ("code block but for its first line", text.replace('\n', "\n      ")),
        ("coloured", surround_lines("\x1b[1m\x1b[38;5;81m", "\x1b[0m \x1b[m\n")),
        ("coloured by tput", surround_lines("\x1b(B\x1b[m\x1b[32m", "\x1b(B\x1b[m\n")),
        ("highlighted", highlight_word(&highlight_word(text, "Pause"), "GC")),
        ("runs of no-break spaces", text.replace("  ", "\u{a0} ")),
        ("no-break spaces", text.replace(' ', "\u{a0}")),
    ]
}

#[test]
fn indentation_colours_and_no_break_spaces_give_the_same_events() {
    for case in list_cases() {
        let text = read_case(&case);
        let expected = parse_chunks([text.as_bytes()], LARGE_LINE_LIMIT);
        for (name, variant) in build_markup_variants(&text) {
            for chunk_length in [7, 4096] {
                let actual = parse_chunks(variant.as_bytes().chunks(chunk_length), LARGE_LINE_LIMIT);
                assert!(actual == expected, "{case:?} as {name}");
            }
        }
    }
}

#[test]
fn indented_legacy_log_inside_an_email_gives_the_same_counters() {
    for case in ["jdk8-g1-pressure", "jdk8-cms-pressure"] {
        let text = read_case(case);
        let email = format!("Hello,\nthis is the log:\n    {}\nThanks\n", text.replace('\n', "\n    "));
        assert_eq!(report_text(email).read_counters(), report_text(text).read_counters(), "{case}");
    }
}
