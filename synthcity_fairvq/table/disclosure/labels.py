"""Suppressing rare labels without falsifying the ones that are kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types import DType

POOLED = "(other)"
TRIFLE = 0.01
"""Up to this share of a column's rows may be given other labels. More are pooled."""


def redraw(cells: np.ndarray, rare: Mask, rng: np.random.Generator) -> np.ndarray:
    """Give the `rare` cells values that the others hold, in proportion, so that the column gains no new value.

    A value with few rows gets none of them, since one stranger's outcome would be a large part of its own.
    """
    if not rare.any():
        return cells
    values, counts = np.unique(cells[~rare & ~np.isnan(cells)], return_counts=True)
    chances = counts * (counts >= min(1 / TRIFLE, np.median(np.repeat(counts, counts))))
    cells = cells.copy()
    cells[rare] = rng.choice(values, rare.sum(), p=chances / chances.sum())
    return cells


def needs_pool(rare: Mask, filled: Mask, people: People) -> bool:
    """Whether the `rare` rows are more than a trifle, and enough people for a pool to hide among."""
    return bool(rare.sum() > TRIFLE * filled.sum()) and len(np.unique(people.of_row[rare])) >= people.min_count


def pooled_label(labels: Sequence[Any]) -> str:
    """A name for the pool that no kept label has."""
    return next(label for k in range(len(labels) + 1) if (label := POOLED + "*" * k) not in labels)


def holds_no_missing(dtype: Any) -> bool:
    """Whether it is a plain type of integers or booleans."""
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"


def nullable(dtype: DType) -> DType:
    """The nearest type that can hold a missing value."""
    held = dtype.pandas
    if dtype.categories is not None or not holds_no_missing(held):
        return dtype
    return replace(dtype, base=str(pd.array(np.zeros(0, held)).dtype))
