"""A random forest as a trial model, which is reported and not tuned for.

A forest spreads its splits over all the columns, so it learns only a part of a repair that rests on weak proxies. A
repair firm enough for it would turn the gap round for every other model.
"""

from __future__ import annotations

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from synthcity_fairvq.fairness.rows import OutcomeRows


class ForestProbe:
    """Trained on generated rows without the `hidden` columns, and asked about the real rows."""

    def __init__(self, sample: OutcomeRows, hidden: tuple[int, ...]) -> None:
        features = sample.features(without=hidden)
        self._train, self._real = features(sample.generated[: sample.n_taught]), features(sample.real.values)

    def __call__(self, targets: np.ndarray, *, are_chances: bool) -> np.ndarray:
        """(real rows,) scores. Chances are drawn from, since a forest would learn more from them than from outcomes."""
        if are_chances:
            targets = np.random.default_rng(0).random(len(targets)) < targets
        forest = RandomForestRegressor(16, min_samples_leaf=10, max_features="sqrt", random_state=0)
        return np.asarray(forest.fit(self._train, targets).predict(self._real))
