"""What the unprotected columns give away about a row's group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from synthcity_fairvq.fairness.boosting import LOGISTIC, Scorer, cross_fit
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.repair import group_sums
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Values


@stored("ProxyModel")
@dataclass(frozen=True)
class Proxy:
    """The lift that a row's group needs to score as everyone does, as guessed from its unprotected columns.

    A model that is never shown the group cannot learn a lift given to the group, but it can learn this one.

    Attributes:
        span: (targets,), from the least lift that any group needs to the greatest.
    """

    scorer: Scorer
    span: np.ndarray

    @classmethod
    def fit(
        cls, sample: OutcomeRows, groups: Groups, scores: np.ndarray, deadline: float | None
    ) -> tuple[Proxy, np.ndarray]:
        """The model, and its values for the real rows, given their (rows, targets) `scores`."""
        group, features = groups.of(sample.real.values), sample.features(without=groups.columns)
        # Ten more rows at the mean keep a tiny group's luck from setting the scale.
        lifts = -group_sums(scores - scores.mean(axis=0), group) / (np.bincount(group)[:, None] + 10)
        span = np.ptp(lifts, axis=0) + 1e-9
        scorer, guesses = cross_fit(
            features,
            sample.real.values,
            ((lifts - lifts.min(axis=0)) / span)[group],
            sample.folds[:1],
            like=sample.generated,
            objective=LOGISTIC,
            rounds=30 if len(span) == 1 else 15,
            rate=0.4,
            deadline=deadline,
        )
        return cls(scorer, span), span * expit(guesses)

    def __call__(self, values: Values) -> np.ndarray:
        return self.span * expit(self.scorer(values))
