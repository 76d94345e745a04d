"""Rows as a linear model reads them, and the logistic or linear regression that stands in for the user's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.special import expit

from synthcity_fairvq.fairness.boosting import LOGISTIC, Features
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices, Mask, Values

MOST_INDICATORS = 400


@stored("LinearDesign")
@dataclass(frozen=True)
class Design:
    """An intercept, each number standardised, and an indicator for each of a category's commoner labels.

    Attributes:
        means, spreads: (features,), of generated rows.
        widths: (features,), the columns of the matrix that each takes.
    """

    features: Features
    means: np.ndarray
    spreads: np.ndarray
    widths: Indices

    @classmethod
    def fit(cls, features: Features, generated: Values) -> Design:
        cells = np.ma.masked_invalid(features(generated).astype(float))
        most = max(2, MOST_INDICATORS // max(features.types.count("c"), 1))
        widths = [1 if codes is None else min(codes.max() + 1, most) for codes in features.codes] or [1]
        spreads = cells.std(axis=0).filled(0)
        return cls(features, cells.mean(axis=0).filled(0), np.where(spreads > 0, spreads, np.inf), np.array(widths))

    def places(self, columns: Sequence[int]) -> Mask:
        """The columns of the matrix that hold the intercept and these columns of the table."""
        return np.r_[True, np.isin(self.features.columns, columns).repeat(self.widths)]

    def __call__(self, values: Values) -> sparse.csr_array:
        cells, is_label = self.features(values), np.array(self.features.types) == "c"
        places = np.cumsum(self.widths) - self.widths + 1 + np.where(is_label, cells, 0).clip(max=self.widths - 1)
        entries = np.where(is_label, 1, np.nan_to_num((cells - self.means) / self.spreads).clip(-30, 30))
        entries, places = (np.pad(part, [(0, 0), (1, 0)], constant_values=k) for part, k in ((entries, 1), (places, 0)))
        starts = np.arange(len(cells) + 1, dtype=np.int64) * entries.shape[1]
        parts = entries.astype(np.float32).ravel(), places.astype(np.int64).ravel(), starts
        return sparse.csr_array(parts, shape=(len(cells), 1 + self.widths.sum()))


def regress(design: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(columns, targets) by weighted least squares, with the unit ridge that scikit-learn has by default."""
    rooted = design * np.sqrt(weights, dtype=np.float32)[:, None]
    gram = (rooted.T @ rooted).astype(float)
    gram += np.diag(1 + 1e-5 * gram.diagonal())  # the second part outweighs rounding, where columns repeat
    return np.asarray(solve(gram, design.T @ (targets * weights[:, None]).astype(np.float32), assume_a="pos"))


class LinearProbe:
    """As `Probe`, with a logistic regression, or a linear one for a continuous outcome."""

    def __init__(self, design: Design, generated: Values, real: Values, objective: str) -> None:
        self.train, self.real = design(generated).toarray(), design(real).toarray()
        self._is_logistic = objective == LOGISTIC

    def __call__(self, targets: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """Newton's method starts from the scores `guess`, so two steps are enough."""
        scores = []
        for target, score in zip(targets.T, guess.T, strict=True):
            for _ in range(2 if self._is_logistic else 1):
                fitted = expit(score) if self._is_logistic else score
                weights = (fitted * (1 - fitted)).clip(min=1e-3) if self._is_logistic else np.ones(len(score))
                slopes = regress(self.train, (score + (target - fitted) / weights)[:, None], weights)[:, 0]
                score = self.train @ slopes.astype(np.float32)
            scores.append(self.real @ slopes.astype(np.float32))
        return np.transpose(scores)
