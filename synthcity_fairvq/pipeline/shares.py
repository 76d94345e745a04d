"""Rows in the real group shares, from a generator that was trained on other shares.

With nothing else asked, rows are `seat`ed in an allotment of groups. Given cells and conditions change the mix of
groups in a way that only the generator knows, so there its rows are thinned instead, which is Bayes' rule.
"""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.pipeline.fitted import Pipeline
from synthcity_fairvq.table import Indices, Mask

PATIENCE = 50
"""How many draws of one row may be thinned out. It bounds the cost of a request that only a thinned group meets."""


def may_stray(pipeline: Pipeline) -> bool:
    """Whether the generator, left to itself, may give other shares than the real ones."""
    return not np.allclose(pipeline.learnt_shares, pipeline.groups.real_shares)


def keep_chances(pipeline: Pipeline) -> np.ndarray | None:
    """(groups,) chances of keeping a row that turn the learnt shares into the real ones; None to keep every row."""
    if not may_stray(pipeline):
        return None
    learnt = pipeline.learnt_shares
    weights = np.divide(pipeline.groups.real_shares, learnt, out=np.zeros(len(learnt)), where=learnt > 0)
    return weights / weights.max()


def seat(found: Indices, usable: Mask, waiting: Indices, wanted: Indices) -> Indices:
    """For each drawn row, one of the `waiting` places that `wanted` gives to its group, or -1 if none is left."""
    places = np.full(len(found), -1)
    for group in np.unique(wanted[waiting]):
        free = waiting[wanted[waiting] == group]
        rows = np.flatnonzero(usable & (found == group))[: len(free)]
        places[rows] = free[: len(rows)]
    return places
