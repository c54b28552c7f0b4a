{{/* Named templates that add the sidecar to a pod. Other charts pass (index .Subcharts "gc-exporter"). */}}

{{/*
An item of initContainers. It has no probe: a startup probe would delay the JVM,
and a readiness probe would take the pod out of its Services.
*/}}
{{- define "gc-exporter.sidecar" -}}
- {{ include "gc-exporter.container" (list . .Values.sidecar) | indent 2 | trim }}
  restartPolicy: Always
  env:
    # The kubelet starts the JVM only once it has seen the sidecar run, so the sidecar must not exit at an error.
    - {name: GC_EXPORTER_RETRY_START, value: "true"}
    {{- with include "gc-exporter.otlpEnv" (list . "sidecar") }}
    {{- trim . | nindent 4 }}
    {{- end }}
    {{- with .Values.sidecar.extraEnv }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  volumeMounts:
    - {name: gc-log, mountPath: /var/log/gc, readOnly: true}
    - {name: gc-exporter-config, mountPath: /etc/gc-exporter, readOnly: true}
    - {name: gc-exporter-state, mountPath: /var/lib/gc-exporter}
    {{- with include "gc-exporter.optionalVolumeMounts" (list . .Values.sidecar) }}
    {{- trim . | nindent 4 }}
    {{- end }}
{{- end }}

{{/*
The state lasts exactly as long as the log. Neither has a sizeLimit, which would evict the pod.
The pod starts without the ConfigMap, unless the JVM needs the JFR settings in it.
*/}}
{{- define "gc-exporter.volumes" -}}
- {name: gc-log, emptyDir: {}}
- {name: gc-exporter-state, emptyDir: {}}
- name: gc-exporter-config
  configMap: {name: {{ include "gc-exporter.fullname" . }}, optional: {{ not .Values.sidecar.jfr }}}
{{- include "gc-exporter.optionalVolumes" (list . .Values.sidecar) }}
{{- end }}

{{- define "gc-exporter.jvmVolumeMounts" -}}
- {name: gc-log, mountPath: /var/log/gc}
{{- if .Values.sidecar.jfr }}
- {name: gc-exporter-config, mountPath: /etc/gc-exporter, readOnly: true}
{{- end }}
{{- end }}

{{- define "gc-exporter.jvmOptions" -}}
{{- if eq (int .Values.sidecar.jdk) 8 -}}
-Xloggc:/var/log/gc/gc.log -XX:+PrintGCDetails -XX:+PrintGCDateStamps -XX:+PrintGCApplicationStoppedTime
{{- " " }}-XX:+UseGCLogFileRotation -XX:NumberOfGCLogFiles=4 -XX:GCLogFileSize=10M
{{- else -}}
-Xlog:gc*,safepoint:file=/var/log/gc/gc.log:time,uptime,level,tags:filecount=3,filesize=10m
{{- end }}
{{- if .Values.sidecar.jfr }} -XX:StartFlightRecording=settings=/etc/gc-exporter/gc-exporter.jfc,maxsize=32m,filename=/var/log/gc/jfr
{{- " " }}-XX:FlightRecorderOptions=repository=/var/log/gc/jfr
{{- end }}
{{- end }}

{{- define "gc-exporter.podLabels" -}}
{{ merge (include "gc-exporter.scrapeLabel" (list . "sidecar") | fromYaml) .Values.sidecar.podLabels | toYaml }}
{{- end }}

{{/* The Cluster Autoscaler does not remove a node with a pod whose local volumes are not all listed as safe to evict. */}}
{{- define "gc-exporter.podAnnotations" -}}
{{- $localVolumes := list }}
{{- range include "gc-exporter.volumes" . | fromYamlArray }}
  {{- if or (hasKey . "emptyDir") (hasKey . "hostPath") }}
    {{- $localVolumes = append $localVolumes .name }}
  {{- end }}
{{- end }}
{{- $annotations := include "gc-exporter.scrapeAnnotations" . | fromYaml }}
{{- $_ := set $annotations "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" (join "," $localVolumes) }}
{{- mergeOverwrite $annotations .Values.sidecar.podAnnotations | toYaml }}
{{- end }}

{{- define "gc-exporter.gracePeriodSeconds" -}}
{{ int .Values.sidecar.gracePeriodSeconds }}
{{- end }}
