# Rendered from helm/gc-exporter by tests/cluster/render-plain. docs/kubernetes.md says how to use it.
# For Kubeflow's Spark Operator, in a version that has `template`. Apply configmap.yaml first.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: your-job
spec:
  type: Scala
  mode: cluster
  sparkVersion: 4.3.0
  image: localhost/your-spark
  mainClass: YourJob
  mainApplicationFile: local:///opt/your-job.jar
  sparkConf:
    spark.driver.defaultJavaOptions: -Xlog:gc*,safepoint:file=/var/log/gc/gc.log:time,uptime,level,tags:filecount=3,filesize=10m
    spark.executor.defaultJavaOptions: -Xlog:gc*,safepoint:file=/var/log/gc/gc.log:time,uptime,level,tags:filecount=3,filesize=10m
    spark.kubernetes.executor.terminationGracePeriodSeconds: 60s
  driver:
    # The service account that the operator's chart creates, if its release is called spark-operator.
    serviceAccount: spark-operator-spark
    template:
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
          - name: spark-kubernetes-driver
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
  executor:
    instances: 2
    template:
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
