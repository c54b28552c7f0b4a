"""Runs the dashboard's queries, with Grafana's steps and intervals, on servers that hold one scrape a minute."""

import json
import re
from string import Template

import pytest
from conftest import Fleet
from deploy_files import DASHBOARD, Json
from servers import Ingestion, Prometheus, Setup
from workload import RECORDED_LOGS, STEADY_PAUSE_COUNTS

VARIABLES = [variable for variable in DASHBOARD["templating"]["list"] if variable["type"] == "query"]
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
ANNOTATIONS = {annotation["name"]: annotation for annotation in DASHBOARD["annotations"]["list"]}
# Grafana's minimum step if neither the query nor the data source sets one.
DEFAULT_MIN_STEP_SECONDS = 15


class Grafana:
    """Sends queries as Grafana's Prometheus data source does, with the `job` variable set."""

    def __init__(self, prometheus: Prometheus, job: str, last_scrape_time: int) -> None:
        self.prometheus = prometheus
        self.job = job
        self.last_scrape_time = last_scrape_time

    def interpolate_variables(self, text: str, values: dict[str, str]) -> str:
        defaults = {variable["name"]: variable["allValue"] for variable in VARIABLES}
        return Template(text).substitute(defaults | {"job": self.job} | values)

    def run_query(self, target: Json, panel_interval: int = 5, utc_offset: int = 0, **variables: str) -> list[Json]:
        """`panel_interval` is the time range over the panel's width, in seconds: about 5 for the default hour."""
        min_step_minutes = re.fullmatch(r"(\d+)m", target.get("interval", ""))
        min_step = 60 * int(min_step_minutes[1]) if min_step_minutes else DEFAULT_MIN_STEP_SECONDS
        step = max(panel_interval, min_step)
        rate_interval = max(panel_interval + min_step, 4 * min_step)
        built_in_variables = {
            "__interval": f"{step // 60}m" if step % 60 == 0 else f"{step}s",
            "__rate_interval": f"{rate_interval}s",
            "__rate_interval_ms": str(rate_interval * 1000),
        }
        expression = self.interpolate_variables(target["expr"], variables | built_in_variables)
        if target.get("instant"):
            parameters = {"query": expression, "time": self.last_scrape_time + 5}
            return list(self.prometheus.call_api("query", parameters)["result"])
        # Steps are aligned in the browser's time zone. The range ends with the first step after the last scrape.
        end = ((self.last_scrape_time + utc_offset) // step + 1) * step - utc_offset
        parameters = {"query": expression, "start": end - 60 * step, "end": end, "step": step}
        return list(self.prometheus.call_api("query_range", parameters)["result"])


@pytest.fixture
def grafana(fleet: Fleet, setup: Setup, detail: str) -> Grafana:
    return Grafana(fleet.recorded_servers[setup], detail, fleet.scrape_times[-1])


def list_expected_empty_queries(ingestion: Ingestion, detail: str) -> set[tuple[str, str]]:
    # The heatmap has one query for classic histograms and one for native ones.
    queries = {("Pause heatmap", "B" if ingestion is Ingestion.CLASSIC else "A")}
    if detail == "compact":
        queries |= {("Time in safepoints", "B"), ("Pause time by subphase", "A"), ("Heap spaces", "A")}
        if ingestion is not Ingestion.NATIVE:
            queries |= {("Allocation stalls", "B"), ("Time to safepoint", "B")}
    return queries


def list_heatmap_columns(grafana: Grafana, jvm: str, panel_interval: int, utc_offset: int = 0) -> list[float]:
    """Returns the number of pauses in each of the heatmap's columns."""
    counts = []
    for target in PANELS["Pause heatmap"]["targets"]:
        for series in grafana.run_query(target, panel_interval, utc_offset, jvm=jvm):
            counts += [float(histogram["count"]) for _, histogram in series.get("histograms", [])]
            if series["metric"].get("le") == "+Inf":
                counts += [float(value) for _, value in series["values"]]
    return counts


@pytest.mark.parametrize("panel_interval", [5, 120])
def test_every_query_has_data_and_its_legend_labels(
    grafana: Grafana, setup: Setup, detail: str, panel_interval: int
) -> None:
    empty_queries = set()
    for title, panel in PANELS.items():
        for target in panel["targets"]:
            result = grafana.run_query(target, panel_interval)
            assert not re.search(r'"NaN"|, "\+Inf"\]', json.dumps(result)), title
            if not result:
                empty_queries.add((title, target["refId"]))
            elif "histograms" not in result[0]:
                labels = {label for series in result for label in series["metric"]}
                assert labels >= set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))), title
    assert empty_queries == list_expected_empty_queries(setup.ingestion, detail)


def test_heatmap_counts_each_pause_in_one_column(grafana: Grafana) -> None:
    assert list_heatmap_columns(grafana, "steady", 30) == pytest.approx(STEADY_PAUSE_COUNTS, abs=0.01)
    columns = list_heatmap_columns(grafana, "steady_with_history", 30)
    assert columns == pytest.approx(STEADY_PAUSE_COUNTS[1:], abs=0.01)


def test_heatmap_total_is_the_pause_count_at_longer_steps(grafana: Grafana, setup: Setup) -> None:
    # Prometheus 2.42 can select a native histogram only within its lookback of 5 minutes, and estimates beyond that.
    panel_intervals = [120, 300] if setup == Setup(2, Ingestion.NATIVE) else [120, 300, 600]
    for panel_interval in panel_intervals:
        columns = list_heatmap_columns(grafana, "steady", panel_interval)
        assert sum(columns) == pytest.approx(sum(STEADY_PAUSE_COUNTS), abs=0.01), panel_interval


def test_heatmap_has_data_if_the_time_zone_shifts_the_steps(grafana: Grafana) -> None:
    assert sum(list_heatmap_columns(grafana, "steady_with_history", 240, utc_offset=5 * 3600 + 1800)) > 0


def test_annotations_mark_one_start_and_one_exit(grafana: Grafana, fleet: Fleet) -> None:
    def list_events(name: str, jvm: str) -> list[tuple[str | None, int]]:
        target = {"expr": ANNOTATIONS[name]["expr"], "interval": ANNOTATIONS[name]["step"]}
        result = grafana.run_query(target, jvm=jvm)
        return [(series["metric"].get("reason"), time // 60) for series in result for time, _ in series["values"]]

    assert list_events("JVM starts", "steady") == [(None, fleet.scrape_times[0] // 60 + 1)]
    assert list_events("JVM starts", "steady_with_history") == []
    assert list_events("JVM exits", "steady") == [("clean_exit", fleet.scrape_times[-1] // 60 + 1)]


def test_jvm_count_excludes_ended_jvms(grafana: Grafana) -> None:
    (result,) = grafana.run_query(PANELS["JVMs"]["targets"][0], jvm="slow|exhausted|.*_before_scrape")
    assert result["value"][1] == "2"


def test_variables_offer_the_values_of_the_selected_application(grafana: Grafana, detail: str) -> None:
    options = {}
    for variable in VARIABLES:
        query = grafana.interpolate_variables(variable["query"], {"app": "etl"})
        ((selector, label),) = re.findall(r"label_values\((.*), (\w+)\)", query)
        options[variable["name"]] = grafana.prometheus.call_api(f"label/{label}/values", {"match[]": selector})
    assert len(options.pop("instance")) == 1
    assert options == {
        "job": ["compact", "full"],
        "namespace": ["data"],
        "app": ["etl"],
        "pod": ["etl-cms", "etl-g1", "etl-zgc"],
        "jvm": ["cms", "g1", "zgc"],
    }


def test_worst_jvms_table_has_each_jvm_in_one_row(grafana: Grafana) -> None:
    columns = [grafana.run_query(target, jvm="slow|one_slow") for target in PANELS["Worst JVMs"]["targets"]]
    worst_labels = max(columns[0], key=lambda series: float(series["value"][1]))["metric"]
    row = [float(series["value"][1]) for column in columns for series in column if series["metric"] == worst_labels]
    _, p99, max_pause, live_bytes = row
    assert worst_labels["jvm"] == "slow"
    assert 5 < p99 <= 10
    assert max_pause == 6
    assert live_bytes == 14 << 20


def test_heap_panels_never_mix_two_jvms(grafana: Grafana) -> None:
    def list_last_values(jvm: str) -> list[str]:
        results = [grafana.run_query(target, jvm=jvm) for target in PANELS["Heap"]["targets"]]
        return [series["values"][-1][1] for result in results for series in result]

    assert list_last_values("g1") != list_last_values("zgc")
    assert list_last_values("g1|zgc") in [list_last_values("g1"), list_last_values("zgc")]
    (target,) = PANELS["Live set"]["targets"]
    separate_results = grafana.run_query(target, jvm="g1") + grafana.run_query(target, jvm="zgc")
    assert grafana.run_query(target, jvm="g1|zgc") == separate_results


def test_cycle_panel_separates_pause_time_from_cycle_time(grafana: Grafana) -> None:
    expected = json.loads((RECORDED_LOGS / "jdk25-zgc-pressure/expected.json").read_text())
    cycle_seconds, pause_seconds = (
        float(grafana.run_query(target | {"instant": True}, 600, jvm="zgc")[0]["value"][1])
        for target in PANELS["Pause against cycle time"]["targets"]
    )
    # The rate interval covers all of the log but its first chunk.
    assert pause_seconds == pytest.approx(expected["cycle_pause_seconds"] / expected["cycles"], rel=0.2)
    assert cycle_seconds > 100 * pause_seconds
