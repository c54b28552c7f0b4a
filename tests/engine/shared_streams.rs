//! Several JVMs that write to one rotating log.

use crate::scenario::{ALL_DECORATIONS, RunLog, Scenario};

const STARTS: &str = "gclog_jvm_starts_total";
const MISSED: &str = "gclog_missed_collections_total";

#[test]
fn interleaved_jvms_are_counted_once_across_rotations_and_restarts() {
    for decorations in ALL_DECORATIONS {
        for prefixes in [["shop-1  | ", "feed-1  | "], ["", ""]] {
            for rotation in ["mv gc.log gc.log.$N", "cp gc.log gc.log.$N; : > gc.log"] {
                let mut scenario = Scenario::new("gc.log");
                // The younger JVM starts when the older one has paused 100 times.
                let jvms = [RunLog::new(decorations, 200, 10), RunLog::new(decorations, 100, 20)];
                let format_lines = |index: usize, gc_ids| -> String {
                    let text = jvms[index].format_lines(gc_ids);
                    text.lines().map(|line| format!("{}{line}\n", prefixes[index])).collect()
                };
                scenario.append_text("gc.log", &format_lines(0, 0..100));
                for step in 0..12 {
                    let mut lines =
                        [format_lines(1, step..step + 1), format_lines(0, step + 100..step + 101)];
                    lines.rotate_left(step as usize % 2);
                    scenario.append_text("gc.log", &lines.concat());
                    let context = format!("{decorations:?}, {prefixes:?}, {rotation}, step {step}");
                    assert_eq!(scenario.scrape_pause_count(), 102 + 2 * step, "{context}");
                    if step % 4 == 3 {
                        scenario.stop_engine();
                    }
                    if step % 3 == 1 || step == 7 {
                        scenario.run_shell(&format!("N={step}; {rotation}"));
                    }
                }
                let metrics = scenario.scrape();
                let context = format!("{decorations:?}, {prefixes:?}, {rotation}");
                assert_eq!([STARTS, MISSED].map(|name| metrics.sum(name)), [2.0, 0.0], "{context}");
            }
        }
    }
}

#[test]
fn gauges_describe_the_parent_again_after_its_forked_jvm_exits() {
    let mut scenario = Scenario::new("gc.log");
    scenario.append_text(
        "gc.log",
        "[0.003s][info][gc] Using G1\n\
         [90.000s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) 1.000ms\n\
         [0.004s][info][gc] Using Serial\n\
         [0.500s][info][gc] GC(0) Pause Young (Allocation Failure) 9M->2M(64M) 1.000ms\n\
         [91.000s][info][gc] GC(1) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) 1.000ms\n\
         [1.500s][info][gc] GC(1) Pause Young (Allocation Failure) 9M->2M(64M) 1.000ms\n",
    );
    assert_eq!(scenario.scrape().sum(r#"gclog_jvm_info{collector="serial"}"#), 1.0);
    scenario.stop_engine();
    scenario.append_text("gc.log", "[1.600s][info][gc,heap,exit] Heap\n");
    let metrics = scenario.scrape();
    assert_eq!(metrics.sum(r#"gclog_jvm_info{collector="g1"}"#), 1.0);
    assert_eq!(["gclog_jvm_running", STARTS, MISSED].map(|name| metrics.sum(name)), [1.0, 2.0, 0.0]);
}
