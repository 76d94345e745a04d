"""Each leaf's real distribution beside a generator's, and the least change that turns one into the other."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices

LEVELS = (1 - np.cos(np.linspace(0, np.pi, 49))) / 2
"""The ranks at which a leaf's quantiles are kept: close together in the tails."""

MOST_GROUPS = 64
UNLIKELY = 1e-3
"""Added to both shares when they are compared, so that no chance of 0 is taken at its word."""


@stored("Shares")
@dataclass(frozen=True)
class Shares:
    """How often each code occurs in each leaf. Only the pairs that occur are kept.

    Attributes:
        keys: In order, each pair's leaf times `size`, plus its code.
        real, made: The pair's share of its leaf in the source, and in a generator's rows.
    """

    size: int
    keys: Indices
    real: np.ndarray
    made: np.ndarray

    @classmethod
    def fit(cls, keys: Indices, counts: np.ndarray, size: int) -> Shares:
        shares = counts / np.bincount(keys // size, counts)[keys // size]
        return cls(size, keys, shares, shares)

    @cached_property
    def leaves(self) -> Indices:
        return self.keys // self.size

    def of(self, leaves: Indices, codes: Indices) -> tuple[np.ndarray, np.ndarray]:
        """Each row's real share and its made one."""
        keys = leaves * self.size + codes
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        found = self.keys[at] == keys
        return self.real[at] * found, self.made[at] * found

    def beside(self, leaves: Indices, codes: Indices) -> Shares:
        """These real shares, with those of a generator's rows."""
        own = Shares.fit(*np.unique(leaves * self.size + codes, return_counts=True), self.size)
        keys = np.union1d(self.keys, own.keys)
        real, made = (each.of(*np.divmod(keys, self.size))[0] for each in (self, own))
        return Shares(self.size, keys, real, np.where(np.isin(keys // self.size, own.leaves), made, real))

    def reweighted(self, factors: np.ndarray) -> Shares:
        """With each code's real shares in proportion to its factor: a round of iterative proportional fitting."""
        real = self.real * factors[self.keys % self.size]
        return replace(self, real=real / np.bincount(self.leaves, real)[self.leaves])

    def discrepancy(self, n: np.ndarray) -> tuple[float, float]:
        """The Freeman-Tukey statistic and its degrees of freedom, for `n` rows in each leaf."""
        statistic = 4 * n[self.leaves] @ (np.sqrt(self.real) - np.sqrt(self.made)) ** 2
        return float(statistic), float((self.real > 0).sum() - len(n))

    def draw(self, leaves: Indices, rng: np.random.Generator, weights: np.ndarray | None = None) -> Indices:
        weights = self.real if weights is None else weights
        totals, ends = np.bincount(self.leaves, weights), np.searchsorted(self.leaves, leaves, side="right") - 1
        places = np.cumsum(totals)[leaves] - totals[leaves] * (1 - rng.uniform(1e-6, 1 - 1e-6, len(leaves)))
        return self.keys[np.searchsorted(np.cumsum(weights), places).clip(max=ends)] % self.size

    def couple(self, leaves: Indices, codes: Indices, rng: np.random.Generator) -> Indices:
        """Codes with the real shares, of which as few as possible are new: a maximal coupling."""
        real, made = self.of(leaves, codes)
        rows, codes = np.flatnonzero(rng.random(len(codes)) * made >= real), codes.copy()
        codes[rows] = self.draw(leaves[rows], rng, (self.real - self.made).clip(min=0) + 1e-4 * self.real)
        return codes


@stored("Residuals")
@dataclass(frozen=True)
class Residuals:
    """Normal scores as a linear function of some features, and what is left of them in each leaf.

    Attributes:
        quantiles: (leaves, LEVELS). They follow groups of `min_count` people or more, and no one person.
    """

    slopes: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(
        cls, left: np.ndarray, slopes: np.ndarray, leaves: Indices, weights: np.ndarray, n_leaves: int, min_count: int
    ) -> Residuals:
        """From what is `left` of each row's score. A leaf with too few people gets the quantiles of all."""
        order = np.lexsort((left, leaves))
        quantiles = np.tile(_quantiles(np.sort(left), weights[np.argsort(left)], min_count), (n_leaves, 1))
        for leaf, rows in enumerate(np.split(order, np.cumsum(np.bincount(leaves))[:-1])):
            if weights[rows].sum() >= min_count - 1e-9:
                quantiles[leaf] = _quantiles(left[rows], weights[rows], min_count)
        return cls(slopes, quantiles.astype(np.float32))

    def ranks(self, scores: np.ndarray, features: np.ndarray, leaves: Indices) -> np.ndarray:
        left, flat, first = scores - features @ self.slopes, self.quantiles.ravel(), leaves * len(LEVELS)
        at = np.zeros(len(leaves), dtype=np.int64)
        for stride in (32, 16, 8, 4, 2, 1):  # a binary search in each row's own leaf
            further = (at + stride).clip(max=len(LEVELS) - 2)
            at = np.where(flat[first + further] <= left, further, at)
        low, high = flat[first + at], flat[first + at + 1]
        return LEVELS[at] + ((left - low) / (high - low + 1e-9)).clip(0, 1) * np.diff(LEVELS)[at]

    def scores(self, ranks: np.ndarray, features: np.ndarray, leaves: Indices) -> np.ndarray:
        at = (np.searchsorted(LEVELS, ranks, side="right") - 1).clip(max=len(LEVELS) - 2)
        low, high = self.quantiles[leaves, at], self.quantiles[leaves, at + 1]
        return features @ self.slopes + low + (high - low) * (ranks - LEVELS[at]) / np.diff(LEVELS)[at]

    def log_density(self, scores: np.ndarray, features: np.ndarray, leaves: Indices) -> np.ndarray:
        """Roughly, by a Student's t with the leaf's middle and spread."""
        low, middle, high = self.quantiles[:, np.searchsorted(LEVELS, [0.14, 0.499, 0.84])].T
        spread = ((high - low) / 2 + 0.01)[leaves]
        return -np.log(spread) - 3 * np.log1p(((scores - features @ self.slopes - middle[leaves]) / spread) ** 2 / 5)


def _quantiles(ordered: np.ndarray, weights: np.ndarray, min_count: int) -> np.ndarray:
    """Even within each group of people. The outer groups reach as far as gives them their own means."""
    reached = np.cumsum(weights)
    n_groups = int(min(reached[-1] / (min_count + (weights.min() < 1)) + 1e-9, MOST_GROUPS))
    if n_groups < 2:
        return ordered.mean() + np.sqrt(12) * ordered.std() * (LEVELS - 0.5)
    cuts = np.searchsorted(reached, np.arange(1, n_groups) * reached[-1] / n_groups + 1e-9).clip(1, len(ordered) - 1)
    inner = (ordered[cuts - 1] + ordered[cuts]) / 2
    knots = np.r_[2 * ordered[: cuts[0]].mean() - inner[0], inner, 2 * ordered[cuts[-1] :].mean() - inner[-1]]
    return np.interp(LEVELS, np.r_[0, cuts / len(ordered), 1], knots)


def centred_within(values: np.ndarray, leaves: Indices, weights: np.ndarray) -> np.ndarray:
    """(rows, columns), less the means of each row's leaf."""
    totals = np.bincount(leaves, weights).clip(min=1e-12)
    return np.array([own - (np.bincount(leaves, own * weights) / totals)[leaves] for own in values.T]).T
