"""Rows for the networks to learn from, in place of the real rows of a small table.

A network finds the few strong relations of a small table no sooner than it learns the people in it. Pruned trees find
them at once, and keep only what many people share. So the trees learn the table, and the networks learn from the trees.
"""

from __future__ import annotations

import math
from itertools import repeat

import numpy as np
import pandas as pd
from scipy.special import ndtri

from synthcity_fairvq.neural.encoding import Coder, Encoding
from synthcity_fairvq.neural.trees import MOST_LABELS, Variable, draw_chain
from synthcity_fairvq.table import Column, Indices, People, TrainingRows

ROWS_A_PERSON, FEWEST_ROWS, MOST_ROWS = 12, 5_000, 20_000
MOST_COLUMNS = 300
"""Relations are sought within blocks of this many columns, as the cost grows with the square of their number."""

COARSE_BINS, FINE_BINS = 8, 16


def _classes(keys: np.ndarray) -> Indices:
    return np.unique(keys, return_inverse=True)[1]


def _worth(numbers: np.ndarray, people: Indices) -> float:
    """The effective sample size of a mean over people, given how alike each one's `numbers` are."""
    order, sizes = np.argsort(people, kind="stable"), np.unique(people, return_counts=True)[1]
    centred, same = (numbers - numbers.mean())[order], np.diff(people[order]) == 0
    alike = np.clip((centred[1:] * centred[:-1])[same].sum() / (same.sum() * centred.var() + 1e-12), 0, 1)
    return float(len(sizes) ** 2 / (alike + (1 - alike) / sizes).sum())


def _variable(cells: np.ndarray, codes: Indices, coder: Coder, column: Column, people: Indices) -> Variable:
    smooth = (codes == coder.size - 1) & (coder.smooth is not None)
    if column.is_category:
        commonest = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
        coarse = _classes(commonest.clip(max=MOST_LABELS))
        return Variable(coarse, _classes(codes), None, smooth, _worth(pd.Series(coarse).rank().to_numpy(), people))
    ranks, missing = pd.Series(cells).rank().to_numpy(), np.isnan(cells)
    ranks = np.where(missing, 0.5, (ranks - 0.5) / max((~missing).sum(), 1))
    repeats = (codes >= coder.n_atom_codes) & ~smooth  # of another column's value

    def binned(n_bins: int) -> Indices:
        bins = ranks if coder.size <= n_bins and coder.smooth is None else np.floor(ranks * n_bins)
        return _classes(np.select([missing, repeats], [-1, -2 - codes], bins))

    scores = np.where(missing, ndtri(ranks.min()) - 1, ndtri(ranks))
    return Variable(binned(COARSE_BINS), binned(FINE_BINS), scores, smooth, _worth(scores, people))


def teacher_rows(rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
    """Many rows like `rows`, each of them a person by itself. Their numbers come from bins, and not from real cells."""
    n_rows = int(np.clip(ROWS_A_PERSON * rows.n_people, FEWEST_ROWS, MOST_ROWS))
    encoding, some = Encoding.fit(rows, rng), np.sort(rng.permutation(len(rows.values))[:MOST_ROWS])
    values, weights = rows.values[some], 1 / np.bincount(rows.people[some])[rows.people[some]]
    real = [coder.codes(cells, values) for coder, cells in zip(encoding.coders, values.T, strict=True)]
    variables = list(map(_variable, values.T, real, encoding.coders, rows.columns, repeat(rows.people[some])))
    drawn = []
    for start in range(0, len(variables), MOST_COLUMNS):
        drawn += draw_chain(variables[start : start + MOST_COLUMNS], weights, rows.min_count, n_rows, rng)

    codes = np.array([real[j][drawn[j][0]] for j in encoding.coded], dtype=np.int64).reshape(-1, n_rows).T
    scores = np.array([drawn[j][1] for j in encoding.scored], dtype=float).reshape(-1, n_rows).T
    scores = scores + 1e-4 * rng.standard_normal(scores.shape)  # so that a donor's copies spread over its ranks
    values, people = encoding.calibrated(codes, scores).decode(codes, scores, rng), np.arange(n_rows)
    min_count = math.ceil(rows.min_count * max(n_rows / rows.n_people, 1))  # as many rows as stand for that many people
    return TrainingRows(rows.columns, values, people, People(people).hold_out(rng), min_count, real=rows)
