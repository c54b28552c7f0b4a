"""The sidecar in an ordinary Deployment."""

from . import jvm, prometheus
from .kube import ROOT, Namespace, get_empty_dir, parse_manifests, retain_file, wait_until


def test_deployment_counts_across_restart_and_deletion() -> None:
    """Totals survive a restart of the JVM's container, and a deleted pod delivers its last pause."""
    namespace = Namespace("deployment")
    stop_file = jvm.PROGRAM_DIRECTORY / "deployment"
    config, deployment = parse_manifests((ROOT / "deploy/kubernetes/deployment.yaml").read_text())
    jvm.configure_collect_container(deployment["spec"]["template"]["spec"], stop_file)
    namespace.apply_objects(config, deployment)
    pod = namespace.wait_for_running_pod("app=app")
    first = retain_file(get_empty_dir(pod, "gc-log") / "gc.log")
    prometheus.wait_for_series(f"{prometheus.select_pause_count(pod)} > 0")

    stop_file.touch()
    prometheus.wait_for_series(f'gclog_jvm_starts_total{{namespace="{namespace.name}"}} == 2')
    second = retain_file(get_empty_dir(pod, "gc-log") / "gc.log")
    wait_until("the second JVM's pause", lambda: prometheus.PAUSE_LINE.search(second.read_text()))
    namespace.run_kubectl("delete", "deployment/app")
    namespace.wait_until_deleted("app=app")
    prometheus.assert_all_pauses_arrived(pod, first, second)
