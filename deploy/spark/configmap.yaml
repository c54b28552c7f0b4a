# Rendered from helm/gc-exporter by tests/cluster/render-plain. docs/kubernetes.md says how to use it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gc-exporter
  labels:
    app.kubernetes.io/name: gc-exporter
    app.kubernetes.io/instance: "gc-exporter"
data:
  exporter.yaml: |
    state_dir: /var/lib/gc-exporter
    linger: 45s
    detail: compact
    sources:
      - log: /var/log/gc/gc.log
        name: main
