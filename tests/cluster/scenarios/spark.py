"""Real Spark jobs with the sidecar."""

import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from . import jvm, prometheus
from .kube import (
    ROOT,
    TIMEOUT_SECONDS,
    WORK_DIRECTORY,
    Json,
    Namespace,
    get_empty_dir,
    get_log_directory,
    get_name,
    get_node_address,
    get_sidecar_status,
    retain_file,
    run_command,
    wait_until,
)

EXECUTOR = "spark-role=executor"
DRIVER = "spark-role=driver"
ALERTS_FOR_ENDED_JVMS = "GcHeapExhausted|GcJvmFrozen|GcPauseVeryLong"


def list_cluster_settings() -> list[str]:
    """Returns the settings, without the prefix `spark.`, that any job needs on the test's cluster and image."""
    conf = ["ui.enabled=false", f"kubernetes.driver.master=https://{get_node_address()}:6443"]
    for role in ("driver", "executor"):
        conf += [f"{role}.memory=512m", f"kubernetes.{role}.request.cores=100m"]
        for name, path in jvm.MOUNTS.items():
            key = f"kubernetes.{role}.volumes.hostPath.{name}"
            conf += [f"{key}.options.path={path}", f"{key}.mount.path={path}", f"{key}.mount.readOnly=true"]
    return conf


class SparkJob:
    """Submits the class `main_class` from ../jvm with one executor."""

    def __init__(self, namespace: Namespace, main_class: str, mode: str, directory: Path, flags: list[str]) -> None:
        self.stop_file = jvm.PROGRAM_DIRECTORY / namespace.name
        self.log = WORK_DIRECTORY / f"{namespace.name}.log"
        node = get_node_address()
        namespace.run_kubectl(
            "create", "rolebinding", "spark", "--clusterrole=edit", f"--serviceaccount={namespace.name}:default"
        )
        conf = [
            *list_cluster_settings(),
            "executor.instances=1",
            "executor.extraJavaOptions=-XX:+UseG1GC",
            "driver.extraJavaOptions=-XX:+UseG1GC",
            f"kubernetes.namespace={namespace.name}",
            f"kubernetes.container.image={jvm.IMAGE}",
        ]
        if mode == "client":
            conf.append(f"driver.host={node}")
        command = [f"{jvm.SPARK_HOME}/bin/spark-submit", "--master", f"k8s://https://{node}:6443"]
        command += ["--deploy-mode", mode, "--name", main_class.lower(), "--class", main_class, *flags]
        command += [word for setting in conf for word in ("--conf", f"spark.{setting}")]
        command += [f"local://{jvm.JAR}", str(self.stop_file)]
        environment = os.environ | {"JAVA_HOME": str(jvm.JAVA_HOME)}
        with self.log.open("w") as output:
            self.process = subprocess.Popen(command, cwd=directory, env=environment, stdout=output, stderr=output)

    def stop_and_wait(self) -> None:
        self.stop_file.touch()
        assert self.process.wait(TIMEOUT_SECONDS) == 0, "spark-submit failed"


def run_chart_notes(notes: str) -> list[str]:
    """Runs the commands in the chart's notes, and returns their flags for spark-submit."""
    for command in re.findall(r"^ +(kubectl .*)", notes, re.MULTILINE):
        run_command("sh", "-c", f"cd {WORK_DIRECTORY} && {command}")
    return shlex.split(" ".join(re.findall(r"^ +(--conf [^\\\n]*)", notes, re.MULTILINE)))


def assert_no_alert_for_running_jvms(namespace: Namespace) -> None:
    """Asserts that no such alert is pending or firing, after the rules have seen the latest scrapes."""
    prometheus.wait_for_series(f"timestamp(gclog:threshold:backlog_bytes) > {time.time() + 5}")
    matchers = f'namespace="{namespace.name}", jvm!="", alertname!~"{ALERTS_FOR_ENDED_JVMS}"'
    alerts = prometheus.query_series(f"ALERTS{{{matchers}}}")
    assert alerts == [], alerts


def test_spark_with_chart_delivers_every_pause_and_alerts() -> None:
    """In cluster mode, as the chart's notes say: every pause of executor and driver arrives, and the alert fires."""
    namespace = Namespace("spark-chart")
    flags = run_chart_notes(namespace.install_chart("spark-values.yaml"))
    prometheus.load_rules(namespace.list_objects("prometheusrules")[0]["spec"])
    job = SparkJob(namespace, "Churn", "cluster", WORK_DIRECTORY, flags)
    driver = namespace.wait_for_running_pod(DRIVER)
    executor = namespace.wait_for_running_pod(EXECUTOR)
    driver_log, executor_log = (retain_file(get_empty_dir(pod, "gc-log") / "gc.log") for pod in (driver, executor))
    sidecar_log = retain_file(get_log_directory(executor, "gc-exporter") / "0.log")
    assert executor["spec"]["terminationGracePeriodSeconds"] == 60
    assert namespace.list_monitored_pods() == {get_name(driver), get_name(executor)}

    pod = f'pod="{get_name(executor)}"'
    (alert,) = prometheus.wait_for_series(f'ALERTS{{alertname="GcPauseP99High", alertstate="firing", {pod}}}')
    for label in namespace.list_objects("podmonitors")[0]["spec"]["podTargetLabels"]:
        assert alert["metric"][label.replace("-", "_")] == executor["metadata"]["labels"][label], alert
    prometheus.wait_for_series('spark_app:gclog_pause_seconds:p99_5m{spark_app_name="churn"}')
    prometheus.wait_for_series(
        f'gclog_explicit_gc_caller_pause_seconds_total{{caller="Churn.allocateAndCollect", {pod}}} > 0'
    )
    assert prometheus.query_values(f"gclog_exporter_state_last_save_successful{{{pod}}}") == [1]

    job.stop_and_wait()
    namespace.wait_until_deleted(EXECUTOR)
    (driver,) = wait_until(
        "the driver's end", lambda: [p for p in namespace.list_objects("pods") if p["status"]["phase"] != "Running"]
    )
    assert driver["status"]["phase"] == "Succeeded", driver["status"]
    assert get_sidecar_status(driver)["state"]["terminated"]["exitCode"] == 0, driver["status"]
    prometheus.assert_all_pauses_arrived(executor, executor_log)
    prometheus.assert_all_pauses_arrived(driver, driver_log)
    assert_no_alert_for_running_jvms(namespace)
    exporter_log = sidecar_log.read_text()
    assert re.search("explicit GC.*Churn.allocateAndCollect", exporter_log), exporter_log
    # The executor's sidecar may write no summary. If the JVM exits just as the kubelet stops it, containerd 1.6 can
    # fail that request, and the kubelet then signals the sidecar only at the end of the grace period.
    driver_exporter_log = (get_log_directory(driver, "gc-exporter") / "0.log").read_text()
    assert "summary" in driver_exporter_log, driver_exporter_log
    (resident_bytes,) = prometheus.query_values(f"max_over_time(process_resident_memory_bytes{{{pod}}}[1h])")
    print(f"  the executor's sidecar held at most {resident_bytes / 2**20:.1f} MiB")


def test_spark_with_plain_files_survives_a_killed_sidecar() -> None:
    """In client mode: the job does not notice, and no pause is lost or counted twice."""
    namespace = Namespace("spark-plain")
    files = ROOT / "deploy/spark"
    namespace.run_kubectl("apply", "-f", files / "configmap.yaml")
    job = SparkJob(namespace, "Churn", "client", files, ["--properties-file", "executor.conf"])
    executor = namespace.wait_for_running_pod(EXECUTOR)
    log = retain_file(get_empty_dir(executor, "gc-log") / "gc.log")
    prometheus.wait_for_series(f"{prometheus.select_pause_count(executor)} > 10")

    container = get_sidecar_status(executor)["containerID"].removeprefix("containerd://")
    run_command("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)
    prometheus.wait_for_series(f'changes(process_start_time_seconds{{pod="{get_name(executor)}"}}[1h]) > 0')
    assert [get_name(pod) for pod in namespace.list_objects("pods")] == [get_name(executor)], (
        "the executor was replaced"
    )

    job.stop_and_wait()
    namespace.wait_until_deleted(EXECUTOR)
    prometheus.assert_all_pauses_arrived(executor, log)


def is_executor_process_running(pod: Json) -> bool:
    """A terminating pod's status does not show that its JVM has exited until the sidecar has exited too."""
    result = subprocess.run(["pgrep", "--full", f"podName {get_name(pod)}$"], capture_output=True, check=False)
    return result.returncode == 0


def scrape_after_exit(namespace: Namespace, executor_id: int) -> str:
    """Allows an executor's first scrape once its JVM has exited, checks its pause count and returns the pod's name."""
    pod = namespace.wait_for_running_pod(f"spark-exec-id={executor_id}")
    name = get_name(pod)
    log = retain_file(get_empty_dir(pod, "gc-log") / "gc.log")
    wait_until(f"the JVM of {name} to exit", lambda: not is_executor_process_running(pod))
    assert not prometheus.query_series(f'last_over_time(up{{pod="{name}"}}[1h])'), f"{name} was scraped too early"
    namespace.run_kubectl("annotate", "pod", name, f"{prometheus.SKIP_SCRAPE_ANNOTATION}-")

    prometheus.wait_for_series(f'gclog:jvm_ended{{pod="{name}"}}')
    prometheus.assert_all_pauses_arrived(pod, log)
    pause_count = f'gclog:pauses:count_5m{{pod="{name}"}}'
    (series,) = prometheus.wait_for_series(pause_count)
    assert float(series["value"][1]) == prometheus.count_logged_pauses(log), series
    return name


def test_spark_executors_that_end_before_their_first_scrape_are_counted() -> None:
    """Executor 1 dies of a full heap, and executor 2 finishes the job. No scrape falls within either JVM's life."""
    namespace = Namespace("spark-short")
    files = ROOT / "deploy/spark"
    namespace.run_kubectl("apply", "-f", files / "configmap.yaml")
    annotation = f"spark.kubernetes.executor.annotation.{prometheus.SKIP_SCRAPE_ANNOTATION}=true"
    flags = ["--properties-file", "executor.conf", "--conf", annotation]
    job = SparkJob(namespace, "ExhaustHeap", "client", files, flags)

    exhausted_pod = scrape_after_exit(namespace, executor_id=1)
    # Executor 2 waits for the stop file, so that it cannot end while executor 1 is being checked.
    namespace.wait_for_running_pod("spark-exec-id=2")
    job.stop_file.touch()
    short_lived_pod = scrape_after_exit(namespace, executor_id=2)
    job.stop_and_wait()

    # This count would raise GcExplicitRepeated for a running JVM.
    prometheus.wait_for_series(f'gclog:explicit_gcs:count_15m{{pod="{short_lived_pod}", cause="system_gc"}} == 3')
    assert_no_alert_for_running_jvms(namespace)
    (alert,) = (
        alert
        for alert in prometheus.list_alerts()
        if alert["labels"]["alertname"] == "GcHeapExhausted" and alert["labels"]["namespace"] == namespace.name
    )
    assert alert["state"] == "firing", alert
    expected_subject = f"in pod {exhausted_pod}, namespace spark-short, Spark application exhaustheap, executor 1:"
    assert expected_subject in alert["annotations"]["description"], alert
    print(f"  GcHeapExhausted: {alert['annotations']['description']}")
