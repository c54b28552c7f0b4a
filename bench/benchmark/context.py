"""`BenchmarkContext`: the programs, the recorded logs and the cached pause counts that all benchmarks share."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import RecordedLog
from .programs import Daemon, Exporter, Mtail, Program

RELEASE_BUILD = "release build"
STATIC_BUILD = "the image's static binary"


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gc-bench-") as directory:
        yield Path(directory)


@dataclass(frozen=True)
class DaemonGroup:
    """The daemons that read the same logs."""

    exporters_by_build: dict[str, Daemon]
    mtail: Daemon

    @property
    def compared_daemons(self) -> tuple[Daemon, Daemon]:
        return self.exporters_by_build[RELEASE_BUILD], self.mtail

    @property
    def all_daemons(self) -> list[Daemon]:
        return [*self.exporters_by_build.values(), self.mtail]


@dataclass(frozen=True)
class BenchmarkContext:
    exporter: Exporter
    mtail: Mtail
    logs: list[RecordedLog]
    # The static binary of the image, if one was given. Only its memory is measured.
    static_exporter: Exporter | None = None
    _pause_counts: dict[RecordedLog, int] = field(default_factory=dict)

    @property
    def compared_programs(self) -> tuple[Program, Program]:
        return self.exporter, self.mtail

    @property
    def exporters_by_build(self) -> dict[str, Exporter]:
        static_exporters = {STATIC_BUILD: self.static_exporter} if self.static_exporter else {}
        return {RELEASE_BUILD: self.exporter} | static_exporters

    @property
    def default_log(self) -> RecordedLog:
        """The log for benchmarks that need only one."""
        return self.logs[0]

    def get_expected_pause_count(self, log: RecordedLog) -> int:
        """Returns the count of one `report` on `log`, after checking it against `pauses.json` if listed there."""
        if log not in self._pause_counts:
            with create_temporary_directory() as directory:
                (directory / "gc.log").write_bytes(log.text)
                metrics = self.exporter.run_report(directory / "gc.log").stdout
            if log.known_pause_count is not None:
                self.exporter.check_pause_count(log.name, metrics, log.known_pause_count)
            self._pause_counts[log] = self.exporter.count_pauses(metrics)
        return self._pause_counts[log]

    @contextmanager
    def start_daemons(self, pattern: Path, log_count: int = 1) -> Iterator[DaemonGroup]:
        """Runs each build and mtail concurrently, so that all see the same writes and the same system load."""
        with ExitStack() as stack:
            exporters = {
                build: stack.enter_context(exporter.start_daemon(pattern, log_count))
                for build, exporter in self.exporters_by_build.items()
            }
            yield DaemonGroup(exporters, stack.enter_context(self.mtail.start_daemon(pattern, log_count)))
