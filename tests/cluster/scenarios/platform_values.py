"""The chart with ci/platform-values.yaml, which sets TLS, a password, security contexts and resources."""

import base64
import ssl
import urllib.error
import urllib.request
from functools import partial
from pathlib import Path

from .kube import WORK_DIRECTORY, Json, Namespace, parse_manifests, run_command, wait_until

CREDENTIALS = "prometheus:test-password"
WEB_CONFIG = """
tls_server_config: {cert_file: server.crt, key_file: server.key}
basic_auth_users: {prometheus: "$2b$04$vsmlhttzz9rOlX0jHx9tveeQYBn/9OYZJrW.a8fd9A4E84nHmquRy"}
"""


def build_restricted_pod(namespace: Namespace) -> Json:
    """Returns the chart's executor template, completed with a container that is restricted and Guaranteed itself."""
    template = namespace.run_kubectl(
        "get", "configmap/demo-gc-exporter-spark", r"-o=jsonpath={.data.executor-pod\.yaml}"
    )
    (pod,) = parse_manifests(template)
    pod["metadata"]["name"] = "app"
    pod["spec"]["terminationGracePeriodSeconds"] = 1
    (sidecar,) = pod["spec"]["initContainers"]
    pod["spec"]["containers"][0] |= {
        "image": "localhost/busybox",
        "imagePullPolicy": "Never",
        "resources": sidecar["resources"],
        "securityContext": sidecar["securityContext"],
    }
    return pod


def create_web_config_secret(namespace: Namespace) -> Path:
    """Returns the path of the server's certificate."""
    directory = WORK_DIRECTORY / "web-config"
    directory.mkdir()
    certificate = directory / "server.crt"
    key_options = ["-newkey", "rsa:2048", "-noenc", "-keyout", f"{directory}/server.key"]
    run_command("openssl", "req", "-x509", *key_options, "-subj", "/CN=gc-exporter", "-out", certificate)
    (directory / "web-config.yaml").write_text(WEB_CONFIG)
    namespace.run_kubectl("create", "secret", "generic", "gc-exporter-web", f"--from-file={directory}")
    return certificate


def fetch_status(pod: Json, certificate: Path, credentials: str) -> int | None:
    """Returns the HTTP status of the pod's /metrics over TLS, or None if the port is closed."""
    context = ssl.create_default_context(cafile=certificate)
    # The certificate cannot name the pod's IP address, so trusting only that certificate identifies the server.
    context.check_hostname = False
    headers = {"Authorization": f"Basic {base64.b64encode(credentials.encode()).decode()}"}
    request = urllib.request.Request(f"https://{pod['status']['podIP']}:10142/metrics", headers=headers)
    try:
        with urllib.request.urlopen(request, context=context, timeout=60) as response:
            return int(response.status)
    except urllib.error.HTTPError as error:
        return error.code
    except urllib.error.URLError as error:
        if isinstance(error.reason, ConnectionRefusedError):
            return None
        raise


def test_platform_values_give_a_restricted_guaranteed_pod_with_tls() -> None:
    """The application starts before the Secret exists. Both exporters serve TLS once it does."""
    namespace = Namespace("platform")
    namespace.install_chart("platform-values.yaml")
    # The DaemonSet's pod must exist first, because the level `restricted` would reject it.
    wait_until("the DaemonSet's pod", lambda: namespace.list_objects("pods", "gc-exporter/node"))
    run_command("kubectl", "label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    namespace.apply_objects(build_restricted_pod(namespace))
    pod = namespace.wait_for_running_pod("gc-exporter/sidecar")
    assert pod["status"]["qosClass"] == "Guaranteed", pod["status"]

    certificate = create_web_config_secret(namespace)
    # A change to a pod makes the kubelet refresh its volumes now rather than within a minute.
    namespace.run_kubectl("annotate", "pods", "--all", "secret-created=true")
    namespace.run_kubectl("wait", "--for=condition=Ready", "pod", "--selector=gc-exporter/node", "--timeout=290s")
    for exporter in (pod, namespace.wait_for_running_pod("gc-exporter/node")):
        assert wait_until("the exporter to listen", partial(fetch_status, exporter, certificate, CREDENTIALS)) == 200
        assert fetch_status(exporter, certificate, "prometheus:wrong") == 401
