"""Columns that by themselves all but settle the outcome."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.fairness.boosting import Features
from synthcity_fairvq.table.values import Values

NEAR_PERFECT = 0.8  # of the outcome's variance


def giveaways(features: Features, values: Values, targets: np.ndarray) -> list[int]:
    """The columns whose bins predict the (rows, targets) outcome nearly perfectly, with each row left out in turn."""
    centred, found = targets - targets.mean(axis=0), []
    ranks = np.linspace(0, 1, min(64, len(values) // 10 + 2))
    for index, codes, cells in zip(features.columns, features.codes, features(values).T, strict=False):
        if codes is None:
            # Both sides of each edge, so that a spike such as a balance of 0 is a bin by itself.
            edges = np.sort(cells)[(ranks * (len(cells) - 1)).astype(int)]
            cells = np.searchsorted(edges, cells) + np.searchsorted(edges, cells, side="right")
        keys = cells.astype(int)
        totals = np.transpose([np.bincount(keys, target) for target in centred.T])
        guesses = (totals[keys] - centred) / (np.bincount(keys)[keys, None] - 1).clip(min=1)
        if ((centred - guesses) ** 2).sum() < (1 - NEAR_PERFECT) * (centred**2).sum():
            found.append(index)
    return found
