"""Who is behind each row: thresholds and holdouts count people."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.table.values import Indices, Mask

MIN_COUNT = 5
ENOUGH_HELD_OUT = 150
MOST_HELD_OUT = 4_000
TINY_TABLE = 400
"""With fewer people than this, a holdout is too small to show whether a model has memorised them."""


def head_counts(codes: Indices, people: Indices, size: int = 0) -> Indices:
    """How many different people hold each code, for at least `size` codes. The rows may be any part of a table."""
    span = int(people.max(initial=0)) + 1
    return np.bincount(pd.unique(codes.astype(np.int64) * span + people) // span, minlength=size)


@dataclass(frozen=True)
class People:
    """Each row's person, numbered from 0, and the fewest people who must hold a value for it to be shown."""

    of_row: Indices
    min_count: int

    @classmethod
    def named_by(cls, ids: pd.Series, min_count: int) -> People:
        """A row without an ID is a person by itself."""
        codes = pd.factorize(ids)[0]
        return cls(np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes), min_count)

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def holding(self, codes: Indices, size: int = 0) -> Indices:
        """How many people hold each code. Rows with a negative code are left out."""
        held = codes >= 0
        if self.count == len(codes):
            return np.bincount(codes[held], minlength=size)
        return head_counts(codes[held], self.of_row[held], size)

    def hold_out(self, rng: np.random.Generator) -> Mask:
        # A tenth, or up to a fifth of a small table, whose holdout would otherwise be too few to judge by.
        order = rng.permutation(self.count)[: max(1, self.count // 10, min(self.count // 5, ENOUGH_HELD_OUT))]
        within = np.cumsum(np.bincount(self.of_row)[order]) <= MOST_HELD_OUT
        return np.isin(self.of_row, order[: max(1, within.sum())])
