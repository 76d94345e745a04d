"""The step between the generator and the user that gives each row its final outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from synthcity_fairvq.fairness.amounts import Amounts
from synthcity_fairvq.fairness.boosting import Scorer
from synthcity_fairvq.fairness.classes import Classes
from synthcity_fairvq.fairness.fitting import Fitting
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.model import Proxy
from synthcity_fairvq.fairness.repair import Notion, Repair, Scored
from synthcity_fairvq.storage import stored
from synthcity_fairvq.table.values import TrainingRows, Values


@stored("OutcomeStep")
@dataclass(frozen=True)
class OutcomeStep:
    """Redraws outcomes where that is more faithful, and changes as few as it must for a notion of fairness.

    Attributes:
        redraws: Whether real held-out rows preferred the outcome model's outcomes to the generator's own.
        repairs: By notion, for those that can be had; `refusals` has the reason for each of the others.
        notes: What users should be told when fairness is on.
    """

    groups: Groups
    column: int
    refusals: dict[str, str]
    repairs: dict[str, Repair]
    notes: tuple[str, ...] = ()
    redraws: bool = False
    outcome: Classes | Amounts | None = None
    scorer: Scorer | None = None
    proxy: Proxy | None = None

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
        fitting = Fitting(rows, groups, outcome, favorable, after, generated, rng, deadline)
        if fitting.obstacle:
            return cls(groups, outcome, dict.fromkeys(get_args(Notion)[:-1], fitting.obstacle), {})
        scorer, redraws = fitting.learn_outcome()
        proxy = fitting.tune()
        return cls(
            groups,
            outcome,
            fitting.refusals,
            fitting.repairs,
            tuple(fitting.notes),
            redraws,
            fitting.outcome,
            scorer,
            proxy,
        )

    def check(self, fairness: Notion) -> None:
        """Raise a ValueError with the reason if `fairness` has no meaning here or cannot be measured."""
        if fairness not in get_args(Notion):
            raise ValueError(f"fairness must be one of {get_args(Notion)}; got {fairness!r}.")
        if fairness in self.refusals:
            raise ValueError(f"fairness={fairness!r} cannot be had: {self.refusals[fairness]}")

    def apply(self, values: Values, fairness: Notion, strength: float, rng: np.random.Generator) -> np.ndarray:
        """The outcome cells for `values`. No row's outcome depends on the other rows, and blanks stay blank."""
        self.check(fairness)
        if not 0 <= strength <= 1:
            raise ValueError(f"strength must be from 0 to 1; got {strength!r}.")
        # One draw whatever the notion, so that the caller's later draws, and so the other columns, stay the same.
        rng = np.random.default_rng(rng.integers(2**63))
        result = values[:, self.column].copy()
        present = ~np.isnan(result)
        repair = self.repairs.get(fairness) if strength > 0 else None
        if self.outcome is None or self.scorer is None or not present.any() or not (repair or self.redraws):
            return result
        values, cells = values[present], result[present]
        scores = self.scorer(values)
        if self.redraws:
            cells = self.outcome.redraw(cells, scores, rng)
        if repair:
            proxy = self.proxy(values) if self.proxy and repair.proxy_weight else np.zeros_like(scores)
            scored = Scored(self.groups.of(values), scores, proxy)
            cells = self.outcome.move(cells, scored, repair(scored), strength, rng)
        result[present] = cells
        return result
