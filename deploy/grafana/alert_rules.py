"""Converts the Prometheus alerts to Grafana-managed rules, for users who load no rules into Prometheus.

A rule's query returns the alerting series, whose values are never negative, and one series with the value -1 while
the rule's input metric has samples. So a healthy system is Normal, and a query with no result is No Data.
"""

import re

from grafana_foundation_sdk.builders import alerting, expr, prometheus
from grafana_foundation_sdk.models.alerting import RelativeTimeRange
from inlining import Rule, inline_recording_rules, parenthesize

GROUP_NAME = "gc-exporter"
# The SDK describes the HTTP API's rule. In a provisioning file, these fields belong to the group.
GROUP_FIELDS = ("folderUID", "orgID", "ruleGroup")


def get_input_metrics(alert_name: str) -> list[str]:
    """Returns the metrics of which at least one must have samples for the alert to be Normal."""
    if alert_name == "GcPauseP99High":
        return ["gclog_pause_seconds", "gclog_pause_seconds_count"]
    if alert_name.startswith("GcExporter"):
        return ["gclog_exporter_build_info"]
    return ["gclog_jvm_starts_total"]


def build_expression(alert: Rule, rules: list[Rule]) -> str:
    # The range outlasts one failed scrape.
    inputs = " or ".join(f"last_over_time({metric}[3m])" for metric in get_input_metrics(alert["alert"]))
    return f"{parenthesize(inline_recording_rules(alert['expr'], rules))}\nor -group({inputs})\n"


def build_uid(alert_name: str) -> str:
    """Converts GcPauseP99High to gc-pause-p99-high."""
    return re.sub(r"(?<!^)(?=[A-Z])", "-", alert_name).lower()


def build_rule(alert: Rule, rules: list[Rule]) -> dict[str, object]:
    query = alerting.Query("A").datasource_uid("prometheus").relative_time_range(RelativeTimeRange(900, 0))
    query.model(prometheus.Dataquery().ref_id("A").expr(build_expression(alert, rules)).instant())
    condition = alerting.Query("B").datasource_uid("__expr__").relative_time_range(RelativeTimeRange(0, 0))
    condition.model(expr.TypeMath().ref_id("B").expression("$A >= 0"))
    annotations = {key: text.replace("$value", "$values.A.Value") for key, text in alert["annotations"].items()}

    rule = alerting.Rule(alert["alert"]).uid(build_uid(alert["alert"]))
    rule.with_query(query).with_query(condition).condition("B").for_val(alert.get("for", "0s"))
    rule.no_data_state("NoData").exec_err_state("Error").labels(alert["labels"]).annotations(annotations)
    return {key: value for key, value in rule.build().to_json().items() if key not in GROUP_FIELDS}


def build_provisioning_file(rules: list[Rule]) -> dict[str, object]:
    grafana_rules = [build_rule(rule, rules) for rule in rules if "alert" in rule]
    group = {"orgId": 1, "name": GROUP_NAME, "folder": GROUP_NAME, "interval": "1m", "rules": grafana_rules}
    return {"apiVersion": 1, "groups": [group]}
