# Recording rules and alerts for gc-exporter. docs/alerts.md has a runbook for each alert.
# Generated from rules.yaml.j2 by deploy/generate; macros.j2 explains the repeated expressions.
#
# The rules work with classic and native ingestion, and use no function that Prometheus 2.34 lacks.
# Native ingestion drops a histogram's _bucket, _sum and _count, so each quantile is queried in
# both forms, and pauses are summed from gclog_pause_phase_seconds, which is a summary.
groups:
  # One group, so that each rule sees what the rules above it recorded in the same evaluation.
  - name: gc-exporter
    rules:
      # ---- Global thresholds. One that is compared with a quantile should be a bucket bound of that
      # histogram, because a quantile between two bounds is interpolated.

      # The pause p99. 0.25, 0.5, 1, 2 and 4 are bounds of both classic and native buckets.
      - record: gclog:threshold:pause_p99_seconds
        expr: vector(0.5)
      # A single pause. Leases and heartbeats begin to expire at about this duration.
      - record: gclog:threshold:long_pause_seconds
        expr: vector(5)
      # The share of time paused. At this share Spark's UI shows an executor's GC time in red.
      - record: gclog:threshold:paused_ratio
        expr: vector(0.1)
      # The age of a pause that has not ended.
      - record: gclog:threshold:frozen_seconds
        expr: vector(30)
      # The scraped age of a pause in which the JVM was then killed.
      - record: gclog:threshold:vanished_in_pause_seconds
        expr: vector(5)
      # The time without an event in a log that was busy. Keep it well under an hour.
      - record: gclog:threshold:silent_seconds
        expr: vector(900)
      # Full GCs in 15 minutes, excluding explicit ones.
      - record: gclog:threshold:full_collections
        expr: vector(2)
      # Explicit GCs in 15 minutes. Spark's cleaner and RMI request at most one each.
      - record: gclog:threshold:explicit_gcs
        expr: vector(2)
      # The p99 of ZGC's allocation stalls.
      - record: gclog:threshold:allocation_stall_seconds
        expr: vector(0.01)
      # The p99 of the time to reach a safepoint.
      - record: gclog:threshold:time_to_safepoint_seconds
        expr: vector(0.1)
      # The share of the heap above which a growing live set raises an alert.
      - record: gclog:threshold:heap_live_ratio
        expr: vector(0.7)
      # An executor's share of time paused, as a multiple of its application's median.
      - record: gclog:threshold:outlier_factor
        expr: vector(3)
      # The share of time paused below which no executor is an outlier.
      - record: gclog:threshold:outlier_paused_ratio
        expr: vector(0.05)
      # Unread bytes of log. It applies to an exporter, so a source cannot override it.
      - record: gclog:threshold:backlog_bytes
        expr: vector(10000000)

      # ---- Overrides from a source's `thresholds` key. The range keeps them after a pod's last scrape.
      # Prometheus renames `name` to `exported_name` if the scrape target has a label `name` too.

      - record: gclog:source_threshold:pause_p99_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="pause_p99_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="pause_p99_seconds"}[10m])
          )
      - record: gclog:source_threshold:long_pause_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="long_pause_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="long_pause_seconds"}[10m])
          )
      - record: gclog:source_threshold:paused_ratio
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="paused_ratio"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="paused_ratio"}[10m])
          )
      - record: gclog:source_threshold:frozen_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="frozen_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="frozen_seconds"}[10m])
          )
      - record: gclog:source_threshold:vanished_in_pause_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="vanished_in_pause_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="vanished_in_pause_seconds"}[10m])
          )
      - record: gclog:source_threshold:silent_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="silent_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="silent_seconds"}[10m])
          )
      - record: gclog:source_threshold:full_collections
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="full_collections"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="full_collections"}[10m])
          )
      - record: gclog:source_threshold:explicit_gcs
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="explicit_gcs"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="explicit_gcs"}[10m])
          )
      - record: gclog:source_threshold:allocation_stall_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="allocation_stall_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="allocation_stall_seconds"}[10m])
          )
      - record: gclog:source_threshold:time_to_safepoint_seconds
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="time_to_safepoint_seconds"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="time_to_safepoint_seconds"}[10m])
          )
      - record: gclog:source_threshold:heap_live_ratio
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="heap_live_ratio"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="heap_live_ratio"}[10m])
          )
      - record: gclog:source_threshold:outlier_factor
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="outlier_factor"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="outlier_factor"}[10m])
          )
      - record: gclog:source_threshold:outlier_paused_ratio
        expr: |
          min without (name, exported_name) (
            last_over_time(gclog_alert_threshold{name="outlier_paused_ratio"}[10m])
            or last_over_time(gclog_alert_threshold{exported_name="outlier_paused_ratio"}[10m])
          )

      # ---- Per JVM. If a JVM's counters started inside a window, their whole value counts, which
      # includes what was logged before the first scrape.

      # 1 for a JVM that has ended, or whose series are gone although no scrape or push is failing. The series of a
      # final push stay visible for 5 minutes, but count as gone, unless the exporter now pushes with other labels.
      # The range is the longest that an alert uses without also requiring a current sample.
      - record: gclog:jvm_ended
        expr: |
          group without () (
            last_over_time(gclog_jvm_running[30m]) == 0
            or last_over_time(gclog_jvm_running[30m]) unless gclog_jvm_running
              unless on (job, instance) up == 0
              unless on (job, instance) (
                last_over_time(gclog_exporter_otlp_active[30m]) == 1
                unless last_over_time(gclog_exporter_otlp_active[2m])
                unless on (job, instance) last_over_time(up[1h])
              )
            or gclog_jvm_running and on (job, instance) max by (job, instance) (gclog_exporter_otlp_active) == 0
          )

      - record: gclog:pause_seconds:p50_5m
        expr: |
          histogram_quantile(0.5,
            (
              gclog_pause_seconds
              or last_over_time(gclog_pause_seconds[5m])
                and histogram_quantile(1, last_over_time(gclog_pause_seconds[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds[5m])
          ) >= 0 < Inf
          or histogram_quantile(0.5,
            last_over_time(gclog_pause_seconds_bucket[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds_bucket[5m])
          ) >= 0
      - record: gclog:pause_seconds:p90_5m
        expr: |
          histogram_quantile(0.9,
            (
              gclog_pause_seconds
              or last_over_time(gclog_pause_seconds[5m])
                and histogram_quantile(1, last_over_time(gclog_pause_seconds[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds[5m])
          ) >= 0 < Inf
          or histogram_quantile(0.9,
            last_over_time(gclog_pause_seconds_bucket[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds_bucket[5m])
          ) >= 0
      - record: gclog:pause_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            (
              gclog_pause_seconds
              or last_over_time(gclog_pause_seconds[5m])
                and histogram_quantile(1, last_over_time(gclog_pause_seconds[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds[5m])
          ) >= 0 < Inf
          or histogram_quantile(0.99,
            last_over_time(gclog_pause_seconds_bucket[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds_bucket[5m])
          ) >= 0
      # For a JVM younger than the window, the divisor is its age, but at least 60 s.
      - record: gclog:paused:ratio_5m
        expr: |
          sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
            / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
          or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))

      # `detail: compact` has no classic buckets for these two histograms, so the mean is the fallback.
      - record: gclog:allocation_stall_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            (
              gclog_allocation_stall_seconds
              or last_over_time(gclog_allocation_stall_seconds[5m])
                and histogram_quantile(1, last_over_time(gclog_allocation_stall_seconds[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_allocation_stall_seconds[5m])
          ) >= 0 < Inf
          or histogram_quantile(0.99,
            last_over_time(gclog_allocation_stall_seconds_bucket[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_allocation_stall_seconds_bucket[5m])
          ) >= 0
          or (
            last_over_time(gclog_allocation_stall_seconds_sum[5m])
              and ignoring () min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_allocation_stall_seconds_sum[5m])
          ) / (
            last_over_time(gclog_allocation_stall_seconds_count[5m])
              and ignoring () min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_allocation_stall_seconds_count[5m])
          ) >= 0
      - record: gclog:time_to_safepoint_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            (
              gclog_time_to_safepoint_seconds
              or last_over_time(gclog_time_to_safepoint_seconds[5m])
                and histogram_quantile(1, last_over_time(gclog_time_to_safepoint_seconds[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_time_to_safepoint_seconds[5m])
          ) >= 0 < Inf
          or histogram_quantile(0.99,
            last_over_time(gclog_time_to_safepoint_seconds_bucket[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_time_to_safepoint_seconds_bucket[5m])
          ) >= 0
          or (
            last_over_time(gclog_time_to_safepoint_seconds_sum[5m])
              and ignoring () min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_time_to_safepoint_seconds_sum[5m])
          ) / (
            last_over_time(gclog_time_to_safepoint_seconds_count[5m])
              and ignoring () min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_time_to_safepoint_seconds_count[5m])
          ) >= 0

      - record: gclog:heap_live:ratio
        expr: gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)

      # Counts are whole numbers. They avoid increase(), which extrapolates 2 events to more than 2.
      - record: gclog:pauses:count_5m
        expr: |
          sum without (kind, phase) (
            last_over_time(gclog_pause_phase_seconds_count[5m])
              and ignoring (kind, phase) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or gclog_pause_phase_seconds_count
              and timestamp(gclog_pause_phase_seconds_count)
                > ignoring (kind, phase) group_left () (gclog_counters_start_timestamp_seconds > time() - 300)
            or last_over_time(gclog_pause_phase_seconds_count[5m])
              and min_over_time(timestamp(gclog_pause_phase_seconds_count)[6m:1m])
                > ignoring (kind, phase) group_left () min_over_time(timestamp(gclog_jvm_starts_total)[6m:1m]) + 90
            or last_over_time(gclog_pause_phase_seconds_count[5m])
              - min_over_time(gclog_pause_phase_seconds_count[5m])
          )
      - record: gclog:full_collections:count_15m
        expr: |
          sum without (kind) (
            last_over_time(gclog_collections_total{kind="full"}[15m])
              and ignoring (kind, cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
            or gclog_collections_total{kind="full"}
              and timestamp(gclog_collections_total{kind="full"})
                > ignoring (kind, cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
            or last_over_time(gclog_collections_total{kind="full"}[15m])
              and min_over_time(timestamp(gclog_collections_total{kind="full"})[16m:1m])
                > ignoring (kind, cause) group_left () min_over_time(timestamp(gclog_jvm_starts_total)[16m:1m]) + 90
            or last_over_time(gclog_collections_total{kind="full"}[15m])
              - min_over_time(gclog_collections_total{kind="full"}[15m])
          )
      # Explicit GCs have their own alert, and a starting JVM makes several Full GCs as its metaspace grows.
      # OpenJ9 collects the whole heap when the JVM is idle.
      - record: gclog:implicit_full_collections:count_15m
        expr: |
          sum without (cause) (gclog:full_collections:count_15m{
            cause!~"system_gc|diagnostic_command|heap_inspection|heap_dump|jvmti|metadata_gc_threshold|vm_idle"
          })
      - record: gclog:explicit_gc_calls:count_15m
        expr: |
          last_over_time(gclog_explicit_gc_calls_total[15m])
            and ignoring (caller, origin, call_site) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
          or gclog_explicit_gc_calls_total
            and timestamp(gclog_explicit_gc_calls_total)
              > ignoring (caller, origin, call_site) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
          or last_over_time(gclog_explicit_gc_calls_total[15m])
            and min_over_time(timestamp(gclog_explicit_gc_calls_total)[16m:1m])
              > ignoring (caller, origin, call_site) group_left () min_over_time(timestamp(gclog_jvm_starts_total)[16m:1m]) + 90
          or last_over_time(gclog_explicit_gc_calls_total[15m])
            - min_over_time(gclog_explicit_gc_calls_total[15m])
        labels:
          cause: system_gc
      - record: gclog:explicit_gcs:count_15m
        expr: |
          last_over_time(gclog_explicit_gc_total[15m])
            and ignoring (cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
          or gclog_explicit_gc_total
            and timestamp(gclog_explicit_gc_total)
              > ignoring (cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
          or last_over_time(gclog_explicit_gc_total[15m])
            - min_over_time(gclog_explicit_gc_total[15m])
      - record: gclog:failures:count_15m
        expr: |
          last_over_time(gclog_failures_total[15m])
            and ignoring (reason) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
          or gclog_failures_total
            and timestamp(gclog_failures_total)
              > ignoring (reason) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
          or last_over_time(gclog_failures_total[15m])
            - min_over_time(gclog_failures_total[15m])
      - record: gclog:jvm_exits:count_15m
        expr: |
          last_over_time(gclog_jvm_exits_total[15m])
            and ignoring (reason) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
          or gclog_jvm_exits_total
            and timestamp(gclog_jvm_exits_total)
              > ignoring (reason) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
          or last_over_time(gclog_jvm_exits_total[15m])
            - min_over_time(gclog_jvm_exits_total[15m])

      # The scraped age of the pause in which a JVM was killed. Either the exporter reported the exit, or the
      # JVM's series have been gone for 2 minutes although no scrape or push is failing.
      - record: gclog:killed_in_pause_seconds:max_5m
        expr: |
          max_over_time((
            max_over_time(gclog_current_pause_seconds[150s])
            and ignoring (reason) gclog_jvm_exits_total{reason="in_pause"}
              > last_over_time(gclog_jvm_exits_total{reason="in_pause"}[5m] offset 30s)
          )[5m:30s])
          or last_over_time(gclog_current_pause_seconds[7m]) > 0
            unless last_over_time(gclog_current_pause_seconds[2m])
            unless on (job, instance) up == 0
            unless on (job, instance) (
              last_over_time(gclog_exporter_otlp_active[30m]) == 1
              unless last_over_time(gclog_exporter_otlp_active[2m])
              unless on (job, instance) last_over_time(up[1h])
            )

      # ---- Per Spark application, over its executors. They are identified by Spark's pod labels, or
      # by the labels of a source pattern with {app} and {executor}.

      - record: spark_app:gclog_pause_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (namespace, spark_app_selector, spark_app_name) (
            (
              gclog_pause_seconds{spark_role="executor"}
              or last_over_time(gclog_pause_seconds{spark_role="executor"}[5m])
                and histogram_quantile(1, last_over_time(gclog_pause_seconds{spark_role="executor"}[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds{spark_role="executor"}[5m])
          )) >= 0
          or histogram_quantile(0.99, sum by (namespace, spark_app_selector, spark_app_name, le) (
            last_over_time(gclog_pause_seconds_bucket{spark_role="executor"}[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds_bucket{spark_role="executor"}[5m])
          )) >= 0
          or histogram_quantile(0.99, sum by (app) (
            (
              gclog_pause_seconds{spark_role="", app!="", executor!~"|driver"}
              or last_over_time(gclog_pause_seconds{spark_role="", app!="", executor!~"|driver"}[5m])
                and histogram_quantile(1, last_over_time(gclog_pause_seconds{spark_role="", app!="", executor!~"|driver"}[5m]))
            ) and min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds{spark_role="", app!="", executor!~"|driver"}[5m])
          )) >= 0
          or histogram_quantile(0.99, sum by (app, le) (
            last_over_time(gclog_pause_seconds_bucket{spark_role="", app!="", executor!~"|driver"}[5m])
              and ignoring (le) min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300
            or increase(gclog_pause_seconds_bucket{spark_role="", app!="", executor!~"|driver"}[5m])
          )) >= 0
      - record: spark_app:gclog_paused:median_ratio_5m
        expr: |
          quantile by (namespace, spark_app_selector, spark_app_name) (
            0.5, gclog:paused:ratio_5m{spark_role="executor"} unless gclog:jvm_ended
          )
          or quantile by (app) (
            0.5, gclog:paused:ratio_5m{spark_role="", app!="", executor!~"|driver"} unless gclog:jvm_ended
          )
      - record: spark_app:gclog_executors:count
        expr: |
          count by (namespace, spark_app_selector, spark_app_name) (
            gclog_jvm_starts_total{spark_role="executor"} unless gclog:jvm_ended
          )
          or count by (app) (
            gclog_jvm_starts_total{spark_role="", app!="", executor!~"|driver"} unless gclog:jvm_ended
          )
      # min() removes federated copies of the median.
      - record: gclog:paused:median_multiple_5m
        expr: |
          gclog:paused:ratio_5m{spark_role="executor"}
            / on (namespace, spark_app_selector, spark_app_name) group_left ()
              min by (namespace, spark_app_selector, spark_app_name) (spark_app:gclog_paused:median_ratio_5m)
          or gclog:paused:ratio_5m{spark_role="", app!="", executor!~"|driver"}
            / on (app) group_left ()
              min by (app) (spark_app:gclog_paused:median_ratio_5m)

      # ---- 1 for each reason why the metrics may be incomplete, else 0. The DaemonSet's source for
      # one namespace has no log on a node without a pod of that namespace, which is no fault.

      - record: gclog:blind
        expr: gclog_exporter_source_files{source!~"/var/log/pods/[-a-z0-9]+_.pod._.*"} == bool 0
        labels:
          reason: no_log
      - record: gclog:blind
        expr: gclog_exporter_unreadable_files > bool 0
        labels:
          reason: unreadable_files
      - record: gclog:blind
        expr: gclog_exporter_backlog_bytes > bool scalar(min(gclog:threshold:backlog_bytes))
        labels:
          reason: backlog
      - record: gclog:blind
        expr: gclog_exporter_snapshot_age_seconds > bool 60
        labels:
          reason: stale_snapshot
      - record: gclog:blind
        expr: sum without (kind) (increase(gclog_exporter_errors_total{kind="disk_full"}[30m])) > bool 0
        labels:
          reason: disk_full
      - record: gclog:blind
        expr: sum without (what) (gclog_log_shows{what="pauses"}) == bool 0
        labels:
          reason: pauses_not_logged
      - record: gclog:blind
        expr: increase(gclog_unrecognized_lines_total[30m]) > bool 0
        labels:
          reason: unrecognized_lines
      - record: gclog:blind
        expr: increase(gclog_missed_collections_total[30m]) > bool 0
        labels:
          reason: missed_collections

      # ---- Alerts that also apply to ended JVMs.

      - alert: GcHeapExhausted
        expr: |
          max without (reason) (gclog:failures:count_15m{reason="heap_exhausted"}) > 0
          or max without (reason) (gclog:jvm_exits:count_15m{reason="heap_exhausted"}) > 0
        labels:
          severity: critical
        annotations:
          summary: A JVM has run out of heap.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            garbage collection could not free the heap in the last 15 minutes.
          runbook: docs/alerts.md#gcheapexhausted
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcheapexhausted

      - alert: GcJvmFrozen
        expr: |
          gclog_current_pause_seconds > ignoring (name) group_left () (
            gclog:source_threshold:frozen_seconds
            or group without (name) (gclog_current_pause_seconds) * scalar(min(gclog:threshold:frozen_seconds))
          )
          or gclog:killed_in_pause_seconds:max_5m > ignoring (name) group_left () (
            gclog:source_threshold:vanished_in_pause_seconds
            or group without (name) (gclog:killed_in_pause_seconds:max_5m) * scalar(min(gclog:threshold:vanished_in_pause_seconds))
          )
        labels:
          severity: critical
        annotations:
          summary: A JVM is frozen in a GC pause, or was killed in a long one.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            a pause had not ended after {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcjvmfrozen
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcjvmfrozen

      # The range keeps the last scrape of a deleted pod. Here and below, `for: 1m` outlasts one late or
      # missing sample: remote write delivers the series of one scrape at different times.
      - alert: GcPauseVeryLong
        expr: |
          max_over_time(gclog_recent_max_pause_seconds[3m]) > ignoring (name) group_left () (
            gclog:source_threshold:long_pause_seconds
            or group without (name) (max_over_time(gclog_recent_max_pause_seconds[3m])) * scalar(min(gclog:threshold:long_pause_seconds))
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: One GC pause was very long.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            a pause took {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcpauseverylong
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpauseverylong

      # ---- Alerts for running JVMs.

      # With 100 pauses or fewer, the longest pause alone sets the p99. So the alert requires evidence of a second
      # slow pause: a quantile that one pause cannot set, or a high p99 in an earlier window too.
      - alert: GcPauseP99High
        expr: |
          gclog:pause_seconds:p99_5m > ignoring (name) group_left () (
            gclog:source_threshold:pause_p99_seconds
            or group without (name) (gclog:pause_seconds:p99_5m) * scalar(min(gclog:threshold:pause_p99_seconds))
          )
          and (
            gclog:pauses:count_5m > 100
            or gclog:pauses:count_5m > 10 and gclog:pause_seconds:p90_5m > ignoring (name) group_left () (
              gclog:source_threshold:pause_p99_seconds
              or group without (name) (gclog:pause_seconds:p90_5m) * scalar(min(gclog:threshold:pause_p99_seconds))
            )
            or gclog:pauses:count_5m > 2 and gclog:pause_seconds:p50_5m > ignoring (name) group_left () (
              gclog:source_threshold:pause_p99_seconds
              or group without (name) (gclog:pause_seconds:p50_5m) * scalar(min(gclog:threshold:pause_p99_seconds))
            )
            or min_over_time(gclog:pause_seconds:p99_5m[90s] offset 6m) > ignoring (name) group_left () (
              gclog:source_threshold:pause_p99_seconds
              or group without (name) (min_over_time(gclog:pause_seconds:p99_5m[90s] offset 6m)) * scalar(min(gclog:threshold:pause_p99_seconds))
            )
          )
          unless (stddev without (le) (count_over_time(gclog_pause_seconds_bucket[5m])) > 0 unless gclog_jvm_starts_total offset 5m)
          unless gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: GC pauses are repeatedly slow.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            the pause p99 is {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcpausep99high
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausep99high

      - alert: GcPausedShareHigh
        expr: |
          gclog:paused:ratio_5m > ignoring (name) group_left () (
            gclog:source_threshold:paused_ratio
            or group without (name) (gclog:paused:ratio_5m) * scalar(min(gclog:threshold:paused_ratio))
          )
          unless gclog:jvm_ended
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A JVM spends much of its time in GC pauses.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            pauses take {{ $value | humanizePercentage }} of the time.
          runbook: docs/alerts.md#gcpausedsharehigh
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausedsharehigh

      # A log is busy if it had 60 pauses in the last hour, which excludes idle JVMs and old logs.
      - alert: GcLogSilent
        expr: |
          time() - gclog_last_event_timestamp_seconds > ignoring (name) group_left () (
            gclog:source_threshold:silent_seconds
            or group without (name) (time() - gclog_last_event_timestamp_seconds) * scalar(min(gclog:threshold:silent_seconds))
          )
          and sum without (kind, phase) (
            last_over_time(gclog_pause_phase_seconds_count[60m])
              and ignoring (kind, phase) min_over_time(gclog_counters_start_timestamp_seconds[60m]) > time() - 3600
            or increase(gclog_pause_phase_seconds_count[60m])
          ) >= 60
          unless gclog:jvm_ended
        for: 1m
        labels:
          severity: info
        annotations:
          summary: A busy GC log has gone silent.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            the log has had no event for {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gclogsilent
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gclogsilent

      - alert: GcFullRepeated
        expr: |
          gclog:implicit_full_collections:count_15m > ignoring (name) group_left () (
            gclog:source_threshold:full_collections
            or group without (name) (gclog:implicit_full_collections:count_15m) * scalar(min(gclog:threshold:full_collections))
          )
          unless gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A JVM keeps stopping to collect its whole heap.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            {{ $value }} Full GCs in 15 minutes.
          runbook: docs/alerts.md#gcfullrepeated
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcfullrepeated

      # One alert for each caller and call site where callers are known, else one for the cause.
      - alert: GcExplicitRepeated
        expr: |
          (
            gclog:explicit_gc_calls:count_15m > 0
            and ignoring (caller, origin, call_site) gclog:explicit_gcs:count_15m > ignoring (name, cause) group_left () (
              gclog:source_threshold:explicit_gcs
              or group without (name, cause) (gclog:explicit_gcs:count_15m) * scalar(min(gclog:threshold:explicit_gcs))
            )
            or ignoring (caller, origin, call_site) gclog:explicit_gcs:count_15m > ignoring (name, cause) group_left () (
              gclog:source_threshold:explicit_gcs
              or group without (name, cause) (gclog:explicit_gcs:count_15m) * scalar(min(gclog:threshold:explicit_gcs))
            )
          )
          unless ignoring (cause, caller, origin, call_site) gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Explicit GCs are requested repeatedly.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            {{ $value }} requests in 15 minutes with cause {{ $labels.cause }}{{ with $labels.caller }}, from {{ with $labels.call_site }}{{ if ne . $labels.caller }}{{ . }} through {{ end }}{{ end }}{{ . }} ({{ $labels.origin }}){{ end }}.
          runbook: docs/alerts.md#gcexplicitrepeated
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexplicitrepeated

      - alert: GcAllocationStalls
        expr: |
          gclog:allocation_stall_seconds:p99_5m > ignoring (name) group_left () (
            gclog:source_threshold:allocation_stall_seconds
            or group without (name) (gclog:allocation_stall_seconds:p99_5m) * scalar(min(gclog:threshold:allocation_stall_seconds))
          )
          unless (stddev without (le) (count_over_time(gclog_allocation_stall_seconds_bucket[5m])) > 0 unless gclog_jvm_starts_total offset 5m)
          unless gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Threads wait for ZGC to free memory.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            allocations stall for about {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcallocationstalls
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcallocationstalls

      - alert: GcCollectorFailure
        expr: gclog:failures:count_15m{reason!="heap_exhausted"} > 0 unless ignoring (reason) gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The collector fell behind the application.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            {{ $value }} failures in 15 minutes with reason {{ $labels.reason }}.
          runbook: docs/alerts.md#gccollectorfailure
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gccollectorfailure

      # Compares the minimum of each half hour, since a single value includes garbage. One step up is not a leak.
      - alert: GcLiveSetGrowing
        expr: |
          min_over_time(gclog:heap_live:ratio[30m]) > ignoring (name) group_left () (
            gclog:source_threshold:heap_live_ratio
            or group without (name) (min_over_time(gclog:heap_live:ratio[30m])) * scalar(min(gclog:threshold:heap_live_ratio))
          )
          and min_over_time(gclog:heap_live:ratio[30m]) > min_over_time(gclog:heap_live:ratio[30m] offset 30m) + 0.01
          and min_over_time(gclog:heap_live:ratio[30m] offset 30m) > min_over_time(gclog:heap_live:ratio[30m] offset 1h) + 0.01
          and gclog:heap_live:ratio
          unless changes(gclog_jvm_starts_total[90m]) > 0
          unless gclog:jvm_ended
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The live set keeps growing and nears the heap's limit.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            live objects fill {{ $value | humanizePercentage }} of the heap.
          runbook: docs/alerts.md#gclivesetgrowing
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gclivesetgrowing

      # `for` is longer than the window, so one slow safepoint does not fire the alert.
      - alert: GcTimeToSafepointSlow
        expr: |
          gclog:time_to_safepoint_seconds:p99_5m > ignoring (name) group_left () (
            gclog:source_threshold:time_to_safepoint_seconds
            or group without (name) (gclog:time_to_safepoint_seconds:p99_5m) * scalar(min(gclog:threshold:time_to_safepoint_seconds))
          )
          unless gclog:jvm_ended
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: Threads are slow to stop for safepoints.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            threads take about {{ $value | humanizeDuration }} to stop.
          runbook: docs/alerts.md#gctimetosafepointslow
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gctimetosafepointslow

      - alert: GcSparkExecutorOutlier
        expr: |
          gclog:paused:ratio_5m > ignoring (name) group_left () (
            gclog:source_threshold:outlier_paused_ratio
            or group without (name) (gclog:paused:ratio_5m) * scalar(min(gclog:threshold:outlier_paused_ratio))
          )
          and gclog:paused:median_multiple_5m > ignoring (name) group_left () (
            gclog:source_threshold:outlier_factor
            or group without (name) (gclog:paused:median_multiple_5m) * scalar(min(gclog:threshold:outlier_factor))
          )
          unless gclog:jvm_ended
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: One executor is paused far more than its application's others.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            pauses take {{ $value | humanizePercentage }} of the time.
          runbook: docs/alerts.md#gcsparkexecutoroutlier
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcsparkexecutoroutlier

      # ---- Alerts about missing data and the exporter.

      # With native ingestion, remote write drops the histogram unless send_native_histograms is set.
      - alert: GcPauseHistogramMissing
        expr: |
          gclog_jvm_starts_total
          unless gclog_pause_seconds
          unless ignoring (le) gclog_pause_seconds_bucket
          unless gclog:jvm_ended
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The pause histogram is missing, so GcPauseP99High cannot fire.
          description: >-
            JVM {{ $labels.jvm }}
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            its other series arrive, but gclog_pause_seconds does not.
          runbook: docs/alerts.md#gcpausehistogrammissing
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausehistogrammissing

      - alert: GcExporterBlind
        expr: gclog:blind == 1 unless ignoring (reason) gclog:jvm_ended
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: gc-exporter cannot see all pauses.
          description: >-
            The exporter
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            metrics{{ with $labels.jvm }} of JVM {{ . }}{{ end }}{{ with $labels.source }} of source {{ . }}{{ end }} are incomplete ({{ $labels.reason }}).
          runbook: docs/alerts.md#gcexporterblind
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterblind

      # A scrape target is an exporter if it has served its metrics or, if it never started, by its job's name.
      - alert: GcExporterDown
        expr: |
          up == 0 and on (job, instance) last_over_time(gclog_exporter_build_info[1d])
          or up{job=~".*gc-exporter.*"} == 0
          or (
            last_over_time(gclog_exporter_otlp_active[30m]) == 1
            unless last_over_time(gclog_exporter_otlp_active[2m])
            unless on (job, instance) last_over_time(up[1h])
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: gc-exporter cannot be scraped, or its pushes have stopped.
          description: >-
            The exporter
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            no metrics arrive.
          runbook: docs/alerts.md#gcexporterdown
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterdown

      - alert: GcExporterPushFailing
        expr: gclog_exporter_otlp_last_push_successful == 0 and gclog_exporter_otlp_active == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The OTLP receiver does not accept all of gc-exporter's metrics.
          description: >-
            The exporter
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            pushes fail.
          runbook: docs/alerts.md#gcexporterpushfailing
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterpushfailing

      - alert: GcExporterRestartUnsafe
        expr: |
          label_replace(gclog_exporter_config_last_reload_successful == 0, "reason", "bad_configuration", "", "")
          or label_replace(gclog_exporter_state_last_save_successful == 0, "reason", "state_not_saved", "", "")
        for: 10m
        labels:
          severity: info
        annotations:
          summary: gc-exporter works now, but a restart would stop it or reset its counters.
          description: >-
            The exporter
            {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end }}
            {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }}
            {{- with $labels.executor }}, Spark application {{ $labels.app }}, executor {{ . }}{{ end }}:
            a restart is unsafe ({{ $labels.reason }}).
          runbook: docs/alerts.md#gcexporterrestartunsafe
          runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterrestartunsafe
