"""Columns that by themselves all but settle the outcome, or the group."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from synthcity_fairvq.fairness.boosting import Features
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.table import Indices, Values

NEAR_PERFECT = 0.8  # of the outcome's variance
TELLING = 0.5  # of the variance of a group's indicator


def _errors(features: Features, values: Values, centred: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each column, with the (targets,) squared errors of its bins' means, each row left out in turn."""
    ranks = np.linspace(0, len(centred) - 1, min(64, len(centred) // 10 + 2)).astype(int)
    for index, codes, cells in zip(features.columns, features.codes, features(values).T, strict=False):
        if codes is None:
            # Both sides of each edge, so that a spike such as a balance of 0 is a bin by itself.
            edges = np.sort(cells)[ranks]
            cells = np.searchsorted(edges, cells) + np.searchsorted(edges, cells, side="right")
        keys = cells.astype(int)
        sums = np.transpose([np.bincount(keys, column) for column in centred.T])
        guesses = (sums[keys] - centred) / (np.bincount(keys)[keys, None] - 1).clip(min=1)
        yield index, ((centred - guesses) ** 2).sum(axis=0)


def outcome_leaks(sample: OutcomeRows, truth: np.ndarray) -> list[str]:
    centred = truth - truth.mean(axis=0)
    return [
        f"{sample.real.columns[index].name!r} predicts {sample.column.name!r} almost perfectly, so changed "
        "outcomes will contradict it. If it follows from the outcome, name it in after_outcome=."
        for index, errors in _errors(sample.features(), sample.real.values, centred)
        if errors.sum() < (1 - NEAR_PERFECT) * (centred**2).sum()
    ]


def group_leaks(sample: OutcomeRows, group: Indices, guessed: Indices, chances: np.ndarray) -> list[str]:
    """The legitimate factors that give a group away, singly or else by their joint `chances` of the `guessed` ones."""
    members = np.eye(max(group.max(), guessed.max()) + 1)[group]
    centred = members - members.mean(axis=0)
    most = (1 - TELLING) * (centred**2).sum(axis=0)
    culprits = [[j] for j, errors in _errors(sample.factors(), sample.real.values, centred) if (errors < most).any()]
    if not culprits and (((members[:, guessed] - chances) ** 2).sum(axis=0) < most[guessed]).any():
        culprits = [list(sample.legitimate)]
    return [
        f"{' together with '.join(repr(sample.real.columns[j].name) for j in columns)} all but gives the protected "
        "group away, so to keep its effect may keep the groups' gap. Check that it belongs in legitimate=."
        for columns in culprits
    ]
