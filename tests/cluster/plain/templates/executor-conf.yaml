{{ include "gc-exporter.sparkConf" (list (index .Subcharts "gc-exporter") "executor") }}
spark.kubernetes.executor.podTemplateFile: executor-pod.yaml
