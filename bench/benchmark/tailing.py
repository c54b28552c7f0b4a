"""Benchmarks of a daemon that tails one live log."""

import math
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from .context import RELEASE_BUILD, STATIC_BUILD, BenchmarkContext, DaemonGroup, create_temporary_directory
from .inputs import KB
from .log_files import open_live_log
from .programs import Daemon, Program
from .synthetic import LINES_PER_COLLECTION, SyntheticRun
from .table import Headline, ResultRow, Target, add_headline, build_cost_row

BUSY_LINES_PER_SECOND = 2000
BUSY_SECONDS = 15
MAX_BUSY_MEMORY_RATIOS = {RELEASE_BUILD: 1 / 2, STATIC_BUILD: 1 / 3}
# The interval at which the exporter polls an idle log.
IDLE_SECONDS = 30
MAX_IDLE_WAKEUPS_PER_SECOND = 0.1
LATENCY_SAMPLE_COUNT = 25
SCRAPE_INTERVAL_SECONDS = 5
# Longer than the delay between a log's last write and the exporter's saving of its state.
STATE_SAVE_WAIT_SECONDS = 6
MTAIL_POLL_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class IdleUsage:
    cpu_ms_per_second: float
    wakeups_per_second: float


def measure_idle_usage(daemons: Sequence[Daemon], duration_seconds: float) -> list[IdleUsage]:
    """Waits for pending state saves, and then measures all `daemons` over the same `duration_seconds`."""
    time.sleep(STATE_SAVE_WAIT_SECONDS)
    initial_cpu_seconds = [daemon.process.read_cpu_seconds() for daemon in daemons]
    initial_wakeup_counts = [daemon.process.read_wakeup_counts() for daemon in daemons]
    time.sleep(duration_seconds)
    usages = []
    for daemon, initial_cpu, initial_wakeups in zip(daemons, initial_cpu_seconds, initial_wakeup_counts):
        cpu_ms = 1000 * (daemon.process.read_cpu_seconds() - initial_cpu)
        wakeups_by_thread = daemon.process.read_wakeup_counts()
        wakeup_count = sum(count - initial_wakeups.get(thread, 0) for thread, count in wakeups_by_thread.items())
        usages.append(IdleUsage(cpu_ms / duration_seconds, wakeup_count / duration_seconds))
    return usages


@contextmanager
def _create_live_log() -> Iterator[tuple[Path, FileIO]]:
    with create_temporary_directory() as directory, open_live_log(directory / "gc.log") as file:
        yield directory / "gc.log", file


def measure_resident_memory(group: DaemonGroup, description: str, max_ratios: dict[str, float]) -> list[ResultRow]:
    """Returns a row for each build in `group`. `max_ratios` has each build's target, relative to mtail."""
    mtail_mib = group.mtail.process.read_resident_mib()
    return [
        build_cost_row(
            f"{description}, {build}", "MiB", daemon.process.read_resident_mib(), mtail_mib, max_ratios[build]
        )
        for build, daemon in group.exporters_by_build.items()
    ]


def measure_busy_log(context: BenchmarkContext) -> Iterator[ResultRow]:
    run = SyntheticRun()
    collection_count = math.ceil(BUSY_LINES_PER_SECOND * BUSY_SECONDS / LINES_PER_COLLECTION)
    lines = (run.generate_start() + run.generate_collections(collection_count)).splitlines(keepends=True)
    with _create_live_log() as (path, file), context.start_daemons(path) as group:
        daemons = group.compared_daemons
        initial_cpu_seconds = [daemon.process.read_cpu_seconds() for daemon in daemons]
        start_time = time.monotonic()
        for index, line in enumerate(lines):
            time.sleep(max(0, start_time + index / BUSY_LINES_PER_SECOND - time.monotonic()))
            file.write(line)
            if (index + 1) % (BUSY_LINES_PER_SECOND * SCRAPE_INTERVAL_SECONDS) == 0:
                for daemon in group.all_daemons:
                    daemon.scrape_metrics("gzip")
        time.sleep(2 * MTAIL_POLL_INTERVAL_SECONDS)
        exporter_cpu, mtail_cpu = (
            1000 * (daemon.process.read_cpu_seconds() - initial_cpu) / BUSY_SECONDS
            for daemon, initial_cpu in zip(daemons, initial_cpu_seconds)
        )
        memory_rows = measure_resident_memory(group, "Resident memory, one busy log", MAX_BUSY_MEMORY_RATIOS)
        for daemon in group.all_daemons:
            daemon.check_pause_count("the busy log", run.pause_count)
    yield from map(add_headline, memory_rows)
    yield build_cost_row(f"CPU at {BUSY_LINES_PER_SECOND:,} lines a second", "ms/s", exporter_cpu, mtail_cpu, 1 / 5)


def measure_idle_log(context: BenchmarkContext) -> Iterator[ResultRow]:
    log = context.default_log.truncate_to(100 * KB)
    with _create_live_log() as (path, file), context.start_daemons(path) as group:
        daemons = group.compared_daemons
        file.write(log.text)
        exporter_usage, mtail_usage = measure_idle_usage(daemons, IDLE_SECONDS)
        for daemon in daemons:
            daemon.check_pause_count(log.name, context.get_expected_pause_count(log), truncated_log_count=1)
    yield ResultRow(
        description="Idle, one log",
        unit="wake-ups/s",
        exporter_value=exporter_usage.wakeups_per_second,
        mtail_value=mtail_usage.wakeups_per_second,
        target=Target(f"{MAX_IDLE_WAKEUPS_PER_SECOND} or less", maximum=MAX_IDLE_WAKEUPS_PER_SECOND),
        headline=Headline("Idle, one log on a local file system"),
    )


def measure_pause_latency_ms(daemon: Daemon, file: FileIO, run: SyntheticRun, expected_count: int) -> float:
    """Appends one collection of `run` to `file`, and returns the time until a scrape has `expected_count` pauses."""
    collection = run.generate_collection()
    start_time = time.perf_counter()
    file.write(collection)
    daemon.process.wait_until(
        f"a scrape with {expected_count} pauses",
        lambda: daemon.scrape_pause_count() == expected_count,
        interval_seconds=0.001,
    )
    return 1000 * (time.perf_counter() - start_time)


def _measure_median_latency_ms(program: Program) -> float:
    run = SyntheticRun()
    latencies_ms = []
    with _create_live_log() as (path, file), program.start_daemon(path) as daemon:
        file.write(run.generate_start())
        for _ in range(LATENCY_SAMPLE_COUNT):
            # A random delay prevents the writes from synchronizing with a program's timer.
            time.sleep(random.uniform(0, MTAIL_POLL_INTERVAL_SECONDS))
            latencies_ms.append(measure_pause_latency_ms(daemon, file, run, expected_count=run.pause_count + 1))
    return statistics.median(latencies_ms)


def measure_latency(context: BenchmarkContext) -> Iterator[ResultRow]:
    exporter_ms, mtail_ms = map(_measure_median_latency_ms, context.compared_programs)
    description = "From a pause's line to a scrape that shows it, median"
    yield add_headline(build_cost_row(description, "ms", exporter_ms, mtail_ms, 1 / 50))
