//! Tests of durations that are too long to be real.

use crate::fixtures::feed_log;

/// Lines with one duration, written as `{ms}`, `{s}` or `{ns}`, and the event that a valid duration gives.
const LINES: [(&str, &str); 15] = [
    ("[1.000s] GC(0) Pause Young (Allocation Failure) 9M->1M(96M) {ms}ms", "Pause"),
    ("[1.000s] GC(0) Pause Mark Start\n[1.000s] GC(0) Pause Mark Start {ms}ms", "Pause"),
    ("[1.000s] GC(0) Concurrent Mark From Roots {ms}ms", "Phase"),
    ("[1.000s] GC(0) Concurrent Mark Cycle {ms}ms", "Cycle"),
    ("[1.000s] GC(0) Major Collection (Warmup) 20M(10%)->8M(4%) {s}s", "Cycle"),
    ("[1.000s] Allocation Stall (main) {ms}ms", "AllocationStall"),
    ("[1.000s] GC(0) Pause Remark 1.000ms\n[1.000s] GC(0) User={s}s Sys=0.00s Real=0.01s", "Cpu"),
    ("[1.000s] Safepoint \"Cleanup\", Reaching safepoint: 5 ns, Total: {ns} ns", "Safepoint"),
    ("[1.000s] Safepoint \"Cleanup\", Reaching safepoint: {ns} ns, Total: 5 ns", "Safepoint"),
    ("1.000: [GC (Allocation Failure)  9K->1K(96K), {s}0000 secs]", "Pause"),
    ("1.000: [GC 9K->1K(96K), 0.0010000 secs] [Times: user=0.01 sys={s}, real=0.01 secs]", "Cpu"),
    ("1.000: [CMS-concurrent-mark: 0.013/{s} secs]", "Phase"),
    ("1.000: [Pause Init Mark, {ms} ms]", "Pause"),
    ("1.000: Total time for which application threads were stopped: {s}0000 seconds", "Safepoint"),
    (
        "1.000: Total time for which application threads were stopped: 0.0010000 seconds, \
         Stopping threads took: {s}0000 seconds",
        "Safepoint",
    ),
];

fn format_line(template: &str, seconds: u128) -> String {
    let line =
        template.replace("{s}", &format!("{seconds}.000")).replace("{ms}", &format!("{seconds}000.000"));
    line.replace("{ns}", &format!("{seconds}000000000")) + "\n"
}

#[test]
fn duration_of_30_days_is_accepted() {
    for (template, event) in LINES {
        let (_, events) = feed_log(format_line(template, 30 * 86_400));
        assert_eq!(events.count_events(event), 1, "{template}");
        assert_eq!(events.count_events("UnrecognizedLine"), 0, "{template}");
    }
}

#[test]
fn duration_over_30_days_is_unrecognized() {
    for seconds in [30 * 86_400 + 1, 18_446_744_073, 18_446_744_074, u128::from(u64::MAX), 1 << 100] {
        for (template, event) in LINES {
            let line = format_line(template, seconds);
            let (parser, events) = feed_log(&line);
            assert_eq!(events.count_events(event), 0, "{line}");
            assert_eq!(events.count_events("UnrecognizedLine"), 1, "{line}");
            assert!(!parser.is_paused(), "{line}");
        }
    }
}
