"""The form in which a table travels between the table layer, the generators and the fairness step."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from synthcity_fairvq.io.models import stored

Values: TypeAlias = npt.NDArray[np.float64]
"""(rows, modelled columns). A cell is the index of a category's label, or a number; NaN is a missing value."""

Mask: TypeAlias = npt.NDArray[np.bool_]
Indices: TypeAlias = npt.NDArray[np.int64]

FEW_VALUES = 32
"""A column with no more distinct values than this is a list, each of whose values is treated by itself."""

MOST_CODES = 128
"""The most labels of one column that a network tells apart. Past it, the rarer ones are modelled in groups."""

SHORT_LIST = 12
"""A number with no more distinct values than this may stand for classes. With more, it is a quantity."""


@stored("Column")
@dataclass(frozen=True)
class Column:
    """One column of `Values`.

    Attributes:
        name: The user's name for it.
        labels: A category's labels as the user wrote them, without the missing value and without suppressed ones.
            None for a number, which includes dates and durations.
        step: The grid that a number lies on (1 for whole numbers, 0.01 for cents), or 0 for full precision.
    """

    name: Hashable
    labels: tuple[Any, ...] | None = None
    step: float = 0.0

    @property
    def is_category(self) -> bool:
        return self.labels is not None


@dataclass(frozen=True)
class Known:
    """Rows in which some cells are fixed. A fixed NaN asks for a missing value; the other cells mean nothing."""

    values: Values
    fixed: Mask

    @classmethod
    def nothing(cls, n_rows: int, n_columns: int) -> Known:
        return cls(np.full((n_rows, n_columns), np.nan), np.zeros((n_rows, n_columns), dtype=bool))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Indices | Mask) -> Known:
        return Known(self.values[rows], self.fixed[rows])


@dataclass(frozen=True)
class OtherKind:
    """The source's columns that name a second kind of person, and those that describe them."""

    key: tuple[Hashable, ...]
    facts: tuple[Hashable, ...]


@dataclass(frozen=True)
class TrainingRows:
    """All that a generator or the fairness step may see of the real table.

    Attributes:
        values: (rows, columns), with rare and extreme values already suppressed.
        people: (rows,), equal for the rows of one person. Holdouts and thresholds count these.
        held_out: (rows,), whole people set aside to judge when training should stop.
        min_count: A value that fewer people hold than this must not be kept in a model.
        key: The source's columns that a person's rows share; none if each row is a person.
        real: The rows that these were drawn to resemble, if they are a teacher's.
        others: The table's other kinds of people, such as its customers' drivers.
    """

    columns: tuple[Column, ...]
    values: Values
    people: Indices
    held_out: Mask
    min_count: int
    key: tuple[Hashable, ...] = ()
    real: TrainingRows | None = None
    others: tuple[OtherKind, ...] = ()

    @property
    def n_people(self) -> int:
        return len(np.unique(self.people))
