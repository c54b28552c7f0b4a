# Both modes push, with headers from a Secret and a label of their own.
otlp:
  endpoint: https://otlp.example.com/v1/metrics
  intervalSeconds: 15
  headersSecret: {name: otlp-credentials}
  labels: {cluster: "east, zone 1"}
daemonSet:
  enabled: true
  extraEnv: [{name: OTEL_EXPORTER_OTLP_COMPRESSION, value: gzip}]
