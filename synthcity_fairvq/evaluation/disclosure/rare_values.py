"""The test for names, identifiers and rare labels that reappear."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.records import pooled_people
from synthcity_fairvq.evaluation.disclosure.significance import (
    LEVEL,
    LEVEL_ALONE,
    against_holdout,
    against_pairs,
    share_of_pairs,
)
from synthcity_fairvq.evaluation.metrics import Tables
from synthcity_fairvq.table import Indices, Mask, People

LONG = 1e6
"""Whole numbers from this size, if nearly all differ, can identify people whatever role their column was given."""

SHORTEST_RUN = 20


@dataclass(frozen=True)
class RareValues:
    """What the search found.

    Attributes:
        reused: The synthetic columns in which rare values reappear more than chance allows.
        added: The columns that only the synthetic table has.
        texts: For each real column with rare values, the codes of its training rows and then of its synthetic ones.
        metrics: The shares of rows with any rare value.
    """

    reused: list[Hashable]
    added: list[Hashable]
    texts: list[Indices]
    metrics: dict[str, float | None]


def find_rare_values(tables: Tables, rng: np.random.Generator) -> RareValues:
    train, min_count = tables.train.frame, tables.safe.min_count
    # A CSV file turns every name into text.
    made, held = (
        {str(k): v for k, v in rows.frame.items()} if rows else {} for rows in (tables.synthetic, tables.holdout)
    )
    known = set(map(str, train))
    added = {
        name: _as_text(column, may_be_key=True)
        for name, column in tables.synthetic.frame.items()
        if str(name) not in known
    }
    people, is_member = pooled_people(tables)
    carries, holdout_carries = (np.zeros(len(rows or ()), dtype=bool) for rows in (tables.synthetic, tables.holdout))
    searches, texts = [], []
    for name in tables.table.names:
        if tables.table.is_quantity(name) and not _is_long_key(train[name], tables.train.n_people):
            continue
        may_be_key = tables.table.field(name).surrogate is not None or train[name].dtype.kind in "iuf"
        real = [
            _as_text(column, may_be_key=may_be_key)
            for column in (train[name], held.get(str(name)))
            if column is not None
        ]
        own = {name: _as_text(made[str(name)], may_be_key=may_be_key)} if str(name) in made else {}
        for where, column in (own | added).items():
            codes, values = pd.factorize(pd.concat([*real, column]))
            learnt, unseen, found = np.split(codes, [len(train), len(codes) - len(column)])
            held_by = People(tables.train.people).holding(learnt, len(values))
            if (rare := np.append((held_by > 0) & (held_by < min_count), False)).any():
                carries |= rare[found]
                holdout_carries |= rare[unseen] if len(unseen) else False
                searches.append((where, np.append(learnt, unseen), found))
                texts += [np.append(learnt, found)] if rare[found].any() else []
    reused = []
    for where, codes, found in searches:
        having = people[: len(codes)]  # without the held-out people, if they lack the column
        if _reappear(codes, found, People(having, min_count), is_member[: having.max() + 1], len(searches), rng):
            reused.append(where)
    shares = {
        "rare_values": float(carries.mean()),
        "holdout_rare_values": float(holdout_carries.mean()) if held else None,
    }
    return RareValues(list(dict.fromkeys(reused)), list(added), texts, shares)


def _reappear(
    real: Indices, synthetic: Indices, people: People, is_member: Mask, n_tests: int, rng: np.random.Generator
) -> bool:
    """Whether the synthetic rows hold too many training people's rare values. A missing value's code is -1."""
    held_by, level = people.holding(real), LEVEL / n_tests
    rows = rng.permutation(np.flatnonzero((real >= 0) & np.isin(real, synthetic)))
    rows = rows[held_by[real[rows]] < people.min_count]
    # A value counts for one of its holders, and a person once.
    matched = is_member[np.unique(people.of_row[rows[np.unique(real[rows], return_index=True)[1]]])]
    found, control, n_members = int(matched.sum()), int((~matched).sum()), int(is_member.sum())
    # Good-Turing: a fresh row has a value that k people hold as often as a real person has one that k others do.
    natural = math.ceil(held_by[(held_by > 1) & (held_by <= people.min_count)].sum() / 2)
    sizes = int((synthetic >= 0).sum()), len(np.unique(people.of_row[real >= 0]))
    counts = [against_pairs(found, control + natural, n_members, share_of_pairs(*sizes, is_member.mean()), level)]
    if not is_member.all():
        counts.append(against_holdout(found, control, n_members, int((~is_member).sum()), level))
        # Everyone against real pairs alone, in case the holdout was copied too.
        counts.append(
            against_pairs(len(matched), natural, len(is_member), share_of_pairs(*sizes, 1), LEVEL_ALONE / n_tests)
        )
    return any(count.is_sign for count in counts)


def _as_text(column: pd.Series, *, may_be_key: bool) -> pd.Series:
    """In one spelling, whatever the case, the spacing or the type of a number. A key's serial numbers are missing."""
    codes, values = pd.factorize(column.astype("string"))
    text = pd.Series(values).str.casefold().str.replace(r"\s+|^\s*0+(?=\d)|(?<=\d)\.0$", "", regex=True)
    ignored = (text == "").to_numpy(dtype=bool)
    if may_be_key:
        ignored = ignored | _is_serial(text, np.bincount(codes[codes >= 0], minlength=len(text)))
    return pd.Series(text.mask(ignored).array.take(codes, allow_fill=True))


def _is_serial(text: pd.Series, n_rows: Indices) -> Mask:
    """Which values lie in a near-unbroken run of numbers after one prefix, which fresh keys repeat without copying."""
    prefix = text.str.rstrip("0123456789")
    digits = [value[len(start) :][-18:] for value, start in zip(text, prefix, strict=True)]
    numbers = pd.DataFrame({"number": [float(each or "nan") for each in digits], "rows": n_rows})
    runs = numbers.groupby(pd.factorize(prefix)[0])
    span = runs["number"].transform("max") - runs["number"].transform("min")
    is_long = runs["number"].transform("count") >= min(SHORTEST_RUN, len(text))
    return (is_long & (span < 10 * runs["rows"].transform("sum"))).to_numpy(dtype=bool)


def _is_long_key(column: pd.Series, n_people: int) -> bool:
    if column.dtype.kind not in "iufO":
        return False
    numbers = (
        pd.to_numeric(column.astype(object) if column.dtype.kind == "O" else column, errors="coerce")
        .dropna()
        .astype(float)
    )
    is_varied = numbers.nunique() >= 0.9 * min(len(numbers), n_people) > 0
    return bool(is_varied and numbers.abs().median() >= LONG and (numbers % 1 == 0).all())
