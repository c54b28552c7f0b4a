{{- $gc := index .Subcharts "gc-exporter" -}}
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
    {{- range list "driver" "executor" }}
    {{- include "gc-exporter.sparkConf" (list $gc .) | nindent 4 }}
    {{- end }}
  driver:
    # The service account that the operator's chart creates, if its release is called spark-operator.
    serviceAccount: spark-operator-spark
    template:
      {{- include "gc-exporter.sparkPod" (list $gc "driver") | nindent 6 }}
  executor:
    instances: 2
    template:
      {{- include "gc-exporter.sparkPod" (list $gc "executor") | nindent 6 }}
