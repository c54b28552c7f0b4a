{{- /*
Adds the sidecar to each new pod with the label gc-exporter/inject. docs/injection.md describes the result.
The API server validates the patched pod and rejects an invalid one, so `skipReason` lists each case in which the
patch would be invalid or would keep the pod from running. ApplyConfiguration cannot add `args`, so this is a JSONPatch.
*/ -}}
{{- if .Values.injection.enabled }}
{{- $parts := include "gc-exporter.injectedParts" . | fromYaml }}
{{- $safeToEvict := "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" }}
{{- $logMountIndex := 0 }}
{{- range $index, $mount := $parts.sidecar.volumeMounts }}
  {{- if eq $mount.name $parts.jvmMount.name }}
    {{- $logMountIndex = $index }}
  {{- end }}
{{- end }}
{{- $labels := merge (include "gc-exporter.injectedScrapeLabel" . | fromYaml) .Values.sidecar.podLabels }}
apiVersion: {{ include "gc-exporter.policyApiVersion" . }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ include "gc-exporter.policyName" . }}
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
spec:
  {{- include "gc-exporter.policyMatch" . | nindent 2 }}
  reinvocationPolicy: Never
  {{- if .Values.image.pullSecrets }}
  paramKind: {apiVersion: v1, kind: Secret}
  {{- end }}
  matchConditions:
    - name: has-no-sidecar
      expression: >-
        !(object.spec.containers + object.spec.?initContainers.orValue([])).exists(c, c.name == '{{ $parts.sidecar.name }}')
  variables:
    # What the chart adds.
    {{- $constants := pick $parts "sidecar" "volumes" "jvmMount" }}
    {{- $_ := set $constants "chartLabels" $labels }}
    {{- $_ = set $constants "chartAnnotations" .Values.sidecar.podAnnotations }}
    {{- $_ = set $constants "scrapeAnnotations" (include "gc-exporter.scrapeAnnotations" . | fromYaml) }}
    {{- $_ = set $constants "pullSecretNames" .Values.image.pullSecrets }}
    {{- range $name, $value := $constants }}
    - name: {{ $name }}
      expression: {{ include "gc-exporter.toCel" $value | toRawJson }}
    {{- end }}

    # What the pod has.
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: nodeSelector
      expression: object.spec.?nodeSelector.orValue({})
    - name: affinityExpressions
      expression: >-
        object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
          .map(t, t.?matchExpressions.orValue([]).filter(e, e.operator == 'In'))
    - name: allContainers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    - name: podVolumeNames
      expression: object.spec.?volumes.orValue([]).map(v, v.name)
    - name: jvmName
      expression: >-
        ['gc-exporter/container', 'kubectl.kubernetes.io/default-container']
          .map(k, variables.annotations[?k].orValue('')).filter(name, name != '')[?0]
          .orValue(object.spec.containers[0].name)
    - name: jvmIndex
      expression: object.spec.containers.map(c, string(c.name)).indexOf(string(variables.jvmName))
    - name: jvm
      expression: "variables.jvmIndex < 0 ? dyn({}) : object.spec.containers[variables.jvmIndex]"

    # Why the pod gets no sidecar, or '' if it gets one.
    - name: skipReason
      expression: |-
        object.spec.?os.?name.orValue('linux') != 'linux'
          || ['kubernetes.io/os', 'beta.kubernetes.io/os'].exists(k, variables.nodeSelector[?k].orValue('linux') != 'linux')
          || variables.affinityExpressions.exists(t, t.exists(e, e.key.matches('^(beta[.])?kubernetes[.]io/os$') && 'windows' in e.values))
          ? 'the pod is not for Linux' :
        ['kubernetes.io/arch', 'beta.kubernetes.io/arch'].exists(k,
          !(variables.nodeSelector[?k].orValue('amd64') in ['amd64', 'arm64'])
          || variables.affinityExpressions.exists(t, t.exists(e, e.key == k && !('amd64' in e.values || 'arm64' in e.values))))
          ? 'the pod is for neither amd64 nor arm64' :
        'kubernetes.io/config.mirror' in variables.annotations
          ? 'a static pod cannot be changed' :
        object.spec.?hostNetwork.orValue(false)
          ? 'with hostNetwork, port {{ .Values.port }} would be the node\'s' :
        variables.allContainers.exists(c, c.?ports.orValue([])
          .exists(p, p.containerPort == {{ .Values.port }} || p.?name.orValue('') == variables.sidecar.ports[0].name))
          ? 'the pod already has port {{ .Values.port }} or a port named gc-metrics' :
        variables.volumes.exists(v, v.name in variables.podVolumeNames)
          ? 'the pod already has a volume named ' + variables.volumes.filter(v, v.name in variables.podVolumeNames)[0].name :
        variables.sidecar.volumeMounts.exists(m, !(m.name in variables.podVolumeNames + variables.volumes.map(v, v.name)))
          ? 'the pod lacks a volume of sidecar.extraVolumeMounts' :
        variables.jvm.?volumeMounts.orValue([]).exists(m, (m.mountPath + '/').startsWith(variables.jvmMount.mountPath + '/'))
          ? 'the container already has a mount at {{ $parts.jvmMount.mountPath }}' :
        ''

    # The logging flags. JDK 8 does not start with -Xlog, and never reads JDK_JAVA_OPTIONS. A later JDK starts with
    # JDK 8's flags if it ignores the unknown ones. So the JVM starts even if the version is wrong.
    - name: isJdk8
      expression: >-
        variables.annotations[?'gc-exporter/jdk'].orValue('').matches('^[0-9]')
          ? variables.annotations['gc-exporter/jdk'].matches('^(1[.])?8([^0-9]|$)')
          : {{ eq (int .Values.sidecar.jdk) 8 }}
    - name: variableName
      expression: "variables.isJdk8 ? 'JAVA_TOOL_OPTIONS' : 'JDK_JAVA_OPTIONS'"
    - name: options
      expression: >-
        variables.isJdk8 ? '-XX:+IgnoreUnrecognizedVMOptions {{ $parts.legacyOptions }}' : '{{ $parts.unifiedOptions }}'
    # The container's env entries for the variable. The last one takes effect.
    - name: entries
      expression: variables.jvm.?env.orValue([]).filter(e, e.name == variables.variableName)
    - name: lastEntry
      expression: "size(variables.entries) == 0 ? dyn({}) : variables.entries[size(variables.entries) - 1]"
    - name: newValue
      expression: |-
        has(variables.lastEntry.valueFrom) ? '$(' + variables.variableName + ') ' + variables.options :
        has(variables.lastEntry.value) ? variables.lastEntry.value + ' ' + variables.options :
        variables.options
    # Why the JVM gets no flags, or '' if it gets them. An undefined $(NAME) stays literal, and the JVM then exits.
    # JDK 8 ignores the whole of a JAVA_TOOL_OPTIONS that has 1024 bytes or more.
    - name: noFlagsReason
      expression: |-
        variables.jvmIndex < 0
          ? 'the pod has no container with the name in its annotation' :
        size(variables.entries) == 0
          && variables.jvm.?envFrom.orValue([]).exists(s, variables.variableName.startsWith(s.?prefix.orValue('')))
          ? 'envFrom may set ' + variables.variableName + '; add that variable to env' :
        size(variables.entries) > 0 && variables.entries.all(e, ['secretKeyRef', 'configMapKeyRef', 'fileKeyRef']
          .exists(k, e.?valueFrom[?k].?optional.orValue(false)))
          ? variables.variableName + ' has an optional valueFrom, and may be undefined' :
        variables.isJdk8 && size(bytes(variables.newValue)) >= 1024
          ? 'JAVA_TOOL_OPTIONS would exceed the 1023 bytes that JDK 8 reads' :
        ''

    # An exec probe's JVM inherits the flags. The sidecar deletes the log of a JVM that runs beside an earlier one,
    # and no longer than a probe can.
    - name: probeTimeouts
      expression: >-
        ['startupProbe', 'readinessProbe', 'livenessProbe']
          .filter(k, variables.jvm[?k].?exec.hasValue()).map(k, int(variables.jvm[k].?timeoutSeconds.orValue(1)))
    - name: config
      expression: |-
        size(variables.probeTimeouts) == 0
          ? {{ toRawJson $parts.config }}
          : {{ toRawJson $parts.configWithProbes }}
            .replace('MIN_RUN_DURATION', string(variables.probeTimeouts.max() + 10) + 's')

    # The JVM's user can read the log under any umask. The kubelet does not start the sidecar as a pod's root user.
    - name: podUser
      expression: int(object.spec.?securityContext.?runAsUser.orValue(-1))
    - name: jvmUser
      expression: int(variables.jvm.?securityContext.?runAsUser.orValue(variables.podUser))
    - name: sidecarUser
      expression: |-
        variables.sidecar.?securityContext.?runAsUser.hasValue() ? -1 :
        variables.jvmUser > 0 ? variables.jvmUser :
        variables.podUser == 0 ? 65532 :
        -1

    # A quota can require a CPU limit of every container, and the QoS class Guaranteed requests that equal the limits.
    {{- $resources := $parts.sidecar.resources | default dict }}
    # A limit that the values omit is a default, or the request if that is greater.
    - name: resourceLimits
      expression: |-
        {
          {{- range $name, $default := dict "cpu" "100m" "memory" "64Mi" }}
          {{- $request := dig "requests" $name 0 $resources }}
          {{- with dig "limits" $name "" $resources }}
          '{{ $name }}': '{{ . }}',
          {{- else }}
          '{{ $name }}': quantity('{{ $request }}').isGreaterThan(quantity('{{ $default }}')) ? '{{ $request }}' : '{{ $default }}',
          {{- end }}
          {{- end }}
        }
    - name: hasPodResources
      expression: size(object.spec.?resources.orValue({})) > 0
    - name: hasCpuLimits
      expression: variables.allContainers.all(c, c.?resources.?limits.?cpu.hasValue())
    - name: isGuaranteed
      expression: >-
        variables.allContainers.all(c, ['cpu', 'memory']
          .all(k, c.?resources.?limits[?k].hasValue() && c.resources.?requests[?k] == c.resources.limits[?k]))

    - name: jvmPath
      expression: "'/spec/containers/' + string(variables.jvmIndex)"
    - name: sidecarPath
      expression: "'/spec/initContainers/' + string(size(object.spec.?initContainers.orValue([])))"
    - name: newAnnotations
      expression: |-
        {
          'gc-exporter/status': variables.noFlagsReason == '' ? 'injected' : 'injected without JVM flags: ' + variables.noFlagsReason,
          'gc-exporter/config': variables.config,
          '{{ $safeToEvict }}':
            variables.annotations[?'{{ $safeToEvict }}']
              .or(variables.chartAnnotations[?'{{ $safeToEvict }}'])
              .optMap(names, string(names) + ',').orValue('') + '{{ join "," $parts.localVolumeNames }}'
        }
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        # A patch can only append to a list or map that exists, so each missing one is added first.
        expression: |-
          (has(object.metadata.annotations) ? [] : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}])
          + (variables.skipReason != ''
          ? [JSONPatch{op: 'add', path: '/metadata/annotations/gc-exporter~1status', value: 'skipped: ' + variables.skipReason}]
          :
            // The pod's own labels and annotations are kept. So is its own prometheus.io endpoint.
            variables.chartLabels.filter(k, !(k in object.metadata.labels)).map(k,
              JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey(k), value: variables.chartLabels[k]})
            + variables.scrapeAnnotations.filter(k, !variables.annotations.exists(a, a.startsWith('prometheus.io/'))).map(k,
              JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(k), value: variables.scrapeAnnotations[k]})
            + variables.chartAnnotations.filter(k, !(k in variables.annotations)).map(k,
              JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(k), value: variables.chartAnnotations[k]})
            + variables.newAnnotations.map(k,
              JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(k), value: variables.newAnnotations[k]})

            // The sidecar starts after the pod's own init containers, and so stops before them.
            + (has(object.spec.initContainers) ? [] : [JSONPatch{op: 'add', path: '/spec/initContainers', value: []}])
            + [JSONPatch{op: 'add', path: variables.sidecarPath, value: variables.sidecar}]
            + (size(variables.probeTimeouts) == 0 ? [] :
              [JSONPatch{op: 'add', path: variables.sidecarPath + '/volumeMounts/{{ $logMountIndex }}/readOnly', value: false}])
            + (has(variables.sidecar.securityContext) ? [] :
              [JSONPatch{op: 'add', path: variables.sidecarPath + '/securityContext', value: {}}])
            + (variables.sidecarUser < 0 ? [] :
              [JSONPatch{op: 'add', path: variables.sidecarPath + '/securityContext/runAsUser', value: variables.sidecarUser}])

            // With pod-level resources, the containers' requests may not exceed the pod's, which the sidecar then shares.
            + (variables.hasPodResources || !has(variables.sidecar.resources)
              ? [JSONPatch{op: 'add', path: variables.sidecarPath + '/resources', value: {}}] : [])
            + (variables.hasPodResources || !variables.hasCpuLimits ? [] :
              [JSONPatch{op: 'add', path: variables.sidecarPath + '/resources/limits', value: variables.resourceLimits}])
            + (variables.hasPodResources || !variables.isGuaranteed ? [] :
              [JSONPatch{op: 'add', path: variables.sidecarPath + '/resources/requests', value: variables.resourceLimits}])

            + (has(object.spec.volumes) ? [] : [JSONPatch{op: 'add', path: '/spec/volumes', value: []}])
            + variables.volumes.map(v, JSONPatch{op: 'add', path: '/spec/volumes/-', value: v})
            + (has(object.spec.imagePullSecrets) ? [] : [JSONPatch{op: 'add', path: '/spec/imagePullSecrets', value: []}])
            + variables.pullSecretNames.filter(n, !object.spec.?imagePullSecrets.orValue([]).exists(s, s.?name.orValue('') == n))
              .map(n, JSONPatch{op: 'add', path: '/spec/imagePullSecrets/-', value: {'name': n}})
            {{- if ge (int .Values.sidecar.lingerSeconds) 30 }}

            // The default grace period is shorter than the linger.
            + (object.spec.?terminationGracePeriodSeconds.orValue(30) != 30 ? [] :
              [JSONPatch{op: 'add', path: '/spec/terminationGracePeriodSeconds', value: {{ include "gc-exporter.gracePeriodSeconds" . }}}])
            {{- end }}

            // The mount is added even without flags, so that the pod's owner can set those.
            + (variables.jvmIndex < 0 ? [] :
              (has(variables.jvm.volumeMounts) ? [] : [JSONPatch{op: 'add', path: variables.jvmPath + '/volumeMounts', value: []}])
              + [JSONPatch{op: 'add', path: variables.jvmPath + '/volumeMounts/-', value: variables.jvmMount}])

            // A literal value is extended in place. A valueFrom is referenced by a later entry of the same name.
            + (variables.noFlagsReason != '' ? [] :
              size(variables.entries) > 0 && !has(variables.lastEntry.valueFrom)
              ? [JSONPatch{
                  op: 'add',
                  path: variables.jvmPath + '/env/'
                    + string(variables.jvm.env.map(e, string(e.name)).lastIndexOf(variables.variableName)) + '/value',
                  value: variables.newValue}]
              : (has(variables.jvm.env) ? [] : [JSONPatch{op: 'add', path: variables.jvmPath + '/env', value: []}])
                + [JSONPatch{
                  op: 'add',
                  path: variables.jvmPath + '/env/-',
                  value: {'name': dyn(variables.variableName), 'value': dyn(variables.newValue)}}])
          )
---
apiVersion: {{ include "gc-exporter.policyApiVersion" . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ include "gc-exporter.policyName" . }}
  labels:
    {{- include "gc-exporter.labels" . | nindent 4 }}
spec:
  policyName: {{ include "gc-exporter.policyName" . }}
  {{- with .Values.image.pullSecrets }}
  # In a namespace without this Secret, the pod would wait for the sidecar's image forever. The policy is skipped there.
  paramRef: {name: {{ first . | quote }}, parameterNotFoundAction: Allow}
  {{- end }}
{{- end }}
