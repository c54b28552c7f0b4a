"""Benchmarks of how resource usage grows with the number of logs, the length of a log, and its archives.

Only the benchmarks of 1,000 logs include mtail, which needs one descriptor per log and several minutes for 10 GB.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .context import BenchmarkContext, DaemonGroup, create_temporary_directory
from .inputs import KB, MB
from .log_files import LogSet, open_live_log, write_backdated_log
from .programs import Daemon, count_series
from .synthetic import SyntheticRun
from .table import (
    SCALE_FACTOR,
    Baseline,
    ResultRow,
    add_headline,
    build_cost_row,
    build_growth_row,
    create_max_ratio_target,
)
from .tailing import STATE_SAVE_WAIT_SECONDS, measure_idle_usage, measure_resident_memory

TRIAL_COUNT = 3

BASELINE_LOG_COUNT = 1000
# The interval at which the exporter polls that many idle logs.
IDLE_SECONDS = 100
ENCODINGS = ("identity", "gzip")
MAX_OPEN_FILES = 1024
PATTERNS_BY_LAYOUT = {"a directory each": "*/gc.log", "one directory": "*.log"}

ROTATION_BYTES = 100 * MB
ROTATIONS_PER_GIGABYTE = 10
RETAINED_ARCHIVE_COUNT = 2
COLLECTIONS_PER_WRITE = 500

BASELINE_ARCHIVE_COUNT = 100
COLLECTIONS_PER_ARCHIVE = 8


@dataclass(frozen=True)
class _ResourceUsage:
    cpu_seconds: float
    resident_mib: float

    @staticmethod
    def from_daemon(daemon: Daemon) -> "_ResourceUsage":
        return _ResourceUsage(daemon.process.read_cpu_seconds(), daemon.process.read_resident_mib())


@dataclass(frozen=True)
class _LogSetUsage:
    report_cpu_seconds: float
    # After the daemon's startup and first scrape.
    daemon_usage: _ResourceUsage


def _wait_for_input_bytes(daemon: Daemon, min_bytes: int) -> None:
    # This uses /proc and not a scrape, because memory must be measured before the first scrape.
    description = f"{daemon.program.name} to read {min_bytes} bytes"
    daemon.process.wait_until(description, lambda: daemon.process.read_input_bytes() >= min_bytes)


@contextmanager
def _tail_log_set(context: BenchmarkContext) -> Iterator[DaemonGroup]:
    """Yields daemons that have read `BASELINE_LOG_COUNT` logs and have not been scraped. Then checks their counts."""
    with create_temporary_directory() as directory:
        log_set = LogSet.create_empty_files(context, directory / "*/gc.log", BASELINE_LOG_COUNT, max_bytes=50 * KB)
        with context.start_daemons(log_set.pattern, BASELINE_LOG_COUNT) as group:
            initial_input_bytes = [daemon.process.read_input_bytes() for daemon in group.all_daemons]
            written_bytes = log_set.write_logs()
            for daemon, initial_bytes in zip(group.all_daemons, initial_input_bytes):
                _wait_for_input_bytes(daemon, initial_bytes + written_bytes)
            time.sleep(STATE_SAVE_WAIT_SECONDS)
            yield group
            for daemon in group.all_daemons:
                log_set.check_pause_count(daemon)


def measure_1000_idle_logs(context: BenchmarkContext) -> Iterator[ResultRow]:
    with _tail_log_set(context) as group:
        usages = measure_idle_usage(group.compared_daemons, IDLE_SECONDS)
    exporter_cpu, mtail_cpu = (usage.cpu_ms_per_second for usage in usages)
    yield build_cost_row(f"{BASELINE_LOG_COUNT:,} logs: idle CPU", "ms/s", exporter_cpu, mtail_cpu, 1 / 20)


def _measure_first_scrape_memory(daemons: tuple[Daemon, Daemon]) -> ResultRow:
    """Must make each daemon's first scrape: a later one could reuse the memory that an earlier one freed."""

    def measure_growth_and_response_mib(daemon: Daemon) -> tuple[float, float]:
        daemon.process.reset_peak_resident_size()
        initial_mib = daemon.process.read_resident_mib()
        response_mib = len(daemon.scrape_metrics()) / 2**20
        return max(0, daemon.process.read_peak_resident_mib() - initial_mib), response_mib

    exporter_daemon, mtail_daemon = daemons
    exporter_mib, response_mib = measure_growth_and_response_mib(exporter_daemon)
    mtail_mib, _ = measure_growth_and_response_mib(mtail_daemon)
    return ResultRow(
        description=f"{BASELINE_LOG_COUNT:,} logs: memory that a scrape adds",
        unit="MiB",
        exporter_value=exporter_mib,
        mtail_value=mtail_mib,
        target=create_max_ratio_target(1 / 4, response_mib),
        baseline=Baseline("response", response_mib),
    )


def _measure_scrape_cpu(daemons: tuple[Daemon, Daemon], encoding: str) -> ResultRow:
    def measure_ns_per_series(daemon: Daemon) -> float:
        initial_cpu_seconds = daemon.process.read_cpu_seconds()
        metrics = daemon.scrape_metrics(encoding)
        return 1e9 * (daemon.process.read_cpu_seconds() - initial_cpu_seconds) / count_series(metrics)

    exporter_ns, mtail_ns = (min(measure_ns_per_series(daemon) for _ in range(TRIAL_COUNT)) for daemon in daemons)
    description = f"{BASELINE_LOG_COUNT:,} logs: CPU of a scrape, {encoding} encoding"
    return build_cost_row(description, "ns/series", exporter_ns, mtail_ns, 1 / 2)


def measure_1000_logs(context: BenchmarkContext) -> Iterator[ResultRow]:
    with _tail_log_set(context) as group:
        yield _measure_first_scrape_memory(group.compared_daemons)
        for encoding in ENCODINGS:
            yield _measure_scrape_cpu(group.compared_daemons, encoding)
            for daemon in group.all_daemons:
                daemon.scrape_metrics(encoding)
        description = f"{BASELINE_LOG_COUNT:,} logs: resident memory after scrapes"
        max_ratios = dict.fromkeys(group.exporters_by_build, 1 / 4)
        yield from map(add_headline, measure_resident_memory(group, description, max_ratios))


def _measure_log_set(context: BenchmarkContext, relative_pattern: str, log_count: int) -> _LogSetUsage:
    """Returns the best of `TRIAL_COUNT` trials of `report` and of the daemon, on `log_count` logs of 10 KB."""

    def measure_report_cpu_seconds(log_set: LogSet) -> float:
        result = context.exporter.run_report(log_set.pattern, MAX_OPEN_FILES)
        context.exporter.check_pause_count(f"{log_count} logs", result.stdout, log_set.pause_count)
        return result.cpu_seconds

    def measure_daemon(log_set: LogSet) -> _ResourceUsage:
        with context.exporter.start_daemon(log_set.pattern, log_count, MAX_OPEN_FILES) as daemon:
            log_set.check_pause_count(daemon)
            return _ResourceUsage.from_daemon(daemon)

    with create_temporary_directory() as directory:
        log_set = LogSet.create_empty_files(context, directory / relative_pattern, log_count, max_bytes=10 * KB)
        log_set.write_logs()
        report_cpu_seconds = min(measure_report_cpu_seconds(log_set) for _ in range(TRIAL_COUNT))
        daemon_usages = [measure_daemon(log_set) for _ in range(TRIAL_COUNT)]
    return _LogSetUsage(report_cpu_seconds, min(daemon_usages, key=lambda usage: usage.cpu_seconds))


def measure_10000_logs(context: BenchmarkContext) -> Iterator[ResultRow]:
    log_count = SCALE_FACTOR * BASELINE_LOG_COUNT
    for layout, relative_pattern in PATTERNS_BY_LAYOUT.items():
        small_set = _measure_log_set(context, relative_pattern, BASELINE_LOG_COUNT)
        large_set = _measure_log_set(context, relative_pattern, log_count)
        for name, unit, value, baseline_value in (
            ("`report`", "CPU-s", large_set.report_cpu_seconds, small_set.report_cpu_seconds),
            ("start and one scrape", "CPU-s", large_set.daemon_usage.cpu_seconds, small_set.daemon_usage.cpu_seconds),
            ("resident memory", "MiB", large_set.daemon_usage.resident_mib, small_set.daemon_usage.resident_mib),
        ):
            description = f"{log_count:,} logs in {layout}, {MAX_OPEN_FILES:,} open files: {name}"
            baseline = Baseline(f"{BASELINE_LOG_COUNT:,} logs", baseline_value)
            yield build_growth_row(description, unit, value, baseline, max_ratio=SCALE_FACTOR)


def _fill_and_rotate_log(daemon: Daemon, run: SyntheticRun, path: Path, archive_index: int) -> None:
    """Fills `path` to `ROTATION_BYTES`, waits until `daemon` has counted it, and rotates it as HotSpot does."""
    with open_live_log(path) as file:
        while file.tell() < ROTATION_BYTES:
            file.write(run.generate_collections(COLLECTIONS_PER_WRITE))
        daemon.process.wait_until(
            f"a scrape with {run.pause_count} pauses", lambda: daemon.scrape_pause_count() >= run.pause_count
        )
    path.replace(f"{path}.{archive_index}")
    path.touch()


def measure_10_gigabytes(context: BenchmarkContext) -> Iterator[ResultRow]:
    run = SyntheticRun()
    # One entry for each gigabyte.
    usages = []
    with create_temporary_directory() as directory:
        path = directory / "gc.log"
        path.write_bytes(run.generate_start())
        with context.exporter.start_daemon(path) as daemon:
            for rotation_index in range(SCALE_FACTOR * ROTATIONS_PER_GIGABYTE):
                _fill_and_rotate_log(daemon, run, path, archive_index=rotation_index % RETAINED_ARCHIVE_COUNT)
                if (rotation_index + 1) % ROTATIONS_PER_GIGABYTE == 0:
                    usages.append(_ResourceUsage.from_daemon(daemon))
            daemon.check_pause_count("the rotating log", run.pause_count)
    description = "10 GB through a rotating log"
    cpu_baseline = Baseline("1 GB", usages[0].cpu_seconds)
    yield build_growth_row(f"{description}: time", "CPU-s", usages[-1].cpu_seconds, cpu_baseline, SCALE_FACTOR)
    memory_baseline = Baseline("1 GB", usages[0].resident_mib)
    yield build_growth_row(f"{description}: resident memory", "MiB", usages[-1].resident_mib, memory_baseline, 1)


def _measure_archives_cpu_seconds(context: BenchmarkContext, archive_count: int) -> float:
    """Returns the least CPU time for the startup and first scrape of a daemon on one run with many archives."""
    run = SyntheticRun()
    cpu_seconds = []
    with create_temporary_directory() as directory:
        active_path = directory / "gc.log"
        archive_paths = [directory / f"gc.log.{index}" for index in range(archive_count)]
        for index, path in enumerate([*archive_paths, active_path]):
            start_lines = run.generate_start() if index == 0 else b""
            text = start_lines + run.generate_collections(COLLECTIONS_PER_ARCHIVE)
            write_backdated_log(path, text, run.last_line_seconds)
        for _ in range(TRIAL_COUNT):
            with context.exporter.start_daemon(active_path) as daemon:
                daemon.check_pause_count(f"{archive_count} archives", run.pause_count)
                cpu_seconds.append(daemon.process.read_cpu_seconds())
    return min(cpu_seconds)


def measure_archives(context: BenchmarkContext) -> Iterator[ResultRow]:
    baseline_cpu_seconds = _measure_archives_cpu_seconds(context, BASELINE_ARCHIVE_COUNT)
    baseline = Baseline(f"{BASELINE_ARCHIVE_COUNT:,} archives", baseline_cpu_seconds)
    archive_count = SCALE_FACTOR * BASELINE_ARCHIVE_COUNT
    cpu_seconds = _measure_archives_cpu_seconds(context, archive_count)
    description = f"{archive_count:,} archives of one log: start and one scrape"
    yield build_growth_row(description, "CPU-s", cpu_seconds, baseline, max_ratio=SCALE_FACTOR)
