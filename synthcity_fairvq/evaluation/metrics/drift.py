"""Whether a holdout is a random part of the real table, as it must be to show what chance alone gives."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from synthcity_fairvq.evaluation.metrics.matches import fingerprints
from synthcity_fairvq.evaluation.metrics.tables import Rows, Tables
from synthcity_fairvq.evaluation.metrics.verdict import quoted

LEAST_DRIFT = 0.05
"""The least difference in a share of rows that counts, however many people there are."""

_FALSE_ALARMS = 1e-3


def as_control(tables: Tables) -> Tables:
    """Less a holdout that is unlike the training rows, as a later period is: any faithful row lies nearer to those."""
    if tables.holdout is None:
        return tables
    sides = tables.train, tables.holdout
    # The Kolmogorov-Smirnov bound, for all columns at once.
    variance = sum(1 / _effective_size(rows) for rows in sides)
    limit = max(LEAST_DRIFT, np.sqrt(np.log(2 * len(tables.columns) / _FALSE_ALARMS) * variance / 2))
    drifted = [name for j, name in enumerate(tables.table.sources) if _distance(tables, sides, j) > limit]
    if not drifted:
        return tables
    reason = f"the holdout is no random part of the real table, as it differs in {quoted(list(dict.fromkeys(drifted)))}"
    return replace(tables, holdout=None, no_holdout=reason)


def _effective_size(rows: Rows) -> float:
    """Kish's. A person's rows count as one, and so do equal rows, which a split may have kept together."""
    sizes = (np.unique(each, return_counts=True)[1] for each in (rows.people, fingerprints(rows.values)))
    return len(rows) ** 2 / max(float((each**2.0).sum()) for each in sizes)


def _distance(tables: Tables, sides: tuple[Rows, Rows], j: int) -> float:
    """The largest difference in the share of rows that have a label, or that have at most some number."""
    cells = [rows.values[:, j] for rows in sides]
    levels, codes = np.unique(np.concatenate(cells), return_inverse=True)
    first, second = (np.bincount(own, minlength=len(levels)) / len(own) for own in np.split(codes, [len(cells[0])]))
    if not tables.categorical[j]:
        return float(np.abs(np.cumsum(first - second)).max())
    # The training rows decided which labels are rare, so even a random holdout has more of those.
    pool = tables.table.fields[tables.table.modelled[j]].pool
    is_rare = np.isclose(levels, tables.n_codes[j] - 1 if pool is None else pool, rtol=0, equal_nan=True)
    return float(np.abs(first - second)[~is_rare].max(initial=0))
