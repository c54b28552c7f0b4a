{{- if and .Values.sidecar.enabled .Values.spark.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gc-exporter.fullname" . }}-spark
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
data:
  {{- range list "executor" "driver" }}
  {{ . }}-pod.yaml: |
    apiVersion: v1
    kind: Pod
    {{- include "gc-exporter.sparkPod" (list $ .) | nindent 4 }}
  {{- end }}
{{- end }}
