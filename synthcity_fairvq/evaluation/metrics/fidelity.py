"""How closely the synthetic rows follow the real ones: columns, pairs, whole rows."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances, roc_auc_score

from synthcity_fairvq.evaluation.metrics.distances import Space
from synthcity_fairvq.evaluation.metrics.downstream import affordable_rows, pick, predict, recode
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Tables
from synthcity_fairvq.table import Indices, Mask, People, Values

_MOST_PAIRS = 1_500
_MOST_LABELS = 1_000  # SDMetrics takes time in the square of this
_MOST_ROWS = 50_000  # SDMetrics would draw an unseeded sample of more
_BINS = 10
_FOLDS = 3
_NEIGHBOURS = 5


def shapes_and_trends(tables: Tables, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One minus SDMetrics' score for each column and each pair, worst first. Columns are given by position.

    A table with too many pairs is dealt into random blocks of columns, and scored on the pairs within each.
    """
    width = len(tables.columns)
    n_rows = min(2 * affordable_rows(width), _MOST_ROWS)
    samples = [rows[pick(len(rows), n_rows, rng)] for rows in (tables.train.values, tables.synthetic.values)]
    real, made = recode(samples, tables.categorical, _MOST_LABELS)
    blocks = np.array_split(rng.permutation(width), -(-width // max(2, 2 * _MOST_PAIRS // width + 1)))
    scored = [_quality(real, made, np.sort(block), tables.categorical) for block in blocks]
    shapes = pd.DataFrame([row for columns, _ in scored for row in columns], columns=["column", "error"])
    pairs = pd.DataFrame([row for _, found in scored for row in found], columns=["first", "second", "error"])

    shapes = shapes.sort_values("column", ignore_index=True)
    shapes["real_blank"], shapes["synthetic_blank"] = (np.isnan(rows).mean(axis=0) for rows in samples)
    # SDMetrics skips a number column that one side left wholly missing, which is as wrong as a column can be.
    shapes["error"] = shapes["error"].fillna((shapes["real_blank"] != shapes["synthetic_blank"]).astype(float))
    pairs = pairs.dropna()
    codes = _common_bins(real, made, tables.categorical)
    pairs["aligned_error"] = [_joint_error(codes, i, j) for i, j in zip(pairs["first"], pairs["second"], strict=True)]
    return (
        shapes.sort_values("error", ascending=False, kind="stable", ignore_index=True),
        pairs.sort_values("aligned_error", ascending=False, kind="stable", ignore_index=True),
    )


def _common_bins(real: Values, made: Values, categorical: Mask) -> list[Indices]:
    """Both tables as codes: the commonest labels, and the tenths of the real numbers.

    SDMetrics bins each table over its own range, so one suppressed extreme value would head a list of the worst pairs.
    """
    real, made = recode([real, made], categorical, _BINS + 1)
    tenths = pd.DataFrame(real).quantile(np.arange(1, _BINS) / _BINS, interpolation="nearest").to_numpy()
    for j in np.flatnonzero(~categorical):
        for rows in (real, made):
            rows[:, j] = np.where(np.isnan(rows[:, j]), _BINS, np.searchsorted(tenths[:, j], rows[:, j]))
    return [real.astype(int), made.astype(int)]


def _joint_error(tables: list[Indices], i: int, j: int) -> float:
    """The total variation distance between the tables over columns `i` and `j` together."""
    size = _BINS + 1
    first, second = (np.bincount(size * rows[:, i] + rows[:, j], minlength=size**2) / len(rows) for rows in tables)
    return float(np.abs(first - second).sum() / 2)


def _quality(real: Values, made: Values, block: np.ndarray, categorical: Mask) -> tuple[list[tuple], list[tuple]]:
    from sdmetrics.reports import QualityReport

    names = [str(j) for j in block]
    kinds = {str(j): {"sdtype": "categorical" if categorical[j] else "numerical"} for j in block}
    report = QualityReport()
    report.real_correlation_threshold = report.real_association_threshold = 0  # by default, only strong pairs count
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about constant columns and p-values, under names that are only positions
        frames = [{"table": pd.DataFrame(rows[:, block], columns=names)} for rows in (real, made)]
        report.generate(*frames, {"tables": {"table": {"columns": kinds}}}, verbose=False)
        shapes, pairs = report.get_details("Column Shapes"), report.get_details("Column Pair Trends")
    return (
        [(int(j), 1 - score) for j, score in shapes[["Column", "Score"]].to_numpy()],
        [(int(i), int(j), 1 - score) for i, j, score in pairs[["Column 1", "Column 2", "Score"]].to_numpy()],
    )


def detection_auc(tables: Tables, rng: np.random.Generator) -> float | None:
    """How well boosted trees tell synthetic rows from held-out real ones, cross-validated."""
    holdout = tables.holdout
    if holdout is None or len(tables.synthetic.values) < FEWEST_ROWS or holdout.people.max() + 1 < _FOLDS:
        return None
    n = min(len(holdout.values), len(tables.synthetic.values), affordable_rows(len(tables.columns)) // 2, 10_000)
    real = pick(len(holdout.values), n, rng)
    rows = np.vstack([holdout.values[real], tables.synthetic.values[pick(len(tables.synthetic.values), n, rng)]])
    is_synthetic = np.repeat([0, 1], n)
    # A person's rows stay in one fold, or the trees would learn to recognise people.
    fold = np.concatenate([People(each).folds(_FOLDS, rng) for each in (holdout.people[real], np.arange(n))])
    scores = []
    for asked in (fold == k for k in np.unique(fold[:n])):
        chances = predict(rows[~asked], is_synthetic[~asked], rows[asked], categorical=tables.categorical, n_classes=2)
        scores.append(roc_auc_score(is_synthetic[asked], chances[:, 1]))
    return float(np.mean(scores))


def manifold(tables: Tables, rng: np.random.Generator) -> dict[str, float | None]:
    """Precision and recall (Kynkäänniemi et al., 2019) of the synthetic rows, and of the holdout for comparison."""
    others = {"": tables.synthetic.values} | ({} if tables.holdout is None else {"holdout_": tables.holdout.values})
    metrics: dict[str, float | None] = dict.fromkeys(["precision", "recall", "holdout_precision", "holdout_recall"])
    n = min(2_000, len(tables.train.values), *map(len, others.values()))  # both metrics change with the sample's size
    if n < FEWEST_ROWS:
        return metrics
    space = Space.fit(tables.train.values, tables.n_codes, tables.without(), rng)
    real = space.points(tables.train.values[pick(len(tables.train.values), n, rng)])
    for prefix, rows in others.items():
        points = space.points(rows[pick(len(rows), n, rng)])
        metrics |= {f"{prefix}precision": _covered(points, real), f"{prefix}recall": _covered(real, points)}
    return metrics


def _covered(points: np.ndarray, cloud: np.ndarray) -> float:
    """The share of `points` that lie no further from some point of `cloud` than its fifth neighbour does."""
    reach = np.partition(euclidean_distances(cloud, squared=True), _NEIGHBOURS, axis=1)[:, _NEIGHBOURS]
    return float((euclidean_distances(points, cloud, squared=True) <= reach + 1e-9).any(axis=1).mean())
