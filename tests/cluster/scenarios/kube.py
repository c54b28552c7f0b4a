"""Helpers for subprocesses, polling and the Kubernetes API."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[3]
CHART = ROOT / "helm/gc-exporter"
WORK_DIRECTORY = Path(os.environ["WORK_DIR"])
# Only a failing test waits this long.
TIMEOUT_SECONDS = 300

Json = dict[str, Any]
T = TypeVar("T")


def run_command(*command: str | Path, stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    assert result.returncode == 0, f"{' '.join(map(str, command))}\n{result.stdout}{result.stderr}"
    return result.stdout


def wait_until(description: str, condition: Callable[[], T | None]) -> T:
    """Polls `condition`, and returns its first true value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.5)
    return found


def parse_manifests(manifests: str) -> list[Json]:
    """Converts YAML documents to objects without a namespace."""
    rest = run_command("kubectl", "create", "--dry-run=client", "-o", "json", "-f", "-", stdin=manifests)
    objects = []
    while rest := rest.lstrip():
        item, end = json.JSONDecoder().raw_decode(rest)
        del item["metadata"]["namespace"]
        objects.append(item)
        rest = rest[end:]
    return objects


def install_operator_crds() -> None:
    """Lets the API server store the Prometheus Operator's resources. Nothing acts on them."""
    group = "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("PodMonitor", "PrometheusRule"):
        plural = f"{kind.lower()}s"
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
        run_command("kubectl", "create", "-f", "-", stdin=json.dumps(definition))
    wait_until("the new kinds", lambda: run_command("kubectl", "api-resources").count(group) == 2)


class Namespace:
    """Creates a namespace, and runs commands in it."""

    def __init__(self, name: str) -> None:
        self.name = name
        run_command("kubectl", "create", "namespace", name)
        wait_until("the service account", lambda: self.list_objects("serviceaccounts"))

    def run_kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run_command("kubectl", "--namespace", self.name, *arguments, stdin=stdin)

    def apply_objects(self, *objects: Json) -> None:
        self.run_kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def list_objects(self, kind: str, selector: str = "") -> list[Json]:
        items: list[Json] = json.loads(self.run_kubectl("get", kind, "--selector", selector, "-o", "json"))["items"]
        return items

    def install_chart(self, values: str) -> str:
        """Installs the chart with a values file from ci/, and returns its notes."""
        return run_command("helm", "install", "demo", CHART, "--namespace", self.name, "-f", CHART / "ci" / values)

    def wait_for_running_pod(self, selector: str) -> Json:
        def find_running_pod() -> Json | None:
            return next(
                (pod for pod in self.list_objects("pods", selector) if pod["status"]["phase"] == "Running"), None
            )

        return wait_until(f"a running pod with {selector}", find_running_pod)

    def wait_until_deleted(self, selector: str) -> None:
        wait_until(f"the pods with {selector} to be deleted", lambda: not self.list_objects("pods", selector))

    def list_monitored_pods(self) -> set[str]:
        """Returns the names of the pods that match the selector and port of the namespace's only PodMonitor."""
        (monitor,) = (item["spec"] for item in self.list_objects("podmonitors"))
        (endpoint,) = monitor["podMetricsEndpoints"]
        selector = ",".join(f"{name}={value}" for name, value in monitor["selector"]["matchLabels"].items())
        return {
            get_name(pod)
            for pod in self.list_objects("pods", selector)
            for container in pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
            if any(port.get("name") == endpoint["port"] for port in container.get("ports", []))
        }


def get_node_address() -> str:
    return run_command("kubectl", "get", "node/node", "-o", "jsonpath={.status.addresses[0].address}")


def get_name(pod: Json) -> str:
    return str(pod["metadata"]["name"])


def get_sidecar_status(pod: Json) -> Json:
    status: Json = next(item for item in pod["status"]["initContainerStatuses"] if item["name"] == "gc-exporter")
    return status


def get_log_directory(pod: Json, container: str) -> Path:
    return Path("/var/log/pods/{namespace}_{name}_{uid}".format_map(pod["metadata"]), container)


def get_empty_dir(pod: Json, volume: str) -> Path:
    return Path("/var/lib/kubelet/pods", pod["metadata"]["uid"], "volumes/kubernetes.io~empty-dir", volume)


def retain_file(path: Path) -> Path:
    """Opens a pod's file, and returns a path to it that stays valid after the pod is deleted."""
    wait_until(str(path), path.exists)
    return Path(f"/proc/self/fd/{os.open(path, os.O_RDONLY)}")
