//! Tests of how the parser detects the end of a run.

use gc_exporter::event::ExitReason::{CleanExit, InPause, Unknown};

use crate::fixtures::{
    EventLog, feed_log, format_young_pause, list_cases, parse_ended_run, read_case, read_exit_logs,
};

const UNIFIED_HEADER: &str = "[0.010s] Using G1\n";
const LEGACY_HEADER: &str = "OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08)\n";
const LEGACY_PAUSE: &str = "9.000: [GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]\n";
const LEGACY_HEAP_SUMMARY: &str =
    "Heap\n PSYoungGen      total 113152K, used 3891K [0x0742780000, 0x074a580000)\n";

#[test]
fn exit_lines_emit_one_clean_exit() {
    for case in
        ["jdk21-g1-pressure", "jdk8-cms-explicit-concurrent", "jdk25-shenandoah-generational-detailed"]
    {
        let (mut parser, mut events) = feed_log(read_case(case));
        assert!(parser.has_run_ended(), "{case}");
        assert_eq!(events.exit_reasons, [CleanExit], "{case}");
        parser.end_run(&mut events);
        assert_eq!(events.exit_reasons, [CleanExit], "{case}");
    }
}

#[test]
fn shenandoah_stopping_vm_line_is_an_exit() {
    let (parser, events) = feed_log("[0.010s] Using Shenandoah\n[3.000s] Cancelling GC: Stopping VM\n");
    assert!(parser.has_run_ended());
    assert_eq!(events.exit_reasons, [CleanExit]);
}

#[test]
fn heap_summary_of_thread_dump_is_not_an_exit() {
    for (name, log) in read_exit_logs("thread-dump") {
        let (before_exit, exit_lines) = log.split_at(log.rfind("\nHeap\n").unwrap() + 1);
        assert!(before_exit.contains("\nHeap\n"), "{name}");
        let (mut parser, mut events) = feed_log(before_exit);
        assert_eq!(events.exit_reasons, [], "{name}");
        parser.parse_chunk(exit_lines.as_bytes(), &mut events);
        assert_eq!(events.exit_reasons, [CleanExit], "{name}");
    }
}

#[test]
fn heap_at_gc_and_application_output_are_not_exits() {
    let heap_at_gc = LEGACY_HEAP_SUMMARY.replace("Heap", "Heap after GC invocations=1 (full 0):");
    for lines in [&heap_at_gc, "Heap\nsort finished\n", "[main] Heap\n"] {
        assert_eq!(feed_log([LEGACY_PAUSE, lines].concat()).1.exit_reasons, [], "{lines}");
    }
}

#[test]
fn successor_emits_exit_of_previous_run_before_its_start() {
    let unified_run = UNIFIED_HEADER.to_owned() + &format_young_pause(9, 0);
    let legacy_run = [LEGACY_HEADER, LEGACY_PAUSE].concat();
    let previous_runs = [
        (unified_run.clone(), Unknown),
        (unified_run + "[9.500s] GC(1) Pause Full (System.gc())\n", InPause),
        (legacy_run.clone(), Unknown),
        (legacy_run.clone() + LEGACY_HEAP_SUMMARY, CleanExit),
        (legacy_run + "9.500: [Full GC (System.gc()) \n", InPause),
    ];
    for (previous_run, expected) in previous_runs {
        for header in [UNIFIED_HEADER, LEGACY_HEADER] {
            let (parser, events) = feed_log(previous_run.clone() + header);
            assert_eq!(events.exit_reasons, [expected], "{previous_run}{header}");
            let last_boundary = events.events.iter().rfind(|event| event.starts_with("Jvm")).unwrap();
            assert!(last_boundary.starts_with("JvmStart"), "{previous_run}{header}");
            assert!(!parser.has_run_ended());
        }
    }
}

#[test]
fn end_run_reports_in_pause_only_for_unfinished_last_line() {
    assert_eq!(
        parse_ended_run([LEGACY_PAUSE, "9.500: [Full GC (System.gc()) "].concat()).exit_reasons,
        [InPause]
    );
    let events = parse_ended_run(LEGACY_PAUSE.trim_end());
    assert_eq!(events.exit_reasons, [Unknown]);
    assert_eq!(events.count_events("Pause"), 1);
}

#[test]
fn end_run_without_gc_lines_and_finish_emit_no_exit() {
    assert_eq!(parse_ended_run("Starting the application\n").exit_reasons, []);
    let (mut parser, mut events) = feed_log(LEGACY_PAUSE);
    parser.finish_log(&mut events);
    assert_eq!(events.exit_reasons, []);
}

#[test]
fn lines_after_end_run_continue_the_same_run() {
    for case in list_cases() {
        let log = read_case(&case);
        let expected = parse_ended_run(&log);
        let (first_half, second_half) = log.split_at(log[..log.len() / 2].rfind('\n').unwrap() + 1);
        let (mut parser, mut events) = feed_log(first_half);
        parser.end_run(&mut events);
        assert!(parser.has_run_ended() && !parser.is_paused(), "{case:?}");
        parser.parse_chunk(&second_half.as_bytes()[..1], &mut events);
        assert!(!parser.has_run_ended(), "{case:?}");
        parser.parse_chunk(&second_half.as_bytes()[1..], &mut events);
        parser.end_run(&mut events);
        for prefix in ["JvmStart", "JvmExit", "MissedCollections", "UnrecognizedLine"] {
            assert_eq!(events.count_events(prefix), expected.count_events(prefix), "{case:?} {prefix}");
        }
    }
}

#[test]
fn pause_more_than_5_seconds_after_exit_lines_continues_the_run() {
    let (mut parser, mut events) = feed_log(format_young_pause(9, 0) + "[10.000s][gc,heap,exit] Heap\n");
    parser.parse_chunk(format_young_pause(15, 1).as_bytes(), &mut events);
    assert!(parser.has_run_ended());
    parser.parse_chunk(format_young_pause(16, 2).as_bytes(), &mut events);
    assert!(!parser.has_run_ended());

    let pause_without_clock = LEGACY_PAUSE.trim_prefix("9.000: ");
    let (mut parser, _) = feed_log([pause_without_clock, LEGACY_HEAP_SUMMARY].concat());
    assert!(parser.has_run_ended());
    parser.parse_chunk(pause_without_clock.as_bytes(), &mut EventLog::default());
    assert!(!parser.has_run_ended());
}

#[test]
fn header_and_last_gc_id_describe_the_current_run() {
    let (mut parser, mut events) = feed_log(format_young_pause(1, 0) + &format_young_pause(2, 1));
    assert!(!parser.has_header());
    assert_eq!(parser.get_last_gc_id(), Some(1));
    for header in [UNIFIED_HEADER, LEGACY_HEADER] {
        parser.parse_chunk(header.as_bytes(), &mut events);
        assert!(parser.has_header());
        assert_eq!(parser.get_last_gc_id(), None);
    }
}
