"""The user's own scikit-learn model, trained and tested in place of the boosted trees."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from synthcity_fairvq.evaluation.metrics.downstream import class_scores
from synthcity_fairvq.evaluation.metrics.outcome import Target
from synthcity_fairvq.evaluation.metrics.tables import Rows


@dataclass(frozen=True)
class Estimator:
    """An unfitted copy is trained each time, so the user's object is never changed."""

    model: Any

    def __post_init__(self) -> None:
        if isinstance(self.model, type) or not all(hasattr(self.model, m) for m in ("fit", "predict", "get_params")):
            raise TypeError(
                f"estimator must be a scikit-learn model, such as LogisticRegression(); got {self.model!r}."
            )

    @property
    def name(self) -> str:
        return type(self.model.steps[-1][1] if hasattr(self.model, "steps") else self.model).__name__

    def check(self, outcome: Target) -> None:
        if is_classifier(self.model) if outcome.n_classes is None else is_regressor(self.model):
            read, kind = ("an amount", "regressor") if outcome.n_classes is None else ("classes", "classifier")
            raise ValueError(f"{outcome.name!r} is read as {read}, so estimator must be a {kind}, unlike {self.name}.")

    def copy(self, seed: int) -> Any:
        """With a seed wherever the user set none."""
        model = clone(self.model)
        unset = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
        return model.set_params(**dict.fromkeys(unset, seed))

    def on_frames(self, rows: Rows, asked: Rows, outcome: Target, hidden: Sequence[Hashable], seed: int) -> np.ndarray:
        """Scores as `predict` gives them, from the columns and labels as the user has them.

        The `hidden` columns are made constant and not dropped, since a pipeline may select them by name.
        """
        names = [name for name in asked.frame if name != outcome.name and name in rows.frame]
        features, questions = rows.frame[names].copy(), asked.frame[names].copy()
        for name in hidden:
            usual = features[name].value_counts(dropna=False).index[0]
            for frame in (features, questions):
                frame[name] = pd.Series(usual, frame.index, features[name].dtype)
        target = outcome.targets(rows.values)
        if outcome.n_classes is None:
            return np.ravel(self.copy(seed).fit(features, target).predict(questions)).astype(float)
        if len(set(target)) == 1:
            return np.eye(outcome.n_classes)[np.full(len(asked), int(target[0]))]
        try:
            labels = np.array(rows.frame[outcome.name].tolist())
            model = self.copy(seed).fit(features, labels)
        except ValueError:  # XGBoost takes only classes that are numbered from 0
            labels = np.unique(target, return_inverse=True)[1]
            model = self.copy(seed).fit(features, labels)
        class_of = dict(zip(labels, target.astype(int), strict=True))
        return class_scores(model, questions) @ np.eye(outcome.n_classes)[[class_of[each] for each in model.classes_]]
