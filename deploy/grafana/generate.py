"""Writes dashboard.json and alert.yaml. Usage: generate.py RULES_FILE OUTPUT_DIRECTORY."""

import json
import sys
from pathlib import Path

import yaml
from alert_rules import build_provisioning_file
from dashboard import build_dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

ALERT_FILE_HEADER = """\
# Generated from the Prometheus rules by deploy/generate. Copy it to Grafana's provisioning/alerting/,
# and replace each `datasourceUid: prometheus` with the UID of your Prometheus data source.
"""


def encode_json(value: object) -> str:
    return JSONEncoder(sort_keys=True, indent=2).encode(value) + "\n"


def represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Writes a multi-line string as a literal block."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


def main() -> None:
    rules_file = Path(sys.argv[1])
    output_directory = Path(sys.argv[2])
    (output_directory / "dashboard.json").write_text(encode_json(build_dashboard()))

    (group,) = yaml.safe_load(rules_file.read_text())["groups"]
    provisioning = json.loads(encode_json(build_provisioning_file(group["rules"])))
    yaml.SafeDumper.add_representer(str, represent_string)
    (output_directory / "alert.yaml").write_text(ALERT_FILE_HEADER + yaml.safe_dump(provisioning, width=120))


if __name__ == "__main__":
    main()
