{{- $gc := index .Subcharts "gc-exporter" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        {{- include "gc-exporter.podLabels" $gc | nindent 8 }}
      annotations:
        {{- include "gc-exporter.podAnnotations" $gc | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ include "gc-exporter.gracePeriodSeconds" $gc }}
      containers:
        - name: app
          image: localhost/your-app
          env:
            {{- if eq (int $gc.Values.sidecar.jdk) 8 }}
            - name: JAVA_TOOL_OPTIONS
            {{- else }}
            # Unlike JAVA_TOOL_OPTIONS, this does not make jcmd write to the same log.
            - name: JDK_JAVA_OPTIONS
            {{- end }}
              value: {{ include "gc-exporter.jvmOptions" $gc }}
          volumeMounts:
            {{- include "gc-exporter.jvmVolumeMounts" $gc | nindent 12 }}
      initContainers:
        {{- include "gc-exporter.sidecar" $gc | nindent 8 }}
      volumes:
        {{- include "gc-exporter.volumes" $gc | nindent 8 }}
