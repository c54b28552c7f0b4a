"""Checks that no command, format or page needs more than ten times the time and memory for ten times the input.

The input grows in two ways: one log gets longer, or there are more logs.
"""

import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from .context import BenchmarkContext, create_temporary_directory
from .inputs import encode_as_json_export
from .programs import Daemon, Exporter
from .synthetic import DEFAULT_START_SECONDS, SyntheticRun
from .table import SCALE_FACTOR, Baseline, ResultRow, add_headline, build_growth_row

TRIAL_COUNT = 3
HEADLINE_TITLE = "Every command, format and page at ten times the usual input"


@dataclass(frozen=True)
class _InputSize:
    log_count: int
    collections_per_log: int


# The usual input and the large one, by the quantity that grows. 4,000 collections are 5 MB.
INPUT_SIZES = {
    "length": (_InputSize(1, 4000), _InputSize(1, 4000 * SCALE_FACTOR)),
    "logs": (_InputSize(40, 40), _InputSize(40 * SCALE_FACTOR, 40)),
}


@dataclass(frozen=True)
class _Cost:
    cpu_seconds: float
    peak_resident_mib: float


def _write_inputs(directory: Path, size: _InputSize) -> None:
    """Writes `logs/NAME/gc.log` and `exports/NAME.jsonl` for each JVM, and the bundle `logs.tar` of all logs."""
    (directory / "exports").mkdir()
    for index in range(size.log_count):
        run = SyntheticRun(DEFAULT_START_SECONDS + index)
        text = run.generate_start() + run.generate_collections(size.collections_per_log)
        (directory / f"logs/jvm-{index}").mkdir(parents=True)
        (directory / f"logs/jvm-{index}/gc.log").write_bytes(text)
        (directory / f"exports/jvm-{index}.jsonl").write_bytes(encode_as_json_export(text))
    with tarfile.open(directory / "logs.tar", "w") as bundle:
        bundle.add(directory / "logs", arcname="logs")


def _list_commands(exporter: Exporter, directory: Path) -> dict[str, list[str]]:
    """Returns the arguments of each command that reads the inputs in `directory`, by its description."""
    logs = str(directory / "logs/*/gc.log")
    formats = ["prometheus", *exporter.list_other_formats()]
    return {f"`report --format {name}`": ["report", "--format", name, logs] for name in formats} | {
        "`report --cycles`": ["report", "--cycles", logs],
        "`report --baseline`": ["report", logs, "--baseline", logs],
        "`report` on a tar bundle": ["report", str(directory / "logs.tar")],
        "`report` on exports": ["report", str(directory / "exports/*.jsonl")],
        "`check`": ["check", logs],
    }


def _measure_page(daemon: Daemon, path: str) -> _Cost:
    daemon.process.reset_peak_resident_size()
    initial_cpu_seconds = daemon.process.read_cpu_seconds()
    daemon.fetch_page(path)
    return _Cost(daemon.process.read_cpu_seconds() - initial_cpu_seconds, daemon.process.read_peak_resident_mib())


def _measure_costs(exporter: Exporter, directory: Path, size: _InputSize) -> Iterator[tuple[str, _Cost]]:
    """Yields the description and the cost of each command and page, for one trial."""
    for description, arguments in _list_commands(exporter, directory).items():
        result, peak_resident_mib = exporter.run_with_peak_memory(arguments)
        yield description, _Cost(result.cpu_seconds, peak_resident_mib)
    with exporter.start_daemon(directory / "logs/*/gc.log") as daemon:
        yield "the daemon's start", _Cost(daemon.process.read_cpu_seconds(), daemon.process.read_peak_resident_mib())
        yield "`/metrics`", _measure_page(daemon, "/metrics")
        yield "the status page", _measure_page(daemon, "/")
        yield "a JVM's page", _measure_page(daemon, f"/?{urlencode({'jvm': directory / 'logs/jvm-0/gc.log'})}")
        daemon.check_pause_count(f"{size.log_count} logs", size.log_count * size.collections_per_log)


def _measure_best_costs(exporter: Exporter, size: _InputSize) -> dict[str, _Cost]:
    """Returns the cost of each command and page in the trial in which it took the least CPU time."""
    with create_temporary_directory() as directory:
        _write_inputs(directory, size)
        trials = [dict(_measure_costs(exporter, directory, size)) for _ in range(TRIAL_COUNT)]
    return {name: min((trial[name] for trial in trials), key=lambda cost: cost.cpu_seconds) for name in trials[0]}


def _build_row(case: str, quantity: str, unit: str, large_value: float, usual_value: float) -> ResultRow:
    baseline = Baseline("the usual input", usual_value)
    row = build_growth_row(f"{case}: {quantity}", unit, large_value, baseline, SCALE_FACTOR)
    return add_headline(row, f"{HEADLINE_TITLE}: {quantity}", case)


def measure_growth(context: BenchmarkContext) -> Iterator[ResultRow]:
    for dimension, (usual_size, large_size) in INPUT_SIZES.items():
        usual_costs = _measure_best_costs(context.exporter, usual_size)
        for description, large_cost in _measure_best_costs(context.exporter, large_size).items():
            usual_cost = usual_costs[description]
            case = f"{description}, ten times the {dimension}"
            yield _build_row(case, "time", "CPU-s", large_cost.cpu_seconds, usual_cost.cpu_seconds)
            yield _build_row(case, "memory", "MiB", large_cost.peak_resident_mib, usual_cost.peak_resident_mib)
