"""Conditions that rows must meet, such as `("age", ">=", 65)`, on the values that users see."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import check_choice
from synthcity_fairvq.table import Mask, Table

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPERATORS = ("==", "!=", "in", "not in", *_COMPARISONS)


@dataclass(frozen=True)
class Condition:
    """A missing cell meets no comparison, and equals only a missing value."""

    column: Hashable
    operator: str
    value: Any

    def __post_init__(self) -> None:
        check_choice("A condition's operator", self.operator, OPERATORS)
        if self.operator in ("in", "not in") and not pd.api.types.is_list_like(self.value):
            raise ValueError(f"The condition {self} needs a list of values.")
        if self.operator not in ("in", "not in") and not isinstance(self.value, Hashable):
            raise ValueError(f"The condition {self} needs one value. For several, use 'in' or 'not in'.")

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value!r}"

    @property
    def listed(self) -> list[Any]:
        """The values that it names exactly."""
        if self.operator in _COMPARISONS:
            return []
        return list(self.value) if self.operator in ("in", "not in") else [self.value]

    @property
    def suits_surrogates(self) -> bool:
        """Whether it sets the cell, or asks only about missing values. Surrogates are made after the test."""
        return self.operator == "==" or (self.operator not in _COMPARISONS and all(map(pd.isna, self.listed)))

    def holds(self, rows: pd.DataFrame, table: Table) -> Mask:
        cells = rows[self.column]
        if self.operator not in _COMPARISONS:
            found, listed = (_keys(table.cells(self.column, each)) for each in (cells, pd.Series(self.listed)))
            return found.isin(listed) == (self.operator in ("==", "in"))
        if table.is_quantity(self.column):  # compared by size, even where it is written as text
            excess = table.excess(self.column, cells, self.value, upper=self.operator in ("<", "<="))
            return _COMPARISONS[self.operator](excess, 0)
        if cells.dtype == "category" and not (cells.cat.ordered and self.value in cells.cat.categories):
            cells = cells.astype(object)
        try:
            met = _COMPARISONS[self.operator](cells.dropna(), self.value)
        except TypeError:
            raise ValueError(f"The condition {self} cannot be applied to a column of type {cells.dtype}.") from None
        return met.reindex(cells.index, fill_value=False).to_numpy(dtype=bool)


def _keys(cells: np.ndarray) -> pd.Index:
    """An entry for each row of `cells`, in which missing values are equal."""
    filled = np.nan_to_num(cells, nan=np.inf)
    return pd.Index(filled[:, 0]) if cells.shape[1] == 1 else pd.Index(map(tuple, filled), tupleize_cols=False)


def read_conditions(where: Iterable[tuple[Hashable, str, Any]]) -> list[Condition]:
    triples = list(where)
    if not all(isinstance(triple, (tuple, list)) and len(triple) == 3 for triple in triples):
        raise ValueError(
            f"where must be a list of (column, operator, value), such as [('age', '>=', 65)], not {where!r}."
        )
    return [Condition(*triple) for triple in triples]
