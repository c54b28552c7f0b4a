//! Tests of the `heap_exhausted` failure and exit reason.

use gc_exporter::event::ExitReason;

use crate::fixtures::{format_young_pause, parse_ended_run, read_exit_logs};

const EXHAUSTED_G1_LOG: &str = "[0.010s] Using G1\n[0.010s] Heap Max Capacity: 96M\n\
    [10.000s] GC(0) Pause Full (G1 Compaction Pause) 95M->95M(96M) 50.000ms\n";

#[test]
fn out_of_memory_error_gives_heap_exhausted_under_every_collector() {
    for (name, log) in read_exit_logs("out-of-memory") {
        let events = parse_ended_run(log);
        assert!(events.count_heap_exhausted_failures() > 0, "{name}");
        assert_eq!(events.exit_reasons, [ExitReason::HeapExhausted], "{name}");
    }
}

#[test]
fn full_gcs_of_growing_or_tight_heap_are_not_failures() {
    for (name, log) in [read_exit_logs("growing-heap"), read_exit_logs("tight-heap")].concat() {
        let events = parse_ended_run(log);
        assert!(events.events.iter().filter(|event| event.contains("kind: Full")).count() > 10, "{name}");
        assert_eq!(events.count_heap_exhausted_failures(), 0, "{name}");
    }
}

#[test]
fn full_heap_below_its_maximum_is_not_exhausted() {
    assert_eq!(parse_ended_run(EXHAUSTED_G1_LOG).count_heap_exhausted_failures(), 1);
    let growable_log = EXHAUSTED_G1_LOG.replace("Capacity: 96M", "Capacity: 1G");
    assert_eq!(parse_ended_run(growable_log).count_heap_exhausted_failures(), 0);
}

#[test]
fn parallel_heap_at_88_percent_is_exhausted_only_after_failed_allocation() {
    for (cause, expected_count) in [("Ergonomics", 2), ("System.gc()", 0), ("Metadata GC Threshold", 0)] {
        let line = format!(
            "70.000: [Full GC ({cause}) [PSYoungGen: 58240K->58240K(114944K)] \
             [ParOldGen: 349568K->349568K(349568K)] 407808K->407808K(464512K), 1.0000000 secs]\n"
        );
        assert_eq!(
            parse_ended_run(line.repeat(3)).count_heap_exhausted_failures(),
            expected_count,
            "{cause}"
        );
    }
}

#[test]
fn full_old_generation_with_empty_eden_is_not_exhausted() {
    let line = "70.000: [Full GC (Allocation Failure) [Tenured: 73727K->73727K(73728K), 0.1000000 secs] \
                77000K->75000K(95872K), 0.1000000 secs]\n";
    assert_eq!(parse_ended_run(line.repeat(3)).count_heap_exhausted_failures(), 0);
}

#[test]
fn zgc_out_of_memory_on_half_empty_heap_is_not_exhaustion() {
    for (sizes, expected_count) in [("28M(44%)->28M(44%)", 0), ("64M(100%)->64M(100%)", 1)] {
        let log = format!(
            "[1.000s] GC(0) Garbage Collection (Allocation Stall) {sizes}\n[1.000s] Out Of Memory (main)\n"
        );
        assert_eq!(parse_ended_run(log).count_heap_exhausted_failures(), expected_count, "{sizes}");
    }
}

#[test]
fn exit_reason_is_heap_exhausted_only_shortly_after_the_failure() {
    for (uptime_seconds, expected) in [(20, ExitReason::HeapExhausted), (600, ExitReason::Unknown)] {
        let log = EXHAUSTED_G1_LOG.to_owned() + &format_young_pause(uptime_seconds, 1);
        assert_eq!(parse_ended_run(log).exit_reasons, [expected]);
    }
}
