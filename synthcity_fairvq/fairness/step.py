"""The step between the generator and the user that gives each row its final outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import numpy as np

from synthcity_fairvq.common import side_by_side
from synthcity_fairvq.fairness.boosting import Scorer, share_of
from synthcity_fairvq.fairness.comparisons import FEWEST_PEOPLE
from synthcity_fairvq.fairness.continuous import Continuous
from synthcity_fairvq.fairness.gaps import Gaps
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.leakage import group_leaks, outcome_leaks
from synthcity_fairvq.fairness.notions import plan_odds, plan_parity
from synthcity_fairvq.fairness.outcome_model import Outcome, OutcomeModel, read_outcome
from synthcity_fairvq.fairness.plan import Plan
from synthcity_fairvq.fairness.problem import Problem, scored
from synthcity_fairvq.fairness.proxy import Proxy, guessed_groups
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.fairness.tuning import Tuner
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Notion
from synthcity_fairvq.table import TrainingRows, Values, head_counts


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
    gaps: Gaps | None = None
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
        legitimate: Sequence[int],
        generated: Values,
        may_redraw: bool,
        rng: np.random.Generator,
        deadline: float | None,
        weights: np.ndarray | None = None,
    ) -> OutcomeStep:
        """Learn every notion at once, since the real rows are gone by sampling time.

        Args:
            favorable: The user's label for the good outcome, or "high" or "low" for a continuous one.
            after: Columns that follow from the outcome, which no model here may read.
            legitimate: Columns whose effect on the outcome is kept.
            generated: Rows from the fitted generator.
            may_redraw: Whether outcomes may be changed with fairness off, for the sake of fidelity.
            deadline: A `time.monotonic()` after which the work is cut short.
            weights: (groups,), what a row of each counts for in the outcome's shares, if `rows` are an uneven sample.
        """
        column, known = rows.columns[outcome], ~np.isnan(rows.values[:, outcome])
        cells = rows.values[known, outcome]
        if len(np.unique(cells)) < 2 or np.isnan(generated[:, outcome]).all():
            return cls(groups, outcome, _refusing(f"{column.name!r} has fewer than two values to choose between."))
        kind = read_outcome(rows, outcome, favorable, None if weights is None else weights[groups.of(rows.values)])
        if len(np.unique(rows.people[known])) < 2 * FEWEST_PEOPLE:
            return cls(groups, outcome, _refusing(f"fewer than {2 * FEWEST_PEOPLE} people have a {column.name!r}."))

        sample = OutcomeRows.gather(rows, generated, outcome, after, legitimate, kind.n_targets, rng, deadline)
        real_group = groups.of(sample.real.values)
        comparable = (head_counts(real_group, sample.real.people, len(groups.names)) >= FEWEST_PEOPLE).sum() >= 2
        model = OutcomeModel.fit(
            sample, kind, rng, share_of(deadline, 0.3 if comparable else 0.7), may_redraw=may_redraw
        )
        if not comparable:
            plans = _refusing(f"it compares protected groups, and needs two of {FEWEST_PEOPLE} people or more.")
            return cls(groups, outcome, plans, model.outcome, model.scorer if model.redraws else None, model.redraws)

        kind, gaps = model.outcome, None
        proxy = Proxy.fit(sample, groups, kind.leverage(model.real_scores).mean(axis=1), share_of(deadline, 0.2))
        cautions = outcome_leaks(sample, model.truth)
        if legitimate:
            gaps = Gaps.fit(sample, groups, model, rng, share_of(deadline, 0.2))
            cautions += group_leaks(sample, real_group, guessed_groups(groups), proxy.expected(sample.real.values))
        problem = Problem(sample, groups, model, proxy, gaps, rng)
        tuner, signs = Tuner(problem, model, deadline), kind.signs(favorable)
        odds = (partial(plan_odds, tuner, signs, both=both) for both in (True, False))
        parity, equalized, opportunity = side_by_side([partial(plan_parity, tuner, signs), *odds])
        plans = {"demographic_parity": parity, "equalized_odds": equalized, "equal_opportunity": opportunity}
        if isinstance(kind, Continuous) and parity.repair and parity.repair.levels:
            kind = kind.levelling(problem.start, problem.generated, parity.repair, len(groups.names))
        return cls(groups, outcome, plans, kind, model.scorer, model.redraws, proxy, gaps, tuple(cautions))

    def notes_for(self, fairness: Notion, rate: float | None = None, strength: float = 1.0) -> tuple[str, ...]:
        """What users should be told: near-perfect predictors, unmeasurable groups, what to expect, shortfalls."""
        if fairness == "none":
            return ()
        plan = self.plans[fairness]
        found = plan.findings if rate is None else (plan.aimed_at(rate).note(rate, plan.measure),)
        if strength < 1 and found:
            found = (f"At strength={strength:g}, models will be less fair than the trials at full strength.",)
        return self.cautions + plan.notes + found

    def check(self, fairness: Notion, rate: float | None = None) -> None:
        """Raise a ValueError with the reason if `fairness` has no meaning here or cannot be measured."""
        if fairness == "none":
            return
        if (plan := self.plans[fairness]).refusal:
            raise ValueError(f"fairness={fairness!r} does not apply here: {plan.refusal}")
        if rate is not None and not plan.aims:
            is_old = self.proxy is not None and self.proxy.design is None
            raise ValueError(
                "This model was fitted by a release that had no selection_rate. Fit it again."
                if is_old
                else "selection_rate needs the class that is selected: name it with favorable= when you fit."
            )

    def apply(
        self, values: Values, fairness: Notion, strength: float, rng: np.random.Generator, rate: float | None = None
    ) -> np.ndarray:
        """The outcome cells for `values`. No row's chances depend on the other rows, and missing ones stay so."""
        self.check(fairness, rate)
        # One draw whatever the notion, so that the caller's later draws, and so the other columns, stay the same.
        rng = np.random.default_rng(rng.integers(2**63))
        result = values[:, self.column].copy()
        present = ~np.isnan(result)
        repair = None
        if fairness != "none" and strength > 0:
            repair = self.plans[fairness].repair if rate is None else self.plans[fairness].aimed_at(rate).repair
        if self.outcome is None or self.scorer is None or not present.any() or not (repair or self.redraws):
            return result
        values, cells = values[present], result[present]
        scores, group = self.scorer(values), self.groups.of(values)
        if self.redraws:
            cells = self.outcome.redraw(cells, scores, group, rng)
        if repair:
            rows = scored(values, scores, self.groups, self.proxy, self.gaps if repair.conditional else None)
            cells = self.outcome.move(cells, rows, repair, strength, rng)
        result[present] = cells
        return result
