"""The DaemonSet, which reads the kubelet's pod logs."""

from . import jvm, prometheus
from .kube import Namespace, get_empty_dir, get_log_directory, get_name, parse_manifests, wait_until

EXPORTER = "gc-exporter/node"
WORKLOAD = """
apiVersion: v1
kind: Pod
metadata: {name: chatty, labels: {app: chatty}}
spec:
  terminationGracePeriodSeconds: 1
  volumes: [{name: copy, emptyDir: {}}]
  containers:
    - {name: java, volumeMounts: [{name: copy, mountPath: /copy}]}
    - name: shell
      image: localhost/busybox
      imagePullPolicy: Never
      command: [sh, -c, "while sleep 1; do echo no JVM here; done"]
"""


def test_daemonset_counts_across_rotations_and_restarts() -> None:
    """The kubelet rotates and compresses the log, the exporter's pod is replaced, and the JVM restarts."""
    exporters = Namespace("exporters")
    workloads = Namespace("workloads")
    stop_file = jvm.PROGRAM_DIRECTORY / "daemonset"
    exporters.install_chart("daemonset-values.yaml")
    exporter = exporters.wait_for_running_pod(EXPORTER)
    assert exporters.list_monitored_pods() == {get_name(exporter)}
    assert not any("projected" in volume for volume in exporter["spec"]["volumes"]), "it has an API token"

    (pod,) = parse_manifests(WORKLOAD)
    jvm.configure_collect_container(
        pod["spec"], stop_file, "-Xlog:gc*,safepoint:stdout:time,uptime,level,tags", "-Xlog:gc:/copy/gc.log"
    )
    workloads.apply_objects(pod)
    pod = workloads.wait_for_running_pod("app=chatty")
    logs = get_log_directory(pod, "java")
    prometheus.wait_for_series(f"{prometheus.select_pause_count(pod)} > 0")
    wait_until("a compressed archive", lambda: list(logs.glob("*.gz")))

    exporters.run_kubectl("delete", "pod", get_name(exporter))
    exporter = exporters.wait_for_running_pod(EXPORTER)
    archive_count = len(list(logs.glob("*.gz")))
    wait_until("another rotation", lambda: len(list(logs.glob("*.gz"))) > archive_count)
    stop_file.touch()
    wait_until(
        "the second JVM's pause", lambda: (logs / "1.log").exists() and "Pause Full" in (logs / "1.log").read_text()
    )
    prometheus.wait_for_series(f'gclog_jvm_starts_total{{namespace="{workloads.name}"}} == 2')
    prometheus.wait_for_series(
        f"timestamp({prometheus.select_pause_count(pod)}) > {prometheus.query_values('vector(time())')[0] + 3}"
    )

    prometheus.assert_all_pauses_arrived(pod, *get_empty_dir(pod, "copy").iterdir())
    jvms = prometheus.query_series('count by (namespace, pod, container, jvm) ({job="gc-exporter-node", jvm!=""})')
    expected = {"namespace": "workloads", "pod": "chatty", "container": "java", "jvm": "workloads/chatty/java"}
    assert [series["metric"] for series in jvms] == [expected], jvms
    exporter_matcher = f'pod="{get_name(exporter)}"'
    assert prometheus.query_values(f"gclog_exporter_state_usable{{{exporter_matcher}}}") == [1]
    assert not prometheus.query_series(f"gclog_exporter_errors_total{{{exporter_matcher}}} > 0")
    (resident_bytes,) = prometheus.query_values(
        f"max_over_time(process_resident_memory_bytes{{{exporter_matcher}}}[1h])"
    )
    print(f"  the exporter held at most {resident_bytes / 2**20:.1f} MiB")
