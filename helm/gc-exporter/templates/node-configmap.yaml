{{- if .Values.daemonSet.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gc-exporter.fullname" . }}-node
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
data:
  exporter.yaml: |
    state_dir: /var/lib/gc-exporter
    detail: {{ .Values.daemonSet.detail }}
    {{- with .Values.daemonSet.config }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    # The kubelet logs a container's restarts to 0.log, 1.log and so on. %p makes them runs of one target.
    sources:
      {{- range .Values.daemonSet.namespaces | default (list "{namespace}") }}
      - log: /var/log/pods/{{ . }}_{pod}_*/{container}/%p.log
        name: "{{ . }}/{pod}/{container}"
        {{- if $.Values.daemonSet.namespaces }}
        labels: {namespace: {{ . | quote }}}
        {{- end }}
        {{- with $.Values.daemonSet.thresholds }}
        {{- include "gc-exporter.sourceThresholds" . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
