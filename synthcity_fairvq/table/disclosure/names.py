"""Recognising the names of people, by Faker's lists of names and places and by an English dictionary."""

from __future__ import annotations

import calendar
import pkgutil
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.hints import hints_at, names_no_person
from synthcity_fairvq.table.types import Profile

NamePart: TypeAlias = Literal["name", "given name", "surname"]

EVERYDAY = 15_000
"""A word that the dictionary counts this often, as "major" and "brown", is no sign of a name."""

FEWEST_UNKNOWN = 8
"""How many different values it takes for their form alone to show that they are names."""

_WORD = re.compile(r"[^\s!-@\[-`{-~\u2010-\u2027]+")  # \w would split Hindi and Thai words at their vowels
_NAME_LIKE = re.compile(r"[^\d:;/|_@%&+<>=]{2,60}")
_TITLES = {"dr", "mr", "mrs", "ms", "miss", "prof", "doctor", "nurse"}
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "la", "le", "van", "von", "jr", "sr", "md", "phd"}
_CALENDAR = {name.casefold() for names in (calendar.month_name, calendar.month_abbr) for name in names}


def _listed(package: ModuleType, *attributes: str) -> list[frozenset[str]]:
    """For each pattern of `attributes`, what the providers of all locales list under such names."""
    found: list[set[str]] = [set() for _ in attributes]
    locales = (f"{package.__name__}.{each.name}" for each in pkgutil.iter_modules(package.__path__) if each.ispkg)
    for module in (package, *map(import_module, locales)):
        for attribute, values in vars(module.Provider).items():
            for pattern, words in zip(attributes, found, strict=True):
                if re.search(pattern, attribute) and isinstance(values, tuple | list | dict | set):
                    words.update(value.casefold() for value in values if isinstance(value, str))
    return [frozenset(words) for words in found]


@cache
def _names() -> list[frozenset[str]]:
    """Given names, and surnames."""
    return _listed(import_module("faker.providers.person"), "first.*names", "last.*names")


@cache
def _things() -> frozenset[str]:
    """Places, colours and trades, many of which are also names."""
    (listed,) = _listed(
        import_module("faker.providers.address"), "cities|city_names|states$|countries|country_codes|provinces$"
    )
    towns = import_module("faker.providers.geo").Provider.land_coords
    (colours,) = _listed(import_module("faker.providers.color"), "colors")
    (trades,) = _listed(import_module("faker.providers.job"), "^jobs")
    return (
        listed
        | colours
        | trades
        | {name.casefold() for town in towns for name in (town[2], town[4].rpartition("/")[2])}
    )


@cache
def _commonest() -> list[frozenset[str]]:
    """The given names and the surnames that an English dictionary counts often because they are names."""
    provider = import_module("faker.providers.person.en_US").Provider
    return [frozenset(map(str.casefold, names)) for names in (provider.first_names, provider.last_names)]


@cache
def _legal_forms() -> frozenset[str]:
    """Such as "Ltd" and "GmbH"."""
    return _listed(import_module("faker.providers.company"), "company_suffixes")[0] - _names()[0] - _names()[1]


@cache
def _dictionary(language: str = "en") -> Mapping[str, int]:
    return dict(import_module("spellchecker").SpellChecker(language=language).word_frequency.dictionary)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def is_wording(text: str) -> bool:
    """Whether a value that is no name is made of words, as a product's title or a town is."""
    word = text.casefold()
    return bool(_NAME_LIKE.fullmatch(text)) and (" " in text or word in _dictionary() or word in _things())


def _has_full_name(text: str) -> bool:
    """Whether a known surname follows a given name, or any name a title: "eric.lloyd (6994)", "Nurse Brenda"."""
    words = words_of(text[:100])
    if len(words) < 2 or _is_firm(words):
        return False
    is_titled = words[0] in _TITLES and (_is_name(words[1], 0) or words[1] not in _dictionary())
    pairs = [*pairwise(words), *[(words[1], words[0])] * bool(re.match(r"\S+,", text))]
    return (is_titled or any(_is_name(a, 0) and _is_name(b, 1) for a, b in pairs)) and text.casefold() not in _things()


def _is_name(word: str, place: int) -> bool:
    """Whether a word is a given name (at `place` 0) or a surname (1), and not mostly something else."""
    is_rare = word in _names()[place] and _dictionary().get(word, 0) < EVERYDAY
    return len(word) > 2 and (is_rare or word in _commonest()[place])


def _is_firm(words: Sequence[str]) -> bool:
    return words[-1] in _legal_forms()


def _share_a_word(texts: Sequence[str]) -> bool:
    """Whether many start or end alike, as "San Jose" and "San Diego" do and people's names do not."""
    cut = [words for text in texts if len(words := words_of(text)) > 1 and words[0] not in _TITLES]
    cut = [words for words in cut if not _is_firm(words)]
    ends = Counter(word for words in cut for word in {words[0], words[-1]} if word.isascii() and len(word) > 2)
    word, count = ends.most_common(1)[0] if ends else ("", 0)
    return count >= max(3, 0.35 * len(texts)) and sum(len(words) == 2 for words in cut if word in words) >= count / 2


def full_names(texts: Sequence[str]) -> list[bool]:
    found = list(map(_has_full_name, texts))
    return [False] * len(texts) if any(found) and _share_a_word(texts) else found


def _are_foreign(texts: Sequence[str]) -> bool:
    """Whether most are ordinary words of another language."""
    known = (_dictionary(language) for language in ("de", "es", "fr", "pt"))
    return any(np.mean([all(word in each for word in words_of(text)) for text in texts]) > 0.6 for each in known)


def _are_things(texts: Sequence[str]) -> bool:
    return _share_a_word(texts) or bool(np.mean([text.casefold() in _things() for text in texts]) >= 0.5)


def _judge(text: str) -> str:
    """What one value is: a `NamePart`; "unknown" or "unknown words" if no list has it; or "other"."""
    given, surnames = _names()
    counts, words = _dictionary(), words_of(text)
    if not (_NAME_LIKE.fullmatch(text) and 0 < len(words) <= 6) or (len(words) > 1 and _is_firm(words)):
        return "other"
    if len(words) > 1 and words[0] in _TITLES and (words[1] not in counts or words[1] in given or words[1] in surnames):
        return "name"
    core = [word for word in words if (len(word) > 1 or not word.isascii()) and word not in _PARTICLES | _TITLES]
    if not core or any(word in counts and word not in given and word not in surnames for word in core):
        return "other"
    telling = [word for word in core if counts.get(word, 0) < EVERYDAY and word not in _CALENDAR]
    if not telling or (core[0] not in telling and "," not in text):
        return "other"
    word = core[0]
    if len(words) > 1:
        if any(word in given or word in surnames for word in telling):
            return "name"
        return "unknown words" if text.istitle() or text.isupper() else "other"
    if word in given or word in surnames:
        return "given name" if word in given else "surname"
    # Chinese, Japanese and Korean names have no space.
    joined = not word.isascii() and len(word) <= 6 and any(word[:k] in surnames and word[k:] in given for k in (1, 2))
    is_login = text.islower() and len(word) > 4 and word[1:] in surnames  # as in "bmitchell"
    return "name" if joined else "surname" if is_login else "unknown"


def name_part(profile: Profile) -> NamePart | None:
    """Which part of people's names a column holds, if it holds any."""
    if profile.kind not in ("string", "bytes", "mixed", "mixed-integer"):
        return None
    # The commonest values, since only those could be released.
    commonest = profile.values.iloc[np.argsort(-profile.rows, kind="stable")[:200]]
    cells = (text.decode(errors="replace") if isinstance(text, bytes) else text for text in commonest)
    texts = [text.strip() for text in cells if isinstance(text, str) and not is_placeholder(text)]
    if not texts or max(np.median([len(text) for text in texts]) > 60, 2 * len(texts) < len(commonest) - 2):
        return None
    n_full, is_thing = sum(full_names(texts)), names_no_person(profile)
    if n_full >= (0.7 if is_thing or len(texts) < FEWEST_UNKNOWN else 0.35) * len(texts):
        return "name"
    said_so = hints_at(profile, "person's name")
    if is_thing or len(texts) < (1 if said_so else 2) or not any(map(_NAME_LIKE.fullmatch, texts)):
        return None
    shares = pd.Series(map(_judge, texts)).value_counts(normalize=True)
    full, given, last, word, words = (
        shares.get(kind, 0.0) for kind in ("name", "given name", "surname", "unknown", "unknown words")
    )
    known, hinted, many = full + given + last, hints_at(profile, "name"), len(texts) >= FEWEST_UNKNOWN
    if said_so:
        found = known + word + words >= 0.5
    elif hinted and known >= (0.3 if many else 0.5):
        found = True
    else:
        in_form = full + words >= 0.85 and (many or hinted or full > 0) and (full > 0.3 or not _are_foreign(texts))
        found = full >= 0.5 or in_form or (given >= 0.6 and len(texts) > 2) or (known >= 0.6 and many)
    if not found or (not said_so and _are_things(texts)):
        return None
    if full + words > given + last + word:
        return "name"
    # Many surnames are given names somewhere, so the two lists are compared as wholes.
    in_given, in_surnames = (np.mean([text.casefold() in names for text in texts]) for names in _names())
    if in_given == in_surnames:
        return "given name" if re.search("first|given|fore", profile.words) else "surname"
    return "given name" if in_given > in_surnames else "surname"


def is_placeholder(value: Any) -> bool:
    """Whether a cell among names or keys says that there is none."""
    return isinstance(value, str) and bool(
        re.fullmatch(r"\W*(n/?a|nan|none|null|nil|unknown)?\W*", value[:20].casefold())
    )
