# Each JVM is named for its behaviour. A case lists every alert that ever fired, so the other JVMs raised none.
# The JVMs have only the series that their case needs, so GcPauseHistogramMissing is excluded.
rule_files: [../../../deploy/prometheus/rules.yaml]
tests:
  - name: GcFullRepeated counts a new cause's first sample, but not explicit GCs or history
    interval: 1m
    input_series:
      - {series: 'gclog_collections_total{jvm="new_causes", kind="full", cause="ergonomics"}', values: _x5 2x25}
      - {series: 'gclog_collections_total{jvm="new_causes", kind="full", cause="allocation_failure"}', values: _x9 1x21}
      - {series: 'gclog_jvm_starts_total{jvm="new_causes"}', values: 1x30}
      - {series: 'gclog_collections_total{jvm="known_cause", kind="full", cause="ergonomics"}', values: 40+1x30}
      - {series: 'gclog_collections_total{jvm="twice", kind="full", cause="ergonomics"}', values: 0 1 2x28}
      - {series: 'gclog_collections_total{jvm="harmless", kind="young", cause="allocation_failure"}', values: 0+9x30}
      - {series: 'gclog_collections_total{jvm="harmless", kind="full", cause="heap_dump"}', values: 0+1x30}
      - {series: 'gclog_collections_total{jvm="harmless", kind="full", cause="metadata_gc_threshold"}', values: 0 4x29}
      - {series: 'gclog_collections_total{jvm="harmless", kind="full", cause="vm_idle"}', values: 0+1x30}
      - {series: 'gclog_collections_total{jvm="history_and_failed_scrape", kind="full", cause="ergonomics"}', values: _x5 40x9 stale 40x14}
      - {series: 'gclog_jvm_starts_total{jvm="history_and_failed_scrape"}', values: _x5 1x9 stale 1x14}
      - {series: 'gclog_collections_total{jvm="state_lost", kind="full", cause="ergonomics"}', values: 40x9 stale _x4 1x15}
      - {series: 'gclog_jvm_starts_total{jvm="state_lost"}', values: 1x9 0x20}
    promql_expr_test:
      - expr: &fired group without (alertstate, severity) (last_over_time(ALERTS{alertstate="firing", alertname!="GcPauseHistogramMissing"}[1d]))
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GcFullRepeated", jvm="new_causes"}', value: 1}
          - {labels: '{alertname="GcFullRepeated", jvm="known_cause"}', value: 1}

  - name: GcExplicitRepeated ignores Spark's cleaner, RMI and history
    interval: 5m
    input_series:
      - {series: 'gclog_explicit_gc_total{jvm="cleaner", cause="system_gc"}', values: 0x5 1x5 2x5}
      - {series: 'gclog_explicit_gc_total{jvm="cleaner_and_rmi", cause="system_gc"}', values: 0x5 1x5 3x5}
      - {series: 'gclog_explicit_gc_calls_total{jvm="cleaner_and_rmi", caller="c", origin="spark_cleaner"}', values: _x6 1x5 2x5}
      - {series: 'gclog_jvm_starts_total{jvm="cleaner_and_rmi"}', values: 1x17}
      - {series: 'gclog_explicit_gc_total{jvm="history_and_failed_scrape", cause="system_gc"}', values: _ 90x5 stale 90x5}
      - {series: 'gclog_explicit_gc_total{jvm="polled", cause="heap_inspection"}', values: 0+5x17}
    promql_expr_test:
      - expr: *fired
        eval_time: 85m
        exp_samples:
          - {labels: '{alertname="GcExplicitRepeated", jvm="polled", cause="heap_inspection"}', value: 1}

  - name: GcExplicitRepeated names a new caller and omits an inactive one
    interval: 1m
    input_series:
      - {series: 'gclog_jvm_starts_total{instance="i", jvm="app"}', values: 1x10}
      - {series: 'gclog_explicit_gc_total{instance="i", jvm="app", cause="system_gc"}', values: 7x4 10x5}
      - {series: 'gclog_explicit_gc_total{instance="i", jvm="app", cause="heap_dump"}', values: 0x4 4x5}
      - {series: 'gclog_explicit_gc_calls_total{instance="i", jvm="app", caller="Old.run", origin="application"}', values: 7x10}
      - series: gclog_explicit_gc_calls_total{instance="i", jvm="app", caller="java.nio.Bits.reserveMemory", call_site="Io.read", origin="direct_memory"}
        values: _x5 2x5
      - series: gclog_explicit_gc_calls_total{instance="i", jvm="app", caller="New.run", call_site="New.run", origin="application"}
        values: _x5 1x5
    alert_rule_test:
      - alertname: GcExplicitRepeated
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: i, jvm: app, cause: system_gc, caller: java.nio.Bits.reserveMemory, call_site: Io.read, origin: direct_memory}
            exp_annotations:
              <<: &explicit
                summary: Explicit GCs are requested repeatedly.
                runbook: docs/alerts.md#gcexplicitrepeated
                runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexplicitrepeated
              description: "JVM app on i: 2 requests in 15 minutes with cause system_gc, from Io.read through java.nio.Bits.reserveMemory (direct_memory)."
          - exp_labels: {severity: warning, instance: i, jvm: app, cause: system_gc, caller: New.run, call_site: New.run, origin: application}
            exp_annotations:
              <<: *explicit
              description: "JVM app on i: 1 requests in 15 minutes with cause system_gc, from New.run (application)."
          - exp_labels: {severity: warning, instance: i, jvm: app, cause: heap_dump}
            exp_annotations:
              <<: *explicit
              description: "JVM app on i: 4 requests in 15 minutes with cause heap_dump."

  - name: GcCollectorFailure fires for one failure, but not for history
    interval: 1m
    input_series:
      - {series: 'gclog_failures_total{jvm="first", reason="evacuation_failure"}', values: 0x5 1x14}
      - {series: 'gclog_failures_total{jvm="history_and_failed_scrape", reason="degenerated"}', values: _ 9x5 stale 9x12}
      - {series: 'gclog_failures_total{jvm="state_lost", reason="degenerated"}', values: 9x5 0x14}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GcCollectorFailure", jvm="first", reason="evacuation_failure"}', value: 1}

  - name: GcAllocationStalls fires for one stall above the threshold
    interval: 1m
    input_series:
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="long", le="0.01"}', values: 0x10}
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="long", le="0.05"}', values: 0x4 1x5}
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="long", le="+Inf"}', values: 0x4 1x5}
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="brief", le="0.01"}', values: 0+1x10}
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="brief", le="+Inf"}', values: 0+1x10}
      - {series: 'gclog_allocation_stall_seconds_bucket{jvm="compact", le="+Inf"}', values: 0x4 1x5}
      - {series: 'gclog_allocation_stall_seconds_count{jvm="compact"}', values: 0x4 1x5}
      - {series: 'gclog_allocation_stall_seconds_sum{jvm="compact"}', values: 0x4 0.03x5}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="GcAllocationStalls", jvm="long"}', value: 1}
          - {labels: '{alertname="GcAllocationStalls", jvm="compact"}', value: 1}

  - name: GcLiveSetGrowing needs a large live set that rises twice in one run
    interval: 5m
    input_series:
      - {series: 'gclog_heap_live_bytes{jvm="leaking"}', values: 600+10x24}
      - {series: 'gclog_heap_max_bytes{jvm="leaking"}', values: 1000x24}
      - {series: 'gclog_heap_live_bytes{jvm="leaking_without_a_max"}', values: 600+10x24}
      - {series: 'gclog_heap_committed_bytes{jvm="leaking_without_a_max"}', values: 1000x24}
      - {series: 'gclog_heap_live_bytes{jvm="large_heap"}', values: 600+10x24}
      - {series: 'gclog_heap_max_bytes{jvm="large_heap"}', values: 4000x24}
      - {series: 'gclog_heap_committed_bytes{jvm="large_heap"}', values: 1000x24}
      - {series: 'gclog_heap_live_bytes{jvm="loaded_a_cache"}', values: 300x9 800x14}
      - {series: 'gclog_heap_max_bytes{jvm="loaded_a_cache"}', values: 1000x24}
      - {series: 'gclog_heap_live_bytes{jvm="restarted"}', values: 600+10x24}
      - {series: 'gclog_heap_max_bytes{jvm="restarted"}', values: 1000x24}
      - {series: 'gclog_jvm_starts_total{jvm="restarted"}', values: 1x11 2x12}
    promql_expr_test:
      - expr: *fired
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="GcLiveSetGrowing", jvm="leaking"}', value: 1}
          - {labels: '{alertname="GcLiveSetGrowing", jvm="leaking_without_a_max"}', value: 1}
