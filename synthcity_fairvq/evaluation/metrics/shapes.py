"""The error of each column's shape and of each pair's trend, defined as in SDMetrics' quality report."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.downstream import affordable_rows, pick, recode
from synthcity_fairvq.evaluation.metrics.tables import Tables
from synthcity_fairvq.table import Indices, Mask, Values

_MOST_PAIRS, _MOST_LABELS, _MOST_ROWS = 1_500, 1_000, 50_000
_BINS = 10


def shapes_and_trends(tables: Tables, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each compared column, and one for each pair, worst first. Columns are given by position."""
    width, categorical = len(tables.columns), tables.categorical
    n_rows = min(2 * affordable_rows(width), _MOST_ROWS)
    samples = [tables.fenced(rows).values[pick(len(rows), n_rows, rng)] for rows in (tables.train, tables.synthetic)]
    real, made = recode(samples, categorical, _MOST_LABELS)
    shapes = pd.DataFrame({"column": range(width), "error": map(_shape_error, real.T, made.T, categorical)})
    shapes["real_blank"], shapes["synthetic_blank"] = (np.isnan(rows).mean(axis=0) for rows in samples)
    shapes = shapes[tables.compared]

    every = np.flatnonzero(tables.compared)[np.transpose(np.triu_indices(len(shapes), 1))]
    chosen = every[np.sort(pick(len(every), _MOST_PAIRS, rng))]
    own, common = [_own_bins(rows, categorical) for rows in (real, made)], _common_bins(real, made, categorical)
    pairs = pd.DataFrame(chosen, columns=["first", "second"])
    pairs["error"] = [
        _joint_error(own, pair)
        if categorical[pair].any()
        else abs(_correlation(real[:, pair]) - _correlation(made[:, pair])) / 2
        for pair in chosen
    ]
    pairs["aligned_error"] = [_joint_error(common, pair) for pair in chosen]
    return (
        shapes.sort_values("error", ascending=False, kind="stable", ignore_index=True),
        pairs.dropna().sort_values("aligned_error", ascending=False, kind="stable", ignore_index=True),
    )


def _shape_error(real: np.ndarray, made: np.ndarray, is_category: bool) -> float:
    """Of the cells that are present: the total variation distance of labels, or Kolmogorov's distance of numbers."""
    real, made = real[~np.isnan(real)], made[~np.isnan(made)]
    if not (len(real) and len(made)):
        return float(len(real) != len(made))  # to leave a column wholly missing is as wrong as can be
    gaps = _share_gaps(real, made)
    return float(np.abs(gaps).sum() / 2 if is_category else np.abs(gaps.cumsum()).max())


def _share_gaps(real: np.ndarray, made: np.ndarray) -> np.ndarray:
    """For each value in order, its real share less its synthetic one."""
    codes, values = pd.factorize(np.concatenate([real, made]), sort=True)
    first, second = (np.bincount(part, minlength=len(values)) / len(part) for part in np.split(codes, [len(real)]))
    return np.asarray(first - second)


def _joint_error(tables: list[Indices], pair: Indices) -> float:
    """The total variation distance between two tables of codes, over a pair of columns."""
    return float(np.abs(_share_gaps(*(rows[:, pair] @ [_MOST_LABELS + 1, 1] for rows in tables))).sum() / 2)


def _correlation(pair: Values) -> float:
    """NaN if either column is constant where both are present."""
    pair = pair[~np.isnan(pair).any(axis=1)]
    return float(np.corrcoef(pair.T)[0, 1]) if len(pair) and np.ptp(pair, axis=0).all() else np.nan


def _own_bins(rows: Values, categorical: Mask) -> Indices:
    """Numbers in ten equal bins of this table's own range. The highest value and the missing one share an eleventh."""
    codes = rows.copy()
    for j in np.flatnonzero(~categorical):
        present = rows[~np.isnan(rows[:, j]), j]
        codes[:, j] = np.digitize(rows[:, j], np.histogram_bin_edges(present, _BINS))
    return codes.astype(int)


def _common_bins(real: Values, made: Values, categorical: Mask) -> list[Indices]:
    """Both tables as codes: the commonest labels, and the tenths of the real numbers.

    By `_own_bins`, one suppressed extreme value would head a list of the worst pairs.
    """
    real, made = recode([real, made], categorical, _BINS + 1)
    tenths = pd.DataFrame(real).quantile(np.arange(1, _BINS) / _BINS, interpolation="nearest").to_numpy()
    for j in np.flatnonzero(~categorical):
        for rows in (real, made):
            rows[:, j] = np.where(np.isnan(rows[:, j]), _BINS, np.searchsorted(tenths[:, j], rows[:, j]))
    return [real.astype(int), made.astype(int)]
