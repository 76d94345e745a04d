"""How far each row's score moves, for one notion of fairness."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from synthcity_fairvq.fairness.quantile_map import QuantileMap
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices

FADE = 1.5  # log-odds


def hats(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(rows, knots), the basis of functions that are straight between the knots and level beyond them."""
    return np.transpose([np.interp(scores, knots, peak) for peak in np.eye(len(knots))]).astype(np.float32)


@dataclass(frozen=True)
class Scored:
    """Rows as the step sees them.

    Attributes:
        scores: (rows, targets) from the outcome model.
        terms: (rows, terms): an indicator of each group, and then what the other columns say of the group.
        gaps: (rows, targets), the lead in score of the row's group among rows with its legitimate factors.
    """

    group: Indices
    scores: np.ndarray
    terms: np.ndarray
    gaps: np.ndarray


@stored("Repair")
@dataclass(frozen=True)
class Repair:
    """score′ = score - gap + Σ term · weight(score), kept near `score` outside a band, then sharpened and shifted.

    Attributes:
        knots, weights: (targets, knots) scores, and (targets, terms, knots), each term's weight there.
        intercept: (targets,), which gives the outcomes their real shares.
        band: (2, targets), the scores between which decisions fall. A row that would stay outside is spared its move,
            which would sway no decision and only spoil the ranking.
        sharpness: Above 1, outcomes follow the score more closely than real ones do, and so teach it better.
        conditional: Whether to take the gap off.
        levels: Whether a continuous outcome is then given its real distribution in every group.
        maps: In version 1 files, a map of each target's scores takes the place of the groups' terms.
    """

    knots: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray
    band: np.ndarray | None = None
    sharpness: float = 1.0
    conditional: bool = False
    levels: bool = False
    maps: tuple[QuantileMap, ...] = ()

    def tilted(self, rows: Scored) -> np.ndarray:
        scores = rows.scores - self.conditional * rows.gaps
        for target, (knots, weights) in enumerate(zip(self.knots, self.weights, strict=True)):
            scores[:, target] += (rows.terms @ weights * hats(rows.scores[:, target], knots)).sum(axis=1)
        for target, carry in enumerate(self.maps):
            scores[:, target] = carry(scores[:, target], rows.group)
        return scores

    def __call__(self, rows: Scored) -> np.ndarray:
        scores = self.tilted(rows)
        if self.band is not None:
            floor, ceiling = self.band
            scores = -_spared(-rows.scores, -_spared(rows.scores, scores, floor), -ceiling)
        return np.asarray(self.sharpness * scores + self.intercept)

    def towards(self, other: Repair, share: float) -> Repair:
        """The repair that lies `share` of the way to `other`."""
        parts = {name: (getattr(self, name), getattr(other, name)) for name in ("weights", "intercept", "band")}
        return replace(
            self, **{name: own + share * (far - own) for name, (own, far) in parts.items() if own is not None}
        )


def _spared(scores: np.ndarray, moved: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """`moved`, except that no row is pushed down past `floor`, and a lift that ends below it fades away."""
    lift = (moved - scores).clip(min=0) * (1 - (floor - moved) / FADE).clip(0, 1)
    return np.where(moved >= floor, moved, np.minimum(scores + lift, floor))
