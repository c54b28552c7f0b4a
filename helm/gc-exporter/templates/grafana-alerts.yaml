{{- if .Values.grafanaAlerts.enabled }}
{{- $text := include "gc-exporter.replaceRunbookUrl" (list . (.Files.Get "files/alert.yaml")) }}
{{- $text = replace "datasourceUid: prometheus\n" (printf "datasourceUid: %q\n" .Values.grafanaAlerts.datasourceUid) $text }}
{{- range $name, $value := .Values.prometheusRule.thresholds }}
  {{- $pattern := printf `vector\([^)]*\) # threshold %s\n` $name }}
  {{- $text = regexReplaceAllLiteral $pattern $text (printf "vector(%v) # threshold %s\n" $value $name) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gc-exporter.fullname" . }}-alerts
  labels:
    {{- include "gc-exporter.labels" . | fromYaml | merge (dict) .Values.grafanaAlerts.labels | toYaml | nindent 4 }}
data:
  gc-exporter.yaml: |
    {{- $text | trim | nindent 4 }}
{{- end }}
