"""Trial models: trained on repaired generated rows, and asked about the real people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from synthcity_fairvq.fairness.boosting import Probe
from synthcity_fairvq.fairness.linear import Design, LinearProbe, regress
from synthcity_fairvq.fairness.rows import OutcomeRows


def auc(scores: np.ndarray, targets: np.ndarray) -> float:
    """Averaged over the targets; a continuous one is split at its mean."""
    above = targets > targets.mean(axis=0)
    n_above, n_below = above.sum(axis=0, dtype=np.int64), (~above).sum(axis=0, dtype=np.int64)
    wins = (rankdata(scores, axis=0) * above).sum(axis=0) - n_above * (n_above + 1) / 2
    return float(wins.sum() / max((n_above * n_below).sum(), 1))


@dataclass(frozen=True)
class Trial:
    """One kind of model that a user may train.

    Attributes:
        designs, responses: For each target, as in a `View`.
    """

    probe: Probe | LinearProbe
    is_blind: bool
    designs: list[np.ndarray]
    responses: list[np.ndarray]

    @property
    def is_linear(self) -> bool:
        return isinstance(self.probe, LinearProbe)

    @classmethod
    def pair(
        cls,
        sample: OutcomeRows,
        hidden: tuple[int, ...],
        objective: str,
        real: list[np.ndarray],
        generated: list[np.ndarray],
        weights: np.ndarray,
    ) -> tuple[Trial, Trial]:
        """Boosted trees, which can follow every term that they see, and a linear model, which follows its projection.

        Args:
            hidden: The columns that the models are not given.
            real, generated: For each target, (rows, weights): what each weight adds to a row's score.
            weights: (generated rows, targets), each row's leverage.
        """
        features, taught = sample.features(without=hidden), sample.generated[: sample.n_taught]
        trees = Probe(features, taught, sample.real.values, objective)
        line = LinearProbe(Design.fit(features, taught), taught, sample.real.values, objective)
        responses = [
            regress(line.train, own[: len(taught)], leverage[: len(taught)])
            for own, leverage in zip(generated, weights.T, strict=True)
        ]
        return (
            cls(trees, bool(hidden), real, [np.eye(own.shape[1]) for own in real]),
            cls(line, bool(hidden), [line.real] * len(real), responses),
        )

    def scores(self, targets: np.ndarray, planned: np.ndarray) -> np.ndarray:
        """(real rows, targets), from a model taught the `targets` of generated rows that have the scores `planned`."""
        return self.probe(targets, planned) if isinstance(self.probe, LinearProbe) else self.probe(targets)
