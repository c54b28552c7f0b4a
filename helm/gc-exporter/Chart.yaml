apiVersion: v2
name: gc-exporter
description: Prometheus metrics from the JVM's GC logs, as a sidecar or a DaemonSet
type: application
version: 0.1.0
appVersion: 0.1.0
# The sidecar needs 1.29, which templates/validate.yaml checks.
kubeVersion: ">=1.25.0-0"
keywords: [jvm, gc, prometheus, spark]
