//! Tests that each request's pause time is attributed to the call that made it.
//!
//! A simulated JVM makes [`SimulatedCall`]s. A [`ClockSetup`] renders them as log events and as a JFR recording.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

use super::chunk_writer::{ChunkWriter, JVM_START};
use super::{CallersFixture, InputState, build_call_counts};
use crate::event::{
    Event, ExplicitGcCause, ExplicitGcRequest, GcKind, MILLISECOND, Nanos, Pause, SECOND, Time,
};

/// One call and its collection. Times are exact uptimes.
#[derive(Clone)]
struct SimulatedCall {
    caller: String,
    call: Range<Nanos>,
    pause: Range<Nanos>,
    gc_id: u32,
}

/// The timestamps that the log has, the error of its clock, and the events that JFR records.
#[derive(Clone, Copy, Debug)]
struct ClockSetup {
    jvm_start: Nanos,
    has_wall_clock: bool,
    has_uptime: bool,
    /// The log's clock minus JFR's at the JVM's start.
    skew_millis: i64,
    drift_ppm: i64,
    /// Whether the recording has `jdk.GarbageCollection` events.
    has_gc_events: bool,
}

const DEFAULT_SETUP: ClockSetup = ClockSetup {
    jvm_start: JVM_START,
    has_wall_clock: true,
    has_uptime: true,
    skew_millis: 0,
    drift_ppm: 0,
    has_gc_events: false,
};

/// Returns every combination of timestamps, clock error and recorded events.
fn list_setups() -> impl Iterator<Item = ClockSetup> {
    let mut setups = Vec::new();
    for (has_wall_clock, has_uptime) in [(true, true), (true, false), (false, true), (false, false)] {
        for (skew_millis, drift_ppm) in [(0, 0), (250, 100), (-250, -100), (250, -100)] {
            for has_gc_events in [false, true] {
                setups.push(ClockSetup {
                    has_wall_clock,
                    has_uptime,
                    skew_millis,
                    drift_ppm,
                    has_gc_events,
                    ..DEFAULT_SETUP
                });
            }
        }
    }
    setups.into_iter()
}

/// Returns the setups in which calls are matched by timestamps or GC ids, and not only by their order.
fn list_comparable_setups() -> impl Iterator<Item = ClockSetup> {
    list_setups().filter(|setup| setup.has_timestamps() || setup.has_gc_events)
}

impl ClockSetup {
    fn has_timestamps(self) -> bool {
        self.has_wall_clock || self.has_uptime
    }

    /// Returns the log's clock minus JFR's at `uptime`, in nanoseconds.
    fn get_skew_at(self, uptime: Nanos) -> i64 {
        self.skew_millis * 1_000_000 + uptime as i64 / 1_000_000 * self.drift_ppm
    }

    /// Returns the timestamp that the log shows at `uptime`.
    fn get_log_timestamp(self, uptime: Nanos) -> Time {
        let logged = uptime.saturating_add_signed(self.get_skew_at(uptime)) / MILLISECOND * MILLISECOND;
        Time::new(self.has_uptime.then_some(logged), self.has_wall_clock.then_some(self.jvm_start + logged))
    }

    /// Passes the log's events for `calls` to `fixture`.
    fn log_calls(self, fixture: &mut CallersFixture, calls: &[SimulatedCall]) {
        for SimulatedCall { pause, gc_id, .. } in calls {
            let end = self.get_log_timestamp(pause.end);
            let duration = pause.end - pause.start;
            fixture.callers.record_log_event(&Event::Pause(Pause {
                end,
                duration,
                kind: GcKind::Full,
                generation: None,
                name: b"Full",
                cause: b"System.gc()",
                gc_id: Some(*gc_id),
                has_start_line: false,
            }));
            fixture.callers.record_log_event(&Event::ExplicitGcCompleted(ExplicitGcRequest {
                cause: ExplicitGcCause::SystemGc,
                start: end.saturating_sub(duration),
                end,
                gc_ids: Some((*gc_id, *gc_id)),
                pause_time: duration,
            }));
        }
    }

    /// Adds the JFR events for `calls` to `writer`, out of order within each flush as the JVM's threads write them.
    fn record_calls(self, writer: &mut ChunkWriter, calls: &[SimulatedCall]) {
        for flush in calls.chunks(8) {
            for SimulatedCall { caller, call, .. } in flush.iter().rev() {
                writer.add_call(caller, call.start, call.end);
            }
            if self.has_gc_events {
                for SimulatedCall { pause, gc_id, .. } in flush {
                    writer.add_collection(*gc_id, pause.start, pause.end);
                }
            }
        }
    }

    fn build_recording(self, calls: &[SimulatedCall]) -> Vec<u8> {
        let mut recording = Vec::new();
        for chunk_calls in calls.chunks(50_000) {
            let mut writer = ChunkWriter::new(self.jvm_start, chunk_calls[0].call.start);
            self.record_calls(&mut writer, chunk_calls);
            recording.extend(writer.finish_chunk());
        }
        recording
    }
}

/// Generates the calls of one thread. By `seed`, they are in a tight loop, about a skew apart, or up to an hour apart.
fn generate_calls(seed: u64, call_count: u32) -> Vec<SimulatedCall> {
    let mut rng = Rng::with_seed(seed);
    let max_gap = [MILLISECOND, 300 * MILLISECOND, 3600 * SECOND][seed as usize % 3];
    let mut now = 2 * SECOND;
    let generate_call = |index| {
        let gap = if rng.bool() { max_gap } else { MILLISECOND };
        let call_start = now + rng.u64(..gap);
        let pause_start = call_start + rng.u64(..MILLISECOND / 2);
        let pause = pause_start..pause_start + rng.u64(3 * MILLISECOND..60 * MILLISECOND);
        now = pause.end + rng.u64(..MILLISECOND / 2);
        SimulatedCall {
            caller: format!("App.m{}", rng.u8(..5)),
            call: call_start..now,
            pause,
            gc_id: 3 * index,
        }
    };
    (0..call_count).map(generate_call).collect()
}

fn build_call(caller: &str, call_millis: Range<u64>, pause_millis: Range<u64>, gc_id: u32) -> SimulatedCall {
    let to_nanos = |millis: Range<u64>| millis.start * MILLISECOND..millis.end * MILLISECOND;
    SimulatedCall { caller: caller.into(), call: to_nanos(call_millis), pause: to_nanos(pause_millis), gc_id }
}

/// Returns the total pause time of `calls`, by caller.
fn compute_expected_pauses(calls: &[SimulatedCall]) -> BTreeMap<String, Nanos> {
    let mut pause_times = BTreeMap::new();
    for SimulatedCall { caller, pause, .. } in calls {
        *pause_times.entry(caller.clone()).or_default() += pause.end - pause.start;
    }
    pause_times
}

/// Reads a finished log that has `logged_calls` and a finished `recording`, as `report` does.
fn read_finished_inputs(
    setup: ClockSetup,
    logged_calls: &[SimulatedCall],
    recording: &[u8],
) -> CallersFixture {
    let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
    fixture.write_file("a.jfr", recording);
    for block in logged_calls.chunks(1000) {
        setup.log_calls(&mut fixture, block);
        fixture.poll_once(InputState::Behind, 4096);
    }
    fixture.finish_inputs();
    fixture
}

#[test]
fn pauses_are_attributed_exactly_with_any_timestamps_skew_and_drift() {
    for setup in list_setups() {
        for seed in 0..12 {
            let calls = generate_calls(seed, 80);
            // The recording starts later than the JVM.
            let recorded_calls = &calls[seed as usize * 3..];
            let fixture = read_finished_inputs(setup, &calls, &setup.build_recording(recorded_calls));
            assert_eq!(
                fixture.totals.pause_times,
                compute_expected_pauses(recorded_calls),
                "{setup:?}, seed {seed}"
            );
            assert_eq!(fixture.totals.calls.values().sum::<u64>(), recorded_calls.len() as u64);
        }
    }
}

#[test]
fn clock_offset_is_within_2_ms_of_log_clock_minus_jfr_clock() {
    for setup in list_setups() {
        let calls = generate_calls(1, 80);
        let actual = read_finished_inputs(setup, &calls, &setup.build_recording(&calls)).totals.clock_offset;
        let expected = setup.get_skew_at(calls[79].pause.end);
        assert_eq!(actual.is_some(), setup.has_timestamps(), "{setup:?}");
        assert!(
            actual.is_none_or(|actual| actual.abs_diff(expected) < 2 * MILLISECOND),
            "{setup:?}: {actual:?}"
        );
    }
}

#[test]
fn live_attribution_is_exact_for_any_interleaving_of_inputs_and_restarts() {
    for setup in list_setups() {
        for seed in 0..6 {
            let calls = generate_calls(seed, 60);
            let mut rng = Rng::with_seed(seed);
            let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
            let mut writer = ChunkWriter::new(JVM_START, SECOND);
            let mut logged_count = 0;
            let mut recorded_count = 0;
            while logged_count < calls.len() || recorded_count < calls.len() {
                if rng.bool() {
                    let end = (logged_count + rng.usize(1..12)).min(calls.len());
                    setup.log_calls(&mut fixture, &calls[logged_count..end]);
                    logged_count = end;
                } else {
                    let end = (recorded_count + rng.usize(1..12)).min(calls.len());
                    setup.record_calls(&mut writer, &calls[recorded_count..end]);
                    fixture.write_file("a.jfr", writer.flush_chunk());
                    recorded_count = end;
                }
                fixture.poll_once(InputState::CaughtUp, rng.usize(..200_000));
                if rng.bool() {
                    fixture.save_and_restore();
                }
            }
            assert_eq!(fixture.read_to_end(), 60);
            assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&calls), "{setup:?}, seed {seed}");
        }
    }
}

#[test]
fn restart_within_event_batch_neither_loses_nor_repeats_calls() {
    let setup = ClockSetup { has_gc_events: true, ..DEFAULT_SETUP };
    let calls = generate_calls(0, 6000);
    let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
    fixture.write_file("a.jfr", setup.build_recording(&calls));
    for block in calls.chunks(700) {
        setup.log_calls(&mut fixture, block);
        fixture.poll_once(InputState::Behind, 1 << 20);
        fixture.save_and_restore();
    }
    assert_eq!(fixture.read_to_end(), 6000);
    assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&calls));
    assert!(fixture.save_and_restore() < 8000);
}

#[test]
fn large_inputs_are_fully_attributed_whichever_starts_first() {
    let calls = generate_calls(1, 200_000);
    let skewed_setup =
        ClockSetup { has_wall_clock: false, skew_millis: 250, drift_ppm: 100, ..DEFAULT_SETUP };
    for (setup, first_logged, first_recorded) in [(skewed_setup, 0, 20_000), (DEFAULT_SETUP, 20_000, 0)] {
        let recording = setup.build_recording(&calls[first_recorded..]);
        let fixture = read_finished_inputs(setup, &calls[first_logged..], &recording);
        assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&calls[20_000..]), "{setup:?}");
        assert_eq!(fixture.totals.calls.values().sum::<u64>(), (calls.len() - first_recorded) as u64);
    }
}

#[test]
fn state_size_is_bounded_if_one_input_is_empty() {
    let calls = generate_calls(1, 20_000);
    let mut without_log = read_finished_inputs(DEFAULT_SETUP, &[], &DEFAULT_SETUP.build_recording(&calls));
    assert_eq!(without_log.read_to_end(), 20_000);
    assert!(without_log.totals.pause_times.is_empty());
    assert!(without_log.save_and_restore() < 200_000);
    let mut without_recording = read_finished_inputs(DEFAULT_SETUP, &calls, &[]);
    assert!(without_recording.save_and_restore() < 600_000);
}

#[test]
fn collection_shared_by_several_calls_is_attributed_to_first_that_returns() {
    let calls = [build_call("A.a", 5000..5101, 5001..5100, 1), build_call("B.b", 5020..5202, 5101..5200, 2)];
    for setup in list_comparable_setups() {
        let mut writer = ChunkWriter::new(JVM_START, SECOND);
        setup.record_calls(&mut writer, &calls);
        writer.add_call("C.c", 5000 * MILLISECOND, 5102 * MILLISECOND);
        writer.add_call("C.c", 5030 * MILLISECOND, 5203 * MILLISECOND);
        let fixture = read_finished_inputs(setup, &calls, &writer.finish_chunk());
        assert_eq!(fixture.totals.calls, build_call_counts([("A.a", 1), ("B.b", 1), ("C.c", 2)]));
        assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&calls), "{setup:?}");
    }
}

#[test]
fn attributed_time_equals_pause_time_if_eight_threads_share_short_collections() {
    const THREAD_COUNT: usize = 8;
    for (setup, seed) in list_comparable_setups().zip(0..) {
        let mut rng = Rng::with_seed(seed);
        let mut writer = ChunkWriter::new(JVM_START, SECOND);
        let mut now = 2 * SECOND;
        let mut call_starts = [now; THREAD_COUNT];
        let mut collections = Vec::new();
        for gc_id in 0..100 {
            let pause = now + MILLISECOND / 2..now + rng.u64(3 * MILLISECOND..12 * MILLISECOND);
            now = pause.end;
            // At least one waiting thread returns after each collection, and calls again immediately.
            let is_returning = |&thread: &usize| thread == gc_id as usize % THREAD_COUNT || rng.u8(..4) == 0;
            let returning_threads: Vec<usize> = (0..THREAD_COUNT).filter(is_returning).collect();
            for thread in returning_threads {
                let call_end = now + rng.u64(..MILLISECOND / 4);
                writer.add_call("A.a", call_starts[thread], call_end);
                call_starts[thread] = call_end;
            }
            if setup.has_gc_events {
                writer.add_collection(gc_id, pause.start, pause.end);
            }
            collections.push(SimulatedCall { caller: "A.a".into(), call: pause.clone(), pause, gc_id });
        }
        let fixture = read_finished_inputs(setup, &collections, &writer.finish_chunk());
        assert_eq!(
            fixture.totals.pause_times,
            compute_expected_pauses(&collections),
            "{setup:?}, seed {seed}"
        );
    }
}

#[test]
fn call_that_encloses_two_requests_gets_both_after_fallback_timeout() {
    let requests =
        [build_call("A.a", 5000..5100, 5001..5040, 1), build_call("A.a", 5000..5100, 5041..5099, 2)];
    let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
    DEFAULT_SETUP.log_calls(&mut fixture, &requests);
    let mut writer = ChunkWriter::new(JVM_START, SECOND);
    DEFAULT_SETUP.record_calls(&mut writer, &requests[..1]);
    writer.chunk_end += 3 * SECOND;
    fixture.write_file("a.jfr", writer.flush_chunk());
    assert_eq!(fixture.read_to_end(), 1);
    assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&requests));
}

#[test]
fn call_whose_request_is_missing_from_log_is_counted_without_pause_time() {
    for (setup, seed) in list_setups().filter(|setup| setup.has_timestamps()).zip(0..) {
        let calls = generate_calls(seed, 60);
        let logged_calls = [&calls[5..20], &calls[21..40], &calls[45..]].concat();
        let fixture = read_finished_inputs(setup, &logged_calls, &setup.build_recording(&calls));
        assert_eq!(fixture.totals.calls.values().sum::<u64>(), 60);
        assert_eq!(
            fixture.totals.pause_times,
            compute_expected_pauses(&logged_calls),
            "{setup:?}, seed {seed}"
        );
    }
}

#[test]
fn each_recorded_run_is_matched_to_its_own_run_in_log() {
    for setup in list_comparable_setups() {
        let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
        let mut recording = Vec::new();
        let mut recorded_calls = Vec::new();
        for run in 0..4 {
            let run_setup = ClockSetup { jvm_start: JVM_START + run * 100 * SECOND, ..setup };
            let calls = generate_calls(1 + 3 * run, 20);
            fixture.callers.record_log_event(&Event::JvmStart(run_setup.get_log_timestamp(0)));
            run_setup.log_calls(&mut fixture, &calls);
            // The other two runs have deleted their repositories.
            if run % 2 == 1 {
                recording.extend(run_setup.build_recording(&calls));
                recorded_calls.extend(calls);
            }
        }
        fixture.write_file("a.jfr", recording);
        fixture.finish_inputs();
        assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&recorded_calls), "{setup:?}");
    }
}

#[test]
fn pauses_are_attributed_exactly_across_step_of_wall_clock() {
    for (step_millis, has_gc_events) in [(400, false), (-400, false), (3_600_000, true)] {
        let setup = ClockSetup { has_gc_events, ..DEFAULT_SETUP };
        let calls = generate_calls(1, 60);
        let mut fixture = CallersFixture::new(&["a.jfr"], &[]);
        setup.log_calls(&mut fixture, &calls[..30]);
        ClockSetup { skew_millis: step_millis, ..setup }.log_calls(&mut fixture, &calls[30..]);
        fixture.write_file("a.jfr", setup.build_recording(&calls));
        fixture.finish_inputs();
        assert_eq!(fixture.totals.pause_times, compute_expected_pauses(&calls), "step of {step_millis} ms");
    }
}
