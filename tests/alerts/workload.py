"""The JVMs of the live tests: recorded logs, generated logs and two real JVMs.

A log is a list of CHUNK_COUNT chunks. The first is written before the exporters start.
"""

import os
import re
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from deploy_files import ROOT, Json
from servers import start_process

CHUNK_COUNT = 10
RECORDED_LOGS = ROOT / "tests/data/logs"
# These recorded logs grow while Prometheus scrapes, as the executors of one application.
EXECUTORS = {"g1": "jdk21-g1-pressure", "zgc": "jdk25-zgc-pressure", "cms": "jdk11-cms-pressure"}
G1_RECORDING_MINUTE = "2027-01-02T17:13"
EXIT_LINE = re.compile(r"^.*,exit *\] Heap$", re.MULTILINE)
# The pauses in each chunk of the logs `steady` and `steady_with_history`.
STEADY_PAUSE_COUNTS = [7, 1, 0, 12, 3, 0, 0, 9, 2, 5]


class GeneratedLog:
    """Builds the lines of a G1 log whose JVM started at the Unix time `start_time`."""

    def __init__(self, start_time: float) -> None:
        self.start_time = start_time
        self.uptime = 0.0
        self.gc_id = -1

    def format_line(self, tags: str, message: str) -> str:
        wall_clock = datetime.fromtimestamp(self.start_time + self.uptime, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3]
        return f"[{wall_clock}+0000][{self.uptime:.3f}s][info][{tags}] {message}\n"

    def format_start(self) -> str:
        return self.format_line("gc", "Using G1")

    def format_explicit_gcs(self, durations_ms: list[int]) -> str:
        text = ""
        for duration_ms in durations_ms:
            self.uptime += duration_ms / 1000 + 0.1
            self.gc_id += 1
            text += self.format_line(
                "gc", f"GC({self.gc_id}) Pause Full (System.gc()) 25M->14M(96M) {duration_ms}.000ms"
            )
        return text

    def format_exit(self) -> str:
        return self.format_line("gc,heap,exit", "Heap") + self.format_line(
            "gc,heap,exit", " garbage-first heap   total 98304K, used 3864K [0x00000000fa000000, 0x0000000100000000)"
        )


def read_running_log(case: str) -> str:
    """Returns a recorded log up to its exit lines."""
    return EXIT_LINE.split((RECORDED_LOGS / case / "gc.log").read_text())[0]


def split_into_chunks(text: str) -> list[str]:
    lines = text.splitlines(keepends=True)
    bounds = [len(lines) * index // CHUNK_COUNT for index in range(CHUNK_COUNT + 1)]
    return ["".join(lines[bounds[index] : bounds[index + 1]]) for index in range(CHUNK_COUNT)]


def build_logs(first_scrape_time: int) -> dict[str, list[str]]:
    """Returns each JVM's chunks. Chunk N of `steady` precedes the scrape at `first_scrape_time` + N minutes."""
    logs = {name: split_into_chunks(read_running_log(case)) for name, case in EXECUTORS.items()}
    # Moves the G1 log to the previous minute. The CMS executor remains a JVM that started long before its first scrape.
    previous_minute = datetime.fromtimestamp(time.time() - 60, UTC).strftime("%Y-%m-%dT%H:%M")
    logs["g1"] = [chunk.replace(G1_RECORDING_MINUTE, previous_minute) for chunk in logs["g1"]]
    logs |= {f"history_{name}": [read_running_log(case)] for name, case in EXECUTORS.items()}

    # The recorded logs have no pause as long as the default thresholds.
    slow_pauses = [900, 1200, 6000]
    for name, durations_ms in {
        "one_slow": [1200],
        "slow": slow_pauses,
        "batch": slow_pauses,
        "strict": [300] * 3,
    }.items():
        log = GeneratedLog(time.time() - 10)
        logs[name] = [log.format_start(), "", "", "", "", "", "", log.format_explicit_gcs(durations_ms)]
    log = GeneratedLog(time.time() - 10)
    logs["slow_before_scrape"] = [log.format_start() + log.format_explicit_gcs(slow_pauses)]
    log = GeneratedLog(time.time() - 10)
    logs["ended_before_scrape"] = [log.format_start() + log.format_explicit_gcs(slow_pauses) + log.format_exit()]

    for name, age in {"steady": 20, "steady_with_history": 86400}.items():
        log = GeneratedLog(first_scrape_time - age)
        logs[name] = [log.format_start(), *[""] * (CHUNK_COUNT - 1)]
        for index, pause_count in enumerate(STEADY_PAUSE_COUNTS):
            log.uptime = age - 10 + 60 * index
            logs[name][index] += log.format_explicit_gcs([20] * pause_count)
        logs[name][-1] += log.format_exit()
    return logs


class Workload:
    """Writes the logs in `directory`. The files stay open, because the exporter treats a close as the JVM's exit."""

    def __init__(self, stack: ExitStack, directory: Path, first_scrape_time: int) -> None:
        self.directory = directory
        self.logs = build_logs(first_scrape_time)
        self.files = {name: stack.enter_context((directory / f"{name}.log").open("a")) for name in self.logs}
        self.write_chunk(0)
        # Without wall-clock timestamps, only the modification time shows that a log is old.
        one_day_ago = time.time() - 86400
        os.utime(directory / "history_zgc.log", (one_day_ago, one_day_ago))

        sources = [ROOT / "tests/java/CallersLoad.java", ROOT / "tests/alerts/FillHeap.java"]
        subprocess.run(["javac", "-d", directory, *sources], check=True)
        command = ["java", "-Xmx32m", "-XX:+UseG1GC", "-Xlog:gc*:file=exhausted.log:time,uptime,level,tags", "FillHeap"]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        assert "OutOfMemoryError" in result.stderr, result.stderr

        recording = f"-XX:StartFlightRecording=settings={ROOT}/config/gc-exporter.jfc"
        flags = ["-Xmx64m", "-Xlog:gc*:file=calling.log", recording, "-XX:FlightRecorderOptions=repository=jfr"]
        start_process(stack, directory, ["java", *flags, "CallersLoad", "600", "200000", "1000"])

    def write_chunk(self, index: int) -> None:
        for name, chunks in self.logs.items():
            if index < len(chunks):
                self.files[name].write(chunks[index])
                self.files[name].flush()

    def get_log_sizes(self) -> dict[str, int]:
        return {name: file.tell() for name, file in self.files.items()}

    def build_sources(self) -> list[Json]:
        names = [*self.logs, "calling", "exhausted", "missing"]
        sources: dict[str, Json] = {name: {"name": name, "log": f"{self.directory}/{name}.log"} for name in names}
        application = {"spark_app_name": "etl", "spark_app_selector": "spark-1", "namespace": "data"}
        for name in EXECUTORS:
            sources[name]["labels"] = {
                "spark_role": "executor",
                "spark_exec_id": name,
                "pod": f"etl-{name}",
                **application,
            }
        sources["slow"]["labels"] = {"team": "billing"}
        sources["batch"]["thresholds"] = {"pause_p99_seconds": 30, "long_pause_seconds": 30, "paused_ratio": 1}
        sources["strict"]["thresholds"] = {"pause_p99_seconds": 0.2}
        sources["calling"]["jfr"] = f"{self.directory}/jfr"
        return list(sources.values())
