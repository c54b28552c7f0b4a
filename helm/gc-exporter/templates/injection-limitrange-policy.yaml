{{- /*
Raises the injected sidecar's resources if a LimitRange of the pod's namespace would reject them.
It is a second policy, because a policy with a parameter does not run in a namespace that has no such object.
*/ -}}
{{- if .Values.injection.enabled }}
apiVersion: {{ include "gc-exporter.policyApiVersion" . }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ include "gc-exporter.policyName" . }}.limitrange
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
spec:
  {{- include "gc-exporter.policyMatch" . | nindent 2 }}
  # The API server can run this policy before the one that adds the sidecar.
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: v1, kind: LimitRange}
  variables:
    - name: sidecarIndex
      expression: >-
        object.metadata.?annotations[?'gc-exporter/status'].orValue('').startsWith('injected')
          ? object.spec.?initContainers.orValue([]).map(c, string(c.name)).indexOf('gc-exporter') : -1
    - name: resources
      expression: dyn(object.spec.initContainers[variables.sidecarIndex].?resources.orValue({}))
    # A LimitRange has at most one item of each type.
    - name: constraint
      expression: dyn(params.spec.limits.filter(item, item.type == 'Container')[?0].orValue({}))
    # The resources with a minimum above the sidecar's request, or with a maximum ratio of limit to request.
    - name: constrainedNames
      expression: |-
        ['cpu', 'memory'].filter(k, variables.sidecarIndex >= 0 && variables.resources.?requests[?k].hasValue()
          && (variables.constraint.?maxLimitRequestRatio[?k].hasValue()
            || quantity(variables.constraint.?min[?k].orValue('0')).isGreaterThan(quantity(variables.resources.requests[k]))))
    # For each of those, the greater of the minimum and the sidecar's limit. It becomes both request and limit.
    - name: amounts
      expression: |-
        variables.constrainedNames.map(k, {
          'name': k,
          'min': string(variables.constraint.?min[?k].orValue('0')),
          'limit': string(variables.resources.?limits[?k].orValue(variables.resources.requests[k]))
        }).map(a, {'name': a.name, 'value': quantity(a.min).isGreaterThan(quantity(a.limit)) ? a.min : a.limit})
    - name: resourcesPath
      expression: "'/spec/initContainers/' + string(variables.sidecarIndex) + '/resources'"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |-
          size(variables.amounts) == 0 ? [] :
          (has(variables.resources.limits) ? [] : [JSONPatch{op: 'add', path: variables.resourcesPath + '/limits', value: {}}])
          + variables.amounts.map(a, JSONPatch{op: 'add', path: variables.resourcesPath + '/limits/' + a.name, value: a.value})
          + variables.amounts.map(a, JSONPatch{op: 'add', path: variables.resourcesPath + '/requests/' + a.name, value: a.value})
---
apiVersion: {{ include "gc-exporter.policyApiVersion" . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ include "gc-exporter.policyName" . }}.limitrange
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
spec:
  policyName: {{ include "gc-exporter.policyName" . }}.limitrange
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
{{- end }}
