"""Writes log files for the benchmarks: live logs, backdated logs, and `LogSet` for the logs of many JVMs."""

import itertools
import os
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from .context import BenchmarkContext
from .inputs import RecordedLog
from .programs import Daemon


def open_live_log(path: Path) -> FileIO:
    """Opens `path` for unbuffered appending. The caller keeps it open while it writes, as a JVM does."""
    return path.open("ab", buffering=0)


def write_backdated_log(path: Path, text: bytes, modification_seconds: float) -> None:
    """Writes `path` and sets its modification time, in seconds since the epoch."""
    path.write_bytes(text)
    os.utime(path, (modification_seconds, modification_seconds))


@dataclass(frozen=True)
class LogSet:
    """The logs of many JVMs. Each is a separate target, so equal logs are all counted."""

    pattern: Path
    logs_by_path: dict[Path, RecordedLog]
    pause_count: int

    @staticmethod
    def create_empty_files(context: BenchmarkContext, pattern: Path, log_count: int, max_bytes: int) -> "LogSet":
        """Creates `log_count` files that match `pattern`, and assigns each the start of a recorded log."""
        truncated_logs = itertools.cycle([log.truncate_to(max_bytes) for log in context.logs])
        logs_by_path = {}
        for index in range(log_count):
            path = Path(str(pattern).replace("*", f"jvm-{index:05}"))
            path.parent.mkdir(exist_ok=True)
            path.touch()
            logs_by_path[path] = next(truncated_logs)
        return LogSet(pattern, logs_by_path, sum(map(context.get_expected_pause_count, logs_by_path.values())))

    def write_logs(self) -> int:
        """Appends each file's log to it, and returns the total number of bytes."""
        written_bytes = 0
        for path, log in self.logs_by_path.items():
            with path.open("ab") as file:
                written_bytes += file.write(log.text)
        return written_bytes

    def check_pause_count(self, daemon: Daemon) -> None:
        log_count = len(self.logs_by_path)
        daemon.check_pause_count(f"{log_count} logs", self.pause_count, truncated_log_count=log_count)
