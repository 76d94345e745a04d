"""Which marks a file puts before fractions and between thousands. One column often settles what another leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.grid import outlines
from synthcity_fairvq.table import number_pattern, plain_number

# Digits with a sign, a currency or a unit around them. A letter in front makes a code, such as "E11.649".
_AMOUNT = re.compile(r"((?:[A-Z]{3} |R\$)?[^\w.,]*)([.,]?\d(?:[\d.,' \xa0\u202f]*\d)?(?:[eE][-+]\d+)?)(\D*)")
_OTHER = {".": ",", ",": "."}
_READINGS = {
    point: [re.compile(number_pattern(point, thousands)) for thousands in (_OTHER[point], " ", "'")] for point in ".,"
}


def _read(digits: str, point: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(digits) for pattern in _READINGS[point])), None)


def amounts(cells: Iterable[Any], point: str) -> np.ndarray:
    """The number that each cell shows, or 0."""

    def amount(cell: Any) -> float:
        if isinstance(cell, (int, float)):
            return cell
        if not ((parts := _AMOUNT.fullmatch(str(cell))) and (number := _read(parts[2], point))):
            return 0
        return float(plain_number(number)) * (-1 if re.search("[-(\u2212]", parts[1]) or parts[3] == "-" else 1)

    return np.array([amount(cell) for cell in cells], dtype=float)


def ungrouped(texts: Iterable[str], dialect: Dialect) -> list[str]:
    """`texts` without the marks between thousands, which the table layer might take for decimal marks."""
    if not dialect.thousands:
        return list(texts)
    pattern = re.compile(number_pattern(dialect.point, dialect.thousands))

    def plain(text: str) -> str:
        if (parts := _AMOUNT.fullmatch(text)) and (number := pattern.fullmatch(parts[2])):
            return parts[1] + plain_number(number).replace(".", dialect.point) + parts[3]
        return text

    return list(map(plain, texts))


@dataclass(frozen=True)
class _Evidence:
    """What a column of numbers shows of its marks.

    Attributes:
        points: The decimal marks under which all of it can be read.
        marks: The points and commas in it.
        has_unmarked: Some number other than 0 has no mark, as 993 beside 1.499.
        is_bare: It has no currency or unit.
    """

    points: frozenset[str]
    marks: frozenset[str]
    has_unmarked: bool
    is_bare: bool

    @classmethod
    def of(cls, cells: np.ndarray) -> _Evidence | None:
        forms = outlines(cell for cell in set(cells.tolist()) if isinstance(cell, str))
        found = [parts for form in forms if (parts := _AMOUNT.fullmatch(form))]
        marked = [parts for parts in found if "." in parts[2] or "," in parts[2]]
        points = frozenset(point for point in ".," if all(_read(parts[2], point) for parts in marked))
        if not (marked and points) or 2 * sum(forms[parts[0]] for parts in found) < forms.total():
            return None
        return cls(
            points,
            frozenset(mark for mark in ".," if any(mark in parts[2] for parts in marked)),
            any(parts[2].isdecimal() and parts[2] != "0" for parts in found),
            all(parts[1] in ("", "-") and not parts[3] for parts in marked),
        )

    def is_in_doubt(self, separator: str | None) -> bool:
        """Whether it would be rash to read "1.499" or "1,499" as English does, with nothing else to go by."""
        if len(self.points) == 1:
            return False
        if "." in self.marks:  # semicolons come from places that write a thousand as 1.000
            return separator == ";" or self.has_unmarked
        return self.is_bare and separator != "," and (separator == ";" or not self.has_unmarked)


def with_marks(columns: Mapping[str, np.ndarray], dialect: Dialect) -> Dialect:
    """`dialect`, with the marks that the numbers in `columns` show."""
    found = {name: evidence for name, cells in columns.items() if (evidence := _Evidence.of(cells))}
    shown = {point for each in found.values() if len(each.points) == 1 for point in each.points}
    if dialect.decimal or dialect.thousands in _OTHER:
        point = dialect.point
        for name, each in found.items():
            if point not in each.points and each.is_bare:
                raise ValueError(_advice(name, f"do not have the marks given: pass --decimal '{_OTHER[point]}'"))
    else:
        point = "," if shown == {","} else "."
        twofold = [name for name, each in found.items() if len(each.points) == 2]
        doubts = [name for name in twofold if point == "," or found[name].is_in_doubt(dialect.separator)]
        if doubts and len(shown) != 1:
            mark = min(found[doubts[0]].marks)
            raise ValueError(_advice(doubts[0], f"read in two ways: pass --thousands '{mark}' or --decimal '{mark}'"))
        if doubts:
            notify(f"Took '{point}' for the decimal mark in {listing(doubts)}, as it is in other columns.")
    is_grouped = point == "," and any("." in each.marks and "," in each.points for each in found.values())
    return replace(dialect, decimal=point, thousands=dialect.thousands or ("." if is_grouped else None))


def _advice(name: str, cause: str) -> str:
    return f"The column {name!r} holds numbers that {cause}. If they are labels, pass --role '{name}=category'."
