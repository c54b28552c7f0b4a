"""Builds the dashboard's queries. They need no recording rule, and work with classic and native ingestion.

A `metric` or `histogram` parameter is a metric name without the prefix `gclog_`. `by` lists the labels to group by.
"""

from collections.abc import Callable
from typing import NamedTuple


class Variable(NamedTuple):
    """A dashboard variable that filters every query by the label `metric_label`."""

    name: str
    title: str
    metric_label: str


# Each variable's options are narrowed by the variables before it.
VARIABLES = [
    Variable("job", "Job", "job"),
    Variable("namespace", "Namespace", "namespace"),
    Variable("app", "Spark application", "spark_app_name"),
    Variable("instance", "Instance", "instance"),
    Variable("pod", "Pod", "pod"),
    Variable("jvm", "JVM", "jvm"),
]
# The labels that identify a JVM, and those that help a reader to recognize it.
JVM_LABELS = "job, instance, jvm, namespace, pod, spark_app_name, spark_exec_id"
RATE_INTERVAL = "$__rate_interval"


def build_matchers(variables: list[Variable]) -> str:
    return ", ".join(f'{variable.metric_label}=~"${variable.name}"' for variable in variables)


def select_series(metric: str) -> str:
    return f"gclog_{metric}{{{build_matchers(VARIABLES)}}}"


def exclude_ended_jvms(expression: str) -> str:
    return f"({expression} unless {select_series('jvm_running')} == 0)"


def sum_rate(metric: str, by: str = "", window: str = RATE_INTERVAL) -> str:
    grouping = f" by ({by}) " if by else ""
    return f"sum{grouping}(rate({select_series(metric)}[{window}]))"


def sum_histogram_rate(histogram: str, field: str, by: str = "") -> str:
    """Returns the rate of a histogram's `field`, which is `sum` or `count`."""
    return f"(histogram_{field}({sum_rate(histogram, by)}) or {sum_rate(f'{histogram}_{field}', by)})"


def estimate_mean(histogram: str) -> str:
    return f"{sum_histogram_rate(histogram, 'sum')} / {sum_histogram_rate(histogram, 'count')} >= 0"


def estimate_quantile(rank: float, histogram: str, by: str = "", window: str = RATE_INTERVAL) -> str:
    """`>= 0` drops the NaN of an empty window, and `< Inf` the result for a converted histogram with no bounds."""
    native = sum_rate(histogram, by, window)
    classic = sum_rate(f"{histogram}_bucket", f"{by}, le" if by else "le", window)
    return f"histogram_quantile({rank}, {native}) >= 0 < Inf or histogram_quantile({rank}, {classic}) >= 0"


def select_latest_sample(metric: str) -> str:
    """Unlike a plain selector, this has a result after a failed scrape or a pod's deletion."""
    return f"last_over_time({select_series(metric)}[{RATE_INTERVAL}])"


def count_per_step(metric: str, own_labels: str = "", select: Callable[[str], str] = select_latest_sample) -> str:
    """Returns each series' increase since the previous step, so that every event is in exactly one step.

    `own_labels` are the labels that the metric has beside its JVM's, and `select` gives its value at a step.
    The first alternative that has a result applies:
    1. The whole value, in the first step of a JVM whose counters started recently.
    2. The difference from the previous step. The subquery's range is 1 ms longer than its step, so it holds exactly two
       points and increase() has nothing to extrapolate. Unlike `-`, increase() handles counter resets.
    3. A plain increase(). Grafana aligns steps to the time zone, so a long step can miss the subquery's points.
    """
    previous = f"last_over_time({select_series(metric)}[{RATE_INTERVAL}] offset $__interval)"
    is_new = f"{select_latest_sample('counters_start_timestamp_seconds')} > time() - $__rate_interval_ms / 1000"
    return (
        f"({select(metric)} unless {previous} and ignoring ({own_labels}) {is_new}"
        f" or increase({select(metric)}[${{__interval}}1ms:$__interval])"
        f" or increase({select_series(metric)}[$__interval]))"
    )


def sum_native_histogram_per_step(histogram: str) -> str:
    """Falls back to plain selectors where last_over_time() turns a native histogram into 0, as in Prometheus 2.42."""
    keeps_histograms = f"histogram_count(sum({select_latest_sample(histogram)}))"
    fallback = count_per_step(histogram, select=select_series)
    return f"sum{count_per_step(histogram)} and {keeps_histograms} or sum{fallback}"


def divide_by_heap_limit(metric: str) -> str:
    """Returns a heap gauge of each running JVM as a share of that JVM's own maximum, or else committed, heap."""
    limit = f"({select_series('heap_max_bytes')} or {select_series('heap_committed_bytes')})"
    return exclude_ended_jvms(f"{select_series(metric)} / {limit}")
