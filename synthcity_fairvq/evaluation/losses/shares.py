"""The one test behind most losses: the share of rows with some property, real against synthetic."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, rel_entr

from synthcity_fairvq.table import Indices, Mask, People

ALPHA = 0.05 / 5
"""The chance of a false alarm in each of five families: columns, rules, relations, the outcome and slopes."""

SMALL_EFFECT = 0.2
"""Cohen's (1988) h for a small effect: 50% against 60%, or 5% against 10%."""

FEWEST_MOVED = 0.02
"""Near 0% and 100% that is less than a point, so a share must also move by this much."""


def critical(n_tests: float) -> float:
    """The standard errors that a difference must exceed, in a family of so many two-sided tests (Bonferroni)."""
    return float(-ndtri(ALPHA / 2 / max(n_tests, 1)))


class Shares(NamedTuple):
    """Real and synthetic shares, and the numbers of independent rows that they are worth. All have one shape."""

    real: np.ndarray
    synthetic: np.ndarray
    n_real: np.ndarray
    n_synthetic: np.ndarray

    def allowing(self, slack: np.ndarray | float) -> Shares:
        """With each real share moved towards the synthetic one by as much as suppression can explain."""
        return self._replace(real=self.real + np.clip(self.synthetic - self.real, -slack, slack))

    def take(self, at: Mask | Indices) -> Shares:
        return Shares(*(each[at] for each in self))

    @property
    def moved(self) -> np.ndarray:
        return np.abs(self.synthetic - self.real)

    @property
    def effect(self) -> np.ndarray:
        return cohens_h(self.real, self.synthetic)

    @property
    def matters(self) -> Mask:
        return (self.effect >= SMALL_EFFECT) & (self.moved >= FEWEST_MOVED)

    @property
    def z(self) -> np.ndarray:
        """The root of the G statistic, with Yates's correction so that a handful of rows proves nothing."""
        n, m = self.n_real.clip(min=1e-9), self.n_synthetic.clip(min=1e-9)
        pooled = (n * self.real + m * self.synthetic) / (n + m)
        gap = (self.moved - (1 / n + 1 / m) / 2).clip(min=0) * np.sign(self.real - self.synthetic)
        sides = ((n, (pooled + gap * m / (n + m)).clip(0, 1)), (m, (pooled - gap * n / (n + m)).clip(0, 1)))
        g = sum(2 * size * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled)) for size, share in sides)
        return np.sqrt(np.clip(g, 0, None))


def cohens_h(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return 2 * np.abs(np.arcsin(np.sqrt(first.clip(0, 1))) - np.arcsin(np.sqrt(second.clip(0, 1))))


@dataclass(frozen=True)
class Stack:
    """The real rows followed by the synthetic ones, and whose they are.

    Attributes:
        people: (rows,), numbered from 0, and with nobody in both tables.
        chooses: (rows,), a random half of the people. What is chosen by looking at them is tested on the others.
    """

    n_real: int
    people: Indices
    chooses: Mask
    min_count: int

    @property
    def sides(self) -> tuple[slice, slice]:
        return slice(self.n_real), slice(self.n_real, None)

    @cached_property
    def is_real(self) -> Mask:
        return np.arange(len(self.people)) < self.n_real

    @cached_property
    def everyone(self) -> Mask:
        return np.ones(len(self.people), dtype=bool)

    @cached_property
    def _owners(self) -> list[sparse.csr_array | None]:
        """(people, rows) of each table; None where each row is a person."""
        owners = [self.people[side] for side in self.sides]
        return [
            None if np.bincount(own).max() == 1 else sparse.csr_array((np.ones(len(own)), (own, np.arange(len(own)))))
            for own in owners
        ]

    def sizes(self, among: Mask) -> np.ndarray:
        """(2, ...): what the rows of each column of `among` are worth, if a person's were all alike (Kish, 1965)."""
        sizes = []
        for side, owners in zip(self.sides, self._owners, strict=True):
            rows = among[side].sum(0, dtype=float)
            sizes.append(rows if owners is None else rows**2 / ((owners @ among[side]) ** 2).sum(0).clip(min=1))
        return np.array(sizes)

    def shares(self, hits: Mask, among: Mask) -> Shares:
        """For `hits` of (rows, k), among the rows of `among`, which is (rows, k) or (rows, 1)."""
        real, made = ((hits[side] & among[side]).sum(0) / among[side].sum(0).clip(min=1) for side in self.sides)
        return Shares(*np.broadcast_arrays(real, made, *self.sizes(among)))

    def shown(self, hit: Mask, among: Mask) -> tuple[float, float, str]:
        """Both shares, to a point, and in words. One is 0 or 1 if fewer than `min_count` people lie on either side."""
        (real, first), (made, second) = (
            self._shown(hit[side][among[side]], self.people[side][among[side]], table)
            for side, table in zip(self.sides, ("real", "synthetic"), strict=True)
        )
        return real, made, f"in {first} and {second}"

    def _shown(self, hit: Mask, people: Indices, table: str) -> tuple[float, str]:
        lacking, having = People(people).holding(hit.astype(np.int64), 2)
        share = float(hit.sum() / max(len(hit), 1))
        if min(lacking, having) >= self.min_count:
            share = round(float(np.clip(share, 0.01, 0.99)), 2)
            return share, f"{share:.0%} of {table} rows"
        is_most, few = bool(having > lacking), f"fewer than {self.min_count} people"
        # By the most that so few people could be, so that the wording does not tell none from one.
        if max(abs(share - is_most), (self.min_count - 1) / max(lacking, having, 1)) < FEWEST_MOVED:
            return float(is_most), f"{'nearly all' if is_most else 'almost no'} {table} rows"
        return float(is_most), f"all {table} rows but those of {few}" if is_most else f"the {table} rows of {few}"
