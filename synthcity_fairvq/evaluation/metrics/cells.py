"""The smallest sets of people that a report counts. All its rates are sums of them, so no difference is one person."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.outcome import Target
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Rows, Tables
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.table import Indices, Mask, People

POOLED = -1


def protected_levels(rows: Rows, groups: Groups, min_count: int) -> Indices:
    """(rows, protected columns). A combination that too few of these people hold is `POOLED` in every column."""
    columns = zip(groups.attributes, groups.columns, strict=True)
    levels = np.column_stack([attribute.levels(rows.values[:, j]) for attribute, j in columns])
    return np.where(_shared(levels, rows.people, min_count)[:, None], levels, POOLED)


def without_small_cells(tables: Tables, groups: Groups, outcome: Target) -> Tables:
    """Less the real people whose outcome would show if the larger cells were subtracted from a total."""

    def kept(rows: Rows) -> Rows:
        keep = np.isnan(outcome.targets(rows.values))
        known = rows[~keep]
        cells = np.column_stack([groups.of(known.values), protected_levels(known, groups, tables.safe.min_count)])
        keep[~keep] = _shared(cells, known.people, tables.safe.min_count)
        return rows[keep]

    train, holdout = kept(tables.train), None if tables.holdout is None else kept(tables.holdout)
    if not len(train):
        raise ValueError(
            f"No protected group has {tables.safe.min_count} people with an outcome, so none can be shown."
        )
    if holdout is not None and len(holdout) < FEWEST_ROWS:
        reason = f"fewer than {FEWEST_ROWS} held-out rows are in groups large enough to show"
        return replace(tables, train=train, holdout=None, no_holdout=reason)
    return replace(tables, train=train, holdout=holdout)


def _shared(cells: Indices, people: Indices, min_count: int) -> Mask:
    codes = pd.DataFrame(cells).groupby(list(range(cells.shape[1]))).ngroup().to_numpy()
    return People(people, min_count).share(codes)[codes]
