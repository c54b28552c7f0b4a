"""Runs `promtool test rules` on either the Prometheus alerts or their Grafana-managed equivalents."""

import os
import subprocess
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import yaml
from deploy_files import ALERTS, GRAFANA_RULES, RECORDING_RULES, RULES, Json, get_grafana_condition

# The directory with `prometheus` and `promtool`, by major version.
PROGRAM_DIRECTORIES = {2: Path("/usr/bin"), 3: Path(os.environ["PROMETHEUS3_DIR"])}


class RuleSet(Enum):
    PROMETHEUS = "prometheus"
    GRAFANA = "grafana"


class Evaluator(NamedTuple):
    major_version: int
    rule_set: RuleSet

    def __str__(self) -> str:
        return f"{self.rule_set.value}_rules_on_{self.major_version}"


EVALUATORS = [Evaluator(2, RuleSet.PROMETHEUS), Evaluator(3, RuleSet.PROMETHEUS), Evaluator(3, RuleSet.GRAFANA)]


def build_rules(rule_set: RuleSet) -> list[Json]:
    if rule_set is RuleSet.PROMETHEUS:
        return RULES
    alerts = [
        alert | {"expr": get_grafana_condition(rule), "for": rule["for"], "labels": rule["labels"]}
        for alert, rule in zip(ALERTS, GRAFANA_RULES, strict=True)
    ]
    # Grafana's queries use no recording rule, but some cases assert recorded values.
    return RECORDING_RULES + alerts


class CaseLoader(yaml.SafeLoader):
    """Keeps promtool's notation for repeated zeros, such as 0x20, from being parsed as a hexadecimal number."""

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        return node.value if "x" in node.value else int(node.value)


CaseLoader.add_constructor("tag:yaml.org,2002:int", CaseLoader.construct_integer)


def load_cases(path: Path) -> list[Json]:
    return list(yaml.load(path.read_text(), CaseLoader)["tests"])


def run_cases(evaluator: Evaluator, cases: list[Json], directory: Path) -> None:
    """Asserts that `cases`, the `tests` list of a promtool file, all pass."""
    rules = {"groups": [{"name": "test", "rules": build_rules(evaluator.rule_set)}]}
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules))
    (directory / "cases.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": cases}))
    command = [PROGRAM_DIRECTORIES[evaluator.major_version] / "promtool", "test", "rules", "cases.yaml"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
