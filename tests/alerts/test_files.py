"""Checks the rules, Grafana's files and their documentation without running a server."""

import re
import subprocess
from pathlib import Path

import pytest
from deploy_files import ALERTS, GRAFANA_RULES, RECORDING_RULES, ROOT, RULES_FILE, Json, get_grafana_query
from promtool import PROGRAM_DIRECTORIES

MANUAL = (ROOT / "docs/alerts.md").read_text()


@pytest.mark.parametrize("major_version", PROGRAM_DIRECTORIES)
def test_promtool_accepts_the_rules(major_version: int) -> None:
    promtool = PROGRAM_DIRECTORIES[major_version] / "promtool"
    subprocess.run([promtool, "check", "rules", "--lint-fatal", RULES_FILE], check=True)


@pytest.mark.parametrize("alert", ALERTS, ids=lambda alert: alert["alert"])
def test_alert_links_to_its_runbook(alert: Json) -> None:
    name = alert["alert"]
    assert alert["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
    assert alert["annotations"]["runbook_url"].endswith(f"/docs/alerts.md#{name.lower()}")
    assert f"\n### {name}\n" in MANUAL


def test_manual_lists_every_recording_rule_and_threshold() -> None:
    names = {re.sub(r"gclog:(source_)?threshold:", "", rule["record"]) for rule in RECORDING_RULES}
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_every_alert_is_a_grafana_rule_without_recording_rules() -> None:
    assert [rule["title"] for rule in GRAFANA_RULES] == [alert["alert"] for alert in ALERTS]
    for rule in GRAFANA_RULES:
        assert not re.search(r"(gclog|spark_app):", get_grafana_query(rule)), rule["title"]
        # Grafana's limit for a UID.
        assert len(rule["uid"]) <= 40


def test_generated_files_and_their_copies_equal_their_sources(tmp_path: Path) -> None:
    subprocess.run([ROOT / "deploy/generate", tmp_path], check=True)
    generated_files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len(generated_files) == 7
    outdated_files = [path for path in generated_files if (ROOT / path).read_bytes() != (tmp_path / path).read_bytes()]
    assert outdated_files == [], "run deploy/generate"
