"""How many training people the synthetic rows must match before chance no longer explains it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

from scipy.stats import binom, hypergeom

LEVEL = 0.005
"""The chance of a false alarm in each of three tests (closest rows, outliers, rare values) against two controls."""

LEVEL_ALONE = 0.001
"""Likewise against real pairs alone, for the training people and for the held-out ones. That makes 3.6% in all."""


@dataclass(frozen=True)
class Count:
    """The training people who were matched, how many chance would give, and the fewest that are a sign."""

    found: int
    expected: float
    needed: int

    @property
    def is_sign(self) -> bool:
        return self.found >= self.needed


def against_holdout(found: int, control: int, n_members: int, n_others: int, level: float) -> Count:
    """Fisher's exact test: rows that copy nobody match a held-out person as readily as a training one."""
    needed = _fewest(lambda k: hypergeom.cdf(control, n_members + n_others, n_others, k + control) <= level, n_members)
    return Count(found, control * n_members / n_others, needed)


def against_pairs(found: int, control: int, n_members: int, share: float, level: float) -> Count:
    """The exact test of two Poisson rates: fresh rows match real people as often as real people match one another.

    Args:
        control: The matches between two real people, and between a synthetic row and a held-out person.
        share: Of all the pairs that could match, those of a synthetic row and a training person.
    """
    needed = _fewest(lambda k: binom.cdf(control, k + control, 1 - share) <= level, n_members)
    return Count(found, control * share / (1 - share), needed)


def share_of_pairs(n_synthetic: float, n_real: int, member_share: float) -> float:
    """The `share` of `against_pairs`, if so many rows and people are looked up. Two real people are one pair."""
    return member_share * n_synthetic / (n_synthetic + n_real / 2)


def _fewest(suffices: Callable[[int], bool], most: int) -> int:
    return 1 + bisect_left(range(1, most + 1), True, key=suffices)
