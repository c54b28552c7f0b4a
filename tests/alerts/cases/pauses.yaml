# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
# The JVMs have only the series that their case needs, so GcPauseHistogramMissing is excluded.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: GcPauseP99High needs a second slow pause
    interval: 1m
    input_series:
      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow", le="0.5"}', values: 0x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow", le="1.5"}', values: 0x10 1x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow", le="+Inf"}', values: 0x10 1x19}
      - {series: 'gclog_pause_phase_seconds_count{jvm="one_slow", kind="full"}', values: 0x10 1x19}

      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow_of_eighty", le="0.5"}', values: 0+16x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow_of_eighty", le="1.5"}', values: 0+16x10 177+16x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="one_slow_of_eighty", le="+Inf"}', values: 0+16x10 177+16x19}
      - {series: 'gclog_pause_phase_seconds_count{jvm="one_slow_of_eighty", kind="young"}', values: 0+16x10 177+16x19}

      - {series: 'gclog_pause_seconds_bucket{jvm="at_the_threshold", le="0.35"}', values: 0x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="at_the_threshold", le="0.5"}', values: 0+50x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="at_the_threshold", le="+Inf"}', values: 0+50x30}
      - {series: 'gclog_pause_phase_seconds_count{jvm="at_the_threshold", kind="young"}', values: 0+50x30}

      - {series: 'gclog_pause_seconds_bucket{jvm="history_and_failed_scrape", le="0.5"}', values: _x5 0x9 stale 0x9}
      - {series: 'gclog_pause_seconds_bucket{jvm="history_and_failed_scrape", le="1.5"}', values: _x5 500x9 stale 500x9}
      - {series: 'gclog_pause_seconds_bucket{jvm="history_and_failed_scrape", le="+Inf"}', values: _x5 500x9 stale 500x9}
      - {series: 'gclog_pause_phase_seconds_count{jvm="history_and_failed_scrape", kind="young"}', values: _x5 500x9 stale 500x9}
      - {series: 'gclog_jvm_starts_total{jvm="history_and_failed_scrape"}', values: _x5 1x9 stale 1x9}

      - {series: 'gclog_pause_seconds_bucket{jvm="first_three_slow", le="0.5"}', values: 0x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="first_three_slow", le="1.5"}', values: 0x10 3x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="first_three_slow", le="+Inf"}', values: 0x10 3x19}
      - {series: 'gclog_pause_phase_seconds_count{jvm="first_three_slow", kind="young"}', values: _x11 3x19}
      - {series: 'gclog_jvm_starts_total{jvm="first_three_slow"}', values: 1x30}

      - {series: 'gclog_pause_seconds_bucket{jvm="three_slow_of_twenty", le="0.5"}', values: 0x10 17x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="three_slow_of_twenty", le="1.5"}', values: 0x10 20x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="three_slow_of_twenty", le="+Inf"}', values: 0x10 20x19}
      - {series: 'gclog_pause_phase_seconds_count{jvm="three_slow_of_twenty", kind="young"}', values: 0x10 20x19}

      - {series: 'gclog_pause_seconds_bucket{jvm="two_slow_of_120", le="0.5"}', values: 0x10 118x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="two_slow_of_120", le="1.5"}', values: 0x10 120x19}
      - {series: 'gclog_pause_seconds_bucket{jvm="two_slow_of_120", le="+Inf"}', values: 0x10 120x19}
      - {series: 'gclog_pause_phase_seconds_count{jvm="two_slow_of_120", kind="young"}', values: 0x10 120x19}

      - {series: 'gclog_pause_seconds_bucket{jvm="slow_now_and_then", le="0.5"}', values: 0x30}
      - {series: 'gclog_pause_seconds_bucket{jvm="slow_now_and_then", le="1.5"}', values: 0x10 1x4 2x14}
      - {series: 'gclog_pause_seconds_bucket{jvm="slow_now_and_then", le="+Inf"}', values: 0x10 1x4 2x14}
      - {series: 'gclog_pause_phase_seconds_count{jvm="slow_now_and_then", kind="full"}', values: 0x10 1x4 2x14}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing", alertname!="GcPauseHistogramMissing"}[1d]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcPauseP99High", jvm="first_three_slow"}', value: 1}
          - {labels: '{alertname="GcPauseP99High", jvm="three_slow_of_twenty"}', value: 1}
          - {labels: '{alertname="GcPauseP99High", jvm="two_slow_of_120"}', value: 1}
          - {labels: '{alertname="GcPauseP99High", jvm="slow_now_and_then"}', value: 1}

  - name: GcPauseVeryLong fires for a JVM that was scraped once
    interval: 30s
    input_series:
      - {series: 'gclog_recent_max_pause_seconds{jvm="scraped_once", pod="p", team="t"}', values: _ 8 stale}
      - {series: 'gclog_recent_max_pause_seconds{jvm="cleaner"}', values: 0 1.2x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GcPauseVeryLong", jvm="scraped_once", pod="p", team="t"}', value: 1}

  - name: GcPausedShareHigh sums all kinds of pause and ignores one burst
    interval: 1m
    input_series:
      - {series: 'gclog_pause_phase_seconds_sum{jvm="thrashing", kind="young", phase="young"}', values: 0+4x20}
      - {series: 'gclog_pause_phase_seconds_sum{jvm="thrashing", kind="full", phase="full"}', values: 0+4x20}
      - {series: 'gclog_pause_phase_seconds_sum{jvm="busy", kind="young", phase="young"}', values: 9000+4x20}
      - {series: 'gclog_pause_phase_seconds_sum{jvm="one_burst", kind="young", phase="young"}', values: 0x9 40x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcPausedShareHigh", jvm="thrashing"}', value: 1}

  - name: GcTimeToSafepointSlow ignores one slow safepoint
    interval: 1m
    input_series:
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="slow", le="0.1"}', values: 0+19x20}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="slow", le="0.25"}', values: 0+20x20}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="slow", le="+Inf"}', values: 0+20x20}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="once", le="0.1"}', values: 0x20}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="once", le="0.25"}', values: 0x5 1x14}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="once", le="+Inf"}', values: 0x5 1x14}
      - {series: 'gclog_time_to_safepoint_seconds_bucket{jvm="compact", le="+Inf"}', values: 0+5x20}
      - {series: 'gclog_time_to_safepoint_seconds_count{jvm="compact"}', values: 0+5x20}
      - {series: 'gclog_time_to_safepoint_seconds_sum{jvm="compact"}', values: 0+1x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcTimeToSafepointSlow", jvm="slow"}', value: 1}
          - {labels: '{alertname="GcTimeToSafepointSlow", jvm="compact"}', value: 1}
