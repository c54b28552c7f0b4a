# For cluster mode only: elsewhere the driver has no /var/log/gc, and its JVM would not start.
{{ include "gc-exporter.sparkConf" (list (index .Subcharts "gc-exporter") "driver") }}
spark.kubernetes.driver.podTemplateFile: driver-pod.yaml
