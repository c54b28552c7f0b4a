"""Rewrites a rule's PromQL so that it needs no recording rules.

Each reference to a recorded series becomes the expression that records it. The rules may reference a recorded series
with label matchers, and with a range that has an optional offset. A bare offset is not supported.
"""

import re
import textwrap
from typing import Any

Rule = dict[str, Any]

THRESHOLD_PREFIX = "gclog:threshold:"
RECORDED_SELECTOR = re.compile(
    r"(?P<name>\b(?:gclog|spark_app):[\w:]+)(?:\{(?P<matchers>[^}]*)\})?(?:\[(?P<range>\w+)\])?"
)
LABEL_MATCHER = re.compile(r'(?P<label>\w+)(?P<operator>=~|!~|!=|=)"(?P<value>[^"]*)"')
# The resolution of a subquery that replaces a range of recorded samples.
SUBQUERY_STEP = "1m"


def inline_recording_rules(expression: str, rules: list[Rule]) -> str:
    """Returns `expression` with each recorded series replaced, recursively, by its definition in `rules`."""

    def replace_selector(selector: re.Match[str]) -> str:
        name = selector["name"]
        definitions = [build_definition(rule, rules) for rule in rules if rule.get("record") == name]
        if not definitions:
            raise ValueError(f"no recording rule defines {name}")
        result = "\nor ".join(definitions)
        if name.startswith(THRESHOLD_PREFIX):
            # The Helm chart and users find a threshold by this comment.
            result += f" # threshold {name.removeprefix(THRESHOLD_PREFIX)}"
        result = parenthesize(result)
        for matcher in LABEL_MATCHER.finditer(selector["matchers"] or ""):
            result = apply_matcher(result, matcher)
        if selector["range"]:
            result += f"[{selector['range']}:{SUBQUERY_STEP}]"
        return result

    return RECORDED_SELECTOR.sub(replace_selector, expression.strip())


def build_definition(rule: Rule, rules: list[Rule]) -> str:
    """Returns the inlined expression of the recording rule `rule`, with its static labels."""
    expression = inline_recording_rules(rule["expr"], rules)
    for label, value in rule.get("labels", {}).items():
        expression = f'label_replace({expression}, "{label}", "{value}", "", "")'
    return expression


def apply_matcher(expression: str, matcher: re.Match[str]) -> str:
    """Filters the series of `expression` by a label matcher, which PromQL allows only on a selector.

    The series that fail the matcher get the label `excluded`, and the join with vector(1) drops them.
    """
    pattern = matcher["value"] if matcher["operator"].endswith("~") else re.escape(matcher["value"])
    source = f'"{matcher["label"]}", `{pattern}`'
    if matcher["operator"].startswith("!"):
        labeled = f'label_replace({expression}, "excluded", "true", {source})'
    else:
        all_excluded = f'label_replace({expression}, "excluded", "true", "", "")'
        labeled = f'label_replace({all_excluded}, "excluded", "", {source})'
    return f"({labeled} and on (excluded) vector(1))"


def parenthesize(expression: str) -> str:
    return f"(\n{textwrap.indent(expression, '  ')}\n)"
