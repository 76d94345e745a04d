"""The models that stand in for whatever a recipient of the synthetic rows will train. Plain arrays in and out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.special import softmax

from synthcity_fairvq.evaluation.metrics.ratios import Decisions
from synthcity_fairvq.table import Indices, Mask, Values

Learner = Literal["trees", "linear", "estimator"]

MOST_LABELS = 256
_FLOAT32_LIMIT = 1e30


def affordable_rows(n_columns: int) -> int:
    """How many rows a model is given, so that neither long nor wide tables take unbounded time."""
    return int(np.clip(2_500_000 // max(n_columns, 1), 2_500, 100_000))


def pick(n_rows: int, at_most: int, rng: np.random.Generator) -> Indices:
    """The positions of up to `at_most` random rows, in their first order."""
    return np.sort(rng.choice(n_rows, min(n_rows, at_most), replace=False))


def recode(tables: list[Values], categorical: Mask, most_labels: int) -> list[Values]:
    """Number each category's labels, and its missing value, from the commonest down. The rarest share a code."""
    joined = np.concatenate(tables)
    for j in np.flatnonzero(categorical):
        _, codes, counts = np.unique(joined[:, j], return_inverse=True, return_counts=True)
        rank = np.argsort(np.argsort(-counts, kind="stable"))
        joined[:, j] = np.minimum(rank, most_labels - 1)[codes]
    return np.split(joined, np.cumsum([len(table) for table in tables[:-1]]))


def predict(
    features: Values,
    target: np.ndarray,
    asked: Values,
    *,
    categorical: Mask,
    n_classes: int | None,
    on_vectors: Callable[[], Any] | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Train on `features` and `target`, and score the `asked` rows.

    Args:
        on_vectors: Makes a model for one-hot labels and standardised numbers, to use in place of boosted trees.

    Returns:
        (rows, n_classes) probabilities; or (rows,) predictions where `n_classes` is None and the target is a number.
    """
    features, asked = recode([features, asked], categorical, MOST_LABELS)
    features, asked = (np.clip(table, -_FLOAT32_LIMIT, _FLOAT32_LIMIT) for table in (features, asked))

    def model(n_seen: int | None) -> Any:
        return _trees(categorical, n_seen, seed) if on_vectors is None else _encoding(categorical, on_vectors())

    if n_classes is None:
        # Trees work in float32 and ignore tiny gains, so they get the target in standard units.
        centre, scale = target.mean(), target.std() or 1.0
        return centre + scale * model(None).fit(features, (target - centre) / scale).predict(asked).astype(float)
    seen, codes = np.unique(target.astype(int), return_inverse=True)
    scores = np.zeros((len(asked), n_classes))
    scores[:, seen] = class_scores(model(len(seen)).fit(features, codes), asked) if len(seen) > 1 else 1.0
    return scores


def class_scores(model: Any, features: Any) -> np.ndarray:
    """(rows, classes): probabilities, or for a model without them, scores in the same order."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(features)
    if not hasattr(model, "decision_function"):
        raise TypeError("the outcome has classes, so the model needs predict_proba or decision_function")
    margins = model.decision_function(features)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    return softmax(margins / (np.abs(margins).max() or 1), axis=1)


def _trees(categorical: Mask, n_classes: int | None, seed: int) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    # Beyond two classes, each round grows a tree for every class.
    rounds = max(40, 400 // max(n_classes or 2, 2))
    return (XGBRegressor if n_classes is None else XGBClassifier)(
        n_estimators=rounds,
        learning_rate=20 / rounds,
        max_depth=5,
        colsample_bytree=min(1.0, 100 / len(categorical)),
        tree_method="hist",
        enable_categorical=True,
        feature_types=["c" if flag else "q" for flag in categorical],
        random_state=seed,
    )


def linear(n_classes: int | None) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Ridge() if n_classes is None else LogisticRegression(max_iter=300)


def _encoding(categorical: Mask, model: Any) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    impute = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    vectors = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categorical),
        (make_pipeline(impute, StandardScaler()), ~categorical),
        # Not every model takes a sparse matrix, but the linear ones do, and are much faster on one.
        sparse_threshold=0.3 if type(model).__module__.startswith("sklearn.linear_model") else 0,
    )
    return make_pipeline(vectors, model)


def downstream_ratios(
    synthetic_features: npt.ArrayLike,
    synthetic_favorable: npt.ArrayLike,
    real_features: npt.ArrayLike,
    real_favorable: npt.ArrayLike,
    real_groups: npt.ArrayLike,
    *,
    categorical: npt.ArrayLike | None = None,
    random_state: int = 0,
) -> dict[str, float | None]:
    """Train boosted trees on synthetic rows, and measure how alike they treat the groups of real rows.

    Args:
        synthetic_features, real_features: (rows, columns) of numbers; NaN is a missing value.
        synthetic_favorable, real_favorable: (rows,), true where the outcome is the favourable one.
        real_groups: (rows,) of labels of any type. Missing values are a group.
        categorical: (columns,), true where the numbers are codes of labels. By default none is.

    Returns:
        `parity_ratio` and `odds_ratio`, from 0 to the ideal 1, and `unmeasured_groups`, the number of groups too
        small to enter them. A ratio is None if fewer than two groups can be measured or all rows get one decision.
    """
    features, asked = np.asarray(synthetic_features, dtype=float), np.asarray(real_features, dtype=float)
    target, truth = np.asarray(synthetic_favorable, dtype=bool), np.asarray(real_favorable, dtype=bool)
    group, names = pd.factorize(np.asarray(real_groups), use_na_sentinel=False)
    width = features.shape[-1]
    if not (features.size and features.shape == (len(target), width) and asked.shape == (len(truth), width)):
        raise ValueError(
            "Both sets of features must have the same columns and one row for each outcome; got shapes "
            f"{features.shape} and {asked.shape} for {len(target)} and {len(truth)} outcomes."
        )
    if len(group) != len(truth):
        raise ValueError(f"real_groups must have one label for each of the {len(truth)} real rows; got {len(group)}.")
    is_code = np.zeros(width, dtype=bool) if categorical is None else np.asarray(categorical, dtype=bool)
    some = pick(len(features), affordable_rows(width), np.random.default_rng(random_state))
    chances = predict(features[some], target[some], asked, categorical=is_code, n_classes=2, seed=random_state)
    decisions = Decisions.count(group, truth, chances[:, 1] > 0.5, len(names))
    return {
        "parity_ratio": decisions.parity.value,
        "odds_ratio": decisions.odds.value,
        "unmeasured_groups": int((~decisions.measured).sum()),
    }
