"""Runs child processes and reads their resource usage from Linux."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

TIMEOUT_SECONDS = 90
STDERR_TAIL_BYTES = 600
# The caller's GC_EXPORTER_* variables must not affect the measurements.
CHILD_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("GC_EXPORTER_")}


class BenchmarkError(Exception):
    """A program failed or produced a wrong result, so the measurement is invalid."""


@dataclass(frozen=True)
class CommandResult:
    cpu_seconds: float
    wall_seconds: float
    stdout: bytes


def apply_open_file_limit(command: list[str], max_open_files: int | None) -> list[str]:
    """Returns a command that runs `command` with its soft and hard descriptor limits set to `max_open_files`."""
    if max_open_files is None:
        return command
    return ["sh", "-c", f'ulimit -n {max_open_files} && exec "$@"', "sh", *command]


def _read_stderr_tail(stderr: IO[bytes]) -> str:
    stderr.seek(0)
    return stderr.read()[-STDERR_TAIL_BYTES:].decode(errors="replace")


def run_command(command: list[str]) -> CommandResult:
    """Runs `command` until it exits. Raises `BenchmarkError` if its exit status is not 0."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        redirections = [(os.POSIX_SPAWN_DUP2, stdout.fileno(), 1), (os.POSIX_SPAWN_DUP2, stderr.fileno(), 2)]
        start_time = time.perf_counter()
        pid = os.posix_spawnp(command[0], command, CHILD_ENVIRONMENT, file_actions=redirections)
        _, wait_status, usage = os.wait4(pid, 0)
        wall_seconds = time.perf_counter() - start_time
        if wait_status != 0:
            exit_code = os.waitstatus_to_exitcode(wait_status)
            raise BenchmarkError(f"`{' '.join(command)}` exited with {exit_code}: {_read_stderr_tail(stderr)}")
        stdout.seek(0)
        return CommandResult(usage.ru_utime + usage.ru_stime, wall_seconds, stdout.read())


def _read_proc_field(path: Path, name: str) -> int:
    """Returns the number on the line `name: NUMBER` of a file in /proc."""
    return int(re.findall(rf"^{name}:\s*(\d+)", path.read_text(), re.MULTILINE)[0])


class RunningProcess:
    def __init__(self, child: subprocess.Popen[bytes], stderr: IO[bytes]) -> None:
        self._child = child
        self._stderr = stderr
        self._proc_directory = Path("/proc", str(child.pid))

    def read_cpu_seconds(self) -> float:
        # The id that clock_getcpuclockid(3) returns. Unlike a sum of task/*/schedstat, it includes exited threads.
        clock_id = ~self._child.pid << 3 | 2
        return time.clock_gettime(clock_id)

    def read_wakeup_counts(self) -> dict[str, int]:
        """Returns the number of voluntary context switches by thread id."""
        counts = {}
        for task in (self._proc_directory / "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                counts[task.name] = _read_proc_field(task / "status", "voluntary_ctxt_switches")
        return counts

    def read_resident_mib(self) -> float:
        return _read_proc_field(self._proc_directory / "status", "VmRSS") / 1024

    def read_peak_resident_mib(self) -> float:
        return _read_proc_field(self._proc_directory / "status", "VmHWM") / 1024

    def reset_peak_resident_size(self) -> None:
        (self._proc_directory / "clear_refs").write_text("5")

    def read_input_bytes(self) -> int:
        """Returns the bytes that all threads have read with read(2) and its variants."""
        return _read_proc_field(self._proc_directory / "io", "rchar")

    def read_output_bytes(self) -> int:
        """Returns the bytes that all threads have written with write(2) and its variants, also to sockets."""
        return _read_proc_field(self._proc_directory / "io", "wchar")

    def wait_until(self, description: str, condition: Callable[[], bool], interval_seconds: float = 0.02) -> None:
        """Polls `condition`. Raises `BenchmarkError` if the process exits or `TIMEOUT_SECONDS` elapse first."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if self._child.poll() is not None:
                reason = f"the process exited with {self._child.returncode}"
            elif time.monotonic() > deadline:
                reason = f"timed out after {TIMEOUT_SECONDS} s"
            else:
                time.sleep(interval_seconds)
                continue
            raise BenchmarkError(f"{reason} while waiting for {description}: {_read_stderr_tail(self._stderr)}")


@contextmanager
def start_process(command: list[str]) -> Iterator[RunningProcess]:
    """Runs `command` in the background, and kills it when the context exits."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=CHILD_ENVIRONMENT) as child,
    ):
        try:
            yield RunningProcess(child, log)
        finally:
            child.kill()
