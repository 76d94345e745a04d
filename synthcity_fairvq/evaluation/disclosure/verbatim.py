"""The test for whole rows that reappear, which can show the copies of too few people for any count to."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.significance import LEVEL_ALONE, against_pairs, share_of_pairs
from synthcity_fairvq.evaluation.metrics import Tables, exceeds, fingerprints
from synthcity_fairvq.table import Indices, Mask, People, Values

SHARED = 0.02
"""Columns tell people apart if no greater share of real rows equal another person's in them."""

FEWEST_FOR_A_SIGN = 3
"""One or two matches may be of a blank row, or of a record that was entered twice."""

FAR = 5
"""The odds ratio of a match that is far beyond chance. Merely favouring common rows gives less."""


@dataclass(frozen=True)
class Verbatim:
    """The training people whose row, which fewer than `min_count` people have, reappears beyond chance.

    Attributes:
        is_sign: Whether that shows copying. If not, it still clears nobody: a generator may have collapsed on them.
    """

    n_people: int
    is_sign: bool


def find_verbatim(tables: Tables, used: Mask, texts: Sequence[Indices]) -> Verbatim | None:
    """`texts` are the codes of names and the like, for the training rows and then the synthetic ones."""
    people, n = People(pd.factorize(tables.train.people)[0], tables.safe.min_count), len(tables.train)
    cells = np.vstack([tables.train.values, tables.synthetic.values])[:, used]
    found = [_compare(cells, people, n)]
    if texts:  # as well, since a fresh name must not hide a copy
        found.append(_compare(np.column_stack([cells, *texts]), people, n))
    return max(filter(None, found), key=lambda each: (each.is_sign, each.n_people), default=None)


def _compare(cells: Values, people: People, n: int) -> Verbatim | None:
    """The first `n` rows are real."""
    real, made = np.split(pd.factorize(fingerprints(cells))[0], [n])
    held_by, rare = people.holding(real, len(cells)), max(people.min_count, 2)
    copied = (held_by[made] > 0) & (held_by[made] < rare)
    if not copied.any():
        return None
    n_people = len(np.unique(people.of_row[np.isin(real, made[copied])]))
    if held_by.max() == 1 and _tells_apart_twice(cells[:n], people):
        return Verbatim(n_people, n_people >= FEWEST_FOR_A_SIGN)
    share, chance = float(copied.mean()), float(((held_by[real] > 1) & (held_by[real] <= rare)).mean())
    is_far = share * (1 - chance) > FAR * chance * (1 - share) and exceeds(share, len(made), chance, people.count)
    # A short table often has no equal rows by luck, which only an exact test allows for.
    pairs, of_pairs = math.ceil(chance * people.count / 2), share_of_pairs(len(made), people.count, 1)
    is_sure = against_pairs(int(copied.sum()), pairs, len(made), of_pairs, LEVEL_ALONE).is_sign
    return Verbatim(n_people, is_sign=False) if is_far and is_sure else None


def _tells_apart_twice(cells: Values, people: People) -> bool:
    """Whether two separate sets of columns each tell people apart. A fresh row will hardly match in both."""

    def tells_apart(columns: Indices) -> bool:
        codes = pd.factorize(fingerprints(cells[:, columns]))[0]
        return bool((people.holding(codes)[codes] > 1).mean() <= SHARED)

    order = np.argsort([-len(pd.unique(column)) for column in cells.T], kind="stable")
    cut = bisect_left(range(len(order)), True, key=lambda k: tells_apart(order[:k]))
    splits = (order[:cut], order[cut:]), (order[::2], order[1::2])
    return any(all(map(tells_apart, split)) for split in splits)
