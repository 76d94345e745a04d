"""What `evaluate` returns: metrics and tables, printed as text or written as one HTML page or as JSON."""

from __future__ import annotations

import html
import os
import textwrap
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from synthcity_fairvq.common import as_json, file_sha256, replacing
from synthcity_fairvq.evaluation.metrics import NOT_ASSESSED, Marginal, Verdict, quoted
from synthcity_fairvq.evaluation.report.frontier import Frontier
from synthcity_fairvq.evaluation.report.summary import summarise


@dataclass(frozen=True)
class Subject:
    """What was evaluated.

    Attributes:
        rows: The numbers of training, synthetic and usable held-out rows.
        selected: What a row has when it counts towards a group's rate, in words.
        model: The class of the user's estimator; empty for boosted trees.
        changed: The column that is `altered`, and then those that follow from it.
    """

    rows: tuple[int, int, int]
    protected: tuple[str, ...]
    outcome: str | None
    selected: str
    model: str
    legitimate: tuple[str, ...]
    is_continuous: bool
    altered: bool | None
    changed: tuple[str, ...]
    min_count: int

    @property
    def alteration(self) -> str:
        """Which column a fairness step changed, as a sentence."""
        column = "the outcome column" + (f" “{self.changed[0]}”" if self.changed else "")
        if self.altered is None:
            return f"It was not stated whether a fairness step altered {column}."
        if self.altered:
            after = f" With it changed {quoted(self.changed[1:])}." if self.changed[1:] else ""
            return f"A fairness step altered {column}: its rates by group are not those of the real data.{after}"
        return f"No fairness step altered {column}."


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The evidence about one synthetic table. It holds no real row, rare label or extreme value.

    Attributes:
        figures: The headline numbers, always under the same names; None where not assessed.
        provenance: The version, date, seeds, generator settings and hash behind them.
        losses: What the fidelity verdict found lost, and what a fairness step changed on purpose.
        columns, pairs: The shape and trend errors, worst first.
        groups: Each group's rows and outcome rate in the real and the synthetic table.
        models: The accuracy and the ratios of each downstream model.
        decisions: Each group's selection and error rates under each model but the linear ones.
        cutoffs: The parity ratio of those models as they select more people.
        impact: Their selection rates and impact ratios, by each protected column and by the crossing.
        gaps: The raw, explained and remaining gaps between groups, if legitimate factors were named.
        distances: Percentiles of the distance to the closest training row.
        risks: Singling out, linkability and attribute inference, for everyone and for each protected group.
    """

    figures: dict[str, float | None]
    verdict: Verdict
    subject: Subject
    provenance: dict[str, Any]
    notes: tuple[str, ...]
    losses: pd.DataFrame
    columns: pd.DataFrame
    pairs: pd.DataFrame
    groups: pd.DataFrame
    models: pd.DataFrame
    decisions: pd.DataFrame
    cutoffs: pd.DataFrame
    impact: pd.DataFrame
    gaps: pd.DataFrame
    distances: pd.DataFrame
    risks: pd.DataFrame
    profiles: tuple[Marginal, ...]
    frontier: Frontier | None = None

    def with_frontier(self, frontier: Frontier) -> Report:
        """This report with a section on what each strength buys and costs."""
        return replace(self, frontier=frontier)

    def with_file(self, path: str | os.PathLike[str]) -> Report:
        """This report with the name and the hash of the file that holds its synthetic rows, in any format."""
        file = {"synthetic_file": Path(path).name, "synthetic_sha256": file_sha256(path)}
        return replace(self, provenance=self.provenance | file)

    def to_html(self) -> str:
        """One page that needs no other file, no script and no network."""
        from synthcity_fairvq.evaluation.report.page import render  # matplotlib is slow to import

        return render(self)

    def to_json(self) -> str:
        """The provenance, verdict, figures and tables, with null for what was not assessed."""
        parts = {"provenance": self.provenance, "verdict": asdict(self.verdict), "subject": asdict(self.subject)}
        tables = {
            name: table.reset_index(drop=isinstance(table.index, pd.RangeIndex) and not table.index.name)
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame)
        }
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return as_json(parts | {"figures": self.figures, "notes": self.notes} | records)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, or JSON if the name ends in `.json`: whole or not at all."""
        with replacing(path) as scratch:
            is_json = Path(path).suffix.lower() == ".json"
            scratch.write_text(self.to_json() if is_json else self.to_html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:80vh;border:0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        lines = [f"{'':30}{'Real':>10}{'Synthetic':>14}{'Ideal':>10}"]
        for title, section in summarise(self.figures).items():
            lines.append(title if section else f"{title:40}{NOT_ASSESSED:>14}")
            lines += [f"  {line.label:28}{line.real:>10}{line.synthetic:>14}{line.ideal:>10}" for line in section]
        remarks = [f"{title}: {found.status}. {found.reason}" for title, found in self.verdict.titled.items()]
        remarks += [self.subject.alteration] * bool(self.subject.altered) + list(self.notes)
        return "\n".join([*lines, "", *(textwrap.fill(text, 100, subsequent_indent="  ") for text in remarks)])
