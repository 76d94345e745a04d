"""The generators' protected groups, with the rows that fit none of them kept apart."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synthcity_fairvq.evaluation.tables import Tables
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.fairness.groups import ANY
from synthcity_fairvq.table.values import Indices, Values


@dataclass(frozen=True)
class Cohorts:
    """`Groups` counts a row that fits no group with the largest, whose rate would then seem to speak for it."""

    groups: Groups
    names: tuple[str, ...]

    @classmethod
    def fit(cls, tables: Tables, protected: Sequence[Hashable], bins: Mapping[Hashable, Sequence[Any]]) -> Cohorts:
        groups = Groups.named(tables.table, tables.safe, protected, bins)
        cohorts = cls(groups, groups.names)
        everyone = [tables.train, tables.synthetic, *([tables.holdout.values] if tables.holdout else [])]
        if any((cohorts.of(rows) == len(groups.names)).any() for rows in everyone):
            return cls(groups, (*groups.names, "(rare or unknown values)"))
        return cohorts

    def of(self, rows: Values) -> Indices:
        groups = self.groups
        group = groups.of(rows)
        levels = np.column_stack([a.levels(rows[:, j]) for a, j in zip(groups.attributes, groups.columns, strict=True)])
        patterns = groups.patterns[group]
        return np.where(((levels == patterns) | (patterns == ANY)).all(axis=1), group, len(groups.patterns))
