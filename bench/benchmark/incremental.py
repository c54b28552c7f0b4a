"""Benchmarks that check that the cost of a change does not depend on unchanged targets, runs or files."""

import os
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import FileIO

from .context import BenchmarkContext, create_temporary_directory
from .inputs import KB
from .log_files import LogSet, open_live_log, write_backdated_log
from .processes import TIMEOUT_SECONDS, BenchmarkError
from .programs import LOOPBACK_ADDRESS, Daemon
from .synthetic import DEFAULT_START_SECONDS, SyntheticRun
from .table import Baseline, Headline, ResultRow, Target, build_growth_row, create_max_ratio_target
from .tailing import SCRAPE_INTERVAL_SECONDS, STATE_SAVE_WAIT_SECONDS, measure_pause_latency_ms

TARGET_COUNT = 1000
BUSY_PAUSES_PER_SECOND = 10
BUSY_SCRAPE_INTERVAL_SECONDS = 15
BUSY_SCRAPE_COUNT = 2

DEAD_RUN_COUNT = 10_000
COLLECTIONS_PER_DEAD_RUN = 2
# Above the largest pid of Linux, so that no process has the pid of a dead run.
FIRST_DEAD_PID = 5_000_000
SCRAPE_SAMPLE_COUNT = 101

UNRELATED_FILE_COUNT = 50_000
CHURN_FILES_PER_SECOND = 200
CHURN_SECONDS = 20


def _scrape_raw_response(daemon: Daemon) -> bytes:
    """Returns every byte that the daemon sends for a scrape. With HTTP/1.0 the body is not chunked."""
    with socket.create_connection((LOOPBACK_ADDRESS, daemon.port), TIMEOUT_SECONDS) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        with connection.makefile("rb") as response:
            return response.read()


class _UsageBetweenScrapes:
    """Adds up a daemon's CPU time between its scrapes, and all the bytes that it writes apart from responses.

    The bytes are an upper bound for the state directory, because they also include stderr and eventfd writes.
    """

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._initial_pause_count = daemon.scrape_pause_count()
        self._initial_output_bytes = daemon.process.read_output_bytes()
        self._cpu_seconds_after_scrape = daemon.process.read_cpu_seconds()
        self._response_bytes = 0
        self.cpu_seconds = 0.0

    def scrape_daemon(self, new_pause_count: int) -> None:
        """Scrapes the daemon, and checks that it has counted `new_pause_count` pauses since the constructor."""
        self.cpu_seconds += self._daemon.process.read_cpu_seconds() - self._cpu_seconds_after_scrape
        response = _scrape_raw_response(self._daemon)
        self._cpu_seconds_after_scrape = self._daemon.process.read_cpu_seconds()
        self._response_bytes += len(response)
        self._daemon.program.check_pause_count("the busy log", response, self._initial_pause_count + new_pause_count)

    def read_written_bytes(self) -> int:
        output_bytes = self._daemon.process.read_output_bytes() - self._initial_output_bytes
        if output_bytes < self._response_bytes:
            raise BenchmarkError(
                f"wchar increased by {output_bytes} bytes, expected at least the {self._response_bytes} bytes of the"
                " responses; the daemon may now use send(2), which wchar does not include"
            )
        return output_bytes - self._response_bytes


def _build_one_busy_row(quantity: str, unit: str, value: float, single_log_value: float) -> ResultRow:
    description = f"{TARGET_COUNT:,} logs, one of them busy: {quantity}"
    return ResultRow(
        description=description,
        unit=unit,
        exporter_value=value,
        target=create_max_ratio_target(2, single_log_value),
        baseline=Baseline("one log", single_log_value),
        headline=Headline(description),
    )


def measure_one_busy_log(context: BenchmarkContext) -> Iterator[ResultRow]:
    """Compares a daemon that has only the busy log with one that also has many idle logs."""
    run = SyntheticRun()
    with create_temporary_directory() as directory:
        idle_logs = LogSet.create_empty_files(context, directory / "*/gc.log", TARGET_COUNT - 1, 50 * KB)
        idle_logs.write_logs()
        (directory / "busy").mkdir()
        with (
            open_live_log(directory / "busy/gc.log") as file,
            context.exporter.start_daemon(directory / "busy/gc.log") as single_log_daemon,
            context.exporter.start_daemon(idle_logs.pattern, TARGET_COUNT) as daemon,
        ):
            file.write(run.generate_start())
            time.sleep(STATE_SAVE_WAIT_SECONDS)
            idle_logs.check_pause_count(daemon)
            usage = _UsageBetweenScrapes(daemon)
            single_log_usage = _UsageBetweenScrapes(single_log_daemon)
            for _ in range(BUSY_SCRAPE_COUNT):
                for _ in range(BUSY_PAUSES_PER_SECOND * BUSY_SCRAPE_INTERVAL_SECONDS):
                    file.write(run.generate_collection())
                    time.sleep(1 / BUSY_PAUSES_PER_SECOND)
                single_log_usage.scrape_daemon(run.pause_count)
                usage.scrape_daemon(run.pause_count)
            seconds = BUSY_SCRAPE_COUNT * BUSY_SCRAPE_INTERVAL_SECONDS
            usages = (usage, single_log_usage)
            cpu_rates = [1000 * usage.cpu_seconds / seconds for usage in usages]
            write_rates = [usage.read_written_bytes() / seconds for usage in usages]
    yield _build_one_busy_row("CPU between scrapes", "ms/s", *cpu_rates)
    yield _build_one_busy_row("bytes written", "B/s", *write_rates)


@dataclass(frozen=True)
class _PidSource:
    """A daemon on a `%p` source that has one live run and some dead runs."""

    daemon: Daemon
    live_file: FileIO
    live_run: SyntheticRun
    dead_pause_count: int

    def measure_scrape_ms(self) -> float:
        """Appends a pause to the live run, and returns the time until a scrape has shown it."""
        expected_count = self.dead_pause_count + self.live_run.pause_count + 1
        return measure_pause_latency_ms(self.daemon, self.live_file, self.live_run, expected_count)


@contextmanager
def _start_pid_source(context: BenchmarkContext, dead_run_count: int) -> Iterator[_PidSource]:
    with create_temporary_directory() as directory:
        # The runs start one second apart, so no log is a copy of another.
        for index in range(dead_run_count):
            run = SyntheticRun(DEFAULT_START_SECONDS + index)
            text = run.generate_start() + run.generate_collections(COLLECTIONS_PER_DEAD_RUN) + run.generate_exit()
            write_backdated_log(directory / f"gc-{FIRST_DEAD_PID + index}.log", text, run.last_line_seconds)
        dead_pause_count = dead_run_count * COLLECTIONS_PER_DEAD_RUN
        live_run = SyntheticRun(DEFAULT_START_SECONDS + dead_run_count)
        with open_live_log(directory / f"gc-{os.getpid()}.log") as live_file:
            live_file.write(live_run.generate_start() + live_run.generate_collection())
            with context.exporter.start_daemon(directory / "gc-%p.log") as daemon:
                daemon.check_pause_count(f"{dead_run_count} dead runs", dead_pause_count + live_run.pause_count)
                yield _PidSource(daemon, live_file, live_run, dead_pause_count)


def measure_dead_runs(context: BenchmarkContext) -> Iterator[ResultRow]:
    baseline_samples_ms = []
    samples_ms = []
    with (
        _start_pid_source(context, dead_run_count=1) as baseline_source,
        _start_pid_source(context, DEAD_RUN_COUNT) as source,
    ):
        time.sleep(STATE_SAVE_WAIT_SECONDS)
        # The samples alternate, so that a change of system load affects both equally.
        for _ in range(SCRAPE_SAMPLE_COUNT):
            baseline_samples_ms.append(baseline_source.measure_scrape_ms())
            samples_ms.append(source.measure_scrape_ms())
    description = f"A scrape that shows a new pause, with {DEAD_RUN_COUNT:,} dead runs of a `%p` source, median"
    baseline = Baseline("one dead run", statistics.median(baseline_samples_ms))
    yield build_growth_row(description, "ms", statistics.median(samples_ms), baseline, max_ratio=1)


def measure_directory_churn(context: BenchmarkContext) -> Iterator[ResultRow]:
    run = SyntheticRun()
    with create_temporary_directory() as directory, open_live_log(directory / "gc.log") as file:
        for index in range(UNRELATED_FILE_COUNT):
            (directory / f"upload-{index}.tmp").touch()
        file.write(run.generate_start())
        with context.exporter.start_daemon(directory / "gc.log") as daemon:
            initial_cpu_seconds = daemon.process.read_cpu_seconds()
            start_time = time.monotonic()
            for index in range(CHURN_FILES_PER_SECOND * CHURN_SECONDS):
                time.sleep(max(0, start_time + index / CHURN_FILES_PER_SECOND - time.monotonic()))
                (directory / f"upload-{UNRELATED_FILE_COUNT + index}.tmp").touch()
                (directory / f"upload-{index}.tmp").unlink()
                replaced_count = index + 1
                if replaced_count % CHURN_FILES_PER_SECOND == 0:
                    file.write(run.generate_collection())
                if replaced_count % (CHURN_FILES_PER_SECOND * SCRAPE_INTERVAL_SECONDS) == 0:
                    daemon.check_pause_count("the log among unrelated files", run.pause_count)
            cpu_seconds = daemon.process.read_cpu_seconds() - initial_cpu_seconds
            core_percent = 100 * cpu_seconds / (time.monotonic() - start_time)
    yield ResultRow(
        description=(
            f"CPU while {CHURN_FILES_PER_SECOND} of {UNRELATED_FILE_COUNT:,} unrelated files"
            " in the log's directory are replaced each second"
        ),
        unit="% of a core",
        exporter_value=core_percent,
        target=Target("1% or less", maximum=1),
    )
