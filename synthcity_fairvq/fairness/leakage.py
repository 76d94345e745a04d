"""Columns that by themselves all but settle the outcome."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.fairness.repair import group_sums
from synthcity_fairvq.fairness.rows import OutcomeRows

NEAR_PERFECT = 0.8  # of the outcome's variance


def leakage_notes(sample: OutcomeRows, truth: np.ndarray) -> tuple[str, ...]:
    """Name the columns whose bins predict the (rows, targets) `truth` nearly perfectly, each row left out in turn."""
    features, centred, notes = sample.features(), truth - truth.mean(axis=0), []
    ranks = np.linspace(0, len(truth) - 1, min(64, len(truth) // 10 + 2)).astype(int)
    for index, codes, cells in zip(features.columns, features.codes, features(sample.real.values).T, strict=False):
        if codes is None:
            # Both sides of each edge, so that a spike such as a balance of 0 is a bin by itself.
            edges = np.sort(cells)[ranks]
            cells = np.searchsorted(edges, cells) + np.searchsorted(edges, cells, side="right")
        keys = cells.astype(int)
        guesses = (group_sums(centred, keys)[keys] - centred) / (np.bincount(keys)[keys, None] - 1).clip(min=1)
        if ((centred - guesses) ** 2).sum() < (1 - NEAR_PERFECT) * (centred**2).sum():
            notes.append(
                f"{sample.real.columns[index].name!r} predicts {sample.column.name!r} almost perfectly, so changed "
                "outcomes will contradict it. If it follows from the outcome, name it in after_outcome=."
            )
    return tuple(notes)
