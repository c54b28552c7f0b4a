"""Installs the chart with injection, and submits pods to its policies as server-side dry runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from .kube import CHART, Json, Namespace, run_command, wait_until

INJECT_LABEL = {"gc-exporter/inject": "true"}
STATUS_ANNOTATION = "gc-exporter/status"


def build_pod(container: Json | None = None, spec: Json | None = None, annotations: Json | None = None) -> Json:
    """Returns a labelled pod with the one container `app`. The arguments add fields."""
    containers = [{"name": "app", "image": "localhost/busybox"} | (container or {})]
    metadata = {"name": "app", "labels": dict(INJECT_LABEL), "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers} | (spec or {})}


def admit_pod(namespace: Namespace, pod: Json) -> Json:
    """Returns `pod` as the API server would store it. Fails if the server rejects it."""
    arguments = ["create", "--dry-run=server", "--validate=false", "-o", "json", "-f", "-"]
    return dict(json.loads(namespace.run_kubectl(*arguments, stdin=json.dumps(pod))))


def get_injection_status(pod: Json) -> str:
    return str(pod["metadata"].get("annotations", {}).get(STATUS_ANNOTATION, ""))


@contextmanager
def install_injection(namespace: Namespace, *helm_flags: str) -> Iterator[str]:
    """Installs a release in the namespace `default`, waits until it injects in `namespace`, and yields its notes."""
    notes = run_command("helm", "install", "demo", CHART, "-f", CHART / "ci/injection-values.yaml", *helm_flags)
    try:
        wait_until("the policy to take effect", lambda: get_injection_status(admit_pod(namespace, build_pod())))
        yield notes
    finally:
        run_command("helm", "uninstall", "demo")
    wait_until("the policy's removal", lambda: not get_injection_status(admit_pod(namespace, build_pod())))
