"""A continuous outcome, handled as normal scores so that its real distribution is kept whatever its shape."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from synthcity_fairvq.fairness.boosting import SQUARED
from synthcity_fairvq.fairness.draws import even_draws
from synthcity_fairvq.fairness.quantile_map import RANKS, QuantileMap, group_quantiles
from synthcity_fairvq.fairness.repair import Repair, Scored
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices, Quantiles

ROWS_A_BAND = 300


def _to_normal(latent: np.ndarray, group: Indices, n_groups: int) -> QuantileMap:
    return QuantileMap.fit(latent, group, n_groups, ndtri(RANKS))


@stored("AmountOutcome")
@dataclass(frozen=True)
class Continuous:
    """Mirrors `Classes`, with one target.

    Attributes:
        bands: Scores that part the rows into bands, since the spread of outcomes may change with their level.
        residuals: (bands + 1, RANKS) quantiles of the outcome model's errors on rows that it had not seen.
        redrawn: Gives redrawn outcomes the real distribution.
        levelled: Gives each group's moved outcomes the real distribution.
    """

    objective: ClassVar[str] = SQUARED
    n_targets: ClassVar[int] = 1
    can_redraw: ClassVar[bool] = True

    quantiles: Quantiles
    bands: np.ndarray | None = None
    residuals: np.ndarray | None = None
    redrawn: QuantileMap | None = None
    levelled: QuantileMap | None = None

    def _latent(self, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return ndtri(self.quantiles.ranks(cells, rng).clip(1e-6, 1 - 1e-6))

    def _cells(self, latent: np.ndarray) -> np.ndarray:
        return self.quantiles.numbers(ndtr(latent))

    def targets(self, cells: np.ndarray) -> np.ndarray:
        """(rows, 1) normal scores. Rows of one value share the mean of theirs."""
        keys = np.unique(cells, return_inverse=True)[1]
        return (np.bincount(keys, self._latent(cells, np.random.default_rng(0))) / np.bincount(keys))[keys, None]

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def signs(self, favorable: Any | None) -> tuple[int, ...]:
        return (1,) if favorable == "high" else (-1,) if favorable == "low" else (1, -1)

    def leverage(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)

    def loss(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return (scores - self.targets(cells))[:, 0] ** 2

    def corrected(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return targets

    def calibrated(
        self, scores: np.ndarray, cells: np.ndarray, generated: np.ndarray, rng: np.random.Generator
    ) -> Continuous:
        """Ready to redraw the rows that have the scores `generated`, given the scores of unseen real `cells`."""
        n_bands = max(1, min(len(cells) // ROWS_A_BAND, 20))
        bands = np.quantile(scores, np.arange(1, n_bands) / n_bands)
        errors = self._latent(cells, rng) - scores[:, 0]
        outcome = replace(
            self, bands=bands, residuals=group_quantiles(errors, np.searchsorted(bands, scores[:, 0]), n_bands)
        )
        everyone = np.zeros(len(generated), dtype=int)
        return replace(outcome, redrawn=_to_normal(outcome._draw(generated, everyone, rng), everyone, 1))

    def _draw(self, scores: np.ndarray, group: Indices, rng: np.random.Generator) -> np.ndarray:
        assert self.bands is not None
        assert self.residuals is not None
        noise = ndtri(even_draws(rng, group, scores[:, 0]))
        normal = np.broadcast_to(ndtri(RANKS), self.residuals.shape)
        return scores[:, 0] + QuantileMap(normal, self.residuals - normal)(
            noise, np.searchsorted(self.bands, scores[:, 0])
        )

    def redraw(self, cells: np.ndarray, scores: np.ndarray, group: Indices, rng: np.random.Generator) -> np.ndarray:
        assert self.redrawn is not None
        return self._cells(self.redrawn(self._draw(scores, group, rng), np.zeros_like(group)))

    def expected(self, targets: np.ndarray, scores: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return targets + moved - scores

    def starting(
        self, cells: np.ndarray, scores: np.ndarray, group: Indices, rng: np.random.Generator, *, redraws: bool
    ) -> np.ndarray:
        """The targets of rows before any move, with ties broken as `move` breaks them."""
        return self._latent(self.redraw(cells, scores, group, rng) if redraws else cells, rng)[:, None]

    def centring(self, targets: np.ndarray, scores: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return np.asarray((scores - moved).mean(axis=0))

    def levelling(self, targets: np.ndarray, rows: Scored, repair: Repair, n_groups: int) -> Continuous:
        """Ready to move rows like these."""
        latent = self.expected(targets, rows.scores, repair(rows))[:, 0]
        return replace(self, levelled=_to_normal(latent, rows.group, n_groups))

    def move(
        self, cells: np.ndarray, rows: Scored, repair: Repair, strength: float, rng: np.random.Generator
    ) -> np.ndarray:
        latent = self._latent(cells, rng)
        fair = latent + (repair(rows) - rows.scores)[:, 0]
        if repair.levels and self.levelled:
            fair = self.levelled(fair, rows.group)
        return self._cells(latent + strength * (fair - latent))
