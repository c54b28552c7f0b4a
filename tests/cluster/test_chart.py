"""Renders a copy of the chart outside the repository, and checks the resulting objects."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import pytest
import yaml

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
VALUES_DIRECTORY = ROOT / "helm/gc-exporter/ci"
PLATFORM_VALUES = f"--values={VALUES_DIRECTORY}/platform-values.yaml"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"


@pytest.fixture(scope="module")
def chart(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A copy of the chart in which a symbolic link would dangle."""
    return shutil.copytree(ROOT / "helm/gc-exporter", tmp_path_factory.mktemp("copy") / "gc-exporter", symlinks=True)


def render_objects(chart: Path, *flags: str) -> dict[str, Json]:
    """Returns the objects by `Kind/name`, for a release called gc-exporter."""
    manifests = subprocess.check_output(["helm", "template", "gc-exporter", chart, *flags], text=True)
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in yaml.safe_load_all(manifests) if item}


def load_config_map_entry(objects: dict[str, Json], name: str, key: str) -> Json:
    return dict(yaml.safe_load(objects[f"ConfigMap/{name}"]["data"][key]))


def get_executor_pod(objects: dict[str, Json]) -> Json:
    return load_config_map_entry(objects, "gc-exporter-spark", "executor-pod.yaml")


def get_node_pod(objects: dict[str, Json]) -> Json:
    return dict(objects["DaemonSet/gc-exporter-node"]["spec"]["template"])


def get_rules(objects: dict[str, Json]) -> list[Json]:
    return list(objects["PrometheusRule/gc-exporter"]["spec"]["groups"][0]["rules"])


def list_names(items: list[Json]) -> set[str]:
    return {item["name"] for item in items}


@pytest.mark.parametrize(
    "values", ["/dev/null", *sorted(VALUES_DIRECTORY.glob("*-values.yaml"))], ids=lambda path: Path(path).name
)
def test_values_file_lints_and_renders(chart: Path, values: Path) -> None:
    subprocess.run(["helm", "lint", "--strict", chart, f"--values={values}"], check=True)
    assert render_objects(chart, f"--values={values}")


@pytest.mark.parametrize(
    ("flag", "expected_error"),
    [
        ("--set=scrape.intervalSeconds=45", "must be above scrape.intervalSeconds"),
        ("--set=sidecar.lingerSeconds=60", "must be above sidecar.lingerSeconds"),
        ("--set=sidecar.lingerSeconds=45s", "lingerSeconds"),
        ("--set=sidecar.jfr=true,sidecar.jdk=11", "needs sidecar.jdk 17"),
        ("--set=sidecar.detail=tiny", "detail"),
        ("--set=sidecar.config.linger=5s", "linger"),
        ("--set=sidecar.config.long_pause=soon", "long_pause"),
        ("--set=daemonset.enabled=true", "daemonset"),
        ("--set=daemonSet.stateDirectory=state", "stateDirectory"),
        ("--set=image.digest=abc", "digest"),
        ("--set=port=80", "port"),
        ("--set=otlp.endpoint=collector:4318", "endpoint"),
        ("--set=otlp.intervalSeconds=0", "intervalSeconds"),
        ("--set=otlp.labels.spark-role=driver", "spark-role"),
        ("--set=otlp.labels.instance=east", "instance"),
        ("--set=otlp.labels.__name__=east", "__name__"),
        ("--set=prometheusRule.thresholds.p99=1", "unknown key p99; expected one of .*pause_p99_seconds"),
        ("--set=sidecar.thresholds.backlog_bytes=1", "sidecar.thresholds has the unknown key backlog_bytes"),
        ("--set=prometheusRule.runbookUrl=wiki", "runbookUrl"),
        ("--set=webConfig.tls=server", "webConfig.secretName is empty"),
        ("--set=injection.enabled=true,sidecar.enabled=false", "sidecar.enabled is false"),
        ("--set=injection.namespaceSelector.team=data", "team"),
        ("--kube-version=1.28.0", "needs Kubernetes 1.29"),
        ("--kube-version=1.24.0", "requires kubeVersion"),
    ],
)
def test_invalid_value_is_rejected(chart: Path, flag: str, expected_error: str) -> None:
    result = subprocess.run(["helm", "template", chart, flag], capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert re.search(expected_error, result.stderr), result.stderr


def test_defaults_render_only_config_maps(chart: Path) -> None:
    assert set(render_objects(chart)) == {"ConfigMap/gc-exporter", "ConfigMap/gc-exporter-spark"}


def test_default_sidecar_has_no_probe_and_no_user_and_allows_scale_down(chart: Path) -> None:
    pod = get_executor_pod(render_objects(chart))
    (sidecar,) = pod["spec"]["initContainers"]
    assert [key for key in sidecar if key.endswith("Probe")] == []
    assert sidecar["securityContext"].keys().isdisjoint({"runAsUser", "runAsGroup"})
    assert sidecar["securityContext"]["runAsNonRoot"]
    assert pod["metadata"]["annotations"] == {
        SAFE_TO_EVICT: "gc-log,gc-exporter-state",
        "prometheus.io/scrape": "true",
        "prometheus.io/port": "10142",
    }


def test_sidecar_values_reach_the_pod(chart: Path) -> None:
    objects = render_objects(chart, PLATFORM_VALUES)
    pod = get_executor_pod(objects)
    (sidecar,) = pod["spec"]["initContainers"]
    assert pod["metadata"]["labels"] == {"gc-exporter/sidecar": "gc-exporter", "team": "data"}
    # The PodMonitor replaces the prometheus.io annotations.
    expected_annotations = {SAFE_TO_EVICT: "gc-log,gc-exporter-state,profiles", "example.com/owner": "data"}
    assert pod["metadata"]["annotations"] == expected_annotations
    assert sidecar["securityContext"]["runAsUser"] == 185
    assert sidecar["resources"]["requests"] == sidecar["resources"]["limits"]
    assert list_names(sidecar["env"]) == {"GC_EXPORTER_RETRY_START", "GC_EXPORTER_LOG_FORMAT"}
    assert list_names(sidecar["volumeMounts"]) == list_names(pod["spec"]["volumes"]) > {"profiles", "gc-exporter-web"}
    assert "--web.config.file=/etc/gc-exporter-web/web-config.yaml" in sidecar["args"]
    (source,) = load_config_map_entry(objects, "gc-exporter", "exporter.yaml")["sources"]
    assert source["thresholds"] == {"pause_p99_seconds": 0.2, "full_collections": 10}


def test_daemon_set_values_reach_the_pod(chart: Path) -> None:
    objects = render_objects(chart, PLATFORM_VALUES)
    pod = get_node_pod(objects)
    (container,) = pod["spec"]["containers"]
    assert pod["metadata"]["labels"]["team"] == "platform"
    assert pod["metadata"]["annotations"].keys() == {"checksum/config", "example.com/owner"}
    assert container["securityContext"]["runAsUser"] == 1000660000
    assert pod["spec"]["initContainers"][0]["command"] == ["chown", "1000660000", "/state"]
    assert list_names(container["env"]) == {"GC_EXPORTER_LOG_LEVEL"}
    assert list_names(container["volumeMounts"]) == list_names(pod["spec"]["volumes"]) > {"scratch", "gc-exporter-web"}
    assert container["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    (source,) = load_config_map_entry(objects, "gc-exporter-node", "exporter.yaml")["sources"]
    assert source["thresholds"] == {"long_pause_seconds": 30}


def test_otlp_values_reach_the_sidecar_and_the_daemon_set(chart: Path) -> None:
    objects = render_objects(chart, f"--values={VALUES_DIRECTORY}/otlp-values.yaml")
    sidecar_pod = get_executor_pod(objects)
    sidecar_env = {item["name"]: item for item in sidecar_pod["spec"]["initContainers"][0]["env"]}
    node_env = {item["name"]: item for item in get_node_pod(objects)["spec"]["containers"][0]["env"]}
    for env in (sidecar_env, node_env):
        assert env["GC_EXPORTER_OTLP_ENDPOINT"]["value"] == "https://otlp.example.com/v1/metrics"
        assert env["GC_EXPORTER_OTLP_INTERVAL"]["value"] == "15s"
        expected_reference = {"name": "otlp-credentials", "key": "headers", "optional": True}
        assert env["OTEL_EXPORTER_OTLP_METRICS_HEADERS"]["valueFrom"] == {"secretKeyRef": expected_reference}
        # The kubelet expands only variables that are defined earlier in the list.
        for index, item in enumerate(env.values()):
            assert set(re.findall(r"\$\((\w+)\)", item.get("value", ""))) <= set(list(env)[:index])
    assert node_env["GC_EXPORTER_OTLP_LABELS"]["value"] == "cluster=east%2C%20zone%201"
    assert node_env["OTEL_EXPORTER_OTLP_COMPRESSION"]["value"] == "gzip"
    label_names = re.findall(r"(\w+)=", sidecar_env["GC_EXPORTER_OTLP_LABELS"]["value"])
    spark_label_names = ["spark_app_name", "spark_app_selector", "spark_exec_id", "spark_role"]
    assert label_names == ["cluster", "namespace", "pod", *spark_label_names]
    assert sidecar_env["LABEL_SPARK_ROLE"]["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.labels['spark-role']"}}
    assert "prometheus.io/scrape" not in sidecar_pod["metadata"]["annotations"]


def test_mutual_tls_uses_tcp_probes(chart: Path) -> None:
    pod = get_node_pod(render_objects(chart, PLATFORM_VALUES, "--set=webConfig.tls=mutual"))
    (container,) = pod["spec"]["containers"]
    assert "tcpSocket" in container["readinessProbe"]
    assert "tcpSocket" in container["livenessProbe"]


@pytest.mark.parametrize("name", ["gc-exporter", "gc-exporter-node"])
def test_pod_monitor_has_tls_and_appends_relabelings(chart: Path, name: str) -> None:
    monitor = render_objects(chart, PLATFORM_VALUES)[f"PodMonitor/{name}"]["spec"]
    (endpoint,) = monitor["podMetricsEndpoints"]
    assert len(monitor["selector"]["matchLabels"]) == 1
    assert endpoint["scheme"] == "https"
    assert endpoint["tlsConfig"]["serverName"] == "gc-exporter"
    assert endpoint["basicAuth"]["password"]["key"] == "password"
    assert endpoint["relabelings"][0]["replacement"] == name
    assert endpoint["relabelings"][-1]["targetLabel"] == "cluster"
    assert endpoint["metricRelabelings"][-1]["regex"] == "gclog_cpu_seconds_total"
    assert endpoint.get("honorLabels", False) == (name == "gc-exporter-node")


def test_network_policy_restricts_the_metrics_port_and_can_allow_the_others(chart: Path) -> None:
    objects = render_objects(chart, PLATFORM_VALUES)
    (node_rule,) = objects["NetworkPolicy/gc-exporter-node"]["spec"]["ingress"]
    metrics_rule, other_ports_rule = objects["NetworkPolicy/gc-exporter-sidecar"]["spec"]["ingress"]
    assert metrics_rule == node_rule
    assert metrics_rule["ports"] == [{"protocol": "TCP", "port": 10142}]
    assert "namespaceSelector" in metrics_rule["from"][0]
    tcp_ranges = [(item["port"], item["endPort"]) for item in other_ports_rule["ports"] if item["protocol"] == "TCP"]
    assert tcp_ranges == [(1, 10141), (10143, 65535)]


def test_digest_pins_the_image(chart: Path) -> None:
    pod = get_node_pod(render_objects(chart, f"--values={VALUES_DIRECTORY}/namespaces-values.yaml"))
    assert "gc-exporter@sha256:" in pod["spec"]["containers"][0]["image"]


def test_default_prometheus_rule_equals_the_rule_file(chart: Path) -> None:
    expected_rules = yaml.safe_load((ROOT / "deploy/prometheus/rules.yaml").read_text())["groups"][0]["rules"]
    assert get_rules(render_objects(chart, "--set=prometheusRule.enabled=true")) == expected_rules


def test_thresholds_and_runbook_url_reach_prometheus_and_grafana_alerts(chart: Path) -> None:
    objects = render_objects(chart, PLATFORM_VALUES, "--set=prometheusRule.thresholds.pause_p99_seconds=0.35")
    expressions = {rule.get("record"): rule["expr"] for rule in get_rules(objects)}
    assert expressions["gclog:threshold:paused_ratio"] == "vector(0.25)"
    assert expressions["gclog:threshold:pause_p99_seconds"] == "vector(0.35)"

    alerts = [rule for rule in get_rules(objects) if "alert" in rule]
    grafana_rules = load_config_map_entry(objects, "gc-exporter-alerts", "gc-exporter.yaml")["groups"][0]["rules"]
    for alert, grafana_rule in zip(alerts, grafana_rules, strict=True):
        expected_url = f"https://wiki.example.com/gc-exporter#{alert['alert'].lower()}"
        assert alert["annotations"]["runbook_url"] == expected_url
        assert grafana_rule["annotations"]["runbook_url"] == expected_url
        assert grafana_rule["data"][0]["datasourceUid"] == "mimir"
    queries = "".join(rule["data"][0]["model"]["expr"] for rule in grafana_rules)
    for expression, name in re.findall(r"(vector\(.*\)) # threshold (\w+)", queries):
        assert expression == expressions[f"gclog:threshold:{name}"]
    assert "vector(0.35) # threshold pause_p99_seconds" in queries


def test_plain_files_equal_the_rendered_chart(tmp_path: Path) -> None:
    subprocess.run([ROOT / "tests/cluster/render-plain", tmp_path], check=True)
    rendered_files = list(tmp_path.glob("*/*"))
    assert rendered_files
    for path in rendered_files:
        committed_file = ROOT / "deploy" / path.relative_to(tmp_path)
        assert committed_file.read_text() == path.read_text(), "run tests/cluster/render-plain"


def test_release_package_names_the_released_image_and_runbooks(tmp_path: Path) -> None:
    arguments = ["1.2.3-rc.1", "registry.example.com/gc-exporter", "https://example.com/alerts.md", tmp_path]
    subprocess.run([ROOT / "helm/package", *arguments], check=True)
    objects = render_objects(tmp_path / "gc-exporter-1.2.3-rc.1.tgz", "--set=prometheusRule.enabled=true")
    (sidecar,) = get_executor_pod(objects)["spec"]["initContainers"]
    assert sidecar["image"] == "registry.example.com/gc-exporter:1.2.3-rc.1"
    assert get_rules(objects)[-1]["annotations"]["runbook_url"].startswith("https://example.com/alerts.md#gc")


def test_chart_and_image_have_the_crate_version(chart: Path) -> None:
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    assert yaml.safe_load((chart / "Chart.yaml").read_text())["appVersion"] == version
    assert f'image.version="{version}"' in (ROOT / "Dockerfile").read_text()


def test_workflows_pass_actionlint() -> None:
    subprocess.run(["actionlint", *(ROOT / ".github/workflows").glob("*.yml")], check=True)
