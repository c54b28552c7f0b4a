{{- $policy := .Values.networkPolicy }}
{{- range $mode, $values := dict "sidecar" .Values.sidecar "node" .Values.daemonSet }}
{{- if and $policy.enabled $values.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "gc-exporter.fullname" $ }}-{{ $mode }}
  labels:
    {{- include "gc-exporter.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gc-exporter.scrapeLabel" (list $ $mode) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: {{ $.Values.port }}}
      {{- with $policy.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if and (eq $mode "sidecar") $policy.allowOtherPorts }}
    - ports:
        - {protocol: TCP, port: 1, endPort: {{ sub $.Values.port 1 }}}
        {{- if lt (int $.Values.port) 65535 }}
        - {protocol: TCP, port: {{ add $.Values.port 1 }}, endPort: 65535}
        {{- end }}
        - {protocol: UDP}
        - {protocol: SCTP}
    {{- end }}
{{- end }}
{{- end }}
