{{/* Both templates take (list $ "executor") or (list $ "driver"). */}}

{{/* Spark makes the first container its own. The Spark Operator also needs it to have this name. */}}
{{- define "gc-exporter.sparkPod" -}}
{{- $ := first . -}}
metadata:
  labels:
    {{- include "gc-exporter.podLabels" $ | nindent 4 }}
  annotations:
    {{- include "gc-exporter.podAnnotations" $ | nindent 4 }}
spec:
  terminationGracePeriodSeconds: {{ include "gc-exporter.gracePeriodSeconds" $ }}
  {{- with include "gc-exporter.imagePullSecrets" $ }}
  {{- . | nindent 2 }}
  {{- end }}
  containers:
    - name: spark-kubernetes-{{ last . }}
      volumeMounts:
        {{- include "gc-exporter.jvmVolumeMounts" $ | nindent 8 }}
  initContainers:
    {{- include "gc-exporter.sidecar" $ | nindent 4 }}
  volumes:
    {{- include "gc-exporter.volumes" $ | nindent 4 }}
{{- end }}

{{/*
Lines that are both YAML and Spark properties. defaultJavaOptions leaves extraJavaOptions to the job.
Spark 4 overwrites the executor template's grace period with its own setting.
*/}}
{{- define "gc-exporter.sparkConf" -}}
{{- $ := first . -}}
spark.{{ last . }}.defaultJavaOptions: {{ include "gc-exporter.jvmOptions" $ }}
{{- if eq (last .) "executor" }}
spark.kubernetes.executor.terminationGracePeriodSeconds: {{ include "gc-exporter.gracePeriodSeconds" $ }}s
{{- end }}
{{- end }}
