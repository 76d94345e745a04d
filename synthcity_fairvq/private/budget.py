"""The three mechanisms through which anything about real rows becomes known, and the account that they draw on.

The noise and its cost are OpenDP's. It samples exactly, on integers, from a generator that cannot be seeded. Costs are
chosen as the fit goes, which zCDP allows if their sum has a limit that is fixed first (Whitehouse et al., 2023).
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from opendp import combinators, domains, measurements, measures, metrics, mod
from scipy.special import ndtri

from synthcity_fairvq.private.ledger import Step

# OpenDP rounds every cost up, so a plan that came to the very limit would pass it.
MARGIN = 1 - 1e-6


def _integers() -> Any:
    return domains.vector_domain(domains.atom_domain(T="i64"))


def _gaussian(scale: float) -> Any:
    return measurements.make_gaussian(_integers(), metrics.l2_distance(T="f64"), scale)


def rho_for(epsilon: float, delta: float) -> float:
    """The greatest zCDP cost that OpenDP converts to no more than (epsilon, delta)."""

    def converted(scale: float) -> Any:
        return combinators.make_fix_delta(combinators.make_zCDP_to_approxDP(_gaussian(scale)), delta)

    return float(_gaussian(mod.binary_search_param(converted, 1.0, (float(epsilon), delta), (1e-2, 1e7))).map(1.0))


class Budget:
    """Half of delta pays for the conversion from zCDP, and half for the chance that `frequent` shows a rare key.

    A query's `share` is of the whole budget. One person must move its input by no more than `cap`.

    Args:
        n_thresholds: The most calls of `frequent` that there can be.
        min_count: No key that fewer people hold is released, however large the budget.
    """

    def __init__(self, epsilon: float, delta: float, n_thresholds: int, min_count: int) -> None:
        mod.enable_features("contrib")
        self.cap, self._min_count = 1, min_count
        self._rho, self._delta = rho_for(epsilon, delta / 2), delta / 2
        self._delta_each = MARGIN * self._delta / n_thresholds
        self._spent: dict[str, list[tuple[float, float]]] = defaultdict(list)

    @property
    def left(self) -> float:
        return 1 - math.fsum(rho for costs in self._spent.values() for rho, _ in costs) / (MARGIN * self._rho)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(Step(name, len(costs), *map(math.fsum, zip(*costs))) for name, costs in self._spent.items())  # noqa: B905

    def sigma(self, share: float) -> float:
        """The standard deviation of the noise on a count."""
        return self.cap / math.sqrt(2 * MARGIN * self._rho * share)

    def clear(self, sigmas: float, share: float) -> float:
        """The noisy count above which a cell is taken to hold people, and enough of them to be shown."""
        return self._hidden + sigmas * self.sigma(share)

    def threshold(self, share: float) -> int:
        """About how many rows must hold a key for `frequent` to release it."""
        return self._hidden + self.cap + 1 + math.ceil(-ndtri(0.9 * self._delta_each / self.cap) * self.sigma(share))

    def counts(self, step: str, counts: np.ndarray, share: float) -> np.ndarray:
        """A table of counts, in which each row is in at most one cell, with discrete Gaussian noise."""
        mechanism = _gaussian(self.sigma(share))
        self._spend(step, mechanism.map(float(self.cap)))
        return np.array(mechanism(counts.astype(np.int64).ravel().tolist()), dtype=float).reshape(counts.shape)

    def frequent(self, step: str, counts: Mapping[str, int], share: float) -> dict[str, float]:
        """The keys whose noisy count passes a threshold, in order, with those counts. Each row has at most one key."""
        space = (
            domains.map_domain(domains.atom_domain(T="String"), domains.atom_domain(T="i64")),
            metrics.l02inf_distance(metrics.absolute_distance(T="f64")),
        )
        scale, threshold = self.sigma(share), self.threshold(share) - self._hidden
        # OpenDP 0.16 takes delta from the tail of the continuous Gaussian, which is thinner than that of its own noise.
        # One step further in it is thicker (Canonne, Kamath and Steinke, 2020), so that is the cost which is booked.
        booked, mechanism = (
            measurements.make_gaussian_threshold(*space, scale, at) for at in (threshold - 1, threshold)
        )
        self._spend(step, *booked.map((self.cap, float(self.cap), float(self.cap))))
        released = mechanism({key: int(count) - self._hidden for key, count in counts.items() if count > self._hidden})
        return {key: float(released[key] + self._hidden) for key in sorted(released)}

    def best(self, step: str, scores: np.ndarray, share: float, *, monotonic: bool) -> int:
        """The position of a high score, by noisy max. With `monotonic`, no score falls when a person is added."""
        metric, scale = metrics.linf_distance(T="i64", monotonic=monotonic), self.sigma(share) / (1 + monotonic)
        mechanism = measurements.make_noisy_max(_integers(), metric, measures.zero_concentrated_divergence(), scale)
        self._spend(step, mechanism.map(self.cap))
        return int(mechanism(scores.astype(np.int64).tolist()))

    @property
    def _hidden(self) -> int:
        """The most rows that fewer than `min_count` people can have."""
        return (self._min_count - 1) * self.cap

    def _spend(self, step: str, rho: float, delta: float = 0.0) -> None:
        self._spent[step].append((rho, delta))
        steps = self.steps
        if math.fsum(each.rho for each in steps) > self._rho or math.fsum(each.delta for each in steps) > self._delta:
            raise RuntimeError(f"The step {step!r} would overspend the privacy budget, so the fit was stopped.")
