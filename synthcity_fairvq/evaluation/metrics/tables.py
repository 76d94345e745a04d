"""The training, synthetic and held-out rows in one numeric form, with the holdout checked for overlap."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.matches import fingerprints
from synthcity_fairvq.evaluation.metrics.overlap import overlaps, shared_people
from synthcity_fairvq.evaluation.metrics.unreadable import with_unreadable_emptied
from synthcity_fairvq.evaluation.metrics.withheld import mixed_columns
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.options import TableOptions, modelled_columns, select, settle_columns
from synthcity_fairvq.table import (
    Column,
    FittedColumn,
    Formula,
    Indices,
    Mask,
    People,
    Table,
    TrainingRows,
    Values,
    fit_table,
    people_by,
    read_rules,
)

FEWEST_ROWS = 20


def fences(low: Any, high: Any) -> tuple[Any, Any]:
    """A range's width beyond each of its ends. A number further out would by itself move a mean enough to be read."""
    return 2 * low - high, 2 * high - low


def _codes(cells: Indices) -> Indices:
    return pd.DataFrame(cells).groupby(list(range(cells.shape[1]))).ngroup().to_numpy()


@dataclass(frozen=True)
class Rows:
    """One table as the user has it and as numbers, and who each row belongs to."""

    frame: pd.DataFrame
    values: Values
    people: Indices

    @classmethod
    def read(cls, table: Table, key: Sequence[Hashable], frame: pd.DataFrame, argument: str) -> Rows:
        """Any error names the `argument` that `frame` came as. Without the `key` columns, each row is a person."""
        try:
            values = table.read(frame)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{argument}: {error}") from error
        if len(values) == 0:
            raise ValueError(f"{argument} has no rows.")
        has_key = key and set(key) <= set(frame)
        return cls(frame, values, people_by(frame[list(key)]) if has_key else np.arange(len(frame)))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Mask | Indices) -> Rows:
        return Rows(self.frame.iloc[rows], self.values[rows], pd.factorize(self.people[rows])[0])

    @cached_property
    def n_people(self) -> int:
        return len(np.unique(self.people))


@dataclass(frozen=True)
class Tables:
    """What every metric is computed from.

    Attributes:
        safe: The training rows without rare and extreme values: the only source of what a report displays.
        train, synthetic: The rows as they are, except that all rare or unknown labels of a column share one code.
        holdout: None if there is none or it cannot serve; `no_holdout` then says why.
        mixed: The columns that tell of `safe.others`. Many customers hold one driver's salary, so counting them
            protects nothing there: no cell of them may be quoted or drawn, and a fit is not meant to keep them.
        declared: The rules that the fit was told to keep, but for the `unread_rules`, which do not suit these columns.
    """

    table: Table
    safe: TrainingRows
    train: Rows
    synthetic: Rows
    holdout: Rows | None
    no_holdout: str
    mixed: tuple[Hashable, ...]
    declared: tuple[Formula, ...] = ()
    unread_rules: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        train: pd.DataFrame,
        synthetic: pd.DataFrame,
        holdout: pd.DataFrame | None,
        options: Mapping[str, Any],
        rng: np.random.Generator,
    ) -> Tables:
        """`options` are those of `evaluate`."""
        named = settle_columns(options, train.columns)
        of_table = select(TableOptions, options, {"rules": False})
        table, safe = fit_table(train, keep=modelled_columns(named), rng=rng, quiet=True, **of_table)
        synthetic = with_unreadable_emptied(table, synthetic)
        real, made = Rows(train, table.read(train), safe.people), Rows.read(table, safe.key, synthetic, "synthetic")
        mixed = mixed_columns(table, real.values, safe.values, safe.others)
        tables = cls(table, safe, real, made, None, "no holdout was given", mixed)
        if holdout is None:
            return tables
        if lacking := [name for name in safe.key if name not in holdout and name == named["entity"]]:
            raise ValueError(f"holdout lacks the entity column {lacking[0]!r}.")
        held = Rows.read(table, safe.key, holdout, "holdout")
        if len(holdout) < FEWEST_ROWS:
            return replace(tables, no_holdout=f"the holdout has fewer than {FEWEST_ROWS} rows")
        if reason := shared_people(train, holdout, safe.key, of_table):
            return replace(tables, no_holdout=reason)
        prints = [pd.Series(fingerprints(rows.values), rows.frame.index) for rows in (real, held)]
        if overlaps(prints[0], prints[1], safe.people):
            return replace(tables, no_holdout="the holdout overlaps the training rows")
        return replace(tables, holdout=held, no_holdout="")

    def with_rules(self, texts: Sequence[str]) -> Tables:
        """With the rules that were declared to the fit."""
        if not texts:
            return self
        cells, none = self.table.widen(self.train.values).T, np.zeros(len(self.train), dtype=bool)
        fitted = [FittedColumn(field, own, own, none) for field, own in zip(self.table.fields, cells, strict=True)]
        declared, unread = list[Formula](), []
        for text in texts:
            try:
                declared += read_rules([text], fitted)
            except ValueError:
                unread.append(text)
        mixed = list(self.mixed)
        for rule in declared:  # a total that no search would find is worked out again too
            names = [self.table.fields[j].name for j in rule.columns if self.table.fields[j].role == "number"]
            if rule.sign == "==" and 0 < len(set(names) & set(mixed)) == len(set(names) & set(self.facts)):
                mixed += [name for name in names if name in self.table.names and name not in mixed][:1]
        return replace(self, mixed=tuple(mixed), declared=tuple(declared), unread_rules=tuple(unread))

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    @property
    def why_untested(self) -> str:
        """Why models could not be tested on the holdout, where they could not."""
        return self.no_holdout or f"fewer than {FEWEST_ROWS} held-out rows have an outcome"

    @cached_property
    def n_codes(self) -> Indices:
        """How many codes each category has, the one for rare labels included; 0 for a number."""
        return np.array([0 if column.labels is None else len(column.labels) + 1 for column in self.columns], dtype=int)

    @property
    def categorical(self) -> Mask:
        return self.n_codes > 0

    @property
    def facts(self) -> list[Hashable]:
        """The `mixed` columns that are no totals."""
        return [name for other in self.safe.others for name in other.facts]

    @property
    def compared(self) -> Mask:
        """The columns by which fidelity is measured."""
        return self.without(*self.mixed)

    def shared(self, rows: Rows, cells: Indices, about: Sequence[Hashable]) -> Mask:
        """The `rows` whose `cells` enough people hold, of each kind that the columns `about` describe."""
        codes, kinds = _codes(cells), [rows.people]
        for other in self.safe.others:
            if not set(other.facts).isdisjoint(about) and other.key and set(other.key) <= set(rows.frame):
                keys = [pd.factorize(rows.frame[name])[0] for name in other.key]  # blanks may all be one person
                kinds.append(_codes(np.column_stack(keys)))
        return np.all([People(each, self.safe.min_count).share(codes)[codes] for each in kinds], axis=0)

    def groups(self, protected: Sequence[Hashable], bins: Mapping[Hashable, Sequence[Any]]) -> Groups:
        everyone = [rows.values for rows in (self.train, self.synthetic, self.holdout) if rows]
        return Groups.named(self.table, self.safe, protected, bins).with_rest(*everyone)

    def fenced(self, rows: Rows) -> Rows:
        """With numbers brought within the `fences` of what a report may show."""
        low, high = self._fences
        return replace(rows, values=np.where(rows.values < low, low, np.where(rows.values > high, high, rows.values)))

    @cached_property
    def _fences(self) -> tuple[np.ndarray, np.ndarray]:
        shown = pd.DataFrame(self.safe.values)
        return fences(*(ends.where(~self.categorical).to_numpy() for ends in (shown.min(), shown.max())))

    def without(self, *names: Hashable) -> Mask:
        return np.array([source not in names for source in self.table.sources], dtype=bool)
