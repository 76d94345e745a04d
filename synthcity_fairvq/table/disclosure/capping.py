"""No one person dominates training."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.common import notify
from synthcity_fairvq.table.disclosure.labels import TRIFLE
from synthcity_fairvq.table.rows import TrainingRows

ORDINARY = 0.95
"""The quantile of the rows that people have, up to which nobody stands out."""
MOST_SHARE = 0.0005
"""A share of the table's rows that is too small for a network to learn as one person."""


def cap_rows(rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
    """The rows to learn from: all of an ordinary person's, and as many of anyone's who has far more."""
    sizes = np.sort(np.bincount(rows.people))
    usual, n_rows = np.median(sizes), len(rows.people)
    busy = min(np.quantile(sizes, ORDINARY), max(5 * usual, n_rows * TRIFLE))
    ordinary = np.max([2 * usual, busy, n_rows * MOST_SHARE])
    cap = min(int(ordinary), int(sizes[-rows.min_count]))
    if cap == sizes[-1]:
        return rows
    order = rng.permutation(len(rows.people))
    kept = np.sort(order[pd.Series(order).groupby(rows.people[order]).cumcount().to_numpy() < cap])
    if len(kept) < (1 - TRIFLE) * len(order):
        share = 1 - len(kept) / len(order)
        notify(f"A few people have far more rows than the rest, so {share:.0%} of the rows are not learnt.")
    return replace(rows, values=rows.values[kept], people=rows.people[kept], held_out=rows.held_out[kept])
