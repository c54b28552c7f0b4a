apiVersion: v1
kind: Pod
{{ include "gc-exporter.sparkPod" (list (index .Subcharts "gc-exporter") "executor") }}
