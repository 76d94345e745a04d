"""The protected groups: every combination of protected values, with the small ones pooled."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import check
from synthcity_fairvq.fairness.attributes import Attribute
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import GroupShares
from synthcity_fairvq.table import Field, Indices, Table, TrainingRows, Values, head_counts

SMALLEST_GROUP = 30  # people; a rate among fewer is mostly noise
MOST_GROUPS = 64
ANY, REST = -1, -2
"""Levels that match every cell: for a pool of small groups, and for the rows that fit no group."""


def _patterns(levels: Indices, people: Indices, smallest: int) -> tuple[Indices, Indices]:
    """The level combinations that `smallest` people hold, and the rows left over.

    Rows of smaller combinations give up one attribute at a time, the one with most levels first, so that a small
    group of women is pooled with other women before it is pooled with anyone.
    """
    levels, left, found = levels.copy(), np.arange(len(levels)), []
    for attribute in np.argsort([-len(np.unique(column)) for column in levels.T], kind="stable"):
        keys = pd.DataFrame(levels[left]).groupby(list(range(levels.shape[1]))).ngroup().to_numpy()
        first = np.unique(keys, return_index=True)[1]
        large = head_counts(keys, people[left], len(first)) >= smallest
        found.append(levels[left[first[large]]])
        left = left[~large[keys]]
        levels[:, attribute] = ANY
    return np.concatenate(found), left


@stored("Groups")
@dataclass(frozen=True)
class Groups:
    """Sorts rows into groups, numbered from 0.

    Attributes:
        patterns: (groups, protected columns) levels, or ANY. A row belongs to the first pattern that it matches,
            and to the largest group if it matches none.
        real_shares: (groups,), of the training rows.
        notes: What users should be told of the binning and pooling.
    """

    columns: tuple[int, ...]
    attributes: tuple[Attribute, ...]
    patterns: np.ndarray
    real_shares: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def named(
        cls, table: Table, rows: TrainingRows, protected: Sequence[Hashable], bins: Mapping[Hashable, Sequence[Any]]
    ) -> Groups:
        """As `fit`, for columns and cut points in the user's words."""
        fields = {table.index(name): table.field(name) for name in protected}
        calendars = {index: field for index, field in fields.items() if field.scale and field.scale.unit != "number"}
        return cls.fit(rows, list(fields), {table.index(name): cuts for name, cuts in bins.items()}, calendars)

    @classmethod
    def fit(
        cls,
        rows: TrainingRows,
        protected: Sequence[int],
        bins: Mapping[int, Sequence[Any]] | None = None,
        calendars: Mapping[int, Field] | None = None,
    ) -> Groups:
        """Find the groups of the `protected` columns of `rows`.

        Args:
            bins: A number column's cut points. A value on a cut point belongs to the bin above it.
            calendars: The fields of dates and durations, whose cells would mean nothing to a reader.
        """
        columns, bins, calendars = tuple(dict.fromkeys(protected)), bins or {}, calendars or {}
        if not columns:
            return cls((), (), np.empty((1, 0), dtype=np.int64), np.ones(1))
        attributes = tuple(Attribute.fit(rows, index, bins.get(index), calendars.get(index)) for index in columns)
        levels = _levels(attributes, rows.values[:, columns])
        smallest = max(rows.min_count, min(SMALLEST_GROUP, rows.n_people // 10))
        patterns, left = _patterns(levels, rows.people, smallest)
        while len(patterns) >= MOST_GROUPS:
            smallest += smallest // 4 + 1
            patterns, left = _patterns(levels, rows.people, smallest)

        notes = [
            f"{attribute.name!r} is a number, so its groups are: {'; '.join(attribute.labels)}. bins= sets others."
            for index, attribute in zip(columns, attributes, strict=True)
            if attribute.binned and index not in bins
        ]
        if len(np.unique(rows.people[left])) >= rows.min_count or not len(patterns):
            alike = (levels[left] == levels[left[0]]).all() and len(patterns) > 0
            patterns = np.vstack([patterns, levels[left[0]] if alike else np.full(len(columns), ANY)])
        elif len(left):
            notes.append(
                f"Fewer than {rows.min_count} people fit no protected group. They are counted with the largest one, "
                "and nothing is promised of how they are treated."
            )
        if pools := [_name(attributes, pattern) for pattern in patterns if ANY in pattern]:
            notes.append(
                f"Protected groups of fewer than {smallest} people are pooled as: {'; '.join(pools)}. "
                "Fairness applies to each pool as a whole."
            )
        matched = _match(patterns, levels)
        sizes = np.bincount(matched[matched >= 0], minlength=len(patterns))
        sizes[sizes.argmax()] += (matched < 0).sum()
        return cls(columns, attributes, patterns, sizes / sizes.sum(), tuple(notes))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(_name(self.attributes, pattern) for pattern in self.patterns)

    def of(self, values: Values) -> Indices:
        """The group of each row, whatever its protected cells hold."""
        matched = _match(self.patterns, _levels(self.attributes, values[:, self.columns]))
        return np.where(matched < 0, self.real_shares.argmax(), matched)

    def with_rest(self, *tables: Values) -> Groups:
        """With one more group, if a row of `tables` fits none: the largest group's rate must not speak for that row."""
        if all((_match(self.patterns, _levels(self.attributes, rows[:, self.columns])) >= 0).all() for rows in tables):
            return self
        patterns = np.vstack([self.patterns, np.full(len(self.columns), REST)])
        return replace(self, patterns=patterns, real_shares=np.append(self.real_shares, 0))

    def weighed(self, values: Values, weights: np.ndarray) -> Groups:
        """With the real shares of a population, in which each row of `values` stands for `weights` rows."""
        sizes = np.bincount(self.of(values), weights, len(self.names))
        return replace(self, real_shares=sizes / sizes.sum())

    def shares(self, spec: GroupShares | None) -> np.ndarray:
        """(groups,) shares that sum to 1, for "real", "uniform", or weights by label or by group name.

        Several protected columns take tuples of labels. None is the missing value. An unnamed group gets no rows.
        """
        if not isinstance(spec, Mapping):
            check("group_shares", spec, GroupShares | None)
            return np.full(len(self.patterns), 1 / len(self.patterns)) if spec == "uniform" else self.real_shares
        weights = np.zeros(len(self.patterns))
        for key, weight in spec.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise ValueError(f"group_shares[{key!r}] must be a number of 0 or more; got {weight!r}.")
            weights[self._find(key)] += float(weight)
        if not weights.any():
            raise ValueError("group_shares must give some group a share above 0.")
        return weights / weights.sum()

    def _find(self, key: Any) -> int:
        if not self.columns:
            raise ValueError("group_shares names groups, but the model was fitted with no protected column.")
        if isinstance(key, str) and key in self.names:
            return self.names.index(key)
        labels = key if isinstance(key, tuple) else (key,)
        if len(labels) == len(self.columns):
            levels = [
                attribute.missing
                if pd.isna(label)
                else attribute.labels.index(label)
                if label in attribute.labels
                else None
                for attribute, label in zip(self.attributes, labels, strict=True)
            ]
            if levels in self.patterns.tolist():
                return int(self.patterns.tolist().index(levels))
        raise ValueError(f"group_shares names {key!r}, which is not a group of its own. The groups are {self.names}.")


def _levels(attributes: Sequence[Attribute], cells: Values) -> Indices:
    levels = [attribute.levels(column) for attribute, column in zip(attributes, cells.T, strict=True)]
    return np.array(levels, dtype=np.int64).reshape(cells.T.shape).T


def _match(patterns: Indices, levels: Indices) -> Indices:
    """The first pattern that each row fits, or -1."""
    matched = np.full(len(levels), -1)
    for group, pattern in reversed(list(enumerate(patterns))):
        matched[(levels == pattern)[:, pattern >= 0].all(axis=1)] = group
    return matched


def _name(attributes: Sequence[Attribute], pattern: Indices) -> str:
    if REST in pattern:
        return "(rare or unknown values)"
    parts = [attribute.describe(level) for attribute, level in zip(attributes, pattern, strict=True)]
    return ", ".join(parts) or "everyone"
