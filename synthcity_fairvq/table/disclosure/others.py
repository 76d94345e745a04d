"""The other people in a table, such as the drivers of its customers, and the columns that are facts about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.hints import hints_at, names_a_key, names_no_person, noun_of, person_words
from synthcity_fairvq.table.disclosure.identifiers import NEARLY_ALL
from synthcity_fairvq.table.disclosure.people import People, head_counts
from synthcity_fairvq.table.disclosure.repeats import fixes, groups_by
from synthcity_fairvq.table.disclosure.signs import Signs
from synthcity_fairvq.table.rows import Indices

MOST_ROWS, MOST_KINDS, FEWEST_PAIRS = 20_000, 12, 6
MOST_CHANGES = 4
"""How many values of one fact a person has on average, as of a salary that is raised."""


def with_others(people: People, signs: Sequence[Signs]) -> People:
    """`people`, with each other kind that has facts of its own. A fact of two kinds is that of the fewer people."""
    if people.min_count == 1:
        return people
    rows = np.random.default_rng(0).permutation(len(people.of_row))[:MOST_ROWS]
    personal = [each for each in signs if _is_personal(each)]
    keys = [each for each in signs if _may_be_people(each, people, personal, rows)]
    others, taken = (
        list[People](),
        {*people.key, *(key.profile.name for key in keys if key.identifies or _is_declared(key))},
    )
    keys.sort(key=lambda key: (not _is_declared(key), not key.identifies, not _is_key(key), key.count))
    for key in keys[:MOST_KINDS]:
        if any(key.profile.name in other.facts for other in others):
            continue
        free = [each for each in signs if each is not key and each.profile.name not in taken and not each.identifies]
        fixed = _fixed_by(key, free, rows[key.codes[rows] >= 0])
        facts = [each for each in fixed if _is_own(each, key, people.min_count)]
        if facts and _is_person(key, facts, fixed):
            names = tuple(each.profile.name for each in facts)
            others.append(People(_owners(key, facts, people), people.min_count, (key.profile.name,), facts=names))
            taken.update(names)
    return replace(people, others=tuple(others))


def _is_declared(key: Signs) -> bool:
    return key.role == "identifier"


def _is_key(key: Signs) -> bool:
    """Whether it shows by itself that it tells somebody or something apart."""
    is_id = hints_at(key.profile, "person's key") and hints_at(key.profile, "key")  # however few values it has
    is_numbered = key.is_numbered and not names_no_person(key.profile)
    return bool(_is_declared(key) or is_id or key.identifies or key.kind or is_numbered)


def _is_personal(column: Signs) -> bool:
    """Whether it is a measure such as pay or age, which no thing has."""
    return hints_at(column.profile, "personal") and column.numbers is not None


def _may_be_people(key: Signs, people: People, personal: Sequence[Signs], rows: Indices) -> bool:
    """Whether it may name people, of whom some would pass for a crowd if `people` were counted."""
    if key.is_label or key.profile.name in people.key or not 1 < key.count < people.count:
        return False
    if not (_is_key(key) or _fixes_pay(key, personal, rows)):
        return False
    shared = people.share(key.codes, key.count)
    if key.identifies or _is_declared(key):
        return bool(shared.any())
    # Strangers share a surname, and relatives an address too, but only a few surnames are common.
    return bool(2 * key.profile.rows[shared].sum() > key.profile.rows.sum())


def _fixes_pay(key: Signs, personal: Sequence[Signs], rows: Indices) -> bool:
    """Whether plain labels or numbers fix a `personal` measure, and are neither words nor the steps of its scale."""
    profile = key.profile
    if not personal or key.count < 3 or hints_at(profile, "nobody") or hints_at(profile, "personal") or key.is_date:
        return False
    if key.numbers is not None and not (key.may_be_key or hints_at(profile, "key")):
        return False
    rows = rows[key.codes[rows] >= 0]
    fixed = _fixed_by(key, personal, rows)
    if not fixed or key.is_worded:
        return False
    if hints_at(profile, "key"):
        return True
    order = (profile.values.astype(str).to_numpy() if key.numbers is None else key.numbers)[key.codes[rows]]
    steps = (pd.Series(np.asarray(each.numbers)[each.codes[rows]]).groupby(order).median().dropna() for each in fixed)
    return not all(each.is_monotonic_increasing or each.is_monotonic_decreasing for each in steps)


def _fixed_by(key: Signs, columns: Sequence[Signs], rows: Indices) -> list[Signs]:
    """The columns that are the same in all of a key's rows, or that have a few values for each, as after a raise."""
    if not columns or not len(rows):
        return []
    own, codes = key.codes[rows], np.column_stack([each.codes[rows] for each in columns])
    fixed, found = fixes(pd.factorize(own)[0], codes, FEWEST_PAIRS), []
    for each, cells, is_fixed in zip(columns, codes.T, fixed, strict=True):
        is_named = _is_named_after(each, key)
        if not is_fixed and (is_named or _is_fine(each, key)) and each.count > key.count:
            is_fixed = fixes(groups_by(cells[:, None]), own[:, None], FEWEST_PAIRS)[0]
        elif not is_fixed and (is_named or _is_measure(each)):
            # What only one or two of them have shows no pattern beyond chance, and is all the more their own.
            is_fixed = _never_varies(cells, own, 0 if is_named else FEWEST_PAIRS)
        if is_fixed:
            found.append(each)
    return found


def _never_varies(cells: Indices, owners: Indices, fewest: int) -> bool:
    """Whether each owner has one value, or always none, and `fewest` rows have an uncommon one again."""
    usual = np.zeros(owners.max() + 1, dtype=np.int64)
    usual[owners] = cells
    if (usual[owners] != cells).any():
        return False
    uncommon = owners[cells != np.bincount(cells + 1).argmax() - 1]
    return len(uncommon) - len(np.unique(uncommon)) >= fewest


def _is_named_after(column: Signs, key: Signs) -> bool:
    return not (person_words(key.profile) | noun_of(key.profile)).isdisjoint(column.profile.words.split())


def _is_fine(column: Signs, key: Signs) -> bool:
    return key.count < 2 * column.count <= 2 * MOST_CHANGES * key.count


def _is_measure(column: Signs) -> bool:
    if column.numbers is None and column.profile.kind not in ("integer", "floating"):
        return False
    return _is_personal(column) or not (hints_at(column.profile, "of a thing") or column.is_calendar)


def _is_own(column: Signs, key: Signs, min_count: int) -> bool:
    """A salary is somebody's own, as is any measure that few of them hold. An office is not, unless so named."""
    if column.is_trait or _is_named_after(column, key):
        return True
    held = (key.codes >= 0) & (column.codes >= 0)
    holders = head_counts(column.codes[held], key.codes[held])
    return _is_measure(column) and bool(((holders > 0) & (holders < min_count)).any())


def _is_person(key: Signs, facts: Sequence[Signs], fixed: Sequence[Signs]) -> bool:
    """Whether a key with these facts is a person's. Where nothing shows that it is a thing's, it is."""
    profile = key.profile
    if key.is_named or key.kind not in (None, "long number", "network address") or any(f.is_trait for f in facts):
        return True
    is_thing, is_personal = hints_at(profile, "nobody"), any(map(_is_personal, facts))
    has_price = any(hints_at(each.profile, "price") for each in fixed)
    if _is_declared(key):
        return is_personal or not (is_thing and has_price)
    if person_words(profile) or is_thing or is_personal:
        return bool(person_words(profile)) or not is_thing
    has_title = any(each.count > NEARLY_ALL * key.count and each.is_worded for each in fixed)
    if has_price or has_title or any(hints_at(each.profile, "extent") for each in fixed):
        return False
    return any(_is_measure(each) and _is_fine(each, key) and not names_a_key(each.profile) for each in facts)


def _owners(key: Signs, facts: Sequence[Signs], people: People) -> Indices:
    """Each row's person. A row with a blank key goes to someone with its finest fact, or else counts as before."""
    finest = max(facts, key=lambda each: each.count).codes
    known = pd.Series(key.codes).where(key.codes >= 0)
    known = known.fillna(known.groupby(np.where(finest >= 0, finest, np.nan)).transform("first"))
    return pd.factorize(np.where(known.isna(), -1 - people.of_row, known))[0]
