"""Importance resampling: where a cell cannot be changed to suit the rest, several rows are drawn and one is chosen."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from synthcity_fairvq.table import Indices, Known, Mask, Values
from synthcity_fairvq.trees.steps import VETOED

BROKEN = -1e6
"""The log weight of a row that breaks a rule: less than all else can make up for."""

ENOUGH, MOST_CANDIDATES = 7.5, 24
"""The effective number of candidates to choose from. Uneven weights take more to reach it."""

AT_ONCE = 4_000
"""Few rows get several turns' candidates in one call, up to so many, since a call costs as much as a thousand rows."""

ALIKE = 100
"""So many rows with the same given cells show how high a weight can be."""


def _ceilings(known: Known, weights: np.ndarray) -> np.ndarray:
    """The highest weight among the rows that were given the same cells, or infinity where those are few."""
    given = pd.DataFrame(np.where(known.fixed, known.values, np.inf)[:, known.fixed.any(0)]).assign(one=1)
    alike = pd.Series(weights).groupby(pd.util.hash_pandas_object(given, index=False).to_numpy())
    return np.where(alike.transform("size") >= ALIKE, alike.transform("max").clip(lower=VETOED / 2), np.inf)


def resample(
    candidates: Callable[[Indices], tuple[Values, np.ndarray, Mask]], known: Known, rng: np.random.Generator
) -> Values:
    """One row for each of `known`.

    Where the weights have a known ceiling, rejection sampling is exact, and needs fewer candidates. A row for which
    it accepts none chooses among those that it rejected.

    Args:
        candidates: Draws for those rows, and gives their log weights, and whether another draw could do better.
    """
    chosen, rows = np.empty_like(known.values), np.arange(len(known))
    best, total, squares = np.full((3, len(known)), -np.inf)
    ahead: list[tuple[np.ndarray, ...]] = []
    for turn in range(MOST_CANDIDATES):
        if not ahead:
            copies = max(1, min(turn, MOST_CANDIDATES - turn, AT_ONCE // max(len(rows), 1)))
            parts = (np.split(each, copies) for each in candidates(np.tile(rows, copies)))
            ahead, drawn_for = list(zip(*parts, strict=True)), rows
        own = slice(None) if rows is drawn_for else np.searchsorted(drawn_for, rows)
        values, weights, contested = (each[own] for each in ahead.pop())
        if turn == 0:
            if not contested.any():
                return values
            ceilings = _ceilings(known, weights)
            is_promising = np.exp(weights - ceilings).mean() * MOST_CANDIDATES > 1
        chance = np.exp((weights - ceilings[rows]).clip(max=0))
        accepted = rng.random(len(rows)) < chance
        weights = weights - np.log1p(-chance * ~accepted)  # the rejected are short of heavy ones
        keys = weights + rng.gumbel(size=len(rows))
        better = accepted | (keys > best[rows])
        chosen[rows[better]], best[rows[better]] = values[better], keys[better]
        total[rows], squares[rows] = np.logaddexp(total[rows], weights), np.logaddexp(squares[rows], 2 * weights)
        # Rejected rows look alike, but are not thereby enough.
        is_thin = (2 * total - squares < np.log(ENOUGH)) | (total < VETOED / 2) | is_promising
        if not len(rows := rows[contested & ~accepted & is_thin[rows]]):
            break
    return chosen
