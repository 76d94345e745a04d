"""Discriminator rejection sampling (Azadi et al., 2019), with boosted trees for the discriminator.

A discriminator scores the rows that it was trained on higher than other real ones, which would tell who they are. So
it is not kept. The critic is a second model, which learns its scores of generated rows alone, and so tells far less.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import xgboost as xgb
from scipy.optimize import brentq

from synthcity_fairvq.fairness import Features, Scorer, auc
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.pipeline.parts import Make
from synthcity_fairvq.table import Column, Indices, Known, TrainingRows, Values

TELLING = 0.6
"""The discriminator's AUC on held-out people below which rejection gains too little for its time."""

KEPT = 0.7
"""The share of rows that pass. To reject more leans towards the training rows."""

MOST_ROWS, MOST_REDRAWS = 20_000, 4
BINS, MARGINAL_BINS = 128, 16
BOOSTING = {"learning_rate": 0.3, "max_bin": BINS, "reg_lambda": 20}


@stored("Critic")
@dataclass(frozen=True)
class Critic:
    """`scorer` gives the log of a row's chance to pass, which is certain from 0."""

    scorer: Scorer

    @classmethod
    def fit(
        cls, rows: TrainingRows, generated: Values, more: Callable[[], Values], rng: np.random.Generator
    ) -> Critic | None:
        """None if the `generated` rows are hard to tell from the real ones. Only otherwise are `more` drawn."""
        features = Features.fit(rows.columns, generated, without=())
        if (discriminator := _discriminator(features, rows, generated, rng)) is None:
            return None
        fresh = more()
        scores = _balanced(discriminator(fresh)[:, 0], fresh, rows.columns)
        matrix = features.matrix(fresh, bins=BINS)
        matrix.set_label(scores)
        return cls(Scorer.of(features, [xgb.train({**BOOSTING, "max_depth": 6, "min_child_weight": 40}, matrix, 100)]))

    def sift(self, make: Make, known: Known, groups: Indices | None, rng: np.random.Generator) -> Values:
        """Rows with given cells all pass, since those cells alone may make every draw for them look unreal."""
        values, rows = make(known, groups, rng), np.flatnonzero(~known.fixed.any(1))
        for _ in range(MOST_REDRAWS):
            if len(rows):
                rows = rows[rng.random(len(rows)) >= _chances(self.scorer(values[rows])[:, 0])]
            if len(rows):
                values[rows] = make(known[rows], None if groups is None else groups[rows], rng)
        return values


def _discriminator(
    features: Features, rows: TrainingRows, generated: Values, rng: np.random.Generator
) -> Scorer | None:
    learnt, unseen = (rng.permutation(np.flatnonzero(side))[:MOST_ROWS] for side in (~rows.held_out, rows.held_out))
    checked, fakes = np.split(generated, [len(generated) // 10])
    matrix = features.matrix(np.vstack([rows.values[learnt], fakes]), bins=BINS)
    matrix.set_label(np.arange(len(learnt) + len(fakes)) < len(learnt))
    # A row weighs a quarter at most, so a leaf that is half real holds 4 * min_count people or more.
    least = 2 * rows.min_count * np.bincount(rows.people[learnt]).max()
    settings = {**BOOSTING, "objective": "reg:logistic", "max_depth": 5, "min_child_weight": least}
    scorer = Scorer.of(features, [xgb.train(settings, matrix, 150)])
    is_real = np.arange(len(unseen) + len(checked)) < len(unseen)
    return scorer if auc(scorer(np.vstack([rows.values[unseen], checked])), is_real[:, None]) > TELLING else None


def _chances(scores: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(scores.clip(max=0)))


def _balanced(scores: np.ndarray, values: Values, columns: Sequence[Column]) -> np.ndarray:
    """Scores under which KEPT of the rows pass, in each part of each column, whose shares are right already."""
    scores = scores - brentq(lambda top: _chances(scores - top).mean() - KEPT, scores.min() - 1, scores.max() + 1)
    parts = [_parts(cells, column.is_category) for cells, column in zip(values.T, columns, strict=True)]
    for part in parts * 6:  # iterative proportional fitting
        passing = (np.bincount(part, _chances(scores)) + 10 * KEPT) / (np.bincount(part) + 10)
        scores = scores + np.log(KEPT / passing)[part]
    return scores


def _parts(cells: np.ndarray, are_labels: bool) -> Indices:
    """One for each label, or for each of a number's bins and spikes. The missing values have their own."""
    edges = np.unique(cells) if are_labels else np.sort(cells)[:: len(cells) // MARGINAL_BINS]
    return np.where(np.isnan(cells), 0, 1 + edges.searchsorted(cells) + edges.searchsorted(cells, "right"))
