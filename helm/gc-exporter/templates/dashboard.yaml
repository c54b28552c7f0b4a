{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gc-exporter.fullname" . }}-dashboard
  labels:
    {{- include "gc-exporter.labels" . | fromYaml | merge (dict) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  gc-exporter.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
