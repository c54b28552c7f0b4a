# Spark with callers and the Prometheus Operator's resources. Every JVM exceeds this threshold.
scrape: {intervalSeconds: 5}
sidecar: {jfr: true, thresholds: {pause_p99_seconds: 0.0001}}
podMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true}
dashboard: {enabled: true}
