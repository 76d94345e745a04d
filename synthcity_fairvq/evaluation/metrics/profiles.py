"""Single columns, real beside synthetic, summarised so that no rare label or extreme value shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.tables import Tables
from synthcity_fairvq.table import Indices, People, Quantiles, Scale

_BINS = 20
_LABELS = 6


@dataclass(frozen=True)
class Marginal:
    """The share of rows in each part of a column.

    Attributes:
        shares: Columns `real` and `synthetic`, with a row for each label or bin.
        edges: A number's bin edges, or None for a category. The tails are counted in the end bins.
        unit: That of the column's `Scale`. A date's edges are datetimes, and those of other times are seconds.
    """

    name: str
    error: float
    shares: pd.DataFrame
    edges: np.ndarray | None = None
    unit: str = "number"


def profile(tables: Tables, j: int, error: float) -> Marginal | None:
    """None for a number of which too little may be shown."""
    column, safe = tables.columns[j], tables.safe
    if column.labels is not None:
        rest = len(column.labels)
        counts = np.bincount(np.nan_to_num(tables.train.values[:, j], nan=rest).astype(int), minlength=rest + 1)[:rest]
        shown = pd.Index([*np.argsort(-counts, kind="stable")[:_LABELS], np.nan])
        names = [*(str(column.labels[int(k)]) for k in shown[:-1]), "(blank)", "(all others)"]
        shares = _shares(tables, j, lambda cells: shown.get_indexer(cells) % len(names), len(names)).set_axis(names)
        return Marginal(str(column.name), error, shares[shares.any(axis=1)])

    numbers = safe.values[~np.isnan(safe.values[:, j]), j]
    if len(numbers) < 4 * safe.min_count:
        return None
    owners = safe.people[~np.isnan(safe.values[:, j])]
    low, high = Quantiles.fit(numbers, column.step, safe.min_count, owners).numbers(np.array([0.01, 0.99]))
    if low == high:
        return None
    # Whole steps to a bin, or values on a grid would draw a comb.
    step = column.step or (high - low) / _BINS
    width = step * np.ceil((high - low) / _BINS / step - 1e-9)
    n_bins = int(np.ceil((high - low + column.step) / width - 1e-9))
    edges = low - column.step / 2 + width * np.arange(n_bins + 1)
    shares = _shares(tables, j, lambda cells: np.where(np.isnan(cells), -1, np.digitize(cells, edges[1:-1])), n_bins)
    scale = tables.table.fields[tables.table.modelled[j]].scale
    return Marginal(str(column.name), error, shares, *_axis(edges, scale))


def _axis(edges: np.ndarray, scale: Scale | None) -> tuple[np.ndarray, str]:
    unit = scale.unit if scale else ""
    if scale and unit.startswith("period"):
        return pd.PeriodIndex(scale.format(np.ceil(edges))).to_timestamp().to_numpy(), "date"
    return (edges.astype("datetime64[s]") if unit == "date" else edges), unit


def _shares(tables: Tables, j: int, part_of: Callable[[np.ndarray], Indices], n_parts: int) -> pd.DataFrame:
    """The share of each table's rows in each part; 0 where too few people are. Part -1 is not counted."""
    shares = {}
    for side, rows in (("real", tables.train), ("synthetic", tables.synthetic)):
        parts = part_of(rows.values[:, j])
        people = People(rows.people, tables.safe.min_count)
        enough = people.holding(parts, n_parts) >= people.min_count
        shares[side] = enough * np.bincount(parts[parts >= 0], minlength=n_parts) / len(rows)
    return pd.DataFrame(shares)
