"""Rare labels and extreme numbers are replaced here, before anything else sees the table."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.rows import FEW_VALUES, Mask

MOST_GROWTH = 0.02
MOST_RARE_AMONG_CODES = 0.05


def redraw(cells: np.ndarray, rare: Mask, rng: np.random.Generator) -> np.ndarray:
    """Give the `rare` cells values that the others hold, so that a column gains no missing value and no new value.

    Up to MOST_GROWTH, values grow in proportion. The rest is spread evenly, which keeps the shares of the common ones.
    """
    if not rare.any():
        return cells
    values, counts = np.unique(cells[~rare & ~np.isnan(cells)], return_counts=True)
    in_proportion = min(1, MOST_GROWTH * counts.sum() / rare.sum())
    chances = in_proportion * counts / counts.sum() + (1 - in_proportion) / len(values)
    cells = cells.copy()
    cells[rare] = rng.choice(values, rare.sum(), p=chances)
    return cells


def top_code(numbers: np.ndarray, people: People) -> np.ndarray:
    """`numbers` without their extremes. In a short list of codes, every rare one goes to the nearest common one."""
    codes, distinct = pd.factorize(numbers)
    if len(distinct) <= FEW_VALUES:
        common = people.holding(codes) >= people.min_count
        if common.mean() >= 0.5 and np.mean(~common[codes[codes >= 0]]) <= MOST_RARE_AMONG_CODES:
            nearest = distinct[common][np.abs(distinct[:, None] - distinct[common]).argmin(1)]
            return np.append(nearest, np.nan)[codes]
    return _fold_extremes(numbers, people)


def _fold_extremes(numbers: np.ndarray, people: People) -> np.ndarray:
    """Mirror the ranks beyond each bound back inside it. Clipping would pile them up on the bound."""
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    ranked, owners = numbers[order], people.of_row[order]
    from_below, from_above = (np.flatnonzero(~pd.Index(side).duplicated()) for side in (owners, owners[::-1]))
    folded = np.full(len(numbers), np.nan)
    if len(from_below) < people.min_count:
        return folded
    first = np.searchsorted(ranked, ranked[from_below[people.min_count - 1]])
    end = np.searchsorted(ranked, ranked[-1 - from_above[people.min_count - 1]], side="right")
    if first < end:
        folded[order] = np.pad(ranked[first:end], (first, len(ranked) - end), mode="symmetric")
    return folded
