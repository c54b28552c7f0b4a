# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
# promtool 2.42 has no syntax for native histograms. Schema -53 is a classic histogram after conversion to NHCB.
rule_files: [../../../../deploy/prometheus/rules.yaml]
tests:
  - name: native and converted histograms raise the alerts of classic ones, and none for lack of buckets
    interval: 1m
    input_series:
      # With schema 0, bucket 1 is the interval from 1 s to 2 s.
      - {series: 'gclog_pause_seconds{jvm="slow_before_scrape"}', values: '_x10 {{schema:0 count:3 sum:4 offset:1 buckets:[3]}}x10'}
      - {series: 'gclog_pause_phase_seconds_count{jvm="slow_before_scrape"}', values: _x10 3x10}
      - {series: 'gclog_jvm_starts_total{jvm="slow_before_scrape"}', values: _x10 1x10}
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="slow_before_scrape"}', values: _x10 580x10}
      - {series: 'gclog_pause_seconds{jvm="old_log"}', values: '_x10 {{schema:0 count:3 sum:4 offset:1 buckets:[3]}}x10'}
      - {series: 'gclog_pause_phase_seconds_count{jvm="old_log"}', values: _x10 3x10}
      - {series: 'gclog_jvm_starts_total{jvm="old_log"}', values: _x10 1x10}
      - {series: 'gclog_counters_start_timestamp_seconds{jvm="old_log"}', values: _x10 -86400x10}
      - series: gclog_time_to_safepoint_seconds{jvm="compact_nhcb"}
        values: &unbounded '{{schema:-53 count:1 sum:0.001 buckets:[1]}}+{{schema:-53 count:9 sum:0.001 buckets:[9]}}x20'
      - {series: 'gclog_allocation_stall_seconds{jvm="compact_nhcb"}', values: *unbounded}
      - series: gclog_pause_seconds{app="a", executor="0"}
        values: '_x17 {{schema:0 count:3 sum:4 offset:1 buckets:[3]}} stale'
      - {series: 'gclog_counters_start_timestamp_seconds{app="a", executor="0"}', values: _x17 1000 stale}
    promql_expr_test:
      # The application's only executor was scraped once and then deleted.
      - expr: ceil(spark_app:gclog_pause_seconds:p99_5m)
        eval_time: 20m
        exp_samples: [{labels: '{app="a"}', value: 2}]
      - expr: group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcPauseP99High", jvm="slow_before_scrape"}', value: 1}
