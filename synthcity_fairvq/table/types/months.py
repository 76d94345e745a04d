"""The names of months in any language, and in any shortening, such as "März", "févr." or "Sept"."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TypeAlias

import pandas as pd

from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import short_text, spread

ENGLISH = "january february march april may june july august september october november december".split()  # noqa: SIM905
WORD = re.compile(r"[^\W\d_]{3,}(?:\.(?= ))?")
MonthWords: TypeAlias = tuple[tuple[str, int], ...]
"""Words and their months, from 0. A month's first word is the one to write."""

_LOCALES = "de_DE de_AT fr_FR es it_IT pt_BR nl_NL da_DK no_NO pl_PL ro_RO hu_HU tr_TR id_ID sl_SI ru_RU el_GR"
_PLAIN = {*ENGLISH, *(name[:3] for name in ENGLISH)}
_MOST_WORDS, _FEWEST_MONTHS = 40, 2


@cache
def _languages() -> list[list[str]]:
    providers = (import_module(f"faker.providers.date_time.{locale}").Provider for locale in _LOCALES.split())
    names = (getattr(provider, "MONTH_NAMES", {}) for provider in providers)
    return [ENGLISH, *([name.lower() for name in each.values()] for each in names if len(each) == 12)]


def _month(word: str, names: Sequence[str]) -> int | None:
    """The one month that a word shortens ("Okt", "Mrz") or inflects ("lutego")."""
    word = word.lower().rstrip(".")

    def likeness(name: str) -> int:
        letters, shared = iter(name), max(size for size in range(len(word) + 1) if name.startswith(word[:size]))
        is_short = shared and (shared == len(word) or len(word) == 3) and all(letter in letters for letter in word)
        return shared if is_short or (shared >= max(3, len(name) - 4) and len(word) <= len(name) + 2) else 0

    scores = list(map(likeness, names))
    return scores.index(best) if (best := max(scores)) and scores.count(best) == 1 else None


def month_words(profile: Profile) -> MonthWords:
    """The words for months, if most cells have one beside a number, and `strptime` would not know them all."""
    values = profile.values
    if profile.kind != "string" or not _may_have_months(spread(values, 50)):
        return ()
    cells = Counter(tuple(WORD.findall(short_text(value))) for value in spread(values, 5000))
    words = Counter(word for cell in cells.elements() for word in cell)
    if len(words) > _MOST_WORDS or all(word.lower() in _PLAIN for word in words):
        return ()
    readings = [{word: at for word in words if (at := _month(word, names)) is not None} for names in _languages()]
    # A date has one month, so a language in which "Fri" is February does not fit "Fri 5 Mar".
    fitting = [sum(n for cell, n in cells.items() if sum(word in each for word in cell) == 1) for each in readings]
    best = fitting.index(max(fitting))
    found, names = readings[best], _languages()[best]
    is_new = any(word.lower() not in _PLAIN for word in found)
    if not is_new or len(set(found.values())) < _FEWEST_MONTHS or 4 * fitting[best] < 3 * cells.total():
        return ()
    # The words are saved, and a rare one that is only like a month could be somebody's name.
    found = {
        word: at
        for word, at in found.items()
        if names[at].startswith(word.lower().rstrip("."))
        or profile.is_shared(values.str.contains(word, regex=False).to_numpy(dtype=bool))
    }
    if not found:
        return ()
    seen = sorted(found, key=lambda word: -words[word])
    # A month that the source lacks is written in the manner of the commonest.
    size = None if len(seen[0]) > 4 or any(len(word.rstrip(".")) > 5 for word in seen) else 3
    case = str.upper if seen[0].isupper() else str.title if seen[0].istitle() else str.lower
    lacking = [(case(name[:size]), at) for at, name in enumerate(names) if at not in found.values()]
    return (*((word, found[word]) for word in seen), *(pair for pair in lacking if pair[0] not in found))


def _may_have_months(some: pd.Series) -> bool:
    texts = map(short_text, some)
    return 2 * sum(bool(WORD.search(text) and re.search(r"(?<!\d)\d\d(\d\d)?(?!\d)", text)) for text in texts) > len(
        some
    )


def in_english(texts: pd.Series, words: MonthWords) -> pd.Series:
    if not words:
        return texts
    names = {word.lower().rstrip("."): ENGLISH[at][:3].title() for word, at in reversed(words)}
    return texts.str.replace(WORD, lambda word: names.get(word[0].lower().rstrip("."), word[0]), regex=True)
