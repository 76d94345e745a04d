"""Choosing a stand-in for each identifier, so that none equals a real value and a row's names agree."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.identifiers import WORDED, Kind, is_ip_address, some_texts
from synthcity_fairvq.table.disclosure.keys import Pattern, Serials
from synthcity_fairvq.table.disclosure.names import is_placeholder, words_of
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.words import MOST_WORDS_IN_TEXT, Wording, invented
from synthcity_fairvq.table.types import Profile, Surrogate

_STYLES = {"e-mail address": "email", "free text": "text"}
_PARTS = {"name": {"given", "surname"}, "given name": {"given"}, "surname": {"surname"}, "e-mail address": set()}


def fit_surrogates(
    columns: Mapping[int, tuple[Profile, Kind]], unique: Collection[int], people: People, rng: np.random.Generator
) -> dict[int, Surrogate]:
    """A surrogate for each of `columns`. Those that are `unique` may grow to stay so."""
    values = {j: profile.values[[not is_placeholder(v) for v in profile.values]] for j, (profile, _) in columns.items()}
    worded = {
        j: each
        for j, each in columns.items()
        if each[1] in WORDED and values[j].dtype == object and each[0].kind != "bytes"
    }
    surrogates: dict[int, Surrogate] = {
        j: _keys(profile, values[j], people, unique=j in unique)
        for j, (profile, _) in columns.items()
        if j not in worded
    }
    for same in _identities(worded):
        words, given = invented(rng, given=False), invented(rng, given=True)
        surrogates |= {j: _wording(*columns[j], words, given) for j in same}
    return avoiding(surrogates, {j: values[j] for j in worded})


def avoiding(surrogates: Mapping[int, Surrogate], values: Mapping[int, pd.Series]) -> dict[int, Surrogate]:
    """The `surrogates`, clear of the `values` of their columns. A word is struck from all, so that they agree."""
    worded = [j for j in values if isinstance(surrogates[j], Wording)]
    texts = pd.Series([text for j in worded for text in values[j]], dtype=object)
    cleared = {j: surrogates[j].avoiding(texts if j in worded else values[j]) for j in values}
    return {**surrogates, **cleared}


def _keys(profile: Profile, values: pd.Series, people: People, *, unique: bool) -> Surrogate:
    if profile.kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        return Serials.fit(values.to_numpy(float if values.dtype == object else None), unique=unique)
    if values.dtype != object or profile.kind in ("datetime", "timedelta"):
        raise ValueError(
            f"Column {profile.name!r} is of type {values.dtype}, which has no surrogates. "
            "Convert it to text, give it another role, or drop it."
        )
    addresses = [text for text in some_texts(profile) if is_ip_address(text)]
    if 2 * len(addresses) > len(some_texts(profile)):
        return Serials.of_addresses(6 if 2 * sum(":" in text for text in addresses) > len(addresses) else 4)
    if (
        profile.kind == "string"
        and values.str.fullmatch(r"0|[1-9][0-9]{0,14}").all()
        and values.str.len().nunique() > 1
    ):
        return Serials.fit(values.to_numpy().astype(np.int64), unique=unique, form="text")
    return Pattern.fit(values.tolist(), people.min_count, unique=unique)


def _wording(profile: Profile, kind: Kind, words: str, given: str) -> Wording:
    texts, style = some_texts(profile), _STYLES.get(kind, kind)
    if kind == "name" and 2 * sum("," in text for text in texts) > len(texts):
        style = "surname first"
    length = int(np.median([len(text.split()) for text in texts] or [1]).clip(1, MOST_WORDS_IN_TEXT))
    case = "lower" if " ".join(texts).islower() else "upper" if " ".join(texts).isupper() else ""
    return Wording(words, "" if style == "text" else given, style, length, case)


def _identities(columns: Mapping[int, tuple[Profile, Kind]]) -> list[list[int]]:
    """The columns that name one person: those that share words in a row, and else parts that complete each other."""
    identities: list[list[int]] = []
    named = {j: each for j, each in columns.items() if each[1] in _PARTS}
    for j, (profile, kind) in sorted(named.items(), key=lambda item: item[1][1] == "e-mail address"):
        sharing = (same for same in identities if any(_share_words(profile, named[other][0]) for other in same))
        lacking = (
            same
            for same in (identities if kind == "e-mail address" else identities[-1:])
            if all(named[other][1] != kind and not _PARTS[named[other][1]] & _PARTS[kind] for other in same)
        )
        if same := next(sharing, None) or next(lacking, None):
            same.append(j)
        else:
            identities.append([j])
    return identities + [[j] for j in columns if j not in named]


def _share_words(first: Profile, second: Profile) -> bool:
    """Whether most rows have a word of one column somewhere in the other, as jsmith@ has Smith."""
    rows = np.flatnonzero((first.codes >= 0) & (second.codes >= 0))[:200]
    texts = [
        [str(value).casefold().partition("@")[0] for value in each.values.iloc[each.codes[rows]]]
        for each in (first, second)
    ]
    shared = [
        any(len(word) > 2 and word in other for own, other in (pair, pair[::-1]) for word in words_of(own))
        for pair in zip(*texts, strict=True)
    ]
    return 2 * sum(shared) > len(rows)
