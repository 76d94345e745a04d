"""The real and synthetic rows on one scale, on which nothing tells a training row from a held-out one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics import Tables, fingerprints
from synthcity_fairvq.table import Indices, Mask, Values

MISSING = 2.0
"""Added to the quantiles of a missing number, which puts it beyond the reach of any other."""


@dataclass(frozen=True)
class Quantiles:
    """Each cell as the range of quantiles that its value takes up in its column.

    Attributes:
        low, high: (rows, columns).
        is_label: (columns,). The order of labels means nothing.
    """

    low: np.ndarray
    high: np.ndarray
    is_label: Mask

    @classmethod
    def of(cls, values: Values, is_label: Mask) -> Quantiles:
        low, high = np.empty((2, *values.shape), dtype=np.float32)
        for j, column in enumerate(values.T):
            _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
            edges, shift = np.append(0, counts.cumsum()) / len(column), MISSING * np.isnan(column)
            low[:, j], high[:, j] = edges[level] + shift, edges[level + 1] + shift
        return cls(low, high, is_label)

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: slice | Indices | Mask) -> Quantiles:
        return Quantiles(self.low[rows], self.high[rows], self.is_label)

    def columns(self, used: Mask) -> Quantiles:
        return Quantiles(self.low[:, used], self.high[:, used], self.is_label[used])

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class Records:
    """The training and held-out rows together, shuffled so that no tie favours either. A person's equal rows are one.

    Attributes:
        values: The `real` rows as `Tables` has them.
        people: (real rows,), numbered from 0.
        is_member: (people,), whether they were trained on.
    """

    real: Quantiles
    synthetic: Quantiles
    values: Values
    people: Indices
    is_member: Mask

    @classmethod
    def pool(cls, tables: Tables, rng: np.random.Generator) -> Records:
        people, is_member = pooled_people(tables)
        parts = [rows for rows in (tables.train, tables.holdout, tables.synthetic) if rows]
        values = np.vstack([rows.values for rows in parts])
        cells = values.copy()
        for j, name in enumerate(tables.table.sources):
            # Which labels share the code for rare ones was decided by the training rows alone, so part them again.
            if tables.categorical[j] and tables.table.sources.count(name) == 1 and all(name in p.frame for p in parts):
                pool = tables.table.field(name).pool
                code = tables.n_codes[j] - 1 if pool is None else pool
                labels = pd.concat([rows.frame[name].astype("string") for rows in parts])
                rare = np.isclose(values[:, j], code, rtol=0, equal_nan=True) & labels.notna().to_numpy()
                cells[rare, j] = tables.n_codes[j] + pd.factorize(labels[rare])[0]
        repeated = pd.DataFrame({"person": people, "row": fingerprints(cells[: len(people)])}).duplicated()
        kept = rng.permutation(np.flatnonzero(~repeated))
        made = len(people) + rng.permutation(len(tables.synthetic))
        quantiles = Quantiles.of(cells[np.append(kept, made)], tables.categorical)
        return cls(quantiles[: len(kept)], quantiles[len(kept) :], values[kept], people[kept], is_member)

    @cached_property
    def row_of(self) -> Indices:
        """(people,): one of each person's rows, at random."""
        return np.unique(self.people, return_index=True)[1]


def pooled_people(tables: Tables) -> tuple[Indices, Mask]:
    """The person behind each training row and then each held-out one, and which people were trained on."""
    people = pd.factorize(tables.train.people)[0]
    if tables.holdout is not None:
        people = np.append(people, tables.train.n_people + pd.factorize(tables.holdout.people)[0])
    return people, np.arange(people.max() + 1) < tables.train.n_people
