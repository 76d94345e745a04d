"""Finding rows that repeat the same facts, which is how one person's rows show where no ID is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import Indices, Mask

MOST_PAIRS = 2_000
FEWEST_GROUPS = 10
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


def go_together(first: np.ndarray, second: np.ndarray, least: float) -> bool:
    """Whether the ranks of two numbers correlate at least that much."""
    with np.errstate(all="ignore"):
        return bool(abs(pd.Series(first).rank().corr(pd.Series(second).rank())) > least)


def _agreement(first: Indices, second: Indices) -> tuple[np.ndarray, Indices]:
    """For each column, how often pairs of rows agree where both are filled, and how many pairs are."""
    filled = (first >= 0) & (second >= 0)
    return ((first == second) & filled).sum(0) / filled.sum(0).clip(min=1), filled.sum(0)


def fixes(groups: Indices, codes: Indices, fewest: int) -> Mask:
    """Which columns of `codes` are the same within groups, beyond what chance gives. A blank contradicts nothing."""
    first, second = _neighbours(groups, 3)
    agreement, pairs = _agreement(codes[first], codes[second])
    fixed = (agreement >= FIXED) & (pairs >= max(fewest, len(first) / 4))
    everyone, repeated = np.unique(groups, return_index=True)[1], first[np.diff(groups[first], prepend=-1) > 0]
    for j in np.flatnonzero(fixed):
        # Rare values that repeated groups share with one another, as a block of zeros does, are no sign.
        chance = max(chance_of_agreeing(own[own >= 0]) for own in (codes[everyone, j], codes[repeated, j]))
        fixed[j] = chance ** pairs[j] < 1e-3 and chance < 0.95 and agreement[j] - chance >= FIXED * (1 - chance)
    return fixed


@dataclass(frozen=True)
class Repeats:
    """The groups of rows that share their values of the `key` columns.

    Attributes:
        codes: (rows, columns), the whole table, with -1 for a missing value. The rows are in random order.
    """

    codes: Indices
    key: tuple[int, ...]

    @property
    def where_filled(self) -> Repeats:
        filled = (self.codes[:, self.key] >= 0).any(1)
        return self if filled.all() or not filled.any() else Repeats(self.codes[filled], self.key)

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
        if (self.sizes > 1).sum() < min(FEWEST_GROUPS, len(self.sizes)):
            return []
        return [j for j in np.flatnonzero(fixes(self.groups, self.codes, FEWEST_GROUPS)).tolist() if j not in self.key]

    def agree_on(self, j: int, numbers: np.ndarray | None) -> bool:
        """Whether a column hardly varies within groups, however few they are. Its `numbers` may drift, as ages do."""
        first, second = (self.codes[rows, j] for rows in _neighbours(self.groups, 20))
        if _agreement(first, second)[0] >= FIXED:
            return True
        if numbers is None or not len(first):
            return False
        within, between = numbers[first] - numbers[second], np.diff(numbers[self.codes[:MOST_PAIRS, j]])
        return bool(pd.Series(within).abs().quantile(FIXED) <= pd.Series(between).abs().median() / 3)

    def independent(self, columns: Sequence[int]) -> list[int]:
        """`columns`, without those that another of them, or one column of the key, settles: a town's province."""
        each = self.codes[self.first_rows]
        left = sorted(columns, key=lambda j: chance_of_agreeing(each[:, j]))
        for parent in (*self.key, *left):
            if parent in left or (parent in self.key and parent not in columns):
                settled = fixes(groups_by(each[:, [parent]]), each[:, left], 5)
                left = [j for j, gone in zip(left, settled, strict=True) if j == parent or not gone]
        return left

    @property
    def agreement(self) -> float:
        """How often two rows of a group agree on what it fixes. It falls where strangers share the key by chance."""
        first, second = (self.codes[rows][:, self.fixed] for rows in _neighbours(self.groups, 3))
        return float(_agreement(first, second)[0].mean()) if self.fixed else 1.0

    @property
    def is_crossing(self) -> bool:
        """Whether the groups are most combinations of two columns, as of quantity and price or of country and year."""
        each = self.codes[self.first_rows][:, [*self.key, *self.fixed]]
        counts = np.array([len(np.unique(column)) for column in each.T], dtype=np.int64)
        return any(
            counts[a] * counts[b] <= 2 * len(each) and groups_by(each[:, [a, b]]).max() >= 0.9 * len(each)
            for a, b in combinations(np.argsort(counts)[:8], 2)
        )

    def follows_from(self, facts: Sequence[int]) -> bool:
        """Whether `facts` settle the key, as its terms do a total. Strangers would share such coarse facts."""
        each = self.codes[self.first_rows][:, facts]
        expected = np.prod([chance_of_agreeing(column) for column in each.T])
        is_testable = expected * len(each) * (len(each) - 1) / 2 >= FEWEST_GROUPS
        return bool(is_testable and chance_of_agreeing(groups_by(each)) <= expected / 10)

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
