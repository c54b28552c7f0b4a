# Rendered from helm/gc-exporter by tests/cluster/render-plain. docs/kubernetes.md says how to use it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gc-exporter-node
  labels:
    app.kubernetes.io/name: gc-exporter
    app.kubernetes.io/instance: "gc-exporter"
data:
  exporter.yaml: |
    state_dir: /var/lib/gc-exporter
    detail: full
    # The kubelet logs a container's restarts to 0.log, 1.log and so on. %p makes them runs of one target.
    sources:
      - log: /var/log/pods/{namespace}_{pod}_*/{container}/%p.log
        name: "{namespace}/{pod}/{container}"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gc-exporter-node
  labels:
    app.kubernetes.io/name: gc-exporter
    app.kubernetes.io/instance: "gc-exporter"
spec:
  selector:
    matchLabels:
      gc-exporter/node: gc-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: gc-exporter
        app.kubernetes.io/name: gc-exporter
        gc-exporter/node: gc-exporter
      annotations:
        checksum/config: 3025e487678971bea1daabeeee179fff830b1b3f25b76b1c18d4568d71742573
        prometheus.io/port: "10142"
        prometheus.io/scrape: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      initContainers:
        - name: chown
          image: busybox:1.37
          imagePullPolicy: IfNotPresent
          command: [chown, "65532", /state]
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          volumeMounts:
            - {name: state, mountPath: /state}
      containers:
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
            runAsGroup: 0
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          readinessProbe:
            httpGet: {path: /-/ready, port: gc-metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: gc-metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          volumeMounts:
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: config, mountPath: /etc/gc-exporter, readOnly: true}
            - {name: state, mountPath: /var/lib/gc-exporter}
      volumes:
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: Directory}
        - name: config
          configMap: {name: gc-exporter-node}
        - name: state
          hostPath:
            path: /var/lib/gc-exporter/default_gc-exporter
            type: DirectoryOrCreate
