{{/* At most 53 characters, so that it fits a label's 63 with a suffix. */}}
{{- define "gc-exporter.fullname" -}}
{{- ternary .Release.Name (printf "%s-gc-exporter" .Release.Name) (contains "gc-exporter" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "gc-exporter.labels" -}}
app.kubernetes.io/name: gc-exporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The pod label that this release's PodMonitor and NetworkPolicy select. Takes (list $ "sidecar") or (list $ "node"). */}}
{{- define "gc-exporter.scrapeLabel" -}}
gc-exporter/{{ last . }}: {{ include "gc-exporter.fullname" (first .) }}
{{- end }}

{{- define "gc-exporter.scrapeAnnotations" -}}
{{- if and .Values.scrape.annotations (not .Values.podMonitor.enabled) (not .Values.otlp.endpoint) -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ .Values.port | quote }}
{{- if ne .Values.webConfig.tls "none" }}
prometheus.io/scheme: https
{{- end }}
{{- end }}
{{- end }}

{{- define "gc-exporter.imagePullSecrets" -}}
{{- with .Values.image.pullSecrets -}}
imagePullSecrets:
{{- range . }}
  - name: {{ . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* The container fields that the sidecar and the DaemonSet share. Takes (list $ .Values.sidecar) or the DaemonSet's values. */}}
{{- define "gc-exporter.container" -}}
{{- $ := first . -}}
{{- $image := $.Values.image -}}
name: gc-exporter
{{- if $image.digest }}
image: {{ $image.repository }}@{{ $image.digest }}
{{- else }}
image: {{ $image.repository }}:{{ $image.tag | default $.Chart.AppVersion }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
args:
  - --config=/etc/gc-exporter/exporter.yaml
  - --web.listen-address=:{{ $.Values.port }}
  {{- if $.Values.webConfig.secretName }}
  - --web.config.file=/etc/gc-exporter-web/{{ $.Values.webConfig.key }}
  {{- end }}
ports:
  - {name: gc-metrics, containerPort: {{ $.Values.port }}}
terminationMessagePolicy: FallbackToLogsOnError
{{- with (last .).securityContext }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with (last .).resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The volumeMounts items for webConfig and extraVolumeMounts. Takes the same list as gc-exporter.container. */}}
{{- define "gc-exporter.optionalVolumeMounts" -}}
{{- if (first .).Values.webConfig.secretName }}
- {name: gc-exporter-web, mountPath: /etc/gc-exporter-web, readOnly: true}
{{- end }}
{{- with (last .).extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/*
The volumes items for webConfig and extraVolumes. Takes the same list as gc-exporter.container.
The Secret is optional so that its absence cannot block a JVM's pod. Without the file, the exporter does not serve.
*/}}
{{- define "gc-exporter.optionalVolumes" -}}
{{- with (first .).Values.webConfig.secretName }}
- name: gc-exporter-web
  secret: {secretName: {{ quote . }}, optional: true}
{{- end }}
{{- with (last .).extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The fields that both PodMonitors' endpoints share. */}}
{{- define "gc-exporter.endpoint" -}}
port: gc-metrics
interval: {{ int .Values.scrape.intervalSeconds }}s
{{- if ne .Values.webConfig.tls "none" }}
scheme: https
{{- end }}
{{- range $key, $value := pick .Values.podMonitor "tlsConfig" "basicAuth" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* A DaemonSet probe's action. Takes (list $ PATH). The kubelet has no client certificate for mutual TLS. */}}
{{- define "gc-exporter.probeAction" -}}
{{- $tls := (first .).Values.webConfig.tls -}}
{{- if eq $tls "mutual" -}}
tcpSocket: {port: gc-metrics}
{{- else -}}
httpGet: {path: {{ last . }}, port: gc-metrics{{ if eq $tls "server" }}, scheme: HTTPS{{ end }}}
{{- end }}
{{- end }}

{{/* A source's `thresholds` key. The values are unquoted, because --set passes 0.2 as a string. */}}
{{- define "gc-exporter.sourceThresholds" -}}
thresholds:
{{- range $name, $value := . }}
  {{ $name }}: {{ $value }}
{{- end }}
{{- end }}

{{/* Applies prometheusRule.runbookUrl to the text of a rule file. Takes (list $ TEXT). */}}
{{- define "gc-exporter.replaceRunbookUrl" -}}
{{- $text := last . }}
{{- with (first .).Values.prometheusRule.runbookUrl }}
{{- $text = regexReplaceAllLiteral "runbook_url: [^#]+" $text (printf "runbook_url: %s" .) }}
{{- end }}
{{- $text }}
{{- end }}
