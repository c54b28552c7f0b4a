"""Starts the real exporter and real Prometheus servers on loopback. An ExitStack owns each process."""

import json
import os
import re
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from deploy_files import ROOT, Json
from promtool import PROGRAM_DIRECTORIES

EXPORTER_BINARY = os.environ.get("GC_EXPORTER_BINARY", ROOT / "target/release/gc-exporter")
TIMEOUT_SECONDS = 120
# The scrape interval, the scrape timeout and the evaluation interval.
INTERVAL_SECONDS = 3
# Ignores any proxy in the environment, which must not get requests for loopback.
HTTP_CLIENT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# A receiver evaluates the same rules as its sender, and would reject the sender's recorded series as duplicates.
KEEP_SCRAPED_SERIES = {"action": "keep", "source_labels": ["__name__"], "regex": "gclog_.*|up"}


class Ingestion(Enum):
    CLASSIC = "classic"
    NATIVE = "native"
    # Classic histograms converted to native histograms with custom buckets.
    NHCB = "nhcb"


class Setup(NamedTuple):
    major_version: int
    ingestion: Ingestion

    def __str__(self) -> str:
        return f"prometheus{self.major_version}_{self.ingestion.value}"


SETUPS = [
    Setup(2, Ingestion.CLASSIC),
    Setup(2, Ingestion.NATIVE),
    Setup(3, Ingestion.CLASSIC),
    Setup(3, Ingestion.NATIVE),
    Setup(3, Ingestion.NHCB),
]


def wait_until(description: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s waiting for {description}"
        time.sleep(0.2)


def start_process(stack: ExitStack, directory: Path, command: Sequence[str | Path]) -> Path:
    """Runs `command` in `directory` until `stack` closes, and returns the file that receives its output."""
    output_file = directory / "output"
    with output_file.open("w") as output:
        process = stack.enter_context(subprocess.Popen(command, cwd=directory, stdout=output, stderr=output))
    stack.callback(process.kill)
    return output_file


def start_server(stack: ExitStack, directory: Path, command: Sequence[str | Path]) -> str:
    """Starts a server on an ephemeral port, and returns the address that it logs."""
    output_file = start_process(stack, directory, [*command, "--web.listen-address=127.0.0.1:0"])
    pattern = re.compile(r"address=(127\.0\.0\.1:[1-9]\d*)\s")
    wait_until(f"an address in {output_file}", lambda: pattern.search(output_file.read_text()))
    return str(pattern.findall(output_file.read_text())[0])


def start_exporter(stack: ExitStack, directory: Path, config: Json) -> str:
    directory.mkdir()
    (directory / "exporter.yaml").write_text(yaml.safe_dump({"state_dir": "state", **config}))
    return start_server(stack, directory, [EXPORTER_BINARY, "--config=exporter.yaml"])


def read_version(program: Path) -> tuple[int, ...]:
    output = subprocess.check_output([program, "--version"], stderr=subprocess.STDOUT, text=True)
    return tuple(map(int, re.findall(r"version (\d+)\.(\d+)", output)[0]))


class Prometheus:
    """A server that scrapes `targets`, which are keyed by job, and evaluates `rules`."""

    def __init__(
        self,
        stack: ExitStack,
        directory: Path,
        setup: Setup,
        targets: dict[str, str],
        rules: Sequence[Json] = (),
        remote_write_receivers: Sequence["Prometheus"] = (),
    ):
        program = PROGRAM_DIRECTORIES[setup.major_version] / "prometheus"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.enable-remote-write-receiver"]
        scrape_options: Json = {}
        if setup.ingestion is not Ingestion.CLASSIC:
            if read_version(program) >= (3, 9):
                scrape_options["scrape_native_histograms"] = True
            else:
                flags.append("--enable-feature=native-histograms")
        if setup.ingestion is Ingestion.NHCB:
            scrape_options["scrape_protocols"] = ["PrometheusText0.0.4"]
            scrape_options["convert_classic_histograms_to_nhcb"] = True
        config = {
            "global": {"scrape_interval": f"{INTERVAL_SECONDS}s", "evaluation_interval": f"{INTERVAL_SECONDS}s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [address]}], **scrape_options}
                for job, address in targets.items()
            ],
            "remote_write": [
                {"url": f"http://{receiver.address}/api/v1/write", "write_relabel_configs": [KEEP_SCRAPED_SERIES]}
                for receiver in remote_write_receivers
            ],
        }
        directory.mkdir()
        (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
        (directory / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "test", "rules": list(rules)}]}))
        # The time at which queries are evaluated. None means the current time.
        self.query_time: float | None = None
        self.address = start_server(stack, directory, [program, *flags])
        wait_until("Prometheus", lambda: "ready to receive web requests" in (directory / "output").read_text())

    def call_api(self, path: str, parameters: Json) -> Any:
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with HTTP_CLIENT.open(url, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from error

    def query_series(self, expression: str) -> list[Json]:
        return list(self.call_api("query", {"query": expression, "time": self.query_time or time.time()})["result"])

    def query_values(self, expression: str) -> list[float]:
        return [float(series["value"][1]) for series in self.query_series(expression)]

    def wait_for_series(self, expression: str) -> None:
        wait_until(expression, lambda: self.query_series(expression))

    def freeze_query_time(self, scraped_time: float) -> None:
        """Fixes the time of all later queries, so that they see rules evaluated after `scraped_time`.

        On a busy machine a scrape can time out, which makes its series stale. No scrape failed shortly before the time
        that this chooses, and every scrape and evaluation up to it has completed.
        """
        margin = 2 * INTERVAL_SECONDS

        def try_next_time() -> bool:
            (group,) = self.call_api("rules", {})["groups"]
            self.query_time = datetime.fromisoformat(group["lastEvaluation"]).timestamp() - margin
            if self.query_time < scraped_time + margin:
                return False
            return self.query_values(f"min(min_over_time(up[{margin + INTERVAL_SECONDS}s]))") == [1]

        wait_until("a rule evaluation after successful scrapes", try_next_time)
