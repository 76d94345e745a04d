"""The outcome model and the proxy model, learnt from the real rows."""

from __future__ import annotations

import time
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from synthcity_fairvq.fairness.boosting import LOGISTIC, Features, Scorer, cross_fit
from synthcity_fairvq.storage import stored
from synthcity_fairvq.table.values import Indices, TrainingRows, Values

CHECKED_ROWS = 5000  # scored by a model that has not seen them; a smaller table has all its rows scored so


def share_of(deadline: float | None, share: float) -> float | None:
    """When `share` of the time that is left will have passed."""
    now = time.monotonic()
    return None if deadline is None else now + share * (deadline - now)


def subset(rows: TrainingRows, kept: Indices) -> TrainingRows:
    return TrainingRows(rows.columns, rows.values[kept], rows.people[kept], rows.held_out[kept], rows.min_count)


def make_folds(rows: TrainingRows, rng: np.random.Generator) -> list[Indices]:
    """Disjoint sets of whole people. The first starts with those whom the generator was not trained on."""
    people, person = np.unique(rows.people, return_inverse=True)
    place = np.argsort(np.argsort(rng.random(len(people)) - (np.bincount(person, rows.held_out) > 0)))
    n_folds = min(max(5, len(person) // CHECKED_ROWS), len(people))
    fold = (place * n_folds // len(people))[person]
    return [np.flatnonzero(fold == k) for k in range(min(n_folds, max(1, round(n_folds * CHECKED_ROWS / len(person)))))]


@stored("ProxyModel")
@dataclass(frozen=True)
class Proxy:
    """The lift that a row's group would need to score as everyone does, as guessed from its unprotected columns.

    A model that is not shown the group can still be steered by this.

    Attributes:
        span: (targets,), from the least lift that any group needs to the greatest.
    """

    scorer: Scorer
    span: np.ndarray

    @classmethod
    def fit(
        cls,
        features: Features,
        values: Values,
        group: Indices,
        scores: np.ndarray,
        folds: list[Indices],
        generated: Values,
        deadline: float | None,
    ) -> tuple[Proxy, np.ndarray]:
        """The model, and its values for the rows that it was given."""
        sizes = np.bincount(group)[:, None]
        centred = scores - scores.mean(axis=0)
        # Ten rows at the mean keep a tiny group's luck from setting the scale.
        lifts = -np.transpose([np.bincount(group, column) for column in centred.T]) / (sizes + 10)
        span = np.ptp(lifts, axis=0) + 1e-9
        scorer, guesses = cross_fit(
            features,
            values,
            ((lifts - lifts.min(axis=0)) / span)[group],
            folds[:1],
            like=features.matrix(generated),
            objective=LOGISTIC,
            rounds=30 if len(span) == 1 else 15,
            rate=0.4,
            deadline=deadline,
        )
        return cls(scorer, span), span * expit(guesses)

    def __call__(self, values: Values) -> np.ndarray:
        return self.span * expit(self.scorer(values))
