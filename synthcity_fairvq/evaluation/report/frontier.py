"""What each strength of fairness buys and costs, as a table and a plot."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Frontier:
    """What each strength buys and costs.

    Attributes:
        table: A row for each strength, with the metrics of `Report.figures` for a model trained on that sample.
        real: The same metrics for a model trained on the real rows.
        note: Which outcome `ratio` takes for the good one, if the model was not told.
    """

    fairness: str
    table: pd.DataFrame
    real: pd.Series
    note: str = ""

    @property
    def ratio(self) -> str:
        """The metric that this notion of fairness is judged by."""
        if self.fairness != "demographic_parity":
            return "odds_ratio"
        return "conditional_parity_ratio" if self.table["conditional_parity_ratio"].notna().any() else "parity_ratio"

    @property
    def accuracy(self) -> str:
        return "auc" if self.table["auc"].notna().any() else "r2"

    def plot(self) -> Figure:
        """A matplotlib figure of accuracy against the ratio; `savefig` writes it."""
        from synthcity_fairvq.evaluation.report.plots import trade_off

        return trade_off(self.table, self.real, self.accuracy, self.ratio)

    def __str__(self) -> str:
        names = ["auc", "f1", "r2", "parity_ratio", "blind_parity_ratio", "odds_ratio", "blind_odds_ratio"]
        names += ["conditional_parity_ratio", "blind_conditional_parity_ratio"]
        rows = pd.concat([self.table, self.real.to_frame("real rows").T]).rename_axis(columns="strength")
        text = rows[names].dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep="-")
        return "\n".join([text, *textwrap.wrap(self.note, 100)])
