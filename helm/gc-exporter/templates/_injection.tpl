{{/* Named templates for the admission policies, which adapt those of _sidecar.tpl to pods that the chart does not know. */}}

{{/* A policy belongs to no namespace, so its name includes the release's. */}}
{{- define "gc-exporter.policyName" -}}
{{ include "gc-exporter.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "gc-exporter.policyApiVersion" -}}
admissionregistration.k8s.io/{{ ternary "v1" "v1beta1" (semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version) }}
{{- end }}

{{/* The fields of a policy's spec that select pods. An error in a policy admits the pod unchanged. */}}
{{- define "gc-exporter.policyMatch" -}}
failurePolicy: Ignore
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  objectSelector:
    matchLabels: {gc-exporter/inject: "true"}
  {{- with .Values.injection.namespaceSelector }}
  namespaceSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Formats a value as a CEL literal. The items of a literal must have one type, so each is converted to dyn. */}}
{{- define "gc-exporter.toCel" -}}
{{- $items := list }}
{{- if kindIs "map" . }}
  {{- range $key, $value := . }}
    {{- $items = append $items (printf "%s: %s" (toRawJson $key) (include "gc-exporter.toCel" $value)) }}
  {{- end }}
  {{- printf "dyn({%s})" (join ", " $items) }}
{{- else if kindIs "slice" . }}
  {{- range . }}
    {{- $items = append $items (include "gc-exporter.toCel" .) }}
  {{- end }}
  {{- printf "dyn([%s])" (join ", " $items) }}
{{- else }}
  {{- printf "dyn(%s)" (toRawJson .) }}
{{- end }}
{{- end }}

{{/*
Everything that the policy adds to a pod, as YAML. It differs from the named templates' sidecar in these ways:
- It has no JFR, because a JVM without the module jdk.jfr would not start.
- The configuration is a pod annotation, because the ConfigMap exists in one namespace only.
- Secrets and ConfigMaps are optional, because the kubelet does not start a pod while it waits for one.
- The log's name has the process id, so that a second JVM in the container does not rotate the first one's log.
- The log volume's name and the JVM's mount path are ones that an application does not use itself.
*/}}
{{- define "gc-exporter.injectedParts" -}}
{{- $values := deepCopy .Values }}
{{- $_ := set $values.sidecar "jfr" false }}
{{- $context := dict "Values" $values "Release" .Release "Chart" .Chart }}
{{- $logVolume := "gc-exporter-log" }}
{{- $logDirectory := "/gc-exporter-log" }}
{{- $logName := "gc-%p.log" }}

{{- $sidecar := include "gc-exporter.sidecar" $context | fromYamlArray | first }}
{{- $volumes := include "gc-exporter.volumes" $context | fromYamlArray }}
{{- range concat $sidecar.volumeMounts $volumes }}
  {{- if eq .name "gc-log" }}
    {{- $_ := set . "name" $logVolume }}
  {{- end }}
{{- end }}
{{- range $sidecar.env }}
  {{- range pick (.valueFrom | default dict) "secretKeyRef" "configMapKeyRef" }}
    {{- $_ := set . "optional" true }}
  {{- end }}
{{- end }}
{{- $localVolumeNames := list }}
{{- range $volumes }}
  {{- if eq .name "gc-exporter-config" }}
    {{- $item := dict "path" "exporter.yaml" "fieldRef" (dict "fieldPath" "metadata.annotations['gc-exporter/config']") }}
    {{- $_ := set (unset . "configMap") "downwardAPI" (dict "items" (list $item)) }}
  {{- end }}
  {{- range pick . "secret" "configMap" }}
    {{- $_ := set . "optional" true }}
  {{- end }}
  {{- if or (hasKey . "emptyDir") (hasKey . "hostPath") }}
    {{- $localVolumeNames = append $localVolumeNames .name }}
  {{- end }}
{{- end }}

{{- /* The ServiceAccount admission plugin mounts the token into each container that has no mount at this path. */}}
{{- $tokenMount := dict "name" "gc-exporter-no-token" "mountPath" "/var/run/secrets/kubernetes.io/serviceaccount" "readOnly" true }}
{{- $_ = set $sidecar "volumeMounts" (append $sidecar.volumeMounts $tokenMount) }}
{{- $volumes = append $volumes (dict "name" $tokenMount.name "downwardAPI" dict) }}

{{- $configMap := include (print .Template.BasePath "/sidecar-configmap.yaml") $context | fromYaml }}
{{- $config := get $configMap.data "exporter.yaml" | fromYaml }}
{{- $source := first $config.sources }}
{{- $namedTemplateLog := $source.log }}
{{- $_ = set $source "log" (printf "%s/%s" (dir $source.log) $logName) }}
{{- $parts := dict "sidecar" $sidecar "volumes" $volumes "localVolumeNames" $localVolumeNames "config" (toYaml $config) }}
{{- $_ = set $source "discard_overlapping_runs_shorter_than" "MIN_RUN_DURATION" }}
{{- $_ = set $parts "configWithProbes" (toYaml $config) }}
{{- $_ = set $parts "jvmMount" (dict "name" $logVolume "mountPath" $logDirectory) }}

{{- range $key, $jdk := dict "legacyOptions" 8 "unifiedOptions" 17 }}
  {{- $_ := set $values.sidecar "jdk" $jdk }}
  {{- $options := include "gc-exporter.jvmOptions" $context }}
  {{- $_ = set $parts $key (replace $namedTemplateLog (printf "%s/%s" $logDirectory $logName) $options) }}
{{- end }}
{{- toYaml $parts }}
{{- end }}

{{/* The label by which Prometheus finds injected pods. Its value keeps the PodMonitors of other releases from matching. */}}
{{- define "gc-exporter.injectedScrapeLabel" -}}
gc-exporter/sidecar: {{ include "gc-exporter.fullname" . }}-injected
{{- end }}
