{{- /* The constraints that values.schema.json cannot express. */ -}}
{{- $sidecar := .Values.sidecar }}
{{- if $sidecar.enabled }}
  {{- $interval := int .Values.scrape.intervalSeconds }}
  {{- $linger := int $sidecar.lingerSeconds }}
  {{- $grace := int $sidecar.gracePeriodSeconds }}
  {{- if semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version }}
    {{- fail (printf "sidecar.enabled needs Kubernetes 1.29 or later, but the cluster is %s; use daemonSet.enabled instead" .Capabilities.KubeVersion.Version) }}
  {{- end }}
  {{- if ge $interval $linger }}
    {{- fail (printf "sidecar.lingerSeconds (%d) must be above scrape.intervalSeconds (%d), or a JVM's last pauses are never scraped" $linger $interval) }}
  {{- end }}
  {{- if ge $linger $grace }}
    {{- fail (printf "sidecar.gracePeriodSeconds (%d) must be above sidecar.lingerSeconds (%d), or the sidecar is killed while it waits" $grace $linger) }}
  {{- end }}
  {{- if and $sidecar.jfr (lt (int $sidecar.jdk) 17) }}
    {{- fail "sidecar.jfr needs sidecar.jdk 17 or later: older JDKs have no jdk.SystemGC event" }}
  {{- end }}
{{- end }}
{{- if .Values.injection.enabled }}
  {{- if not $sidecar.enabled }}
    {{- fail "injection.enabled adds the sidecar to pods, but sidecar.enabled is false; set it to true" }}
  {{- end }}
  {{- if semverCompare "<1.34.0-0" .Capabilities.KubeVersion.Version }}
    {{- fail (printf "injection.enabled needs Kubernetes 1.34 or later, but the cluster is %s; add the sidecar as docs/kubernetes.md describes" .Capabilities.KubeVersion.Version) }}
  {{- end }}
{{- end }}
{{- if and (ne .Values.webConfig.tls "none") (not .Values.webConfig.secretName) }}
  {{- fail (printf "webConfig.tls is %s, but webConfig.secretName is empty; name the Secret with the web configuration" .Values.webConfig.tls) }}
{{- end }}

{{- /* A source can override a threshold only if the rules record gclog:source_threshold:NAME for it. */ -}}
{{- $rules := (first (.Files.Get "files/rules.yaml" | fromYaml).groups).rules }}
{{- range $section, $prefix := dict "prometheusRule" "gclog:threshold:" "sidecar" "gclog:source_threshold:" "daemonSet" "gclog:source_threshold:" }}
  {{- $names := list }}
  {{- range $rules }}
    {{- if hasPrefix $prefix (.record | default "") }}
      {{- $names = append $names (trimPrefix $prefix .record) }}
    {{- end }}
  {{- end }}
  {{- range $name, $_ := (get $.Values $section).thresholds }}
    {{- if not (has $name $names) }}
      {{- fail (printf "%s.thresholds has the unknown key %s; expected one of %s" $section $name (sortAlpha $names | join ", ")) }}
    {{- end }}
  {{- end }}
{{- end }}
