"""The benchmark of `report --spark-events`, on a generated application with one GC log for each executor."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .context import BenchmarkContext, create_temporary_directory
from .inputs import MB
from .processes import BenchmarkError, CommandResult, run_command
from .table import Baseline, ResultRow, build_growth_row, create_min_ratio_target

TASK_COUNT = int(os.environ.get("BENCH_SPARK_TASKS", "1000000"))
EXECUTOR_COUNT = 100
TASKS_PER_STAGE = 1000
TRIAL_COUNT = 3
APPLICATION_ID = "app-20270104100000-0000"
START_MS = 1_799_056_800_000
REGISTRATION_MS = 3000
TASK_MS = 1000
# Each executor runs one task at a time, and every tenth of those has one pause.
TASKS_PER_PAUSE = 10
PAUSE_MS = 20
MIN_SPEED_RATIO = 0.5
# The first events of each type, from a real run of Spark 3.5.
TEMPLATES_PATH = Path(__file__).resolve().parent.parent / "spark-events.txt"


@dataclass(frozen=True)
class _Application:
    event_log: Path
    log_pattern: Path
    task_count: int
    uncompressed_bytes: int


def _load_templates() -> dict[str, bytes]:
    """Returns each event's line by its name. `%(name)d` stands for a value that differs between events."""
    lines = TEMPLATES_PATH.read_bytes().splitlines(keepends=True)
    return {line.split(b'"')[3].decode().removeprefix("SparkListener"): line for line in lines}


def _generate_events(task_count: int) -> Iterator[bytes]:
    templates = _load_templates()
    yield templates["LogStart"]
    yield templates["ApplicationStart"] % {b"time": START_MS}
    for executor in range(EXECUTOR_COUNT):
        yield templates["ExecutorAdded"] % {b"time": START_MS + REGISTRATION_MS, b"executor": executor}
    for task in range(task_count):
        round_index, executor = divmod(task, EXECUTOR_COUNT)
        launch_ms = START_MS + REGISTRATION_MS + round_index * TASK_MS
        values = {
            b"task": task,
            b"stage": task // TASKS_PER_STAGE,
            b"executor": executor,
            b"launch": launch_ms,
            b"finish": launch_ms + TASK_MS,
            b"gc": 0 if round_index % TASKS_PER_PAUSE else PAUSE_MS,
            # Real counters differ between tasks, which limits the compression ratio.
            b"counter": task * 2_654_435_761 % 1_000_000_000,
        }
        if task % TASKS_PER_STAGE == 0:
            yield templates["StageSubmitted"] % values
        yield templates["TaskStart"] % values
        yield templates["TaskEnd"] % values


def _generate_gc_log(round_count: int) -> str:
    """Returns the log of a JVM that starts with the application, and pauses in the middle of every tenth task."""

    def format_line(uptime_ms: int, message: str) -> str:
        seconds, milliseconds = divmod(START_MS + uptime_ms, 1000)
        date = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
        return f"[{date}.{milliseconds:03}+0000][{uptime_ms / 1000:.3f}s][info][gc] {message}\n"

    lines = [format_line(0, "Using G1")]
    for gc_id, round_index in enumerate(range(0, round_count, TASKS_PER_PAUSE)):
        message = f"GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause) 600M->100M(1024M) {PAUSE_MS}.000ms"
        lines.append(format_line(REGISTRATION_MS + round_index * TASK_MS + TASK_MS // 2, message))
    return "".join(lines)


def _write_application(directory: Path, task_count: int) -> _Application:
    """Writes the GC logs, and an event log with Spark's default codec and level."""
    gc_log = _generate_gc_log(task_count // EXECUTOR_COUNT)
    for executor in range(EXECUTOR_COUNT):
        executor_directory = directory / APPLICATION_ID / str(executor)
        executor_directory.mkdir(parents=True)
        (executor_directory / "gc.log").write_text(gc_log)
    event_log = directory / "events.zstd"
    with subprocess.Popen(["zstd", "-q1", "--no-check", "-o", event_log], stdin=subprocess.PIPE) as compressor:
        assert compressor.stdin is not None
        byte_count = sum(map(compressor.stdin.write, _generate_events(task_count)))
    if compressor.returncode != 0:
        raise BenchmarkError(f"zstd exited with {compressor.returncode}")
    return _Application(event_log, directory / APPLICATION_ID / "*/gc.log", task_count, byte_count)


def _run_best_trial(command: list[str]) -> CommandResult:
    return min((run_command(command) for _ in range(TRIAL_COUNT)), key=lambda result: result.cpu_seconds)


def _measure_report(context: BenchmarkContext, application: _Application) -> float:
    """Returns the CPU seconds of the whole report, after checking its task count and paused time."""
    command = context.exporter.build_spark_report_command(application.log_pattern, application.event_log)
    result = _run_best_trial(command)
    stages = json.loads(result.stdout)["spark"]["stages"]
    actual = (sum(stage["tasks"] for stage in stages), round(sum(stage["paused_seconds"] for stage in stages) * 1000))
    expected = (application.task_count, application.task_count // TASKS_PER_PAUSE * PAUSE_MS)
    if actual != expected:
        raise BenchmarkError(f"the report has (tasks, paused ms) = {actual}, expected {expected}")
    return result.cpu_seconds


def measure_spark_events(context: BenchmarkContext) -> Iterator[ResultRow]:
    baseline_program = context.exporter.get_example_path("split_json")
    if not baseline_program.is_file():
        raise BenchmarkError(f"{baseline_program} does not exist; run `cargo build --release --examples`")
    if not shutil.which("zstd"):
        raise BenchmarkError("zstd is not on the PATH; install it, for example with `apt-get install zstd`")
    with create_temporary_directory() as directory:
        small_seconds = _measure_report(context, _write_application(directory / "small", TASK_COUNT // 10))
        application = _write_application(directory / "large", TASK_COUNT)
        seconds = _measure_report(context, application)
        baseline_seconds = _run_best_trial([str(baseline_program), str(application.event_log)]).cpu_seconds
    megabytes = application.uncompressed_bytes / MB
    yield ResultRow(
        description=f"`report --spark-events`, {TASK_COUNT:,} tasks",
        unit="MB/CPU-s",
        exporter_value=megabytes / seconds,
        target=create_min_ratio_target(MIN_SPEED_RATIO, megabytes / baseline_seconds),
        baseline=Baseline("only decompressing and splitting", megabytes / baseline_seconds),
    )
    baseline = Baseline(f"{TASK_COUNT // 10:,} tasks", small_seconds)
    yield build_growth_row(f"CPU time for {TASK_COUNT:,} Spark tasks", "s", seconds, baseline, 10)
