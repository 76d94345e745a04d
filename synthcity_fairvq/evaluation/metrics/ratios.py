"""Demographic parity and equalized odds ratios, as Fairlearn defines them, with intervals.

They are computed from counts, so thousands of resamples take milliseconds. Unlike Fairlearn's, they leave out
a group that is too small to measure, and have no value for a model that gives everyone the same decision.
"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import Protocol

import numpy as np

from synthcity_fairvq.table import Indices, Mask

RESAMPLES = 4_000
_TAIL = 0.025
Z_95 = -NormalDist().inv_cdf(_TAIL)
FEWEST_OF_EACH_OUTCOME = 5


def smallest_group(n_rows: int) -> int:
    """The fewest rows that a group needs, out of `n_rows` scored ones, to enter a ratio."""
    return max(20, min(100, n_rows // 20))


class Estimates(Protocol):
    """A share for each group, and how uncertain they are."""

    @property
    def shares(self) -> np.ndarray: ...

    def resample(self, rng: np.random.Generator) -> np.ndarray: ...


@dataclass(frozen=True)
class Rates:
    """One rate for each group: `hits` out of `totals`, where `repeats` rows are worth one independent person."""

    hits: Indices
    totals: Indices
    repeats: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.hits / self.totals

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        """(resamples, groups) by the Bayesian bootstrap.

        Jeffreys' half counts keep a rate of 0 or 1 from looking certain. A person's rows count as one.
        """
        hits, misses = self.hits / self.repeats, (self.totals - self.hits) / self.repeats
        return rng.beta(hits + 0.5, misses + 0.5, size=(RESAMPLES, len(hits)))


@dataclass(frozen=True)
class Ratio:
    """The lowest group's rate over the highest group's, for the least equal of some kinds of rate."""

    rates: tuple[Estimates, ...]

    @property
    def value(self) -> float | None:
        shares = [rates.shares for rates in self.rates]
        return min((float(share.min() / share.max()) for share in shares), default=None)

    def interval(self, rng: np.random.Generator) -> tuple[float | None, float | None]:
        """A 95% interval."""
        if (value := self.value) is None:
            return None, None
        draws = [rates.resample(rng) for rates in self.rates]
        low = np.quantile(np.min([d.min(axis=1) / d.max(axis=1) for d in draws], axis=0), _TAIL)
        # Noise alone drags a lowest-over-highest ratio down, so its upper percentile would convict a fair model
        # of many groups. Bound every pair of groups at once instead, and take the lowest bound.
        logs = [np.log(d) for d in draws]
        z = -NormalDist().inv_cdf(_TAIL / sum(d.shape[1] * (d.shape[1] - 1) / 2 for d in draws))
        high = min(
            (np.subtract.outer(mean, mean) + z * np.sqrt(abs(np.add.outer(c.diagonal(), c.diagonal()) - 2 * c))).min()
            for mean, c in ((log.mean(axis=0), np.cov(log.T)) for log in logs)
        )
        return min(float(low), value), max(min(float(np.exp(high)), 1.0), value)


@dataclass(frozen=True)
class Decisions:
    """How many rows of each group had each true outcome and got each decision: (groups, truth, decision).

    Attributes:
        repeats: (groups,), Kish's design effect if each person's rows were all alike.
    """

    counts: Indices
    repeats: np.ndarray

    @classmethod
    def count(
        cls, group: Indices, truth: Mask, decision: Mask, n_groups: int, people: Indices | None = None
    ) -> Decisions:
        counts = np.bincount(4 * group + 2 * truth + decision, minlength=4 * n_groups).reshape(n_groups, 2, 2)
        own = None if people is None else np.bincount(people)[people]
        return cls(counts, (np.bincount(group, own, n_groups) / counts.sum(axis=(1, 2)).clip(1)).clip(1))

    @property
    def sizes(self) -> Indices:
        return self.counts.sum(axis=(1, 2))

    @property
    def measured(self) -> Mask:
        """The groups that enter the parity ratio."""
        return self.sizes >= smallest_group(int(self.sizes.sum()))

    @property
    def has_odds(self) -> Mask:
        """The groups that enter the odds ratio: an error rate needs rows of both true outcomes."""
        return self.measured & (self.counts.sum(axis=2).min(axis=1) >= FEWEST_OF_EACH_OUTCOME)

    @property
    def parity(self) -> Ratio:
        return _ratio(self.counts[self.measured].sum(axis=1, keepdims=True), self.repeats[self.measured])

    @property
    def odds(self) -> Ratio:
        return _ratio(self.counts[self.has_odds], self.repeats[self.has_odds])


def _ratio(counts: Indices, repeats: np.ndarray) -> Ratio:
    """Compare groups on each kind of rate in `counts`: (groups, kinds, decision)."""
    if len(counts) < 2 or not counts.sum(axis=(0, 1)).all():
        return Ratio(())
    return Ratio(
        tuple(Rates(kind[:, 1], kind.sum(axis=1), repeats) for kind in counts.swapaxes(0, 1) if kind[:, 1].any())
    )
