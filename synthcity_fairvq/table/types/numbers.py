"""Numbers written as text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types.scales import MOST_DIGITS, Places, Scale, to_float

_CURRENCY = r"[$€£¥₹]|R\$|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
# A capital straight after the digits is more often a key's check letter than a unit.
_UNIT = r" ?[%$€£¥₹]|(?: [A-Z]| ?[a-zµ°])[A-Za-z/²³]*"
_AFFIXES = re.compile(rf"-?((?:{_CURRENCY}) ?)?-?[\d.,' ]*\d({_UNIT})?")
_CONVENTIONS = ((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"))


def number_pattern(point: str = ".", thousands: str = "", digits: int = 15) -> str:
    """The one grammar of a number in text, with the groups `whole`, `fraction` and `exponent`.

    A leading zero or plus sign, more `digits` than a float holds, or an exponent as bare as in "12E3" marks a code.
    """
    mark, point = "[ \u00a0\u202f]" if thousands == " " else re.escape(thousands), re.escape(point)
    grouped = rf"|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" if thousands else ""
    whole = rf"(?P<whole>-?(?:0|[1-9][0-9]{{0,{digits - 1}}}{grouped}|(?=\.[0-9])))"
    return rf"{whole}(?:{point}(?P<fraction>[0-9]+))?(?P<exponent>[eE](?(fraction)[-+]?|[-+])[0-9]{{1,3}})?"


def plain_number(match: re.Match[str]) -> str:
    """A match of `number_pattern`, as Python spells it."""
    whole, fraction = re.sub("[^-0-9]", "", match["whole"]), match["fraction"]
    return f"{whole}{'.' + fraction if fraction else ''}{match['exponent'] or ''}"


@stored("NumberText")
@dataclass(frozen=True)
class NumberText(Scale):
    """Numbers written as text, such as "1889.5", "$1,200.00", "12,5 %" or "5.2 mg/dL".

    Attributes:
        places: The fewest and the most decimal places; None for Python's shortest spelling.
    """

    point: str
    thousands: str
    prefix: str
    suffix: str
    places: tuple[Places, Places] | None = None

    def __post_init__(self) -> None:
        check_fields(self, "places")

    @classmethod
    def guess(cls, texts: pd.Series) -> NumberText | None:
        """The spelling that most of `texts` have, if they are numbers."""
        some = texts.iloc[:: len(texts) // 200 + 1]
        affixes = Counter(match.groups("") for text in some if (match := _AFFIXES.fullmatch(text.strip())))
        prefix, suffix = affixes.most_common(1)[0][0] if affixes else ("", "")
        spellings = [cls(point, thousands, prefix, suffix) for point, thousands in _CONVENTIONS]
        if 3 * max(spelling.spells(some).sum() for spelling in spellings) < len(some):
            return None
        best = spellings[0] if spellings[0].spells(texts).all() else max(spellings, key=lambda s: s.spells(texts).sum())
        matches = [match for text in texts if (match := best._pattern.fullmatch(text))]
        places = [min(len(match["fraction"] or ""), MOST_DIGITS) for match in matches]
        if any(match["exponent"] for match in matches):
            return best
        return cls(best.point, best.thousands, prefix, suffix, (min(places), max(places)))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        number = number_pattern(self.point, self.thousands)
        return re.compile(rf"\s*(?P<sign>-?){re.escape(self.prefix)}{number}{re.escape(self.suffix)}\s*")

    def spells(self, values: pd.Series) -> Mask:
        return np.array([isinstance(value, str) and bool(self._pattern.fullmatch(value)) for value in values], bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        if not (isinstance(value, str) and (match := self._pattern.fullmatch(value))):
            return to_float(value)
        return to_float(match["sign"] + plain_number(match))

    def format(self, numbers: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(numbers, return_inverse=True)
        return np.array([self._format(number) for number in distinct.tolist()], dtype=object)[places]

    def _format(self, number: float) -> str:
        digits = repr(abs(number))
        if self.places is not None:
            fewest, most = self.places
            if len(digits.partition(".")[2]) > most or "e" in digits:
                digits = f"{abs(number):.{most}f}"
            whole, _, fraction = digits.partition(".")
            fraction = fraction.rstrip("0").ljust(fewest, "0")
            digits = f"{int(whole):,}".replace(",", self.thousands) + (fraction and self.point + fraction)
        return f"{'-' * (number < 0)}{self.prefix}{digits}{self.suffix}"
