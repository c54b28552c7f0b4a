# For a Prometheus without the Operator: the same targets and labels as the chart's PodMonitors.
scrape_configs:
  - job_name: gc-exporter
    scrape_interval: 30s # below the sidecar's linger
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_labelpresent_gc_exporter_sidecar, __meta_kubernetes_pod_container_port_name]
        regex: true;gc-metrics
      # Do not drop pods that are terminating or not ready: they hold the last pauses.
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Succeeded|Failed}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_container_name], target_label: container}
      - action: labelmap
        regex: __meta_kubernetes_pod_label_(spark_role|spark_app_selector|spark_app_name|spark_exec_id)

  - job_name: gc-exporter-node
    scrape_interval: 30s
    honor_labels: true # the JVM's namespace, pod and container override the exporter's
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_labelpresent_gc_exporter_node, __meta_kubernetes_pod_container_port_name]
        regex: true;gc-metrics
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Succeeded|Failed}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {source_labels: [__meta_kubernetes_pod_container_name], target_label: container}
      # The pod's address changes with every rollout, and would start new series.
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
