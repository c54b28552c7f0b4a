"""The benchmark of `--discover` on a host with many processes."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from .context import BenchmarkContext
from .table import ResultRow, Target
from .tailing import measure_idle_usage

PROCESS_COUNT = 2000
# This covers four scans at their longest interval.
IDLE_SECONDS = 100
MAX_CPU_MS_PER_SECOND = 1


def measure_idle_discovery(context: BenchmarkContext) -> Iterator[ResultRow]:
    with ExitStack() as stack:
        for _ in range(PROCESS_COUNT):
            process = stack.enter_context(subprocess.Popen(["sleep", "infinity"]))
            stack.callback(process.kill)
        # The flag takes the position of the log's pattern in the command.
        daemon = stack.enter_context(context.exporter.start_daemon(Path("--discover")))
        (usage,) = measure_idle_usage([daemon], IDLE_SECONDS)
    yield ResultRow(
        description=f"Idle with --discover, {PROCESS_COUNT:,} processes",
        unit="CPU ms/s",
        exporter_value=usage.cpu_ms_per_second,
        target=Target(f"{MAX_CPU_MS_PER_SECOND} or less", maximum=MAX_CPU_MS_PER_SECOND),
    )
