"""Single columns, real beside synthetic, summarised so that no rare label or extreme value shows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.tables import Tables
from synthcity_fairvq.fairness.attributes import head_counts

_BINS = 20
_LABELS = 6


@dataclass(frozen=True)
class Profile:
    """The share of rows in each part of a column.

    Attributes:
        shares: Columns `real` and `synthetic`, with a row for each label or bin.
        edges: A number's bin edges, or None for a category. The tails are counted in the end bins.
        has_scale: Whether the edges mean anything to a reader: those of dates and durations do not.
    """

    name: str
    error: float
    shares: pd.DataFrame
    edges: np.ndarray | None = None
    has_scale: bool = True


def profile(tables: Tables, j: int, error: float) -> Profile | None:
    """None for a number of which too little may be shown."""
    column, safe = tables.columns[j], tables.safe
    cells = {"real": tables.train[:, j], "synthetic": tables.synthetic[:, j]}
    if column.labels is not None:
        rest = len(column.labels)
        counts = np.bincount(np.nan_to_num(cells["real"], nan=rest).astype(int), minlength=rest + 1)[:rest]
        shown = np.argsort(-counts, kind="stable")[:_LABELS]
        names = [*(str(column.labels[k]) for k in shown), "(blank)", "(all others)"]
        parts = {
            side: [*((found == k).mean() for k in shown), np.isnan(found).mean(), _others(found, shown)]
            for side, found in cells.items()
        }
        shares = pd.DataFrame(parts, index=names)
        return Profile(str(column.name), error, shares[shares.any(axis=1)])

    present = ~np.isnan(safe.values[:, j])
    if present.sum() < 4 * safe.min_count:
        return None
    low, high = np.quantile(safe.values[present, j], [0.01, 0.99], method="nearest")
    if low == high:
        return None
    # Whole steps to a bin, or values on a grid would draw a comb.
    step = column.step or (high - low) / _BINS
    width = step * np.ceil((high - low) / _BINS / step)
    edges = low - column.step / 2 + width * np.arange(np.ceil((high - low + column.step) / width - 1e-9) + 1)
    parts = {}
    for side, found in cells.items():
        known = ~np.isnan(found)
        bins = np.digitize(found[known], edges[1:-1])
        people = safe.people[known] if side == "real" else np.flatnonzero(known)
        shown = head_counts(bins, people, len(edges) - 1) >= safe.min_count
        parts[side] = list(np.bincount(bins, minlength=len(shown)) * shown / len(found))
    scale = tables.table.fields[tables.table.modelled[j]].scale
    return Profile(str(column.name), error, pd.DataFrame(parts), edges, scale is not None and scale.unit == "number")


def _others(cells: np.ndarray, shown: np.ndarray) -> float:
    return float((~np.isin(cells, shown) & ~np.isnan(cells)).mean())
