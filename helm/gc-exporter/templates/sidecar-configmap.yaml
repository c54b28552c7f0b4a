{{- if .Values.sidecar.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gc-exporter.fullname" . }}
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
data:
  exporter.yaml: |
    state_dir: /var/lib/gc-exporter
    linger: {{ int .Values.sidecar.lingerSeconds }}s
    detail: {{ .Values.sidecar.detail }}
    {{- with .Values.sidecar.config }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    sources:
      - log: /var/log/gc/gc.log
        name: main
        {{- with .Values.sidecar.thresholds }}
        {{- include "gc-exporter.sourceThresholds" . | nindent 8 }}
        {{- end }}
        {{- if .Values.sidecar.jfr }}
        jfr: /var/log/gc/jfr
  gc-exporter.jfc: |
    {{- .Files.Get "files/gc-exporter.jfc" | trim | nindent 4 }}
        {{- end }}
{{- end }}
