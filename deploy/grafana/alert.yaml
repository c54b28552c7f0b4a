# Generated from the Prometheus rules by deploy/generate. Copy it to Grafana's provisioning/alerting/,
# and replace each `datasourceUid: prometheus` with the UID of your Prometheus data source.
apiVersion: 1
groups:
- folder: gc-exporter
  interval: 1m
  name: gc-exporter
  orgId: 1
  rules:
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: garbage collection could not free the heap in the last 15 minutes.'
      runbook: docs/alerts.md#gcheapexhausted
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcheapexhausted
      summary: A JVM has run out of heap.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            max without (reason) ((label_replace(label_replace((
              last_over_time(gclog_failures_total[15m])
                and ignoring (reason) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_failures_total
                and timestamp(gclog_failures_total)
                  > ignoring (reason) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_failures_total[15m])
                - min_over_time(gclog_failures_total[15m])
            ), "excluded", "true", "", ""), "excluded", "", "reason", `heap_exhausted`) and on (excluded) vector(1))) > 0
            or max without (reason) ((label_replace(label_replace((
              last_over_time(gclog_jvm_exits_total[15m])
                and ignoring (reason) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_jvm_exits_total
                and timestamp(gclog_jvm_exits_total)
                  > ignoring (reason) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_jvm_exits_total[15m])
                - min_over_time(gclog_jvm_exits_total[15m])
            ), "excluded", "true", "", ""), "excluded", "", "reason", `heap_exhausted`) and on (excluded) vector(1))) > 0
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 0s
    labels:
      severity: critical
    noDataState: NoData
    title: GcHeapExhausted
    uid: gc-heap-exhausted
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: a pause had not ended after {{ $values.A.Value | humanizeDuration }}.'
      runbook: docs/alerts.md#gcjvmfrozen
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcjvmfrozen
      summary: A JVM is frozen in a GC pause, or was killed in a long one.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            gclog_current_pause_seconds > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="frozen_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="frozen_seconds"}[10m])
              )
            )
              or group without (name) (gclog_current_pause_seconds) * scalar(min((
              vector(30) # threshold frozen_seconds
            )))
            )
            or (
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
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="vanished_in_pause_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="vanished_in_pause_seconds"}[10m])
              )
            )
              or group without (name) ((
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
            )) * scalar(min((
              vector(5) # threshold vanished_in_pause_seconds
            )))
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 0s
    labels:
      severity: critical
    noDataState: NoData
    title: GcJvmFrozen
    uid: gc-jvm-frozen
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: a pause took {{ $values.A.Value | humanizeDuration }}.'
      runbook: docs/alerts.md#gcpauseverylong
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpauseverylong
      summary: One GC pause was very long.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            max_over_time(gclog_recent_max_pause_seconds[3m]) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="long_pause_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="long_pause_seconds"}[10m])
              )
            )
              or group without (name) (max_over_time(gclog_recent_max_pause_seconds[3m])) * scalar(min((
              vector(5) # threshold long_pause_seconds
            )))
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcPauseVeryLong
    uid: gc-pause-very-long
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: the pause p99 is {{ $values.A.Value | humanizeDuration }}.'
      runbook: docs/alerts.md#gcpausep99high
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausep99high
      summary: GC pauses are repeatedly slow.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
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
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="pause_p99_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="pause_p99_seconds"}[10m])
              )
            )
              or group without (name) ((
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
            )) * scalar(min((
              vector(0.5) # threshold pause_p99_seconds
            )))
            )
            and (
              (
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
            ) > 100
              or (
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
            ) > 10 and (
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
            ) > ignoring (name) group_left () (
                (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="pause_p99_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="pause_p99_seconds"}[10m])
              )
            )
                or group without (name) ((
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
            )) * scalar(min((
              vector(0.5) # threshold pause_p99_seconds
            )))
              )
              or (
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
            ) > 2 and (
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
            ) > ignoring (name) group_left () (
                (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="pause_p99_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="pause_p99_seconds"}[10m])
              )
            )
                or group without (name) ((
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
            )) * scalar(min((
              vector(0.5) # threshold pause_p99_seconds
            )))
              )
              or min_over_time((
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
            )[90s:1m] offset 6m) > ignoring (name) group_left () (
                (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="pause_p99_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="pause_p99_seconds"}[10m])
              )
            )
                or group without (name) (min_over_time((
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
            )[90s:1m] offset 6m)) * scalar(min((
              vector(0.5) # threshold pause_p99_seconds
            )))
              )
            )
            unless (stddev without (le) (count_over_time(gclog_pause_seconds_bucket[5m])) > 0 unless gclog_jvm_starts_total offset 5m)
            unless (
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
            )
          )
          or -group(last_over_time(gclog_pause_seconds[3m]) or last_over_time(gclog_pause_seconds_count[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcPauseP99High
    uid: gc-pause-p99-high
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: pauses take {{ $values.A.Value | humanizePercentage }} of the time.'
      runbook: docs/alerts.md#gcpausedsharehigh
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausedsharehigh
      summary: A JVM spends much of its time in GC pauses.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
              sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
              or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="paused_ratio"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="paused_ratio"}[10m])
              )
            )
              or group without (name) ((
              sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
              or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
            )) * scalar(min((
              vector(0.1) # threshold paused_ratio
            )))
            )
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: NoData
    title: GcPausedShareHigh
    uid: gc-paused-share-high
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: the log has had no event for {{ $values.A.Value | humanizeDuration }}.'
      runbook: docs/alerts.md#gclogsilent
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gclogsilent
      summary: A busy GC log has gone silent.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            time() - gclog_last_event_timestamp_seconds > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="silent_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="silent_seconds"}[10m])
              )
            )
              or group without (name) (time() - gclog_last_event_timestamp_seconds) * scalar(min((
              vector(900) # threshold silent_seconds
            )))
            )
            and sum without (kind, phase) (
              last_over_time(gclog_pause_phase_seconds_count[60m])
                and ignoring (kind, phase) min_over_time(gclog_counters_start_timestamp_seconds[60m]) > time() - 3600
              or increase(gclog_pause_phase_seconds_count[60m])
            ) >= 60
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: info
    noDataState: NoData
    title: GcLogSilent
    uid: gc-log-silent
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: {{ $values.A.Value }} Full GCs in 15 minutes.'
      runbook: docs/alerts.md#gcfullrepeated
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcfullrepeated
      summary: A JVM keeps stopping to collect its whole heap.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
              sum without (cause) ((label_replace((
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
              ), "excluded", "true", "cause", `system_gc|diagnostic_command|heap_inspection|heap_dump|jvmti|metadata_gc_threshold|vm_idle`) and on (excluded) vector(1)))
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="full_collections"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="full_collections"}[10m])
              )
            )
              or group without (name) ((
              sum without (cause) ((label_replace((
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
              ), "excluded", "true", "cause", `system_gc|diagnostic_command|heap_inspection|heap_dump|jvmti|metadata_gc_threshold|vm_idle`) and on (excluded) vector(1)))
            )) * scalar(min((
              vector(2) # threshold full_collections
            )))
            )
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcFullRepeated
    uid: gc-full-repeated
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: {{ $values.A.Value }} requests in 15 minutes with cause {{ $labels.cause
        }}{{ with $labels.caller }}, from {{ with $labels.call_site }}{{ if ne . $labels.caller }}{{ . }} through {{ end }}{{
        end }}{{ . }} ({{ $labels.origin }}){{ end }}.'
      runbook: docs/alerts.md#gcexplicitrepeated
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexplicitrepeated
      summary: Explicit GCs are requested repeatedly.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
              (
              label_replace(last_over_time(gclog_explicit_gc_calls_total[15m])
                and ignoring (caller, origin, call_site) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_explicit_gc_calls_total
                and timestamp(gclog_explicit_gc_calls_total)
                  > ignoring (caller, origin, call_site) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_explicit_gc_calls_total[15m])
                and min_over_time(timestamp(gclog_explicit_gc_calls_total)[16m:1m])
                  > ignoring (caller, origin, call_site) group_left () min_over_time(timestamp(gclog_jvm_starts_total)[16m:1m]) + 90
              or last_over_time(gclog_explicit_gc_calls_total[15m])
                - min_over_time(gclog_explicit_gc_calls_total[15m]), "cause", "system_gc", "", "")
            ) > 0
              and ignoring (caller, origin, call_site) (
              last_over_time(gclog_explicit_gc_total[15m])
                and ignoring (cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_explicit_gc_total
                and timestamp(gclog_explicit_gc_total)
                  > ignoring (cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_explicit_gc_total[15m])
                - min_over_time(gclog_explicit_gc_total[15m])
            ) > ignoring (name, cause) group_left () (
                (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="explicit_gcs"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="explicit_gcs"}[10m])
              )
            )
                or group without (name, cause) ((
              last_over_time(gclog_explicit_gc_total[15m])
                and ignoring (cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_explicit_gc_total
                and timestamp(gclog_explicit_gc_total)
                  > ignoring (cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_explicit_gc_total[15m])
                - min_over_time(gclog_explicit_gc_total[15m])
            )) * scalar(min((
              vector(2) # threshold explicit_gcs
            )))
              )
              or ignoring (caller, origin, call_site) (
              last_over_time(gclog_explicit_gc_total[15m])
                and ignoring (cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_explicit_gc_total
                and timestamp(gclog_explicit_gc_total)
                  > ignoring (cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_explicit_gc_total[15m])
                - min_over_time(gclog_explicit_gc_total[15m])
            ) > ignoring (name, cause) group_left () (
                (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="explicit_gcs"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="explicit_gcs"}[10m])
              )
            )
                or group without (name, cause) ((
              last_over_time(gclog_explicit_gc_total[15m])
                and ignoring (cause) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_explicit_gc_total
                and timestamp(gclog_explicit_gc_total)
                  > ignoring (cause) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_explicit_gc_total[15m])
                - min_over_time(gclog_explicit_gc_total[15m])
            )) * scalar(min((
              vector(2) # threshold explicit_gcs
            )))
              )
            )
            unless ignoring (cause, caller, origin, call_site) (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcExplicitRepeated
    uid: gc-explicit-repeated
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: allocations stall for about {{ $values.A.Value | humanizeDuration }}.'
      runbook: docs/alerts.md#gcallocationstalls
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcallocationstalls
      summary: Threads wait for ZGC to free memory.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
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
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="allocation_stall_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="allocation_stall_seconds"}[10m])
              )
            )
              or group without (name) ((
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
            )) * scalar(min((
              vector(0.01) # threshold allocation_stall_seconds
            )))
            )
            unless (stddev without (le) (count_over_time(gclog_allocation_stall_seconds_bucket[5m])) > 0 unless gclog_jvm_starts_total offset 5m)
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcAllocationStalls
    uid: gc-allocation-stalls
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: {{ $values.A.Value }} failures in 15 minutes with reason {{ $labels.reason
        }}.'
      runbook: docs/alerts.md#gccollectorfailure
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gccollectorfailure
      summary: The collector fell behind the application.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (label_replace((
              last_over_time(gclog_failures_total[15m])
                and ignoring (reason) min_over_time(gclog_counters_start_timestamp_seconds[15m]) > time() - 900
              or gclog_failures_total
                and timestamp(gclog_failures_total)
                  > ignoring (reason) group_left () (gclog_counters_start_timestamp_seconds > time() - 900)
              or last_over_time(gclog_failures_total[15m])
                - min_over_time(gclog_failures_total[15m])
            ), "excluded", "true", "reason", `heap_exhausted`) and on (excluded) vector(1)) > 0 unless ignoring (reason) (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcCollectorFailure
    uid: gc-collector-failure
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: live objects fill {{ $values.A.Value | humanizePercentage }} of the
        heap.'
      runbook: docs/alerts.md#gclivesetgrowing
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gclivesetgrowing
      summary: The live set keeps growing and nears the heap's limit.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m]) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="heap_live_ratio"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="heap_live_ratio"}[10m])
              )
            )
              or group without (name) (min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m])) * scalar(min((
              vector(0.7) # threshold heap_live_ratio
            )))
            )
            and min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m]) > min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m] offset 30m) + 0.01
            and min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m] offset 30m) > min_over_time((
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )[30m:1m] offset 1h) + 0.01
            and (
              gclog_heap_live_bytes / (gclog_heap_max_bytes or gclog_heap_committed_bytes)
            )
            unless changes(gclog_jvm_starts_total[90m]) > 0
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: warning
    noDataState: NoData
    title: GcLiveSetGrowing
    uid: gc-live-set-growing
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: threads take about {{ $values.A.Value | humanizeDuration }} to stop.'
      runbook: docs/alerts.md#gctimetosafepointslow
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gctimetosafepointslow
      summary: Threads are slow to stop for safepoints.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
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
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="time_to_safepoint_seconds"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="time_to_safepoint_seconds"}[10m])
              )
            )
              or group without (name) ((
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
            )) * scalar(min((
              vector(0.1) # threshold time_to_safepoint_seconds
            )))
            )
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 6m
    labels:
      severity: warning
    noDataState: NoData
    title: GcTimeToSafepointSlow
    uid: gc-time-to-safepoint-slow
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: pauses take {{ $values.A.Value | humanizePercentage }} of the time.'
      runbook: docs/alerts.md#gcsparkexecutoroutlier
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcsparkexecutoroutlier
      summary: One executor is paused far more than its application's others.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
              sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
              or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="outlier_paused_ratio"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="outlier_paused_ratio"}[10m])
              )
            )
              or group without (name) ((
              sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
              or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
            )) * scalar(min((
              vector(0.05) # threshold outlier_paused_ratio
            )))
            )
            and (
              (label_replace(label_replace((
                sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                  / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
              ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1))
                / on (namespace, spark_app_selector, spark_app_name) group_left ()
                  min by (namespace, spark_app_selector, spark_app_name) ((
                quantile by (namespace, spark_app_selector, spark_app_name) (
                  0.5, (label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1)) unless (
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
                )
                )
                or quantile by (app) (
                  0.5, (label_replace((label_replace((label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1)) unless (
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
                )
                )
              ))
              or (label_replace((label_replace((label_replace(label_replace((
                sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                  / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
              ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1))
                / on (app) group_left ()
                  min by (app) ((
                quantile by (namespace, spark_app_selector, spark_app_name) (
                  0.5, (label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1)) unless (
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
                )
                )
                or quantile by (app) (
                  0.5, (label_replace((label_replace((label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1)) unless (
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
                )
                )
              ))
            ) > ignoring (name) group_left () (
              (
              min without (name, exported_name) (
                last_over_time(gclog_alert_threshold{name="outlier_factor"}[10m])
                or last_over_time(gclog_alert_threshold{exported_name="outlier_factor"}[10m])
              )
            )
              or group without (name) ((
              (label_replace(label_replace((
                sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                  / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
              ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1))
                / on (namespace, spark_app_selector, spark_app_name) group_left ()
                  min by (namespace, spark_app_selector, spark_app_name) ((
                quantile by (namespace, spark_app_selector, spark_app_name) (
                  0.5, (label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1)) unless (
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
                )
                )
                or quantile by (app) (
                  0.5, (label_replace((label_replace((label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1)) unless (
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
                )
                )
              ))
              or (label_replace((label_replace((label_replace(label_replace((
                sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                  / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
              ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1))
                / on (app) group_left ()
                  min by (app) ((
                quantile by (namespace, spark_app_selector, spark_app_name) (
                  0.5, (label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", `executor`) and on (excluded) vector(1)) unless (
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
                )
                )
                or quantile by (app) (
                  0.5, (label_replace((label_replace((label_replace(label_replace((
                  sum without (kind, phase) (last_over_time(gclog_pause_phase_seconds_sum[5m]))
                    / clamp_min(time() - (min_over_time(gclog_counters_start_timestamp_seconds[5m]) > time() - 300), 60)
                  or sum without (kind, phase) (rate(gclog_pause_phase_seconds_sum[5m]))
                ), "excluded", "true", "", ""), "excluded", "", "spark_role", ``) and on (excluded) vector(1)), "excluded", "true", "app", ``) and on (excluded) vector(1)), "excluded", "true", "executor", `|driver`) and on (excluded) vector(1)) unless (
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
                )
                )
              ))
            )) * scalar(min((
              vector(3) # threshold outlier_factor
            )))
            )
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: NoData
    title: GcSparkExecutorOutlier
    uid: gc-spark-executor-outlier
  - annotations:
      description: 'JVM {{ $labels.jvm }} {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }}
        {{- with $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{
        . }}{{ end }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application
        {{ $labels.app }}, executor {{ . }}{{ end }}: its other series arrive, but gclog_pause_seconds does not.'
      runbook: docs/alerts.md#gcpausehistogrammissing
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcpausehistogrammissing
      summary: The pause histogram is missing, so GcPauseP99High cannot fire.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            gclog_jvm_starts_total
            unless gclog_pause_seconds
            unless ignoring (le) gclog_pause_seconds_bucket
            unless (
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
            )
          )
          or -group(last_over_time(gclog_jvm_starts_total[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: NoData
    title: GcPauseHistogramMissing
    uid: gc-pause-histogram-missing
  - annotations:
      description: 'The exporter {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }} {{- with
        $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end
        }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application {{
        $labels.app }}, executor {{ . }}{{ end }}: metrics{{ with $labels.jvm }} of JVM {{ . }}{{ end }}{{ with $labels.source
        }} of source {{ . }}{{ end }} are incomplete ({{ $labels.reason }}).'
      runbook: docs/alerts.md#gcexporterblind
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterblind
      summary: gc-exporter cannot see all pauses.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            (
              label_replace(gclog_exporter_source_files{source!~"/var/log/pods/[-a-z0-9]+_.pod._.*"} == bool 0, "reason", "no_log", "", "")
              or label_replace(gclog_exporter_unreadable_files > bool 0, "reason", "unreadable_files", "", "")
              or label_replace(gclog_exporter_backlog_bytes > bool scalar(min((
                vector(10000000) # threshold backlog_bytes
              ))), "reason", "backlog", "", "")
              or label_replace(gclog_exporter_snapshot_age_seconds > bool 60, "reason", "stale_snapshot", "", "")
              or label_replace(sum without (kind) (increase(gclog_exporter_errors_total{kind="disk_full"}[30m])) > bool 0, "reason", "disk_full", "", "")
              or label_replace(sum without (what) (gclog_log_shows{what="pauses"}) == bool 0, "reason", "pauses_not_logged", "", "")
              or label_replace(increase(gclog_unrecognized_lines_total[30m]) > bool 0, "reason", "unrecognized_lines", "", "")
              or label_replace(increase(gclog_missed_collections_total[30m]) > bool 0, "reason", "missed_collections", "", "")
            ) == 1 unless ignoring (reason) (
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
            )
          )
          or -group(last_over_time(gclog_exporter_build_info[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 10m
    labels:
      severity: warning
    noDataState: NoData
    title: GcExporterBlind
    uid: gc-exporter-blind
  - annotations:
      description: 'The exporter {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }} {{- with
        $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end
        }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application {{
        $labels.app }}, executor {{ . }}{{ end }}: no metrics arrive.'
      runbook: docs/alerts.md#gcexporterdown
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterdown
      summary: gc-exporter cannot be scraped, or its pushes have stopped.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            up == 0 and on (job, instance) last_over_time(gclog_exporter_build_info[1d])
            or up{job=~".*gc-exporter.*"} == 0
            or (
              last_over_time(gclog_exporter_otlp_active[30m]) == 1
              unless last_over_time(gclog_exporter_otlp_active[2m])
              unless on (job, instance) last_over_time(up[1h])
            )
          )
          or -group(last_over_time(gclog_exporter_build_info[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: NoData
    title: GcExporterDown
    uid: gc-exporter-down
  - annotations:
      description: 'The exporter {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }} {{- with
        $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end
        }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application {{
        $labels.app }}, executor {{ . }}{{ end }}: pushes fail.'
      runbook: docs/alerts.md#gcexporterpushfailing
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterpushfailing
      summary: The OTLP receiver does not accept all of gc-exporter's metrics.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            gclog_exporter_otlp_last_push_successful == 0 and gclog_exporter_otlp_active == 1
          )
          or -group(last_over_time(gclog_exporter_build_info[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 10m
    labels:
      severity: warning
    noDataState: NoData
    title: GcExporterPushFailing
    uid: gc-exporter-push-failing
  - annotations:
      description: 'The exporter {{ with $labels.pod }}in pod {{ . }}{{ else }}on {{ $labels.instance }}{{ end }} {{- with
        $labels.namespace }}, namespace {{ . }}{{ end }} {{- with $labels.spark_app_name }}, Spark application {{ . }}{{ end
        }} {{- with $labels.spark_exec_id }}, executor {{ . }}{{ end }} {{- with $labels.executor }}, Spark application {{
        $labels.app }}, executor {{ . }}{{ end }}: a restart is unsafe ({{ $labels.reason }}).'
      runbook: docs/alerts.md#gcexporterrestartunsafe
      runbook_url: file:///usr/share/doc/gc-exporter/docs/alerts.md#gcexporterrestartunsafe
      summary: gc-exporter works now, but a restart would stop it or reset its counters.
    condition: B
    data:
    - datasourceUid: prometheus
      model:
        expr: |
          (
            label_replace(gclog_exporter_config_last_reload_successful == 0, "reason", "bad_configuration", "", "")
            or label_replace(gclog_exporter_state_last_save_successful == 0, "reason", "state_not_saved", "", "")
          )
          or -group(last_over_time(gclog_exporter_build_info[3m]))
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 900
        to: 0
    - datasourceUid: __expr__
      model:
        expression: $A >= 0
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 10m
    labels:
      severity: info
    noDataState: NoData
    title: GcExporterRestartUnsafe
    uid: gc-exporter-restart-unsafe
