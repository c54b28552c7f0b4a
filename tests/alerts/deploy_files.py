"""Loads the rules and Grafana's files from deploy/."""

import json
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
RULES_FILE = ROOT / "deploy/prometheus/rules.yaml"
RULES: list[Json] = yaml.safe_load(RULES_FILE.read_text())["groups"][0]["rules"]
ALERTS = [rule for rule in RULES if "alert" in rule]
RECORDING_RULES = [rule for rule in RULES if "record" in rule]
DASHBOARD: Json = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
GRAFANA_RULES: list[Json] = yaml.safe_load((ROOT / "deploy/grafana/alert.yaml").read_text())["groups"][0]["rules"]


def get_grafana_query(grafana_rule: Json) -> str:
    return str(grafana_rule["data"][0]["model"]["expr"])


def get_grafana_condition(grafana_rule: Json) -> str:
    """Returns PromQL for the series that Grafana would alert on. Its math expression is valid PromQL too."""
    return str(grafana_rule["data"][1]["model"]["expression"]).replace("$A", f"({get_grafana_query(grafana_rule)})")
