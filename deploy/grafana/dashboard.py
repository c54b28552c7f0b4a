"""Defines the dashboard's variables, annotations and rows of panels."""

from grafana_foundation_sdk.builders import common
from grafana_foundation_sdk.builders.dashboard import Dashboard, DatasourceVariable, Row
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from panels import (
    Column,
    PrometheusAnnotation,
    build_graph_panel,
    build_heatmap_panel,
    build_query_variable,
    build_stat_panel,
    build_table_panel,
)
from promql import (
    JVM_LABELS,
    VARIABLES,
    count_per_step,
    divide_by_heap_limit,
    estimate_mean,
    estimate_quantile,
    exclude_ended_jvms,
    select_latest_sample,
    select_series,
    sum_histogram_rate,
    sum_native_histogram_per_step,
    sum_rate,
)

JVM_LEGEND = "{{jvm}} {{pod}} {{instance}}"
BUCKETS_NOTE = "The p99 needs native ingestion or `detail: full`."
SUM_NOTE = "Summed over the selected JVMs."


def add_variables(dashboard: Dashboard) -> None:
    dashboard.with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
    for index, variable in enumerate(VARIABLES):
        dashboard.with_variable(build_query_variable(variable, narrowed_by=VARIABLES[:index]))


def build_annotations() -> list[model.AnnotationQuery]:
    starts = f"{count_per_step('jvm_starts_total')} > 0"
    exits = f"{count_per_step('jvm_exits_total', 'reason')} > 0"
    return [
        PrometheusAnnotation("JVM starts", "green", "JVM started", starts),
        PrometheusAnnotation("JVM exits", "red", "JVM exited: {{reason}}", exits),
    ]


def add_fleet_row(dashboard: Dashboard) -> None:
    paused_ratio = sum_rate("pause_phase_seconds_sum", JVM_LABELS, "5m")
    p99 = estimate_quantile(0.99, "pause_seconds", JVM_LABELS, "5m")
    max_pause = f"max by ({JVM_LABELS}) ({select_series('recent_max_pause_seconds')})"
    worst_jvms = f"topk(20, {paused_ratio})"
    jvm_count = f"count{exclude_ended_jvms(select_series('jvm_starts_total'))} or vector(0)"
    dashboard.with_row(Row("Fleet, last 5 minutes"))
    for title, description, unit, expression in [
        ("JVMs", "The selected JVMs that are running.", "none", jvm_count),
        ("Worst share paused", "Of any one JVM.", "percentunit", f"max({paused_ratio})"),
        ("Worst pause p99", "Of any one JVM.", "s", f"max({p99})"),
        ("Longest pause", "The exact duration from the log.", "s", f"max({max_pause})"),
    ]:
        dashboard.with_panel(build_stat_panel(title, description, unit, expression))
    columns = [
        Column("Share paused", "percentunit", worst_jvms),
        Column("Pause p99", "s", f"({p99}) and {worst_jvms}"),
        Column("Longest pause", "s", f"{max_pause} and {worst_jvms}"),
        Column("Live set", "bytes", f"max by ({JVM_LABELS}) ({select_series('heap_live_bytes')}) and {worst_jvms}"),
    ]
    dashboard.with_panel(build_table_panel("Worst JVMs", "The 20 with the largest share of time paused.", columns))


def add_pauses_row(dashboard: Dashboard) -> None:
    dashboard.with_row(Row("Pauses"))
    queries = {f"p{rank}": estimate_quantile(rank / 100, "pause_seconds") for rank in (50, 90, 99)}
    queries["longest in 5 minutes"] = f"max({select_series('recent_max_pause_seconds')})"
    dashboard.with_panel(build_graph_panel("Pause quantiles", "Over all selected JVMs.", "s", queries))

    native = sum_native_histogram_per_step("pause_seconds")
    has_native = f"count({select_latest_sample('pause_seconds')})"
    classic = f"sum by (le) {count_per_step('pause_seconds_bucket', 'le')} unless on () {has_native}"
    dashboard.with_panel(build_heatmap_panel("Pause heatmap", "Pause counts by duration.", "s", [classic, native]))

    queries = {JVM_LEGEND: f"topk(10, {sum_rate('pause_phase_seconds_sum', JVM_LABELS)})"}
    description = "The 10 JVMs with the largest share at each time."
    dashboard.with_panel(build_graph_panel("Share of time paused", description, "percentunit", queries))

    queries = {"{{phase}}": sum_rate("pause_phase_seconds_sum", "phase")}
    dashboard.with_panel(build_graph_panel("Pause time by phase", SUM_NOTE, "percentunit", queries))


def add_cycles_row(dashboard: Dashboard) -> None:
    dashboard.with_row(Row("Concurrent cycles"))
    queries = {"whole cycle": estimate_mean("cycle_seconds"), "its pauses": estimate_mean("cycle_pause_seconds")}
    description = "The mean cycle. Only its pauses stop the application."
    panel = build_graph_panel("Pause against cycle time", description, "s", queries)
    logarithmic = common.ScaleDistributionConfig().type(options.ScaleDistribution.LOG).log(10)
    dashboard.with_panel(panel.scale_distribution(logarithmic))

    queries = {"{{phase}}": sum_histogram_rate("concurrent_phase_seconds", "sum", "phase")}
    description = "The application keeps running. Phases can overlap."
    dashboard.with_panel(build_graph_panel("Concurrent phases", description, "percentunit", queries))


def add_causes_row(dashboard: Dashboard) -> None:
    dashboard.with_row(Row("Causes and callers"))
    queries = {"{{kind}}: {{cause}}": f"60 * {sum_rate('collections_total', 'kind, cause')} > 0"}
    description = "A concurrent cycle is one collection."
    dashboard.with_panel(build_graph_panel("Collections by cause", description, "cpm", queries))

    queries = {"{{cause}}": sum_rate("explicit_gc_pause_seconds_total", "cause")}
    dashboard.with_panel(build_graph_panel("Pause time of explicit GC", SUM_NOTE, "percentunit", queries))

    # Totals, because increase() omits a caller's first call.
    sum_by_caller = "sum by (spark_app_name, jvm, caller, call_site, origin)"
    columns = [
        Column("Paused", "s", f"{sum_by_caller} ({select_series('explicit_gc_caller_pause_seconds_total')})"),
        Column("Calls", "none", f"{sum_by_caller} ({select_series('explicit_gc_calls_total')})"),
    ]
    description = "Since the counters started. Needs JFR or a profiler."
    dashboard.with_panel(build_table_panel("Callers of System.gc()", description, columns))

    queries = {"{{reason}}": f"60 * {sum_rate('failures_total', 'reason')}"}
    description = "Times that the collector fell behind."
    dashboard.with_panel(build_graph_panel("Collector failures", description, "cpm", queries))

    histogram = "allocation_stall_seconds"
    queries = {"mean": estimate_mean(histogram), "p99": estimate_quantile(0.99, histogram)}
    description = f"How long threads wait for ZGC. {BUCKETS_NOTE}"
    dashboard.with_panel(build_graph_panel("Allocation stalls", description, "s", queries))

    queries = {"stalled": sum_rate("relocation_stall_seconds_sum")}
    description = "The time that threads wait for ZGC's relocation or Shenandoah's pacer, summed over all threads."
    dashboard.with_panel(build_graph_panel("Relocation stalls and pacing", description, "percentunit", queries))

    queries = {"{{subphase}}": sum_rate("pause_subphase_seconds_total", "subphase")}
    description = "Only the pauses whose steps are logged. Needs `detail: full`."
    dashboard.with_panel(build_graph_panel("Pause time by subphase", description, "percentunit", queries))


def add_heap_row(dashboard: Dashboard) -> None:
    dashboard.with_row(Row("Heap"))
    fullest_jvm = f"topk(1, {divide_by_heap_limit('heap_after_gc_bytes')})"
    gauges = {
        "max": "heap_max_bytes",
        "committed": "heap_committed_bytes",
        "before GC": "heap_before_gc_bytes",
        "after GC": "heap_after_gc_bytes",
        "live": "heap_live_bytes",
        "metaspace": "metaspace_used_bytes",
    }
    queries = {legend: f"max({select_series(metric)} and {fullest_jvm})" for legend, metric in gauges.items()}
    description = "All lines describe one JVM: at each time, the selected JVM whose heap is fullest after GC."
    dashboard.with_panel(build_graph_panel("Heap", description, "bytes", queries))

    queries = {JVM_LEGEND: f"topk(10, {divide_by_heap_limit('heap_live_bytes')})"}
    description = "As a share of each JVM's own heap limit, for the 10 highest. A steady rise suggests a leak."
    dashboard.with_panel(build_graph_panel("Live set", description, "percentunit", queries))

    spaces = f"{select_series('heap_space_used_bytes')} and ignoring (space) {fullest_jvm}"
    description = "After the last collection, for the JVM of the Heap panel. Needs `detail: full`."
    queries = {"{{space}}": f"max by (space) ({spaces})"}
    dashboard.with_panel(build_graph_panel("Heap spaces", description, "bytes", queries))

    queries = {name: sum_rate(f"{name}_bytes_total") for name in ("allocated", "promoted")}
    dashboard.with_panel(build_graph_panel("Allocation and promotion", SUM_NOTE, "binBps", queries))


def add_safepoints_row(dashboard: Dashboard) -> None:
    dashboard.with_row(Row("Safepoints"))
    queries = {
        "all safepoints": sum_histogram_rate("safepoint_seconds", "sum"),
        "{{operation}}": f"{sum_rate('safepoint_operation_seconds_sum', 'operation')} > 0",
    }
    description = "Safepoints enclose the GC pauses, so never add the two. Operations need `detail: full`."
    dashboard.with_panel(build_graph_panel("Time in safepoints", description, "percentunit", queries))

    histogram = "time_to_safepoint_seconds"
    queries = {"mean": estimate_mean(histogram), "p99": estimate_quantile(0.99, histogram)}
    description = f"How long the last thread took to stop. {BUCKETS_NOTE}"
    dashboard.with_panel(build_graph_panel("Time to safepoint", description, "s", queries))


def build_dashboard() -> model.Dashboard:
    dashboard = Dashboard("JVM garbage collection").uid("gc-exporter").tags(["gc-exporter", "jvm"])
    dashboard.description("Pauses, cycles, causes and the heap, from GC logs.").time("now-1h", "now").refresh("1m")
    dashboard.tooltip(model.DashboardCursorSync.CROSSHAIR)
    add_variables(dashboard)
    add_fleet_row(dashboard)
    add_pauses_row(dashboard)
    add_cycles_row(dashboard)
    add_causes_row(dashboard)
    add_heap_row(dashboard)
    add_safepoints_row(dashboard)

    result = dashboard.build()
    result.annotations = model.AnnotationContainer(build_annotations())
    for panel_id, panel in enumerate(result.panels or [], start=1):
        panel.id_val = panel_id
    return result
