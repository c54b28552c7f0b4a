# Recording rules and alerts for gc-exporter. docs/alerts.md has a runbook for each alert.
#
# They work with classic and with native ingestion, and use no function that Prometheus 2.34 lacks.
# Native ingestion drops a histogram's _bucket, _sum and _count, so each quantile is asked for in
# both forms, and pauses are added up from gclog_pause_phase_seconds, a summary.
groups:
  # One group, so that each rule sees what those above it recorded in the same round.
  - name: gc-exporter
    rules:
      # ---- Thresholds. One that is compared with a quantile must be a bound of that histogram:
      # between two bounds, a quantile is a guess.

      # The pause p99. 0.25, 0.5, 1, 2 and 4 are bounds of the classic and of the native buckets.
      - record: gclog:threshold:pause_p99_seconds
        expr: vector(0.5)
      # A single pause. Leases and heartbeats begin to expire at about this length.
      - record: gclog:threshold:long_pause_seconds
        expr: vector(5)
      # The share of time paused. At this share Spark's UI turns an executor's GC time red.
      - record: gclog:threshold:paused_ratio
        expr: vector(0.1)
      # The age of a pause that has not ended.
      - record: gclog:threshold:frozen_seconds
        expr: vector(30)
      # The same at the last scrape of a target that then went away, as a killed executor's pod does.
      - record: gclog:threshold:vanished_in_pause_seconds
        expr: vector(1)
      # The time without an event in a log that was busy. Keep it well under an hour.
      - record: gclog:threshold:silent_seconds
        expr: vector(900)
      # Full GCs in 15 minutes that nobody asked for.
      - record: gclog:threshold:full_collections
        expr: vector(2)
      # Requests in 15 minutes. Spark's cleaner and RMI make at most one each.
      - record: gclog:threshold:explicit_gcs
        expr: vector(2)
      # The p99 of ZGC's allocation stalls.
      - record: gclog:threshold:allocation_stall_seconds
        expr: vector(0.01)
      # The p99 of the time to reach a safepoint.
      - record: gclog:threshold:time_to_safepoint_seconds
        expr: vector(0.1)
      # The share of the heap from which a growing live set matters.
      - record: gclog:threshold:heap_live_ratio
        expr: vector(0.7)
      # How many times its application's median an executor may be paused.
      - record: gclog:threshold:outlier_factor
        expr: vector(3)
      # The share of time paused below which no executor is an outlier.
      - record: gclog:threshold:outlier_paused_ratio
        expr: vector(0.05)
      # Bytes of log that wait to be read.
      - record: gclog:threshold:backlog_bytes
        expr: vector(10000000)

      # ---- Per JVM. `>= 0` drops the NaN of a window in which nothing happened.

      - record: gclog:pause_seconds:p50_5m
        expr: |
          histogram_quantile(0.5, rate(gclog_pause_seconds[5m])) >= 0
          or histogram_quantile(0.5, rate(gclog_pause_seconds_bucket[5m])) >= 0
      - record: gclog:pause_seconds:p90_5m
        expr: |
          histogram_quantile(0.9, rate(gclog_pause_seconds[5m])) >= 0
          or histogram_quantile(0.9, rate(gclog_pause_seconds_bucket[5m])) >= 0
      - record: gclog:pause_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, rate(gclog_pause_seconds[5m])) >= 0
          or histogram_quantile(0.99, rate(gclog_pause_seconds_bucket[5m])) >= 0
      - record: gclog:paused:ratio_5m
        expr: sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))

      # `detail: compact` has no classic buckets for these two, so there the mean stands in.
      - record: gclog:allocation_stall_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, rate(gclog_allocation_stall_seconds[5m])) >= 0
          or histogram_quantile(0.99, rate(gclog_allocation_stall_seconds_bucket[5m])) >= 0
          or rate(gclog_allocation_stall_seconds_sum[5m]) / rate(gclog_allocation_stall_seconds_count[5m]) >= 0
      - record: gclog:time_to_safepoint_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, rate(gclog_time_to_safepoint_seconds[5m])) >= 0
          or histogram_quantile(0.99, rate(gclog_time_to_safepoint_seconds_bucket[5m])) >= 0
          or rate(gclog_time_to_safepoint_seconds_sum[5m]) / rate(gclog_time_to_safepoint_seconds_count[5m]) >= 0

      - record: gclog:heap_live:ratio
        expr: gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)

      # Counts are last minus least, because increase() extrapolates two events to more than two.
      # A series with fewer samples than its JVM's gclog_jvm_starts_total was born while the JVM was
      # being scraped, so all of it is new. Neither installation nor a failed scrape looks like that.
      - record: gclog:pauses:count_5m
        expr: |
          sum without (kind, phase) (
            gclog_pause_phase_seconds_count
              and count_over_time(gclog_pause_phase_seconds_count[5m])
                < ignoring (kind, phase) group_left () count_over_time(gclog_jvm_starts_total[5m])
            or last_over_time(gclog_pause_phase_seconds_count[5m]) - min_over_time(gclog_pause_phase_seconds_count[5m])
          )
      - record: gclog:full_collections:count_15m
        expr: |
          sum without (kind) (
            gclog_collections_total{kind="full"}
              and count_over_time(gclog_collections_total{kind="full"}[15m])
                < ignoring (kind, cause) group_left () count_over_time(gclog_jvm_starts_total[15m])
            or last_over_time(gclog_collections_total{kind="full"}[15m])
              - min_over_time(gclog_collections_total{kind="full"}[15m])
          )
      - record: gclog:explicit_gc_calls:count_15m
        expr: |
          gclog_explicit_gc_calls_total
            and count_over_time(gclog_explicit_gc_calls_total[15m])
              < ignoring (caller, origin) group_left () count_over_time(gclog_jvm_starts_total[15m])
          or last_over_time(gclog_explicit_gc_calls_total[15m]) - min_over_time(gclog_explicit_gc_calls_total[15m])
        labels:
          cause: system_gc
      # These series exist from a JVM's first scrape.
      - record: gclog:explicit_gcs:count_15m
        expr: last_over_time(gclog_explicit_gc_total[15m]) - min_over_time(gclog_explicit_gc_total[15m])
      - record: gclog:failures:count_15m
        expr: last_over_time(gclog_failures_total[15m]) - min_over_time(gclog_failures_total[15m])

      # ---- Per Spark application, over its executors.

      - record: spark_app:gclog_pause_seconds:p99_5m
        expr: |
          histogram_quantile(0.99, sum by (namespace, spark_app_selector, spark_app_name) (
            rate(gclog_pause_seconds{spark_role="executor"}[5m])
          )) >= 0
          or histogram_quantile(0.99, sum by (namespace, spark_app_selector, spark_app_name, le) (
            rate(gclog_pause_seconds_bucket{spark_role="executor"}[5m])
          )) >= 0
      - record: spark_app:gclog_paused:median_ratio_5m
        expr: |
          quantile by (namespace, spark_app_selector, spark_app_name) (0.5, gclog:paused:ratio_5m{spark_role="executor"})
      - record: spark_app:gclog_executors:count
        expr: count by (namespace, spark_app_selector, spark_app_name) (gclog_jvm_starts_total{spark_role="executor"})

      # ---- Why the figures may be incomplete.

      - record: gclog:blind
        expr: gclog_exporter_source_files == bool 0
        labels:
          reason: no_log
      - record: gclog:blind
        expr: gclog_exporter_unreadable_files > bool 0
        labels:
          reason: unreadable_files
      - record: gclog:blind
        expr: gclog_exporter_backlog_bytes > bool scalar(gclog:threshold:backlog_bytes)
        labels:
          reason: backlog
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

      # ---- Alerts.

      # Of 100 pauses or fewer, the p99 is the longest alone. So it counts only with proof of a second
      # slow pause: a quantile that one pause cannot set, or a high p99 in an earlier window too.
      - alert: GcPauseP99High
        expr: |
          gclog:pause_seconds:p99_5m > scalar(gclog:threshold:pause_p99_seconds)
          and (
            gclog:pauses:count_5m > 100
            or gclog:pauses:count_5m > 10 and gclog:pause_seconds:p90_5m > scalar(gclog:threshold:pause_p99_seconds)
            or gclog:pauses:count_5m > 2 and gclog:pause_seconds:p50_5m > scalar(gclog:threshold:pause_p99_seconds)
            or gclog:pause_seconds:p99_5m offset 6m > scalar(gclog:threshold:pause_p99_seconds)
          )
        labels:
          severity: warning
        annotations:
          summary: GC pauses are repeatedly slow.
          description: The pause p99 of {{ $labels.jvm }} on {{ $labels.instance }} is {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcpausep99high

      # The range keeps the last scrape of a pod that is gone by the next evaluation.
      - alert: GcPauseVeryLong
        expr: max_over_time(gclog_recent_max_pause_seconds[3m]) > scalar(gclog:threshold:long_pause_seconds)
        labels:
          severity: warning
        annotations:
          summary: One GC pause was very long.
          description: A pause stopped {{ $labels.jvm }} on {{ $labels.instance }} for {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcpauseverylong

      - alert: GcPausedShareHigh
        expr: gclog:paused:ratio_5m > scalar(gclog:threshold:paused_ratio)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A JVM spends much of its time in GC pauses.
          description: GC stops {{ $labels.jvm }} on {{ $labels.instance }} for {{ $value | humanizePercentage }} of the time.
          runbook: docs/alerts.md#gcpausedsharehigh

      - alert: GcJvmFrozen
        expr: |
          gclog_current_pause_seconds > scalar(gclog:threshold:frozen_seconds)
          or (
            last_over_time(gclog_current_pause_seconds[5m]) > scalar(gclog:threshold:vanished_in_pause_seconds)
            unless on (job, instance) up
          )
        labels:
          severity: critical
        annotations:
          summary: A JVM is frozen in a GC pause, or was killed in one.
          description: A pause of {{ $labels.jvm }} on {{ $labels.instance }} had not ended after {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcjvmfrozen

      # Busy is a pause a minute over the last hour. Idle JVMs and the logs of long-dead ones are not.
      - alert: GcLogSilent
        expr: |
          time() - gclog_last_event_timestamp_seconds > scalar(gclog:threshold:silent_seconds)
          and avg_over_time(gclog:pauses:count_5m[1h]) >= 5
        labels:
          severity: info
        annotations:
          summary: A busy GC log has gone silent.
          description: The log of {{ $labels.jvm }} on {{ $labels.instance }} has had no event for {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gclogsilent

      # Requests have their own alert, and a starting JVM makes several Full GCs as its metaspace grows.
      - alert: GcFullRepeated
        expr: |
          sum without (cause) (gclog:full_collections:count_15m{
            cause!~"system_gc|diagnostic_command|heap_inspection|heap_dump|jvmti|metadata_gc_threshold"
          }) > scalar(gclog:threshold:full_collections)
        labels:
          severity: warning
        annotations:
          summary: A JVM keeps stopping to collect its whole heap.
          description: There were {{ $value }} Full GCs of {{ $labels.jvm }} on {{ $labels.instance }} in 15 minutes.
          runbook: docs/alerts.md#gcfullrepeated

      # One alert for each caller where callers are known, else one for the cause.
      - alert: GcExplicitRepeated
        expr: |
          gclog:explicit_gc_calls:count_15m > 0
            and ignoring (caller, origin) gclog:explicit_gcs:count_15m > scalar(gclog:threshold:explicit_gcs)
          or ignoring (caller, origin) gclog:explicit_gcs:count_15m > scalar(gclog:threshold:explicit_gcs)
        labels:
          severity: warning
        annotations:
          summary: Something keeps requesting collections.
          description: >-
            Requests to {{ $labels.jvm }} on {{ $labels.instance }} in 15 minutes: {{ $value }} with cause
            {{ $labels.cause }}{{ with $labels.caller }}, from {{ . }} ({{ $labels.origin }}){{ end }}.
          runbook: docs/alerts.md#gcexplicitrepeated

      - alert: GcAllocationStalls
        expr: gclog:allocation_stall_seconds:p99_5m > scalar(gclog:threshold:allocation_stall_seconds)
        labels:
          severity: warning
        annotations:
          summary: Threads wait for ZGC to free memory.
          description: Allocations of {{ $labels.jvm }} on {{ $labels.instance }} stall for about {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#gcallocationstalls

      - alert: GcCollectorFailure
        expr: gclog:failures:count_15m > 0
        labels:
          severity: warning
        annotations:
          summary: The collector fell behind the application.
          description: >-
            Failures of {{ $labels.jvm }} on {{ $labels.instance }} in 15 minutes: {{ $value }} with reason
            {{ $labels.reason }}.
          runbook: docs/alerts.md#gccollectorfailure

      # The floor of each half hour, since a single figure includes garbage. One step up is no leak.
      - alert: GcLiveSetGrowing
        expr: |
          min_over_time(gclog:heap_live:ratio[30m]) > scalar(gclog:threshold:heap_live_ratio)
          and min_over_time(gclog:heap_live:ratio[30m]) > min_over_time(gclog:heap_live:ratio[30m] offset 30m) + 0.01
          and min_over_time(gclog:heap_live:ratio[30m] offset 30m) > min_over_time(gclog:heap_live:ratio[30m] offset 1h) + 0.01
          and gclog:heap_live:ratio
          unless changes(gclog_jvm_starts_total[90m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The live set keeps growing and nears the heap's limit.
          description: Live objects fill {{ $value | humanizePercentage }} of the heap of {{ $labels.jvm }} on {{ $labels.instance }}.
          runbook: docs/alerts.md#gclivesetgrowing

      # `for` outlasts the window, so one slow safepoint is not enough.
      - alert: GcTimeToSafepointSlow
        expr: gclog:time_to_safepoint_seconds:p99_5m > scalar(gclog:threshold:time_to_safepoint_seconds)
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: Threads are slow to stop for safepoints.
          description: Threads of {{ $labels.jvm }} on {{ $labels.instance }} take about {{ $value | humanizeDuration }} to stop.
          runbook: docs/alerts.md#gctimetosafepointslow

      - alert: GcSparkExecutorOutlier
        expr: |
          gclog:paused:ratio_5m{spark_role="executor"} > scalar(gclog:threshold:outlier_paused_ratio)
            > on (namespace, spark_app_selector, spark_app_name) group_left ()
              spark_app:gclog_paused:median_ratio_5m * scalar(gclog:threshold:outlier_factor)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: One executor is paused far more than its application's others.
          description: >-
            GC stops executor {{ $labels.spark_exec_id }} of {{ $labels.spark_app_name }} for
            {{ $value | humanizePercentage }} of the time.
          runbook: docs/alerts.md#gcsparkexecutoroutlier

      - alert: GcExporterBlind
        expr: gclog:blind == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: gc-exporter cannot see all pauses.
          description: >-
            The exporter on {{ $labels.instance }} is blind{{ with or $labels.jvm $labels.source }} to {{ . }}{{ end }}:
            {{ $labels.reason }}.
          runbook: docs/alerts.md#gcexporterblind

      # A target is ours if it has served our metrics or, for one that never started, by its job's name.
      - alert: GcExporterDown
        expr: |
          up == 0 and on (job, instance) last_over_time(gclog_exporter_build_info[1d])
          or up{job=~".*gc-exporter.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: gc-exporter cannot be scraped.
          description: The exporter on {{ $labels.instance }} does not answer.
          runbook: docs/alerts.md#gcexporterdown

      - alert: GcExporterRestartUnsafe
        expr: |
          label_replace(gclog_exporter_config_last_reload_successful == 0, "reason", "bad_configuration", "", "")
          or label_replace(gclog_exporter_state_last_save_successful == 0, "reason", "state_not_saved", "", "")
        for: 10m
        labels:
          severity: info
        annotations:
          summary: gc-exporter works now, but a restart would stop it or reset its counters.
          description: "The exporter on {{ $labels.instance }} needs repair: {{ $labels.reason }}."
          runbook: docs/alerts.md#gcexporterrestartunsafe
