"""Invokes gc-exporter and mtail through one interface, `Program`, and checks their pause counts."""

import gzip
import http.client
import json
import re
import socket
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .processes import (
    TIMEOUT_SECONDS,
    BenchmarkError,
    CommandResult,
    RunningProcess,
    apply_open_file_limit,
    run_command,
    start_process,
)

LOOPBACK_ADDRESS = "127.0.0.1"


def count_series(metrics: bytes) -> int:
    """Returns the number of lines of a text exposition that are not comments."""
    return metrics.count(b"\n") - metrics.count(b"\n#") - metrics.startswith(b"#")


@dataclass(frozen=True)
class Daemon:
    """A running program that serves metrics on `port`."""

    program: "Program"
    process: RunningProcess
    port: int

    def fetch_path(self, path: str, encoding: str = "identity") -> bytes | None:
        """Returns the decoded body, or None if the connection is refused or the status is not 200."""
        with closing(http.client.HTTPConnection(LOOPBACK_ADDRESS, self.port, timeout=TIMEOUT_SECONDS)) as connection:
            try:
                connection.request("GET", path, headers={"Accept-Encoding": encoding})
            except ConnectionRefusedError:
                return None
            response = connection.getresponse()
            body = response.read()
        if response.status != http.HTTPStatus.OK:
            return None
        return gzip.decompress(body) if response.getheader("Content-Encoding") == "gzip" else body

    def fetch_page(self, path: str, encoding: str = "identity") -> bytes:
        """Returns the decoded body. Raises `BenchmarkError` unless the status is 200."""
        body = self.fetch_path(path, encoding)
        if body is None:
            raise BenchmarkError(f"{self.program.name} did not respond to GET {path} with status 200")
        return body

    def scrape_metrics(self, encoding: str = "identity") -> bytes:
        return self.fetch_page("/metrics", encoding)

    def scrape_pause_count(self) -> int:
        return self.program.count_pauses(self.scrape_metrics())

    def check_pause_count(self, input_name: str, expected_count: int, truncated_log_count: int = 0) -> None:
        """Scrapes the daemon and applies `Program.check_pause_count`."""
        self.program.check_pause_count(input_name, self.scrape_metrics(), expected_count, truncated_log_count)


class Program(ABC):
    name: str
    pause_count_metric: str
    # The largest accepted error of a pause count, as a fraction of the expected count.
    relative_tolerance: float

    @abstractmethod
    def _build_report_command(self, pattern: Path) -> list[str]: ...

    @abstractmethod
    def _build_daemon_command(self, pattern: Path, port: int, state_directory: str) -> list[str]: ...

    @abstractmethod
    def _is_ready(self, daemon: Daemon, log_count: int) -> bool: ...

    @abstractmethod
    def _handle_miscount(self, input_name: str, description: str) -> None: ...

    def count_pauses(self, metrics: bytes) -> int:
        """Returns the sum of all series of `pause_count_metric`."""
        values = re.findall(rb"\n%s\{.*\} (\S+)" % self.pause_count_metric.encode(), metrics)
        return round(sum(map(float, values)))

    def check_pause_count(
        self, input_name: str, metrics: bytes, expected_count: int, truncated_log_count: int = 0
    ) -> None:
        """Compares the pause count in `metrics` with `expected_count`.

        Each truncated log may differ by one pause: it can end inside a record, which a daemon does not count yet.
        """
        actual_count = self.count_pauses(metrics)
        if abs(actual_count - expected_count) > self.relative_tolerance * expected_count + truncated_log_count:
            self._handle_miscount(input_name, f"counted {actual_count:,} pauses, expected {expected_count:,}")

    def run_report(self, pattern: Path, max_open_files: int | None = None) -> CommandResult:
        """Reads the logs that match `pattern` once. The result's stdout is a text exposition."""
        return run_command(apply_open_file_limit(self._build_report_command(pattern), max_open_files))

    @contextmanager
    def start_daemon(self, pattern: Path, log_count: int = 1, max_open_files: int | None = None) -> Iterator[Daemon]:
        """Starts a daemon with empty state, and waits until it is ready. `pattern` must match `log_count` logs."""
        with socket.create_server((LOOPBACK_ADDRESS, 0)) as free_port_socket:
            port = free_port_socket.getsockname()[1]
        with tempfile.TemporaryDirectory() as state_directory:
            command = self._build_daemon_command(pattern, port, state_directory)
            with start_process(apply_open_file_limit(command, max_open_files)) as process:
                daemon = Daemon(self, process, port)
                process.wait_until(f"{self.name} to be ready", lambda: self._is_ready(daemon, log_count))
                yield daemon


class Exporter(Program):
    name = "gc-exporter"
    pause_count_metric = "gclog_pause_seconds_count"
    relative_tolerance = 0.0

    def __init__(self, binary: Path) -> None:
        self._binary = str(binary)

    def get_example_path(self, name: str) -> Path:
        """Returns the path of the Cargo example `name` that was built with the same profile as the binary."""
        return Path(self._binary).parent / "examples" / name

    def build_spark_report_command(self, pattern: Path, event_log: Path) -> list[str]:
        return [*self._build_report_command(pattern, "json"), "--spark-events", str(event_log)]

    def _build_report_command(self, pattern: Path, output_format: str = "prometheus") -> list[str]:
        return [self._binary, "report", "--format", output_format, str(pattern)]

    def _build_daemon_command(self, pattern: Path, port: int, state_directory: str) -> list[str]:
        address = f"{LOOPBACK_ADDRESS}:{port}"
        return [self._binary, "--web.listen-address", address, "--state-dir", state_directory, str(pattern)]

    def _is_ready(self, daemon: Daemon, log_count: int) -> bool:
        return daemon.fetch_path("/-/ready") is not None

    def _handle_miscount(self, input_name: str, description: str) -> None:
        raise BenchmarkError(f"{input_name}: {self.name} {description}")

    def list_other_formats(self) -> list[str]:
        """Returns the values of `--format` that `report --help` lists, except `prometheus`."""
        usage = run_command([self._binary, "report", "--help"]).stdout.decode()
        format_section = usage.partition("--format <")[2].partition("[default")[0]
        return [name for name in re.findall(r"^ +- (\w+):", format_section, re.MULTILINE) if name != "prometheus"]

    def run_report_with_format(self, output_format: str, path: Path) -> CommandResult:
        return run_command(self._build_report_command(path, output_format))

    def run_with_peak_memory(self, arguments: list[str]) -> tuple[CommandResult, float]:
        """Runs the binary with `arguments`. Returns its result and its peak resident memory in MiB."""
        # The peak that wait4(2) reports for a direct child includes the memory of this process before the exec.
        with tempfile.NamedTemporaryFile("r") as peak_file:
            result = run_command(["time", "--format=%M", f"--output={peak_file.name}", self._binary, *arguments])
            return result, int(peak_file.read()) / 1024


class Mtail(Program):
    name = "mtail"
    pause_count_metric = "jvm_gc_pause_seconds_count"
    # The patterns in gc.mtail miss some of JDK 8's interleaved records.
    relative_tolerance = 0.1

    def __init__(self, program_path: Path) -> None:
        self._base_command = ["mtail", "--logtostderr", "--progs", str(program_path), "--address", LOOPBACK_ADDRESS]
        # The first miscount of each input, by input name.
        self.miscounts: dict[str, str] = {}

    def _build_report_command(self, pattern: Path) -> list[str]:
        one_shot_options = ["--port", "0", "--one_shot", "--one_shot_format=prometheus"]
        return [*self._base_command, *one_shot_options, "--logs", str(pattern)]

    def _build_daemon_command(self, pattern: Path, port: int, state_directory: str) -> list[str]:
        return [*self._base_command, "--port", str(port), "--logs", str(pattern)]

    def _is_ready(self, daemon: Daemon, log_count: int) -> bool:
        variables = daemon.fetch_path("/debug/vars")
        return variables is not None and json.loads(variables)["log_count"] >= log_count

    def _handle_miscount(self, input_name: str, description: str) -> None:
        """Records the miscount and continues, because it does not invalidate the values of gc-exporter."""
        if input_name not in self.miscounts:
            self.miscounts[input_name] = description
            print(f"warning: {input_name}: {self.name} {description}; continuing", file=sys.stderr)
