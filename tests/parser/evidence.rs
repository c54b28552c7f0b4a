//! Tests of the subphases, heap spaces, stalls, settings and options that a log gives.

use gc_exporter::event::{Event, HeapSpace, SpaceUsage};
use gc_exporter::parser::Parser;

use crate::fixtures::{feed_log, list_cases, read_case, report_text};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

const G1_HEADER: &str = "[0.001s] Using G1\n[0.001s] Heap Region Size: 2M\n";
const G1_INFO_PAUSE: &str = "\
[1.000s] GC(0) Pause Young (Normal) (G1 Evacuation Pause)
[1.000s] GC(0)   Pre Evacuate Collection Set: 0.1ms
[1.000s] GC(0)   Merge Heap Roots: 1.25ms
[1.000s] GC(0)   Evacuate Collection Set: 20.5ms
[1.000s] GC(0)   Post Evacuate Collection Set: 2.0ms
[1.000s] GC(0)   Other: 0.2ms
[1.000s] GC(0) Eden regions: 12->0(10)
[1.000s] GC(0) Survivor regions: 1->2(3)
[1.000s] GC(0) Old regions: 2->4
[1.000s] GC(0) Humongous regions: 7->5
[1.000s] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 44M->22M(96M) 25.000ms
";
const JDK8_G1_PAUSE: &str = "\
1.013: [GC pause (G1 Evacuation Pause) (young)1.030: [SoftReference, 0 refs, 0.0002000 secs], 0.0200000 secs]
   [Parallel Time: 16.7 ms, GC Workers: 2]
      [Ext Root Scanning (ms): Min: 0.8, Avg: 2.1, Max: 3.5, Diff: 2.7, Sum: 4.3]
      [Update RS (ms): Min: 0.0, Avg: 1.0, Max: 2.0, Diff: 2.0, Sum: 2.0]
         [Processed Buffers: Min: 0, Avg: 9.0, Max: 18, Diff: 18, Sum: 18]
      [Scan RS (ms): Min: 1.0, Avg: 1.0, Max: 1.0, Diff: 0.0, Sum: 2.0]
      [Code Root Scanning (ms): Min: 0.0, Avg: 0.1, Max: 0.2, Diff: 0.2, Sum: 0.2]
      [Object Copy (ms):  10.5]
   [Other: 0.4 ms]
      [Ref Proc: 0.3 ms]
      [Ref Enq: 0.1 ms]
   [Eden: 12.0M(12.0M)->0.0B(10.0M) Survivors: 1024.0K->2048.0K Heap: 20.0M(96.0M)->10.0M(96.0M)]
";

/// Passes each event of `log` to `on_event`.
fn visit_events(log: &str, mut on_event: impl FnMut(Event<'_>)) {
    let mut parser = Parser::default();
    parser.parse_chunk(log.as_bytes(), &mut on_event);
    parser.finish_log(&mut on_event);
}

/// Returns the label and the microseconds of each subphase of each pause.
fn list_subphases(log: &str) -> Vec<(&'static str, u64)> {
    let mut subphases = Vec::new();
    visit_events(log, |event| {
        if let Event::Subphases(durations) = event {
            subphases
                .extend(durations.iter().map(|(subphase, duration)| (subphase.as_label(), duration / 1000)));
        }
    });
    subphases
}

/// Returns each space's label with its usage before and after, in units of `unit_bytes`, sorted by space.
fn list_spaces(log: &str, unit_bytes: u64) -> Vec<(&'static str, u64, u64)> {
    let mut usages: Vec<SpaceUsage> = Vec::new();
    visit_events(log, |event| {
        if let Event::HeapSpace(usage) = event {
            usages.push(usage);
        }
    });
    usages.sort_by_key(|usage| usage.space);
    usages
        .iter()
        .map(|usage| (usage.space.as_label(), usage.before / unit_bytes, usage.after / unit_bytes))
        .collect()
}

/// Returns the `Debug` text of each event of `log` that starts with `prefix`.
fn list_events(log: &str, prefix: &str) -> Vec<String> {
    feed_log(log).1.events.into_iter().filter(|event| event.starts_with(prefix)).collect()
}

fn list_options(log: &str) -> String {
    let mut options = Vec::new();
    visit_events(log, |event| {
        if let Event::JvmOption(option) = event {
            options.push(String::from_utf8_lossy(option).into_owned());
        }
    });
    options.join(" ")
}

#[test]
fn subphases_of_every_recorded_pause_sum_to_its_duration() {
    let mut pause_count = 0;
    for case in list_cases() {
        let mut pause_duration = None;
        visit_events(&read_case(&case), |event| match event {
            Event::Pause(pause) => pause_duration = Some(pause.duration),
            Event::Subphases(durations) => {
                assert_eq!(Some(durations.get_total()), pause_duration.take(), "{case:?}");
                pause_count += 1;
            }
            _ => {}
        });
    }
    assert!(pause_count > 200, "{pause_count}");
}

#[test]
fn generations_of_every_recorded_jdk8_collection_sum_to_the_heap() {
    for case in ["jdk8-cms-pressure", "jdk8-serial-pressure"] {
        let mut remaining_bytes = 0;
        let mut generation_count = 0;
        visit_events(&read_case(case), |event| match event {
            Event::Heap(heap) => remaining_bytes = heap.after,
            Event::HeapSpace(usage) => {
                remaining_bytes = remaining_bytes.abs_diff(usage.after);
                generation_count += 1;
                assert!(generation_count % 2 == 1 || remaining_bytes <= KIB, "{case}: {usage:?}");
                assert_ne!(usage.space, HeapSpace::Humongous);
            }
            _ => {}
        });
        assert!(generation_count > 10, "{case}");
    }
}

#[test]
fn g1_pause_at_info_level_gives_subphases_and_regions() {
    let log = format!("{G1_HEADER}{G1_INFO_PAUSE}");
    assert_eq!(list_subphases(&log), [("remembered_set", 1250), ("copy", 20_500), ("other", 3250)]);
    assert_eq!(
        list_spaces(&log, MIB),
        [("young", 26, 4), ("survivor", 2, 4), ("old", 4, 8), ("humongous", 14, 10)]
    );

    let metrics = report_text(&log);
    assert_eq!(metrics.get(r#"gclog_pause_subphase_seconds_total{subphase="copy"}"#), Some(0.0205));
    assert_eq!(metrics.get(r#"gclog_pause_subphase_seconds_total{subphase="roots"}"#), None);
    assert_eq!(metrics.get(r#"gclog_heap_space_used_bytes{space="humongous"}"#), Some((10 * MIB) as f64));
}

#[test]
fn g1_regions_without_a_region_size_give_no_spaces() {
    assert_eq!(list_spaces(G1_INFO_PAUSE, MIB), []);
}

#[test]
fn two_outputs_on_one_stream_give_each_detail_once() {
    let log = format!("{G1_HEADER}{G1_INFO_PAUSE}");
    let repeated_log: String = log.split_inclusive('\n').map(|line| line.repeat(2)).collect();
    assert_eq!(list_subphases(&repeated_log), list_subphases(&log));
    assert_eq!(list_spaces(&repeated_log, MIB), list_spaces(&log, MIB));
}

#[test]
fn g1_rows_at_debug_level_divide_the_evacuation() {
    let log = "\
[1.000s] GC(0)   Evacuate Collection Set: 31,81ms
[1.000s] GC(0)     Ext Root Scanning (ms):        Min:  0,2, Avg:  0,4, Max:  0,6, Diff:  0,4, Sum:  0,8, Workers: 2
[1.000s] GC(0)     Scan Heap Roots (ms):          Min: 0.00, Avg: 0.05, Max: 0.10, Diff: 0.10, Sum: 0.10, Workers: 2
[1.000s] GC(0)     Object Copy (ms):              Min: 22.08, Avg: 26.56, Max: 31.04, Diff: 8.96, Sum: 53.12, Workers: 2
[1.000s] GC(0)   Post Evacuate Collection Set: 3.05ms
[1.000s] GC(0)     Reference Processing: 0.21ms
[1.000s] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 44M->22M(96M) 36.000ms
";
    let expected =
        [("roots", 400), ("remembered_set", 50), ("copy", 26_560), ("references", 210), ("other", 8780)];
    assert_eq!(list_subphases(log), expected);
}

#[test]
fn full_gc_counts_each_step_once() {
    let log = "\
[1.000s] GC(0) Pause Full (System.gc())
[1.000s] GC(0) Phase 1: Mark live objects
[1.000s] GC(0) Reference Processing: 0.2ms
[1.000s] GC(0) Phase 1: Reference Processing 0.278ms
[1.000s] GC(0) Phase 1: Class Unloading and Cleanup 14.000ms
[1.000s] GC(0) Phase 1: Mark live objects 53.000ms
[1.000s] GC(0) Phase 2: Prepare for compaction 3.000ms
[1.000s] GC(0) Phase 3: Adjust pointers 3.000ms
[1.000s] GC(0) Phase 4: Compact heap 2.000ms
[1.000s] GC(0) Pause Full (System.gc()) 44M->22M(96M) 62.000ms
";
    let expected = [("copy", 8000), ("references", 278), ("class_unloading", 14_000), ("other", 39_722)];
    assert_eq!(list_subphases(log), expected);
}

#[test]
fn subphases_that_exceed_the_pause_are_scaled_down() {
    let log =
        G1_INFO_PAUSE.replace("1.25ms", "0.1ms").replace("20.5ms", "0.3ms").replace("25.000ms", "0.200ms");
    assert_eq!(list_subphases(&log), [("remembered_set", 50), ("copy", 150)]);
}

#[test]
fn subphases_of_a_pause_without_an_end_are_discarded() {
    let unfinished_pause = G1_INFO_PAUSE.rsplit_once("[1.000s]").unwrap().0;
    let log = format!(
        "{unfinished_pause}[2.000s] GC(1) Pause Remark\n[2.000s] GC(1) Pause Remark 9M->9M(96M) 50.000ms\n"
    );
    assert_eq!(list_subphases(&format!("{G1_HEADER}{log}")), []);
}

#[test]
fn jdk8_g1_table_gives_subphases_and_spaces_with_and_without_prefix() {
    for prefix in ["", "app-1  | "] {
        let log: String = JDK8_G1_PAUSE.lines().map(|line| format!("{prefix}{line}\n")).collect();
        let expected = [
            ("roots", 2200),
            ("remembered_set", 2000),
            ("copy", 10_500),
            ("references", 400),
            ("other", 4900),
        ];
        assert_eq!(list_subphases(&log), expected);
        assert_eq!(list_spaces(&log, MIB), [("young", 13, 2), ("survivor", 1, 2), ("old", 7, 8)]);
    }
}

#[test]
fn jdk8_remark_sections_give_subphases_without_counting_nested_references_twice() {
    let cms_log = "4.176: [GC (CMS Final Remark) [YG occupancy: 0 K (14784 K)]4.176: [Rescan (parallel) , 0.0080000 secs]\
        4.185: [weak refs processing4.185: [SoftReference, 0 refs, 0.0000400 secs], 0.0000500 secs]\
        4.185: [class unloading, 0.0010000 secs]4.186: [scrub symbol table, 0.0005000 secs]\
        [1 CMS-remark: 72701K(81920K)] 72701K(96704K), 0.0100000 secs]\n";
    assert_eq!(
        list_subphases(cms_log),
        [("roots", 8000), ("references", 50), ("class_unloading", 1500), ("other", 450)]
    );
    let g1_log = "[GC remark [Finalize Marking, 0.0030000 secs] [GC ref-proc, 0.0010000 secs] \
        [Unloading, 0.0020000 secs], 0.0063000 secs]\n";
    assert_eq!(list_subphases(g1_log), [("references", 1000), ("class_unloading", 2000), ("other", 3300)]);
}

#[test]
fn jdk8_generation_that_is_not_logged_is_the_rest_of_the_heap() {
    let young_log =
        "1.000: [GC (Allocation Failure) [PSYoungGen: 90K->10K(100K)] 140K->70K(300K), 0.0100000 secs]\n";
    assert_eq!(list_spaces(young_log, KIB), [("young", 90, 10), ("old", 50, 60)]);
    let failed_log = "1.000: [GC 1.000: [ParNew (promotion failed): 90K->90K(100K), 0.0100000 secs]\
        1.010: [CMS: 190K->120K(200K), 0.1000000 secs] 270K->120K(300K), 0.1100000 secs]\n";
    assert_eq!(list_spaces(failed_log, KIB), [("young", 90, 0), ("old", 190, 120)]);
}

#[test]
fn unified_generations_give_young_survivor_and_old() {
    let log = "\
[1.000s] GC(0) PSYoungGen: 184K(215K)->26K(215K) Eden: 180K(184K)->0K(184K) From: 4K(30K)->26K(30K)
[1.000s] GC(0) ParOldGen: 11K(737K)->17K(737K)
[1.000s] GC(0) Pause Young (Allocation Failure) 0M->0M(1M) 17.349ms
";
    assert_eq!(list_spaces(log, KIB), [("young", 184, 26), ("survivor", 4, 26), ("old", 11, 17)]);
}

#[test]
fn generational_zgc_and_shenandoah_give_their_generations() {
    let zgc_log = "\
[0.001s] Using The Z Garbage Collector
[1.000s] GC(0) Y:  Capacity:      256M (100%)        256M (100%)        256M (100%)        256M (100%)
[1.000s] GC(0) Y:      Used:       84M (33%)          90M (35%)          90M (35%)          74M (29%)
[1.000s] GC(0) Y:      Used:       54M (21%)          72M (28%)          68M (27%)          44M (17%)
[1.000s] GC(0) O:      Used:       30M (12%)          30M (12%)          30M (12%)          20M (8%)
[1.000s] GC(0) Major Collection (Warmup) 84M(33%)->64M(25%) 0.133s
";
    assert_eq!(list_spaces(zgc_log, MIB), [("young", 54, 44), ("old", 30, 20)]);
    let shenandoah_log = "\
[0.001s] Using Shenandoah
[1.000s] GC(0) At end of Concurrent Young GC: Young generation used: 2K, used regions: 256K
[1.000s] GC(0) At end of Concurrent Young GC: Old generation used: 0B, used regions: 0B
";
    assert_eq!(
        list_events(shenandoah_log, "HeapSpace"),
        ["HeapSpaceUsed(Young, 2048)", "HeapSpaceUsed(Old, 0)"]
    );
}

#[test]
fn relocation_stalls_and_pacing_are_counted_and_are_no_allocation_stalls() {
    let zgc_log = "[0.001s] Using The Z Garbage Collector\n[1.000s] Relocation Stall (main) 5.500ms\n";
    let pacing_rows = "Pacing                             5500 us\n\
        Pacing                         =    0.020 s (a =     1262 us) (n =    16)\n";
    let decorated_rows: String = pacing_rows.lines().map(|row| format!("[1.000s] {row}\n")).collect();
    let shenandoah_log = format!("[0.001s] Using Shenandoah\n{decorated_rows}");
    let jdk8_log = format!("1.002: [Pause Init Mark, 2.000 ms]\n{pacing_rows}");
    for log in [zgc_log, &shenandoah_log, &jdk8_log] {
        let metrics = report_text(log);
        assert_eq!(metrics.get("gclog_relocation_stall_seconds_count"), Some(1.0), "{log}");
        assert_eq!(metrics.get("gclog_relocation_stall_seconds_sum"), Some(0.0055));
        assert_eq!(metrics.get("gclog_allocation_stall_seconds_count"), Some(0.0));
    }
    assert_eq!(report_text(G1_INFO_PAUSE).get("gclog_relocation_stall_seconds_count"), None);
}

#[test]
fn only_gc_options_with_harmless_values_are_emitted() {
    let options = "-Xmx4g -Dpassword=secret -XX:+UseG1GC -XX:MaxGCPauseMillis=50 -XX:HeapDumpPath=/secret \
        -XX:+PrintGCDetails -XX:OnOutOfMemoryError=secret -XX:GCToken=secret -XX:MaxRAMPercentage=75.0 \
        -javaagent:secret.jar -XX:ShenandoahGCMode=generational -XX:-ZProactive -XX:CICompilerCount=2 -Xmxsecret";
    let expected = "-Xmx4g -XX:+UseG1GC -XX:MaxGCPauseMillis=50 -XX:MaxRAMPercentage=75.0 -XX:ShenandoahGCMode=generational -XX:-ZProactive";
    for log in
        [format!("CommandLine flags: {options} \n"), format!("{G1_HEADER}[0.020s] jvm_args: {options} \n")]
    {
        assert_eq!(list_options(&log), expected);
        assert_eq!(list_events(&log, "Setting(Pause"), ["Setting(PauseGoal(50000000))"]);
    }
}

#[test]
fn header_gives_initial_heap_region_size_and_workers() {
    let log = format!(
        "{G1_HEADER}[0.001s] Heap Initial Capacity: 1M\n[0.001s] Parallel Workers: 8\n[0.001s] Concurrent Workers: 2\n\
         [0.001s] Concurrent Refinement Workers: 8\n"
    );
    let expected =
        ["RegionSize(2097152)", "InitialHeap(1048576)", "ParallelWorkers(8)", "ConcurrentWorkers(2)"];
    assert_eq!(list_events(&log, "Setting"), expected.map(|setting| format!("Setting({setting})")));
}

#[test]
fn tenuring_threshold_is_parsed_in_both_formats() {
    let unified_log =
        "[1.000s] GC(0) Desired survivor size 1572864 bytes, new threshold 1 (max threshold 6)\n";
    let legacy_log = "1.152: [GC (Allocation Failure) 1.152: [ParNew\n\
        Desired survivor size 819200 bytes, new threshold 1 (max 6)\n";
    for log in [unified_log, legacy_log] {
        assert_eq!(list_events(log, "Tenuring"), ["TenuringThreshold { current: 1, max: 6 }"]);
    }
}

#[test]
fn metaspace_has_a_committed_size_only_if_the_log_gives_one() {
    for (log, before, committed) in [
        ("[1.000s] GC(0) Metaspace: 2K(4K)->1K(3K) NonClass: 1K(2K)->1K(2K)\n", Some(2048), Some(3072)),
        ("[1.000s] GC(0) Metaspace: 2K->1K(1056768K)\n", Some(2048), None),
        ("[1.000s] GC(0) Metaspace: 1K used, 2K capacity, 3K committed, 9K reserved\n", None, Some(3072)),
        ("1.000: [Full GC 9K->1K(96K), [Metaspace: 2K->1K(1056768K)], 0.1000000 secs]\n", Some(2048), None),
        ("1.000: [Full GC 9K->1K(96K) [PSPermGen: 2K->1K(3K)], 0.1000000 secs]\n", Some(2048), Some(3072)),
    ] {
        let expected = format!(
            "Metaspace(MetaspaceUsage {{ before: {before:?}, after: 1024, committed: {committed:?} }})"
        );
        assert_eq!(list_events(log, "Metaspace"), [expected], "{log}");
    }
}
