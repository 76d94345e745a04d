"""A column's pandas type, in a form that can be saved and that gives the very same type back."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Indices, Mask


def zone_name(zone: dt.tzinfo) -> str:
    """A name that pandas reads back, whichever library made the zone."""
    return pa.timestamp("s", zone).tz


def distinct_values(series: pd.Series) -> tuple[Indices, pd.Series]:
    """Each cell's place among the distinct values (-1 if it is missing), and those values in a NumPy type."""
    if str(series.dtype) == "null[pyarrow]":  # which factorize takes for a value
        series = series.astype(object)
    codes, found = pd.factorize(series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array)
    if isinstance(found, pd.Categorical):
        found = found.categories.array.take(found.codes)
    values = pd.Series(found, dtype=found.dtype)
    if isinstance(values.dtype, (np.dtype, pd.DatetimeTZDtype, pd.PeriodDtype)):
        return codes, values
    if values.dtype.kind in "iufb":
        return codes, pd.Series(np.asarray(values.tolist(), dtype=getattr(values.dtype, "numpy_dtype", None)))
    return codes, pd.Series(values.tolist(), dtype=object)


def is_blank(values: pd.Series) -> Mask:
    """Which values are text with nothing in it."""
    if values.dtype != object:
        return np.zeros(len(values), dtype=bool)
    return np.array([isinstance(value, str) and not value.strip() for value in values], dtype=bool)


def _describe(dtype: Any) -> str | bytes:
    if isinstance(dtype, pd.ArrowDtype):
        return pa.schema([("", dtype.pyarrow_dtype)]).serialize().to_pybytes()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return f"datetime64[{dtype.unit}, {zone_name(dtype.tz)}]"
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return f"string[{dtype.storage}]"
    return str(dtype)


@stored("DType")
@dataclass(frozen=True)
class DType:
    """How a column's values are held.

    Attributes:
        base: The type's name, or a serialised Arrow type. For a Categorical, that of its categories.
        categories: A Categorical's categories, without the suppressed ones.
        missing: How a missing value is written: None or NaN among objects, or a placeholder such as " " in text.
        zoneinfo: The time zone is the standard library's, which pandas tells from the same zone of pytz.
    """

    base: str | bytes
    categories: tuple[Any, ...] | None = None
    ordered: bool = False
    missing: Any = None
    zoneinfo: bool = False

    @classmethod
    def of(cls, series: pd.Series) -> DType:
        """The type of `series`, as yet without any of its values."""
        dtype = series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls(_describe(dtype.categories.dtype), (), bool(dtype.ordered))
        return cls(_describe(dtype), zoneinfo=isinstance(getattr(dtype, "tz", None), ZoneInfo))

    @cached_property
    def pandas(self) -> Any:
        if isinstance(self.base, bytes):
            return pd.ArrowDtype(pa.ipc.read_schema(pa.py_buffer(self.base)).types[0])
        if self.base == "str":  # the text of pandas 3, which pandas 2 holds as objects
            return pd.Series([""]).dtype
        dtype = pd.api.types.pandas_dtype(self.base)
        return pd.DatetimeTZDtype(dtype.unit, ZoneInfo(str(dtype.tz))) if self.zoneinfo else dtype

    def build(self, values: Any, places: Indices) -> pd.Series:
        """The column whose cells are `values[places]`, with a missing value where the place is -1."""
        spelled = self.categories is None and self.base == "object"
        if spelled or pd.notna(self.missing):
            values = np.append(pd.Series(values, dtype=object).to_numpy(), np.array([self.missing], dtype=object))
            places = places % len(values)
        if spelled:
            return pd.Series(values[places], dtype=object)
        cells = self._cast(values).array
        if self.categories is not None:
            known, found = (pd.Index(self._cast(part), dtype=self.pandas) for part in (self.categories, cells))
            new = found.difference(known)
            cells = pd.Categorical(found, known.append(new) if len(new) else known, ordered=self.ordered)
        return pd.Series(cells.take(places, allow_fill=True))

    def _cast(self, values: Any) -> pd.Series:
        return pd.Series(values, dtype=getattr(values, "dtype", object)).astype(self.pandas)
