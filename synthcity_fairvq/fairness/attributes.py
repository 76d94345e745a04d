"""One protected column, read as a small set of named levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from synthcity_fairvq.storage import stored
from synthcity_fairvq.table.values import Column, Indices, TrainingRows

MOST_CODES = 12  # a number with more distinct values than this is a quantity, and is cut into bins


def head_counts(keys: Indices, people: Indices, size: int) -> Indices:
    """How many different people hold each of the keys 0 to `size` - 1."""
    return np.bincount(np.unique(people * size + keys) % size, minlength=size)


def _written(number: float) -> str:
    return f"{number:.12g}"


def _quartiles(numbers: np.ndarray, step: float) -> np.ndarray:
    """Cut points near the quartiles, rounded so that they read well and are nobody's exact value."""
    low, *cuts, high = np.quantile(numbers, [0.01, 0.25, 0.5, 0.75, 0.99])
    if not any(cut > numbers.min() for cut in cuts):  # most rows hold the least value, so set the others apart
        cuts = [np.median(numbers[numbers > numbers.min()])]
    digits = 1 - int(np.floor(np.log10(high - low or np.ptp(numbers))))
    rounded = np.unique(np.round(cuts, min(digits, 0) if step >= 1 else digits))
    return rounded[rounded > numbers.min()]


def _checked(column: Column, bins: Sequence[float]) -> np.ndarray:
    if column.is_category:
        raise ValueError(f"bins were given for {column.name!r}, which holds categories, not numbers.")
    cuts = np.asarray(bins)
    if cuts.dtype.kind not in "iuf" or cuts.ndim != 1 or not np.isfinite(cuts).any() or not (np.diff(cuts) > 0).all():
        raise ValueError(
            f"bins for {column.name!r} must be a list of rising cut points, such as [25, 65]; got {bins!r}."
        )
    return cuts[np.isfinite(cuts)].astype(float)


@stored("ProtectedAttribute")
@dataclass(frozen=True)
class Attribute:
    """Levels are numbered from 0: the labels or the bins, then the blank, then whatever else may turn up.

    Attributes:
        labels: What users call each level before the blank.
        points: The cut points if `binned`, and otherwise the cell that stands for each label.
    """

    name: str
    labels: tuple[Any, ...]
    points: np.ndarray
    binned: bool

    @classmethod
    def fit(cls, rows: TrainingRows, index: int, bins: Sequence[float] | None) -> Attribute:
        column, present = rows.columns[index], ~np.isnan(rows.values[:, index])
        name, numbers = str(column.name), rows.values[present, index]
        if bins is not None:
            return cls._from_cuts(name, _checked(column, bins))
        if column.labels is not None:
            return cls(name, column.labels, np.arange(len(column.labels), dtype=float), binned=False)
        distinct, keys = np.unique(numbers, return_inverse=True)
        if len(distinct) > MOST_CODES:
            return cls._from_cuts(name, _quartiles(numbers, column.step))
        common = distinct[head_counts(keys, rows.people[present], len(distinct)) >= rows.min_count]
        return cls(name, tuple(int(x) if x.is_integer() else x for x in common.tolist()), common, binned=False)

    @classmethod
    def _from_cuts(cls, name: str, cuts: np.ndarray) -> Attribute:
        edges = [_written(cut) for cut in cuts]
        inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
        labels = (f"under {edges[0]}", *inner, f"{edges[-1]} or more") if edges else ("any number",)
        return cls(name, labels, cuts, binned=True)

    @property
    def blank(self) -> int:
        return len(self.labels)

    def levels(self, cells: np.ndarray) -> Indices:
        if self.binned:
            found = np.searchsorted(self.points, cells, side="right")
        else:
            found = np.where(np.isin(cells, self.points), np.searchsorted(self.points, cells), self.blank + 1)
        return np.where(np.isnan(cells), self.blank, found)

    def describe(self, level: int) -> str:
        """Level -1 stands for the levels that are pooled."""
        return f"{self.name}={(*self.labels, '(blank)', '(rare)', '(others)')[level]}"
