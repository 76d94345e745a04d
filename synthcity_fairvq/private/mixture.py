"""A mixture of product distributions, fitted to noisy tables of counts. It sees no real row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from synthcity_fairvq.fairness import allot
from synthcity_fairvq.private.bins import Bins
from synthcity_fairvq.table import Indices

# Fewer components invent more interactions, and more are slow. A small table cannot tell many apart.
FEWEST_COMPONENTS, MOST_COMPONENTS, MOST_PARAMETERS, ROWS_EACH = 128, 2048, 500_000, 16
LEARNING_RATE = 0.1
# Components start nearly alike, so that they come to differ only as the measurements ask.
FIRST_SPREAD = 0.1
_ONE_BIN = Bins(np.zeros(1, dtype=int), np.ones(1), (np.zeros(1, dtype=int),))


@dataclass(frozen=True)
class Marginal:
    """Noisy counts of two views: (classes, bins, bins) if they are split by the outcome, and else (1, bins, bins)."""

    first: int
    second: int
    counts: np.ndarray
    sigma: float


class Layout:
    """Where the columns' finest bins lie along one axis, and the bins of their views along another.

    Attributes:
        classes: The class of each finest bin of the `outcome`, by which tables may be split.
        coarsen: (bins of all views, finest bins), with a 1 where one holds the other.
        total: The view of a last column of one bin, with which any other makes a pair that counts it alone.
    """

    def __init__(self, bins: Sequence[Bins], outcome: int | None) -> None:
        self.bins, self.outcome = [*bins, _ONE_BIN], outcome
        self.starts = np.cumsum([0, *(len(each.counts) for each in self.bins)])
        self._views = [(j, view) for j, each in enumerate(self.bins) for view in each.views]
        self.view_starts = np.cumsum([0, *(view.max() + 1 for _, view in self._views)])
        self.view_columns, self.total = np.array([j for j, _ in self._views]), len(self._views) - 1
        self.views = [slice(*ends) for ends in pairwise(self.view_starts)]
        rows = np.concatenate([own.start + view for own, (_, view) in zip(self.views, self._views, strict=True)])
        columns = np.concatenate([self.starts[j] + np.arange(len(view)) for j, view in self._views])
        self.coarsen = sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)))
        self.classes = np.zeros(1, dtype=int) if outcome is None else bins[outcome].views[-1]
        self.n_classes = int(self.classes.max()) + 1

    def finest(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def in_views(self, drawn: Indices) -> Indices:
        """(views, rows): the bin of each drawn row in each view."""
        return np.array([view[drawn[:, j]] for j, view in self._views])


class Mixture:
    """Within a component the columns are independent. Each component belongs to one class of the outcome."""

    def __init__(self, layout: Layout, n_rows: int, rng: np.random.Generator) -> None:
        self.layout, self.n_rows = layout, n_rows
        size = max(min(MOST_COMPONENTS, MOST_PARAMETERS // layout.starts[-1], n_rows // ROWS_EACH), FEWEST_COMPONENTS)
        shape = (layout.starts[-1], layout.n_classes, size // layout.n_classes)
        counts = np.concatenate([each.counts for each in layout.bins])
        self.logits = (np.log(counts)[:, None, None] + FIRST_SPREAD * rng.standard_normal(shape)).astype(np.float32)
        self.weights = np.zeros(shape[1:], dtype=np.float32)
        self._allowed = np.ones((*shape[:2], 1), dtype=np.float32)
        if layout.outcome is not None:
            self._allowed[layout.finest(layout.outcome), :, 0] = np.eye(layout.n_classes)[layout.classes]
            self.weights += np.log(np.bincount(layout.classes, layout.bins[layout.outcome].counts))[:, None]
        sizes = np.diff(layout.starts)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        self._owners, self._sum = (
            owners,
            sparse.csr_array((np.ones(len(owners), np.float32), (owners, np.arange(len(owners))))),
        )

    def _per_column(self, values: np.ndarray) -> np.ndarray:
        """The sum over each bin's own column."""
        return _times(self._sum, values)[self._owners]

    def _chances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each finest bin in each component, and the rows of each component."""
        odds, weights = np.exp(self.logits) * self._allowed, np.exp(self.weights - self.weights.max())
        return odds / self._per_column(odds), weights * np.float32(self.n_rows / weights.sum())

    def tables(self) -> np.ndarray:
        """(classes, bins of all views, the same): the expected counts of every pair of bins."""
        chances, rows = self._chances()
        views = _times(self.layout.coarsen, chances).swapaxes(0, 1)
        return (views * rows[:, None]) @ views.swapaxes(1, 2)

    def fit(self, marginals: Sequence[Marginal], steps: int) -> None:
        """Adam, on the squared errors in units of each table's noise. The rate falls to nothing."""
        parameters = (self.logits, self.weights)
        moments = [(np.zeros_like(each), np.zeros_like(each)) for each in parameters]
        for step in range(1, steps + 1):
            rate = LEARNING_RATE * min(1, step / 3, 3 * (1 - step / (steps + 1)))
            for each, gradient, (mean, square) in zip(parameters, self._gradients(marginals), moments, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                each -= np.float32(rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)) * mean / (np.sqrt(square) + 1e-8)
                each.clip(-25, 25, out=each)

    def _gradients(self, marginals: Sequence[Marginal]) -> tuple[np.ndarray, np.ndarray]:
        chances, rows = self._chances()
        views = np.ascontiguousarray(_times(self.layout.coarsen, chances).swapaxes(0, 1))
        weighted, pull = views * rows[:, None], np.zeros_like(views)
        for each in marginals:
            a, b = self.layout.views[each.first], self.layout.views[each.second]
            first, second = views[:, a], views[:, b]
            expected = weighted[:, a] @ second.swapaxes(1, 2)
            expected = expected if len(each.counts) > 1 else expected.sum(0, keepdims=True)
            error = ((expected - each.counts) / each.sigma**2).astype(np.float32)
            pull[:, a] += error @ second
            pull[:, b] += error.swapaxes(1, 2) @ first
        of_rows = (pull * weighted).sum(1) / 2
        of_chances = _times(self.layout.coarsen.T, pull.swapaxes(0, 1)) * chances * rows
        return of_chances - chances * self._per_column(of_chances), of_rows - rows * (of_rows.sum() / rows.sum())

    def draw(self, n_rows: int, rng: np.random.Generator) -> Indices:
        """(rows, columns) of finest bins. Draws are stratified, so that they add little noise of their own."""
        chances, rows = self._chances()
        components = np.sort(allot(rows.ravel() / rows.sum(dtype=float), n_rows, rng))
        firsts, sizes = np.searchsorted(components, components), np.bincount(components)[components]
        drawn = []
        for j in range(len(self.layout.bins)):
            turns = np.lexsort((rng.random(n_rows), components)) - firsts
            below = chances[self.layout.finest(j)].reshape(-1, rows.size).cumsum(0, dtype=float)
            points = (turns + rng.random(rows.size)[components]) / sizes
            drawn.append((points >= (below / below[-1])[:-1, components]).sum(0))
        return rng.permutation(np.column_stack(drawn))


def _times(matrix: sparse.sparray, values: np.ndarray) -> np.ndarray:
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
