"""Many rows are made in parts, side by side."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from synthcity_fairvq.common import side_by_side
from synthcity_fairvq.table import Indices, Known, Values

Make: TypeAlias = Callable[[Known, Indices | None, np.random.Generator], Values]
"""Makes a row for each known one, in the protected group that is wanted of it, if any."""


def in_parts(make: Make, most: int | None, known: Known, groups: Indices | None, rng: np.random.Generator) -> Values:
    """Parts of `most` rows at most. They do not follow the number of cores, so a seed gives the same rows on any."""
    if most is None or len(known) <= most:
        return make(known, groups, rng)
    parts = np.array_split(np.arange(len(known)), 2 * -(-len(known) // (2 * most)))
    tasks = (
        partial(make, known[rows], None if groups is None else groups[rows], own)
        for rows, own in zip(parts, rng.spawn(len(parts)), strict=True)
    )
    return np.concatenate(side_by_side(tasks))
