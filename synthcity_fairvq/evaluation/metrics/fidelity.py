"""How closely whole synthetic rows follow the real ones."""

from __future__ import annotations

import numpy as np
from sklearn.metrics import euclidean_distances, roc_auc_score

from synthcity_fairvq.evaluation.metrics.distances import Space
from synthcity_fairvq.evaluation.metrics.downstream import affordable_rows, pick, predict
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Tables
from synthcity_fairvq.table import People

_FOLDS = 3
_NEIGHBOURS = 5


def detection_auc(tables: Tables, rng: np.random.Generator) -> float | None:
    """How well boosted trees tell synthetic rows from held-out real ones, cross-validated."""
    holdout, used = tables.holdout, tables.compared
    if (
        holdout is None
        or not used.any()
        or len(tables.synthetic.values) < FEWEST_ROWS
        or holdout.people.max() + 1 < _FOLDS
    ):
        return None
    n = min(len(holdout.values), len(tables.synthetic.values), affordable_rows(len(tables.columns)) // 2, 10_000)
    real = pick(len(holdout.values), n, rng)
    rows = np.vstack([holdout.values[real], tables.synthetic.values[pick(len(tables.synthetic.values), n, rng)]])
    rows, categorical, is_synthetic = rows[:, used], tables.categorical[used], np.repeat([0, 1], n)
    # A person's rows stay in one fold, or the trees would learn to recognise people.
    fold = np.concatenate([People(each).folds(_FOLDS, rng) for each in (holdout.people[real], np.arange(n))])
    scores = []
    for asked in (fold == k for k in np.unique(fold[:n])):
        chances = predict(rows[~asked], is_synthetic[~asked], rows[asked], categorical=categorical, n_classes=2)
        scores.append(roc_auc_score(is_synthetic[asked], chances[:, 1]))
    return float(np.mean(scores))


def manifold(tables: Tables, rng: np.random.Generator) -> dict[str, float | None]:
    """Precision and recall (Kynkäänniemi et al., 2019) of the synthetic rows, and of the holdout for comparison."""
    others = {"": tables.synthetic.values} | ({} if tables.holdout is None else {"holdout_": tables.holdout.values})
    metrics: dict[str, float | None] = dict.fromkeys(["precision", "recall", "holdout_precision", "holdout_recall"])
    n = min(2_000, len(tables.train.values), *map(len, others.values()))  # both metrics change with the sample's size
    if n < FEWEST_ROWS or not tables.compared.any():
        return metrics
    space = Space.fit(tables.train.values, tables.n_codes, tables.compared, rng)
    real = space.points(tables.train.values[pick(len(tables.train.values), n, rng)])
    for prefix, rows in others.items():
        points = space.points(rows[pick(len(rows), n, rng)])
        metrics |= {f"{prefix}precision": _covered(points, real), f"{prefix}recall": _covered(real, points)}
    return metrics


def _covered(points: np.ndarray, cloud: np.ndarray) -> float:
    """The share of `points` that lie no further from some point of `cloud` than its fifth neighbour does."""
    reach = np.partition(euclidean_distances(cloud, squared=True), _NEIGHBOURS, axis=1)[:, _NEIGHBOURS]
    return float((euclidean_distances(points, cloud, squared=True) <= reach + 1e-9).any(axis=1).mean())
