"""Gradient-boosted scores of rows: the outcome model, the proxy model and the tuning's probes."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import xgboost as xgb

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Column, Indices, Values

MOST_LABELS = 100  # rarer labels of a column share one code, or trees would learn them by heart
LOGISTIC, SQUARED = "reg:logistic", "reg:squarederror"
_LARGEST = float(np.finfo(np.float32).max) / 4


def expired(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


def share_of(deadline: float | None, share: float) -> float | None:
    """When `share` of the time that is left will have passed."""
    now = time.monotonic()
    return None if deadline is None else now + share * (deadline - now)


class _StopAt(xgb.callback.TrainingCallback):
    def __init__(self, deadline: float | None) -> None:
        super().__init__()
        self.deadline = deadline

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return epoch >= 10 and expired(self.deadline)


@stored("Features")
@dataclass(frozen=True)
class Features:
    """The columns that a model reads.

    Attributes:
        codes: For a category, the code of each label and then of the missing value. None for a number.
    """

    columns: tuple[int, ...]
    codes: tuple[np.ndarray | None, ...]

    @classmethod
    def fit(cls, columns: Sequence[Column], values: Values, without: Sequence[int]) -> Features:
        kept = tuple(index for index in range(len(columns)) if index not in without)
        codes: list[np.ndarray | None] = []
        for index in kept:
            labels, cells = columns[index].labels, values[:, index]
            if labels is None:
                codes.append(None)
                continue
            counts = np.bincount(np.nan_to_num(cells, nan=len(labels)).astype(int), minlength=len(labels) + 1)
            codes.append(np.argsort(np.argsort(-counts, kind="stable")).clip(max=MOST_LABELS))
        return cls(kept, tuple(codes))

    @property
    def types(self) -> list[str]:
        return ["q" if codes is None else "c" for codes in self.codes] or ["q"]

    def __call__(self, values: Values) -> np.ndarray:
        """(rows, features) float32. With no column to read, one constant stands in."""
        features = np.zeros((len(values), len(self.types)), dtype=np.float32)
        for place, (index, codes) in enumerate(zip(self.columns, self.codes, strict=True)):
            cells = values[:, index]
            if codes is None:
                features[:, place] = cells.clip(-_LARGEST, _LARGEST)
            else:
                features[:, place] = codes[np.nan_to_num(cells, nan=-1).astype(int)]
        return features

    def rarest(self, row: np.ndarray) -> np.ndarray:
        """`row` with each category's last code. XGBoost bins all codes past the highest that it is shown as one."""
        row = row.copy()
        for index, codes in zip(self.columns, self.codes, strict=True):
            if codes is not None:
                row[index] = codes.argmax()
        return row

    def matrix(self, values: Values, *, like: xgb.DMatrix | None = None, bins: int = 256) -> xgb.DMatrix:
        """Rows to train on, binned as `like` was."""
        return xgb.QuantileDMatrix(
            self(values), feature_types=self.types, enable_categorical=True, ref=like, max_bin=bins
        )


@stored("Scorer")
@dataclass(frozen=True)
class Scorer:
    """The mean of one or more boosters, each kept as the bytes of XGBoost's own model format.

    Attributes:
        intercepts: (targets,) for each booster. They are kept apart, as versions of XGBoost misread each other's.
    """

    features: Features
    boosters: tuple[np.ndarray, ...]
    intercepts: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, features: Features, boosters: Sequence[xgb.Booster]) -> Scorer:
        row = np.zeros((1, len(features.types)), dtype=np.float32)
        whole = [margins(booster, row) for booster in boosters]
        intercepts = (
            (each - margins(booster, row, np.zeros_like(each)))[0].astype(np.float32)
            for booster, each in zip(boosters, whole, strict=True)
        )
        return cls(
            features, tuple(np.frombuffer(b.save_raw("ubj"), dtype=np.uint8) for b in boosters), tuple(intercepts)
        )

    def first(self) -> Scorer:
        """The booster that never saw the first fold."""
        return Scorer(self.features, self.boosters[:1], self.intercepts[:1])

    @cached_property
    def _loaded(self) -> list[xgb.Booster]:
        return [xgb.Booster(model_file=bytearray(raw.tobytes())) for raw in self.boosters]

    def __call__(self, values: Values) -> np.ndarray:
        """(rows, targets): log-odds for a logistic objective."""
        features = self.features(values)
        scores = []
        for booster, intercept in zip(self._loaded, self.intercepts, strict=True):
            n_targets = margins(booster, features[:1]).shape[1]
            scores.append(margins(booster, features, np.full((len(features), n_targets), intercept)))
        return np.mean(scores, axis=0)


def margins(booster: xgb.Booster, features: np.ndarray, intercepts: np.ndarray | None = None) -> np.ndarray:
    """(rows, targets). `intercepts`, of that shape, take the place of the booster's own."""
    return (
        booster.inplace_predict(features, predict_type="margin", base_margin=intercepts)
        .reshape(len(features), -1)
        .astype(float)
    )


def cross_fit(
    features: Features,
    values: Values,
    targets: np.ndarray,
    folds: Sequence[Indices],
    *,
    like: Values,
    objective: str,
    rounds: int,
    rate: float,
    deadline: float | None,
) -> tuple[Scorer, np.ndarray]:
    """One booster for each fold, trained on the other rows and stopped early on the fold.

    Returns the model and its scores of `values`, where the rows of a fold are scored by the booster that never
    saw them. Split points come from `like`, which holds generated rows, so no real number is kept in a tree.
    """
    large = len(values) >= 10_000
    settings = {
        "objective": objective,
        "eval_metric": "logloss" if objective == LOGISTIC else "rmse",
        "learning_rate": rate if large else rate * 0.6,
        "max_depth": 5 if large else 3,
        "min_child_weight": 2 if objective == LOGISTIC else 10,
        "reg_lambda": 5,
    }
    boosters: list[xgb.Booster] = []
    binned = features.matrix(np.vstack([like, features.rarest(like[0])]))
    for fold in folds:
        if boosters and expired(deadline):
            break
        train = features.matrix(np.delete(values, fold, axis=0), like=binned)
        train.set_label(np.delete(targets, fold, axis=0))
        check = features.matrix(values[fold], like=train)
        check.set_label(targets[fold])
        booster = xgb.train(
            settings,
            train,
            rounds,
            evals=[(check, "check")],
            callbacks=[xgb.callback.EarlyStopping(rounds=10, save_best=True), _StopAt(deadline)],
            verbose_eval=False,
        )
        boosters.append(booster)
    encoded = features(values)
    scores = margins(boosters[0], encoded)
    for booster, fold in zip(boosters[1:], folds[1:], strict=False):
        scores[fold] = margins(booster, encoded[fold])
    return Scorer.of(features, boosters), scores


class Probe:
    """A stand-in for the user's model: trained on generated rows with any targets, and asked about real rows."""

    BINS = 64

    def __init__(self, features: Features, generated: Values, real: Values, objective: str) -> None:
        self._matrix = cache(lambda _thread: features.matrix(generated, bins=self.BINS))  # a matrix holds its labels
        self._real = features(real)
        self._settings = {"objective": objective, "learning_rate": 0.5, "max_depth": 5, "max_bin": self.BINS}

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        train = self._matrix(threading.get_ident())
        train.set_label(targets)
        return margins(xgb.train(self._settings, train, 30 if targets.shape[1] == 1 else 12), self._real)
