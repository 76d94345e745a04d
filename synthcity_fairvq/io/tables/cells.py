"""From the text of CSV cells to typed columns. Text becomes a number only where that loses nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.tables.formats import Dialect
from synthcity_fairvq.table import number_pattern, plain_number

SPACE = " "
"""A cell of nothing but spaces. It stays text, so that such missing values are written back as they came."""

_EXACT_DIGITS = 18  # that int64 holds


def _all_match(texts: pd.Series, pattern: str) -> bool:
    return all(map(re.compile(pattern).fullmatch, texts))


def _are_whole(texts: pd.Series) -> bool:
    return _all_match(texts, rf"(?=[-0-9]+$){number_pattern(digits=_EXACT_DIGITS)}")


def _plain(texts: pd.Series, dialect: Dialect) -> pd.Series:
    """`texts`, with the numbers among them as Python spells them."""
    pattern = re.compile(number_pattern(dialect.point, dialect.thousands or "", _EXACT_DIGITS))
    return pd.Series(
        [plain_number(match) if (match := pattern.fullmatch(text)) else text for text in texts], dtype=object
    )


def _check_marks(name: str, texts: pd.Series, dialect: Dialect) -> None:
    """Stop at numbers that can be read in two ways, or that are written with other marks than the user named."""
    numbers = texts[texts.str.contains("[0-9]")]

    def fit(point: str, thousands: str | None) -> bool:
        # Most, not all: one "n/a 2" must not hide a column of decimal commas.
        return numbers.str.fullmatch(number_pattern(point, thousands or "")).mean() >= 0.9

    if 2 * len(numbers) < len(texts):
        return
    # Files with semicolons come from places that write a thousand as 1.000.
    in_doubt = dialect.separator == ";" and dialect.decimal is None
    if in_doubt and _all_match(numbers, number_pattern(",", ".")) and fit(".", None) and "." in "".join(numbers):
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
    values = plain = pd.Series(distinct, dtype=object)
    if not is_text and not _are_whole(values):
        _check_signs(name, values)
        _check_marks(name, values, dialect)
        plain = _plain(values, dialect)
    if len(values) and _are_whole(plain):
        values = plain.astype(np.int64).astype("Int64" if (codes < 0).any() else np.int64)
    elif not is_text and _all_match(plain, number_pattern()):
        values = plain.astype(np.float64)
    elif dialect.thousands:  # numbers among other text, whose marks the table layer would have to guess
        values = plain.str.replace(".", dialect.point).where(plain != values, values)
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
    plain = _plain(spelled, dialect)
    if kind in _PARSERS:
        try:
            values = list(map(_PARSERS[kind], plain))
        except (ValueError, ArithmeticError):
            raise ValueError(f"The column {model.name!r} holds {kind} values, and was given other text.") from None
    else:
        labels = {str(label).strip(): label for label in known}
        values = list(map(labels.get, spelled, plain.str.replace(".", dialect.point).where(plain != spelled, spelled)))
    column = pd.Series(np.array([*values, None], dtype=object)[codes], index=texts.index, name=model.name)
    if kind == "datetime64" and known.dt.tz is not None:
        zoned = column.map(lambda time: time if time.tz else time.tz_localize(known.dt.tz), na_action="ignore")
        return pd.to_datetime(zoned, utc=True).dt.tz_convert(known.dt.tz)
    return column.convert_dtypes() if kind in ("integer", "boolean") and (codes < 0).any() else column.infer_objects()
