"""How a model's scores treat each group of real people, and the offsets that would even that out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.table import Indices, Mask, TrainingRows, head_counts

FEWEST_PEOPLE = 10  # with a given outcome in a group, for a rate among them to mean anything


def group_sizes(groups: Groups, rows: TrainingRows, among: Mask | slice = slice(None)) -> Indices:
    """(groups,) people."""
    return head_counts(groups.of(rows.values)[among], rows.people[among], len(groups.names))


@dataclass(frozen=True)
class SelectionRates:
    """The selection rates that a notion wants equal.

    Attributes:
        among: Masks of the real rows within which groups are compared: all rows for parity, those with the
            favourable outcome for equal opportunity, and both those with and those without for equalized odds.
        sizes: (masks, groups) people.
        central: Whether to cut scores at their median, as a continuous outcome has no cut-off of its own.
        softness: Scores this near the cut-off count in part, which steadies the rates of small groups.
    """

    group: Indices
    among: tuple[Mask, ...]
    sizes: np.ndarray
    central: bool = False
    softness: float = 0.15

    @property
    def measurable(self) -> Mask:
        return self.sizes >= FEWEST_PEOPLE

    def trust(self, scores: np.ndarray) -> np.ndarray:
        """(groups,) from 0 to 1: how far an offset found for (rows,) scores reflects the group, and not chance."""
        events = self._events(self._pooled(self._rates(self._margins(scores)))).max(axis=0)
        return events / (events + 8)

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        """Distance from the cut-off: even odds, unless that selects nearly all or none and so compares nothing."""
        low, middle, high = np.quantile(scores, [0.03, 0.5, 0.97])
        return (scores - middle) / (scores.std() or 1) if self.central else scores - np.clip(0, low, high)

    def _rates(self, margins: np.ndarray) -> np.ndarray:
        """(masks, groups)"""
        selected, n_groups = expit(margins / self.softness), self.sizes.shape[1]
        totals = [np.bincount(self.group[mask], selected[mask], n_groups) for mask in self.among]
        counts = [np.bincount(self.group[mask], minlength=n_groups) for mask in self.among]
        return np.divide(totals, np.maximum(counts, 1)) + 1e-9

    def _pooled(self, rates: np.ndarray) -> np.ndarray:
        return np.average(rates, axis=1, weights=self.sizes + 1e-9, keepdims=True)

    def ratio(self, scores: np.ndarray) -> float:
        """The lowest rate over the highest, from 0 to the ideal 1, for (rows,) scores.

        Each rate is first drawn towards the pooled one, by the share of a gap that chance could explain.
        """
        rates = self._rates(self._margins(scores))
        pooled = self._pooled(rates)
        trust = self._events(pooled) / (self._events(pooled) + 3)
        rates = pooled + trust * (rates - pooled)
        return float((rates.min(axis=1) / rates.max(axis=1)).min())

    def _events(self, pooled: np.ndarray) -> np.ndarray:
        """(masks, groups), how many people are expected to get the rarer decision."""
        return self.sizes * self.measurable * np.minimum(pooled, 1 - pooled).clip(min=0.01)

    def offsets(self, scores: np.ndarray) -> np.ndarray:
        """(groups,) additions to (rows,) scores that bring each group's rates to the pooled ones.

        One offset cannot set two rates, so for equalized odds it leaves them off by equal and opposite factors.
        """
        margins = self._margins(scores)
        pooled = self._pooled(self._rates(margins))
        offsets = np.zeros(self.sizes.shape[1])
        for step in 2.0 ** -np.arange(-1, 8):  # bisection
            gaps = np.log(self._rates(margins + offsets[self.group]) / pooled)
            offsets -= step * np.sign((gaps * self.measurable).sum(axis=0))
        return offsets
