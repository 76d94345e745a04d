"""The test for names, identifiers and rare labels that reappear."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.records import pooled_people
from synthcity_fairvq.evaluation.disclosure.significance import LEVEL, against_holdout, against_pairs, share_of_pairs
from synthcity_fairvq.evaluation.metrics import Tables
from synthcity_fairvq.table import Indices, Mask, People


@dataclass(frozen=True)
class RareValues:
    """The columns whose rare values reappear more than chance allows, and the shares of rows with any rare value."""

    reused: list[Hashable]
    metrics: dict[str, float | None]


def find_rare_values(tables: Tables, rng: np.random.Generator) -> RareValues:
    train, others = tables.train.frame, [rows.frame for rows in (tables.synthetic, tables.holdout) if rows]
    people, is_member = pooled_people(tables)
    min_count, carries = tables.safe.min_count, [np.zeros(len(frame), dtype=bool) for frame in others]
    columns = {}
    for name in tables.table.names:
        if tables.table.is_quantity(name) or _is_serial(train[name]) or not all(name in frame for frame in others):
            continue
        frames = [train, *others]
        codes, values = pd.factorize(pd.concat([_as_text(frame[name]) for frame in frames]))
        learnt, *rest = np.split(codes, np.cumsum([len(frame) for frame in frames[:-1]]))
        held_by = People(tables.train.people).holding(learnt, len(values))
        if (rare := np.append((held_by > 0) & (held_by < min_count), False)).any():
            carries = [before | rare[now] for before, now in zip(carries, rest, strict=True)]
            columns[name] = np.concatenate([learnt, *rest[1:]]), rest[0]
    reused = [
        name
        for name, (real, made) in columns.items()
        if _reappear(real, made, People(people, min_count), is_member, LEVEL / len(columns), rng)
    ]
    shares = [float(rows.mean()) for rows in carries]
    return RareValues(reused, {"rare_values": shares[0], "holdout_rare_values": shares[1] if shares[1:] else None})


def _reappear(
    real: Indices, synthetic: Indices, people: People, is_member: Mask, level: float, rng: np.random.Generator
) -> bool:
    """Whether the synthetic rows hold too many training people's rare values. A missing value's code is -1."""
    held_by = people.holding(real)
    rows = rng.permutation(np.flatnonzero((real >= 0) & np.isin(real, synthetic)))
    rows = rows[held_by[real[rows]] < people.min_count]
    # A value counts for one of its holders, and a person once.
    matched = is_member[np.unique(people.of_row[rows[np.unique(real[rows], return_index=True)[1]]])]
    found, control, n_members = int(matched.sum()), int((~matched).sum()), int(is_member.sum())
    if not is_member.all() and against_holdout(found, control, n_members, int((~is_member).sum()), level).is_sign:
        return True
    # Good-Turing: a fresh row has a value that k people hold as often as a real person has one that k others do.
    natural = math.ceil(held_by[(held_by > 1) & (held_by <= people.min_count)].sum() / 2)
    share = share_of_pairs(int((synthetic >= 0).sum()), len(np.unique(people.of_row[real >= 0])), is_member.mean())
    return against_pairs(found, control + natural, n_members, share, level).is_sign


def _as_text(column: pd.Series) -> pd.Series:
    """One missing value turns whole numbers into floats, which must not hide them."""
    text = column.astype("string")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def _is_serial(column: pd.Series) -> bool:
    """Whether the values are a near-unbroken run of numbers, which fresh keys repeat without copying anyone."""
    return column.dtype.kind in "iuf" and column.notna().any() and column.max() / 10 - column.min() / 10 < len(column)
