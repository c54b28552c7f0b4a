# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
# The JVMs have only the series that their case needs, so GcPauseHistogramMissing is excluded.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: GcSparkExecutorOutlier compares an executor with its own application
    interval: 1m
    input_series:
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="skewed", spark_role="executor", spark_exec_id="1"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="skewed", spark_role="executor", spark_exec_id="2"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="skewed", spark_role="executor", spark_exec_id="3"}', values: 0+5x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="skewed", spark_role="driver"}', values: 0+5x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="even", spark_role="executor", spark_exec_id="1"}', values: 0+4x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="even", spark_role="executor", spark_exec_id="2"}', values: 0+5x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="idle", spark_role="executor", spark_exec_id="1"}', values: 0x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="idle", spark_role="executor", spark_exec_id="2"}', values: 0x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="idle", spark_role="executor", spark_exec_id="3"}', values: 0+1x20}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing", alertname!="GcPauseHistogramMissing"}[1d]))
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="GcSparkExecutorOutlier", spark_app_selector="skewed", spark_role="executor", spark_exec_id="3"}'
            value: 1

  - name: the Spark rules work for the pattern {app}/{executor}
    interval: 1m
    input_series:
      - {series: 'gclog_pause_phase_seconds_sum{app="app-1", executor="0"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="app-1", executor="1"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="app-1", executor="2"}', values: 0+5x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="app-1", executor="driver"}', values: 0+5x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="app-2", executor="0"}', values: 0+5x20}
      - {series: 'gclog_jvm_starts_total{app="app-1", executor="0"}', values: 1x20}
      - {series: 'gclog_jvm_starts_total{app="app-1", executor="1"}', values: 1x20}
      - {series: 'gclog_jvm_starts_total{app="not_spark"}', values: 1x20}
      - {series: 'gclog_pause_seconds_bucket{app="app-1", executor="0", le="0.1"}', values: 0+10x20}
      - {series: 'gclog_pause_seconds_bucket{app="app-1", executor="0", le="+Inf"}', values: 0+10x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcSparkExecutorOutlier", app="app-1", executor="2"}', value: 1}
      - expr: spark_app:gclog_executors:count + 0
        eval_time: 20m
        exp_samples: [{labels: '{app="app-1"}', value: 2}]
      - expr: round(1000 * spark_app:gclog_pause_seconds:p99_5m)
        eval_time: 20m
        exp_samples: [{labels: '{app="app-1"}', value: 99}]

  - name: ended executors are not in an application's median or count
    interval: 1m
    input_series:
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="a", spark_role="executor", jvm="1"}', values: 0+4.5x20}
      - {series: 'gclog_jvm_starts_total{spark_app_selector="a", spark_role="executor", jvm="1"}', values: 1x20}
      - {series: 'gclog_jvm_running{spark_app_selector="a", spark_role="executor", jvm="1"}', values: 1x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="a", spark_role="executor", jvm="2"}', values: 9x20}
      - {series: 'gclog_jvm_starts_total{spark_app_selector="a", spark_role="executor", jvm="2"}', values: 1x20}
      - {series: 'gclog_jvm_running{spark_app_selector="a", spark_role="executor", jvm="2"}', values: 0x20}
      - {series: 'gclog_pause_phase_seconds_sum{spark_app_selector="a", spark_role="executor", jvm="3"}', values: 9x20}
      - {series: 'gclog_jvm_starts_total{spark_app_selector="a", spark_role="executor", jvm="3"}', values: 1x20}
      - {series: 'gclog_jvm_running{spark_app_selector="a", spark_role="executor", jvm="3"}', values: 0x20}
    promql_expr_test:
      - {expr: *fired, eval_time: 20m, exp_samples: []}
      - expr: round(1000 * spark_app:gclog_paused:median_ratio_5m)
        eval_time: 20m
        exp_samples: [{labels: '{spark_app_selector="a"}', value: 75}]
      - expr: spark_app:gclog_executors:count + 0
        eval_time: 20m
        exp_samples: [{labels: '{spark_app_selector="a"}', value: 1}]

  - name: a description names the pod, namespace, Spark application and executor
    interval: 1m
    input_series:
      - series: >-
          gclog_recent_max_pause_seconds{jvm="main", instance="10.0.0.7:10142", namespace="data", pod="etl-exec-3",
          spark_app_name="etl", spark_exec_id="3"}
        values: 8x3
      - {series: 'gclog_recent_max_pause_seconds{jvm="gc.log", instance="host:10142", app="app-1", executor="0"}', values: 8x3}
    alert_rule_test:
      - alertname: GcPauseVeryLong
        eval_time: 2m
        exp_alerts:
          - exp_labels:
              {severity: warning, jvm: main, instance: "10.0.0.7:10142", namespace: data, pod: etl-exec-3,
               spark_app_name: etl, spark_exec_id: "3"}
            exp_annotations:
              <<: &very_long
                summary: One GC pause was very long.
                runbook: docs/alerts.md#gcpauseverylong
                runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpauseverylong
              description: "JVM main in pod etl-exec-3, namespace data, Spark application etl, executor 3: a pause took 8s."
          - exp_labels: {severity: warning, jvm: gc.log, instance: "host:10142", app: app-1, executor: "0"}
            exp_annotations:
              <<: *very_long
              description: "JVM gc.log on host:10142, Spark application app-1, executor 0: a pause took 8s."
