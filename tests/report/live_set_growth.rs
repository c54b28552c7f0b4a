//! The finding `growing_live_set`, on generated live sets of known shape.

use serde_json::Value;

use crate::findings::{extract_ids, generate_log};
use crate::harness::{assert_contains_all, get_json_jvm, write_temporary_log};
use crate::support::get_data_path;

/// Returns the report of 100 Full GCs in a heap of 1 GiB. `get_live_mebibytes` maps the index of a collection to its
/// live set.
fn get_report(interval_seconds: f64, get_live_mebibytes: impl Fn(u32) -> u32) -> Value {
    let collections = (0..100)
        .map(|index| format!("Pause Full (Ergonomics) 1020M->{}M(1024M) 1.000ms", get_live_mebibytes(index)));
    get_json_jvm(write_temporary_log(&generate_log("Parallel", interval_seconds, collections)), &[])
}

fn has_growth(report: &Value) -> bool {
    extract_ids(report["findings"].as_array().unwrap()).contains(&"growing_live_set".to_owned())
}

/// Whether a leak is found with one collection a minute, after up to 10 MiB of noise are added to the live set.
fn is_leak(get_live_mebibytes: fn(u32) -> u32) -> bool {
    has_growth(&get_report(60.0, |index| get_live_mebibytes(index) + index * 7 % 11))
}

#[test]
fn growth_that_continues_or_fills_heap_is_leak() {
    assert!(is_leak(|index| 100 + 5 * index), "linear");
    assert!(is_leak(|index| 100 + 2 * index), "slow");
    assert!(is_leak(|index| 100 + 60 * (index / 10)), "in steps");
    assert!(is_leak(|index| (100 + 10 * index).min(950)), "until the heap is nearly full");
    assert!(is_leak(|index| 300 + 10 * index.saturating_sub(50)), "from the middle");
    assert!(is_leak(|index| 300 + 50 * index.saturating_sub(88)), "in the last eighth");
    assert!(is_leak(|index| 100 + 30 * index.min(10) + 3 * index), "after warm-up");
}

#[test]
fn warm_up_and_periodic_eviction_are_no_leak() {
    assert!(!is_leak(|_| 400), "constant");
    assert!(!is_leak(|index| 100 + 15 * index.min(25)), "short warm-up");
    assert!(!is_leak(|index| 100 + 5 * index.min(80)), "long warm-up");
    assert!(!is_leak(|index| 100 + 80 * index.min(10)), "warm-up to a nearly full heap");
    assert!(!is_leak(|index| 700 - 6000 / (index + 10)), "asymptotic warm-up");
    assert!(!is_leak(|index| 100 + 20 * (index % 25)), "evicted cache");
    assert!(!is_leak(|index| if index < 60 { 200 } else { 600 }), "one step");
    assert!(!is_leak(|index| if index < 99 { 200 } else { 900 }), "one outlier at the end");
}

#[test]
fn random_live_set_without_trend_is_no_leak() {
    for seed in 1..=30u32 {
        let get_noise =
            |index: u32| (index * 31 + seed * 7919).wrapping_pow(3).wrapping_mul(2_654_435_761) >> 23;
        assert!(!has_growth(&get_report(60.0, |index| 200 + get_noise(index))), "seed {seed}");
    }
}

#[test]
fn leak_from_mid_run_has_its_onset_and_no_size() {
    let report = get_report(60.0, |index| 300 + 10 * index.saturating_sub(49));
    let finding = &report["findings"][0];
    assert_contains_all(finding["evidence"].as_str().unwrap(), &["The live set rose steadily from 300 MiB"]);
    let onset_seconds = finding["start"]["uptime_seconds"].as_f64().unwrap();
    assert!((2700.0..=3060.0).contains(&onset_seconds), "{onset_seconds}");
    assert_eq!(finding["values"]["initial_bytes"], 300 << 20);
    assert!(report["sizing"]["heap_bytes"].is_null());
}

#[test]
fn heap_that_fills_within_seconds_of_start_gets_size() {
    let report = get_report(0.4, |index| (100 + 10 * index).min(1020));
    assert!(!has_growth(&report));
    assert_eq!(report["sizing"]["heap_bytes"], 3u64 << 30);
    assert_contains_all(report["sizing"]["rationale"].as_str().unwrap(), &["the cause is a leak"]);
}

#[test]
fn heap_that_fills_within_seconds_after_constant_period_is_leak() {
    assert!(has_growth(&get_report(0.5, |index| (450 + 12 * index.saturating_sub(50)).min(1020))));
}

/// Whether a leak is found in a log of G1 whose 20 mixed collections leave 300 to 680 MiB. A Full GC and
/// `later_sample_count` mixed collections follow, each of which leaves `live_mebibytes`.
fn is_leak_with_full_gc(live_mebibytes: u32, later_sample_count: usize) -> bool {
    let format_sample = |mebibytes: u32| {
        ["Mixed", "Normal"].map(|kind| {
            format!("Pause Young ({kind}) (G1 Evacuation Pause) 900M->{mebibytes}M(1024M) 1.000ms")
        })
    };
    let full_gc = format!("Pause Full (G1 Compaction Pause) 1020M->{live_mebibytes}M(1024M) 1.000ms");
    let collections = (0..20)
        .flat_map(|index| format_sample(300 + 20 * index))
        .chain([full_gc])
        .chain((0..later_sample_count).flat_map(|_| format_sample(live_mebibytes)));
    has_growth(&get_json_jvm(write_temporary_log(&generate_log("G1", 60.0, collections)), &[]))
}

#[test]
fn growth_of_cycles_is_leak_if_late_full_gc_confirms_it() {
    assert!(is_leak_with_full_gc(520, 0), "Full GC at the end");
    assert!(is_leak_with_full_gc(520, 2), "Full GC near the end");
    assert!(!is_leak_with_full_gc(320, 2), "only floating garbage grew");
    assert!(!is_leak_with_full_gc(520, 6), "constant after the Full GC");
}

#[test]
fn growth_of_zgc_usage_is_leak_only_if_marked_bytes_grow() {
    let is_zgc_leak = |get_marked_mebibytes: fn(u32) -> u32| {
        let cycles = (0..30).map(|index| {
            let cell = format!("{}M (20%)", get_marked_mebibytes(index));
            let used_mebibytes = 300 + 10 * index;
            format!(
                "     Live: - {cell} {cell} {cell} - -\n\
                 Garbage Collection (Allocation Rate) 900M(88%)->{used_mebibytes}M(50%)"
            )
        });
        let log = generate_log("The Z Garbage Collector", 60.0, cycles);
        has_growth(&get_json_jvm(write_temporary_log(&log), &[]))
    };
    assert!(is_zgc_leak(|index| 200 + 10 * index));
    assert!(!is_zgc_leak(|_| 200));
}

#[test]
fn live_set_of_generational_zgc_is_sum_of_both_generations_at_mark_end() {
    let report = get_json_jvm(get_data_path("diagnosis/jdk25-zgc-leak-floating-garbage/gc.log"), &[]);
    let values = &report["findings"][0]["values"];
    assert_eq!(values["initial_bytes"], 17 << 20);
    assert_eq!(values["final_bytes"], (16 + 96) << 20);
}
