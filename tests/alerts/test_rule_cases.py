"""Runs promtool on the files in cases/, and on cases generated for every alert, threshold and series."""

from pathlib import Path

import pytest
from deploy_files import ALERTS, GRAFANA_RULES, RECORDING_RULES, ROOT, Json, get_grafana_query
from promtool import EVALUATORS, Evaluator, RuleSet, load_cases, run_cases

CASE_DIRECTORY = ROOT / "tests/alerts/cases"
EXPORTER_ALERTS = {"GcExporterDown", "GcExporterPushFailing", "GcExporterRestartUnsafe"}
JVM_THRESHOLDS = {
    rule["record"].removeprefix("gclog:threshold:")
    for rule in RECORDING_RULES
    if rule["record"].startswith("gclog:threshold:")
} - {"backlog_bytes"}

# A series is its metric, its own labels, its first value and its increase per minute.
Series = tuple[str, str, float, float]
ONE_DAY_AGO = -86400
UNHEALTHY_MINUTES = 100
# Exceeds the default of every per-JVM threshold. Its peers in its application are rarely paused.
UNHEALTHY_JVM: list[Series] = [
    ("gclog_counters_start_timestamp_seconds", "", ONE_DAY_AGO, 0),
    ("gclog_jvm_starts_total", "", 1, 0),
    ("gclog_jvm_exits_total", 'reason="in_pause"', 0, 1),
    ("gclog_pause_seconds_bucket", 'le="0.5"', 0, 0),
    ("gclog_pause_seconds_bucket", 'le="1"', 0, 30),
    ("gclog_pause_seconds_bucket", 'le="+Inf"', 0, 30),
    ("gclog_pause_phase_seconds_count", 'kind="full"', 0, 30),
    ("gclog_pause_phase_seconds_sum", 'kind="full"', 0, 20),
    ("gclog_recent_max_pause_seconds", "", 50, 0),
    ("gclog_current_pause_seconds", "", 40, 0),
    ("gclog_last_event_timestamp_seconds", "", 0, 0),
    ("gclog_collections_total", 'kind="full", cause="ergonomics"', 0, 1),
    ("gclog_explicit_gc_total", 'cause="system_gc"', 0, 1),
    ("gclog_allocation_stall_seconds_count", "", 0, 1),
    ("gclog_allocation_stall_seconds_sum", "", 0, 1),
    ("gclog_time_to_safepoint_seconds_count", "", 0, 1),
    ("gclog_time_to_safepoint_seconds_sum", "", 0, 1),
    ("gclog_heap_live_bytes", "", 700, 2),
    ("gclog_heap_max_bytes", "", 1000, 0),
]
HEALTHY_PEER: list[Series] = [("gclog_pause_phase_seconds_sum", "", 0, 0.1)]
# The alerts that UNHEALTHY_JVM raises, each with the thresholds that must be raised to silence it.
THRESHOLDS_BY_ALERT = {
    "GcPauseP99High": ["pause_p99_seconds"],
    "GcPauseVeryLong": ["long_pause_seconds"],
    "GcPausedShareHigh": ["paused_ratio"],
    "GcJvmFrozen": ["frozen_seconds", "vanished_in_pause_seconds"],
    "GcLogSilent": ["silent_seconds"],
    "GcFullRepeated": ["full_collections"],
    "GcExplicitRepeated": ["explicit_gcs"],
    "GcAllocationStalls": ["allocation_stall_seconds"],
    "GcTimeToSafepointSlow": ["time_to_safepoint_seconds"],
    "GcLiveSetGrowing": ["heap_live_ratio"],
    "GcSparkExecutorOutlier": ["outlier_factor"],
}
# Raises no alert, but its history would raise several if it were counted, and so would the loss of its threshold.
HEALTHY_JVM_WITH_HISTORY: list[Series] = [
    ("gclog_counters_start_timestamp_seconds", "", ONE_DAY_AGO, 0),
    ("gclog_jvm_starts_total", "", 5, 0),
    ("gclog_jvm_running", "", 1, 0),
    ("gclog_jvm_exits_total", 'reason="heap_exhausted"', 2, 0),
    ("gclog_jvm_exits_total", 'reason="in_pause"', 2, 0),
    ("gclog_pause_seconds_bucket", 'le="0.5"', 1000, 50),
    ("gclog_pause_seconds_bucket", 'le="1"', 2000, 50),
    ("gclog_pause_seconds_bucket", 'le="+Inf"', 2000, 50),
    ("gclog_pause_phase_seconds_count", 'kind="young"', 2000, 50),
    ("gclog_pause_phase_seconds_sum", 'kind="young"', 900, 1),
    ("gclog_collections_total", 'kind="full", cause="ergonomics"', 40, 0),
    ("gclog_explicit_gc_total", 'cause="system_gc"', 40, 0),
    ("gclog_failures_total", 'reason="heap_exhausted"', 40, 0),
    ("gclog_failures_total", 'reason="degenerated"', 40, 0),
    ("gclog_current_pause_seconds", "", 8, 0),
    ("gclog_recent_max_pause_seconds", "", 8, 0),
    ("gclog_alert_threshold", 'name="long_pause_seconds"', 20, 0),
]


def build_input(series: Series, jvm_labels: str, values: list[str]) -> Json:
    metric, own_labels, _, _ = series
    labels = ", ".join(filter(None, [jvm_labels, own_labels]))
    return {"series": f"{metric}{{{labels}}}", "values": " ".join(values)}


def list_values(series: Series, minutes: int) -> list[str]:
    _, _, first_value, increase = series
    return [str(first_value + increase * minute) for minute in range(minutes + 1)]


def build_executor(jvm: str, all_series: list[Series]) -> list[Json]:
    """Returns the input series of an executor called `jvm`, in an application of its own with two healthy peers."""
    executors = [(jvm, all_series), ("peer_1", HEALTHY_PEER), ("peer_2", HEALTHY_PEER)]
    return [
        build_input(series, f'app="{jvm}", executor="{name}", jvm="{name}"', list_values(series, UNHEALTHY_MINUTES))
        for name, executor_series in executors
        for series in executor_series
    ]


def build_case(inputs: list[Json], minutes: int, expected_alerts: dict[str, set[str]]) -> Json:
    """Returns a case in which exactly `expected_alerts`, which are keyed by JVM, ever fire."""
    expected_samples = [
        {"labels": f'{{jvm="{jvm}", alertname="{alert}"}}', "value": 1}
        for jvm, alerts in expected_alerts.items()
        for alert in alerts
    ]
    query = 'group by (jvm, alertname) (last_over_time(ALERTS{alertstate="firing"}[1d]))'
    assertion = {"expr": query, "eval_time": f"{minutes}m", "exp_samples": expected_samples}
    return {"interval": "1m", "input_series": inputs, "promql_expr_test": [assertion]}


def build_thresholds(names: list[str], value: float) -> list[Series]:
    return [("gclog_alert_threshold", f'name="{name}"', value, 0) for name in names]


@pytest.mark.parametrize("evaluator", EVALUATORS, ids=str)
@pytest.mark.parametrize("path", sorted(CASE_DIRECTORY.glob("*.yaml")), ids=lambda path: path.stem)
def test_case_file_passes(evaluator: Evaluator, path: Path, tmp_path: Path) -> None:
    run_cases(evaluator, load_cases(path), tmp_path)


@pytest.mark.parametrize("rule_set", RuleSet)
def test_native_histogram_cases_pass(rule_set: RuleSet, tmp_path: Path) -> None:
    cases = load_cases(CASE_DIRECTORY / "prometheus3/native_histograms.yaml")
    run_cases(Evaluator(3, rule_set), cases, tmp_path)


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_alert_fires_in_a_case_file(alert: Json) -> None:
    assert any(f'alertname="{alert["alert"]}"' in path.read_text() for path in CASE_DIRECTORY.glob("*.yaml"))


@pytest.mark.parametrize("evaluator", EVALUATORS, ids=str)
def test_raised_source_threshold_silences_only_its_alert(evaluator: Evaluator, tmp_path: Path) -> None:
    overrides = [
        *THRESHOLDS_BY_ALERT.items(),
        ("GcSparkExecutorOutlier", ["outlier_paused_ratio"]),
        # GcJvmFrozen has two conditions, so it still fires if only one of its thresholds is raised.
        ("", ["frozen_seconds"]),
        ("", ["vanished_in_pause_seconds"]),
    ]
    assert {name for _, names in overrides for name in names} == JVM_THRESHOLDS
    inputs = []
    expected_alerts = {}
    for silenced_alert, names in overrides:
        jvm = "_and_".join(names)
        inputs += build_executor(jvm, UNHEALTHY_JVM + build_thresholds(names, 1e6))
        expected_alerts[jvm] = set(THRESHOLDS_BY_ALERT) - {silenced_alert}
    run_cases(evaluator, [build_case(inputs, UNHEALTHY_MINUTES, expected_alerts)], tmp_path)


@pytest.mark.parametrize("evaluator", EVALUATORS, ids=str)
def test_lowered_source_threshold_fires_below_the_global_one(evaluator: Evaluator, tmp_path: Path) -> None:
    pauses: list[Series] = [
        ("gclog_pause_seconds_bucket", 'le="0.2"', 0, 0),
        ("gclog_pause_seconds_bucket", 'le="0.25"', 0, 2),
        ("gclog_pause_seconds_bucket", 'le="+Inf"', 0, 2),
        ("gclog_pause_phase_seconds_count", "", 0, 2),
    ]
    inputs = build_executor("zookeeper", pauses + build_thresholds(["pause_p99_seconds"], 0.2))
    inputs += build_executor("batch", pauses)
    run_cases(evaluator, [build_case(inputs, 5, {"zookeeper": {"GcPauseP99High"}})], tmp_path)


@pytest.mark.parametrize("evaluator", EVALUATORS, ids=str)
def test_ended_jvm_raises_only_the_alerts_about_its_end(evaluator: Evaluator, tmp_path: Path) -> None:
    failing_jvm: list[Series] = [
        *UNHEALTHY_JVM,
        ("gclog_failures_total", 'reason="heap_exhausted"', 0, 1),
        ("gclog_failures_total", 'reason="degenerated"', 0, 1),
        ("gclog_missed_collections_total", "", 0, 1),
    ]
    inputs = build_executor("running", [*failing_jvm, ("gclog_jvm_running", "", 1, 0)])
    inputs += build_executor("ended", [*failing_jvm, ("gclog_jvm_running", "", 0, 0)])
    # This pod is deleted after two scrapes, neither of which shows it as ended.
    for series in [
        *failing_jvm[1:],
        ("gclog_counters_start_timestamp_seconds", "", -200, 0),
        ("gclog_jvm_running", "", 1, 0),
    ]:
        inputs.append(build_input(series, 'jvm="deleted"', [*list_values(series, 1), "stale"]))
    end_alerts = {"GcHeapExhausted", "GcJvmFrozen", "GcPauseVeryLong"}
    all_jvm_alerts = {alert["alert"] for alert in ALERTS} - EXPORTER_ALERTS - {"GcPauseHistogramMissing"}
    expected_alerts = {"running": all_jvm_alerts, "ended": end_alerts, "deleted": end_alerts}
    run_cases(evaluator, [build_case(inputs, UNHEALTHY_MINUTES, expected_alerts)], tmp_path)


@pytest.mark.parametrize("evaluator", EVALUATORS, ids=str)
def test_one_missing_sample_of_any_series_fires_nothing(evaluator: Evaluator, tmp_path: Path) -> None:
    """A late sample is a missing one for the evaluation that precedes it."""
    minutes = 22
    inputs = []
    for gap_index in range(len(HEALTHY_JVM_WITH_HISTORY)):
        for gap_minute, gap in [(0, "_"), (4, "_"), (4, "stale")]:
            for index, series in enumerate(HEALTHY_JVM_WITH_HISTORY):
                values = list_values(series, minutes)
                if index == gap_index:
                    values[gap_minute] = gap
                inputs.append(build_input(series, f'jvm="{gap_index}_{gap_minute}_{gap}"', values))
    run_cases(evaluator, [build_case(inputs, minutes, {})], tmp_path)


def test_grafana_rules_are_normal_with_data_and_no_data_after_the_exporter_dies(tmp_path: Path) -> None:
    metrics = ["gclog_exporter_build_info", "gclog_jvm_starts_total", "gclog_pause_seconds_count"]
    inputs = [{"series": metric, "values": "1 1 stale 1 stale"} for metric in metrics]
    assertions = []
    for rule in GRAFANA_RULES:
        assert rule["noDataState"] == "NoData"
        assert rule["execErrState"] == "Error"
        query = f"min({get_grafana_query(rule)})"
        assertions.append({"expr": query, "eval_time": "2m", "exp_samples": [{"labels": "{}", "value": -1}]})
        assertions.append({"expr": query, "eval_time": "7m", "exp_samples": []})
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": assertions}
    run_cases(Evaluator(3, RuleSet.GRAFANA), [case], tmp_path)
