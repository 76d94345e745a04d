"""The source's cells, as the searches for rules read them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure import SMALLEST_SPIKE, FittedColumn, People, find_spikes
from synthcity_fairvq.table.rows import FEW_VALUES, Indices
from synthcity_fairvq.table.types import Field

FEWEST_PEOPLE = 50
SAMPLE_ROWS = 4_000


@dataclass(frozen=True)
class Source:
    """Candidates are screened on the rows of `sample`, in which most fail at once, and then checked on all rows."""

    columns: Sequence[FittedColumn]
    people: People
    sample: Indices
    zero_is_blank: tuple[int, ...] = ()

    @classmethod
    def of(cls, columns: Sequence[FittedColumn], people: People, rng: np.random.Generator) -> Source:
        return cls(columns, people, rng.permutation(len(people.of_row))[:SAMPLE_ROWS])

    @cached_property
    def varying(self) -> list[int]:
        """The columns that can take part in a rule."""
        if self.people.count < FEWEST_PEOPLE:
            return []
        return [j for j, f in enumerate(self.fields) if f.low < f.high or (f.low == f.high and f.has_missing)]

    @cached_property
    def numbers(self) -> list[int]:
        return [j for j in self.varying if (f := self.columns[j].field).scale is not None and f.low < f.high]

    @cached_property
    def states(self) -> dict[int, Indices]:
        """Each cell's rank among its column's distinct values, with the missing value last."""
        own = [each.cells if each.is_mixed else each.raw for each in self.columns]
        filled = {j: np.nan_to_num(own[j], nan=np.inf) for j in self.varying}
        return {j: pd.factorize(cells, sort=True)[0] for j, cells in filled.items()}

    @cached_property
    def fields(self) -> list[Field]:
        return [each.field for each in self.columns]

    @cached_property
    def raw(self) -> list[np.ndarray]:
        return [each.raw for each in self.columns]

    @cached_property
    def sampled_raw(self) -> list[np.ndarray]:
        return [cells[self.sample] for cells in self.raw]

    @cached_property
    def sampled_plain(self) -> list[np.ndarray]:
        """Without the placeholders, such as -999, that would outweigh a column's other numbers: spikes at its ends."""
        plain, people = list(self.sampled_raw), self.people.of_row[self.sample]
        for j in (j for j in self.numbers if len(np.unique(plain[j])) > FEW_VALUES):
            ends = np.setdiff1d([np.nanmin(plain[j]), np.nanmax(plain[j])], [0])
            if np.isin(plain[j], ends).sum() >= SMALLEST_SPIKE:
                spikes = np.intersect1d(ends, find_spikes(plain[j], people, self.people.min_count))
                plain[j] = np.where(np.isin(plain[j], spikes), np.nan, plain[j])
        for j in self.zero_is_blank:
            plain[j] = np.where(plain[j] == 0, np.nan, plain[j])
        return plain

    def sampled(self, columns: Sequence[int]) -> np.ndarray:
        """(sample rows, columns)."""
        return np.column_stack([self.sampled_raw[j] for j in columns])
