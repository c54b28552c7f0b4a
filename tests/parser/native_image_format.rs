//! Tests of the lines of GraalVM Native Image's Serial GC.

use crate::fixtures::{feed_log, read_case, report_text};

fn format_pause(uptime_seconds: u32, gc_id: u32) -> String {
    format!(
        "[{uptime_seconds}.000s] GC({gc_id}) Pause Incremental GC (Collect on allocation) 9.50M->1.25M 2.000ms\n"
    )
}

#[test]
fn each_grammar_gives_the_kind_cause_duration_and_sizes() {
    for line in [
        "[Full GC (CollectOnAllocation) 9728K->1280K, 0.0020000 secs]",
        "^C[36 msec: Full GC (CollectOnAllocation) 9728K->1280K, 0.0020000 secs]",
        "[0.324s] GC(3) Full GC (Collect on allocation) 9.50M->1.25M 2.000ms",
        "    GCLoad: 20%][0.324s] GC(3) Pause Full GC (Collect on allocation) 9.50M->1.25M 2.000ms",
    ] {
        let metrics = report_text(format!("{line}\n"));
        for (selector, expected) in [
            (r#"gclog_jvm_info{collector="native_serial",version="unknown"}"#, Some(1.0)),
            (r#"gclog_collections_total{kind="full",cause="allocation_failure"}"#, Some(1.0)),
            ("gclog_pause_seconds_sum", Some(0.002)),
            ("gclog_heap_before_gc_bytes", Some(9_961_472.0)),
            ("gclog_heap_live_bytes", Some(1_310_720.0)),
            ("gclog_heap_committed_bytes", None),
            ("gclog_promoted_bytes_total", None),
        ] {
            assert_eq!(metrics.get(selector), expected, "{selector} of {line}");
        }
    }
}

#[test]
fn full_gc_with_a_capacity_is_not_native_image() {
    let metrics = report_text("[Full GC (Ergonomics)  9728K->1280K(9999K), 0.0020000 secs]\n");
    assert_eq!(metrics.get_pause_count(), Some(1.0));
    assert_eq!(metrics.get(r#"gclog_jvm_info{collector="native_serial"}"#), None);
}

#[test]
fn only_causes_that_hotspot_counts_as_requests_are_explicit() {
    for (text, cause, request_count) in [
        ("java.lang.System.gc()", "system_gc", 1.0),
        ("Diagnostic Command", "diagnostic_command", 1.0),
        ("Heap Dump Initiated GC", "heap_dump", 1.0),
        ("JvmtiEnv ForceGarbageCollection", "jvmti", 1.0),
        ("Hinted GC", "hinted_gc", 0.0),
    ] {
        let metrics = report_text(format!("[1.000s] GC(0) Pause Full GC ({text}) 9.50M->1.25M 2.000ms\n"));
        assert_eq!(metrics.sum(&format!("gclog_collections_total{{cause={cause:?}}}")), 1.0, "{text}");
        assert_eq!(metrics.sum("gclog_explicit_gc_total"), request_count, "{text}");
    }
}

#[test]
fn gc_ids_show_starts_and_missed_collections() {
    let log = [format_pause(1, 0), format_pause(9, 3), format_pause(1, 0), format_pause(1, 0)].concat();
    let metrics = report_text(log);
    assert_eq!(metrics.get_pause_count(), Some(4.0));
    assert_eq!(metrics.sum("gclog_jvm_starts_total"), 3.0);
    assert_eq!(metrics.sum("gclog_missed_collections_total"), 2.0);
}

#[test]
fn verbose_log_gives_the_header_and_the_pause_in_progress() {
    let log = read_case("native-21-verbose");
    let metrics = report_text(log.repeat(2));
    assert_eq!(metrics.get("gclog_heap_max_bytes"), Some(209_715_200.0));
    assert_eq!(metrics.sum("gclog_jvm_starts_total"), 2.0);
    assert_eq!(metrics.get(r#"gclog_log_shows{what="pause_starts"}"#), Some(1.0));
    assert!(!feed_log(&log).0.is_paused());
    assert!(feed_log(log + "[9.000s] GC(24) Collect on allocation\n").0.is_paused());
}

#[test]
fn cut_line_does_not_take_the_next_duration() {
    let cut_line = format_pause(2, 1);
    for length in "[2.000s] GC(1) P".len()..cut_line.len() - "s\n".len() {
        let log =
            format_pause(1, 0) + &cut_line[..length] + &format_pause(3, 2).replace(" 2.000ms", " 5.000ms");
        let (_, events) = feed_log(log);
        assert_eq!(events.count_events("Pause"), 2, "{length}");
        assert_eq!(events.count_events("MissedCollections(1)"), 1, "{length}");
    }
}

#[test]
fn log_that_begins_at_any_header_line_has_all_pauses() {
    let log = read_case("native-21-verbose");
    for skipped_count in 0..9 {
        let metrics = report_text(log.split_inclusive('\n').skip(skipped_count).collect::<String>());
        assert_eq!(metrics.get("gclog_pause_seconds_count"), Some(24.0), "skipped_count: {skipped_count}");
    }
}
