"""Distances between rows, in memory that does not grow with the table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from synthcity_fairvq.table import Indices, Mask, Values

_MOST_DIMENSIONS = 256
_CELLS_AT_ONCE = 5_000_000
_FAR = 1e3  # standard deviations; a wilder value would cost the others their precision


@dataclass(frozen=True)
class Space:
    """Rows as points: one-hot labels, numbers in standard deviations, and a flag for each missing value.

    Beyond 256 dimensions the points are projected at random, which keeps distances to within a few percent and
    leaves equal rows equal.
    """

    numbers: Indices
    categories: Indices
    centre: np.ndarray
    scale: np.ndarray
    incomplete: Mask
    missing_scale: np.ndarray
    sizes: Indices
    projection: np.ndarray | None

    @classmethod
    def fit(cls, train: Values, n_labels: Indices, used: Mask, rng: np.random.Generator) -> Space:
        """`n_labels` holds each category's count of codes, and 0 for a number. Only the `used` columns count."""
        numbers, categories = np.flatnonzero(used & (n_labels == 0)), np.flatnonzero(used & (n_labels > 0))
        cells = pd.DataFrame(train[:, numbers])
        centre = cells.median().fillna(0.0)
        scale = cells.fillna(centre).std(ddof=0).replace(0.0, 1.0)
        missing = cells.isna().mean().to_numpy()
        incomplete = (missing > 0) & (missing < 1)
        sizes = n_labels[categories] + 1
        width = len(numbers) + incomplete.sum() + sizes.sum()
        projection = None
        if width > _MOST_DIMENSIONS:
            projection = rng.standard_normal((width, _MOST_DIMENSIONS)) / np.sqrt(_MOST_DIMENSIONS)
        missing_scale = np.sqrt(missing * (1 - missing))[incomplete]
        return cls(
            numbers, categories, centre.to_numpy(), scale.to_numpy(), incomplete, missing_scale, sizes, projection
        )

    def points(self, rows: Values) -> np.ndarray:
        scores = (rows[:, self.numbers] - self.centre) / self.scale
        dense = np.hstack(
            [np.nan_to_num(scores).clip(-_FAR, _FAR), np.isnan(scores[:, self.incomplete]) / self.missing_scale]
        )
        labels = rows[:, self.categories]
        hot = (np.where(np.isnan(labels), self.sizes - 1, labels) + np.cumsum(self.sizes) - self.sizes).astype(int)
        one_hots = sparse.csr_array(
            (np.ones(hot.size), hot.ravel(), np.arange(len(rows) + 1) * len(self.sizes)),
            shape=(len(rows), self.sizes.sum()),
        )
        if self.projection is None:
            return np.hstack([dense, one_hots.toarray()])
        return dense @ self.projection[: dense.shape[1]] + one_hots @ self.projection[dense.shape[1] :]

    def nearest(self, probes: Values, rows: Values, k: int) -> tuple[np.ndarray, Indices]:
        """Each probe's distances to its `k` nearest `rows`, closest first, and their positions: (probes, k) each."""
        points = self.points(probes)
        step = _CELLS_AT_ONCE // max(rows.shape[1], points.shape[1])
        distances, positions = [], []
        for start in range(0, len(rows), step):
            block = self.points(rows[start : start + step])
            found, where = NearestNeighbors(algorithm="brute").fit(block).kneighbors(points, min(k, len(block)))
            distances.append(np.sqrt(np.round(found**2, 9)))  # so that rounding error breaks no tie
            positions.append(where + start)
        distance, position = np.hstack(distances), np.hstack(positions)
        order = np.argsort(distance, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distance, order, axis=1), np.take_along_axis(position, order, axis=1)
