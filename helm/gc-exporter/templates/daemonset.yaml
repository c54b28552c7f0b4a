{{- if .Values.daemonSet.enabled }}
{{- $values := .Values.daemonSet }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gc-exporter.fullname" . }}-node
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gc-exporter.scrapeLabel" (list . "node") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels := include "gc-exporter.labels" . | fromYaml }}
        {{- $scrapeLabel := include "gc-exporter.scrapeLabel" (list . "node") | fromYaml }}
        {{- merge $labels $scrapeLabel $values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/node-configmap.yaml") . | sha256sum }}
        {{- with mergeOverwrite (include "gc-exporter.scrapeAnnotations" . | fromYaml) $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with include "gc-exporter.imagePullSecrets" . }}
      {{- . | nindent 6 }}
      {{- end }}
      {{- range $key, $value := pick $values "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $values.chownImage }}
      initContainers:
        - name: chown
          image: {{ . }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [chown, {{ dig "securityContext" "runAsUser" 65532 $values | int | quote }}, /state]
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /state}
      {{- end }}
      containers:
        - {{ include "gc-exporter.container" (list . $values) | indent 10 | trim }}
          {{- with concat (include "gc-exporter.otlpEnv" (list . "node") | fromYamlArray) ($values.extraEnv | default list) }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          readinessProbe:
            {{ include "gc-exporter.probeAction" (list . "/-/ready") }}
            timeoutSeconds: 5
          livenessProbe:
            {{ include "gc-exporter.probeAction" (list . "/-/healthy") }}
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: config, mountPath: /etc/gc-exporter, readOnly: true}
            - {name: state, mountPath: /var/lib/gc-exporter}
            {{- with include "gc-exporter.optionalVolumeMounts" (list . $values) }}
            {{- trim . | nindent 12 }}
            {{- end }}
      volumes:
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: Directory}
        - name: config
          configMap: {name: {{ include "gc-exporter.fullname" . }}-node}
        - name: state
          hostPath:
            path: {{ $values.stateDirectory }}/{{ .Release.Namespace }}_{{ .Release.Name }}
            type: DirectoryOrCreate
        {{- with include "gc-exporter.optionalVolumes" (list . $values) }}
        {{- trim . | nindent 8 }}
        {{- end }}
{{- end }}
