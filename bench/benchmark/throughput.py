"""Benchmarks of reading logs that are already complete. Throughput is in MB per CPU-second, including startup.

The speed of a core varies over time, so each baseline is measured directly before the values that it is compared with.
"""

import os
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import inputs
from .context import BenchmarkContext, create_temporary_directory
from .inputs import KB, MB, RecordedLog
from .processes import CommandResult
from .programs import Program
from .table import Baseline, Headline, ResultRow, Target, create_min_ratio_target

THROUGHPUT_UNIT = "MB/CPU-s"
# By program name. Each size makes the program's startup a small fraction of its CPU time.
INPUT_BYTES = {"gc-exporter": 100 * MB, "mtail": 12 * MB}
TRIAL_COUNTS = {"gc-exporter": 2, "mtail": 1}
# A shared core can run at half its speed for seconds, which consecutive trials do not outlast. A comparison on each
# log therefore repeats the trials of both of its sides in this many rounds.
ROUND_COUNT = 6
STARTUP_TRIAL_COUNT = 20
LOGS_PER_CORE = 8
MIN_MTAIL_RATIO = 100
MIN_REPORT_RATIO = 0.5
# OpenJ9 and Native Image need 500 MB per CPU-second on a machine on which this log makes 2,000.
DETAILED_G1_LOG_NAME = "jdk11-g1-detailed"
MIN_DETAILED_G1_RATIO = 500 / 2000

# Takes the path of an input and its expected pause count, and returns the CPU seconds for reading it.
CpuMeasurement = Callable[[Path, int], float]
ThroughputMeasurement = Callable[[RecordedLog], float]
TextEncoder = Callable[[bytes], bytes]


def _measure_best_throughput(
    context: BenchmarkContext,
    program: Program,
    log: RecordedLog,
    measure_cpu_seconds: CpuMeasurement,
    encode_text: TextEncoder | None = None,
) -> float:
    """Repeats `log`, encoded by `encode_text` if given, in one file. Returns the best throughput of several trials."""
    text = encode_text(log.text) if encode_text else log.text
    with create_temporary_directory() as directory:
        path = directory / "gc.log"
        repetition_count = inputs.write_repetitions(path, text, INPUT_BYTES[program.name])
        pause_count = repetition_count * context.get_expected_pause_count(log)
        cpu_seconds = min(measure_cpu_seconds(path, pause_count) for _ in range(TRIAL_COUNTS[program.name]))
        return path.stat().st_size / MB / cpu_seconds


def _run_checked_report(program: Program, input_name: str, pattern: Path, pause_count: int) -> CommandResult:
    result = program.run_report(pattern)
    program.check_pause_count(input_name, result.stdout, pause_count)
    return result


def _measure_report_throughput(
    context: BenchmarkContext, program: Program, log: RecordedLog, encode_text: TextEncoder | None = None
) -> float:
    def measure_cpu_seconds(path: Path, pause_count: int) -> float:
        return _run_checked_report(program, log.name, path, pause_count).cpu_seconds

    return _measure_best_throughput(context, program, log, measure_cpu_seconds, encode_text)


def _measure_catch_up_throughput(context: BenchmarkContext, log: RecordedLog) -> float:
    def measure_cpu_seconds(path: Path, pause_count: int) -> float:
        with context.exporter.start_daemon(path) as daemon:
            cpu_seconds = daemon.process.read_cpu_seconds()
            daemon.check_pause_count(log.name, pause_count)
            return cpu_seconds

    return _measure_best_throughput(context, context.exporter, log, measure_cpu_seconds)


def _measure_format_throughput(context: BenchmarkContext, output_format: str, log: RecordedLog) -> float:
    def measure_cpu_seconds(path: Path, _pause_count: int) -> float:
        return context.exporter.run_report_with_format(output_format, path).cpu_seconds

    return _measure_best_throughput(context, context.exporter, log, measure_cpu_seconds)


def _measure_bundle_throughput(context: BenchmarkContext, log: RecordedLog) -> float:
    def measure_cpu_seconds(path: Path, pause_count: int) -> float:
        bundle_path = path.with_name("logs.tar")
        with tarfile.open(bundle_path, "w") as bundle:
            bundle.add(path, arcname=path.name)
        return _run_checked_report(context.exporter, log.name, bundle_path, pause_count).cpu_seconds

    return _measure_best_throughput(context, context.exporter, log, measure_cpu_seconds)


def _create_report_measurement(
    context: BenchmarkContext, encode_text: TextEncoder | None = None
) -> ThroughputMeasurement:
    return partial(_measure_report_throughput, context, context.exporter, encode_text=encode_text)


def _measure_in_rounds(
    context: BenchmarkContext, measurements: dict[str, ThroughputMeasurement]
) -> dict[tuple[str, str], float]:
    """Returns the best throughput of `ROUND_COUNT` rounds, by the log's name and the key in `measurements`."""
    best_throughputs: defaultdict[tuple[str, str], float] = defaultdict(float)
    for _ in range(ROUND_COUNT):
        for log in context.logs:
            for description, measure_throughput in measurements.items():
                key = (log.name, description)
                best_throughputs[key] = max(best_throughputs[key], measure_throughput(log))
    return best_throughputs


def _compare_with_report(
    context: BenchmarkContext, measurements: dict[str, ThroughputMeasurement], headline_title: str | None = None
) -> Iterator[ResultRow]:
    """Yields a row for each log and each of `measurements`, whose keys describe them.

    The target is relative to `report --format prometheus` on the unmodified log.
    """
    best_throughputs = _measure_in_rounds(context, {"report": _create_report_measurement(context), **measurements})
    for log in context.logs:
        report_throughput = best_throughputs[log.name, "report"]
        for description in measurements:
            case = f"{description}, {log.name}"
            yield ResultRow(
                description=case,
                unit=THROUGHPUT_UNIT,
                exporter_value=best_throughputs[log.name, description],
                target=create_min_ratio_target(MIN_REPORT_RATIO, report_throughput),
                baseline=Baseline("report", report_throughput),
                headline=Headline(headline_title, case) if headline_title else None,
            )


def measure_report_and_catch_up(context: BenchmarkContext) -> Iterator[ResultRow]:
    measurements: dict[str, ThroughputMeasurement] = {
        "`report --format prometheus`": _create_report_measurement(context),
        "The daemon catching up": partial(_measure_catch_up_throughput, context),
    }
    # The mtail daemon skips a log's existing content, so its one-shot throughput is the baseline of both rows.
    measure_mtail_throughput: ThroughputMeasurement = partial(_measure_report_throughput, context, context.mtail)
    best_throughputs = _measure_in_rounds(context, {"mtail": measure_mtail_throughput, **measurements})
    for log in context.logs:
        mtail_throughput = best_throughputs[log.name, "mtail"]
        for description in measurements:
            yield ResultRow(
                description=f"{description}, {log.name}",
                unit=THROUGHPUT_UNIT,
                exporter_value=best_throughputs[log.name, description],
                mtail_value=mtail_throughput,
                target=create_min_ratio_target(MIN_MTAIL_RATIO, mtail_throughput),
                headline=Headline(description, log.name),
            )


def measure_other_jvms(context: BenchmarkContext) -> Iterator[ResultRow]:
    """Measures the logs of OpenJ9 and Native Image, which mtail's program cannot parse."""
    (g1_log,) = (log for log in inputs.load_logs(inputs.LOGS_DIRECTORY) if log.name == DETAILED_G1_LOG_NAME)
    other_logs = inputs.load_logs(inputs.LOGS_DIRECTORY / "other-jvms")
    context = replace(context, logs=[g1_log, *other_logs])
    best_throughputs = _measure_in_rounds(context, {"report": _create_report_measurement(context)})
    g1_throughput = best_throughputs[g1_log.name, "report"]
    for log in other_logs:
        yield ResultRow(
            description=f"`report --format prometheus`, {log.name}",
            unit=THROUGHPUT_UNIT,
            exporter_value=best_throughputs[log.name, "report"],
            target=create_min_ratio_target(MIN_DETAILED_G1_RATIO, g1_throughput),
            baseline=Baseline("detailed G1", g1_throughput),
            headline=Headline("OpenJ9 and Native Image", log.name),
        )


def _create_format_measurements(context: BenchmarkContext, *output_formats: str) -> dict[str, ThroughputMeasurement]:
    return {f"`--format {name}`": partial(_measure_format_throughput, context, name) for name in output_formats}


def measure_output_formats(context: BenchmarkContext) -> Iterator[ResultRow]:
    measurements = _create_format_measurements(context, "text", "json", "html")
    yield from _compare_with_report(context, measurements, "Text, JSON and HTML with the full analysis")


def measure_openmetrics(context: BenchmarkContext) -> Iterator[ResultRow]:
    # OpenMetrics samples have timestamps, so this format needs a log with dates.
    context = replace(context, logs=[log for log in context.logs if log.has_dates])
    yield from _compare_with_report(context, _create_format_measurements(context, "openmetrics"))


def measure_imports(context: BenchmarkContext) -> Iterator[ResultRow]:
    measurements: dict[str, ThroughputMeasurement] = {
        "tar bundle": partial(_measure_bundle_throughput, context),
        "export in JSON lines": _create_report_measurement(context, inputs.encode_as_json_export),
    }
    yield from _compare_with_report(context, measurements, "Bundles and JSON lines")


def measure_document_imports(context: BenchmarkContext) -> Iterator[ResultRow]:
    measurements = {
        "export in CSV": _create_report_measurement(context, inputs.encode_as_csv_export),
        "export as a JSON document": _create_report_measurement(context, inputs.encode_as_json_document),
    }
    yield from _compare_with_report(context, measurements, "Exports in CSV and in JSON documents")


def measure_container_logs(context: BenchmarkContext) -> Iterator[ResultRow]:
    measurements = {
        "CRI": _create_report_measurement(context, inputs.encode_as_cri),
        "Docker JSON": _create_report_measurement(context, inputs.encode_as_docker_json),
    }
    yield from _compare_with_report(context, measurements)


def measure_application_output(context: BenchmarkContext) -> Iterator[ResultRow]:
    def encode_text(text: bytes) -> bytes:
        return inputs.encode_as_cri(inputs.interleave_application_output(text))

    log = context.default_log.truncate_to(100 * KB)
    exporter_throughput = _measure_report_throughput(context, context.exporter, log, encode_text)
    mtail_throughput = _measure_report_throughput(context, context.mtail, log, encode_text)
    baseline_throughput = _measure_report_throughput(context, context.exporter, context.default_log)
    yield ResultRow(
        description=f"Application output in CRI, {inputs.APPLICATION_LINES_PER_GC_LINE} lines to a GC line",
        unit=THROUGHPUT_UNIT,
        exporter_value=exporter_throughput,
        mtail_value=mtail_throughput,
        target=create_min_ratio_target(1, baseline_throughput),
        baseline=Baseline("GC log", baseline_throughput),
    )


def _measure_used_cores(context: BenchmarkContext, program: Program, log_count: int) -> float:
    """Returns the highest ratio of CPU time to wall time of a report on `log_count` logs."""
    bytes_per_log = INPUT_BYTES[program.name] // LOGS_PER_CORE
    with create_temporary_directory() as directory:
        pause_count = 0
        for index in range(log_count):
            log = context.logs[index % len(context.logs)].truncate_to(bytes_per_log)
            repetition_count = inputs.write_repetitions(directory / f"{index}.log", log.text, bytes_per_log)
            pause_count += repetition_count * context.get_expected_pause_count(log)
        results = [
            _run_checked_report(program, f"{log_count} logs", directory / "*.log", pause_count)
            for _ in range(TRIAL_COUNTS[program.name])
        ]
    return max(result.cpu_seconds / result.wall_seconds for result in results)


def measure_core_usage(context: BenchmarkContext) -> Iterator[ResultRow]:
    core_count = len(os.sched_getaffinity(0))
    exporter_cores = _measure_used_cores(context, context.exporter, LOGS_PER_CORE * core_count)
    mtail_cores = _measure_used_cores(context, context.mtail, LOGS_PER_CORE * core_count)
    yield ResultRow(
        description="`report` on many logs",
        unit="cores",
        exporter_value=exporter_cores,
        mtail_value=mtail_cores,
        target=Target(f"all {core_count} cores, 80% busy", minimum=0.8 * core_count),
    )


def measure_startup(context: BenchmarkContext) -> Iterator[ResultRow]:
    log = context.default_log.truncate_to(100 * KB)
    pause_count = context.get_expected_pause_count(log)

    def measure_best_ms(program: Program, path: Path) -> float:
        results = [_run_checked_report(program, log.name, path, pause_count) for _ in range(STARTUP_TRIAL_COUNT)]
        return 1000 * min(result.wall_seconds for result in results)

    with create_temporary_directory() as directory:
        path = directory / "gc.log"
        path.write_bytes(log.text)
        exporter_ms = measure_best_ms(context.exporter, path)
        mtail_ms = measure_best_ms(context.mtail, path)
    yield ResultRow(
        description="`report` on 100 KB, start to exit",
        unit="ms",
        exporter_value=exporter_ms,
        mtail_value=mtail_ms,
        target=Target("5 ms, or 0.1 x", maximum=max(5, mtail_ms / 10)),
    )
