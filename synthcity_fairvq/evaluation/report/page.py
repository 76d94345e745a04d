"""A report as one self-contained HTML page."""

from __future__ import annotations

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from synthcity_fairvq.evaluation.report import plots
from synthcity_fairvq.evaluation.report.summary import summarise


def render(report: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": _shown, "data_uri": plots.data_uri}
    return environment.get_template("report.html").render(
        report=report, subject=report.subject, sections=summarise(report.figures), plots=plots, groups=_groups(report)
    )


def _shown(value: float | None, style: str) -> str:
    if value is None or pd.isna(value):
        return "–"
    # Four digits of 12,345 read better as 12,340 than with an exponent.
    return format(float(f"{value:.4g}"), style.replace(".4g", ".12g")) if ".4g" in style else format(value, style)


def _groups(report: Any) -> list[dict]:
    """Each group's rates in the tables, with its `decisions` keyed by (trained_on, blind)."""
    groups = [{"name": name, "decisions": {}, **row} for name, row in report.groups.iterrows()]
    for at, row in enumerate(report.decisions.to_dict("records")):
        groups[at % len(groups)]["decisions"][row["trained_on"], row["blind"]] = row
    return groups
