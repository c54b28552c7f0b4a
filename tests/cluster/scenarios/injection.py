"""Real JVMs whose pods have only the label gc-exporter/inject. The release is in another namespace."""

import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from . import jvm, prometheus
from .injection_release import INJECT_LABEL, build_pod, install_injection
from .kube import (
    WORK_DIRECTORY,
    Json,
    Namespace,
    get_empty_dir,
    get_name,
    get_node_address,
    get_sidecar_status,
    retain_file,
    wait_until,
)
from .spark import DRIVER, EXECUTOR, SparkJob, run_chart_notes

LOG_VOLUME = "gc-exporter-log"
PROBE_COMMAND = [f"{jvm.JAVA_HOME}/bin/java", "-Xmx16m", "-cp", str(jvm.JAR), "Probe"]


def build_jvm_pod(name: str, container: Json, spec: Json) -> Json:
    """Returns a labelled pod that runs Collect.java."""
    pod = build_pod(container | {"volumeMounts": []}, spec | {"volumes": []})
    pod["metadata"]["name"] = pod["metadata"]["labels"]["app"] = name
    jvm.configure_collect_container(pod["spec"], jvm.PROGRAM_DIRECTORY / "never")
    return pod


def list_logs(pod: Json) -> list[Path]:
    return sorted(get_empty_dir(pod, LOG_VOLUME).glob("*"))


def test_injected_deployment_counts_only_its_own_jvm_beside_an_exec_probe() -> None:
    """A second pod runs as root and has envFrom. Its JVM starts without flags, and its sidecar reports that."""
    namespace = Namespace("inject-deployment")
    # A probe's JVM that does not overlap the application's is counted, so the probe starts one only while this exists.
    probe_flag = jvm.PROGRAM_DIRECTORY / "probe-enabled"
    probe_command = ["sh", "-c", f'test -e {probe_flag} && exec "$@"', "sh", *PROBE_COMMAND]
    container = {
        "env": [{"name": "JAVA_TOOL_OPTIONS", "value": "-XX:+UseSerialGC"}],
        "readinessProbe": {"exec": {"command": probe_command}, "periodSeconds": 2, "timeoutSeconds": 5},
    }
    template = build_jvm_pod("shop", container, {})
    spec = {
        "selector": {"matchLabels": {"app": "shop"}},
        "template": {"metadata": {"labels": INJECT_LABEL | {"app": "shop"}}, "spec": template["spec"]},
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"}, "spec": spec}
    env_from = {"envFrom": [{"configMapRef": {"name": "absent", "optional": True}}]}
    root_pod = build_jvm_pod("env-from", env_from, {"securityContext": {"runAsUser": 0}})
    with install_injection(namespace):
        namespace.apply_objects(deployment, root_pod)
        pod = namespace.wait_for_running_pod("app=shop")

    namespace.wait_for_running_pod("app=env-from")
    prometheus.wait_for_series('gclog:blind{pod="env-from"} == 1')
    assert "an application's own line" in namespace.run_kubectl("logs", "env-from", "--container=app")
    namespace.run_kubectl("delete", "pod/env-from", "--wait=false")

    log = retain_file(get_empty_dir(pod, LOG_VOLUME) / "gc-1.log")
    selector = f'{{pod="{get_name(pod)}"}}'
    (info,) = prometheus.wait_for_series(f"gclog_jvm_info{selector}")
    assert info["metric"]["collector"] == "serial", info
    probe_flag.touch()
    namespace.run_kubectl("wait", "--for=condition=Ready", "pod", get_name(pod), "--timeout=290s")
    probe_flag.unlink()
    namespace.run_kubectl("wait", "--for=condition=Ready=false", "pod", get_name(pod), "--timeout=290s")
    wait_until("the probes' logs to be deleted", lambda: [path.name for path in list_logs(pod)] == ["gc-1.log"])
    namespace.run_kubectl("delete", "deployment/shop")
    namespace.wait_until_deleted("app=shop")
    prometheus.assert_all_pauses_arrived(pod, log)
    assert prometheus.query_values(f"max_over_time(gclog_jvm_starts_total{selector}[1h])") == [1]


def test_injected_short_lived_jvm_with_an_exec_probe_is_counted() -> None:
    """Its JVM exits long before the sidecar's discard_overlapping_runs_shorter_than of 110 s."""
    namespace = Namespace("inject-short-lived")
    container = {"readinessProbe": {"exec": {"command": ["true"]}, "timeoutSeconds": 100}}
    pod = build_jvm_pod("early-exit", container, {"restartPolicy": "Never"})
    pod["spec"]["containers"][0]["command"] = PROBE_COMMAND
    with install_injection(namespace):
        namespace.apply_objects(pod)
    (pod,) = namespace.list_objects("pods")
    prometheus.wait_for_series(f"last_over_time({prometheus.select_pause_count(pod)}[1h]) == 1")


def retain_spark_logs(pod: Json) -> list[Path]:
    """Waits until the pod's JVM has paused. A driver has a second log, from Spark's launcher."""
    prometheus.wait_for_series(f"{prometheus.select_pause_count(pod)} > 0")
    return [retain_file(path) for path in list_logs(pod)]


def test_injected_spark_job_delivers_every_pause() -> None:
    """In cluster mode, with the two labels from the chart's notes and no pod template."""
    namespace = Namespace("inject-spark")
    with install_injection(namespace) as notes:
        job = SparkJob(namespace, "Churn", "cluster", WORK_DIRECTORY, run_chart_notes(notes))
        driver = namespace.wait_for_running_pod(DRIVER)
        executor = namespace.wait_for_running_pod(EXECUTOR)
    executor_logs = retain_spark_logs(executor)
    driver_logs = retain_spark_logs(driver)
    prometheus.wait_for_series(f'gclog_explicit_gc_total{{pod="{get_name(executor)}", spark_exec_id="1"}} > 0')

    job.stop_and_wait()
    for pod, logs in ((executor, executor_logs), (driver, driver_logs)):
        prometheus.wait_for_series(f'last_over_time(gclog_jvm_running{{pod="{get_name(pod)}"}}[1h]) == 0')
        prometheus.assert_all_pauses_arrived(pod, *logs)
    namespace.run_kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod", get_name(driver), "--timeout=290s")


def start_otlp_receiver(bodies: list[bytes]) -> HTTPServer:
    """Starts a server on the node that accepts every push, and appends its body to `bodies`."""

    class PushHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    server = HTTPServer((get_node_address(), 0), PushHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def test_injected_pod_with_otlp_ends_without_waiting_for_a_scrape() -> None:
    """Its JVM pauses once and exits. Nothing scrapes it, so without the push the sidecar would linger for 45 s."""
    namespace = Namespace("inject-push")
    bodies: list[bytes] = []
    receiver = start_otlp_receiver(bodies)
    pod = build_jvm_pod("short-lived", {}, {"restartPolicy": "Never"})
    pod["metadata"]["annotations"] = {prometheus.SKIP_SCRAPE_ANNOTATION: "true"}
    pod["spec"]["containers"][0]["command"] = PROBE_COMMAND
    endpoint = f"http://{get_node_address()}:{receiver.server_port}/v1/metrics"
    with install_injection(namespace, f"--set=otlp.endpoint={endpoint}"):
        namespace.apply_objects(pod)
    namespace.run_kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/short-lived", "--timeout=290s")
    receiver.shutdown()

    (pod,) = namespace.list_objects("pods")
    jvm_end, sidecar_end = (
        datetime.fromisoformat(status["state"]["terminated"]["finishedAt"])
        for status in (pod["status"]["containerStatuses"][0], get_sidecar_status(pod))
    )
    delay_seconds = (sidecar_end - jvm_end).total_seconds()
    print(f"  the sidecar exited {delay_seconds:.0f} s after the JVM")
    assert delay_seconds <= 15, pod["status"]
    # Protobuf holds strings verbatim. gclog_jvm_info exists only once the JVM's log has been read.
    assert b"short-lived" in bodies[-1] and b"gclog_jvm_info" in bodies[-1], bodies[-1]
