# Rendered from helm/gc-exporter by tests/cluster/render-plain. docs/kubernetes.md says how to use it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-gc-exporter
  labels:
    app.kubernetes.io/name: gc-exporter
    app.kubernetes.io/instance: "app"
data:
  exporter.yaml: |
    state_dir: /var/lib/gc-exporter
    linger: 45s
    detail: full
    sources:
      - log: /var/log/gc/gc.log
        name: main
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels:
        app: app
        gc-exporter/sidecar: app-gc-exporter
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: gc-log,gc-exporter-state
        prometheus.io/port: "10142"
        prometheus.io/scrape: "true"
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: app
          image: localhost/your-app
          env:
            # Unlike JAVA_TOOL_OPTIONS, this does not make jcmd write to the same log.
            - name: JDK_JAVA_OPTIONS
              value: -Xlog:gc*,safepoint:file=/var/log/gc/gc.log:time,uptime,level,tags:filecount=3,filesize=10m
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
          configMap: {name: app-gc-exporter, optional: true}
