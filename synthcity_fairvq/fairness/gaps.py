"""The like-for-like gap: how a group's scores differ from everyone's, among rows with the same legitimate factors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from synthcity_fairvq.fairness.boosting import SQUARED, Features, Scorer, cross_fit
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.outcome_model import OutcomeModel
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices, Values


@stored("GapModel")
@dataclass(frozen=True)
class Gaps:
    """Boosted trees, so that continuous factors need no bins, and a thin stratum borrows from those like it.

    Attributes:
        scorer: Reads the factors, and the group in one more column after the table's.
        shares: (groups,), of the whole table. A stratum's own would leave in the factors a part of the groups' gap
            (Pope and Sydnor, 2011).
    """

    scorer: Scorer
    shares: np.ndarray

    @classmethod
    def fit(
        cls, sample: OutcomeRows, groups: Groups, model: OutcomeModel, rng: np.random.Generator, deadline: float | None
    ) -> Gaps:
        """From the generated rows. Their outcomes can hold a gap that the scores miss, so those have the last word."""
        outcome, scores, group = model.outcome, model.generated_scores, groups.of(sample.generated)
        factors, values = sample.factors(), np.column_stack([sample.generated, group])
        features = Features((*factors.columns, values.shape[1] - 1), (*factors.codes, np.arange(len(groups.names))))
        rounds, folds = 150 if scores.shape[1] == 1 else 50, [np.arange(0, len(values), 10)]
        boost = partial(cross_fit, like=values, objective=SQUARED, rounds=rounds, rate=0.3, deadline=deadline)
        start = outcome.starting(sample.generated[:, sample.index], scores, group, rng, redraws=model.redraws)
        first = cls(boost(features, values, outcome.corrected(scores, start), folds)[0], groups.real_shares)
        earned, gaps = first(sample.generated, group)
        left = outcome.expected(start, scores, scores - gaps)
        return cls(boost(features, values, gaps + outcome.corrected(earned, left), folds)[0], groups.real_shares)

    def __call__(self, values: Values, group: Indices) -> tuple[np.ndarray, np.ndarray]:
        """(rows, targets): the score that the factors earn, and what the row's group adds to it."""
        values, each = np.column_stack([values, group]), []
        for values[:, -1] in range(len(self.shares)):
            each.append(self.scorer(values))
        earned = np.tensordot(self.shares, each, axes=1)
        return earned, np.array(each)[group, np.arange(len(group))] - earned
