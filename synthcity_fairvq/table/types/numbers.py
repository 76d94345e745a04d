"""Numbers written as text."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Annotated, Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask, find_step, to_grid
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import LONGEST_CELL, Places, Scale, short_text, spread, to_float

_ONE_NUMBER = re.compile(r"([^0-9]*?)((?:(?<![\w.])\.)?[0-9](?:[.,' \u00a0\u202f]?[0-9]|[eE][-+]?[0-9])*)([^0-9]*)")
# A hyphen after a letter joins, as in "ORD-1042", and ",-" ends a whole price.
_MINUS_BEFORE, _MINUS_AFTER = re.compile(r"(?<!\w)[-\u2212]"), re.compile(r"(?<![.,])-$")
# The words that mark a negative and a positive amount in accounts. Beside a bare amount, "Cr" may be crores.
_LEDGER_SIGNS = re.compile(r" ?(DR|Dr|OD)\|( ?(CR|Cr))?| ?CR\|")
_GLUED_LETTERS = re.compile(r"[^\W\d][-_/#]?$")
FEWEST_IN_UNIT = 4
"""Fixed text that is seen with fewer numbers than this, such as "<2.0", is a word."""

_CONVENTIONS = ((".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'"))


def number_pattern(point: str = ".", thousands: str = "", digits: int = 15) -> str:
    """The one grammar of a number in text, with the groups `whole`, `fraction` and `exponent`.

    A leading zero or plus sign, more `digits` than a float holds, or an exponent as bare as in "12E3" marks a code.
    """
    mark, point = "[ \u00a0\u202f]" if thousands == " " else re.escape(thousands), re.escape(point)
    grouped = rf"|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" if thousands else ""
    grouped += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""  # lakhs and crores
    whole = rf"(?P<whole>-?(?:0|[1-9][0-9]{{0,{digits - 1}}}{grouped}|(?=\.[0-9])))"
    return rf"{whole}(?:{point}(?P<fraction>[0-9]+))?(?P<exponent>[eE](?(fraction)[-+]?|[-+])[0-9]{{1,3}})?"


def plain_number(match: re.Match[str]) -> str:
    """A match of `number_pattern`, as Python spells it."""
    whole, fraction = re.sub("[^-0-9]", "", match["whole"]), match["fraction"]
    return f"{whole}{'.' + fraction if fraction else ''}{match['exponent'] or ''}"


def cut_number(value: Any) -> tuple[str, str, str] | None:
    """The text before a cell's one number, its digits, and the text after it."""
    match = _ONE_NUMBER.fullmatch(short_text(value))
    return match and (match[1], match[2], match[3])


def unsigned(before: str, after: str) -> tuple[str, str]:
    """The text around a number, less what makes it negative: a minus on either side, or brackets."""
    if "(" in before and ")" in after:
        return before.replace("(", "", 1), after.replace(")", "", 1)
    return _MINUS_BEFORE.sub("", before, 1), _MINUS_AFTER.sub("", after)


def count_units(texts: pd.Series) -> Counter[tuple[str, str]]:
    """The prefixes and suffixes, apart from signs, that a sample shows around several numbers."""
    cuts = filter(None, map(cut_number, spread(texts, 2000)))
    units = Counter(unsigned(before.removeprefix("+"), after) for before, _, after in cuts)
    return Counter({unit: count for unit, count in units.items() if count >= FEWEST_IN_UNIT})


@stored("NumberText")
@dataclass(frozen=True)
class NumberText(Scale):
    """Numbers written as text, such as "1889.5", "($1,200.00)", "12,5 %" or "5.2 mg/dL".

    Attributes:
        places: The fewest and the most decimal places; None for Python's shortest spelling.
        negative: The prefix and suffix of a negative number; None for a minus in front.
        width: The digits that leading zeros fill.
        below, above: Censored values, such as "<2.0" or "80+", from the inside out. Each has its place on the scale,
            and stands for all numbers from there outwards.
        zero: How accounts write nothing, as in "$ -".
        lakhs: Digits are grouped as in "20,58,500".
    """

    point: str
    thousands: str
    prefix: str
    suffix: str
    places: tuple[Places, Places] | None = None
    negative: tuple[str, str] | None = None
    width: Annotated[int, Range(0, LONGEST_CELL)] = 0
    below: tuple[tuple[str, float], ...] = ()
    above: tuple[tuple[str, float], ...] = ()
    zero: str = ""
    lakhs: bool = False

    def __post_init__(self) -> None:
        check_fields(self, "places", "width")

    @classmethod
    def guess(cls, texts: pd.Series, around: tuple[str, str] | None = None) -> NumberText | None:
        """The spelling that most of `texts` have, if they are numbers, or that of those with this text `around`."""
        if around is not None:
            texts = texts[[cut is not None and unsigned(*cut[::2]) == around for cut in map(cut_number, texts)]]
        some = spread(texts)
        cuts = [cut for cut in map(cut_number, some) if cut]
        affixes = Counter(unsigned(before, after) for before, _, after in cuts)
        if 3 * max(affixes.values(), default=0) < max(len(some), 1):
            return None
        prefix, suffix = affixes.most_common(1)[0][0]
        negative = None
        for minus, plus in permutations([unit for unit, _ in affixes.most_common(2)], 2):
            if minus[0] == plus[0] and _LEDGER_SIGNS.fullmatch(f"{minus[1]}|{plus[1]}"):
                negative, suffix = minus, plus[1]
        if ("+" + prefix, suffix) in affixes:  # the rest are then negative or zero
            prefix = "+" + prefix
        widths = {len(re.split(r"\D", digits)[0]) for _, digits, _ in cuts if re.match(r"0\d", digits)}
        spellings = [
            cls(*marks, prefix, suffix, negative=negative, width=min(widths, default=0)) for marks in _CONVENTIONS
        ]
        # The few numbers that are long enough to show their marks may all lie outside the sample.
        marked = texts[[isinstance(text, str) and ("," in text or "'" in text or " " in text) for text in texts]]
        some = pd.concat([some, spread(marked), marked.iloc[np.argsort([len(text) for text in marked])[-200:]]])
        best = max(spellings, key=lambda spelling: spelling.spells(some).sum())
        return best._styled(texts) if best.spells(some).any() else None

    @classmethod
    def readings(cls, text: str) -> list[NumberText]:
        """The spellings that this one text could have, each with no mark that it lacks. "ORD-1042" has none."""
        if (cut := cut_number(text)) is None or _GLUED_LETTERS.search(cut[0]):
            return []
        around = unsigned(cut[0], cut[2])
        shown = (
            marks for marks in _CONVENTIONS if marks[1] in cut[1] and (marks[0] == "." or "," in cut[1] or marks[1])
        )
        return [each for each in (cls(*marks, *around) for marks in shown) if each._match(text)]

    def _styled(self, texts: pd.Series) -> NumberText:
        """This spelling, with the decimal places and the sign that `texts` have."""
        places, signs, exponents, lakhs = set(), Counter[tuple[str, str]](), False, False
        for match, sign in filter(None, map(self._match, texts)):
            places.add(len(match["fraction"] or ""))
            exponents |= bool(match["exponent"])
            lakhs |= match["whole"][-7:-6] == ","
            if sign:
                signs[sign] += 1
        negative = signs.most_common(1)[0][0] if signs else None
        return replace(self, places=None if exponents else (min(places), max(places)), negative=negative, lakhs=lakhs)

    def with_zero(self, profile: Profile) -> NumberText:
        """This scale, reading a common dash in its own currency as zero. A bare dash may be a missing value."""
        dash = f"{self.prefix}-{self.suffix}".replace(" ", "")
        words = (word for word in profile.values[profile.common] if word.replace(" ", "") == dash != "-")
        return replace(self, zero=word) if (word := next(words, "")) else self

    def censored(self, profile: Profile) -> NumberText:
        """This scale, with a place for each common word whose own number lies at an end of the column's numbers."""
        parsed = profile.on(self)
        words, bare = np.flatnonzero(np.isnan(parsed) & profile.common), replace(self, prefix="", suffix="")
        if not len(words):
            return self
        low, high, step = np.nanmin(parsed), np.nanmax(parsed), find_step(parsed, 1e-15) or 1e-9
        places: dict[float, str] = {}
        for word in profile.values.iloc[words[np.argsort(-profile.rows[words], kind="stable")]]:
            if cut := cut_number(word):
                bound = bare._parse(cut[1]) * (-1 if cut[0].endswith("-") else 1)
                outwards = int(bound >= high) - int(bound <= low)
                is_strict = re.search(r"[<>](?!=)", word) or bound in (low, high)
                if outwards and low < high:
                    places.setdefault(
                        float(to_grid(np.array(bound + outwards * step), step)) if is_strict else bound, word
                    )
        ranked = [(places[place], place) for place in sorted(places)]
        below, above = [pair for pair in ranked if pair[1] < low], [pair for pair in ranked if pair[1] > high]
        return replace(self, below=tuple(below[::-1]), above=tuple(above))

    @cached_property
    def _limits(self) -> dict[str, float]:
        return dict(self.below + self.above) | ({self.zero: 0.0} if self.zero else {})

    @cached_property
    def _digits(self) -> re.Pattern[str]:
        return re.compile("0*?" * bool(self.width) + number_pattern(self.point, self.thousands))

    @cached_property
    def _positive(self) -> re.Pattern[str]:
        return re.compile(f"{re.escape(self.prefix)}(?!-){self._digits.pattern}{re.escape(self.suffix)}")

    def _match(self, value: Any) -> tuple[re.Match[str], tuple[str, str] | None] | None:
        """The digits of a cell in this spelling, and if it is negative, the text around them."""
        if not isinstance(value, str):
            return None
        if match := self._positive.fullmatch(short_text(value)):
            return match, None
        if (cut := cut_number(value)) and (match := self._digits.fullmatch(cut[1])):
            around = cut[0], cut[2]
            if around == self.negative:
                return match, around
            if (plain := unsigned(*around)) == (self.prefix.removeprefix("+"), self.suffix):
                return match, None if plain == around else around
        return None

    def spells(self, values: pd.Series) -> Mask:
        return np.array([value in self._limits or self._match(value) is not None for value in values], dtype=bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        if found := self._match(value):
            return to_float("-" * bool(found[1]) + plain_number(found[0]))
        return self._limits.get(value, to_float(value))

    def format(self, numbers: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(numbers, return_inverse=True)
        texts = np.array([self._format(number) for number in distinct.tolist()], dtype=object)
        for word, place in self.below:
            texts[distinct <= place] = word
        for word, place in self.above:
            texts[distinct >= place] = word
        return texts[places]

    def _format(self, number: float) -> str:
        if self.zero and not number:
            return self.zero
        digits = repr(abs(number))
        if self.places is not None:
            fewest, most = self.places
            if len(digits.partition(".")[2]) > most or "e" in digits:
                digits = f"{abs(number):.{most}f}"
            whole, _, fraction = digits.partition(".")
            fraction = fraction.rstrip("0").ljust(fewest, "0")
            whole = re.sub(r"\B(?=(\d\d)*\d{3}$)", ",", whole) if self.lakhs else f"{int(whole):,}"
            whole = whole.replace(",", self.thousands).zfill(self.width)
            digits = whole + (fraction and self.point + fraction)
        prefix, suffix = self.prefix if number > 0 else self.prefix.removeprefix("+"), self.suffix
        if number < 0:
            prefix, suffix = self.negative or ("-" + prefix, suffix)
        return prefix + digits + suffix
