"""How rows are sorted into leaves, each of which holds `min_count` real people or more."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Indices
from synthcity_fairvq.trees.variables import Reading

Term: TypeAlias = tuple[int, float | np.ndarray]
"""A variable, and either a slope for its score or a number for each of its states."""


@stored("Feature")
@dataclass(frozen=True)
class Feature:
    """The sum of its terms, or their product."""

    terms: tuple[Term, ...]
    is_product: bool = False

    def __call__(self, reading: Reading) -> np.ndarray:
        tables = ((v, own if np.ndim(own) else own * reading.variables[v].scores) for v, own in self.terms)
        parts = [np.asarray(table, dtype=np.float32)[reading[v]] for v, table in tables]
        return parts[0] if len(parts) == 1 else np.prod(parts, axis=0) if self.is_product else sum(parts[1:], parts[0])

    @property
    def parents(self) -> set[int]:
        return {v for v, _ in self.terms}


@stored("Tree")
@dataclass(frozen=True)
class Tree:
    """A decision tree. A row goes to a node's second child if its feature is above the threshold.

    Attributes:
        tests: Each node's feature, or for a leaf, -1 less the leaf's number.
        children: (nodes, 2), each after its parent.
    """

    features: tuple[Feature, ...]
    tests: Indices
    thresholds: np.ndarray
    children: Indices

    def __post_init__(self) -> None:
        if (self.children <= np.arange(len(self.children))[:, None])[self.tests >= 0].any():
            raise ValueError("a tree has a loop")

    @classmethod
    def stump(cls) -> Tree:
        return cls((), np.array([-1]), np.zeros(1), np.zeros((1, 2), dtype=np.int64))

    @property
    def parents(self) -> set[int]:
        return {v for feature in self.features for v in feature.parents}

    def leaves(self, reading: Reading) -> Indices:
        values, leaves = [feature(reading) for feature in self.features], np.empty(len(reading.cells), dtype=np.int64)
        waiting = [(0, np.arange(len(leaves)))]
        while waiting:
            node, rows = waiting.pop()
            if self.tests[node] < 0:
                leaves[rows] = -1 - self.tests[node]
            elif len(rows):
                above = values[self.tests[node]][rows] > self.thresholds[node]
                waiting += zip(self.children[node], (rows[~above], rows[above]), strict=True)
        return leaves


@stored("Lookup")
@dataclass(frozen=True)
class Lookup:
    """A leaf for each state of one variable, as for each postcode: more than a pruned tree could afford."""

    parent: int
    of_state: Indices

    @property
    def parents(self) -> set[int]:
        return {self.parent}

    def leaves(self, reading: Reading) -> Indices:
        return self.of_state[reading[self.parent]]
