"""What the unprotected columns give away about a row's group. A model that is not given the group can learn this."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from synthcity_fairvq.fairness.boosting import LOGISTIC, Features, Scorer, cross_fit
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.linear import Design, regress
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices, Values

MOST_GUESSED = 12


def guessed_groups(groups: Groups) -> Indices:
    """The largest group is what the others leave, and the smallest of many teach too little to be worth the time."""
    return np.argsort(-groups.real_shares, kind="stable")[1 : 1 + MOST_GUESSED]


@stored("ProxyModel")
@dataclass(frozen=True)
class Proxy:
    """The chances of the `guessed_groups`, by boosted trees and by a linear model.

    Attributes:
        legitimate: The chances by the legitimate factors alone, which are taken off, so that their effect stays.
        design, slopes: The linear model, whose slopes have had the same taken off. None in version 1 files.
    """

    scorer: Scorer
    legitimate: Scorer | None
    design: Design | None
    slopes: np.ndarray | None

    @classmethod
    def fit(cls, sample: OutcomeRows, groups: Groups, weights: np.ndarray, deadline: float | None) -> Proxy:
        """`weights` has each real row's leverage in a linear model of the outcome."""
        real, blind = sample.real.values, sample.features(without=groups.columns)
        members = (groups.of(real)[:, None] == guessed_groups(groups)).astype(np.float32)

        def boosted(features: Features) -> Scorer:
            rounds, folds, like = min(60, 240 // members.shape[1]), sample.folds[:1], sample.generated
            return cross_fit(
                features,
                real,
                members,
                folds,
                like=like,
                objective=LOGISTIC,
                rounds=rounds,
                rate=0.35,
                deadline=deadline,
            )[0]

        design = Design.fit(blind, sample.generated)
        matrix = design(real).toarray()
        slopes = regress(matrix, members, weights)
        if not sample.legitimate:
            return cls(boosted(blind), None, design, slopes)
        kept = design.places(sample.legitimate)
        slopes[kept] -= regress(matrix[:, kept], members, weights)
        return cls(boosted(blind), boosted(sample.factors()), design, slopes)

    def expected(self, values: Values) -> np.ndarray:
        """(rows, groups or none), the chances by the legitimate factors."""
        return expit(self.legitimate(values)) if self.legitimate else np.zeros((len(values), 0))

    def __call__(self, values: Values) -> np.ndarray:
        chances = expit(self.scorer(values)) - (self.expected(values) if self.legitimate else 0)
        return np.hstack([chances, *([self.design(values) @ self.slopes] if self.design else [])])
