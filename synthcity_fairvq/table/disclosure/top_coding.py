"""Top- and bottom-coding: extreme numbers are replaced before anything else sees the table."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.rounding import between, roundest
from synthcity_fairvq.table.rows import FEW_VALUES, Indices, to_grid

Snap: TypeAlias = Callable[[np.ndarray], np.ndarray]

MOST_RARE_AMONG_CODES = 0.05
HEAVY = 0.03
"""A tail is heavy if folding it in would move the mean by this share of the mean distance from the median."""

DOMINANCE = 0.5
"""The most that one person may have of a tail whose mean is kept: the (1, 50) rule of statistical offices."""


def top_code(numbers: np.ndarray, people: People, step: float, snap: Snap) -> np.ndarray:
    """`numbers` without their extremes, so that the least and the greatest are common values or nobody's.

    In a short list of codes, every rare one goes to the nearest common one.

    Args:
        snap: Moves numbers to those that the column can hold, where `step` cannot say.
    """
    codes, distinct = pd.factorize(numbers)
    common = people.share(codes, len(distinct))
    rare_rows = np.append(~common, False)[codes]
    if not rare_rows.any():
        return numbers
    shared, coded = np.sort(distinct[common]), numbers
    if len(np.unique(people.of_row[rare_rows])) >= people.min_count or not len(shared):
        if len(np.unique(people.of_row[codes >= 0])) < 2 * people.min_count:
            return np.full(len(numbers), np.nan)
        coded = _code_tails(numbers, people, shared, step, snap)
        are_codes = len(distinct) <= FEW_VALUES and common.mean() >= 0.5
        if not (are_codes and rare_rows[codes >= 0].mean() <= MOST_RARE_AMONG_CODES):
            return coded
        codes, distinct = pd.factorize(coded)
        shared = np.sort(distinct[people.share(codes, len(distinct))])
    nearest = shared[np.searchsorted(shared[1:] / 2 + shared[:-1] / 2, coded)]
    return np.where(np.isnan(numbers), np.nan, nearest)


def _code_tails(numbers: np.ndarray, people: People, shared: np.ndarray, step: float, snap: Snap) -> np.ndarray:
    """Both tails are folded in. If that moves the mean, the one that is to blame takes its own mean instead."""
    upper, lower = (
        _Tail(numbers, people, shared, step, snap),
        _Tail(-numbers, people, -shared, step, lambda x: -snap(-x)),
    )
    above, below = upper.folded(), -lower.folded() + 0.0
    coded = np.where(above != numbers, above, below).clip(np.nanmin(below), max(np.nanmax(above), np.nanmin(below)))
    lost = np.nansum(numbers - coded)
    if abs(lost) > HEAVY * np.nansum(np.abs(numbers - np.nanmedian(numbers))):
        tail = upper if lost > 0 else lower
        if (mean := tail.mean()) is not None:
            coded[tail.rows] = np.sign(lost) * mean
    return coded


class _Tail:
    """The upper end of a column: the rows that reach the `min_count`-th highest person's greatest value."""

    def __init__(self, numbers: np.ndarray, people: People, shared: np.ndarray, step: float, snap: Snap) -> None:
        self.numbers, self.people, self.shared, self.step, self.snap = numbers, people, shared, step, snap
        self.order = np.argsort(-numbers)[: np.count_nonzero(~np.isnan(numbers))]
        self.ranked = numbers[self.order]
        self.peaks = self.ranked[~pd.Index(people.of_row[self.order]).duplicated()]  # each person's greatest
        kth = self.peaks[people.min_count - 1]
        self.rows = self.order[self.ranked >= kth]
        self.bound = _bound(np.unique(self.ranked[self.ranked <= kth])[::-1], shared, step, snap, people.min_count)

    def folded(self) -> np.ndarray:
        """Clipping would pile the tail up on the bound, so it is spread over as many ranks inside."""
        coded, bound, count = self.numbers.copy(), self.bound, int((self.ranked > self.bound).sum())
        inner = bound if bound in self.shared else min(self.ranked[min(2 * count, len(self.ranked) // 2)], bound)
        spread = to_grid(np.linspace(bound, inner, count, endpoint=False), self.step)
        coded[self.order[:count]] = self.snap(spread).clip(max=bound)
        return coded

    def mean(self) -> float | None:
        """A round number near the tail's mean that nobody holds, if there is one beyond the bound."""
        middle, owners = float(np.median(self.ranked)), self.people.of_row[self.rows]
        mean = middle + _tail_mean(self.numbers[self.rows] - middle, owners, self.peaks - middle, self.people.min_count)
        if mean - self.bound <= self.step / 2:
            return None
        near = max((mean - self.bound) / 20, self.step / 2)
        value = roundest(mean - near, mean + near, self.step)
        if value in self.ranked and value not in self.shared and near > 2 * self.step:
            value = between(value - near, value, self.step)
        return value if value > self.bound and self.snap(np.array([value]))[0] == value else None


def _bound(inwards: np.ndarray, shared: np.ndarray, step: float, snap: Snap, reach: int) -> float:
    """The first common value, or round number that nobody holds, among the distinct values from the outside in."""
    for value, following in pairwise([*inwards[: reach + 2], inwards[: reach + 2][-1]]):
        if value in shared:
            return float(value)
        if value - following > 1.5 * step:
            found = float(snap(np.array([between(following, value, step)]))[0])
            if following < found < value:
                return found
    return float(inwards[0])  # every point of the grid is held here, so this one says nothing of its holder


def _tail_mean(tail: np.ndarray, owners: Indices, peaks: np.ndarray, min_count: int) -> float:
    """The mean of the `tail`, without what would tell of a few people. All are distances above the median.

    Hill's estimate, from the people just below the tail, says how far out its values can plausibly lie.
    """
    below = peaks[min_count - 1 : 8 * min_count]
    below = below[below > 0]
    if len(below) < min_count:
        return float(tail.min())
    plausible = below[0] * (100 * min_count) ** np.log(below[:-1] / below[-1]).mean()
    tail = np.where(tail <= plausible, tail, below[0])
    sums = np.sort(np.bincount(pd.factorize(owners)[0], tail))
    rest = sums[:-1].sum()
    return float((rest + min(sums[-1], rest * DOMINANCE / (1 - DOMINANCE))) / len(tail))
