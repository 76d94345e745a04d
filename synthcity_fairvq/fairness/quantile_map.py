"""Monotone maps from each group's distribution onto a common one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices

RANKS = (np.arange(100) + 0.5) / 100
FEWEST_ROWS = 10


def group_quantiles(scores: np.ndarray, group: Indices, n_groups: int) -> np.ndarray:
    """(groups, RANKS) from (rows,) scores. A group with too few rows gets the quantiles of all rows."""
    members = [scores[group == g] for g in range(n_groups)]
    return np.array([np.quantile(own if len(own) >= FEWEST_ROWS else scores, RANKS) for own in members])


@stored("QuantileMap")
@dataclass(frozen=True)
class QuantileMap:
    """Carries each group's scores onto one distribution, and keeps their order within the group.

    Attributes:
        knots: (groups, RANKS) scores.
        shifts: (groups, RANKS), what is added at each knot. Beyond the last knots the shift stays as it is there.
    """

    knots: np.ndarray
    shifts: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, group: Indices, n_groups: int, target: np.ndarray) -> QuantileMap:
        """`target` holds the wanted quantiles at RANKS. Tied scores go to the mean of their targets."""
        knots = group_quantiles(scores, group, n_groups)
        tied = knots[:, :, None] == knots[:, None, :]
        return cls(knots, tied @ target / tied.sum(axis=2) - knots)

    def __call__(self, scores: np.ndarray, group: Indices) -> np.ndarray:
        moved = scores.copy()
        for g in np.unique(group):
            members = group == g
            moved[members] += np.interp(scores[members], self.knots[g], self.shifts[g])
        return moved
