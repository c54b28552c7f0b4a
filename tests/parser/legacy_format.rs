//! Tests of special cases in the logs of JDK 7 and 8.

use crate::fixtures::{feed_log, report_text};

#[test]
fn pause_is_counted_despite_coloured_output_inside_its_record() {
    let metrics = report_text(
        "1.000: [Full GC (System.gc()) \x1b[0m\x1b[32mINFO\x1b[0m [main] up\x1b[0m 9K->1K(96K), 0.2500000 secs]\n",
    );
    assert_eq!(
        (metrics.sum("gclog_pause_seconds_sum"), metrics.sum("gclog_heap_live_bytes")),
        (0.25, 1024.0)
    );
}

#[test]
fn first_trigger_and_safepoint_are_counted_without_header_and_after_prefix() {
    let run = [
        "0.500: Total time for which application threads were stopped: 0.0010000 seconds",
        "Trigger: Explicit GC request (System.gc())",
        "1.002: [Pause Init Mark, 2.000 ms]",
        "INFO Scheduler - Trigger: Free disk cleanup",
        "    Trigger: nightly",
        "1.103: [Pause Final Mark, 3.000 ms]",
        "1.110: [Pause Final Update Refs, 1.000 ms]",
        "4.000: [Concurrent cleanup 72M->20M(256M), 0.100 ms]",
    ];
    // The second run omits the first line, so its trigger has no earlier timestamp from the same JVM.
    for prefix in ["", "app-1  | "] {
        let metrics = report_text(
            run.iter().chain(&run[1..]).flat_map(|line| [prefix, line, "\n"]).collect::<String>(),
        );
        for (selector, expected) in [
            ("gclog_jvm_starts_total", 2.0),
            ("gclog_safepoint_seconds_sum", 0.001),
            (r#"gclog_collections_total{cause="system_gc"}"#, 2.0),
            (r#"gclog_explicit_gc_pause_seconds_total{cause="system_gc"}"#, 0.012),
            ("gclog_cycle_seconds_sum", 6.0),
        ] {
            assert_eq!(metrics.sum(selector), expected, "{prefix}{selector}");
        }
    }
}

#[test]
fn pause_keeps_its_timestamp_despite_interleaved_output_of_other_threads() {
    let date = "1970-01-01T00:00:05.000+0000: ";
    let stopped = "4.000: Total time for which application threads were stopped: 0.0010000 seconds, ";
    for (before, expected) in [
        ("3.000: #12: #39: ".to_owned(), "uptime: Some(3001000000), wall: None"),
        (format!("{date}#2{date}3.000: "), "uptime: Some(3001000000), wall: Some(5001000000)"),
        ("3.000: #20.493: ".to_owned(), "uptime: None, wall: None"),
        (format!("{stopped}Stopping threads took: {date}"), "uptime: None, wall: Some(5001000000)"),
    ] {
        let line = format!("{before}[GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]\n");
        let (_, event_log) = feed_log(&line);
        let pause = event_log.events.iter().find(|event| event.starts_with("Pause")).unwrap();
        assert!(pause.contains(expected), "{line}{pause}");
    }
}

#[test]
fn header_is_parsed_after_a_prefix_and_its_repetition_is_no_start() {
    let header = "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08), built on Oct 1 2025\n\
        CommandLine flags: -XX:MaxHeapSize=1048576 -XX:+UseParallelGC \n";
    let log = format!("{header}2027-01-02 17:14:19 GC log file created gc.log.1\n{header}");
    for prefix in ["app-1  | ", "Jan 02 17:14:19 host java[812]: "] {
        let metrics = report_text(log.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>());
        assert_eq!(metrics.sum(r#"gclog_jvm_info{collector="parallel",version="1.8.0_472"}"#), 1.0);
        assert_eq!(metrics.sum("gclog_heap_max_bytes"), 1_048_576.0);
        assert_eq!(metrics.sum("gclog_jvm_starts_total"), 1.0);
    }
    let crash_report_line = format!("vm_info: {}\n", header.lines().next().unwrap());
    assert_eq!(feed_log(format!("{header}{crash_report_line}")).1.count_events("JvmStart"), 1);
}

#[test]
fn g1_phase_of_early_jdk7_is_parsed_with_any_unit() {
    for unit in [" secs", " sec", ""] {
        let metrics = report_text(format!("61.736: [GC concurrent-mark-end, 0.7000000{unit}]\n"));
        assert_eq!(metrics.sum("gclog_concurrent_phase_seconds_sum"), 0.7);
    }
}

#[test]
fn old_generation_names_the_collector_whatever_the_young_one_is() {
    for (young, old, collector) in [("ParNew", "Tenured", "serial"), ("DefNew", "CMS", "cms")] {
        let metrics = report_text(format!(
            "109.000: [GC 109.000: [{young}: 78K->78K(78K), 0.0000300 secs]109.000: [{old}: 170K->90K(174K), \
             1.3990000 secs] 248K->90K(253K), 1.4000000 secs]\n\
             110.000: [GC 110.000: [{young}: 78K->8K(78K), 0.0100000 secs] 168K->99K(253K), 0.0100000 secs]\n"
        ));
        assert_eq!(metrics.sum(&format!(r#"gclog_jvm_info{{collector="{collector}"}}"#)), 1.0);
    }
}

#[test]
fn shenandoah_pause_is_parsed_before_its_metaspace_sizes() {
    let metrics =
        report_text("931.000: [Pause Full 989M->602M(1024M), 1890.250 ms], [Metaspace: 3K->2K(1114816K)]\n");
    assert_eq!(metrics.sum("gclog_pause_seconds_sum"), 1.89025);
    assert_eq!(metrics.sum("gclog_metaspace_used_bytes"), 2048.0);
}

#[test]
fn stray_closing_bracket_does_not_close_a_section() {
    for stray_text in [" \"c\"]\n", "\n]\n", "]]"] {
        let metrics = report_text(format!(
            "75.100: [GC (Allocation Failure) 75.100: [ParNew{stray_text} (promotion failed): 78K->78K(78K), 0.1200000 secs]\
             75.220: [CMS{stray_text}: 170K->90K(174K), 2.2700000 secs] 240K->90K(253K), 2.4000000 secs]\n\
             80.000: [GC (CMS Final Remark) 80.000: [Rescan (parallel) {stray_text}, 0.0100000 secs] 9K(96K), 0.1000000 secs]\n"
        ));
        assert_eq!(metrics.sum("gclog_pause_seconds_sum"), 2.5);
        assert_eq!(metrics.sum(r#"gclog_collections_total{kind="full"}"#), 1.0);
    }
}

#[test]
fn record_with_any_word_after_its_opening_is_counted_but_a_tag_is_not() {
    for word in ["TLAB: gc thread: 0x1 [id: 512]", "Unheard-of diagnostic"] {
        let metrics = report_text(format!(
            "12.100: [GC {word}\n12.100: [ParNew: 139K->9K(157K), 0.2099000 secs] 139K->9K(506K), 0.2100000 secs]\n\
             13.000: [GC monitor] started\n\
             19.400: [GC {word}\n19.400: [ParNew: 139K->9K(157K), 0.0399000 secs] 139K->9K(506K), 0.0400000 secs]\n"
        ));
        assert_eq!(metrics.sum("gclog_pause_seconds_sum"), 0.25, "{word}");
        assert_eq!(metrics.sum("gclog_unrecognized_lines_total"), 0.0);
    }
}

#[test]
fn first_record_without_clocks_starts_a_run_only_if_the_old_generation_is_empty() {
    for (sizes, expected_start_count) in [
        ("[GC (Allocation Failure) [DefNew: 900K->9K(1000K), 0.0100000 secs] 900K->300K(4000K)", 1),
        ("[GC (Allocation Failure) [DefNew: 900K->9K(1000K), 0.0100000 secs] 950K->300K(4000K)", 0),
        ("[Full GC (System.gc()) [Tenured: 0K->304K(3000K), 0.0100000 secs] 948K->304K(4000K)", 1),
        ("[Full GC (System.gc()) [Tenured: 304K->304K(3000K), 0.0100000 secs] 304K->304K(4000K)", 0),
        ("[Full GC (System.gc()) [CMS: 0K->304K(3000K), 0.0100000 secs] 948K->304K(4000K)", 1),
        ("[Full GC (Ergonomics) [PSYoungGen: 0K->0K(1000K)] [ParOldGen: 80K->9K(3000K)] 80K->9K(4000K)", 0),
        ("[Full GC (Ergonomics) [PSYoungGen: 80K->0K(1000K)] [ParOldGen: 0K->9K(3000K)] 80K->9K(4000K)", 1),
    ] {
        let (_, event_log) = feed_log(format!("{sizes}, 0.0200000 secs]\n"));
        assert_eq!(event_log.count_events("JvmStart"), expected_start_count, "{sizes}");
    }
}
