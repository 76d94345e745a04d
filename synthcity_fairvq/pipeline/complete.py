"""What filling in a user's own rows needs beyond drawing them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from synthcity_fairvq.table import Column, Known, Mask, Values

MOST_REDRAWS = 12


def without_missing(draw: Callable[[Known], Values], known: Known, to_fill: Mask) -> Values:
    """Draw, and draw again the cells of `to_fill` that came out missing, until only the structural ones are left."""
    values, idle = draw(known), 0
    for _ in range(MOST_REDRAWS):
        rows = (np.isnan(values) & to_fill).any(1)
        if not rows.any() or idle == 3:
            break
        again = draw(known[rows])
        better = (np.isnan(again) & to_fill[rows]).sum(1) < (np.isnan(values) & to_fill)[rows].sum(1)
        values[np.flatnonzero(rows)[better]] = again[better]
        idle = 0 if better.any() else idle + 1
    return values


def consensus(draws: Sequence[Values], columns: Sequence[Column]) -> Values:
    """Each cell's commonest label or middle number among the draws. It is missing where most of them are."""
    ordered = np.sort(draws, axis=0)  # missing values last
    n_filled = (~np.isnan(ordered)).sum(0)
    place = (n_filled - 1).clip(min=0) // 2
    for j, column in enumerate(columns):
        if column.is_category:
            place[:, j] = np.argmax([(ordered[..., j] == cells).sum(0) for cells in ordered[..., j]], axis=0)
    return np.where(2 * n_filled < len(draws), np.nan, np.take_along_axis(ordered, place[None], axis=0)[0])
