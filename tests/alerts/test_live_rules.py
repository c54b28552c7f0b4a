"""Checks the rules, with their default thresholds, on the servers that scrape the workload."""

import re
import socket
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import Fleet
from deploy_files import GRAFANA_RULES, RECORDING_RULES, ROOT, RULES, get_grafana_condition, get_grafana_query
from servers import Ingestion, Prometheus, Setup, start_exporter, wait_until


@pytest.fixture
def prometheus(fleet: Fleet, setup: Setup) -> Prometheus:
    return fleet.live_servers[setup]


def list_fired_alerts(prometheus: Prometheus, matchers: str) -> list[dict[str, str]]:
    """Returns the labels of the alerts that have fired at any time."""
    return [series["metric"] for series in prometheus.query_series(f"last_over_time(ALERTS{{{matchers}}}[1h])")]


def list_alert_names(prometheus: Prometheus, job: str, jvm_pattern: str) -> set[str]:
    return {alert["alertname"] for alert in list_fired_alerts(prometheus, f'job="{job}", jvm=~"{jvm_pattern}"')}


def test_server_holds_histograms_in_one_form(prometheus: Prometheus, setup: Setup) -> None:
    is_classic = setup.ingestion is Ingestion.CLASSIC
    assert bool(prometheus.query_series("last_over_time(gclog_pause_seconds[1m])")) != is_classic
    assert bool(prometheus.query_series("last_over_time(gclog_pause_seconds_bucket[1m])")) == is_classic


def test_every_rule_and_template_evaluates(prometheus: Prometheus) -> None:
    (group,) = prometheus.call_api("rules", {})["groups"]
    assert [(rule["name"], rule.get("lastError")) for rule in group["rules"] if rule["health"] != "ok"] == []
    descriptions = [alert["annotations"]["description"] for alert in prometheus.call_api("alerts", {})["alerts"]]
    assert descriptions
    assert [text for text in descriptions if "<" in text or "  " in text] == []


def test_every_recording_rule_has_data(prometheus: Prometheus) -> None:
    # The workload overrides only some thresholds, and no JVM is killed in a pause.
    names = {rule["record"] for rule in RECORDING_RULES if not re.search("source_threshold|killed", rule["record"])}
    assert [name for name in names if not prometheus.query_series(f"last_over_time({name}[1h])")] == []


def list_metrics_of_pushing_exporter(directory: Path) -> set[str]:
    """Returns the metric names of an exporter whose OTLP receiver refuses connections."""
    with ExitStack() as stack:
        receiver = stack.enter_context(socket.socket())
        receiver.bind(("127.0.0.1", 0))
        otlp = {"endpoint": f"http://127.0.0.1:{receiver.getsockname()[1]}/v1/metrics"}
        address = start_exporter(stack, directory, {"sources": [{"log": "gc.log"}], "otlp": otlp})

        def list_metrics() -> set[str]:
            with urllib.request.urlopen(f"http://{address}/metrics") as response:
                return set(re.findall(r"^gclog_\w+", response.read().decode(), re.MULTILINE))

        wait_until("the push has started", lambda: any("_otlp_" in name for name in list_metrics()))
        return list_metrics()


def test_rules_name_only_metrics_that_the_exporter_serves(fleet: Fleet, tmp_path: Path) -> None:
    served = {name for server in fleet.live_servers.values() for name in server.call_api("label/__name__/values", {})}
    served |= list_metrics_of_pushing_exporter(tmp_path / "exporter")
    named = {name for rule in RULES for name in re.findall(r"(?<![\w:])gclog_\w+", rule["expr"])}
    assert named - served == set()


def test_grafana_guide_query_returns_the_p99(prometheus: Prometheus) -> None:
    (query,) = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/guides/grafana.md").read_text(), re.DOTALL)
    p99_by_jvm = {series["metric"]["jvm"]: float(series["value"][1]) for series in prometheus.query_series(query)}
    assert 5 < p99_by_jvm["slow"] <= 10


def test_old_logs_and_one_slow_pause_fire_nothing(prometheus: Prometheus, detail: str) -> None:
    assert prometheus.query_values(f'gclog:pause_seconds:p99_5m{{job="{detail}", jvm="one_slow"}}')[0] > 1
    assert list_alert_names(prometheus, detail, "one_slow") == set()
    assert list_alert_names(prometheus, detail, "history_.*") == set()


def test_three_slow_pauses_fire_with_source_labels(prometheus: Prometheus, detail: str) -> None:
    assert list_alert_names(prometheus, detail, "slow") >= {"GcPauseP99High", "GcPauseVeryLong", "GcExplicitRepeated"}
    assert {alert.get("team") for alert in list_fired_alerts(prometheus, f'job="{detail}", jvm="slow"')} == {"billing"}


def test_pauses_before_the_first_scrape_count(prometheus: Prometheus, detail: str) -> None:
    assert prometheus.query_values(f'gclog:pauses:count_5m{{job="{detail}", jvm=~".*_before_scrape"}}') == [3, 3]
    assert list_alert_names(prometheus, detail, "slow_before_scrape") >= {"GcPauseP99High", "GcExplicitRepeated"}


def test_ended_jvms_raise_only_the_alerts_about_their_end(prometheus: Prometheus, detail: str) -> None:
    assert list_alert_names(prometheus, detail, "ended_before_scrape") == {"GcPauseVeryLong"}
    assert list_alert_names(prometheus, detail, "exhausted") == {"GcHeapExhausted"}


def test_source_thresholds_override_the_global_ones(prometheus: Prometheus, detail: str) -> None:
    assert list_alert_names(prometheus, detail, "batch") == {"GcExplicitRepeated"}
    assert list_alert_names(prometheus, detail, "strict") == {"GcExplicitRepeated", "GcPauseP99High"}


def test_collectors_under_pressure_fire(prometheus: Prometheus, detail: str) -> None:
    assert list_alert_names(prometheus, detail, "g1") >= {"GcFullRepeated", "GcExplicitRepeated", "GcCollectorFailure"}
    assert {alert.get("pod") for alert in list_fired_alerts(prometheus, f'job="{detail}", jvm="g1"')} == {"etl-g1"}


def test_stalls_fire_unless_nhcb_leaves_no_buckets(prometheus: Prometheus, setup: Setup, detail: str) -> None:
    has_no_buckets = setup.ingestion is Ingestion.NHCB and detail == "compact"
    assert ("GcAllocationStalls" in list_alert_names(prometheus, detail, "zgc")) != has_no_buckets
    assert "GcTimeToSafepointSlow" not in list_alert_names(prometheus, detail, ".*")


def test_explicit_gc_alert_names_the_caller(prometheus: Prometheus, detail: str) -> None:
    alerts = list_fired_alerts(prometheus, f'alertname="GcExplicitRepeated", job="{detail}", caller!=""')
    assert [(alert["jvm"], alert["cause"], alert["caller"]) for alert in alerts] == [
        ("calling", "system_gc", "CallersLoad.main")
    ]


def test_source_without_a_log_is_reported(prometheus: Prometheus, detail: str) -> None:
    alerts = list_fired_alerts(prometheus, f'alertname="GcExporterBlind", job="{detail}", source=~".*missing.*"')
    assert [alert["reason"] for alert in alerts] == ["no_log"]


def test_histogram_is_missing_only_after_default_remote_write(fleet: Fleet) -> None:
    matchers = 'alertname="GcPauseHistogramMissing", jvm="slow"'
    fleet.remote_write_receiver.wait_for_series(f"last_over_time(ALERTS{{{matchers}}}[1h])")
    for server in fleet.live_servers.values():
        assert list_fired_alerts(server, matchers) == []


def test_grafana_rules_match_the_prometheus_alerts(prometheus: Prometheus) -> None:
    """Compares the JVMs whose logs no longer change."""
    jvm_pattern = "slow|batch|strict|one_slow|exhausted|.*_before_scrape"
    grafana_alerts = set()
    for rule in GRAFANA_RULES:
        assert -1 in prometheus.query_values(get_grafana_query(rule)), rule["title"]
        for series in prometheus.query_series(get_grafana_condition(rule)):
            if re.fullmatch(jvm_pattern, series["metric"].get("jvm", "")):
                grafana_alerts.add((rule["title"], series["metric"]["jvm"]))
    prometheus_alerts = {
        (alert["alertname"], alert["jvm"]) for alert in list_fired_alerts(prometheus, f'jvm=~"{jvm_pattern}"')
    }
    # The share of time paused falls as a young JVM ages, so this alert depends on the time of the query.
    assert {name for name, _ in grafana_alerts ^ prometheus_alerts} <= {"GcPausedShareHigh"}
    assert ("GcPauseP99High", "slow") in grafana_alerts
