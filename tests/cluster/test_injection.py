"""Renders the chart with injection. scenarios/injection_admission.py checks what the policies do to pods."""

import subprocess
from pathlib import Path

import pytest
from test_chart import render_objects

CHART = Path(__file__).resolve().parents[2] / "helm/gc-exporter"
INJECTION = "--set=injection.enabled=true"
POLICY_NAMES = ["gc-exporter.monitoring", "gc-exporter.monitoring.limitrange"]


@pytest.mark.parametrize(("kube_version", "expected_version"), [("1.35.2-gke.1", "v1beta1"), ("1.36.0-eks", "v1")])
def test_policies_are_bound_and_ignore_failures(kube_version: str, expected_version: str) -> None:
    objects = render_objects(CHART, INJECTION, "--namespace=monitoring", f"--kube-version={kube_version}")
    for name in POLICY_NAMES:
        policy = objects[f"MutatingAdmissionPolicy/{name}"]
        binding = objects[f"MutatingAdmissionPolicyBinding/{name}"]
        assert policy["apiVersion"] == binding["apiVersion"] == f"admissionregistration.k8s.io/{expected_version}"
        assert binding["spec"]["policyName"] == name
        assert policy["spec"]["failurePolicy"] == "Ignore"
        assert policy["spec"]["matchConstraints"]["objectSelector"] == {"matchLabels": {"gc-exporter/inject": "true"}}


def test_cluster_without_the_api_is_rejected() -> None:
    command = ["helm", "template", str(CHART), INJECTION, "--kube-version=1.33.0"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "injection.enabled needs Kubernetes 1.34" in result.stderr


def test_namespace_selector_reaches_both_policies() -> None:
    selector = "--set=injection.namespaceSelector.matchLabels.team=data"
    objects = render_objects(CHART, INJECTION, "--namespace=monitoring", selector)
    for name in POLICY_NAMES:
        constraints = objects[f"MutatingAdmissionPolicy/{name}"]["spec"]["matchConstraints"]
        assert constraints["namespaceSelector"] == {"matchLabels": {"team": "data"}}


def test_only_the_injected_pod_monitor_selects_every_namespace() -> None:
    objects = render_objects(CHART, INJECTION, "--set=podMonitor.enabled=true")
    own = objects["PodMonitor/gc-exporter"]["spec"]
    injected = objects["PodMonitor/gc-exporter-injected"]["spec"]
    assert "namespaceSelector" not in own
    assert injected["namespaceSelector"] == {"any": True}
    assert injected["selector"] != own["selector"]
    assert injected["podMetricsEndpoints"] == own["podMetricsEndpoints"]


def test_injection_does_not_change_the_named_templates() -> None:
    objects = render_objects(CHART, "--set=sidecar.jfr=true")
    assert objects.items() <= render_objects(CHART, "--set=sidecar.jfr=true", INJECTION).items()
