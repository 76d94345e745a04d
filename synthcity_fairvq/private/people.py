"""A limit on one person's rows, which is what bounds their effect on every count."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.cells import is_missing, key_of
from synthcity_fairvq.table import Indices, Mask

SHARE = 0.02
CAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def people_of(ids: pd.Series) -> tuple[Indices, np.ndarray]:
    """Each row's person, by the first row with an equal ID, and a hash of that ID.

    A row with no ID is a person by itself.
    """
    found: dict[Hashable, int] = {}
    people, keys = np.arange(len(ids)), np.full(len(ids), "", dtype=object)
    cells = ids.astype(object).tolist()
    for row, cell in enumerate(cells):
        if not (is_missing(cell) or (isinstance(cell, str) and not cell.strip())):
            try:
                people[row] = found.setdefault(cell, row)
            except TypeError:  # a list
                people[row] = found.setdefault(key_of(cell), row)
    for first in found.values():
        keys[first] = str(key_of(cells[first]))
    return people, pd.util.hash_array(keys)[people]


def cap_people(ids: pd.Series, cap: int | None, budget: Budget) -> Mask:
    """The rows to read, after which `budget` knows the cap.

    They are chosen as if at random, but by a person's own ID alone, so that nobody changes which of another's are read.
    """
    people, hashes = people_of(ids)
    budget.cap = cap or _upper_quartile(np.unique(people, return_counts=True)[1], budget)
    turns = pd.Series(people).groupby(people).cumcount().to_numpy(np.uint64)
    return pd.Series(pd.util.hash_array(hashes + turns)).groupby(people).rank("first").to_numpy() <= budget.cap


def _upper_quartile(sizes: Indices, budget: Budget) -> int:
    """Noise grows with the cap, so a higher one would add more noise than rows."""
    over = np.array([(sizes > cap).sum() for cap in (0, *CAPS)])
    too_low, too_high = 4 * over[1:] - len(sizes), len(sizes) - 4 * over[:-1]  # a person moves each by at most 3
    return CAPS[budget.best("rows per person", -np.maximum(too_low, too_high) // 3, SHARE, monotonic=False)]
