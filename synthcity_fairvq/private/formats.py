"""What a column of text or of objects holds: numbers, dates, identifiers or labels.

Shapes that many cells share, such as "11/11/2001", are released. They suggest some readings, and the rows vote.
"""

from __future__ import annotations

import calendar
import datetime as dt
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from synthcity_fairvq.options import Role
from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.cells import Cells, key_of, objects, value_of
from synthcity_fairvq.private.declarations import Declared
from synthcity_fairvq.table import (
    Dates,
    DateText,
    Decimals,
    Durations,
    Mask,
    Numbers,
    NumberText,
    Profile,
    Scale,
    layouts_for,
    short_text,
)

Surrogates: TypeAlias = Literal["keys", "e-mail addresses", "words"]

STEP = "formats"
_MONTH = re.compile(rf"\b({'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:]])})\b", re.IGNORECASE)
# An object's shape is a fixed one of its kind. Subclasses come first.
_OBJECTS: tuple[tuple[type | tuple[type, ...], Any, Scale], ...] = (
    ((int, float), 1, Numbers()),
    (Decimal, Decimal(1), Decimals(2)),
    (dt.datetime, dt.datetime(2001, 1, 1), Dates()),
    (dt.date, dt.date(2001, 1, 1), Dates("date")),
    (dt.time, dt.time(1), Durations("time")),
    (dt.timedelta, dt.timedelta(1), Durations("duration")),
)


def scale_of_type(column: Declared) -> Scale | None:
    """The reading that the column's type or its declared format settles."""
    dtype = column.dtype.pandas
    if dtype.kind == "M" and column.is_typed:
        return Dates.of(pd.Series(dtype=dtype))
    if dtype.kind == "m" and column.is_typed:
        return Durations("duration")
    if column.layout:
        return replace(
            DateText.declared(public_profile([]), column.layout), form="integer" if column.is_typed else "text"
        )
    return Numbers(whole=dtype.kind in "iu") if column.is_typed else None


def vote(column: Declared, cells: Cells, voting: Mask, budget: Budget, share: float) -> Scale | Surrogates | None:
    """How the `voting` values read. None means as labels."""
    keys = objects(_shape(value) if votes else None for value, votes in zip(cells.values, voting, strict=True))
    shapes = [value_of(key) for key in budget.frequent(STEP, cells.tally(keys), share)]
    values, rows = cells.values[voting], cells.rows[voting]
    reads = {scale: scale.spells(values) for scale in _spellings(shapes) if _suits(scale, column)}
    reads |= {
        scale: (keys[voting] == key_of(example)).to_numpy()
        for _, example, scale in _OBJECTS
        if _suits(scale, column) and example in shapes
    }
    scores: dict[Scale | Surrogates | None, int] = {
        scale: rows[each].sum() * _trust(scale) // 10 for scale, each in reads.items()
    }
    if column.role is None:
        # Of the rows that no scale reads, a value's first counts towards identifiers, and its repeats towards labels.
        unread = ~np.any([np.zeros(len(values), dtype=bool), *reads.values()], axis=0)
        kinds = Counter(map(_surrogates_for, values[unread]))
        # Labels get a start, so that where noise would decide, nothing is invented.
        start = round(2 * budget.sigma(share))
        scores |= {None: start + (rows[unread] - 1).sum()} | {kind: kinds[kind] for kind in get_args(Surrogates)}
    return list(scores)[budget.best(STEP, np.array(list(scores.values())), share / 2, monotonic=True)]


def _surrogates_for(value: Any) -> Surrogates:
    text = value if isinstance(value, str) else ""
    return "e-mail addresses" if "@" in text else "words" if " " in text or text.isalpha() else "keys"


def _shape(value: Any) -> str | None:
    if not isinstance(value, str):
        return next((key_of(example) for kind, example, _ in _OBJECTS if isinstance(value, kind)), None)
    text = re.sub("[0-9]+", lambda run: "2001" if len(run[0]) == 4 else "1" * max(len(run[0]), 2), short_text(value))
    text = _MONTH.sub(lambda month: "Jan" if len(month[0]) == 3 else "January", text)
    return key_of(text.replace("PM", "AM").replace("pm", "am")) if "1" in text else None


def public_profile(texts: list[str], name: Hashable = "") -> Profile:
    return Profile.of(name, objects(texts), lambda _, size: np.ones(size, dtype=bool))


def _spellings(shapes: list[Any]) -> Iterator[Scale]:
    """From public shapes alone. Plain numbers and ISO dates are always tried."""
    for text in ("11.11", "2001-11-11", *(shape for shape in shapes if isinstance(shape, str))):
        yield from NumberText.readings(text)
        for layout in dict.fromkeys(layouts_for(objects([text]), lenient=False)):
            yield DateText.declared(public_profile([text]), layout)


def _trust(scale: Scale) -> int:
    """In tenths. "05/03/20" also reads with the year first, which few people mean, so that reading must not tie."""
    return 7 if isinstance(scale, DateText) and scale.layout.startswith("%y") else 10


def _suits(scale: Scale, column: Declared) -> bool:
    return column.role in (None, role_of(scale))


def role_of(scale: Scale) -> Role:
    return "number" if scale.unit in ("number", "duration") else "date"
