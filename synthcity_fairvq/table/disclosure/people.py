"""Who is behind each row: thresholds and holdouts count people."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import Indices, Mask

ENOUGH_HELD_OUT = 150
MOST_HELD_OUT = 4_000


def head_counts(codes: Indices, people: Indices, size: int = 0) -> Indices:
    """How many different people hold each code, for at least `size` codes. The rows may be any part of a table."""
    span = int(people.max(initial=0)) + 1
    return np.bincount(pd.unique(codes.astype(np.int64) * span + people) // span, minlength=size)


@dataclass(frozen=True)
class People:
    """Each row's person, numbered from 0, and the fewest people who must hold a value for it to be shown.

    Attributes:
        key: The columns that a person's rows share; none if each row is a person.
        basis: Whether that key was "inferred" from signs of people, or "assumed" to be safe. Empty if it was declared.
        others: The table's other kinds of people, such as these customers' drivers.
        facts: Of one of those, the columns that describe them, and in which they are the ones who are counted.
    """

    of_row: Indices
    min_count: int = 1
    key: tuple[Hashable, ...] = ()
    basis: str = ""
    others: tuple[People, ...] = ()
    facts: tuple[Hashable, ...] = ()

    def behind(self, name: Hashable) -> People:
        """Whom a column describes."""
        return next((other for other in self.others if name in other.facts), self)

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    @cached_property
    def _one_row_each(self) -> bool:
        return bool(np.bincount(self.of_row).max(initial=0) <= 1)

    def holding(self, codes: Indices, size: int = 0) -> Indices:
        """How many people hold each code. Rows with a negative code are left out."""
        held = codes >= 0
        if self._one_row_each:
            return np.bincount(codes[held], minlength=size)
        return head_counts(codes[held], self.of_row[held], size)

    def share(self, codes: Indices, size: int = 0) -> Mask:
        """Which codes enough people hold for them to be shown."""
        return self.holding(codes, size) >= self.min_count

    def shuffled(self, rng: np.random.Generator, first: Mask | None = None) -> Indices:
        """The place of each row's person in a random queue, which those with a `first` row lead.

        Every holdout and fold is cut from this, so that nobody is on two sides of one.
        """
        person = np.unique(self.of_row, return_inverse=True)[1]
        queue = rng.permutation(person.max() + 1)
        if first is not None:
            queue = queue[np.argsort(np.bincount(person, first)[queue] == 0, kind="stable")]
        return np.argsort(queue)[person]

    def folds(self, n_folds: int, rng: np.random.Generator, first: Mask | None = None) -> Indices:
        """Each row's fold. Those with a `first` row fill the folds from the lowest up."""
        place = self.shuffled(rng, first)
        return place * n_folds // (place.max() + 1)

    def hold_out(self, rng: np.random.Generator) -> Mask:
        """The rows by which training is judged."""
        # A tenth, or up to a fifth of a small table, whose holdout would otherwise be too few to judge by.
        place, wanted = self.shuffled(rng), max(self.count // 10, min(self.count // 5, ENOUGH_HELD_OUT))
        return place < max(1, min(wanted, (np.bincount(place).cumsum() <= MOST_HELD_OUT).sum()))
