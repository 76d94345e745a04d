"""A number column's distribution, kept as bins that each hold several people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure.spikes import people_per_value, spiked
from synthcity_fairvq.table.rows import Indices, to_grid

MOST_BINS = 1000


@stored("Quantiles")
@dataclass(frozen=True)
class Quantiles:
    """Bin `i` is uniform on `low[i]` to `high[i]`, and covers the ranks `edges[i]` to `edges[i + 1]` of 0 to 1."""

    low: np.ndarray
    high: np.ndarray
    edges: np.ndarray
    step: float

    @classmethod
    def fit(cls, numbers: np.ndarray, step: float, min_count: int, people: Indices | None = None) -> Quantiles:
        """A frequent value is a bin by itself, so its share is exact and nothing is drawn from the void beside it."""
        distinct, counts = np.unique(numbers, return_counts=True)
        holders = counts if people is None else people_per_value(numbers, people)[1]
        size = max(min_count, holders.sum() // MOST_BINS)
        frequent, before = holders >= size, np.cumsum(counts) - counts
        frequent[spiked(holders, min_count)] = True
        apart = frequent[1:] | frequent[:-1]
        starts = np.flatnonzero(np.r_[True, apart | (np.diff((np.cumsum(holders) - holders) // size) > 0)])
        low, high = distinct[starts], distinct[np.r_[starts[1:], len(distinct)] - 1]
        joined = np.flatnonzero(~apart[starts[1:] - 1])
        middle = to_grid(high[joined] / 2 + low[joined + 1] / 2 - step / 2, step)
        high[joined], low[joined + 1] = middle, middle + step
        # A few people between two frequent values would have a bin that shows their numbers, so it fills that gap.
        thin = 1 + np.flatnonzero(np.add.reduceat(holders, starts)[1:-1] < min_count)
        low[thin], high[thin] = to_grid(high[thin - 1] + step, step), to_grid(low[thin + 1] - step, step)
        return cls(low, high, np.r_[before[starts], len(numbers)] / len(numbers), step)

    def ranks(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each number's place from 0 to 1, with ties broken at random."""
        at = np.searchsorted(self.high, numbers).clip(max=len(self.high) - 1)
        draw, width = rng.random(len(numbers)), (self.high - self.low + self.step)[at]
        within = np.divide(numbers - self.low[at] + draw * self.step, width, out=draw, where=width > 0)
        return self.edges[at] + within.clip(0, 1) * np.diff(self.edges)[at]

    def numbers(self, ranks: np.ndarray) -> np.ndarray:
        """The inverse of `ranks`, on the grid."""
        at = (np.searchsorted(self.edges, ranks, side="right") - 1).clip(0, len(self.low) - 1)
        within = (ranks - self.edges[at]) / np.diff(self.edges)[at]
        low, high = self.low[at], self.high[at]
        return to_grid((low - self.step / 2 + within * (high - low + self.step)).clip(low, high), self.step)
