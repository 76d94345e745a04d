"""Importance resampling: where a cell cannot be changed to suit the rest, several rows are drawn and one is chosen."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from synthcity_fairvq.table import Indices, Known, Mask, Values
from synthcity_fairvq.trees.steps import VETOED

BROKEN = -1e6
"""The log weight of a row that breaks a rule: less than all else can make up for."""

ENOUGH, MOST_CANDIDATES = 7.5, 24
"""The effective number of candidates to choose from. Uneven weights take more to reach it."""


def resample(
    candidates: Callable[[Indices], tuple[Values, np.ndarray, Mask]], known: Known, rng: np.random.Generator
) -> Values:
    """One row for each of `known`.

    Args:
        candidates: Draws for those rows, and gives their log weights, and whether another draw could do better.
    """
    chosen, rows = np.empty_like(known.values), np.arange(len(known))
    best, total, squares = np.full((3, len(known)), -np.inf)
    for _ in range(MOST_CANDIDATES):
        values, weights, contested = candidates(rows)
        keys = weights + rng.gumbel(size=len(rows))
        better = keys > best[rows]
        chosen[rows[better]], best[rows[better]] = values[better], keys[better]
        total[rows], squares[rows] = np.logaddexp(total[rows], weights), np.logaddexp(squares[rows], 2 * weights)
        is_thin = (2 * total - squares < np.log(ENOUGH)) | (total < VETOED / 2)
        if not len(rows := rows[contested & is_thin[rows]]):
            break
    return chosen
