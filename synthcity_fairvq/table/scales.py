"""Numbers, in the forms that tables hold them: plain, as Decimals, and written as text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.storage import stored
from synthcity_fairvq.table.values import Mask

MOST_PLACES = 15
_CURRENCY = r"[$€£¥₹]|R\$|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
# A capital straight after the digits is more often a key's check letter than a unit.
_UNIT = r" ?[%$€£¥₹]|(?: [A-Z]| ?[a-zµ°])[A-Za-z/²³]*"
_AFFIXES = re.compile(rf"-?((?:{_CURRENCY}) ?)?-?[\d.,' ]*\d({_UNIT})?")
_CONVENTIONS = ((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"))


def to_float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def find_step(numbers: np.ndarray, noise: float) -> float:
    """The coarsest grid that holds all `numbers`, to within a relative error of `noise`; 0 if there is none."""
    numbers = numbers[~np.isnan(numbers)]
    largest = np.abs(numbers).max(initial=0)
    for places in range(MOST_PLACES + 1):
        # Past this many digits, any number is within `noise` of the grid.
        if largest * 10**places > (2**53 if places == 0 else 0.1 / noise):
            break
        parts = (part * 10**places for part in (numbers[:64], numbers))
        if all((np.abs(part - part.round()) <= noise * np.abs(part)).all() for part in parts):
            common = int(np.gcd.reduce((numbers * 10**places).round().astype(np.int64))) or 1
            return (common if places == 0 else np.gcd(common, 10**places).item()) / 10**places
    return 0.0


class Scale:
    """A map between a column's values and the numbers that stand for them in `Values`."""

    @property
    def unit(self) -> str:
        """Only columns of one unit are compared."""
        return "number"

    def parse(self, values: pd.Series) -> np.ndarray:
        """Values without gaps, in the column's own spelling or a near one, as numbers; NaN where there is none."""
        if values.dtype.kind in "iufb":
            return values.to_numpy(dtype=float)
        return np.array([to_float(value) for value in values], dtype=float)

    def format(self, numbers: np.ndarray) -> Any:
        """Numbers without gaps, as an array of the column's values."""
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
    places: int

    def format(self, numbers: np.ndarray) -> np.ndarray:
        return np.array([Decimal(f"{number:.{self.places}f}") for number in numbers], dtype=object)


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
    places: tuple[int, int] | None = None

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
        places = [len(match["fraction"] or "") for match in matches]
        if any(match["exponent"] for match in matches):
            return best
        return cls(best.point, best.thousands, prefix, suffix, (min(places), max(places)))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # A leading zero, or more digits than a float holds, marks a code.
        grouped = rf"|[1-9]\d{{0,2}}(?:{re.escape(self.thousands)}\d{{3}})+" if self.thousands else ""
        return re.compile(
            rf"\s*(?P<sign>-?){re.escape(self.prefix)}(?P<whole>-?(?:0|[1-9]\d{{0,14}}{grouped}|(?=\.\d)))"
            rf"(?:{re.escape(self.point)}(?P<fraction>\d+))?(?P<exponent>[eE][-+]\d\d)?{re.escape(self.suffix)}\s*"
        )

    def spells(self, values: pd.Series) -> Mask:
        return np.array([isinstance(value, str) and bool(self._pattern.fullmatch(value)) for value in values], bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        if not (isinstance(value, str) and (match := self._pattern.fullmatch(value))):
            return to_float(value)
        sign, whole, fraction, exponent = match.groups("")
        return to_float(f"{sign}{whole.replace(self.thousands, '')}.{fraction}{exponent}")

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
