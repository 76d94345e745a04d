"""Invented words, which stand in for names, e-mail addresses and free text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure.names import words_of
from synthcity_fairvq.table.rows import Mask

WORDS = 1500
MOST_WORDS_IN_TEXT = 30
_STRIDE = 15_485_863  # a large prime, which visits every pair of names before it repeats one
_ONSETS, _VOWELS = "b br c cl d dr f g gr h j k l m n p r s st t tr v w z", "a e i o u"
_SURNAMES = (
    *(_ONSETS, _VOWELS, "l ld ll m n nd r rd rl rn rv s sk th v", "a e i o"),
    "by ck dale ford ham land ley low mont ner rick son ston ton vik well win",
)
_GIVEN_NAMES = (_ONSETS, _VOWELS, "l ld m n nd r rv s th v", "a e i o", "dan lia lo mir na nis ra ren ria sen tha vin")
_CASES: dict[str, Callable[[str], str]] = {"": str, "lower": str.lower, "upper": str.upper}


def invented(rng: np.random.Generator, *, given: bool) -> str:
    """A small random share of all the words that could be invented, so that the absence of one tells nothing."""
    parts = [rng.choice(choices.split(), WORDS) for choices in (_GIVEN_NAMES if given else _SURNAMES)]
    return " ".join(dict.fromkeys(map("".join, zip(*parts, strict=True))))


@stored("Wording")
@dataclass(frozen=True)
class Wording:
    """Text made with invented words. Columns that have the same `words` and `given` name the same person in each row.

    Attributes:
        words: The surnames, or the words of a "text".
        style: "name", "surname first", "given name", "surname", "email" or "text".
        length: The words in a "text".
        case: "lower" or "upper", if the source's names are.
    """

    words: str
    given: str
    style: str
    length: Annotated[int, Range(1, MOST_WORDS_IN_TEXT)]
    case: str

    def __post_init__(self) -> None:
        check_fields(self, "length")

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.style == "text":
            chosen = rng.choice(np.array(self.words.split(), object), (count, self.length))
            return np.array(list(map(" ".join, chosen.tolist())), dtype=object)
        spell = str.lower if self.style == "email" else _CASES[self.case]
        given, surnames = (np.array(spell(names.title()).split(), object) for names in (self.given, self.words))
        pairs = len(given) * len(surnames)
        slots = (first_row % pairs + np.arange(count, dtype=np.int64)) * _STRIDE % pairs
        first, last = given[slots // len(surnames)], surnames[slots % len(surnames)]
        if self.style == "email":
            rows = range(first_row, first_row + count)
            return np.array([f"{a}.{b}{row}@example.org" for a, b, row in zip(first, last, rows, strict=True)], object)
        if self.style in ("given name", "surname"):
            return first if self.style == "given name" else last
        return last + ", " + first if self.style == "surname first" else first + " " + last

    def clashes(self, values: pd.Series) -> Mask:
        own = {*self.words.split(), *self.given.split()}
        return np.array([not own.isdisjoint(words_of(str(value))) for value in values], dtype=bool)

    def avoiding(self, values: pd.Series) -> Wording:
        taken = set(words_of(" ".join(map(str, values))))
        words, given = (
            " ".join(word for word in each.split() if word not in taken) for each in (self.words, self.given)
        )
        return replace(self, words=words or self.words, given=given or self.given)
