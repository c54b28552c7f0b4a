# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
# The JVMs have only the series that their case needs, so GcPauseHistogramMissing is excluded.
# Time starts at 0, so an old log's counters started at a negative time.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: events before the first scrape count if the counters started inside the window
    interval: 1m
    input_series:
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="new"}', values: _x20 1170x10}
      - {series: 'gclog_jvm_starts_total{jvm="new"}', values: _x20 1x10}
      - {series: 'gclog_pause_phase_seconds_count{jvm="new", kind="full"}', values: _x20 30 37x9}
      - {series: 'gclog_pause_phase_seconds_sum{jvm="new", kind="full"}', values: _x20 9 15x9}
      - {series: 'gclog_pause_seconds_bucket{jvm="new", le="0.5"}', values: _x20 20 27x9}
      - {series: 'gclog_pause_seconds_bucket{jvm="new", le="1"}', values: _x20 30 37x9}
      - {series: 'gclog_pause_seconds_bucket{jvm="new", le="+Inf"}', values: _x20 30 37x9}
      - {series: 'gclog_collections_total{jvm="new", kind="full", cause="ergonomics"}', values: _x20 3x10}
      - {series: 'gclog_explicit_gc_total{jvm="new", cause="system_gc"}', values: _x20 3x10}
      - {series: 'gclog_failures_total{jvm="new", reason="degenerated"}', values: _x20 1x10}
      - {series: 'gclog_allocation_stall_seconds_count{jvm="new"}', values: _x20 1x10}
      - {series: 'gclog_allocation_stall_seconds_sum{jvm="new"}', values: _x20 0.5x10}

      - {series: 'gclog_counters_start_timestamp_seconds{jvm="old_log"}', values: _x20 -86400x10}
      - {series: 'gclog_jvm_starts_total{jvm="old_log"}', values: _x20 1x10}
      - {series: 'gclog_pause_phase_seconds_count{jvm="old_log", kind="full"}', values: _x20 30x10}
      - {series: 'gclog_pause_phase_seconds_sum{jvm="old_log", kind="full"}', values: _x20 900x10}
      - {series: 'gclog_pause_seconds_bucket{jvm="old_log", le="0.5"}', values: _x20 0x10}
      - {series: 'gclog_pause_seconds_bucket{jvm="old_log", le="1"}', values: _x20 30x10}
      - {series: 'gclog_pause_seconds_bucket{jvm="old_log", le="+Inf"}', values: _x20 30x10}
      - {series: 'gclog_collections_total{jvm="old_log", kind="full", cause="ergonomics"}', values: _x20 30x10}
      - {series: 'gclog_explicit_gc_total{jvm="old_log", cause="system_gc"}', values: _x20 30x10}
      - {series: 'gclog_failures_total{jvm="old_log", reason="heap_exhausted"}', values: _x20 9x10}
      - {series: 'gclog_jvm_exits_total{jvm="old_log", reason="heap_exhausted"}', values: _x20 1x10}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing", alertname!="GcPauseHistogramMissing"}[1d]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcPauseP99High", jvm="new"}', value: 1}
          - {labels: '{alertname="GcFullRepeated", jvm="new"}', value: 1}
          - {labels: '{alertname="GcExplicitRepeated", jvm="new", cause="system_gc"}', value: 1}
          - {labels: '{alertname="GcCollectorFailure", jvm="new", reason="degenerated"}', value: 1}
          - {labels: '{alertname="GcAllocationStalls", jvm="new"}', value: 1}
      - expr: gclog:pauses:count_5m + 0
        eval_time: 22m
        exp_samples: [{labels: '{jvm="new"}', value: 37}, {labels: '{jvm="old_log"}', value: 0}]
      # 15 s of pauses in the JVM's first 150 s.
      - expr: round(100 * gclog:paused:ratio_5m)
        eval_time: 22m
        exp_samples: [{labels: '{jvm="new"}', value: 10}, {labels: '{jvm="old_log"}', value: 0}]

  - name: a JVM that was scraped once keeps its pause count after its pod is deleted
    interval: 1m
    input_series:
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="short"}', values: _x10 580 stale}
      - {series: 'gclog_pause_phase_seconds_count{jvm="short", kind="young"}', values: _x10 12 stale}
    promql_expr_test:
      - expr: gclog:pauses:count_5m + 0
        eval_time: 13m
        exp_samples: [{labels: '{jvm="short"}', value: 12}]

  - name: after a counter reset only the new values count
    interval: 1m
    input_series:
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="replaced_pod"}', values: -86400x9 570x10}
      - {series: 'gclog_collections_total{jvm="replaced_pod", kind="full", cause="ergonomics"}', values: 2x9 3x10}
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="state_lost"}', values: -86400x9 570x10}
      - {series: 'gclog_collections_total{jvm="state_lost", kind="full", cause="ergonomics"}', values: 40x9 stale}
      # The first sample after the reset is missing, so the value from before it is still the latest.
      - {series: 'gclog_failures_total{jvm="state_lost", reason="heap_exhausted"}', values: 40x9 _ 0x9}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcFullRepeated", jvm="replaced_pod"}', value: 1}

  - name: GcHeapExhausted fires for a running JVM and for one that died before its first scrape
    interval: 1m
    input_series:
      - {series: 'gclog_failures_total{jvm="running", reason="heap_exhausted"}', values: 0x5 2x14}
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="died_before_scrape"}', values: _x10 580 stale}
      - {series: 'gclog_jvm_running{jvm="died_before_scrape"}', values: _x10 0 stale}
      - {series: 'gclog_failures_total{jvm="died_before_scrape", reason="heap_exhausted"}', values: _x10 4 stale}
      - {series: 'gclog_failures_total{jvm="died_before_scrape", reason="evacuation_failure"}', values: _x10 7 stale}
      - {series: 'gclog_jvm_exits_total{jvm="died_before_scrape", reason="heap_exhausted"}', values: _x10 1 stale}
      - {series: 'gclog_jvm_exits_total{jvm="exit_reason_only", reason="heap_exhausted"}', values: 0x5 1x14}
      - {series: 'gclog_jvm_exits_total{jvm="clean_exit", reason="clean_exit"}', values: 0x5 1x14}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcHeapExhausted", jvm="running"}', value: 1}
          - {labels: '{alertname="GcHeapExhausted", jvm="died_before_scrape"}', value: 1}
          - {labels: '{alertname="GcHeapExhausted", jvm="exit_reason_only"}', value: 1}

  - name: GcJvmFrozen fires for a kill in a long pause while up remains, as under the DaemonSet
    interval: 30s
    input_series:
      - {series: 'up{job="node"}', values: 1x40}
      - {series: 'gclog_current_pause_seconds{job="node", jvm="frozen"}', values: 0x9 10+30x5}
      - {series: 'gclog_current_pause_seconds{job="node", jvm="killed"}', values: 0x9 12 0x9 stale}
      - {series: 'gclog_jvm_exits_total{job="node", jvm="killed", reason="in_pause"}', values: 0x10 1x9 stale}
      - {series: 'gclog_current_pause_seconds{job="node", jvm="series_vanished"}', values: 0x9 12 stale}
      # The exporter notices an exit about 1 s late, so a scrape can show a short pause as 1.2 s old.
      - {series: 'gclog_current_pause_seconds{job="node", jvm="killed_in_short_pause"}', values: 0x9 1.2 0x9 stale}
      - {series: 'gclog_jvm_exits_total{job="node", jvm="killed_in_short_pause", reason="in_pause"}', values: 0x10 1x9 stale}
      - {series: 'gclog_current_pause_seconds{job="node", jvm="long_pause_earlier"}', values: 0 0 12 0x17}
      - {series: 'gclog_jvm_exits_total{job="node", jvm="long_pause_earlier", reason="in_pause"}', values: 0x10 1x9}
      - {series: 'gclog_current_pause_seconds{job="node", jvm="long_pause_after_restart"}', values: 0x13 12 0x9}
      - {series: 'gclog_jvm_exits_total{job="node", jvm="long_pause_after_restart", reason="in_pause"}', values: 0x10 1x13}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcJvmFrozen", job="node", jvm="frozen"}', value: 1}
          - {labels: '{alertname="GcJvmFrozen", job="node", jvm="killed"}', value: 1}
          - {labels: '{alertname="GcJvmFrozen", job="node", jvm="series_vanished"}', value: 1}

  - name: GcJvmFrozen ignores a pod deleted in an ordinary pause, and failed scrapes
    interval: 1m
    input_series:
      - {series: 'gclog_current_pause_seconds{instance="killed"}', values: 0 0 7 stale}
      - {series: 'up{instance="killed"}', values: 1 1 1 0 stale}
      - {series: 'gclog_current_pause_seconds{instance="deleted"}', values: 0 0 1.5 stale}
      - {series: 'up{instance="deleted"}', values: 1 1 1 stale}
      - {series: 'gclog_current_pause_seconds{instance="finished"}', values: 0 7 0 stale}
      - {series: 'up{instance="finished"}', values: 1 1 1 stale}
      - {series: 'gclog_current_pause_seconds{instance="failed_scrapes"}', values: 0 0 7 stale _ _ 0x6}
      - {series: 'up{instance="failed_scrapes"}', values: 1 1 1 0 0 0 1x6}
    promql_expr_test:
      - expr: *fired
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GcJvmFrozen", instance="killed"}', value: 1}
