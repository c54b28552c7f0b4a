{{- if and .Values.podMonitor.enabled .Values.sidecar.enabled }}
{{- /* One for the pods that use the named templates in this namespace, and one for injected pods in every namespace. */}}
{{- range $suffix := ternary (list "" "-injected") (list "") .Values.injection.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "gc-exporter.fullname" $ }}{{ $suffix }}
  labels:
    {{- include "gc-exporter.labels" $ | fromYaml | merge (dict) $.Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  {{- if $suffix }}
  namespaceSelector: {any: true}
  {{- end }}
  selector:
    matchLabels:
      {{- if $suffix }}
      {{- include "gc-exporter.injectedScrapeLabel" $ | nindent 6 }}
      {{- else }}
      {{- include "gc-exporter.scrapeLabel" (list $ "sidecar") | nindent 6 }}
      {{- end }}
  podTargetLabels: [spark-role, spark-app-selector, spark-app-name, spark-exec-id]
  podMetricsEndpoints:
    - {{ include "gc-exporter.endpoint" $ | indent 6 | trim }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: gc-exporter}
        {{- with $.Values.podMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $.Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
