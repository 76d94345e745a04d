"""Finding rows that repeat the same facts, which is how one person's rows show where no ID is given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import Indices, Mask

MOST_PAIRS = 2_000
FEWEST_GROUPS = 10
CROWD = 20
AS_VARIED = 0.94
FIXED = 0.8
"""Cohen's kappa between two rows of one group, above which the group is said to fix a column."""


def groups_by(codes: Indices) -> Indices:
    """A number for each combination of the (rows, columns) `codes`. A row in which all are missing is by itself."""
    hashes = np.zeros(len(codes), dtype=np.uint64)
    for column in codes.T:
        hashes = pd.util.hash_array(hashes) ^ column.astype(np.uint64)
    groups, empty = pd.factorize(hashes)[0], (codes < 0).all(1)
    return pd.factorize(np.where(empty, -np.cumsum(empty), groups))[0] if empty.any() else groups


def people_by(frame: pd.DataFrame) -> Indices:
    """A number for each combination of the values in `frame`, which has the columns of a key."""
    return groups_by(np.column_stack([pd.factorize(column)[0] for _, column in frame.items()]))


def _neighbours(groups: Indices, each: int) -> tuple[Indices, Indices]:
    """Pairs of rows that are in one group, with at most `each` from a group, so that a large one counts no more."""
    order = np.argsort(groups, kind="stable")
    ranked = groups[order]
    place = np.arange(len(ranked)) - np.searchsorted(ranked, ranked)
    second = np.flatnonzero((place > 0) & (place <= each))
    second = second[:: len(second) // MOST_PAIRS + 1]
    return order[second - 1], order[second]


def chance_of_agreeing(codes: Indices) -> float:
    """That two different rows have the same code."""
    counts = np.bincount(codes + 1)
    return float((counts * (counts - 1.0)).sum() / max(len(codes) * (len(codes) - 1), 1))


def _fixes(groups: Indices, codes: Indices, each: int, fewest: int) -> Mask:
    """Which columns of `codes` are the same within groups, beyond what chance gives."""
    first, second = _neighbours(groups, each)
    if len(first) < fewest:
        return np.zeros(codes.shape[1], dtype=bool)
    agreement = (codes[first] == codes[second]).mean(0)
    fixed = agreement >= FIXED
    everyone = np.unique(groups, return_index=True)[1]
    for j in np.flatnonzero(fixed):
        # Rare values that repeated groups share with one another, as a block of zeros does, are no sign.
        chance = max(
            chance_of_agreeing(codes[everyone, j]),
            chance_of_agreeing(codes[first[np.diff(groups[first], prepend=-1) > 0], j]),
        )
        fixed[j] = chance ** len(first) < 1e-3 and chance < 0.95 and agreement[j] - chance >= FIXED * (1 - chance)
    return fixed


@dataclass(frozen=True)
class Repeats:
    """The groups of rows that share their values of the `key` columns.

    Attributes:
        codes: (rows, columns), the whole table, with -1 for a missing value. The rows are in random order.
    """

    codes: Indices
    key: tuple[int, ...]

    @cached_property
    def groups(self) -> Indices:
        return groups_by(self.codes[:, self.key])

    @cached_property
    def sizes(self) -> Indices:
        return np.bincount(self.groups)

    @cached_property
    def first_rows(self) -> Indices:
        return np.unique(self.groups, return_index=True)[1]

    @cached_property
    def fixed(self) -> list[int]:
        """The other columns that are the same throughout a group."""
        if (self.sizes > 1).sum() < FEWEST_GROUPS:
            return []
        return [
            j for j in np.flatnonzero(_fixes(self.groups, self.codes, 3, FEWEST_GROUPS)).tolist() if j not in self.key
        ]

    def agree_on(self, j: int) -> bool:
        """Whether no group is seen to vary in a column, even if the groups are too few to show that they fix it."""
        first, second = _neighbours(self.groups, 200)
        return bool(len(first) and (self.codes[first, j] == self.codes[second, j]).mean() >= FIXED)

    def independent(self, columns: Sequence[int]) -> list[int]:
        """`columns`, without those that another of them, or one column of the key, settles: a town's province."""
        each = self.codes[self.first_rows]
        left = sorted(columns, key=lambda j: chance_of_agreeing(each[:, j]))
        for parent in (*self.key, *left):
            if parent in left or (parent in self.key and parent not in columns):
                settled = _fixes(groups_by(each[:, [parent]]), each[:, left], 3, 5)
                left = [j for j, gone in zip(left, settled, strict=True) if j == parent or not gone]
        return left

    @property
    def agreement(self) -> float:
        """How often two rows of a group agree on what it fixes. It falls where strangers share the key by chance."""
        first, second = _neighbours(self.groups, 3)
        return float((self.codes[first] == self.codes[second])[:, self.fixed].mean()) if self.fixed else 1.0

    @property
    def is_crossing(self) -> bool:
        """Whether the groups are most combinations of two columns, as of quantity and price or of country and year."""
        each = self.codes[self.first_rows][:, [*self.key, *self.fixed]]
        counts = np.array([len(np.unique(column)) for column in each.T])
        return any(
            counts[a] * counts[b] <= 2 * len(each) and groups_by(each[:, [a, b]]).max() >= 0.9 * len(each)
            for a, b in combinations(np.argsort(counts)[:8], 2)
        )

    @property
    def excess(self) -> float:
        """How many times more pairs of rows share the key than would if its columns were independent."""
        chance = np.prod([chance_of_agreeing(self.codes[:, j]) for j in self.independent(self.key)])
        return chance_of_agreeing(self.groups) / max(float(chance), 1e-300)

    @property
    def follow_popularity(self) -> bool:
        """Whether it is the common combinations that repeat, as by chance. People repeat whatever their values."""
        each = self.codes[self.first_rows][:, [*self.key, *self.fixed]] + 1
        popularity = sum(np.log(np.bincount(column)[column]) for column in each.T)
        rare, _, common = np.array_split(self.sizes[np.argsort(popularity, kind="stable")], 3)
        repeated, expected = (common > 1).sum(), (rare > 1).sum() + 1
        return bool(
            expected < 3 or repeated > 2 * expected + 3 * np.sqrt(expected) or np.median(common) > 4 * np.median(rare)
        )

    @property
    def are_of_one_kind(self) -> bool:
        """Whether the groups that repeat are less varied than the rest, as the children in a census are."""
        each = self.codes[self.first_rows][:, self.key]
        repeated, everyone = (
            -np.log([max(chance_of_agreeing(column), 1 / (self.sizes > 1).sum()) for column in rows.T]).sum()
            for rows in (each[self.sizes > 1], each)
        )
        return bool(repeated < AS_VARIED * everyone)

    def lone_crowds(self, min_count: int, ends: Indices) -> Iterator[list[tuple[int, int]]]:
        """The (column, code) facts of each large group that chance cannot explain: one person, many times.

        Args:
            ends: (2, columns), the codes of each number's floor and ceiling, which many strangers may have.
        """
        each = self.codes[self.first_rows[:MOST_PAIRS]]
        # A column's dominant value, such as a zero, is what blocks of natural duplicates are made of.
        counts = [np.bincount(column + 1) for column in each.T]
        dominant = np.array([held.argmax() - 1 if 4 * held.max() > len(each) else -1 for held in counts])
        namesakes = np.array([chance_of_agreeing(column) for column in each.T]) * len(self.sizes)
        largest = np.argsort(-self.sizes, kind="stable")[:FEWEST_GROUPS]
        for group in largest[self.sizes[largest] >= max(min_count, 5)]:
            inside, size = self.groups == group, self.sizes[group]
            some = self.codes[np.flatnonzero(inside)[:200]]
            middle = np.median(some, axis=0).astype(np.int64)
            facts = np.flatnonzero(((some == middle).mean(0) >= 0.9) & (middle >= 0))
            inner = (middle != ends).all(0)[facts]
            telling = inner & (middle != dominant)[facts]
            if telling.sum() < 3:
                continue
            others = (self.codes[:, facts] == middle[facts])[~inside]
            # A value that only this group has may follow from its others. It is evidence only in a column whose values
            # are all rare, and all nearly distinct columns count as one, since a fee settles its tax and its total.
            shared = others.sum(0) >= min_count
            rare = namesakes[facts][~shared & inner]
            n_rare = (1 + int(((rare > 0.3) & (rare < 2 * min_count)).sum())) * bool((rare <= 0.3).any())
            # A small crowd does harm only by lifting such a value over the threshold.
            if (size >= CROWD or not shared.all()) and _is_isolated(others[:, shared], telling[shared], size, n_rare):
                yield list(zip(facts.tolist(), middle[facts].tolist(), strict=True))


def _is_isolated(has: Mask, telling: Mask, size: int, n_rare: int) -> bool:
    """Whether `size` rows with some facts are far too many, given which of them the other rows have: (rows, facts).

    A combination that is common by chance has many rows that differ from it in one cell, or is made of values that
    go together. So each `telling` fact counts only as far as no commoner one predicts it, and not at all if one does
    so a quarter of the time. The rows also share `n_rare` facts that hardly any other row has.
    """
    near = ((~has).sum(1) <= 1).sum()
    has = has[:, telling]
    has = has[:, np.argsort(-has.sum(0), kind="stable")].astype(np.float32)
    both = has.T @ has
    predicted = np.triu(both / np.diagonal(both)[:, None], 1).max(0, initial=0)
    if size >= CROWD and n_rare and n_rare + (predicted < 0.25).sum() >= 3:
        return True
    if telling.sum() < 2 or size < 4 * (near + 1):
        return False
    expected = np.log(len(has)) + np.log(np.maximum(predicted, has.mean(0)))[predicted < 0.25].sum()
    # The facts were picked because the rows share them, which gives each column a free throw.
    return bool(expected < np.log(size / 50) and size * (np.log(size) - expected - 1) > 20 + 2 * has.shape[1])
