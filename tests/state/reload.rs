//! Tests of configuration changes, each applied both by a reload and by a restart.

use crate::fixture::StateFixture;
use crate::support::{Metrics, SyncEngine, append_bytes};

#[derive(Clone, Copy, Debug)]
enum ChangeMethod {
    Reload,
    Restart,
}

const CHANGE_METHODS: [ChangeMethod; 2] = [ChangeMethod::Reload, ChangeMethod::Restart];

impl ChangeMethod {
    /// Returns `engine`, or its successor, with the configuration `yaml`.
    fn apply_config(self, fixture: &StateFixture, mut engine: SyncEngine, yaml: &str) -> SyncEngine {
        match self {
            ChangeMethod::Reload => {
                engine.reload_config(fixture.get_directory(), yaml);
                engine
            }
            ChangeMethod::Restart => {
                drop(engine);
                fixture.start_engine(yaml)
            }
        }
    }
}

fn get_pause_count(metrics: &Metrics, name: &str) -> f64 {
    metrics.sum(&format!("gclog_pause_seconds_count{{jvm=\"{name}\"}}"))
}

/// Returns a fixture with 9 pauses in `a.log` and 3 in `b.log`.
fn create_fixture_with_two_logs() -> StateFixture {
    let fixture = StateFixture::new();
    fixture.append_pauses("a.log", 0..9);
    fixture.append_pauses("b.log", 0..3);
    fixture
}

/// Returns a fixture whose `gc.log` has young collections with three different causes.
fn create_fixture_with_three_causes() -> StateFixture {
    let fixture = StateFixture::new();
    let causes = ["G1 Evacuation Pause", "G1 Humongous Allocation", "GCLocker Initiated GC"];
    for (gc_id, cause) in causes.into_iter().enumerate() {
        let line = format!(
            "[1.{gc_id}00s][info][gc] GC({gc_id}) Pause Young (Normal) ({cause}) 9M->1M(96M) 1.000ms\n"
        );
        append_bytes(fixture.get_path("gc.log"), line);
    }
    fixture
}

fn format_config_with_limit(label_value_limit: usize) -> String {
    format!("limits: {{label_values: {label_value_limit}}}\nsources: [{{log: gc.log}}]")
}

#[test]
fn new_name_and_buckets_keep_counters() {
    for method in CHANGE_METHODS {
        let fixture = create_fixture_with_two_logs();
        fixture.append_pauses("c.log", 10..15);
        let mut engine = fixture.start_engine("sources: [{log: a.log}, {log: b.log}]");
        engine.scrape();
        let config = "pause_buckets: [0.01, 7]\nsources: [{log: a.log, name: a}, {log: c.log}]";
        let metrics = method.apply_config(&fixture, engine, config).scrape();
        assert_eq!(metrics.get_pause_count(), Some(9.0), "{method:?}");
        assert_eq!(metrics.select("gclog_jvm_info").count(), 2, "{method:?}");
        assert_eq!(metrics.sum(r#"gclog_pause_seconds_bucket{jvm="a",le="0.01"}"#), 9.0, "{method:?}");
    }
}

#[test]
fn swapping_names_of_two_sources_resets_both_targets() {
    const SWAPPED_CONFIG: &str = "sources: [{log: a.log, name: y}, {log: b.log, name: x}]";
    for method in CHANGE_METHODS {
        let fixture = create_fixture_with_two_logs();
        let mut engine = fixture.start_engine("sources: [{log: a.log, name: x}, {log: b.log, name: y}]");
        assert_eq!(get_pause_count(&engine.scrape(), "x"), 9.0);
        let mut engine = method.apply_config(&fixture, engine, SWAPPED_CONFIG);
        assert_eq!(engine.scrape_at_once().get_pause_count(), Some(0.0), "{method:?}");

        fixture.append_pauses("a.log", 9..10);
        fixture.append_pauses("b.log", 3..5);
        let metrics = ChangeMethod::Restart.apply_config(&fixture, engine, SWAPPED_CONFIG).scrape();
        assert_eq!(get_pause_count(&metrics, "y"), 1.0, "{method:?}");
        assert_eq!(get_pause_count(&metrics, "x"), 2.0, "{method:?}");
    }
}

#[test]
fn moving_name_to_other_log_and_back_resets_counters_each_time() {
    for method in CHANGE_METHODS {
        let fixture = create_fixture_with_two_logs();
        let mut engine = fixture.start_engine("sources: [{log: a.log, name: app}]");
        assert_eq!(get_pause_count(&engine.scrape(), "app"), 9.0);

        let mut engine = method.apply_config(&fixture, engine, "sources: [{log: b.log, name: app}]");
        assert_eq!(engine.scrape().get_pause_count(), Some(0.0), "{method:?}");
        fixture.append_pauses("a.log", 9..12);
        fixture.append_pauses("b.log", 3..5);
        assert_eq!(get_pause_count(&engine.scrape(), "app"), 2.0, "{method:?}");

        let mut engine = method.apply_config(&fixture, engine, "sources: [{log: a.log, name: app}]");
        assert_eq!(engine.scrape().get_pause_count(), Some(0.0), "{method:?}");
        fixture.append_pauses("a.log", 12..13);
        assert_eq!(get_pause_count(&engine.scrape(), "app"), 1.0, "{method:?}");
    }
}

#[test]
fn removing_source_and_adding_it_again_continues_counters() {
    for method in CHANGE_METHODS {
        let fixture = create_fixture_with_two_logs();
        let mut engine = fixture.start_engine("sources: [{log: a.log}]");
        engine.scrape();
        let mut engine = method.apply_config(&fixture, engine, "sources: [{log: b.log}]");
        assert_eq!(engine.scrape().get_pause_count(), Some(3.0), "{method:?}");
        fixture.append_pauses("a.log", 9..12);
        let mut engine = method.apply_config(&fixture, engine, "sources: [{log: a.log}]");
        assert_eq!(engine.scrape().get_pause_count(), Some(12.0), "{method:?}");
    }
}

#[test]
fn label_value_limit_that_changes_folding_resets_counters() {
    for method in CHANGE_METHODS {
        for (old_limit, new_limit) in [(1, 2), (2, 1), (1, 9), (9, 1)] {
            let fixture = create_fixture_with_three_causes();
            let mut engine = fixture.start_engine(&format_config_with_limit(old_limit));
            assert_eq!(engine.scrape().sum("gclog_collections_total"), 3.0);
            let mut engine = method.apply_config(&fixture, engine, &format_config_with_limit(new_limit));
            let count = engine.scrape_at_once().sum("gclog_collections_total");
            assert_eq!(count, 0.0, "{method:?} from {old_limit} to {new_limit}");
            fixture.append_pauses("gc.log", 3..4);
            assert_eq!(engine.scrape().sum("gclog_collections_total"), 1.0);
        }
    }
}

#[test]
fn label_value_limit_that_folds_no_value_keeps_counters() {
    for method in CHANGE_METHODS {
        let fixture = create_fixture_with_three_causes();
        let mut engine = fixture.start_engine(&format_config_with_limit(9));
        let expected = engine.scrape().read_counters();
        let mut engine = method.apply_config(&fixture, engine, &format_config_with_limit(3));
        assert_eq!(engine.scrape().read_counters(), expected, "{method:?}");
    }
}
