# Both modes with every integration value: TLS, a password, a NetworkPolicy, Grafana's alerts and a Guaranteed sidecar.
webConfig: {secretName: gc-exporter-web, tls: server}
sidecar:
  thresholds: {pause_p99_seconds: 0.2, full_collections: 10}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {cpu: 100m, memory: 64Mi}
  securityContext: {runAsUser: 185}
  podLabels: {team: data}
  podAnnotations: {example.com/owner: data}
  extraEnv: [{name: GC_EXPORTER_LOG_FORMAT, value: json}]
  extraVolumeMounts: [{name: profiles, mountPath: /profiles}]
  extraVolumes: [{name: profiles, emptyDir: {}}]
daemonSet:
  enabled: true
  chownImage: "localhost/busybox:latest"
  thresholds: {long_pause_seconds: 30}
  securityContext: {runAsUser: 1000660000}
  podLabels: {team: platform}
  podAnnotations: {example.com/owner: platform}
  extraEnv: [{name: GC_EXPORTER_LOG_LEVEL, value: debug}]
  extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
  extraVolumes: [{name: scratch, emptyDir: {}}]
networkPolicy:
  enabled: true
  from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  allowOtherPorts: true
podMonitor:
  enabled: true
  relabelings: [{action: replace, targetLabel: cluster, replacement: east}]
  metricRelabelings: [{action: drop, sourceLabels: [__name__], regex: gclog_cpu_seconds_total}]
  tlsConfig: {serverName: gc-exporter, ca: {secret: {name: gc-exporter-web, key: server.crt}}}
  basicAuth:
    username: {name: gc-exporter-client, key: username}
    password: {name: gc-exporter-client, key: password}
prometheusRule:
  enabled: true
  thresholds: {paused_ratio: 0.25}
  runbookUrl: https://wiki.example.com/gc-exporter
grafanaAlerts: {enabled: true, datasourceUid: mimir}
