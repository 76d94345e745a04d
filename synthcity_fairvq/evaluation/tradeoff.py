"""The fairness-accuracy frontier: one fitted generator, sampled at several strengths."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.cohorts import Cohorts
from synthcity_fairvq.evaluation.downstream import affordable_rows
from synthcity_fairvq.evaluation.outcome import Outcome
from synthcity_fairvq.evaluation.tables import Tables, read
from synthcity_fairvq.evaluation.trials import FIGURES, Model, Source, Trials
from synthcity_fairvq.fairness import Notion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synthcity_fairvq.synthesizer import Synthesizer


@dataclass(frozen=True)
class Frontier:
    """What each strength buys and costs.

    Attributes:
        table: A row for each strength, with the figures of `Report.figures` for a model trained on that sample.
        real: The same figures for a model trained on the real rows.
    """

    fairness: str
    table: pd.DataFrame
    real: pd.Series

    @property
    def ratio(self) -> str:
        """The figure that this notion of fairness is judged by."""
        return "parity_ratio" if self.fairness == "demographic_parity" else "odds_ratio"

    @property
    def accuracy(self) -> str:
        return "auc" if self.table["auc"].notna().any() else "r2"

    def plot(self) -> Figure:
        """A matplotlib figure of accuracy against the ratio; `savefig` writes it."""
        from synthcity_fairvq.evaluation.plots import trade_off

        return trade_off(self.table, self.real, self.accuracy, self.ratio)

    def __str__(self) -> str:
        names = ["auc", "f1", "r2", "parity_ratio", "blind_parity_ratio", "odds_ratio", "blind_odds_ratio"]
        rows = pd.concat([self.table, self.real.to_frame("real rows").T]).rename_axis(columns="strength")
        return rows[names].dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep="-")


def frontier(
    model: Synthesizer,
    train: pd.DataFrame,
    holdout: pd.DataFrame,
    *,
    strengths: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
    fairness: Notion = "demographic_parity",
    entity: Hashable | None = None,
    random_state: int = 0,
) -> Frontier:
    """Sample a fitted `FairDiffuseVQVAE` or `RCCGAN` at each strength, and test what is learnt on `holdout`.

    The samples share one seed, so they differ only by the fairness step. Nothing is refitted. `entity` is as at
    `fit`; a model does not keep it.
    """
    if len(strengths) == 0 or fairness == "none":
        raise ValueError("A frontier needs a notion of fairness other than 'none', and at least one strength.")
    n_rows = min(len(train), affordable_rows(len(model.table.names)))
    samples = (
        model.sample(n_rows, random_state=random_state, fairness=fairness, strength=strength) for strength in strengths
    )
    first = next(samples)  # the model's own refusals come before any other work
    tables = Tables.read(
        train,
        first,
        holdout,
        keep=[*model.protected, model.outcome],
        roles={field.name: field.role for field in model.table.fields},
        entity=entity,
        min_count=model.settings.min_count,
        rng=np.random.default_rng(random_state),
    )
    attributes = zip(model.protected, model.fitted.groups.attributes, strict=True)
    cohorts = Cohorts.fit(tables, model.protected, {name: a.edges for name, a in attributes if a.binned})
    outcome = Outcome.fit(tables, model.outcome, model.favorable)

    def figures(rows: pd.DataFrame, source: Source) -> dict[str, float | None]:
        sampled = replace(tables, synthetic=read(tables.table, rows, "synthetic"))
        models = [Model(source, blind=blind) for blind in (False, True)]
        if (trials := Trials.run(sampled, outcome, cohorts, models, random_state)) is None:
            raise ValueError(f"A frontier is measured on held-out real rows, but {tables.why_untested}.")
        return {"blind_" * each.blind + name: trials.figure(each, name) for each in models for name in FIGURES}

    real = pd.Series(figures(first, "real"), dtype=float)
    table = [figures(rows, "synthetic") for rows in chain([first], samples)]
    return Frontier(fairness, pd.DataFrame(table, pd.Index(strengths, float, name="strength"), dtype=float), real)
