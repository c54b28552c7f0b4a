//! Tests of how GC lines are told from an application's output, and one log format from the other.

use crate::fixtures::{format_young_pause, parse_ended_run, read_case, report_text};

/// Formats one pause for each of `gc_ids`, a second apart.
fn format_pauses(gc_ids: std::ops::Range<u32>) -> String {
    gc_ids.map(|gc_id| format_young_pause(gc_id + 1, gc_id)).collect()
}

#[test]
fn indented_or_coloured_application_output_gives_no_events() {
    let application_output = "    Version: 2.3.1 (release)\n\tUsing Parallel\n\x1b[32mUsing Serial\x1b[0m\n    Heap region size: 1M\n    \
        OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08)\n    [Pause consumer, 250.0 ms]\n";
    for case in ["jdk21-g1-pressure", "jdk8-g1-pressure"] {
        let text = read_case(case);
        let expected = parse_ended_run(&text);
        let actual = parse_ended_run(text + application_output);
        assert!(actual == expected, "{case}: {:?}", actual.events.last());
    }
}

#[test]
fn safepoints_without_timestamp_are_counted_after_prefix_and_start_no_run() {
    let stopped = "Total time for which application threads were stopped: 0.0010000 seconds";
    let format_unified = |id| format!("GC({id}) Pause Young (Allocation Failure) 9M->1M(96M) 1.000ms");
    let format_legacy = |_| "[GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]".to_owned();
    for format_pause in [format_unified, format_legacy] {
        let log = [stopped, &format_pause(0), stopped, &format_pause(1)]
            .map(|line| format!("app-1: {line}\n"))
            .concat();
        let metrics = report_text(&log);
        let metric_names =
            ["gclog_safepoint_seconds_count", "gclog_pause_seconds_count", "gclog_jvm_starts_total"];
        assert_eq!(metric_names.map(|name| metrics.sum(name)), [2.0, 2.0, 1.0], "{log}");
    }
}

#[test]
fn unclosed_or_apparent_legacy_record_hides_no_unified_pause() {
    for line in ["11.000: [Full GC (Ergonomics) ", "INFO [GC 1] tick", "tags=[GC, JIT]", "[GC (monitor)]"] {
        assert_eq!(
            report_text(format!("{}{line}\n{}", format_pauses(0..2), format_pauses(2..9))).get_pause_count(),
            Some(9.0),
            "{line}"
        );
    }
}

#[test]
fn long_lines_with_many_delimiters_hide_no_later_pause() {
    let lines = [
        "[GC (".repeat(20_000),
        format!("[GC (a) {}{}", "1".repeat(50_000), ">".repeat(50_000)),
        "[]".repeat(30_000) + &"] Al".repeat(15_000),
    ];
    assert_eq!(report_text(lines.join("\n") + "\n" + &format_pauses(0..2)).get_pause_count(), Some(2.0));
}
