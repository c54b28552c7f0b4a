{{/*
The env items that make an exporter push, or nothing without otlp.endpoint. Takes (list $ "sidecar") or (list $ "node").

No scrape adds the pod's labels to pushed series, so the sidecar gets them from the downward API. The kubelet expands
$(NAME), and a label that the pod lacks is empty, which the exporter omits.
The Secret is optional so that its absence cannot block a JVM's pod.
*/}}
{{- define "gc-exporter.otlpEnv" -}}
{{- $otlp := (first .).Values.otlp }}
{{- if $otlp.endpoint }}
- {name: GC_EXPORTER_OTLP_ENDPOINT, value: {{ quote $otlp.endpoint }}}
- {name: GC_EXPORTER_OTLP_INTERVAL, value: {{ int $otlp.intervalSeconds }}s}
{{- with $otlp.headersSecret.name }}
- name: OTEL_EXPORTER_OTLP_METRICS_HEADERS
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $otlp.headersSecret.key }}, optional: true}}
{{- end }}
{{- $labels := list }}
{{- range $name, $value := $otlp.labels }}
  {{- $labels = append $labels (printf "%s=%s" $name (urlquery $value | replace "+" "%20")) }}
{{- end }}
{{- if eq (last .) "node" }}
- {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: OTEL_RESOURCE_ATTRIBUTES, value: "service.name=gc-exporter-node,service.instance.id=$(NODE_NAME)"}
{{- else }}
{{- $fields := dict "namespace" "metadata.namespace" "pod" "metadata.name" }}
{{- range list "spark-role" "spark-app-selector" "spark-app-name" "spark-exec-id" }}
  {{- $_ := set $fields (replace "-" "_" .) (printf "metadata.labels['%s']" .) }}
{{- end }}
{{- range $name, $path := $fields }}
- {name: LABEL_{{ upper $name }}, valueFrom: {fieldRef: {fieldPath: {{ quote $path }}}}}
  {{- $labels = append $labels (printf "%s=$(LABEL_%s)" $name (upper $name)) }}
{{- end }}
- {name: OTEL_RESOURCE_ATTRIBUTES, value: "service.instance.id=$(LABEL_NAMESPACE)/$(LABEL_POD)"}
{{- end }}
{{- with $labels }}
- {name: GC_EXPORTER_OTLP_LABELS, value: {{ join "," . | quote }}}
{{- end }}
{{- end }}
{{- end }}
