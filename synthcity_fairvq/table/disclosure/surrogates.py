"""Stand-ins for names, e-mail addresses and free text, and the choice of a stand-in for any column."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure.identifiers import holds_emails, holds_names
from synthcity_fairvq.table.disclosure.keys import Pattern, Serials
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.types import Profile, Surrogate, is_blank

WORDS = 1500
MOST_WORDS_IN_TEXT = 30
_SYLLABLES = (
    "b br c cl d dr f g gr h j k l m n p r s st t tr v w z",
    "a e i o u",
    "l ld ll m n nd r rd rl rn rv s sk th v",
    "a e i o",
    "by ck dale ford ham land ley low mont ner rick son ston ton vik well win",
)


@stored("Wording")
@dataclass(frozen=True)
class Wording:
    """Text made with invented words, none of which occurs in the source column.

    The words are a small random share of all that could be invented, so the absence of one tells nothing.

    Attributes:
        style: "email", "name", "surname first", "word" or "text".
        length: The words in a "text".
    """

    words: str
    style: str
    length: Annotated[int, Range(1, MOST_WORDS_IN_TEXT)]

    def __post_init__(self) -> None:
        check_fields(self, "length")

    @classmethod
    def fit(cls, profile: Profile, rng: np.random.Generator) -> Wording:
        texts = [str(value) for value in profile.values]
        taken = set(re.findall("[a-z]+", " ".join(texts).lower()))
        parts = [rng.choice(choices.split(), WORDS) for choices in _SYLLABLES]
        words = " ".join(word for word in dict.fromkeys(map("".join, zip(*parts, strict=True))) if word not in taken)
        length = int(np.median([len(text.split()) for text in texts[:1000]] or [1]).clip(1, MOST_WORDS_IN_TEXT))
        if holds_emails(profile):
            style = "email"
        elif not holds_names(profile):
            style = "text"
        else:
            style = "word" if length == 1 else "surname first" if profile.share_matching(".+, .+") > 0.5 else "name"
        return cls(words, style, length)

    def draw(self, first_row: int, count: int, rng: np.random.Generator) -> np.ndarray:
        words = np.array(self.words.split() if self.style in ("text", "email") else self.words.title().split(), object)
        if self.style == "text":
            return np.array(list(map(" ".join, rng.choice(words, (count, self.length)).tolist())), dtype=object)
        from faker.providers.person.en_US import Provider  # slow to import, and few tables need it

        given = np.array([name.lower() if self.style == "email" else name for name in Provider.first_names], object)
        # A large prime stride visits every pair of names before it repeats one.
        pairs = len(given) * len(words)
        slots = (first_row % pairs + np.arange(count)) * 15_485_863 % pairs
        first, last = given[slots // len(words)], words[slots % len(words)]
        if self.style == "email":
            rows = range(first_row, first_row + count)
            return np.array([f"{a}.{b}{row}@example.org" for a, b, row in zip(first, last, rows, strict=True)], object)
        return (
            last
            if self.style == "word"
            else last + ", " + first
            if self.style == "surname first"
            else first + " " + last
        )


def fit_surrogate(
    profile: Profile, people: People, rng: np.random.Generator, *, is_text: bool, unique: bool
) -> Surrogate:
    values = profile.values[~is_blank(profile.values)]
    if profile.kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return Serials.fit(values.to_numpy(float if values.dtype == object else None), unique=unique)
    if values.dtype != object:
        raise ValueError(
            f"Column {profile.name!r} is of type {values.dtype}, which has no surrogates. "
            "Convert it to text, give it another role, or drop it."
        )
    if holds_emails(profile) or (is_text and profile.kind != "bytes"):
        return Wording.fit(profile, rng)
    if (
        profile.kind == "string"
        and values.str.fullmatch(r"0|[1-9][0-9]{0,14}").all()
        and values.str.len().nunique() > 1
    ):
        return Serials.fit(values.to_numpy().astype(np.int64), unique=unique, as_text=True)
    return Pattern.fit(values.tolist(), people.min_count, unique=unique)
