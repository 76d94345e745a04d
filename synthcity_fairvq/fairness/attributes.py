"""One protected column, read as a small set of named levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import SHORT_LIST, Column, Field, Indices, TrainingRows, head_counts


def _written(edge: Any) -> str:
    return f"{edge:.12g}" if isinstance(edge, float) else str(edge).removesuffix(" 00:00:00")


def _quartiles(numbers: np.ndarray, step: float) -> np.ndarray:
    """Cut points near the quartiles, rounded so that they read well and are nobody's exact value."""
    low, *cuts, high = np.quantile(numbers, [0.01, 0.25, 0.5, 0.75, 0.99])
    if not any(cut > numbers.min() for cut in cuts):  # most rows hold the least value, so set the others apart
        cuts = [np.median(numbers[numbers > numbers.min()])]
    digits = 1 - int(np.floor(np.log10(high - low or np.ptp(numbers))))
    return np.unique(np.round(cuts, min(digits, 0) if step >= 1 else digits))


def _checked(column: Column, bins: Sequence[Any], calendar: Field | None) -> np.ndarray:
    if column.is_category:
        raise ValueError(f"bins were given for {column.name!r}, which holds categories, not numbers.")
    cuts, example = np.asarray(bins), "25, 65"
    if calendar is not None and cuts.ndim == 1:
        cuts, example = calendar.read(pd.Series(list(bins)))[0], calendar.show(calendar.high)
    if cuts.dtype.kind not in "iuf" or cuts.ndim != 1 or not np.isfinite(cuts).any() or not (np.diff(cuts) > 0).all():
        raise ValueError(
            f"bins for {column.name!r} must be a list of rising cut points, such as [{example}]; got {bins!r}."
        )
    return cuts[np.isfinite(cuts)].astype(float)


@stored("ProtectedAttribute")
@dataclass(frozen=True)
class Attribute:
    """Levels are numbered from 0: the labels or the bins, then the missing value, then whatever else may turn up.

    Attributes:
        labels: What users call each level before the missing value.
        points: The cut points if `binned`, and otherwise the cell that stands for each label.
        edges: The cut points, as `bins=` takes them.
    """

    name: str
    labels: tuple[Any, ...]
    points: np.ndarray
    binned: bool
    edges: tuple[Any, ...] = ()

    @classmethod
    def fit(cls, rows: TrainingRows, index: int, bins: Sequence[Any] | None, calendar: Field | None) -> Attribute:
        column, present = rows.columns[index], ~np.isnan(rows.values[:, index])
        name, numbers = str(column.name), rows.values[present, index]
        if bins is not None:
            return cls._from_cuts(name, _checked(column, bins, calendar), calendar)
        if column.labels is not None:
            return cls(name, column.labels, np.arange(len(column.labels), dtype=float), binned=False)
        distinct, keys = np.unique(numbers, return_inverse=True)
        if len(distinct) > SHORT_LIST:
            cuts = _quartiles(numbers, column.step)
            if calendar is not None:
                cuts = np.unique(calendar.snap(cuts))
            return cls._from_cuts(name, cuts[cuts > numbers.min()], calendar)
        common = distinct[head_counts(keys, rows.people[present], len(distinct)) >= rows.min_count]
        labels = calendar.values(common) if calendar else [int(x) if x.is_integer() else x for x in common.tolist()]
        return cls(name, tuple(labels), common, binned=False)

    @classmethod
    def _from_cuts(cls, name: str, cuts: np.ndarray, calendar: Field | None) -> Attribute:
        edges = calendar.values(cuts) if calendar else cuts.tolist()
        under, more = ("before", "later") if calendar and calendar.role == "date" else ("under", "more")
        texts = [_written(edge) for edge in edges]
        inner = [f"{low} to {under} {high}" for low, high in pairwise(texts)]
        labels = (f"{under} {texts[0]}", *inner, f"{texts[-1]} or {more}") if texts else ("any number",)
        return cls(name, labels, cuts, binned=True, edges=tuple(edges))

    @property
    def missing(self) -> int:
        return len(self.labels)

    def levels(self, cells: np.ndarray) -> Indices:
        if self.binned:
            found = np.searchsorted(self.points, cells, side="right")
        else:
            found = np.where(np.isin(cells, self.points), np.searchsorted(self.points, cells), self.missing + 1)
        return np.where(np.isnan(cells), self.missing, found)

    def describe(self, level: int) -> str:
        """Level -1 stands for the levels that are pooled."""
        return f"{self.name}={(*self.labels, '(blank)', '(rare)', '(others)')[level]}"
