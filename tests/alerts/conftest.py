"""Runs the workload once, under an exporter for each `detail`, and provides Prometheus servers with its samples."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import pytest
from deploy_files import RULES
from recording import Recording
from servers import SETUPS, Ingestion, Prometheus, Setup, start_exporter
from workload import CHUNK_COUNT, Workload

DETAILS = ["full", "compact"]
# The promtool cases cover `for`, which would take minutes here.
RULES_WITHOUT_FOR = [{key: value for key, value in rule.items() if key != "for"} for rule in RULES]


class Fleet(NamedTuple):
    """Each server has one job for each of DETAILS."""

    # These scrape the exporters and evaluate the rules.
    live_servers: dict[Setup, Prometheus]
    # Evaluates the rules on what Prometheus 3 with native ingestion sends with the default remote write settings.
    remote_write_receiver: Prometheus
    # These hold one recorded scrape for each chunk of the workload, at `scrape_times`, and have no rules.
    recorded_servers: dict[Setup, Prometheus]
    scrape_times: list[int]


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """Runs the tests that need the servers last, so that the servers do not compete with promtool for CPU."""
    items.sort(key=lambda item: "fleet" in item.fixturenames)


def wait_for_all_jobs(servers: Iterable[Prometheus], conditions: list[str]) -> None:
    for server in servers:
        for condition in conditions:
            server.wait_for_series(f"count(count by (job) ({condition})) == {len(DETAILS)}")


@pytest.fixture(scope="session")
def fleet(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Fleet]:
    directory = tmp_path_factory.mktemp("servers")
    # Scrapes are 17 s after each full minute, and so between Grafana's steps. The last is in the past.
    first_scrape_time = (int(time.time()) // 60 - CHUNK_COUNT) * 60 + 17
    scrape_times = [first_scrape_time + 60 * index for index in range(CHUNK_COUNT)]
    with ExitStack() as stack, ExitStack() as scrape_targets:
        workload = Workload(scrape_targets, tmp_path_factory.mktemp("logs"), first_scrape_time)
        exporters = {
            detail: start_exporter(
                scrape_targets, directory / detail, {"detail": detail, "sources": workload.build_sources()}
            )
            for detail in DETAILS
        }
        receiver = Prometheus(stack, directory / "receiver", Setup(3, Ingestion.NATIVE), {}, RULES_WITHOUT_FOR)
        live_servers = {}
        for setup in SETUPS:
            receivers = [receiver] if setup == Setup(3, Ingestion.NATIVE) else []
            live_servers[setup] = Prometheus(
                stack, directory / str(setup), setup, exporters, RULES_WITHOUT_FOR, receivers
            )
        conditions = [f'gclog_jvm_info{{jvm="{name}"}}' for name in workload.logs]
        wait_for_all_jobs(live_servers.values(), [*conditions, "gclog_explicit_gc_calls_total > 5"])

        recordings = {detail: Recording(address) for detail, address in exporters.items()}
        for index, scrape_time in enumerate(scrape_times):
            if index > 0:
                workload.write_chunk(index)
            for recording in recordings.values():
                recording.wait_until_read(workload.get_log_sizes())
                recording.record_scrape(scrape_time)
        conditions = [
            f'gclog_read_bytes_total{{jvm="{name}"}} == {size}' for name, size in workload.get_log_sizes().items()
        ]
        wait_for_all_jobs(live_servers.values(), conditions)
        scraped_time = time.time()

        targets = {detail: recording.start_server(scrape_targets) for detail, recording in recordings.items()}
        recorded_servers = {
            setup: Prometheus(stack, directory / f"{setup}_recorded", setup, targets) for setup in SETUPS
        }
        for server in live_servers.values():
            server.freeze_query_time(scraped_time)
        wait_for_all_jobs(recorded_servers.values(), ["max_over_time(up[1h]) == 1"])
        receiver.wait_for_series('last_over_time(gclog:pauses:count_5m{jvm="slow"}[1h]) == 3')
        # Every server now has the samples that the tests query, and further scrapes would only use CPU.
        scrape_targets.close()
        yield Fleet(live_servers, receiver, recorded_servers, scrape_times)


@pytest.fixture(params=SETUPS, ids=str)
def setup(request: pytest.FixtureRequest) -> Setup:
    return Setup(*request.param)


@pytest.fixture(params=DETAILS)
def detail(request: pytest.FixtureRequest) -> str:
    """An exporter's `detail`, which is also the name of its job."""
    return str(request.param)
