"""A sidecar that cannot work. The kubelet starts a pod's containers only once it has seen the sidecar run."""

import copy

from . import prometheus
from .kube import ROOT, Json, Namespace, get_sidecar_status, parse_manifests, wait_until

BUSYBOX_IMAGE = {"image": "localhost/busybox", "imagePullPolicy": "Never"}
PORT_OCCUPYING_SIDECAR = BUSYBOX_IMAGE | {
    "name": "port-occupier",
    "restartPolicy": "Always",
    "command": ["sh", "-c", "trap exit TERM; httpd -f -p 10142 & wait"],
    "startupProbe": {"tcpSocket": {"port": 10142}, "periodSeconds": 1, "failureThreshold": 300},
}


def build_pod(deployment: Json, name: str, *command: str) -> Json:
    pod: Json = copy.deepcopy(deployment["spec"]["template"]) | {"apiVersion": "v1", "kind": "Pod"}
    pod["metadata"]["name"] = pod["metadata"]["labels"]["app"] = name
    pod["spec"]["restartPolicy"] = "Never"
    pod["spec"]["containers"][0] |= BUSYBOX_IMAGE | {"command": command}
    return pod


def assert_job_succeeds(namespace: Namespace, name: str, expected_message: str) -> None:
    def get_succeeded_pod() -> Json | None:
        (pod,) = namespace.list_objects("pods", f"app={name}")
        if pod["status"].get("initContainerStatuses"):
            assert get_sidecar_status(pod)["restartCount"] == 0, f"the sidecar of {name} crashed"
        return pod if pod["status"]["phase"] == "Succeeded" else None

    assert (
        get_sidecar_status(wait_until(f"{name} to succeed", get_succeeded_pod))["state"]["terminated"]["exitCode"] == 0
    )
    log = namespace.run_kubectl("logs", name, "--container=gc-exporter")
    assert expected_message in log, log


def test_failing_sidecar_does_not_block_the_job() -> None:
    """With no ConfigMap, a bad one or a busy port. A repaired configuration takes effect without a restart."""
    namespace = Namespace("broken")
    config, deployment = parse_manifests((ROOT / "deploy/kubernetes/deployment.yaml").read_text())
    namespace.apply_objects(build_pod(deployment, "no-config", "sleep", "2"))
    assert_job_succeeds(namespace, "no-config", "exporter.yaml")

    namespace.apply_objects(config | {"data": {"exporter.yaml": "sauces: []"}})
    namespace.apply_objects(
        build_pod(deployment, "bad-config", "sleep", "2"), build_pod(deployment, "repaired", "sleep", "999")
    )
    assert_job_succeeds(namespace, "bad-config", "sauces")
    namespace.wait_for_running_pod("app=repaired")
    namespace.apply_objects(config)
    # A change to the pod makes the kubelet refresh its volumes now rather than within a minute.
    namespace.run_kubectl("annotate", "pod/repaired", "repaired=true")

    busy = build_pod(deployment, "busy-port", "sleep", "2")
    busy["spec"]["initContainers"].insert(0, PORT_OCCUPYING_SIDECAR)
    namespace.apply_objects(busy)
    assert_job_succeeds(namespace, "busy-port", "in use")
    prometheus.wait_for_series('gclog_exporter_build_info{pod="repaired"}')
