//! Runs random sequences of writes, rotations, copies, restarts and crashes in a real directory, and compares the
//! engine's counters with what was written.
//!
//! `MODEL_SEEDS=1000` tries more sequences. `MODEL_SEED=7` runs one, and prints how each file is placed.

#![allow(clippy::unwrap_used)]

mod simulator;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use fastrand::Rng;
use simulator::{ARCHIVE_COUNT, ExpectedTotals, Interleave, LogSimulator, RotationScheme};
use support::{Metrics, SyncEngine};

const ACTION_COUNT: usize = 120;
const DEFAULT_SEED_COUNT: u64 = 12;
/// After more rotations than this without a save, a restart of the exporter would lose lines for good.
const MAX_UNSAVED_ROTATIONS: usize = ARCHIVE_COUNT - 2;

/// The exporter under test.
struct Exporter {
    /// `None` while it is stopped.
    engine: Option<SyncEngine>,
    pattern: PathBuf,
    state_directory: PathBuf,
    last_scrape: Metrics,
    unsaved_rotation_count: usize,
}

impl Exporter {
    fn get_or_start_engine(&mut self) -> &mut SyncEngine {
        self.engine.get_or_insert_with(|| SyncEngine::with_log(&self.pattern, &self.state_directory))
    }

    /// Calls `action` with a function that lets the exporter poll now and then, as if most notifications were lost.
    fn interleave_polls(&mut self, rng: &mut Rng, action: impl FnOnce(Interleave<'_>)) {
        action(&mut || self.engine.iter_mut().filter(|_| rng.u8(..3) == 0).for_each(SyncEngine::poll_all));
    }

    fn assert_scrape_is_exact(&mut self, expected: ExpectedTotals, description: &str) {
        let metrics = self.get_or_start_engine().scrape();
        let actual = ExpectedTotals {
            pause_count: metrics.sum("gclog_pause_seconds_count") as u64,
            pause_microseconds: (metrics.sum("gclog_pause_seconds_sum") * 1e6).round() as u64,
            start_count: metrics.sum("gclog_jvm_starts_total") as u64,
        };
        assert_eq!(actual, expected, "{description}");
        assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0, "missed collections: {description}");
        assert_eq!(metrics.sum("gclog_exporter_errors_total"), 0.0, "errors: {description}");
        let counters = metrics.read_counters();
        for (series, previous_value) in self.last_scrape.read_counters() {
            assert!(counters[&series] >= previous_value, "{series} decreased: {description}");
        }
        self.last_scrape = metrics;
        self.unsaved_rotation_count = 0;
    }
}

fn run_sequence(scheme: RotationScheme, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let log_directory = tempfile::tempdir().unwrap();
    let state_directory = tempfile::tempdir().unwrap();
    let mut simulator = LogSimulator::new(scheme, log_directory.path(), rng.fork());
    let mut exporter = Exporter {
        engine: None,
        pattern: simulator.get_pattern(),
        state_directory: state_directory.path().to_owned(),
        last_scrape: Metrics::default(),
        unsaved_rotation_count: 0,
    };
    let description = format!("{scheme:?}, seed {seed}");
    exporter.assert_scrape_is_exact(simulator.expected, &description);
    for _ in 0..ACTION_COUNT {
        let action = rng.u8(..24);
        tracing::debug!(action, ?simulator.expected);
        match action {
            0..=6 => (0..rng.u8(1..12)).for_each(|_| simulator.log_pause(1.0)),
            7 | 8 => simulator.log_pause(rng.f64()),
            9..=12 if exporter.unsaved_rotation_count < MAX_UNSAVED_ROTATIONS => {
                exporter.unsaved_rotation_count += 1;
                simulator.log_pause(1.0);
                simulator.log_pause(rng.f64() * 2.0);
                exporter.interleave_polls(&mut rng, |interleave| simulator.rotate_log(interleave));
            }
            13 => {
                // A restart that truncates the log, or numbers its archives from zero again, overwrites unread lines.
                let overwrites_lines = !matches!(
                    scheme,
                    RotationScheme::Unified
                        | RotationScheme::PerRun
                        | RotationScheme::Kubelet
                        | RotationScheme::Docker
                );
                simulator.log_pause(1.0);
                simulator.log_pause(if overwrites_lines { 1.0 } else { rng.f64() });
                if overwrites_lines || exporter.unsaved_rotation_count >= MAX_UNSAVED_ROTATIONS {
                    exporter.assert_scrape_is_exact(simulator.expected, &description);
                }
                exporter.unsaved_rotation_count += 1;
                simulator.restart_jvm();
            }
            14 | 15 => exporter.engine = None,
            16 => exporter.get_or_start_engine().poll_all(),
            17 => {
                // The periodic save becomes due.
                let engine = exporter.get_or_start_engine();
                engine.advance_clock(5);
                engine.poll_all();
            }
            18 => {
                simulator.log_pause(1.0);
                exporter.interleave_polls(&mut rng, |interleave| simulator.back_up_active_file(interleave));
            }
            19 => {
                simulator.log_pause(1.0);
                exporter.interleave_polls(&mut rng, |interleave| simulator.overwrite_active_file(interleave));
            }
            20 if !matches!(scheme, RotationScheme::Jdk8 | RotationScheme::CopyTruncateJdk8) => {
                // The lines that `tail` removes must have been read.
                simulator.log_pause(1.0);
                exporter.assert_scrape_is_exact(simulator.expected, &description);
                exporter.interleave_polls(&mut rng, |interleave| simulator.keep_last_lines(interleave));
            }
            21 if scheme == RotationScheme::Unified
                && exporter.unsaved_rotation_count + 2 <= MAX_UNSAVED_ROTATIONS =>
            {
                exporter.unsaved_rotation_count += 2;
                (0..10).for_each(|_| simulator.log_pause(1.0));
                exporter.interleave_polls(&mut rng, |interleave| simulator.run_second_jvm(interleave));
            }
            _ => exporter.assert_scrape_is_exact(simulator.expected, &description),
        }
    }
    simulator.finish_line();
    exporter.assert_scrape_is_exact(simulator.expected, &description);
}

fn run_sequences(scheme: RotationScheme) {
    let read_number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    if let Some(seed) = read_number("MODEL_SEED") {
        let subscriber =
            tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).without_time().with_test_writer();
        return tracing::subscriber::with_default(subscriber.finish(), || run_sequence(scheme, seed));
    }
    for seed in 0..read_number("MODEL_SEEDS").unwrap_or(DEFAULT_SEED_COUNT) {
        run_sequence(scheme, seed);
    }
}

macro_rules! declare_scheme_tests {
    ($($name:ident: $scheme:ident,)*) => {
        $(
            #[test]
            fn $name() {
                run_sequences(RotationScheme::$scheme);
            }
        )*
    };
}

declare_scheme_tests! {
    totals_are_exact_under_unified_rotation: Unified,
    totals_are_exact_under_jdk8_rotation: Jdk8,
    totals_are_exact_with_one_log_for_each_run: PerRun,
    totals_are_exact_under_copytruncate: CopyTruncate,
    totals_are_exact_under_copytruncate_with_jdk8_hole: CopyTruncateJdk8,
    totals_are_exact_under_copytruncate_with_compress: CopyTruncateCompress,
    totals_are_exact_under_dateext_with_delaycompress: DateExt,
    totals_are_exact_under_kubelet_rotation: Kubelet,
    totals_are_exact_under_docker_rotation: Docker,
}
