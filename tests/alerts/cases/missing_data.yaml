# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: GcLogSilent fires only for a log that was busy
    interval: 1m
    input_series:
      - {series: 'gclog_last_event_timestamp_seconds{jvm="stopped"}', values: 0+60x30 1800x29}
      - {series: 'gclog_pause_phase_seconds_count{jvm="stopped", kind="young"}', values: 0+10x30 300x29}
      - {series: 'gclog_last_event_timestamp_seconds{jvm="busy"}', values: 0+60x60}
      - {series: 'gclog_pause_phase_seconds_count{jvm="busy", kind="young"}', values: 0+10x60}
      - {series: 'gclog_last_event_timestamp_seconds{jvm="idle"}', values: 0x29 1800x30}
      - {series: 'gclog_pause_phase_seconds_count{jvm="idle", kind="young"}', values: 0x29 1x30}
      - {series: 'gclog_last_event_timestamp_seconds{jvm="long_dead"}', values: _x30 0x30}
      - {series: 'gclog_pause_phase_seconds_count{jvm="long_dead", kind="young"}', values: _x30 9000x30}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="GcLogSilent", jvm="stopped"}', value: 1}

  - name: GcExporterBlind fires after 10 minutes with its reason
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_source_files{source="mistyped"}', values: 0x20}
      - {series: 'gclog_exporter_source_files{source="starting"}', values: 0x3 1x16}
      - {series: 'gclog_exporter_unreadable_files{instance="forbidden"}', values: 2x20}
      - {series: 'gclog_exporter_unreadable_files{instance="fine"}', values: 0x20}
      - {series: 'gclog_exporter_backlog_bytes{instance="behind"}', values: 50000000x20}
      - {series: 'gclog_exporter_backlog_bytes{instance="catching_up"}', values: 50000000 900x19}
      - {series: 'gclog_exporter_snapshot_age_seconds{instance="hung_mount"}', values: 0+60x20}
      - {series: 'gclog_exporter_snapshot_age_seconds{instance="slow_mount"}', values: 0 0 70 130 2x16}
      - {series: 'gclog_exporter_errors_total{instance="no_space", kind="disk_full"}', values: 0 1x19}
      - {series: 'gclog_exporter_errors_total{instance="fine", kind="unauthorized"}', values: 0 1x19}
      - {series: 'gclog_log_shows{jvm="plain_zgc", what="pauses"}', values: 0x20}
      - {series: 'gclog_log_shows{jvm="plain_g1", what="pauses"}', values: 1x20}
      - {series: 'gclog_log_shows{jvm="plain_g1", what="safepoints"}', values: 0x20}
      - {series: 'gclog_unrecognized_lines_total{jvm="unrecognized"}', values: 0 1x19}
      - {series: 'gclog_missed_collections_total{jvm="lossy"}', values: 0 1x19}
      - {series: 'gclog_unrecognized_lines_total{jvm="history_and_failed_scrape"}', values: _ 5 5 stale 5x16}
      - {series: 'gclog_missed_collections_total{jvm="history_and_failed_scrape"}', values: _ 5 5 stale 5x16}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterBlind", source="mistyped", reason="no_log"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", instance="forbidden", reason="unreadable_files"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", instance="behind", reason="backlog"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", instance="hung_mount", reason="stale_snapshot"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", instance="no_space", reason="disk_full"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", jvm="plain_zgc", reason="pauses_not_logged"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", jvm="unrecognized", reason="unrecognized_lines"}', value: 1}
          - {labels: '{alertname="GcExporterBlind", jvm="lossy", reason="missed_collections"}', value: 1}

  - name: GcExporterDown ignores other programs and one failed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="pods", instance="crashed"}', values: 1 1 0x18}
      - {series: 'gclog_exporter_build_info{job="pods", instance="crashed"}', values: 1 1 stale}
      - {series: 'up{job="gc-exporter", instance="never_started"}', values: 0x20}
      - {series: 'up{job="gc-exporter", instance="failed_scrape"}', values: 1 1 0 1x17}
      - {series: 'up{job="gc-exporter", instance="finished"}', values: 1 1 0 stale}
      - {series: 'up{job="pods", instance="another_program"}', values: 0x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterDown", job="pods", instance="crashed"}', value: 1}
          - {labels: '{alertname="GcExporterDown", job="gc-exporter", instance="never_started"}', value: 1}

  - name: GcExporterRestartUnsafe fires after 10 minutes with its reason
    interval: 1m
    input_series:
      - {series: 'gclog_exporter_config_last_reload_successful{instance="unrepaired"}', values: 1 0x19}
      - {series: 'gclog_exporter_state_last_save_successful{instance="unrepaired"}', values: 1 0x19}
      - {series: 'gclog_exporter_config_last_reload_successful{instance="repaired"}', values: 1 0 0 1x17}
      - {series: 'gclog_exporter_state_last_save_successful{instance="repaired"}', values: 1 0 0 1x17}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcExporterRestartUnsafe", instance="unrepaired", reason="bad_configuration"}', value: 1}
          - {labels: '{alertname="GcExporterRestartUnsafe", instance="unrepaired", reason="state_not_saved"}', value: 1}

  - name: GcPauseHistogramMissing fires when other series arrive without the histogram
    interval: 1m
    input_series:
      - {series: 'gclog_jvm_starts_total{jvm="dropped_by_remote_write"}', values: 1x10}
      - {series: 'gclog_jvm_starts_total{jvm="classic"}', values: 1x10}
      - {series: 'gclog_pause_seconds_bucket{jvm="classic", le="+Inf"}', values: _ 0 0 stale 0x6}
      - {series: 'gclog_jvm_starts_total{jvm="ended"}', values: 1x10}
      - {series: 'gclog_jvm_running{jvm="ended"}', values: 0x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GcPauseHistogramMissing", jvm="dropped_by_remote_write"}', value: 1}
