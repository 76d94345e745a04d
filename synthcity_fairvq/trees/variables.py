"""Aspects as the trees read them: each row is in one of a variable's states, and all else is looked up from that."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices, Quantiles
from synthcity_fairvq.trees.aspects import Aspect

MANY_LABELS, MOST_LABELS = 8, 40
COARSE_BINS, FINE_BINS = 8, 16


@stored("Variable")
@dataclass(frozen=True)
class Variable:
    """A state is a label, or one of a number's bins of `min_count` people or more. The last is the missing value.

    Attributes:
        edges: Where each state but the first and the last begins.
        shares: Of the source's rows, in each state.
    """

    aspect: Aspect
    edges: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, aspect: Aspect, own: np.ndarray, step: float, people: Indices, min_count: int) -> Variable:
        filled = ~np.isnan(own)
        if aspect.n_labels or not filled.any():
            edges = np.arange(1, aspect.n_labels) - 0.5
        else:
            edges = Quantiles.fit(own[filled], step, min_count, people[filled]).low[1:]
        states = cls(aspect, edges, np.zeros(0)).states(own)
        return cls(aspect, edges, (np.bincount(states, minlength=len(edges) + 2) / len(own)).astype(np.float32))

    @property
    def is_number(self) -> bool:
        return not self.aspect.n_labels

    def states(self, own: np.ndarray) -> Indices:
        missing = np.isnan(own)
        if self.is_number:
            return np.where(missing, len(self.edges) + 1, np.searchsorted(self.edges, own, side="right"))
        return np.where(missing, len(self.edges) + 1, own.clip(0, len(self.edges))).astype(np.int64)

    @property
    def _ranks(self) -> np.ndarray:
        filled = self.shares[:-1].astype(float)
        return (np.cumsum(filled) - filled / 2) / max(filled.sum(), 1e-12)

    @cached_property
    def scores(self) -> np.ndarray:
        """Each state's normal score; 0 for the missing value."""
        return np.append(ndtri(self._ranks.clip(1e-4, 1 - 1e-4)), 0)

    @cached_property
    def coarse(self) -> Indices:
        """The few classes by which relations are found."""
        return self.classes(COARSE_BINS)

    def classes(self, n_bins: int) -> Indices:
        """Each state's class, among about `n_bins` of a number, or among the commonest labels of a category."""
        if not self.is_number:
            keys = np.argsort(np.argsort(-self.shares, kind="stable")).clip(max=MOST_LABELS * n_bins // COARSE_BINS)
        elif len(self.shares) <= n_bins + 1:
            keys = np.arange(len(self.shares))
        else:
            keys = np.append(np.floor(self._ranks * n_bins), n_bins)
        used = np.unique(keys[self.shares > 0])
        return np.searchsorted(used, keys).clip(max=len(used) - 1)


@dataclass
class Reading:
    """The states of rows that are being changed, each read when it is first needed."""

    variables: tuple[Variable, ...]
    cells: np.ndarray
    _states: dict[int, Indices] = field(default_factory=dict)
    _readers: dict[int, list[int]] = field(default_factory=dict)

    def __getitem__(self, v: int) -> Indices:
        if v not in self._states:
            self._states[v] = self.variables[v].states(self.variables[v].aspect.read(self.cells))
            for column in self.variables[v].aspect.reads:
                self._readers.setdefault(column, []).append(v)
        return self._states[v]

    def forget(self, changed: tuple[int, ...]) -> None:
        for column in changed:
            for v in self._readers.pop(column, ()):
                self._states.pop(v, None)
