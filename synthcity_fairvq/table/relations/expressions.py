"""Arithmetic on columns, as trees that can be evaluated, solved for a column, saved and read aloud."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from synthcity_fairvq.table.relations import calendar
from synthcity_fairvq.table.types import DAY, Dates, Field

Expression: TypeAlias = tuple[Any, ...]
"""("column", position), ("number", value), or the name of an operation and then its arguments."""

Columns: TypeAlias = Sequence[np.ndarray] | Mapping[int, np.ndarray] | np.ndarray
"""The cells of each field, by position."""


class Operation(NamedTuple):
    """`inverse(at, wanted, *arguments)` is what argument `at` must be for `apply` to give `wanted`."""

    apply: Callable[..., np.ndarray]
    inverse: Callable[..., np.ndarray]
    words: str
    precedence: int = 3


def _nearest(numbers: np.ndarray, among: Sequence[float]) -> np.ndarray:
    """The position of each number's nearest in the sorted `among`."""
    return np.searchsorted(np.convolve(among, [0.5, 0.5], "valid")[: len(among) - 1], numbers)


def _look_up(cells: np.ndarray, keys: Sequence[float], values: Sequence[float]) -> np.ndarray:
    return np.take(values, _nearest(cells, keys)) + 0 * cells


def _look_back(_: int, wanted: np.ndarray, cells: np.ndarray, keys: Sequence[float], values: Sequence[float]) -> Any:
    """Of the keys whose value is nearest to the wanted one, the nearest to the present key."""
    misses = np.abs(np.subtract.outer(wanted, values))
    moves = np.where(misses == misses.min(1, keepdims=True), np.abs(np.subtract.outer(cells, keys)), np.inf)
    return np.take(keys, moves.argmin(1)) + 0 * wanted


def _shifted(part: Callable[..., np.ndarray], size: float, words: str) -> Operation:
    """A part of a date that grows by 1 in `size` days."""
    return Operation(part, lambda _, wanted, days, *rest: days + size * (wanted - part(days, *rest)), words)


def _in_months(part: Callable[..., np.ndarray], size: int, words: str) -> Operation:
    return Operation(part, lambda _, wanted, days: calendar.add_months(days, size * (wanted - part(days))), words)


def _unsolved(_: int, wanted: np.ndarray, *arguments: np.ndarray) -> np.ndarray:
    return np.nan * wanted


def _root(at: int, wanted: np.ndarray, base: np.ndarray, power: np.ndarray) -> np.ndarray:
    return np.log(wanted) / np.log(base) if at else np.copysign(wanted ** (1 / power), base)


def _years_back(at: int, wanted: np.ndarray, *ends: np.ndarray) -> np.ndarray:
    return calendar.add_months(ends[at], (12 if at else -12) * (wanted - calendar.years(*ends)))


def _which(*flags: np.ndarray) -> np.ndarray:
    """The first flag that is set, counted from 1; or 0."""
    return (np.argmax(flags, axis=0) + 1) * np.max(flags, axis=0)


def _outside(first: np.ndarray, second: np.ndarray, boxes: Sequence[Sequence[float]]) -> np.ndarray:
    """1 for a point that is in none of the boxes, each a low and a high edge for both of its numbers; else 0."""
    is_outside = np.ones(len(first), dtype=bool)
    for left, right, low, high in boxes:
        rows = np.flatnonzero((first >= left) & (first <= right))
        is_outside[rows[(second[rows] >= low) & (second[rows] <= high)]] = False
    return is_outside + 0 * (first + second)


def _into_box(at: int, _: np.ndarray, first: np.ndarray, second: np.ndarray, boxes: Sequence[Sequence[float]]) -> Any:
    """The middle of the nearest box that a point can reach by changing one of its numbers."""
    own, other, edges = (first, second)[at], (second, first)[at][:, None], np.reshape(boxes, (-1, 2, 2))
    middles, (low, high) = edges[:, at].mean(1), edges[:, 1 - at].T
    moves = np.where((other >= low) & (other <= high), np.abs(own[:, None] - middles), np.inf)
    return np.where(np.isfinite(moves.min(1)), middles[moves.argmin(1)], np.nan)


OPERATIONS = {
    "+": Operation(np.add, lambda at, wanted, a, b: wanted - (a if at else b), "{} + {}", 0),
    "-": Operation(np.subtract, lambda at, wanted, a, b: a - wanted if at else wanted + b, "{} - {}", 0),
    "*": Operation(np.multiply, lambda at, wanted, a, b: wanted / (a if at else b), "{} * {}", 1),
    "/": Operation(np.divide, lambda at, wanted, a, b: a / wanted if at else wanted * b, "{} / {}", 1),
    "**": Operation(np.power, _root, "{} ** {}", 2),
    "lookup": Operation(_look_up, _look_back, "{}"),
    "rate": Operation(_look_up, _look_back, "a rate for each {}"),
    "count": Operation(lambda *flags: np.sum(flags, axis=0), lambda at, n, *flags: flags[at] + n - sum(flags), ""),
    "which": Operation(_which, lambda at, wanted, *flags: 1.0 * (wanted == at + 1), ""),
    "outside": Operation(_outside, _into_box, "{} and {} lie in separate clusters"),
    "days": Operation(lambda seconds: seconds / DAY, lambda _, wanted, seconds: wanted * DAY, "{}"),
    "local": _shifted(calendar.local, 1, "{}"),
    "date": _shifted(calendar.date, 1, "the date of {}"),
    "time": _shifted(calendar.time, 1, "the time of {}"),
    "hour": _shifted(calendar.hour, 1 / 24, "the hour of {}"),
    "day": _shifted(calendar.day, 1, "the day of {}"),
    "weekday": Operation(
        calendar.weekday,
        lambda _, wanted, days: days + (wanted - calendar.weekday(days) + 3) % 7 - 3,
        "the weekday of {}",
    ),
    "month": _in_months(calendar.month, 1, "the month of {}"),
    "year": _in_months(calendar.year, 12, "the year of {}"),
    "years": Operation(calendar.years, _years_back, "the whole years from {} to {}"),
    "month_length": Operation(calendar.month_length, _unsolved, "the last day of month {}"),
}


def number(value: Any) -> Expression:
    """A constant. Tables and names that an operation needs are constants too."""
    return "number", value


def quantity(j: int, field: Field) -> Expression | None:
    """A column as arithmetic reads it: dates and durations in days, and labels as the numbers that they are."""
    if field.scale is not None:
        return ("days", ("column", j)) if is_in_days(field) else ("column", j)
    if field.surrogate or not field.labels or not all(isinstance(x, int | float | np.number) for x in field.labels):
        return None
    return "lookup", ("column", j), number(tuple(range(len(field.labels)))), number(tuple(map(float, field.labels)))


def on_clock(j: int, field: Field) -> Expression:
    """A date column in days, by the clocks of its own zone."""
    days, scale = ("days", ("column", j)), field.scale
    return ("local", days, number(scale.zone)) if isinstance(scale, Dates) and scale.zone and not scale.wall else days


def is_in_days(field: Field) -> bool:
    return field.scale is not None and field.scale.unit in ("date", "duration", "time of day")


def step_of(field: Field) -> float:
    """The grid of a column's `quantity`."""
    return 1.0 if field.scale is None else field.column.step / (DAY if is_in_days(field) else 1)


def combined(terms: Sequence[tuple[bool, Expression]], plus: str, minus: str, neutral: float) -> Expression:
    """The sum or the product of `terms`, each with whether it is added, or multiplied by. Those come first."""
    ordered = sorted(terms, key=lambda term: not term[0])
    first = ordered.pop(0)[1] if ordered and ordered[0][0] else number(neutral)
    return reduce(lambda so_far, term: (plus if term[0] else minus, so_far, term[1]), ordered, first)


def columns_in(expression: Expression) -> list[int]:
    """The columns that it reads, once for each mention."""
    name, *arguments = expression
    if name in ("column", "number"):
        return arguments * (name == "column")
    return [j for argument in arguments for j in columns_in(argument)]


def operations_in(expression: Expression) -> list[str]:
    name, *arguments = expression
    return [] if name in ("column", "number") else [name, *(each for own in arguments for each in operations_in(own))]


def constants_in(expression: Expression) -> list[float]:
    name, *arguments = expression
    if name in ("column", "number"):
        return arguments * isinstance(arguments[0], float)
    return [each for argument in arguments for each in constants_in(argument)]


def evaluate(expression: Expression, columns: Columns) -> Any:
    """NaN where a cell is missing, or where there is no answer, as after a division by zero."""
    name, *arguments = expression
    if name in ("column", "number"):
        value = columns[arguments[0]] if name == "column" else arguments[0]
        return np.float64(value) if isinstance(value, int | float) else value
    with np.errstate(all="ignore"):
        found = OPERATIONS[name].apply(*(evaluate(argument, columns) for argument in arguments))
    return np.where(np.isinf(found), np.nan, found)


def magnitude(expression: Expression, columns: Columns) -> Any:
    """The size of the numbers that are added up, on which rounding errors depend."""
    if expression[0] in ("+", "-"):
        return magnitude(expression[1], columns) + magnitude(expression[2], columns)
    return np.abs(evaluate(expression, columns))


def solve(expression: Expression, j: int, wanted: np.ndarray, columns: Columns) -> np.ndarray:
    """The cells of column `j` that give `wanted`; NaN if there are none, or if `j` is mentioned twice."""
    while expression[0] != "column":
        name, *arguments = expression
        at, *others = (at for at, argument in enumerate(arguments) if j in columns_in(argument))
        if others:
            return np.nan * wanted
        with np.errstate(all="ignore"):
            wanted = OPERATIONS[name].inverse(at, wanted, *(evaluate(argument, columns) for argument in arguments))
        wanted, expression = np.where(np.isinf(wanted), np.nan, wanted), arguments[at]
    return wanted


def phrase(expression: Expression, fields: Sequence[Field], within: float = 0) -> str:
    name, *arguments = expression
    if name in ("column", "number"):
        value = arguments[0]
        text = repr(fields[value].name) if name == "column" else f"{value:.12g}" if isinstance(value, float) else ""
        return f"({text})" if text.startswith("-") and within > 2 else text
    if name == "count":
        return " + ".join(phrase(argument, fields) for argument in arguments)
    if name == "days" and arguments[0][0] == "number":
        return str(np.datetime64(round(arguments[0][1]), "s")).removesuffix("T00:00:00")
    _, _, words, precedence = OPERATIONS[name]
    needed = (min(precedence + (at > 0 or name == "**") / 2, 3) for at in range(len(arguments)))
    text = words.format(*(phrase(each, fields, own) for each, own in zip(arguments, needed, strict=True)))
    return f"({text})" if precedence < within else text
