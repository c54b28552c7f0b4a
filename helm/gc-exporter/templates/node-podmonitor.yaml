{{- if and .Values.podMonitor.enabled .Values.daemonSet.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "gc-exporter.fullname" . }}-node
  labels:
    {{- include "gc-exporter.labels" . | fromYaml | merge (dict) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gc-exporter.scrapeLabel" (list . "node") | nindent 6 }}
  podMetricsEndpoints:
    - {{ include "gc-exporter.endpoint" . | indent 6 | trim }}
      # The JVM's namespace, pod and container override the exporter's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: gc-exporter-node}
        # The pod's address changes with every rollout, and would start new series.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        {{- with .Values.podMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
