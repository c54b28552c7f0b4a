"""A real Prometheus that discovers pods with deploy/kubernetes/scrape-config.yaml."""

import json
import os
import re
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from .kube import ROOT, WORK_DIRECTORY, Json, get_name, wait_until

ADDRESS = "127.0.0.1:9090"
RULES_FILE = WORK_DIRECTORY / "rules.yaml"
# A pod with this annotation is not scraped, which lets a test decide when a pod's first scrape happens.
SKIP_SCRAPE_ANNOTATION = "skipscrape"
SKIP_SCRAPE_RULE = json.dumps(
    {"action": "drop", "source_labels": [f"__meta_kubernetes_pod_annotation_{SKIP_SCRAPE_ANNOTATION}"], "regex": "true"}
)
# The line with which G1 or Serial ends a pause.
PAUSE_LINE = re.compile(r"\[gc *\] GC\(\d+\) Pause .*ms$", re.MULTILINE)


def start_server() -> None:
    """Starts Prometheus with the rules in deploy/. It exits when the node does."""
    scrape_config = (ROOT / "deploy/kubernetes/scrape-config.yaml").read_text()
    scrape_config = scrape_config.replace("scrape_interval: 30s", "scrape_interval: 5s")
    scrape_config = scrape_config.replace(
        "- role: pod", f"- {{role: pod, kubeconfig_file: {os.environ['KUBECONFIG']}}}"
    )
    scrape_config = scrape_config.replace(
        "    relabel_configs:\n", f"    relabel_configs:\n      - {SKIP_SCRAPE_RULE}\n"
    )
    config = WORK_DIRECTORY / "prometheus.yaml"
    config.write_text(f"global: {{evaluation_interval: 5s}}\nrule_files: [{RULES_FILE}]\n{scrape_config}")
    RULES_FILE.write_text((ROOT / "deploy/prometheus/rules.yaml").read_text())
    flags = [f"--config.file={config}", f"--storage.tsdb.path={WORK_DIRECTORY}/tsdb", f"--web.listen-address={ADDRESS}"]
    log = WORK_DIRECTORY / "prometheus.log"
    with log.open("w") as output:
        subprocess.Popen(["prometheus", *flags, "--web.enable-lifecycle"], stdout=output, stderr=output)
    wait_until("Prometheus", lambda: "Server is ready" in log.read_text())


def send_request(path: str, **form: str) -> bytes:
    with urllib.request.urlopen(f"http://{ADDRESS}{path}", urllib.parse.urlencode(form).encode(), 60) as response:
        return bytes(response.read())


def load_rules(rules: Json) -> None:
    RULES_FILE.write_text(json.dumps(rules))
    send_request("/-/reload")


def query_series(expression: str) -> list[Json]:
    result: list[Json] = json.loads(send_request("/api/v1/query", query=expression))["data"]["result"]
    return result


def list_alerts() -> list[Json]:
    with urllib.request.urlopen(f"http://{ADDRESS}/api/v1/alerts", timeout=60) as response:
        return list(json.load(response)["data"]["alerts"])


def query_values(expression: str) -> list[float]:
    return [float(series["value"][1]) for series in query_series(expression)]


def wait_for_series(expression: str) -> list[Json]:
    return wait_until(expression, lambda: query_series(expression))


def select_pause_count(pod: Json) -> str:
    return f'gclog_pause_seconds_count{{namespace="{pod["metadata"]["namespace"]}", pod="{get_name(pod)}"}}'


def count_logged_pauses(*logs: Path) -> int:
    return sum(len(PAUSE_LINE.findall(log.read_text())) for log in logs)


def assert_all_pauses_arrived(pod: Json, *logs: Path) -> None:
    """Asserts that the pod has one series, which never decreased and ends at the number of pauses in the logs."""
    logged = count_logged_pauses(*logs)
    series = f"{select_pause_count(pod)}[1h]"
    scraped = query_values(f"last_over_time({series})")
    assert logged > 0 and scraped == [logged], f"the log has {logged} pauses, Prometheus {query_series(series)}"
    assert query_values(f"resets({series})") == [0], query_series(series)
    print(f"  {get_name(pod)}: {logged} pauses in the log and in Prometheus")
