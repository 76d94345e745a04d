"""The smallest sets of people that a report counts. All its rates are sums of them, so no difference is one person."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from synthcity_fairvq.evaluation.metrics.outcome import Target
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Rows, Tables
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.table import Indices

POOLED = -1


def protected_levels(tables: Tables, rows: Rows, groups: Groups) -> Indices:
    """(rows, protected columns). A combination that too few of these people hold is `POOLED` in every column."""
    columns = zip(groups.attributes, groups.columns, strict=True)
    levels = np.column_stack([attribute.levels(rows.values[:, j]) for attribute, j in columns])
    return np.where(tables.shared(rows, levels, protected_names(tables, groups))[:, None], levels, POOLED)


def without_small_cells(tables: Tables, groups: Groups, outcome: Target) -> Tables:
    """Less the real people whose outcome would show if the larger cells were subtracted from a total."""

    def kept(rows: Rows) -> Rows:
        keep = np.isnan(outcome.targets(rows.values))
        known = rows[~keep]
        cells = np.column_stack([groups.of(known.values), protected_levels(tables, known, groups)])
        keep[~keep] = tables.shared(known, cells, [outcome.name, *protected_names(tables, groups)])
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


def protected_names(tables: Tables, groups: Groups) -> list[Hashable]:
    return [tables.table.sources[j] for j in groups.columns]
