"""The command line: selects benchmarks, runs them in order and prints one Markdown table."""

import argparse
import http.client
import shutil
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from . import discovery, growth, incremental, inputs, scaling, spark, tailing, throughput
from .context import BenchmarkContext
from .processes import BenchmarkError
from .programs import Exporter, Mtail
from .table import ResultRow, format_table, summarize_rows

Benchmark = Callable[[BenchmarkContext], Iterator[ResultRow]]

BENCH_DIRECTORY = Path(__file__).resolve().parent.parent
BENCHMARKS_WITH_MTAIL: dict[str, Benchmark] = {
    "report": throughput.measure_report_and_catch_up,
    "application": throughput.measure_application_output,
    "cores": throughput.measure_core_usage,
    "start": throughput.measure_startup,
    "busy": tailing.measure_busy_log,
    "idle": tailing.measure_idle_log,
    "latency": tailing.measure_latency,
    "1000-logs": scaling.measure_1000_logs,
    "1000-idle-logs": scaling.measure_1000_idle_logs,
}
BENCHMARKS_WITHOUT_MTAIL: dict[str, Benchmark] = {
    "other-jvms": throughput.measure_other_jvms,
    "formats": throughput.measure_output_formats,
    "openmetrics": throughput.measure_openmetrics,
    "containers": throughput.measure_container_logs,
    "imports": throughput.measure_imports,
    "documents": throughput.measure_document_imports,
    "one-busy": incremental.measure_one_busy_log,
    "growth": growth.measure_growth,
    "10000-logs": scaling.measure_10000_logs,
    "10-gb": scaling.measure_10_gigabytes,
    "archives": scaling.measure_archives,
    "dead-runs": incremental.measure_dead_runs,
    "churn": incremental.measure_directory_churn,
    "discover": discovery.measure_idle_discovery,
    "spark": spark.measure_spark_events,
}
BENCHMARKS = BENCHMARKS_WITH_MTAIL | BENCHMARKS_WITHOUT_MTAIL
# The benchmarks whose rows have headlines, in the order of the summary.
SUMMARY_BENCHMARK_NAMES = (
    "report",
    "other-jvms",
    "formats",
    "imports",
    "documents",
    "busy",
    "1000-logs",
    "idle",
    "latency",
    "one-busy",
    "growth",
)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Measures gc-exporter and mtail side by side.")
    default_binary = BENCH_DIRECTORY.parent / "target/release/gc-exporter"
    parser.add_argument("--binary", type=Path, default=default_binary, metavar="PATH", help="the gc-exporter binary")
    parser.add_argument(
        "--static-binary", type=Path, metavar="PATH", help="the image's static binary, whose memory is also measured"
    )
    parser.add_argument("--logs", type=Path, default=inputs.LOGS_DIRECTORY, metavar="DIR", help="GC logs, plain or .xz")
    parser.add_argument("--summary", action="store_true", help="print only the worst case of each main target")
    parser.add_argument("--only", metavar="NAME,...", help=f"run only these benchmarks: {', '.join(BENCHMARKS)}")
    parser.add_argument("--skip", metavar="NAME,...", help="do not run these benchmarks")
    parser.add_argument("--only-logs", metavar="LOG,...", help="use only these logs, named without .log and .xz")
    return parser


def _parse_names(parser: argparse.ArgumentParser, option: str, value: str, valid_names: Collection[str]) -> list[str]:
    """Splits the comma-separated `value` of `option`. Exits if a name is not in `valid_names`."""
    names = value.split(",")
    for name in names:
        if name not in valid_names:
            parser.error(f"{option}: unknown name {name!r}; expected one of {', '.join(valid_names)}")
    return names


def _resolve_arguments(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace
) -> tuple[BenchmarkContext, list[str]]:
    """Returns the context and the names of the selected benchmarks. Exits if an argument is invalid."""
    names = list(SUMMARY_BENCHMARK_NAMES if arguments.summary else BENCHMARKS)
    if arguments.only:
        names = _parse_names(parser, "--only", arguments.only, names)
    if arguments.skip:
        skipped_names = _parse_names(parser, "--skip", arguments.skip, BENCHMARKS)
        names = [name for name in names if name not in skipped_names]
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist; run `cargo build --release` or set --binary")
    if arguments.static_binary and not arguments.static_binary.is_file():
        parser.error(f"--static-binary: {arguments.static_binary} does not exist; copy it from the image")
    if "growth" in names and not shutil.which("time"):
        parser.error("GNU time is not on the PATH; install it, for example with `apt-get install time`")
    if any(name in BENCHMARKS_WITH_MTAIL for name in names) and not shutil.which("mtail"):
        parser.error("mtail is not on the PATH; install it, for example with `apt-get install mtail`")
    logs = inputs.load_logs(arguments.logs) if arguments.logs.is_dir() else []
    if not logs:
        parser.error(f"--logs: {arguments.logs} is not a directory that contains logs")
    if arguments.only_logs:
        log_names = _parse_names(parser, "--only-logs", arguments.only_logs, [log.name for log in logs])
        logs = [log for log in logs if log.name in log_names]
    exporter = Exporter(arguments.binary.resolve())
    static_exporter = Exporter(arguments.static_binary.resolve()) if arguments.static_binary else None
    return BenchmarkContext(exporter, Mtail(BENCH_DIRECTORY / "gc.mtail"), logs, static_exporter), names


def main() -> int:
    parser = _build_parser()
    arguments = parser.parse_args()
    context, names = _resolve_arguments(parser, arguments)
    # SystemExit unwinds the context managers, which stop the daemons and delete the temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    rows: list[ResultRow] = []
    failed_names = []
    for name in names:
        start_time = time.monotonic()
        try:
            rows.extend(BENCHMARKS[name](context))
            print(f"{name}: took {time.monotonic() - start_time:.0f} s", file=sys.stderr)
        except (BenchmarkError, OSError, http.client.HTTPException) as error:
            failed_names.append(name)
            print(f"{name}: {error}", file=sys.stderr)
    print(format_table(summarize_rows(rows) if arguments.summary else rows))
    if context.mtail.miscounts:
        print("\nmtail miscounted these inputs, so its values for them may not cover the same work:\n")
        for input_name, description in context.mtail.miscounts.items():
            print(f"- {input_name}: {description}")
    if failed_names:
        print(f"These benchmarks failed and their rows are incomplete: {', '.join(failed_names)}", file=sys.stderr)
    return 1 if failed_names else 0
