//! Tests the JFR and profile parsers on real files, both intact and corrupted.

#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fastrand::Rng;
use gc_exporter::callers::jfr::parse_recording;
use gc_exporter::callers::profile::{ProfileEnd, parse_profile};
use gc_exporter::callers::{CallerInputPaths, Callers, InputState};
use gc_exporter::event::{Event, RecordedCalls};

const RECORDINGS: [&str; 2] = ["jdk17-shenandoah", "jdk25-g1"];
const PROFILES: [&str; 5] = [
    "jdk8-system-gc.collapsed.txt",
    "jdk8-system-gc.traces.txt",
    "jdk11-system-gc.collapsed.txt",
    "jdk11-system-gc.traces.txt",
    "jdk11-system-gc-threads.collapsed.txt",
];

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/callers").join(name)
}

/// Returns the number of calls in `inputs`, by caller, origin and call site.
fn count_calls(inputs: CallerInputPaths<'_>) -> BTreeMap<String, u64> {
    let mut calls = BTreeMap::new();
    let mut sink = |event: Event<'_>| {
        if let Event::ExplicitGcCalls(&RecordedCalls { caller, count, .. }) = event {
            *calls.entry(format!("{} {} {}", caller.frame, caller.origin, caller.call_site)).or_default() +=
                count;
        }
    };
    let mut callers = Callers::default();
    while callers.poll_inputs(inputs, InputState::CaughtUp, 1 << 20, &mut sink).has_unread_data {}
    callers.flush_pending(&mut sink);
    calls
}

/// Overwrites up to three short ranges of `bytes`, mostly with values that make a length huge, negative or zero.
fn corrupt_bytes(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        // Most of a recording is the metadata's strings, so the header, the events and the pools get extra weight.
        let offset = match rng.u8(..4) {
            0 => rng.usize(..68),
            1 => rng.usize(..bytes.len() / 10),
            2 => bytes.len() - 1 - rng.usize(..bytes.len() / 20),
            _ => rng.usize(..bytes.len()),
        };
        let value = [0, 0x7f, 0x80, 0xff, rng.u8(..)][rng.usize(..5)];
        let end = (offset + rng.usize(1..10)).min(bytes.len());
        bytes[offset..end].fill(value);
    }
    if rng.u8(..10) == 0 {
        bytes.truncate(rng.usize(..bytes.len()));
    }
    bytes
}

#[test]
fn parse_recording_returns_same_calls_as_jfr_print() {
    for name in RECORDINGS {
        let mut actual = Vec::new();
        let recording = fs::read(get_fixture_path(&format!("{name}.jfr"))).unwrap();
        parse_recording(&recording, &mut |span, stack| {
            let start =
                jiff::Timestamp::from_nanosecond(span.get_start_time().get_wall_time().unwrap().into())
                    .unwrap();
            let duration = jiff::SignedDuration::from_nanos((span.end - span.start) as i64);
            actual.push(format!("{start:.9} {duration} {}", stack.get_caller().stack.join(" ")));
        })
        .unwrap();
        let expected = fs::read_to_string(get_fixture_path(&format!("{name}.calls.txt"))).unwrap();
        let expected = expected.replace(" java.lang.Runtime.gc", "").replace(" java.lang.System.gc", "");
        assert_eq!(actual, expected.lines().collect::<Vec<_>>());
    }
}

#[test]
fn every_profile_format_gives_expected_call_counts() {
    let expected = BTreeMap::from([
        ("com.example.App$CacheJanitor.evict application com.example.App$CacheJanitor.evict".to_owned(), 5),
        ("com.example.App.lambda$main$0 application com.example.App.lambda$main$0".to_owned(), 4),
        ("java.nio.Bits.reserveMemory direct_memory com.example.App$Buffers.churn".to_owned(), 2),
    ]);
    let loop_profiles =
        fs::read_dir(get_fixture_path("loop")).unwrap().map(|entry| entry.unwrap().path()).collect();
    for profiles in PROFILES.map(|name| vec![get_fixture_path(name)]).into_iter().chain([loop_profiles]) {
        assert_eq!(count_calls(CallerInputPaths { jfr: &[], profiles: &profiles }), expected, "{profiles:?}");
    }
}

#[test]
fn corrupt_recordings_are_read_in_bounded_time_and_memory() {
    let directory = tempfile::tempdir().unwrap();
    let path = [directory.path().join("corrupt.jfr")];
    let mut error_count = 0;
    for name in RECORDINGS {
        let original = fs::read(get_fixture_path(&format!("{name}.jfr"))).unwrap();
        for seed in 0..250 {
            let bytes = corrupt_bytes(&original, &mut Rng::with_seed(seed));
            let start = Instant::now();
            let mut count_from_memory = 0;
            error_count += u32::from(parse_recording(&bytes, &mut |_, _| count_from_memory += 1).is_err());
            fs::write(&path[0], bytes).unwrap();
            let count_from_file: u64 =
                count_calls(CallerInputPaths { jfr: &path, profiles: &[] }).values().sum();
            assert_eq!(count_from_file, count_from_memory, "{name}, seed {seed}");
            assert!(start.elapsed() < Duration::from_secs(10), "{name}, seed {seed}");
        }
    }
    assert!((100..500).contains(&error_count), "{error_count} of 500 recordings failed, expected 100 to 499");
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak_rss = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    assert!(peak_rss.unwrap().parse::<u64>().unwrap() < 32 << 10, "{peak_rss:?} kB");
}

#[test]
fn corrupt_profiles_yield_only_printable_frames() {
    for name in PROFILES {
        let original = fs::read(get_fixture_path(name)).unwrap();
        for seed in 0..500 {
            let bytes = corrupt_bytes(&original, &mut Rng::with_seed(seed));
            let end = if seed % 2 == 0 { ProfileEnd::Final } else { ProfileEnd::Open };
            let result = parse_profile(&bytes, end, &mut |stack, count| {
                let frame = stack.get_caller().frame;
                assert!(count > 0 && !frame.is_empty() && !frame.contains(char::is_control), "{frame:?}");
            });
            assert!(result.consumed_bytes <= bytes.len());
        }
    }
}
