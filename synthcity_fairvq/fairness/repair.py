"""How far each row's score moves, for one notion of fairness."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices

RANKS = (np.arange(100) + 0.5) / 100
FEWEST_ROWS = 10
FADE = 1.5  # log-odds


def group_sums(columns: np.ndarray, group: Indices, n_groups: int = 0) -> np.ndarray:
    """(groups, targets) from (rows, targets)."""
    return np.transpose([np.bincount(group, column, n_groups) for column in columns.T])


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


@dataclass(frozen=True)
class Scored:
    """Rows as the step sees them.

    Attributes:
        scores: (rows, targets) from the outcome model.
        proxy: (rows, targets), how much the unprotected columns suggest a group whose scores are low.
    """

    group: Indices
    scores: np.ndarray
    proxy: np.ndarray


@stored("Repair")
@dataclass(frozen=True)
class Repair:
    """score′ = map_group(score + proxy_weight · proxy) + offset_group.

    Attributes:
        offsets: (groups, targets).
        maps: One for each target, or none to leave the scores' shape alone.
        certain: (2, targets), the scores below and above which an outcome is all but certain. A row that would stay
            out there is spared its move, which would sway no decision and only spoil the ranking.
    """

    offsets: np.ndarray
    proxy_weight: float = 0.0
    maps: tuple[QuantileMap, ...] = ()
    certain: np.ndarray | None = None

    @classmethod
    def levelling(cls, rows: Scored, n_groups: int, proxy_weight: float) -> Repair:
        """Gives every group the same distribution of scores: their Wasserstein barycentre, which moves them least."""
        shares = np.bincount(rows.group, minlength=n_groups) / len(rows.group)
        maps = []
        for scores, proxy in zip(rows.scores.T, rows.proxy.T, strict=True):
            barycentre = shares @ group_quantiles(scores, rows.group, n_groups)
            maps.append(QuantileMap.fit(scores + proxy_weight * proxy, rows.group, n_groups, barycentre))
        return cls(np.zeros((n_groups, len(maps))), proxy_weight, tuple(maps))

    def shifted(self, offsets: np.ndarray) -> Repair:
        return replace(self, offsets=self.offsets + offsets)

    def __call__(self, rows: Scored) -> np.ndarray:
        scores = rows.scores + self.proxy_weight * rows.proxy
        for target, carry in enumerate(self.maps):
            scores[:, target] = carry(scores[:, target], rows.group)
        scores += self.offsets[rows.group]
        if self.certain is None:
            return scores
        floor, ceiling = self.certain
        return -_spared(-rows.scores, -_spared(rows.scores, scores, floor), -ceiling)


def _spared(scores: np.ndarray, moved: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """`moved`, except that no row is pushed down past `floor`, and a lift that ends below it fades away."""
    lift = (moved - scores).clip(min=0) * (1 - (floor - moved) / FADE).clip(0, 1)
    return np.where(moved >= floor, moved, np.minimum(scores + lift, floor))
