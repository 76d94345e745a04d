"""Where a column's numbers lie, found with no bound known: count in wide public cells, then split the full ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.denoising import nearest_counts
from synthcity_fairvq.table import DAY, Scale, to_grid

STEP = "ranges of numbers and dates"
MOST_ZOOMS, MOST_PARTS = 3, 24
# In standard deviations of the noise. A cell at an end sets a bound, so it must stand out by more than one inside,
# unless it continues a tail. The first cells are the widest, and the costliest to get wrong.
AT_FIRST, AT_END, INSIDE, IN_TAIL = 4.0, 3.0, 2.0, 1.0
_DECADES = 10.0 ** np.arange(-9, 19)
_STEPS = np.array([digit * 10.0**power for power in range(6, -9, -1) for digit in (5, 1)])
_TICKS = np.array([DAY, 3600, 900, 60, 1])


@dataclass(frozen=True)
class Histogram:
    """Cells from `low` up to but not including `high`, in order, on a grid of `step`, which is 0 if there is none."""

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray
    step: float

    @property
    def middles(self) -> np.ndarray:
        return self.low / 2 + (self.high - self.step) / 2

    def place(self, numbers: np.ndarray) -> np.ndarray:
        return nearest(numbers, self.low, self.high)

    def __getitem__(self, kept: np.ndarray | slice) -> Histogram:
        return Histogram(self.low[kept], self.high[kept], self.counts[kept], self.step)


NO_CELLS = Histogram(np.zeros(0), np.zeros(0), np.zeros(0), 0.0)


def measure_histogram(
    numbers: np.ndarray, expected: float, scale: Scale, bounds: np.ndarray | None, budget: Budget, share: float
) -> Histogram:
    """`numbers` has one for each of about `expected` rows. With too few of them and no bounds, no cell is found."""
    share /= 1 + MOST_ZOOMS + 0.5  # the first count, the zooms, and the vote on the grid
    if bounds is None:
        edges = _first_edges(scale)
        found = _counted(edges[:-1], edges[1:], 0.0, numbers, budget, share)
        found = _trimmed(found, budget.clear(AT_FIRST, share), budget.clear(AT_END, share))
        found = found[found.counts > budget.clear(INSIDE, share)]
    else:
        found = Histogram(bounds[:1], bounds[1:], np.array([max(expected, 1.0)]), 0.0)
    if not len(found.low):
        return found
    step = _vote_step(numbers, found, scale, budget, share / 2)
    low, high = _snapped(found.low, step), _snapped(found.high + (bounds is not None) * step / 1e6, step)
    found = Histogram(low, high, found.counts, step)[low < high]
    for _ in range(MOST_ZOOMS):
        if (parts := _parts(found, budget.sigma(share))).max(initial=0) < 3:
            break
        cells = zip(found.low, found.high, parts, strict=True)
        cuts = [np.unique(_snapped(spread(a, b, np.linspace(0, 1, n + 1)), step)) for a, b, n in cells]
        low, high = np.concatenate([each[:-1] for each in cuts]), np.concatenate([each[1:] for each in cuts])
        finer = _counted(low, high, step, numbers, budget, share)
        finer = _trimmed(finer, budget.clear(AT_END, share), budget.clear(IN_TAIL, share))
        if not len(finer.low):
            break
        found = replace(finer, counts=nearest_counts(finer.counts, found.counts.sum()))
        found = found[found.counts > 0]
    return found


def spread(low: Any, high: Any, fractions: np.ndarray) -> np.ndarray:
    """Points within cells. They are even in the logarithm, as amounts are, unless a cell touches zero."""
    ratio = np.where(low * high > 0, high, 1) / np.where(low * high > 0, low, 1)
    return np.where(low * high > 0, low * ratio**fractions, low + (high - low) * fractions)


def nearest(numbers: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Of some cells in order, the one that each number is in, or else the nearest."""
    return np.searchsorted(high[:-1] / 2 + low[1:] / 2, numbers, "right")


def _counted(
    low: np.ndarray, high: np.ndarray, step: float, numbers: np.ndarray, budget: Budget, share: float
) -> Histogram:
    cells = Histogram(low, high, np.zeros(len(low)), step)
    return replace(cells, counts=budget.counts(STEP, np.bincount(cells.place(numbers), minlength=len(low)), share))


def _parts(found: Histogram, sigma: float) -> np.ndarray:
    """How many cells to make of each: more for a full or a wide one, but none that the noise would drown.

    A whole decade is always split, since its rows most likely lie at one end of it.
    """
    decades = np.abs(
        np.log10(np.divide(found.high, found.low, out=np.full(len(found.low), 10.0), where=found.low * found.high > 0))
    )
    wanted = np.maximum(2 * MOST_PARTS * found.counts / max(found.counts.sum(), 1), 10 * decades)
    points = (found.high - found.low) / found.step if found.step else np.inf
    affordable = np.maximum(found.counts / (4 * sigma), 3 * decades)
    return np.minimum(np.minimum(wanted, points), affordable).clip(1, MOST_PARTS).round().astype(int)


def _first_edges(scale: Scale) -> np.ndarray:
    if scale.unit == "date":
        return np.arange("1700", "2251", 10, dtype="datetime64[Y]").astype("datetime64[s]").astype(float)
    if scale.unit in ("time", "time of day"):  # strptime puts a time without a date in 1900
        return np.array([0.0, DAY]) + (scale.unit == "time") * np.datetime64("1900", "s").astype(float)
    return np.concatenate([-_DECADES[::-1], [0.0], _DECADES])


def _trimmed(found: Histogram, clear: float, likely: float) -> Histogram:
    """From the first count above `clear` to the last, and on through adjoining cells while they are above `likely`."""
    if not len(sure := np.flatnonzero(found.counts > clear)):
        return NO_CELLS
    first, last, adjoins = sure[0], sure[-1], found.low[1:] == found.high[:-1]
    while first > 0 and adjoins[first - 1] and found.counts[first - 1] > likely:
        first -= 1
    while last < len(adjoins) and adjoins[last] and found.counts[last + 1] > likely:
        last += 1
    return found[first : last + 1]


def _vote_step(numbers: np.ndarray, found: Histogram, scale: Scale, budget: Budget, share: float) -> float:
    """Each row votes for the coarsest grid that it lies on."""
    steps = _STEPS if scale.unit == "number" else _TICKS
    steps = steps[steps < (found.high[-1] - found.low[0]) / 2]
    steps = np.append(steps[steps > 1], 1) if getattr(scale, "whole", False) else np.append(steps, 0)
    votes = np.full(len(numbers), len(steps) - 1)
    for at, step in reversed(list(enumerate(steps[:-1]))):
        ticks = numbers / step
        # As closely as a float32 can lie, but never so loosely that any number would.
        votes[np.abs(ticks - ticks.round()) <= np.minimum(np.abs(ticks) * 1e-7, 1e-3)] = at
    return float(steps[budget.best(STEP, np.bincount(votes, minlength=len(steps)), share, monotonic=True)])


def _snapped(edges: np.ndarray, step: float) -> np.ndarray:
    """The first point of the grid at or above each edge."""
    return to_grid(np.ceil(edges / step - 1e-9) * step, step) if step else edges
