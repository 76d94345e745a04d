"""Learning the outcome from the real rows, and judging whether that beats the generator's own outcomes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from synthcity_fairvq.fairness.boosting import Probe, Scorer, cross_fit
from synthcity_fairvq.fairness.classes import MOST_CLASSES, Classes
from synthcity_fairvq.fairness.continuous import Continuous
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.table import People, Quantiles, TrainingRows

Outcome: TypeAlias = Classes | Continuous


def read_outcome(rows: TrainingRows, index: int, favorable: Any | None, weights: np.ndarray | None = None) -> Outcome:
    """A number with only a few values is a set of classes. With `weights` for the rows, the shares follow those."""
    column, known = rows.columns[index], ~np.isnan(rows.values[:, index])
    cells, weights = rows.values[known, index], None if weights is None else weights[known]
    distinct, codes = np.unique(cells, return_inverse=True)
    shared = People(rows.people[known], rows.min_count).share(codes)
    if column.is_category or (len(distinct) <= MOST_CLASSES and shared.mean() > 0.5):
        return Classes.fit(column, cells, favorable, weights)
    quantiles = Quantiles.fit(cells, column.step, rows.min_count, rows.people[known])
    return Continuous(quantiles if weights is None else quantiles.weighed(cells, weights))


@dataclass(frozen=True)
class OutcomeModel:
    """The scorer, with all that was worked out on the way and that tuning needs again.

    Attributes:
        truth, real_scores: (real rows, targets).
        generated_scores: (generated rows, targets).
    """

    outcome: Outcome
    scorer: Scorer
    redraws: bool
    truth: np.ndarray
    real_scores: np.ndarray
    generated_scores: np.ndarray

    @classmethod
    def fit(
        cls,
        sample: OutcomeRows,
        outcome: Outcome,
        rng: np.random.Generator,
        deadline: float | None,
        *,
        may_redraw: bool,
    ) -> OutcomeModel:
        real, generated, features = sample.real.values, sample.generated, sample.features()
        cells = real[:, sample.index]
        truth = outcome.targets(cells)
        scorer, real_scores = cross_fit(
            features,
            real,
            truth,
            sample.folds,
            like=generated,
            objective=outcome.objective,
            rounds=150 if outcome.n_targets == 1 else 50,
            rate=0.2,
            deadline=deadline,
        )
        scores, checked = scorer(generated), np.concatenate(sample.folds[: len(scorer.boosters)])
        outcome = outcome.calibrated(real_scores[checked], cells[checked], scores, rng)
        redraws = (
            may_redraw and not sample.after and outcome.can_redraw and _redrawing_wins(sample, outcome, scorer, rng)
        )
        return cls(outcome, scorer, redraws, truth, real_scores, scores)


def _redrawing_wins(sample: OutcomeRows, outcome: Outcome, scorer: Scorer, rng: np.random.Generator) -> bool:
    """Whether redrawn outcomes teach a probe more about real rows that neither source of outcomes has seen."""
    fold, held_out = sample.folds[0], sample.real.held_out
    unseen = fold[held_out[fold]] if held_out[fold].any() else fold
    own, cells = sample.generated[:, sample.index], sample.real.values[unseen, sample.index]
    scores = scorer.first()(sample.generated)
    redrawn = outcome.redraw(own, scores, np.zeros(len(own), dtype=int), rng)
    probe = Probe(sample.features(), sample.generated, sample.real.values[unseen], outcome.objective)
    before, after = (outcome.loss(probe(outcome.targets(taught)), cells) for taught in (own, redrawn))
    return bool(after.mean() < before.mean())
