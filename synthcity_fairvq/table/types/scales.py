"""Scales map a column's values to numbers and back. Those of plain numbers and of Decimals are here."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask

MOST_DIGITS = 1_100  # no float has more decimal places
Places: TypeAlias = Annotated[int, Range(0, MOST_DIGITS)]

LONGEST_CELL = 100
"""Longer text is no number or date. No pattern is tried on it, so none can be slow."""


def short_text(value: Any) -> str:
    """The text of a cell that could hold numbers or a date, without its margins; "" for a longer one."""
    text = str(value).strip()
    return text if len(text) <= LONGEST_CELL else ""


def spread(values: pd.Series, size: int = 200) -> pd.Series:
    """At most `size` of `values`, from all parts of the column."""
    return values.iloc[:: len(values) // size + 1]


def to_float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


class Scale:
    """A map between a column's values and the numbers that stand for them in `Values`."""

    @property
    def unit(self) -> str:
        """Only columns of one unit are compared."""
        return "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        """Present values, in the column's own spelling or a near one, as numbers; NaN where there is none."""
        if values.dtype.kind in "iufb":
            return values.to_numpy(dtype=float)
        return np.array([to_float(value) for value in values], dtype=float)

    def format(self, numbers: np.ndarray) -> Any:
        """Present numbers, as an array of the column's values."""
        raise NotImplementedError

    def spells(self, values: pd.Series) -> Mask:
        """Which values are text in the column's own spelling."""
        return np.zeros(len(values), dtype=bool)

    def snap(self, numbers: np.ndarray) -> np.ndarray:
        """The nearest numbers that the column can hold, where `Column.step` cannot say, as for months."""
        return numbers


@stored("Numbers")
@dataclass(frozen=True)
class Numbers(Scale):
    whole: bool = False

    def format(self, numbers: np.ndarray) -> np.ndarray:
        if not self.whole:
            return numbers
        fits = np.abs(numbers).max(initial=0) < 2**63
        return numbers.round().astype(np.int64) if fits else np.array([int(number) for number in numbers], dtype=object)


@stored("Decimals")
@dataclass(frozen=True)
class Decimals(Scale):
    places: Places

    def __post_init__(self) -> None:
        check_fields(self, "places")

    def format(self, numbers: np.ndarray) -> np.ndarray:
        return np.array([Decimal(f"{number:.{self.places}f}") for number in numbers], dtype=object)


def check_finite(name: Hashable, numbers: np.ndarray) -> None:
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} holds infinite values. Replace them with NaN or with finite numbers.")
