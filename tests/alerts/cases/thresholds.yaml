# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: a second copy of a threshold or a median silences nothing
    interval: 1m
    input_series:
      - {series: 'gclog:threshold:long_pause_seconds{cluster="federated"}', values: 60x20}
      - {series: 'gclog:threshold:backlog_bytes{cluster="federated"}', values: 10000000x20}
      - {series: 'gclog:threshold:outlier_factor{cluster="federated"}', values: 3x20}
      - {series: 'spark_app:gclog_paused:median_ratio_5m{cluster="federated", app="a"}', values: 0.02x20}
      - {series: 'gclog_recent_max_pause_seconds{jvm="slow"}', values: 8x20}
      - {series: 'gclog_recent_max_pause_seconds{jvm="strict"}', values: 2x20}
      - {series: 'gclog_alert_threshold{jvm="strict", name="long_pause_seconds"}', values: 1x20}
      - {series: 'gclog_alert_threshold{jvm="strict", name="long_pause_seconds", cluster="federated"}', values: 1x20}
      - {series: 'gclog_exporter_backlog_bytes{instance="behind"}', values: 50000000x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="a", executor="0"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="a", executor="1"}', values: 0+1x20}
      - {series: 'gclog_pause_phase_seconds_sum{app="a", executor="2"}', values: 0+5x20}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcPauseVeryLong", jvm="slow"}', value: 1}
          - {labels: '{alertname="GcPauseVeryLong", jvm="strict"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", instance="behind", reason="backlog"}', value: 1}
          - {labels: '{alertname="GcSparkExecutorOutlier", app="a", executor="2"}', value: 1}

  - name: a source's threshold applies after its last scrape, and beside a target label called name
    interval: 1m
    input_series:
      - {series: 'gclog_recent_max_pause_seconds{jvm="deleted_batch"}', values: 0 8 stale}
      - {series: 'gclog_alert_threshold{jvm="deleted_batch", name="long_pause_seconds"}', values: 30 30 stale}
      - {series: 'gclog_recent_max_pause_seconds{jvm="strict", name="zookeeper"}', values: 2x10}
      - {series: 'gclog_alert_threshold{jvm="strict", name="zookeeper", exported_name="long_pause_seconds"}', values: 1x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GcPauseVeryLong", jvm="strict", name="zookeeper"}', value: 1}
