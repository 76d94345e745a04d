"""One source column: how its values become cells of `Values`, and how cells become values again."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from synthcity_fairvq.common import suggest
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import Column, Mask, float_noise, to_grid
from synthcity_fairvq.table.types.date_text import DateText
from synthcity_fairvq.table.types.dtypes import DType, distinct_values, is_blank
from synthcity_fairvq.table.types.scales import Numbers, Scale, check_finite, to_float

FILLED = "(filled)"
"""The first label of a column of surrogates. Any others are its words for an empty cell."""


class Surrogate(Protocol):
    """Invented values that stand in for a column's own."""

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """The values of the `count` rows that are numbered from `first_row`."""

    def clashes(self, values: pd.Series) -> Mask:
        """Which of these real values `avoiding` needs to see."""

    def avoiding(self, values: pd.Series) -> Surrogate:
        """These surrogates, less any that could equal one of the real `values`."""


@dataclass(frozen=True)
class Domain:
    """What a column of the output can hold, in the user's own values. With no labels, bounds or options, surrogates.

    Attributes:
        options: What a multi-select answer may tick.
    """

    role: Role
    dtype: Any
    labels: tuple[Any, ...] | None = None
    bounds: tuple[Any, Any] | None = None
    options: tuple[str, ...] | None = None

    @property
    def is_surrogate(self) -> bool:
        return self.labels is None and self.bounds is None and self.options is None


def one_value_only(name: Hashable) -> ValueError:
    return ValueError(f"A cell of column {name!r} takes one value. To allow several, use a condition with 'in'.")


def cannot_hold(name: Hashable, example: str) -> ValueError:
    return ValueError(f"Column {name!r} cannot hold what it was given: its values are like {example}.")


def none_missing(name: Hashable) -> ValueError:
    return ValueError(f"A missing value was asked of column {name!r}, which has none in the source.")


def _spelling(value: Any) -> str:
    """What a value has in common with itself in another type: 40 with "40.0", a date with its text."""
    number = np.nan if isinstance(value, (bool, np.bool_)) else to_float(value)
    return repr(number) if abs(number) < 2**53 else str(value).lower().removesuffix(" 00:00:00")


@stored("Field")
@dataclass(frozen=True)
class Field:
    """A column's fitted state. Its cells are labels, numbers on a `scale`, or the missing values among surrogates.

    Attributes:
        low, high: The least and the greatest cell; NaN if there is none.
        suppressed_labels: How many labels, or codes of a short list of numbers, were too rare to keep.
        suppressed_cells: How many cells of the source were replaced.
        pool: The cell that stands for all the rare labels, if one does: the last label, or NaN.
        reason: Why the column has its role, in a few words.
    """

    column: Column
    role: Role
    dtype: DType
    has_missing: bool
    low: float
    high: float
    scale: Scale | None = None
    surrogate: Surrogate | None = None
    suppressed_labels: int = 0
    suppressed_cells: int = 0
    pool: float | None = None
    reason: str = ""

    @property
    def name(self) -> Hashable:
        return self.column.name

    @property
    def declaration(self) -> str:
        """What `roles=` would say, for another fit to read the column in the same way."""
        return f"date:{self.scale.layout}" if isinstance(self.scale, DateText) else self.role

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.column.labels or ()

    def read(self, series: pd.Series) -> tuple[np.ndarray, Mask]:
        """The cells, and which of them hold an unknown label (the cell is len(labels)) or no number (NaN)."""
        codes, values = distinct_values(series)
        cells, unknown = self._read(values)
        return np.append(cells, np.nan)[codes], np.append(unknown, False)[codes]

    def _read(self, values: pd.Series) -> tuple[np.ndarray, Mask]:
        if self.surrogate is not None:
            words = values.map(self._places.get).to_numpy(dtype=float) if len(self.labels) > 1 else np.nan
            return np.fmax(words, np.where(is_blank(values), np.nan, 0)), np.zeros(len(values), dtype=bool)
        if self.scale is None:
            cells = np.array([self._label(value) for value in values], dtype=float)
            return cells, cells == len(self.labels)
        cells = self.scale.parse(values)
        check_finite(self.name, cells)
        on_grid = to_grid(cells, self.column.step)
        unknown = np.isnan(cells)
        unknown[unknown] = ~is_blank(values[unknown]) & (values[unknown].astype(str) != str(self.dtype.missing))
        return np.where(np.abs(on_grid - cells) <= float_noise(values.dtype) * np.abs(cells), on_grid, cells), unknown

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {label: at for at, label in enumerate(self.labels)}

    @cached_property
    def _spellings(self) -> dict[str, int]:
        return {_spelling(label): at for at, label in enumerate(self.labels)}

    def _label(self, value: Any) -> int:
        if value in self._places:
            return self._places[value]
        at = self._spellings.get(_spelling(value))
        # Two texts that differ are two labels, however alike.
        return len(self.labels) if at is None or (isinstance(value, str) and isinstance(self.labels[at], str)) else at

    def given(self, series: pd.Series, *, missing_fixed: bool) -> tuple[np.ndarray, Mask]:
        """The cells that the user asks for, and which of them are fixed."""
        try:
            cells, unknown = self.read(series)
        except TypeError:
            raise one_value_only(self.name) from None
        missing = np.isnan(cells) & ~unknown
        if isinstance(self.scale, Numbers) and self.scale.whole:
            unknown |= cells % 1 > 0
            if (limits := self._limits) is not None:
                unknown |= (cells < limits.min) | (cells > limits.max)
        if unknown.any() and (missing_fixed or (self.scale is not None and self.dtype.base not in ("object", "str"))):
            if self.scale is not None:
                raise cannot_hold(self.name, self.show(self.low))
            raise ValueError(
                f"Column {self.name!r} was given a label that it does not have, or that too few people hold for it to "
                f"be kept. {suggest(series[unknown].iloc[0], self.labels)}"
            )
        if missing_fixed and missing.any() and not self.has_missing:
            raise none_missing(self.name)
        fixed = ~unknown & (missing_fixed | ~missing)
        return np.where(fixed, cells, np.nan), fixed

    def as_modelled(self, value: Any) -> Any:
        """The number that stands for a value such as "30%" or a date. Any other value is returned as it is."""
        if self.scale is None or isinstance(self.scale, Numbers):
            return value
        cell = self.read(pd.Series([value]))[0][0]
        return value if np.isnan(cell) else float(cell)

    @property
    def _limits(self) -> np.iinfo | None:
        dtype = getattr(self.dtype.pandas, "numpy_dtype", self.dtype.pandas)
        return np.iinfo(dtype) if isinstance(dtype, np.dtype) and dtype.kind in "iu" else None

    def spans(self, cells: np.ndarray) -> Mask:
        """Which numbers round to one within the column's range."""
        margin = self.column.step / 2 if self.scale is not None else 0.5
        return (cells >= self.low - margin) & (cells <= self.high + margin)

    def snap(self, cells: np.ndarray) -> np.ndarray:
        """The nearest cells that the column can hold."""
        on_grid = to_grid(cells, self.column.step if self.scale is not None else 1)
        return (on_grid if self.scale is None else self.scale.snap(on_grid)).clip(self.low, self.high)

    def write(self, cells: np.ndarray, rng: np.random.Generator, first_row: int) -> pd.Series:
        if self.surrogate is None:
            return self._write(cells)
        try:
            values = self.surrogate.draw(first_row, len(cells), rng)
        except OverflowError as error:
            raise ValueError(f"Column {self.name!r}: {error}. Convert it to int64 or text before fit.") from error
        if (is_word := cells > 0).any():
            values = values.astype(object)
            values[is_word] = self._label_array[cells[is_word].astype(np.int64)]
        return self.dtype.build(values, np.where(np.isnan(cells), -1, np.arange(len(cells))))

    def _write(self, cells: np.ndarray) -> pd.Series:
        filled = ~np.isnan(cells)
        if self.scale is None:
            return self.dtype.build(self._label_array, np.where(filled, cells, -1).astype(np.int64))
        return self.dtype.build(self.scale.format(cells[filled]), np.where(filled, np.cumsum(filled) - 1, -1))

    @cached_property
    def _label_array(self) -> np.ndarray:
        return np.fromiter(self.labels, dtype=object, count=len(self.labels))

    def overwrite(self, written: pd.Series, given: pd.Series, *, missing_fixed: bool) -> pd.Series:
        """`written`, with the cells of `given` in place. A near spelling gives way to the column's own."""
        codes, values = distinct_values(given)
        cells, unknown = self._read(values)
        missing = np.isnan(cells) & ~unknown
        as_given = unknown | (self.surrogate is not None) | (not missing_fixed and given.dtype == written.dtype)
        if self.scale is not None:
            same_type = given.dtype == written.dtype and pd.api.types.infer_dtype(values) != "string"
            as_given |= same_type | self.scale.spells(values)
        own, respelt = values.to_numpy(dtype=object, copy=True), ~as_given & ~missing
        if respelt.any():
            own[respelt] = self._write(cells[respelt]).to_numpy(dtype=object)
        places = np.append(np.where(missing, -1, np.cumsum(~missing) - 1), -1)[codes]
        left = np.flatnonzero((places < 0) & (not missing_fixed) & written.notna().to_numpy())
        places[left] = (~missing).sum() + np.arange(len(left))
        dtype = self.dtype
        if not missing_fixed and dtype.categories is not None and given.dtype == "category":
            # The user's levels include the suppressed ones, which have their own place in the order.
            levels = given.cat.categories.tolist()
            dtype = replace(dtype, categories=tuple(levels)) if set(levels) >= set(dtype.categories) else dtype
        try:
            return dtype.build(np.append(own[~missing], written.iloc[left].to_numpy(dtype=object)), places)
        except (TypeError, ValueError, OverflowError):  # pandas would quote the cell
            raise ValueError(
                f"The values given for column {self.name!r} do not fit its type, {written.dtype}."
            ) from None

    def values(self, cells: np.ndarray) -> list[Any]:
        """Labels or numbers, as the user writes them."""
        return list(self._write(cells))

    def show(self, cell: float) -> str:
        """A cell, for a message."""
        if np.isnan(cell) or (self.surrogate is not None and cell == 0):
            return "missing" if np.isnan(cell) else "filled"
        value = self._write(np.array([cell])).tolist()[0]
        return repr(value) if isinstance(value, str) else str(value)

    def domain(self) -> Domain:
        if self.surrogate is not None:
            return Domain(self.role, "category" if self.dtype.categories is not None else self.dtype.pandas)
        if self.scale is None or np.isnan(self.low):
            return Domain(self.role, self._write(np.zeros(0)).dtype, labels=self.labels)
        bounds = self._write(np.array([self.low, self.high]))
        return Domain(self.role, bounds.dtype, bounds=tuple(bounds.tolist()))
