"""The other people in a table, such as the drivers of its customers, and the columns that are facts about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.hints import hints_at, names_no_person, person_words
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.repeats import fixes, groups_by
from synthcity_fairvq.table.disclosure.signs import Signs
from synthcity_fairvq.table.rows import Indices

MOST_ROWS, MOST_KINDS, FEWEST_PAIRS = 20_000, 12, 6
MOST_CHANGES = 4
"""How many values of one fact a person has on average, as of a salary that is raised."""


def with_others(people: People, signs: Sequence[Signs]) -> People:
    """`people`, with each other kind that has facts of its own. A fact of two kinds is that of the fewer people."""
    keys = [each for each in signs if _may_be_people(each, people)] if people.min_count > 1 else []
    rows = np.random.default_rng(0).permutation(len(people.of_row))[:MOST_ROWS]
    others, taken = [], {*people.key, *(key.profile.name for key in keys if key.identifies)}
    for key in sorted(keys, key=lambda key: (not key.identifies, key.count))[:MOST_KINDS]:
        free = [each for each in signs if each is not key and each.profile.name not in taken and not each.identifies]
        if free and (facts := _facts(key, free, rows[key.codes[rows] >= 0])):
            names = tuple(each.profile.name for each in facts)
            others.append(People(_owners(key, facts, people), people.min_count, (key.profile.name,), facts=names))
            taken.update(names)
    return replace(people, others=tuple(others))


def _may_be_people(key: Signs, people: People) -> bool:
    """Whether it may name people, of whom some would pass for a crowd if `people` were counted."""
    if key.is_label or key.profile.name in people.key or not 1 < key.count < people.count:
        return False
    is_id = hints_at(key.profile, "person's key") and hints_at(key.profile, "key")  # however few values it has
    if not (is_id or key.identifies or key.kind or (key.is_serial and not names_no_person(key.profile))):
        return False
    shared = people.share(key.codes, key.count)
    # Strangers share a surname, and relatives an address too, but only a few surnames are common.
    return bool(shared.any() if key.identifies else 2 * key.profile.rows[shared].sum() > key.profile.rows.sum())


def _facts(key: Signs, columns: Sequence[Signs], rows: Indices) -> list[Signs]:
    """A salary or a date of birth is somebody's own. An office is not, unless its name says so."""
    own, codes = key.codes[rows], np.column_stack([each.codes[rows] for each in columns])
    fixed, words, facts = fixes(pd.factorize(own)[0], codes, FEWEST_PAIRS), person_words(key.profile), []
    for each, cells, is_fixed in zip(columns, codes.T, fixed, strict=True):
        is_named = not words.isdisjoint(each.profile.words.split())
        is_fine = key.count < 2 * each.count <= 2 * MOST_CHANGES * key.count
        if not is_fixed and (is_fine or is_named) and each.count > key.count:
            is_fixed = fixes(groups_by(cells[:, None]), own[:, None], FEWEST_PAIRS)[0]
        elif is_named:  # a rare trait is as much somebody's own as a common one, though it shows no pattern
            is_fixed |= bool((pd.Series(cells).groupby(own).nunique() == 1).all())
        if is_fixed and (is_named or each.is_trait or (is_fine and _is_measure(each))):
            facts.append(each)
    # A bare key or a long number is as likely a product's, whose price is no secret.
    is_person = key.is_named or words or key.kind not in (None, "long number", "network address")
    return facts if is_person or any(each.is_trait for each in facts) else []


def _is_measure(column: Signs) -> bool:
    return column.numbers is not None and not (hints_at(column.profile, "of a thing") or column.is_calendar)


def _owners(key: Signs, facts: Sequence[Signs], people: People) -> Indices:
    """Each row's person. A row with a blank key goes to someone with its finest fact, or else counts as before."""
    finest = max(facts, key=lambda each: each.count).codes
    known = pd.Series(key.codes).where(key.codes >= 0)
    known = known.fillna(known.groupby(np.where(finest >= 0, finest, np.nan)).transform("first"))
    return pd.factorize(np.where(known.isna(), -1 - people.of_row, known))[0]
