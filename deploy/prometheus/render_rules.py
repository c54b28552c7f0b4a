"""Renders rules.yaml.j2 to standard output.

The Jinja delimiters are `<< >>`, `<% %>` and `<# #>`, because `{{ }}` belongs to Prometheus's annotation templates.
"""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def main() -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
    )
    print(environment.get_template("rules.yaml.j2").render())


if __name__ == "__main__":
    main()
