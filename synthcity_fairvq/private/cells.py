"""Real cells, read one at a time. How a cell reads must never depend on another row, and no cell may raise an error."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import pack, unpack
from synthcity_fairvq.table import Indices, Scale


def key_of(cell: Any) -> str | None:
    """Text that equal cells share, and from which `value_of` makes one of them. None stands for a missing value.

    A released label is made from its key, since one row's own object may be spelled as only that row has it.
    """
    if isinstance(cell, str):
        return json.dumps(cell)
    if isinstance(cell, float | np.floating):
        return repr(int(cell) if cell.is_integer() else float(cell)) if math.isfinite(cell) else None
    if is_missing(cell) or (isinstance(cell, Decimal) and cell.is_infinite()):
        return None
    with suppress(TypeError, ValueError, ArithmeticError, LookupError):
        key = json.dumps(pack(pd.array([cell])[0] if isinstance(cell, np.datetime64 | np.timedelta64) else cell, {}))
        hash(value_of(key))
        return key
    with suppress(ValueError):  # what a model cannot hold as a label counts as its text, if it has one
        return json.dumps(str(cell))
    return None


def is_missing(cell: Any) -> bool:
    return cell.is_nan() if isinstance(cell, Decimal) else pd.api.types.is_scalar(cell) and bool(pd.isna(cell))


def value_of(key: str) -> Any:
    return unpack(json.loads(key), {})


def objects(values: Iterable[Any]) -> pd.Series:
    """Without the type that pandas would infer from all of them together."""
    return pd.Series(np.fromiter(values, dtype=object), dtype=object)


def is_quantity(dtype: Any) -> bool:
    """Whether a column's type alone says that it holds numbers, dates or durations."""
    return dtype.kind in ("iuf" if isinstance(dtype, pd.ArrowDtype) else "iufmM")


def numbers_of(values: pd.Series, scale: Scale) -> np.ndarray:
    """NaN where a value does not read as a finite number."""
    numbers = scale.parse(values) if len(values) else np.zeros(0)
    return np.where(np.isfinite(numbers), numbers, np.nan)


@dataclass(frozen=True)
class Cells:
    """A real column, as its distinct `values` and their `keys`, and each row's place among them, or -1 if missing."""

    places: Indices
    values: pd.Series
    keys: list[str | None]

    @classmethod
    def of(cls, series: pd.Series) -> Cells:
        if isinstance(series.dtype, pd.DatetimeTZDtype):  # at the very ends of its range, a zone's clock overflows
            series = series.where(series.dt.tz_convert(None).between("1678", "2262"))
        if is_quantity(series.dtype):
            places, distinct = pd.factorize(series)
            values = pd.Series(distinct)
            return cls(places, values, list(map(key_of, values.tolist())))
        found, of_text = dict[str | None, int](), cache(key_of)
        keys = ((of_text if type(cell) is str else key_of)(cell) for cell in series.astype(object))
        places = np.fromiter((-1 if key is None else found.setdefault(key, len(found)) for key in keys), np.int64)
        return cls(places, objects(value_of(str(key)) for key in found), list(found))

    @cached_property
    def rows(self) -> Indices:
        """How many rows hold each value."""
        return np.bincount(self.places[self.places >= 0], minlength=len(self.values))

    def tally(self, keys: Iterable[str | None]) -> Counter[str]:
        """How many rows have each key, given one for each value."""
        counts = Counter[str]()
        for key, rows in zip(keys, self.rows.tolist(), strict=True):
            if key is not None:
                counts[key] += rows
        return counts

    def among(self, keys: Sequence[str | None]) -> Indices:
        """Each value's position in `keys`, or -1."""
        positions = {key: at for at, key in enumerate(keys)}
        return np.array([positions.get(key, -1) for key in self.keys], dtype=np.int64)

    def spelt_as(self, labels: Sequence[Any]) -> Cells:
        """With a label's key for each value that is written as it is, since 1 and "1" look alike in a file."""
        keys = list(map(key_of, labels))
        by_text, own = {str(key).strip('"'): key for key in keys}, set(keys)
        return replace(self, keys=[k if k in own or k is None else by_text.get(k.strip('"'), k) for k in self.keys])

    def by_row(self, of_values: np.ndarray, missing: Any) -> np.ndarray:
        """What `of_values` has for each row's value. An infinite number is missing too."""
        has_no_key = np.array([key is None for key in self.keys], dtype=bool)
        return np.append(np.where(has_no_key, missing, of_values), missing)[self.places]
