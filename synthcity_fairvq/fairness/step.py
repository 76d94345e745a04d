"""The step between the generator and the user that gives each row its final outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from synthcity_fairvq.fairness.boosting import Scorer, share_of
from synthcity_fairvq.fairness.continuous import Continuous
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.leakage import leakage_notes
from synthcity_fairvq.fairness.notions import Plan, plan_odds, plan_parity
from synthcity_fairvq.fairness.outcome_model import Outcome, OutcomeModel, read_outcome
from synthcity_fairvq.fairness.proxy import Proxy
from synthcity_fairvq.fairness.rates import FEWEST_PEOPLE, group_sizes
from synthcity_fairvq.fairness.repair import Scored
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.fairness.tuning import Tuner
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Notion
from synthcity_fairvq.table import TrainingRows, Values


def _refusing(reason: str) -> dict[str, Plan]:
    return {notion: Plan(refusal=reason) for notion in get_args(Notion) if notion != "none"}


@stored("OutcomeStep")
@dataclass(frozen=True)
class OutcomeStep:
    """Redraws outcomes where that is more faithful, and changes as few as it must for a notion of fairness.

    Attributes:
        column: The outcome's place in `Values`.
        plans: By notion.
        redraws: Whether real held-out rows preferred the outcome model's outcomes to the generator's own.
        cautions: What users should be told under any notion.
    """

    groups: Groups
    column: int
    plans: dict[str, Plan]
    outcome: Outcome | None = None
    scorer: Scorer | None = None
    redraws: bool = False
    proxy: Proxy | None = None
    cautions: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        rows: TrainingRows,
        groups: Groups,
        outcome: int,
        *,
        favorable: Any | None,
        after: Sequence[int],
        generated: Values,
        rng: np.random.Generator,
        deadline: float | None,
    ) -> OutcomeStep:
        """Learn every notion at once, since the real rows are gone by sampling time.

        Args:
            favorable: The user's label for the good outcome. It has no effect on a continuous outcome.
            after: Columns that follow from the outcome, which no model here may read.
            generated: Rows from the fitted generator.
            deadline: A `time.monotonic()` after which the work is cut short.
        """
        column, known = rows.columns[outcome], ~np.isnan(rows.values[:, outcome])
        cells = rows.values[known, outcome]
        if len(np.unique(cells)) < 2 or np.isnan(generated[:, outcome]).all():
            return cls(groups, outcome, _refusing(f"{column.name!r} has fewer than two values to choose between."))
        kind = read_outcome(rows, outcome, favorable)
        if len(np.unique(rows.people[known])) < 2 * FEWEST_PEOPLE:
            return cls(groups, outcome, _refusing(f"fewer than {2 * FEWEST_PEOPLE} people have a {column.name!r}."))

        sample = OutcomeRows.gather(rows, generated, outcome, after, kind.n_targets, rng, deadline)
        comparable = (group_sizes(groups, sample.real) >= FEWEST_PEOPLE).sum() >= 2
        model = OutcomeModel.fit(sample, kind, rng, share_of(deadline, 0.3 if comparable else 0.7))
        if not comparable:
            plans = _refusing(f"it compares protected groups, and needs two of {FEWEST_PEOPLE} people or more.")
            return cls(groups, outcome, plans, model.outcome, model.scorer if model.redraws else None, model.redraws)

        proxy, real_proxy = Proxy.fit(sample, groups, model.real_scores, share_of(deadline, 0.2))
        tuner = Tuner(sample, groups, model, proxy(sample.generated), real_proxy, rng, deadline)
        plans = {
            "demographic_parity": plan_parity(tuner, column),
            "equalized_odds": plan_odds(tuner, column, named=favorable is not None, both=True),
            "equal_opportunity": plan_odds(tuner, column, named=favorable is not None, both=False),
        }
        kind, parity = model.outcome, plans["demographic_parity"].repair
        if isinstance(kind, Continuous) and parity:
            drawn = sample.generated[:, outcome]
            drawn = kind.redraw(drawn, model.generated_scores, tuner.generated.group, rng) if model.redraws else drawn
            kind = kind.levelling(drawn, tuner.generated, parity(tuner.generated), len(groups.names), rng)
        cautions = leakage_notes(sample, model.truth)
        return cls(groups, outcome, plans, kind, model.scorer, model.redraws, proxy, cautions)

    def notes_for(self, fairness: Notion) -> tuple[str, ...]:
        """What users should be told under `fairness`: near-perfect predictors, unmeasurable groups, shortfalls."""
        return () if fairness == "none" else self.cautions + self.plans[fairness].notes

    def check(self, fairness: Notion) -> None:
        """Raise a ValueError with the reason if `fairness` has no meaning here or cannot be measured."""
        if fairness != "none" and self.plans[fairness].refusal:
            raise ValueError(f"fairness={fairness!r} does not apply here: {self.plans[fairness].refusal}")

    def apply(self, values: Values, fairness: Notion, strength: float, rng: np.random.Generator) -> np.ndarray:
        """The outcome cells for `values`. No row's chances depend on the other rows, and missing ones stay so."""
        self.check(fairness)
        # One draw whatever the notion, so that the caller's later draws, and so the other columns, stay the same.
        rng = np.random.default_rng(rng.integers(2**63))
        result = values[:, self.column].copy()
        present = ~np.isnan(result)
        repair = self.plans[fairness].repair if fairness != "none" and strength > 0 else None
        if self.outcome is None or self.scorer is None or not present.any() or not (repair or self.redraws):
            return result
        values, cells = values[present], result[present]
        scores, group = self.scorer(values), self.groups.of(values)
        if self.redraws:
            cells = self.outcome.redraw(cells, scores, group, rng)
        if repair:
            proxy = self.proxy(values) if self.proxy and repair.proxy_weight else np.zeros_like(scores)
            scored = Scored(group, scores, proxy)
            cells = self.outcome.move(cells, scored, repair(scored), strength, rng)
        result[present] = cells
        return result
