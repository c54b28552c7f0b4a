# Series that arrive over OTLP: there is no `up`, and they get no stale marker when the exporter stops.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: GcExporterDown fires if pushes stop without a final one
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_otlp_active{instance="killed"}', values: 1 1}
      - {series: 'gclog_exporter_otlp_active{instance="exited"}', values: 1 1 0}
      - {series: 'gclog_exporter_otlp_active{instance="pushing"}', values: 1x20}
      - {series: 'gclog_exporter_otlp_active{instance="short_outage"}', values: 1 1 _x4 1x15}
      - {series: 'gclog_exporter_otlp_active{instance="scraped_and_deleted"}', values: 1 1 stale}
      - {series: 'up{instance="scraped_and_deleted"}', values: 1 1 stale}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterDown", instance="killed"}', value: 1}

  - name: GcExporterPushFailing fires after 10 minutes, and not for settings that start no push
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_otlp_active{instance="rejected"}', values: 1x20}
      - {series: 'gclog_exporter_otlp_last_push_successful{instance="rejected"}', values: 1 0x19}
      - {series: 'gclog_exporter_otlp_active{instance="recovered"}', values: 1x20}
      - {series: 'gclog_exporter_otlp_last_push_successful{instance="recovered"}', values: 1 0x5 1x14}
      - {series: 'gclog_exporter_otlp_last_push_successful{instance="grpc_variable"}', values: 0x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterPushFailing", instance="rejected"}', value: 1}

  - name: Stopped pushes are not taken for a JVM that was killed in a pause
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_otlp_active{instance="cut_off"}', values: 1 1}
      - {series: 'gclog_current_pause_seconds{instance="cut_off", jvm="main"}', values: 0 8}
      - {series: 'gclog_exporter_otlp_active{instance="node"}', values: 1x20}
      - {series: 'gclog_current_pause_seconds{instance="node", jvm="killed"}', values: 0 8 stale}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterDown", instance="cut_off"}', value: 1}
          - {labels: '{alertname="GcJvmFrozen", instance="node", jvm="killed"}', value: 1}

  - name: A final push ends the alerts for running JVMs, and stopped pushes do not
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_otlp_active{instance="exited"}', values: 1 0}
      - {series: 'gclog_jvm_running{instance="exited", jvm="main"}', values: 1 1}
      - {series: 'gclog_failures_total{instance="exited", jvm="main", reason="degenerated"}', values: 0 3}
      - {series: 'gclog_exporter_otlp_active{instance="cut_off"}', values: 1 1}
      - {series: 'gclog_jvm_running{instance="cut_off", jvm="main"}', values: 1 1}
      - {series: 'gclog_failures_total{instance="cut_off", jvm="main", reason="degenerated"}', values: 0 3}
    promql_expr_test:
      - expr: group by (instance) (last_over_time(ALERTS{alertname="GcCollectorFailure"}[1d]))
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="cut_off"}', value: 1}
      - expr: group by (instance) (ALERTS{alertname="GcCollectorFailure", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="cut_off"}', value: 1}

  - name: A final push with old labels neither ends the JVM nor fires GcExporterDown
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_otlp_active{instance="host", zone="old"}', values: 1 0}
      - {series: 'gclog_exporter_otlp_active{instance="host", zone="new"}', values: _ 1x20}
      - {series: 'gclog_jvm_running{instance="host", jvm="main", zone="new"}', values: _ 1x20}
    promql_expr_test:
      - {expr: 'last_over_time(gclog:jvm_ended[1d])', eval_time: 20m, exp_samples: []}
      - {expr: *fired, eval_time: 20m, exp_samples: []}

  - name: GcExporterBlind ignores the DaemonSet's source for a namespace without a pod on the node
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_source_files{source="/var/log/pods/jobs_{pod}_*/{container}/%p.log"}', values: 0x12}
      - {series: 'gclog_exporter_source_files{source="/var/log/gc/gc.log"}', values: 0x12}
    promql_expr_test:
      - expr: *fired
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GcExporterBlind", reason="no_log", source="/var/log/gc/gc.log"}', value: 1}
