{{- if .Values.prometheusRule.enabled }}
{{- $file := include "gc-exporter.replaceRunbookUrl" (list . (.Files.Get "files/rules.yaml")) | fromYaml }}
{{- range $name, $value := .Values.prometheusRule.thresholds }}
  {{- range (first $file.groups).rules }}
    {{- if eq (.record | default "") (printf "gclog:threshold:%s" $name) }}
      {{- $_ := set . "expr" (printf "vector(%v)" $value) }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gc-exporter.fullname" . }}
  labels:
    {{- include "gc-exporter.labels" . | fromYaml | merge (dict) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
