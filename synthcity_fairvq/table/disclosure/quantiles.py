"""A number column's distribution, kept as bins that each hold several people."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure.rounding import between, cut_between, find_heaping
from synthcity_fairvq.table.disclosure.spikes import people_per_value, spiked
from synthcity_fairvq.table.rows import Indices, to_grid

MOST_BINS = 1000
VOID = 3
_SCRAMBLE = 1_000_003.7


@stored("Quantiles")
@dataclass(frozen=True)
class Quantiles:
    """Bin `i` is uniform on `low[i]` to `high[i]`, and covers the ranks `edges[i]` to `edges[i + 1]` of 0 to 1.

    Attributes:
        grids, heaped: Coarser grids than `step`, and the share of numbers that is rounded to each or to a later one.
        short: How far below those grids the numbers lie.
    """

    low: np.ndarray
    high: np.ndarray
    edges: np.ndarray
    step: float
    grids: np.ndarray
    heaped: np.ndarray
    short: float

    @classmethod
    def fit(cls, numbers: np.ndarray, step: float, min_count: int, people: Indices | None = None) -> Quantiles:
        """A frequent value is a bin by itself. The others are pooled across it, in bins with round edges.

        So each share comes from `min_count` people or more. Rare values that are too few for a bin are left out.
        """
        distinct, counts = np.unique(numbers, return_counts=True)
        holders = counts if people is None else people_per_value(numbers, people)[1]
        size = max(min_count, holders.sum() // MOST_BINS)
        frequent = holders >= size
        frequent[spiked(holders, min_count)] = True
        bins = [(value, value, float(count)) for value, count in zip(distinct[frequent], counts[frequent], strict=True)]
        rare_rows = ~np.isin(numbers, distinct[frequent])
        owners = np.flatnonzero(rare_rows) if people is None else people[rare_rows]
        heaping = np.zeros(0), np.zeros(0), 0.0
        if len(np.unique(owners)) >= min_count or not bins:
            # One value of each person sizes the bins, so that nobody fills one alone.
            one_each = numbers[rare_rows][np.unique(owners, return_index=True)[1]]
            weights = np.bincount(np.searchsorted(distinct, one_each), minlength=len(distinct))
            cluster = np.asarray(np.searchsorted(_voids(np.sort(one_each), step, size), distinct))
            for own in (cluster == at for at in np.unique(cluster[~frequent])):
                for pool in _pools(distinct, counts * (own & ~frequent), weights * own, step, size, min_count):
                    bins += _around(*pool, distinct[frequent], step)
            heaping = find_heaping(one_each, step, min_count)
        low, high, mass = np.array(sorted(bins)).T
        return cls(low, high, np.r_[0, np.cumsum(mass)] / np.cumsum(mass)[-1], step, *heaping)

    def weighed(self, numbers: np.ndarray, weights: np.ndarray) -> Quantiles:
        """With each bin's share in proportion to the mean weight of the `numbers` in it."""
        at, size = np.searchsorted(self.high, numbers).clip(max=len(self.high) - 1), len(self.high)
        counts = np.bincount(at, minlength=size)
        means = np.where(counts, np.bincount(at, weights, size) / counts.clip(min=1), weights.mean())
        reached = np.cumsum(np.diff(self.edges) * means)
        return replace(self, edges=np.r_[0, reached] / reached[-1])

    def ranks(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each number's place from 0 to 1, with ties broken at random."""
        at = np.searchsorted(self.high, numbers).clip(max=len(self.high) - 1)
        draw, width = rng.random(len(numbers)), (self.high - self.low + self.step)[at]
        within = np.divide(numbers - self.low[at] + draw * self.step, width, out=draw, where=width > 0)
        return (self.edges[at] + within.clip(0, 1) * np.diff(self.edges)[at]).clip(max=1)

    def numbers(self, ranks: np.ndarray) -> np.ndarray:
        """The inverse of `ranks`, on the grid."""
        at = (np.searchsorted(self.edges, ranks, side="right") - 1).clip(0, len(self.low) - 1)
        within = (ranks - self.edges[at]) / np.diff(self.edges)[at]
        low, high = self.low[at], self.high[at]
        numbers = to_grid((low - self.step / 2 + within * (high - low + self.step)).clip(low, high), self.step)
        # The far digits of a rank are as good as a random draw, and keep this a function of the rank.
        chance, plain = ranks * _SCRAMBLE % 1, numbers
        for grid, share in zip(self.grids, self.heaped, strict=True):
            rounded = to_grid(to_grid(plain + self.short, grid) - self.short, self.step)
            inside = (rounded >= self.low[0]) & (rounded <= self.high[-1]) & (np.abs(plain) >= grid)
            numbers = np.where((chance < share) & (low < high) & inside, rounded, numbers)
        return numbers


def _voids(ordered: np.ndarray, step: float, size: int) -> list[float]:
    """A point in each gap that no bin should bridge, as that between two towns: it dwarfs the bins on both sides."""
    at = np.arange(size, len(ordered) - size - 1)
    beside = ordered[at] - ordered[at - size] + ordered[at + 1 + size] - ordered[at + 1] + 2 * step
    wide = at[ordered[at + 1] - ordered[at] > VOID * beside]
    return [ordered[at] / 2 + ordered[at + 1] / 2 for at in wide[np.diff(wide, prepend=-size) >= size]]


def _pools(
    distinct: np.ndarray, rows: Indices, people: Indices, step: float, size: int, min_count: int
) -> Iterator[tuple[float, float, float]]:
    """The (low, high, rows) of bins of about `size` people. Edges lie where no value does, if the grid has room."""
    first, last = np.flatnonzero(rows)[[0, -1]]
    roomy = np.flatnonzero(np.diff(distinct) > 2.5 * step)  # the values after which two edges fit
    reached, total = np.cumsum(people), np.cumsum(rows)

    def gap_near(at: int, direction: int) -> int | None:
        near = roomy[np.searchsorted(roomy, at) :][:1] if direction > 0 else roomy[: np.searchsorted(roomy, at)][-1:]
        return int(near[0]) if len(near) and abs(near[0] - at) <= min_count and first <= near[0] < last else None

    start, low, top = first, distinct[first], distinct[last]
    if (at := gap_near(first, 1)) is not None:
        low = between(distinct[at], distinct[at + 1], step)
    if (at := gap_near(last, -1)) is not None:
        top = max(low, between(distinct[at], distinct[at + 1], step))
    while True:
        end = int(np.searchsorted(reached, reached[start] - people[start] + size))
        end = end if end >= last or (at := gap_near(end, 1)) is None else at
        done = end >= last or reached[last] - reached[end] < min_count
        if not done:
            below, above = distinct[end : end + 2]
            cut = cut_between(below, above, step)
            done = cut > top
        if done:
            yield low, top, float(total[last] - total[start] + rows[start])
            return
        yield low, max(low, float(to_grid(np.array(cut - step), step))), float(total[end] - total[start] + rows[start])
        start, low = end + 1, max(low, cut)


def _around(
    low: float, high: float, rows: float, frequent: np.ndarray, step: float
) -> list[tuple[float, float, float]]:
    """A bin in pieces between the `frequent` values inside it, each with rows in proportion to its width."""
    inside = frequent[(frequent >= low) & (frequent <= high)]
    if rows and not len(inside):  # as nearly all bins are, of which a wide table has 100,000
        low, high = to_grid(np.array([low, high]), step)
        return [(low, high, rows)]
    lows, highs = to_grid(np.r_[low, inside + step], step), to_grid(np.r_[inside - step, high], step)
    widths = (highs - lows + step).clip(min=0) * (highs >= lows)
    if not widths.any():
        return [] if len(inside) else [(low, high, rows)]
    return [piece for piece in zip(lows, highs, rows * widths / widths.sum(), strict=True) if piece[2]]
