//! Tests of how OpenJ9's elements map to pauses, cycles, causes, failures and heap sizes.

use gc_exporter::event::ExitReason;

use crate::fixtures::{CONTAINER_TIMESTAMP, feed_log, parse_ended_run, read_case, report_text};
use crate::support::Metrics;
use crate::support::openj9::{CLOSING_TAG, OpenJ9Run, PROLOG, SECRET};

/// Returns the metrics of a run with `policy`, whose sections `format_sections` returns.
fn report_run(policy: &str, format_sections: impl FnOnce(&mut OpenJ9Run) -> String) -> Metrics {
    let mut run = OpenJ9Run::new(9);
    report_text(PROLOG.to_owned() + &run.format_header(policy, "-verbose:gc") + &format_sections(&mut run))
}

#[track_caller]
fn assert_sums(metrics: &Metrics, expected_sums: &[(&str, f64)]) {
    for (selector, expected) in expected_sums {
        let actual = metrics.sum(&format!("gclog_{selector}"));
        assert!((actual - expected).abs() < 1e-9, "{selector} is {actual}, expected {expected}");
    }
}

/// Formats a kickoff pause of 1 ms, and a pause of 20 ms in which `trigger` ends that cycle with `body`.
fn format_concurrent_cycle(run: &mut OpenJ9Run, trigger: &str, body: &str) -> String {
    let mut log = run.format_section_start();
    let (cycle_id, cycle_start) = run.format_cycle_start("global");
    log += &(cycle_start + &run.format_section_end(1));
    log + &run.format_section(20, |run| {
        run.format_tag(trigger, "")
            + &run.format_increment("global", cycle_id, body)
            + &run.format_cycle_end("global", cycle_id)
    })
}

fn format_concurrent_end(run: &mut OpenJ9Run, phase_type: &str, body: &str) -> String {
    run.format_tag("concurrent-end", &format!("type=\"{phase_type}\""))
        + &run.format_tag("gc-op", "timems=\"300.000\"")
        + body
        + "</gc-op>\n</concurrent-end>\n"
}

#[test]
fn scavenge_gives_its_pause_safepoint_heap_and_totals() {
    let metrics = report_run("gencon", |run| run.format_scavenges(2));
    assert_sums(
        &metrics,
        &[
            (r#"pause_phase_seconds_sum{kind="young"}"#, 0.02),
            (r#"collections_total{kind="young",cause="allocation_failure"}"#, 2.0),
            ("safepoint_seconds_sum", 0.021),
            ("time_to_safepoint_seconds_sum", 0.001),
            ("heap_before_gc_bytes", 700.0),
            ("heap_after_gc_bytes", 200.0),
            ("heap_committed_bytes", 1000.0),
            ("heap_max_bytes", 1000.0),
            ("allocated_bytes_total", 1000.0),
            ("promoted_bytes_total", 80.0),
            (r#"cpu_seconds_total{mode="user"}"#, 0.006),
            (r#"jvm_info{collector="gencon",version="1a2b3c4d5_CMPRSS"}"#, 1.0),
            ("jvm_starts_total", 1.0),
            (r#"log_shows{what="pause_starts"}"#, 1.0),
        ],
    );
    assert_eq!(metrics.get(r#"gclog_log_shows{what="safepoints"}"#), Some(0.0));
    for name in ["gclog_heap_live_bytes", "gclog_metaspace_used_bytes", "gclog_last_event_timestamp_seconds"]
    {
        assert_eq!(metrics.get(name), None, "{name}");
    }
}

#[test]
fn section_without_a_collection_is_a_safepoint_and_no_pause() {
    let warning = "<warning details=\"exclusive access acquired to satisfy allocation\" />\n";
    let metrics = report_run("gencon", |run| run.format_section(2, |_| warning.to_owned()));
    assert_sums(&metrics, &[("pause_seconds_count", 0.0), ("safepoint_seconds_sum", 0.0025)]);
}

#[test]
fn cycle_with_complete_marking_ends_in_a_global_final_pause() {
    for (trigger, body) in [
        ("concurrent-global-final", ""),
        ("concurrent-collection-start", ""),
        ("af-start", ""),
        ("af-start", "  <halted state=\"Complete\" status=\"exhausted\" />\n"),
    ] {
        let metrics = report_run("optavgpause", |run| format_concurrent_cycle(run, trigger, body));
        assert_sums(
            &metrics,
            &[
                (r#"pause_phase_seconds_sum{kind="cycle",phase="kickoff"}"#, 0.001),
                (r#"pause_phase_seconds_sum{kind="cycle",phase="global_final"}"#, 0.02),
                (r#"collections_total{kind="cycle",cause="concurrent_kickoff"}"#, 1.0),
                ("collections_total", 1.0),
                ("cycle_seconds_sum", 1.02),
                ("cycle_pause_seconds_sum", 0.021),
                ("heap_live_bytes", 300.0),
                ("failures_total", 0.0),
            ],
        );
    }
}

#[test]
fn halted_marking_is_a_full_gc_and_a_failure_only_for_an_allocation() {
    let halt = "  <halted state=\"Tracing incomplete\" status=\"clean trace\" />\n";
    for (trigger, failure_count) in [("af-start", 1.0), ("sys-start", 0.0)] {
        let metrics = report_run("gencon", |run| format_concurrent_cycle(run, trigger, halt));
        assert_sums(
            &metrics,
            &[
                (r#"pause_phase_seconds_sum{kind="full"}"#, 0.02),
                (r#"collections_total{kind="full"}"#, 1.0),
                (r#"failures_total{reason="concurrent_mode_failure"}"#, failure_count),
                ("cycle_pause_seconds_sum", 0.001),
            ],
        );
    }
}

#[test]
fn aborted_cycle_with_a_stale_id_is_no_cycle_and_fails_depending_on_its_reason() {
    for (reason, failure_count) in [
        ("insufficient progress made", 1.0),
        ("remembered set overflow", 1.0),
        ("prepare heap for walk", 0.0),
    ] {
        let metrics = report_run("gencon", |run| {
            run.format_section(30, |run| {
                format!("<reason value=\"{reason}\" />\n")
                    + &run.format_cycle_end("global", 0)
                    + &run.format_collection("global", "")
            })
        });
        assert_sums(&metrics, &[("failures_total", failure_count), ("cycle_seconds_count", 0.0)]);
    }
}

#[test]
fn aborted_scavenge_and_two_globals_are_one_full_pause() {
    let aborted_copy = "<memory-copied type=\"tenure\" bytes=\"40\" />\n\
        <warning details=\"aborted collection due to insufficient free space\" />\n";
    let metrics = report_run("gencon", |run| {
        run.format_section(90, |run| {
            [
                run.format_tag("af-start", ""),
                run.format_collection("scavenge", aborted_copy),
                run.format_tag("percolate-collect", "reason=\"failed tenure threshold reached\""),
                run.format_collection("global", ""),
                run.format_collection("global", ""),
                "<warning details=\"excessive gc activity detected, will fail on allocate\" />\n".to_owned(),
                run.format_tag("allocation-unsatisfied", ""),
            ]
            .concat()
        })
    });
    assert_sums(
        &metrics,
        &[
            ("pause_seconds_count", 1.0),
            (r#"pause_phase_seconds_sum{kind="full"}"#, 0.09),
            (r#"collections_total{kind="young"}"#, 1.0),
            (r#"collections_total{kind="full",cause="percolate"}"#, 1.0),
            (r#"collections_total{kind="full",cause="allocation_failure"}"#, 1.0),
            (r#"failures_total{reason="promotion_failed"}"#, 1.0),
            (r#"failures_total{reason="out_of_memory"}"#, 1.0),
            ("promoted_bytes_total", 0.0),
        ],
    );
}

#[test]
fn concurrent_scavenge_is_two_young_pauses_and_one_collection() {
    let copy =
        "<memory-copied type=\"tenure\" bytes=\"40\" />\n<copy-failed type=\"nursery\" bytes=\"8\" />\n";
    let metrics = report_run("gencon", |run| {
        let mut log = run.format_section_start() + &run.format_tag("af-start", "");
        let (cycle_id, cycle_start) = run.format_cycle_start("scavenge");
        log +=
            &(cycle_start + &run.format_increment("scavenge", cycle_id, copy) + &run.format_section_end(2));
        log += &format_concurrent_end(run, "scavenge", copy);
        log + &run.format_section(3, |run| {
            run.format_tag("af-start", "")
                + &run.format_increment("scavenge", cycle_id, copy)
                + &run.format_cycle_end("scavenge", cycle_id)
        })
    });
    assert_sums(
        &metrics,
        &[
            (r#"pause_phase_seconds_count{kind="young"}"#, 2.0),
            ("collections_total", 1.0),
            (r#"concurrent_phase_seconds_sum{phase="scavenge"}"#, 0.3),
            ("cycle_pause_seconds_sum", 0.005),
            ("promoted_bytes_total", 120.0),
            ("failures_total", 0.0),
        ],
    );
}

#[test]
fn balanced_has_a_live_set_only_after_the_partial_gc_that_follows_a_global_mark() {
    const MARK: &str = "global mark phase";
    let format_partial_gc = |run: &mut OpenJ9Run, body: &str| {
        run.format_section(5, |run| {
            run.format_tag("allocation-taxation", "") + &run.format_collection("partial gc", body)
        })
    };
    let format_global_mark = |run: &mut OpenJ9Run| {
        let mut log = run.format_section_start();
        let (cycle_id, cycle_start) = run.format_cycle_start(MARK);
        log += &(cycle_start + &run.format_increment(MARK, cycle_id, "") + &run.format_section_end(7));
        log += &format_partial_gc(
            run,
            "<warning details=\"operation aborted due to insufficient free space\" />\n",
        );
        log + &run.format_section(8, |run| {
            format_concurrent_end(run, "GMP work packet processing", "")
                + &run.format_increment(MARK, cycle_id, "")
                + &run.format_cycle_end(MARK, cycle_id)
        })
    };
    assert_eq!(report_run("balanced", format_global_mark).get("gclog_heap_live_bytes"), None);
    let metrics = report_run("balanced", |run| format_global_mark(run) + &format_partial_gc(run, ""));
    assert_sums(
        &metrics,
        &[
            ("heap_live_bytes", 300.0),
            (r#"pause_phase_seconds_sum{kind="cycle",phase="global_mark"}"#, 0.015),
            ("cycle_pause_seconds_sum", 0.015),
            (r#"concurrent_phase_seconds_sum{phase="global_mark"}"#, 0.3),
            (r#"collections_total{kind="young",cause="allocation_taxation"}"#, 2.0),
            (r#"failures_total{reason="evacuation_failure"}"#, 1.0),
        ],
    );
    assert_eq!(metrics.get("gclog_promoted_bytes_total"), None);
}

#[test]
fn system_gc_reason_gives_the_cause_and_decides_whether_it_is_a_request() {
    for (attribute, cause, request_count) in [
        ("", "system_gc", 1.0),
        ("reason=\"explicit not aggressive\"", "system_gc", 1.0),
        ("reason=\"rasdump\"", "heap_dump", 1.0),
        ("reason=\"vm idle\"", "vm_idle", 0.0),
        ("reason=\"prepare for checkpoint GC\"", "prepare_for_checkpoint_gc", 0.0),
    ] {
        let metrics = report_run("optthruput", |run| {
            run.format_section(50, |run| {
                run.format_tag("sys-start", attribute) + &run.format_collection("global", "")
            })
        });
        assert_sums(
            &metrics,
            &[
                (&format!("collections_total{{kind=\"full\",cause={cause:?}}}"), 1.0),
                ("explicit_gc_total", request_count),
                ("explicit_gc_pause_seconds_total", request_count * 0.05),
            ],
        );
    }
}

#[test]
fn only_a_header_with_id_1_starts_a_run() {
    let mut run = OpenJ9Run::new(9);
    let mut log = String::new();
    for pause_count in [2, 2, 1] {
        log += &[
            PROLOG,
            &run.format_header("gencon", "-verbose:gc"),
            &run.format_scavenges(pause_count),
            CLOSING_TAG,
        ]
        .concat();
    }
    let mut next_run = OpenJ9Run::new(10);
    log += &[PROLOG, &next_run.format_header("balanced", "-verbose:gc"), &next_run.format_section_start()]
        .concat();
    let events = parse_ended_run(&log);
    assert_eq!(events.count_events("JvmStart"), 2);
    assert_eq!(events.exit_reasons, [ExitReason::CleanExit, ExitReason::InPause]);
    assert_sums(&report_text(log), &[(r#"jvm_info{collector="balanced",version="1a2b3c4d5_CMPRSS"}"#, 1.0)]);
}

#[test]
fn open_section_is_a_pause_in_progress_unless_the_log_is_buffered() {
    for (option, expected) in [("-verbose:gc", true), ("-Xgc:bufferedLogging", false)] {
        let mut run = OpenJ9Run::new(9);
        let log = run.format_header("gencon", option) + &run.format_scavenges(1);
        assert!(!feed_log(&log).0.is_paused());
        assert_eq!(feed_log(log + &run.format_section_start()).0.is_paused(), expected, "{option}");
    }
}

#[test]
fn cut_section_end_is_reported_and_does_not_take_the_next_duration() {
    let metrics = report_run("gencon", |run| {
        let first_section = run.format_scavenges(1);
        first_section[..first_section.rfind("durationms").unwrap()].to_owned() + &run.format_scavenges(1)
    });
    assert_sums(&metrics, &[("pause_seconds_sum", 0.01), ("unrecognized_lines_total", 1.0)]);
}

#[test]
fn application_lines_prefixes_and_container_formats_give_the_same_counters() {
    let log = read_case("openj9-gencon-synthetic");
    let wrap_lines = |wrap_line: &dyn Fn(&str) -> String| log.lines().map(wrap_line).collect::<String>();
    let application_lines = "Promotion failed\n[w-1] GC(991234) swept\n<order id=\"1\"><reason value=\"x\"/></order>\n\
        sent <exclusive-end durationms=\"5000.000\" />\n<attribute name=\"gcPolicy\" value=\"metronome\" />x<b>\n";
    let variants = [
        wrap_lines(&|line| format!("{application_lines}{line}\n")),
        wrap_lines(&|line| format!("unterminated <b> output{line}\r\n")),
        wrap_lines(&|line| format!("Jan 02 17:14:19 app-7 java[812]: {line}\n")),
        wrap_lines(&|line| format!("app-1  | {line}\n")),
        wrap_lines(&|line| format!("{CONTAINER_TIMESTAMP} stderr F {line}\n")),
        wrap_lines(&|line| {
            let text = serde_json::to_string(&format!("{line}\n")).unwrap().replace('<', "\\u003c");
            format!("{{\"log\":{text},\"stream\":\"stderr\",\"time\":\"{CONTAINER_TIMESTAMP}\"}}\n")
        }),
    ];
    let expected = report_text(&log).read_counters();
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(report_text(variant).read_counters(), expected, "variant {index}");
    }
}

#[test]
fn thread_names_and_options_reach_neither_events_nor_state() {
    let (mut parser, mut events) = feed_log("");
    for line in read_case("openj9-gencon-synthetic").split_inclusive('\n') {
        parser.parse_chunk(line.as_bytes(), &mut events);
        assert!(!serde_json::to_string(&parser.to_record()).unwrap().contains(SECRET), "{line}");
    }
    // An event's text is formatted as a list of numbers.
    let secret_bytes = format!("{:?}", SECRET.as_bytes());
    assert!(events.count_events("Pause") > 0);
    assert!(!events.events.concat().contains(secret_bytes.trim_matches(['[', ']'])));
}
