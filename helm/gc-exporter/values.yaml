image:
  # A released chart names the released image. In a checkout, build the Dockerfile, push it, and name it here.
  repository: localhost/gc-exporter
  # Empty for the chart's appVersion.
  tag: ""
  # sha256:...; overrides the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

port: 10142

scrape:
  # The PodMonitor's interval. Without a PodMonitor, set it to your Prometheus's scrape interval.
  intervalSeconds: 30
  # prometheus.io/* annotations on the pods. A PodMonitor or otlp.endpoint turns them off, or series could arrive twice.
  annotations: true

# Pushes the metrics of the sidecar and the DaemonSet over OTLP/HTTP. docs/otlp.md describes it.
otlp:
  # The full URL, such as http://otel-collector.monitoring:4318/v1/metrics. Empty for no push.
  endpoint: ""
  # The alerts and the dashboard need at most 60.
  intervalSeconds: 30
  # A Secret in the pod's namespace whose key holds request headers as NAME=VALUE,NAME=VALUE. Empty for none.
  headersSecret:
    name: ""
    key: headers
  # Labels for every pushed series, such as {cluster: east}. The sidecar adds those of its pod.
  labels: {}

# TLS and passwords, for the sidecar and the DaemonSet. docs/http.md describes the file.
webConfig:
  # A Secret with the web configuration file and the certificates that it names by relative paths. Empty for none.
  secretName: ""
  # The file's key in that Secret.
  key: web-config.yaml
  # What the file enables, so that probes and scrapes match it: none, server, or mutual for required client certificates.
  tls: none

# The exporter's configuration and the named templates. Nothing runs until a pod uses them.
sidecar:
  enabled: true
  # The JVM's major version, which decides its logging flags.
  jdk: 17
  # Record who calls System.gc(). Needs JDK 17 or later.
  jfr: false
  # compact: at most 170 series for each JVM. full: 400.
  detail: compact
  # After the JVM's exit, wait at most this long for a last scrape. Interval < linger < grace period.
  lingerSeconds: 45
  gracePeriodSeconds: 60
  # More keys for exporter.yaml, such as long_pause, pause_buckets and limits.
  config: {}
  # Alert thresholds for these JVMs, such as {pause_p99_seconds: 0.2}. They override prometheusRule.thresholds.
  thresholds: {}
  # A CPU limit would only delay scrapes. The memory limit leaves room for page cache.
  # To keep a pod in the QoS class Guaranteed, set requests and limits to the same CPU and memory.
  resources:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 64Mi}
  # Without runAsUser, the user is the pod's, OpenShift's or the image's (65532). Set it if the pod's user is root.
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
  # For the JVM's pod. They override the chart's own annotations.
  podLabels: {}
  podAnnotations: {}
  # Items for the sidecar's env and volumeMounts, and for the pod's volumes.
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []

# Adds the sidecar to every new pod with the label gc-exporter/inject: "true". docs/injection.md describes it.
# It needs Kubernetes 1.36, or 1.34 with the beta of MutatingAdmissionPolicy. Enable it in one release only.
injection:
  enabled: false
  # A label selector for the namespaces whose pods can be injected. Empty for all.
  namespaceSelector: {}

spark:
  # A ConfigMap with pod templates and settings for executors and the driver. Needs the sidecar.
  enabled: true

# Reads the pod logs of JVMs that log GC to stdout. Its namespace needs the Pod Security level `privileged`.
daemonSet:
  enabled: false
  # Empty for all.
  namespaces: []
  detail: full
  config: {}
  thresholds: {}
  # On the host, so that it lasts as long as the pod logs. The release's namespace and name are added.
  stateDirectory: /var/lib/gc-exporter
  # The kubelet creates that directory as root, and this image's chown assigns it to runAsUser. Empty to skip that.
  chownImage: busybox:1.37
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    # Group 0 can read the pod logs.
    runAsGroup: 0
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
  podLabels: {}
  podAnnotations: {}
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  priorityClassName: ""

# Allows ingress to the metrics port.
networkPolicy:
  enabled: false
  # NetworkPolicy peers, such as Prometheus's namespace. Empty for any source.
  from: []
  # A policy isolates the whole pod, so with a sidecar the application needs a policy of its own.
  # If it has none, set this to true, which allows ingress from any source to every other port.
  allowOtherPorts: false

# podMonitor and prometheusRule need the Prometheus Operator. `labels` are for its selectors.
podMonitor:
  enabled: false
  labels: {}
  # Appended to the chart's own.
  relabelings: []
  metricRelabelings: []
  # The endpoint's fields of the same names, for webConfig.
  tlsConfig: {}
  basicAuth: {}

prometheusRule:
  enabled: false
  labels: {}
  # New values for the rules named gclog:threshold:NAME, such as {pause_p99_seconds: 0.2}.
  thresholds: {}
  # The address of docs/alerts.md. Each alert's runbook_url is this plus the alert's anchor. Empty for the rule file's.
  runbookUrl: ""

# Every alert as a Grafana-managed rule, in a ConfigMap for the alert loader of Grafana's chart.
# It uses prometheusRule.thresholds and prometheusRule.runbookUrl, even if prometheusRule is disabled.
grafanaAlerts:
  enabled: false
  labels: {grafana_alert: "1"}
  # The UID of the Prometheus data source.
  datasourceUid: prometheus

# A ConfigMap for the dashboard loader of Grafana's chart.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
