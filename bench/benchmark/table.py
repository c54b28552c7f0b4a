"""Formats measured values and their targets as a Markdown table, in full or as a summary of the worst cases."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace

COLUMN_NAMES = ("What", "gc-exporter", "mtail", "Ratio", "Target", "Met")
EMPTY_CELL = "-"
# Each large input is this many times its baseline.
SCALE_FACTOR = 10
# The ratio by which two measurements of the same work can differ.
NOISE_RATIO = 1.15


@dataclass(frozen=True)
class Baseline:
    """The denominator of a row's ratio."""

    name: str
    value: float


@dataclass(frozen=True)
class Target:
    """An inclusive range for the value of gc-exporter."""

    description: str
    minimum: float = 0
    maximum: float = math.inf

    def compute_shortfall_ratio(self, value: float) -> float:
        """Returns the ratio of `value` to its bound, or the inverse for a minimum. It is above 1 for a miss."""
        if self.minimum:
            return self.minimum / value
        # A maximum that is relative to a measured value can be zero.
        return value / max(self.maximum, sys.float_info.min)


@dataclass(frozen=True)
class Headline:
    """The title under which a row can appear in the summary. That shows the worst of all rows with the same `title`."""

    title: str
    case: str | None = None


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    description: str
    unit: str
    exporter_value: float
    mtail_value: float | None = None
    target: Target
    # If None, the ratio is relative to `mtail_value`.
    baseline: Baseline | None = None
    # If None, the summary omits the row.
    headline: Headline | None = None

    def compute_shortfall_ratio(self) -> float:
        return self.target.compute_shortfall_ratio(self.exporter_value)

    def format_cells(self) -> tuple[str, ...]:
        return (
            self.description,
            f"{format_number(self.exporter_value)} {self.unit}",
            EMPTY_CELL if self.mtail_value is None else f"{format_number(self.mtail_value)} {self.unit}",
            self._format_ratio(),
            self.target.description,
            "yes" if self.compute_shortfall_ratio() <= 1 else "**no**",
        )

    def _format_ratio(self) -> str:
        baseline = self.baseline or Baseline("mtail", self.mtail_value or 0)
        if baseline.value == 0:
            return EMPTY_CELL
        return f"{format_number(self.exporter_value / baseline.value)} x {baseline.name}"


def create_min_ratio_target(ratio: float, baseline_value: float) -> Target:
    return Target(f"{ratio:.3g} x or more", minimum=ratio * baseline_value)


def create_max_ratio_target(ratio: float, baseline_value: float) -> Target:
    return Target(f"{ratio:.3g} x or less", maximum=ratio * baseline_value)


def build_cost_row(description: str, unit: str, value: float, mtail_value: float, max_ratio: float) -> ResultRow:
    """Returns a row whose target is at most `max_ratio` times `mtail_value`."""
    target = create_max_ratio_target(max_ratio, mtail_value)
    return ResultRow(description=description, unit=unit, exporter_value=value, mtail_value=mtail_value, target=target)


def build_growth_row(description: str, unit: str, value: float, baseline: Baseline, max_ratio: int) -> ResultRow:
    """Returns a row whose target is at most `max_ratio` times `baseline`, within measurement noise."""
    target = Target(
        f"{max_ratio} x or less, within {NOISE_RATIO - 1:.0%}", maximum=max_ratio * NOISE_RATIO * baseline.value
    )
    return ResultRow(description=description, unit=unit, exporter_value=value, target=target, baseline=baseline)


def add_headline(row: ResultRow, title: str | None = None, case: str | None = None) -> ResultRow:
    """Returns `row` as a part of the summary. Without a `title`, it appears there under its own description."""
    return replace(row, headline=Headline(title or row.description, case))


def summarize_rows(rows: Iterable[ResultRow]) -> list[ResultRow]:
    """Returns, for each headline title, the row that is nearest to missing its target or misses it by the most."""
    worst_rows: dict[str, ResultRow] = {}
    for row in rows:
        if row.headline is None:
            continue
        title = row.headline.title
        if title not in worst_rows or row.compute_shortfall_ratio() > worst_rows[title].compute_shortfall_ratio():
            description = f"{title} (worst: {row.headline.case})" if row.headline.case else title
            worst_rows[title] = replace(row, description=description)
    return list(worst_rows.values())


def format_number(value: float) -> str:
    """Formats `value` with at least three significant digits and without an exponent."""
    decimal_count = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimal_count}f}"


def format_table(rows: Iterable[ResultRow]) -> str:
    lines = [COLUMN_NAMES, ("---",) * len(COLUMN_NAMES), *(row.format_cells() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
