"""From cells to typed columns. Text becomes a number only where that loses nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.grid import SPACE, outlines, tidy
from synthcity_fairvq.io.tables.marks import ungrouped
from synthcity_fairvq.table import number_pattern, plain_number

_EXACT_DIGITS = 18  # that int64 holds
_NUMBERS = ("integer", "floating", "mixed-integer-float")


def _all_match(texts: Iterable[str], pattern: str) -> bool:
    return all(map(re.compile(pattern).fullmatch, texts))


def _are_whole(texts: Iterable[str]) -> bool:
    return _all_match(texts, rf"(?=[-0-9]+$){number_pattern(digits=_EXACT_DIGITS)}")


def _plain(texts: pd.Series, point: str) -> list[str]:
    """`texts`, with the numbers among them as Python spells them."""
    pattern = re.compile(number_pattern(point, digits=_EXACT_DIGITS))
    return [plain_number(match) if (match := pattern.fullmatch(text)) else text for text in texts]


def _numbers(texts: pd.Series, dialect: Dialect) -> pd.Series | None:
    """`texts` as whole numbers or floats, if all of them are."""
    forms = outlines(texts.tolist())
    # Spaced groups of digits are a code if all are equally long and none has a fraction.
    spaced = [" "] if len(set(map(len, forms))) > 1 or any(dialect.point in form for form in forms) else []
    for thousands in (dialect.thousands or "", *spaced):
        if _all_match(forms, number_pattern(dialect.point, thousands, _EXACT_DIGITS)):
            marks = str.maketrans(dialect.point, ".", " \xa0\u202f" + thousands)
            plain_forms = [form.translate(marks) for form in forms]
            plain = texts if plain_forms == list(forms) else texts.str.translate(marks)
            if forms and _are_whole(plain_forms):
                return plain.astype(np.int64)
            if _all_match(plain_forms, number_pattern()):
                return plain.astype(np.float64)
    return None


def typed(cells: np.ndarray, dialect: Dialect, *, is_text: bool) -> pd.Series:
    """A CSV column of whole numbers, of fractions, or of text as it was written. None is a missing value.

    Args:
        is_text: The user has said that the column holds no quantity, so "1.10" is not 1.1.
    """
    codes, distinct = pd.factorize(cells)
    values = pd.Series(distinct, dtype=object)
    if len(values) and _are_whole(values):
        values = values.astype(np.int64)
    elif not is_text:
        numbers = _numbers(values, dialect)
        values = pd.Series(ungrouped(distinct, dialect), dtype=object) if numbers is None else numbers
    values = values.astype("Int64") if values.dtype == np.int64 and (codes < 0).any() else values
    return pd.Series(values.array.take(codes, allow_fill=True), dtype=values.dtype)


def stored(cells: np.ndarray, dialect: Dialect, *, is_text: bool) -> pd.Series:
    """A column of a format whose cells have types of their own. Text stays text, unless it lies among numbers."""
    column = pd.Series(cells, dtype=object)
    is_str = np.array([isinstance(cell, str) for cell in cells], bool)
    if is_str.any() and not is_text:
        among_numbers = pd.api.types.infer_dtype(column[~is_str]) in _NUMBERS
        numbers = _numbers(column[is_str], dialect) if among_numbers else None
        column[is_str] = ungrouped(cells[is_str], dialect) if numbers is None else numbers.tolist()
    kind = pd.api.types.infer_dtype(column)
    if kind == "integer" and column.dropna().abs().max() < 2**63:
        return column.astype("Int64" if column.isna().any() else np.int64)
    if kind == "boolean":
        return column.astype("boolean" if column.isna().any() else bool)
    if kind in ("floating", "mixed-integer-float", "empty"):
        return column.astype(np.float64)
    # A sheet shows midnight as a day, so one column may hold both days and times.
    if kind in ("date", "datetime") and any(isinstance(cell, datetime) for cell in cells):
        with suppress(pd.errors.OutOfBoundsDatetime):
            return pd.to_datetime(column)
    return column.infer_objects() if kind == "timedelta" else column


def _boolean(text: str) -> bool:
    return bool(("false", "true", "0", "1").index(text.lower()) % 2)  # Stata has only the digits


def _integer(text: str) -> int | float:
    number = Decimal(text)
    return int(number) if number == number.to_integral_value() else float(number)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "integer": _integer,
    "floating": float,
    "decimal": Decimal,
    "boolean": _boolean,
    "date": lambda text: pd.Timestamp(text).date(),
    "datetime64": pd.Timestamp,
    "timedelta64": pd.Timedelta,
}


def cells_like(texts: pd.Series, model: pd.Series, dialect: Dialect) -> pd.Series:
    """`texts` as values of the kind that the column `model` holds, so that the two can be compared."""
    known = model.dropna().drop_duplicates()
    known = known.astype(known.cat.categories.dtype) if isinstance(known.dtype, pd.CategoricalDtype) else known
    kind = pd.api.types.infer_dtype(known)
    codes, distinct = pd.factorize(texts.mask(texts == SPACE) if kind in _PARSERS else texts)
    spelled = pd.Series(distinct, dtype=object)
    bare = pd.Series(ungrouped(spelled, dialect), dtype=object)
    numbers = _numbers(spelled, dialect) if kind in _NUMBERS else None
    plain = _plain(bare, dialect.point) if numbers is None else numbers.astype(str)
    if kind in _PARSERS:
        try:
            values = list(map(_PARSERS[kind], plain))
        except (ValueError, ArithmeticError):
            raise ValueError(f"The column {model.name!r} holds {kind} values, and was given other text.") from None
    else:
        labels = {tidy(str(label)): label for label in known}
        values = list(map(labels.get, spelled, (labels.get(text, text) for text in bare)))
    column = pd.Series(np.array([*values, None], dtype=object)[codes], index=texts.index, name=model.name)
    if kind == "datetime64" and known.dt.tz is not None:
        zoned = column.map(lambda time: time if time.tz else time.tz_localize(known.dt.tz), na_action="ignore")
        return pd.to_datetime(zoned, utc=True).dt.tz_convert(known.dt.tz)
    return column.convert_dtypes() if kind in ("integer", "boolean") and (codes < 0).any() else column.infer_objects()
