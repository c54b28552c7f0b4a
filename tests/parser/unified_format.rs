//! Tests of special cases in the logs of JDK 9 and later.

use crate::fixtures::{format_young_pause, report_text};

#[test]
fn pause_with_unknown_cause_or_suffix_is_counted() {
    let metrics = report_text(
        "GC(0) Pause Young (Normal) (Solar Flare) (Pinned: 3) 9M->1M(96M) 1.000ms\n\
         GC(1) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) 2.000ms User=0.01s (new)\n\
         GC(2) Pause Tidy Up 4.000ms\n\
         GC(3) Pause Full (System.gc()) 9M->1M(96M) 8.0\n",
    );
    assert_eq!((metrics.get_pause_count(), metrics.sum("gclog_pause_seconds_sum")), (Some(3.0), 0.007));
    assert_eq!(metrics.sum(r#"gclog_collections_total{cause="solar_flare"}"#), 1.0);
    assert_eq!(metrics.sum(r#"gclog_pause_phase_seconds_sum{kind="cycle",phase="tidy_up"}"#), 0.004);
    assert_eq!(metrics.sum("gclog_unrecognized_lines_total"), 1.0);
}

#[test]
fn shenandoah_cycle_lasts_from_trigger_to_last_cleanup() {
    let metrics = report_text(
        "[10.000s] Trigger: Explicit GC request (Diagnostic Command)\n\
         [10.001s] GC(7) Concurrent reset 1.400ms\n\
         [10.003s] GC(7) Pause Init Mark 2.000ms\n\
         [10.100s] GC(7) Concurrent marking 97.000ms\n\
         [10.300s] GC(7) Pause Final Mark 200.000ms\n\
         [10.301s] GC(7) Concurrent cleanup 90M->70M(256M) 0.100ms\n\
         [10.310s] GC(7) Pause Final Update Refs 1.000ms\n\
         [10.320s] GC(7) Concurrent cleanup 72M->20M(256M) 0.100ms\n\
         [19.000s] Concurrent uncommit 20M->20M(64M) 5.000ms\n",
    );
    assert_eq!(
        (metrics.sum("gclog_cycle_seconds_sum"), metrics.sum("gclog_cycle_pause_seconds_sum")),
        (0.32, 0.203)
    );
    assert_eq!(metrics.sum(r#"gclog_explicit_gc_pause_seconds_total{cause="diagnostic_command"}"#), 0.203);
    assert_eq!(metrics.sum("gclog_heap_live_bytes"), f64::from(20 << 20));
}

#[test]
fn inner_full_gc_is_nested_even_if_outer_gc_id_was_logged() {
    let metrics = report_text(
        "Using Concurrent Mark Sweep\nGC(0) Heap before GC invocations=0 (full 0):\n\
         GC(1) Pause Full (Allocation Failure) 81M->68M(94M) 17.000ms\n\
         GC(0) Pause Young (Allocation Failure) 80M->68M(94M) 20.000ms\n",
    );
    assert_eq!(
        (metrics.get_pause_count(), metrics.sum(r#"gclog_pause_phase_seconds_sum{kind="full"}"#)),
        (Some(1.0), 0.02)
    );
    assert_eq!(metrics.sum("gclog_collections_total"), 2.0);
}

#[test]
fn zgc_subphases_are_not_pauses_without_level_decorator() {
    let metrics = report_text(
        "Using The Z Garbage Collector\nGC(0) Pause Roots Threads (ZWorker#0) 0.100ms\nGC(0) Pause Mark Start 1.000ms\n\
         GC(0) Concurrent Mark (ZWorker#0) 3.000ms\nGC(0) Concurrent Mark 4.000ms\n",
    );
    assert_eq!(
        (metrics.get_pause_count(), metrics.sum("gclog_concurrent_phase_seconds_sum")),
        (Some(1.0), 0.004)
    );
}

#[test]
fn zgc_pause_of_zero_duration_is_not_a_copy_of_its_cycles_start_line() {
    for cause_length in 1..40 {
        let cause = "x".repeat(cause_length);
        let metrics = report_text(format!(
            "[0.056s][info][gc] GC(0) Minor Collection ({cause})\n\
             [0.056s][info][gc,phases] GC(0) y: Pause Mark Start 0.000ms\n"
        ));
        assert_eq!(metrics.get_pause_count(), Some(1.0), "{cause}");
    }
}

#[test]
fn zgc_cycle_is_counted_despite_extra_spaces_before_its_cause() {
    let metrics =
        report_text("[0.060s][info][gc] GC(0) Major Collection  (Proactive) 8M(12%)->8M(12%) 0.004s\n");
    assert_eq!(metrics.sum("gclog_collections_total"), 1.0);
}

#[test]
fn skipped_gc_ids_count_as_missed_but_a_restart_does_not() {
    let lines = [5, 6, 8, 9, 20, 0, 1].map(|gc_id| format_young_pause(gc_id * 2 + 1, gc_id));
    let metrics = report_text(lines.concat());
    assert_eq!(metrics.sum("gclog_missed_collections_total"), 11.0);
    assert_eq!(metrics.sum("gclog_jvm_starts_total"), 1.0);
}

#[test]
fn log_without_decorators_is_parsed_after_any_prefix() {
    let format_line =
        |gc_id| format!("app-1  | GC({gc_id}) Pause Young (Allocation Failure) 9M->1M(96M) 1.000ms\n");
    assert_eq!(report_text((0..3).map(format_line).collect::<String>()).get_pause_count(), Some(3.0));
}

#[test]
fn sentence_with_a_count_is_not_a_malformed_phase() {
    let metrics = report_text("[1.000s] GC(0) Concurrent Mark Using 1 of 1 Workers\n");
    assert_eq!(metrics.get("gclog_unrecognized_lines_total"), Some(0.0));
}
