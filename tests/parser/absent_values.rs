//! Tests of logs that omit values, which must be absent and not zero.

use crate::fixtures::{read_case, report_text};

const SHOWS_PAUSES: &str = r#"gclog_log_shows{what="pauses"}"#;
const CYCLE_COUNT: &str = r#"gclog_collections_total{kind="cycle"}"#;

#[test]
fn terse_zgc_cycle_is_a_collection_with_no_observation_of_zero() {
    let metrics = report_text(read_case("jdk17-zgc-minimal"));
    assert!(metrics.sum(CYCLE_COUNT) > 0.0);
    assert_eq!(metrics.sum("gclog_cycle_seconds_count"), 0.0);
    assert_eq!(metrics.sum("gclog_cycle_pause_seconds_count"), 0.0);

    let metrics = report_text("[1.000s] GC(0) Major Collection (Warmup) 54M(21%)->48M(19%) 0.133s\n");
    assert_eq!(metrics.sum("gclog_cycle_seconds_sum"), 0.133);
    assert_eq!(metrics.sum("gclog_cycle_pause_seconds_count"), 0.0);
}

#[test]
fn g1_cycle_that_is_aborted_before_remark_has_a_pause_time_of_zero() {
    let metrics =
        report_text("[1.000s] GC(0) Concurrent Mark Cycle\n[1.100s] GC(0) Concurrent Mark Cycle 100.000ms\n");
    assert_eq!(metrics.sum("gclog_cycle_pause_seconds_count"), 1.0);
}

#[test]
fn terse_shenandoah_cycle_is_a_collection_and_shows_that_pauses_are_omitted() {
    let metrics = report_text(
        "[0.001s] Using Shenandoah\n\
         [0.900s] Trigger: Explicit GC request (System.gc())\n\
         [1.000s] GC(0) Concurrent GC 300M->50M(1024M) 100.000ms\n\
         [2.000s] GC(1) Concurrent GC (Young) 300M->70M(1024M) 50.000ms\n",
    );
    assert_eq!(metrics.sum(CYCLE_COUNT), 2.0);
    assert_eq!(metrics.sum("gclog_cycle_seconds_sum"), 0.15);
    assert_eq!(metrics.sum("gclog_cycle_pause_seconds_count"), 0.0);
    assert_eq!(metrics.get("gclog_concurrent_phase_seconds_count"), None);
    assert_eq!(metrics.sum("gclog_explicit_gc_total"), 1.0);
    assert_eq!(metrics.get("gclog_heap_live_bytes"), Some(f64::from(50 << 20)));
    assert_eq!(metrics.get("gclog_allocated_bytes_total"), None);
    assert_eq!(metrics.get(SHOWS_PAUSES), Some(0.0));
}

#[test]
fn shenandoah_cycle_with_its_own_line_counts_once_despite_final_roots_in_the_middle() {
    let cycle = "\
[1.000s][gc,phases] GC(0) Concurrent reset 1.000ms
[1.001s][gc,phases] GC(0) Pause Init Mark 1.000ms
[1.050s][gc,phases] GC(0) Pause Final Mark 2.000ms
[1.051s][gc,phases] GC(0) Pause Final Roots 1.000ms
[1.080s][gc,phases] GC(0) Concurrent evacuation 20.000ms
[1.090s][gc,phases] GC(0) Pause Final Update Refs 4.000ms
[1.095s][gc,phases] GC(0) Concurrent reset after collect 1.000ms
[1.100s][gc       ] GC(0) Concurrent GC 300M->50M(1024M) 101.000ms
";
    for start_line in ["", "[0.999s][gc,start ] GC(0) Concurrent GC\n"] {
        let metrics = report_text(format!("[0.001s][gc       ] Using Shenandoah\n{start_line}{cycle}"));
        assert_eq!(metrics.sum(CYCLE_COUNT), 1.0);
        assert_eq!(metrics.sum("gclog_cycle_seconds_sum"), 0.101);
        assert_eq!(metrics.sum("gclog_cycle_pause_seconds_sum"), 0.008);
        assert_eq!(metrics.sum("gclog_concurrent_phase_seconds_count"), 3.0);
        assert_eq!(metrics.get(SHOWS_PAUSES), Some(1.0));
    }
}

#[test]
fn safepoints_alone_show_that_pauses_are_omitted_unless_none_can_be_a_collection() {
    let format_safepoint = |operation: &str| {
        format!(
            "[100.000s] Safepoint \"{operation}\", Reaching safepoint: 5 ns, At safepoint: 5 ns, Total: 10 ns\n"
        )
    };
    let stopped_line = "605.494: Total time for which application threads were stopped: 0.2509627 seconds\n";
    assert_eq!(report_text(stopped_line).get(SHOWS_PAUSES), Some(0.0));
    assert_eq!(report_text(format_safepoint("G1CollectForAllocation")).get(SHOWS_PAUSES), Some(0.0));
    assert_eq!(report_text(format_safepoint("Cleanup")).get(SHOWS_PAUSES), None);

    let pause = "606.000: [GC (Allocation Failure)  9K->1K(96K), 0.2500000 secs]\n";
    assert_eq!(report_text(format!("{stopped_line}{pause}")).get(SHOWS_PAUSES), Some(1.0));
}

#[test]
fn first_usage_without_uptime_counts_as_allocated_only_if_the_old_generation_is_empty() {
    for (sizes, expected_start_count, expected_allocated_bytes) in [
        ("[PSYoungGen: 90K->10K(100K)] 90K->20K(300K)", 1.0, Some(90.0 * 1024.0)),
        ("[PSYoungGen: 90K->10K(100K)] 190K->120K(300K)", 0.0, None),
        (" 190K->120K(300K)", 1.0, None),
        (" 90K->20K(300K)", 1.0, Some(90.0 * 1024.0)),
    ] {
        let metrics = report_text(format!(
            "2026-05-11T09:00:07.617+0000: [GC (Allocation Failure) {sizes}, 0.0700000 secs]\n"
        ));
        assert_eq!(metrics.sum("gclog_jvm_starts_total"), expected_start_count, "{sizes}");
        assert_eq!(metrics.get("gclog_allocated_bytes_total"), expected_allocated_bytes, "{sizes}");
    }
}
