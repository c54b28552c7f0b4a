"""What the injection policies do to pods of many shapes, according to the real API server. No pod is run."""

import json
import subprocess

from . import jvm
from .injection_release import admit_pod, build_pod, get_injection_status, install_injection
from .kube import CHART, WORK_DIRECTORY, Json, Namespace, run_command, wait_until

UNIFIED = "-Xlog:gc*,safepoint:file=/gc-exporter-log/gc-%p.log:time,uptime,level,tags:filecount=3,filesize=10m"
LEGACY = (
    "-XX:+IgnoreUnrecognizedVMOptions -Xloggc:/gc-exporter-log/gc-%p.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps "
    "-XX:+PrintGCApplicationStoppedTime -XX:+UseGCLogFileRotation -XX:NumberOfGCLogFiles=4 -XX:GCLogFileSize=10M"
)
LAUNCHER = "JDK_JAVA_OPTIONS"
TOOL = "JAVA_TOOL_OPTIONS"
JDK8 = {"gc-exporter/jdk": "8"}
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
ENV_FROM = [{"configMapRef": {"name": "settings"}}]
PROXY = {"name": "proxy", "image": "localhost/busybox"}
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def build_literal(name: str, value: str) -> Json:
    return {"name": name, "value": value}


def build_reference(name: str, *, optional: bool) -> Json:
    return {"name": name, "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "jvm", "optional": optional}}}


def get_sidecar(pod: Json) -> Json:
    (sidecar,) = (container for container in pod["spec"]["initContainers"] if container["name"] == "gc-exporter")
    return dict(sidecar)


def assert_equal(actual: object, expected: object, case: object) -> None:
    assert actual == expected, f"{case}:\n  actual   {actual}\n  expected {expected}"


def check_flags_are_appended(namespace: Namespace) -> None:
    unified = build_literal(LAUNCHER, UNIFIED)
    heap = build_literal(TOOL, "-Xmx1g")
    first = build_literal(LAUNCHER, "-Da=1")
    prefixed_env_from = [ENV_FROM[0] | {"prefix": "APP_"}]
    cases: list[tuple[Json, Json | None, list[Json]]] = [
        ({}, None, [unified]),
        ({"env": [heap]}, None, [heap, unified]),
        ({"env": [{"name": LAUNCHER}], "envFrom": ENV_FROM}, None, [unified]),
        ({"envFrom": prefixed_env_from}, None, [unified]),
        ({"env": [first, first, heap]}, None, [first, build_literal(LAUNCHER, f"-Da=1 {UNIFIED}"), heap]),
        ({}, {"gc-exporter/jdk": "eight'"}, [unified]),
        ({}, {"gc-exporter/jdk": "", "gc-exporter/container": ""}, [unified]),
        ({}, {"gc-exporter/jdk": "18"}, [unified]),
        ({}, {"gc-exporter/jdk": "8u402"}, [build_literal(TOOL, LEGACY)]),
        ({}, {"gc-exporter/jdk": "1.8.0"}, [build_literal(TOOL, LEGACY)]),
        ({"env": [heap], "envFrom": ENV_FROM}, JDK8, [build_literal(TOOL, f"-Xmx1g {LEGACY}")]),
    ]
    for name, annotations, options in ((LAUNCHER, None, UNIFIED), (TOOL, JDK8, LEGACY)):
        later_entry = build_literal(name, f"$({name}) {options}")
        required = [build_reference(name, optional=False)]
        with_fallback = [build_literal(name, "-Da=1"), build_reference(name, optional=True)]
        cases += [({"env": env}, annotations, [*env, later_entry]) for env in (required, with_fallback)]
    for container, annotations, expected_env in cases:
        pod = admit_pod(namespace, build_pod(container, annotations=annotations))
        assert_equal(get_injection_status(pod), "injected", container)
        assert_equal(pod["spec"]["containers"][0]["env"], expected_env, container)


def check_unsafe_variables_are_unchanged(namespace: Namespace) -> None:
    cases: list[tuple[Json, Json | None, str]] = [
        ({"envFrom": ENV_FROM}, None, f"envFrom may set {LAUNCHER}"),
        ({"envFrom": [ENV_FROM[0] | {"prefix": "JAVA_"}]}, JDK8, f"envFrom may set {TOOL}"),
        ({"env": [build_reference(LAUNCHER, optional=True)]}, None, f"{LAUNCHER} has an optional valueFrom"),
        ({"env": [build_literal(TOOL, "-Da=" + "é" * 450)]}, JDK8, f"{TOOL} would exceed"),
        ({}, {"gc-exporter/container": "typo"}, "the pod has no container"),
    ]
    for container, annotations, expected_reason in cases:
        pod = admit_pod(namespace, build_pod(container, annotations=annotations))
        assert get_injection_status(pod).startswith(f"injected without JVM flags: {expected_reason}"), pod
        assert_equal(pod["spec"]["containers"][0].get("env"), container.get("env"), container)
        assert get_sidecar(pod)


def build_affinity_spec(key: str, *values: str) -> Json:
    selector = {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": selector}}}


def check_conflicting_pods_are_skipped(namespace: Namespace) -> None:
    own_volume = {"volumes": [{"name": "data", "emptyDir": {}}]}
    cases: list[tuple[Json, Json, str]] = [
        ({}, {"os": {"name": "windows"}}, "not for Linux"),
        ({}, {"nodeSelector": {"kubernetes.io/os": "windows"}}, "not for Linux"),
        ({}, build_affinity_spec("kubernetes.io/os", "windows"), "not for Linux"),
        ({}, build_affinity_spec("beta.kubernetes.io/os", "windows"), "not for Linux"),
        ({}, build_affinity_spec("kubernetes.io/arch", "ppc64le", "s390x"), "neither amd64 nor arm64"),
        ({}, {"nodeSelector": {"beta.kubernetes.io/arch": "s390x"}}, "neither amd64 nor arm64"),
        ({}, {"nodeSelector": {"kubernetes.io/arch": "s390x"}}, "neither amd64 nor arm64"),
        ({}, {"hostNetwork": True}, "hostNetwork"),
        ({"ports": [{"containerPort": 10142}]}, {}, "port 10142"),
        ({}, {"initContainers": [PROXY | {"ports": [{"name": "gc-metrics", "containerPort": 80}]}]}, "gc-metrics"),
        ({}, {"volumes": [{"name": "gc-exporter-state", "emptyDir": {}}]}, "volume named gc-exporter-state"),
        ({"volumeMounts": [{"name": "data", "mountPath": "/gc-exporter-log/"}]}, own_volume, "mount at"),
    ]
    for container, spec, expected_reason in cases:
        pod = admit_pod(namespace, build_pod(container, spec))
        status = get_injection_status(pod)
        assert status.startswith("skipped: ") and expected_reason in status, (container, spec, status)
        assert "gc-exporter-log" not in [volume["name"] for volume in pod["spec"]["volumes"]], pod
        assert "env" not in pod["spec"]["containers"][0], pod

    pod = admit_pod(namespace, build_pod(spec=build_affinity_spec("kubernetes.io/arch", "amd64", "s390x")))
    assert_equal(get_injection_status(pod), "injected", "an affinity that allows amd64")

    for labels in ({}, {"gc-exporter/inject": "false"}):
        pod = build_pod()
        pod["metadata"]["labels"] = labels
        assert "initContainers" not in admit_pod(namespace, pod)["spec"], labels
    injected = admit_pod(namespace, build_pod())
    copy = build_pod(spec=injected["spec"], annotations=injected["metadata"]["annotations"])
    assert_equal(admit_pod(namespace, copy)["spec"], injected["spec"], "a copy of an injected pod")


def check_pod_fields_are_merged(namespace: Namespace) -> None:
    pod = admit_pod(namespace, build_pod())
    assert_equal(pod["spec"]["terminationGracePeriodSeconds"], 60, "the default grace period")
    assert_equal(pod["metadata"]["annotations"]["prometheus.io/port"], "10142", "the scrape annotation")
    mounts = {mount["name"]: mount for mount in get_sidecar(pod)["volumeMounts"]}
    assert mounts["gc-exporter-log"]["readOnly"], mounts
    assert not any(name.startswith("kube-api-access") for name in mounts), mounts
    assert pod["spec"]["containers"][0]["volumeMounts"][0]["name"].startswith("kube-api-access"), pod

    # An application that has its own GC log, endpoint, init container and grace period.
    container = {"volumeMounts": [{"name": "gc-log", "mountPath": "/var/log/gc"}]}
    spec = {"volumes": [{"name": "gc-log", "emptyDir": {}}], "initContainers": [PROXY]}
    annotations = {SAFE_TO_EVICT: "gc-log", "prometheus.io/port": "8080"}
    pod = admit_pod(namespace, build_pod(container, spec | {"terminationGracePeriodSeconds": 5}, annotations))
    assert_equal([item["name"] for item in pod["spec"]["initContainers"]], ["proxy", "gc-exporter"], "the order")
    assert_equal(pod["spec"]["terminationGracePeriodSeconds"], 5, "the pod's own grace period")
    annotations = pod["metadata"]["annotations"]
    assert_equal(annotations[SAFE_TO_EVICT], "gc-log,gc-exporter-log,gc-exporter-state", SAFE_TO_EVICT)
    assert annotations["prometheus.io/port"] == "8080" and "prometheus.io/scrape" not in annotations, annotations

    for key in ("gc-exporter/container", "kubectl.kubernetes.io/default-container"):
        spec = {"containers": [PROXY, PROXY | {"name": "shop"}]}
        containers = admit_pod(namespace, build_pod(spec=spec, annotations={key: "shop"}))["spec"]["containers"]
        assert_equal([item.get("env") for item in containers], [None, [build_literal(LAUNCHER, UNIFIED)]], key)

    probes = {
        "startupProbe": {"exec": {"command": ["true"]}, "timeoutSeconds": 7},
        "livenessProbe": {"tcpSocket": {"port": 80}, "timeoutSeconds": 99},
    }
    config = admit_pod(namespace, build_pod(probes))["metadata"]["annotations"]["gc-exporter/config"]
    assert "discard_overlapping_runs_shorter_than: 17s\n" in config, config


def check_sidecar_user(namespace: Namespace) -> None:
    cases = [(None, None, None), (0, None, 65532), (0, 185, 185), (1000, 0, None), (1000660000, None, 1000660000)]
    for pod_user, jvm_user, expected_user in cases:
        pod = build_pod({"securityContext": {"runAsUser": jvm_user}}, {"securityContext": {"runAsUser": pod_user}})
        user = get_sidecar(admit_pod(namespace, pod))["securityContext"].get("runAsUser")
        assert_equal(user, expected_user, f"runAsUser {pod_user} of the pod and {jvm_user} of the container")


def check_namespace_constraints_admit_the_pod() -> None:
    """Pod Security `restricted`, a quota on limits, pod-level resources, and a LimitRange."""
    namespace = Namespace("inject-constrained")
    run_command("kubectl", "label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    namespace.run_kubectl("create", "quota", "limits", "--hard=limits.cpu=9,limits.memory=9Gi")
    wait_until("the quota's usage", lambda: namespace.list_objects("resourcequotas")[0]["status"].get("used"))
    limits = {"cpu": "1", "memory": "1Gi"}
    guaranteed = build_pod({"securityContext": RESTRICTED, "resources": {"limits": limits}})
    burstable = build_pod({"securityContext": RESTRICTED, "resources": {"limits": limits, "requests": {"cpu": "0.5"}}})
    pod_level = build_pod({"securityContext": RESTRICTED}, {"resources": {"limits": limits, "requests": limits}})
    pod_level["spec"]["containers"][0]["resources"] = {"requests": limits}
    for template, expected_class in [(guaranteed, "Guaranteed"), (burstable, "Burstable"), (pod_level, "Guaranteed")]:
        pod = admit_pod(namespace, template)
        assert_equal((get_injection_status(pod), pod["status"]["qosClass"]), ("injected", expected_class), template)

    empty_pod_level = build_pod(burstable["spec"]["containers"][0], {"resources": {}})
    assert get_sidecar(admit_pod(namespace, empty_pod_level))["resources"]["limits"]["cpu"] == "100m"

    constraint = {"type": "Container", "min": {"cpu": "250m"}, "maxLimitRequestRatio": {"memory": "2"}}
    namespace.apply_objects(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "range"}, "spec": {"limits": [constraint]}}
    )
    raised = {"cpu": "250m", "memory": "64Mi"}
    resources = get_sidecar(admit_pod(namespace, burstable))["resources"]
    assert_equal(resources, {"limits": raised, "requests": raised}, constraint)


def check_every_jdk_starts_with_either_flags(namespace: Namespace) -> None:
    """Only JDK 8 without its annotation writes no log."""
    java = jvm.JAVA_HOME / "bin/java"
    cases = [(java, None, 1), (java, JDK8, 1), (jvm.JDK8_JAVA, JDK8, 1), (jvm.JDK8_JAVA, None, 0)]
    for index, (executable, annotations, expected_log_count) in enumerate(cases):
        directory = WORK_DIRECTORY / f"injected-flags-{index}"
        directory.mkdir()
        (entry,) = admit_pod(namespace, build_pod(annotations=annotations))["spec"]["containers"][0]["env"]
        environment = {entry["name"]: entry["value"].replace("/gc-exporter-log", str(directory))}
        subprocess.run([executable, "-version"], env=environment, capture_output=True, check=True)
        assert_equal(len(list(directory.iterdir())), expected_log_count, (executable, annotations))


def test_injection_admits_every_pod_shape() -> None:
    namespace = Namespace("inject-shapes")
    with install_injection(namespace):
        check_flags_are_appended(namespace)
        check_unsafe_variables_are_unchanged(namespace)
        check_conflicting_pods_are_skipped(namespace)
        check_pod_fields_are_merged(namespace)
        check_sidecar_user(namespace)
        check_namespace_constraints_admit_the_pod()
        check_every_jdk_starts_with_either_flags(namespace)


def test_injection_applies_chart_values_and_needs_the_pull_secret() -> None:
    namespace = Namespace("inject-values")
    namespace.run_kubectl("create", "secret", "generic", "registry")
    secret_env = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "token"}}}
    flags = [
        f"--values={CHART}/ci/platform-values.yaml",
        "--set=daemonSet.enabled=false,sidecar.jfr=true,image.tag=v9,image.pullSecrets={registry,mirror}",
        f"--set-json=sidecar.extraEnv=[{json.dumps(secret_env)}]",
    ]
    with install_injection(namespace, *flags):
        pod = admit_pod(namespace, build_pod(spec={"imagePullSecrets": [{"name": "mirror"}]}))
        sidecar = get_sidecar(pod)
        assert_equal(sidecar["image"], "localhost/gc-exporter:v9", "image")
        assert_equal(sidecar["securityContext"]["runAsUser"], 185, "securityContext")
        assert_equal(sidecar["resources"]["requests"], {"cpu": "100m", "memory": "64Mi"}, "resources")
        assert sidecar["env"][-1]["valueFrom"]["secretKeyRef"]["optional"], sidecar["env"]
        assert_equal(pod["spec"]["imagePullSecrets"], [{"name": "mirror"}, {"name": "registry"}], "pullSecrets")
        assert_equal(pod["spec"]["containers"][0]["env"], [build_literal(LAUNCHER, UNIFIED)], "the flags without JFR")
        assert_equal(pod["metadata"]["labels"]["team"], "data", "podLabels")
        assert_equal(pod["metadata"]["annotations"]["example.com/owner"], "data", "podAnnotations")
        assert "pause_p99_seconds: 0.2" in pod["metadata"]["annotations"]["gc-exporter/config"], pod["metadata"]

        monitor = json.loads(run_command("kubectl", "get", "podmonitor/demo-gc-exporter-injected", "-o", "json"))
        assert monitor["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items(), monitor
        assert "initContainers" not in admit_pod(Namespace("inject-no-secret"), build_pod())["spec"]
