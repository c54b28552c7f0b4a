# Rendered from helm/gc-exporter by tests/cluster/render-plain. docs/kubernetes.md says how to use it.
apiVersion: v1
kind: Pod
metadata:
  labels:
    gc-exporter/sidecar: gc-exporter
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: gc-log,gc-exporter-state
    prometheus.io/port: "10142"
    prometheus.io/scrape: "true"
spec:
  terminationGracePeriodSeconds: 60
  containers:
    - name: spark-kubernetes-executor
      volumeMounts:
        - {name: gc-log, mountPath: /var/log/gc}
  initContainers:
    - name: gc-exporter
      image: localhost/gc-exporter:0.1.0
      imagePullPolicy: IfNotPresent
      args:
        - --config=/etc/gc-exporter/exporter.yaml
        - --web.listen-address=:10142
      ports:
        - {name: gc-metrics, containerPort: 10142}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      resources:
        limits:
          memory: 64Mi
        requests:
          cpu: 5m
          memory: 16Mi
      restartPolicy: Always
      env:
        # The kubelet starts the JVM only once it has seen the sidecar run, so the sidecar must not exit at an error.
        - {name: GC_EXPORTER_RETRY_START, value: "true"}
      volumeMounts:
        - {name: gc-log, mountPath: /var/log/gc, readOnly: true}
        - {name: gc-exporter-config, mountPath: /etc/gc-exporter, readOnly: true}
        - {name: gc-exporter-state, mountPath: /var/lib/gc-exporter}
  volumes:
    - {name: gc-log, emptyDir: {}}
    - {name: gc-exporter-state, emptyDir: {}}
    - name: gc-exporter-config
      configMap: {name: gc-exporter, optional: true}
