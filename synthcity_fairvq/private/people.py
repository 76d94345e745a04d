"""A limit on one person's rows, which is what bounds their effect on every count."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.cells import Cells
from synthcity_fairvq.table import Indices, Mask, is_blank

SHARE = 0.02
CAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def people_of(ids: pd.Series) -> tuple[Indices, np.ndarray]:
    """Each row's person, and a hash of their ID. A row with no ID is a person by itself."""
    cells = Cells.of(ids)
    people = cells.by_row(np.where(is_blank(cells.values), -1, np.arange(len(cells.values))), -1)
    hashes = pd.util.hash_array(np.array([str(key) for key in cells.keys] + [""], dtype=object))[people]
    return np.where(people < 0, len(cells.values) + np.arange(len(ids)), people), hashes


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
