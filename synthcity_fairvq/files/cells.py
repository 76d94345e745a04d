"""From the text of CSV cells to typed columns. Text becomes a number only where that loses nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.files.formats import Dialect

SPACE = " "
"""A cell of nothing but spaces. It stays text, so that such gaps are written back as they came."""

# No leading zero or plus sign, and no exponent as bare as in "12E3": those are codes and telephone numbers.
# Digits stop where int64 and float64 stop holding them exactly.
_WHOLE = r"-?(0|[1-9][0-9]{0,17})"
_FRACTION = r"-?((0|[1-9][0-9]{0,14})([eE][+-][0-9]+)?|(0|[1-9][0-9]{0,14})?\.[0-9]+([eE][+-]?[0-9]+)?)"


def _all_match(texts: pd.Series, pattern: str) -> bool:
    return all(map(re.compile(pattern).fullmatch, texts))


def _mark(thousands: str | None) -> str:
    return "[ \u00a0\u202f]" if thousands == " " else re.escape(thousands or "")


def _spelling(point: str, thousands: str | None) -> str:
    """The pattern of a number that is written with these marks."""
    mark = _mark(thousands)
    grouped = rf"|[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+" if mark else ""
    return rf"-?(0|[1-9][0-9]*{grouped})({re.escape(point)}[0-9]+)?([eE][+-][0-9]+)?"


def _ungrouped(texts: pd.Series, dialect: Dialect) -> pd.Series:
    """`texts`, without the marks between thousands in the numbers among them."""
    if dialect.thousands is None:
        return texts
    is_number = texts.str.fullmatch(_spelling(dialect.point, dialect.thousands))
    return texts.mask(is_number, texts.str.replace(_mark(dialect.thousands), "", regex=True))


def _pointed(texts: pd.Series, dialect: Dialect) -> pd.Series:
    return texts if dialect.point == "." else texts.str.replace(dialect.point, ".")


def _check_marks(name: str, texts: pd.Series, dialect: Dialect) -> None:
    """Stop at numbers that can be read in two ways, or that are written with other marks than the user named."""
    numbers = texts[texts.str.contains("[0-9]")]

    def fit(point: str, thousands: str | None) -> bool:
        # Most, not all: one "n/a 2" must not hide a column of decimal commas.
        return numbers.str.fullmatch(_spelling(point, thousands)).mean() >= 0.9

    if 2 * len(numbers) < len(texts):
        return
    # Files with semicolons come from places that write a thousand as 1.000.
    in_doubt = dialect.separator == ";" and dialect.decimal is None
    if in_doubt and _all_match(numbers, _spelling(",", ".")) and fit(".", None) and "." in "".join(numbers):
        readings = [(",", "."), (".", None)]
    elif fit(dialect.point, dialect.thousands):
        return
    else:
        marks = ((point, [mark for mark in (None, ",", ".", " ") if mark != point]) for point in ".,")
        readings = [(point, found[0]) for point, others in marks if (found := [m for m in others if fit(point, m)])]
        # The table layer models these as numbers, and writes them back in their own spelling.
        if len(readings) == 1 and readings[0][1] != " " and not (dialect.decimal or dialect.thousands):
            return
    if readings:
        options = (f"--decimal '{point}'" + (f" --thousands '{mark}'" if mark else "") for point, mark in readings)
        raise ValueError(
            f"The column {name!r} holds numbers whose marks need naming: pass {' or '.join(options)}. "
            f"If they are labels, pass --role '{name}=category'."
        )


def _check_signs(name: str, texts: pd.Series) -> None:
    """Stop at negative numbers as accountants and typesetters write them, which would else be lost as stray text."""
    odd = texts.str.fullmatch(r"\([0-9.,]+\)|[0-9.,]+-|\u2212[0-9.,]+")
    if odd.any() and (odd | texts.str.fullmatch(r"[0-9.,]+")).mean() >= 0.9:
        raise ValueError(
            f"The column {name!r} writes negative numbers as (5), 5- or with a typeset minus. Write them as -5, "
            f"or if they are labels, pass --role '{name}=category'."
        )


def typed(name: str, texts: pd.Series, dialect: Dialect, *, is_text: bool) -> pd.Series:
    """A column of whole numbers, of fractions, or of text as it was written.

    Args:
        is_text: The user has said that the column holds no quantity, so "1.10" is not 1.1.
    """
    codes, distinct = pd.factorize(texts)
    values = pd.Series(distinct, dtype=object)
    if not is_text and not _all_match(values, _WHOLE):
        _check_signs(name, values)
        _check_marks(name, values, dialect)
        values = _ungrouped(values, dialect)
    if len(values) and _all_match(values, _WHOLE):
        values = values.astype(np.int64).astype("Int64" if (codes < 0).any() else np.int64)
    elif not is_text and _all_match(plain := _pointed(values, dialect), _FRACTION):
        values = plain.astype(np.float64)
    return pd.Series(values.array.take(codes, allow_fill=True), dtype=values.dtype, name=name)


def _boolean(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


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
    plain = _ungrouped(spelled, dialect)
    if kind in _PARSERS:
        try:
            values = list(map(_PARSERS[kind], _pointed(plain, dialect)))
        except (ValueError, ArithmeticError):
            raise ValueError(f"The column {model.name!r} holds {kind} values, and was given other text.") from None
    else:
        labels = {str(label).strip(): label for label in known}
        values = list(map(labels.get, spelled, plain))
    column = pd.Series(np.array([*values, None], dtype=object)[codes], index=texts.index, name=model.name)
    if kind == "datetime64" and known.dt.tz is not None:
        zoned = column.map(lambda time: time if time.tz else time.tz_localize(known.dt.tz), na_action="ignore")
        return pd.to_datetime(zoned, utc=True).dt.tz_convert(known.dt.tz)
    return column.convert_dtypes() if kind in ("integer", "boolean") and (codes < 0).any() else column.infer_objects()
