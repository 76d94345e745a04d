"""Finding the few people who have many rows, in a table where most have one and no ID tells them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.repeats import MOST_PAIRS, Repeats, chance_of_agreeing, go_together
from synthcity_fairvq.table.disclosure.signs import Signs
from synthcity_fairvq.table.rows import Indices, Mask

CROWD = 20
MOST_CROWDS = 30
DISTINCT = 0.3
"""In a nearly distinct column, fewer others than this share someone's value, on average."""

Facts = tuple[tuple[int, int], ...]
"""(column, code) pairs."""


def lone_crowds(tried: Sequence[Repeats], signs: Sequence[Signs], min_count: int) -> list[Facts]:
    """The facts of each large group of rows that chance cannot explain: one person, many times."""
    sparse = [repeats for repeats in tried if len(repeats.sizes) > len(repeats.codes) / 4]
    return sorted({facts for repeats in sparse for facts in _crowds(repeats, signs, min_count)})


def _crowds(repeats: Repeats, signs: Sequence[Signs], min_count: int) -> Iterator[Facts]:
    largest = np.argsort(-repeats.sizes, kind="stable")[:MOST_CROWDS]
    if repeats.sizes[largest[0]] < max(min_count, 5):
        return
    codes, each = repeats.codes, repeats.codes[repeats.first_rows[:MOST_PAIRS]]
    # A column's dominant value, floor or ceiling is what blocks of natural duplicates are made of.
    counts, ends = [np.bincount(column + 1) for column in each.T], np.array([own.ends for own in signs]).T
    dominant = np.array([held.argmax() - 1 if 4 * held.max() > len(each) else -1 for held in counts])
    namesakes = np.array([chance_of_agreeing(column) for column in each.T]) * len(repeats.sizes)
    totals = [np.bincount(column + 1) for column in codes.T]
    for group in largest[repeats.sizes[largest] >= max(min_count, 5)]:
        inside, size = repeats.groups == group, repeats.sizes[group]
        some = codes[np.flatnonzero(inside)[:200]]
        middle = np.median(some, axis=0).astype(np.int64)
        facts = np.flatnonzero(((some == middle).mean(0) >= 0.9) & (middle >= 0))
        inner = (middle != ends).all(0)[facts]
        telling = inner & (middle != dominant)[facts]
        # A few columns of a wide table agree for other reasons, as a loan's size, rate and instalment do.
        is_personal = any(signs[j].identifies or signs[j].is_trait for j in facts)
        if telling.sum() < 2 or not (is_personal or 5 * telling.sum() >= len(signs)):
            continue
        n_holders = np.array([totals[j][middle[j] + 1] for j in facts])
        if (size < CROWD and n_holders.min() >= size + min_count) or not _is_one_age(some, each, signs):
            continue
        others = (codes.T[facts] == middle[facts, None]).T[~inside]
        # A value that only this group has may follow from its others. It is evidence only where all values are rare.
        shared = others.sum(0) >= min_count
        rare = facts[~shared & inner]
        n_distinct = _unrelated([signs[j] for j in rare if namesakes[j] <= DISTINCT])
        n_rare = n_distinct and n_distinct + int(((namesakes[rare] > DISTINCT) & (namesakes[rare] < 10)).sum())
        # A small crowd does harm only by lifting such a value over the threshold.
        is_telling = telling.sum() >= 3 and (size >= CROWD or not shared.all())
        if n_distinct >= 2 or (is_telling and _is_isolated(others[:, shared], telling[shared], size, n_rare)):
            yield tuple(zip(facts.tolist(), middle[facts].tolist(), strict=True))


def _is_one_age(crowd: Indices, everyone: Indices, signs: Sequence[Signs]) -> bool:
    """Whether the rows could be of one person's age, if the table gives one. A family on one ticket is not."""
    ages = [(j, own.numbers) for j, own in enumerate(signs) if own.tells_age and own.numbers is not None]
    spreads = ([pd.Series(numbers[rows[:, j]]).std() for rows in (crowd, everyone)] for j, numbers in ages)
    return not ages or any(within <= overall / 5 for within, overall in spreads)


def _unrelated(columns: Sequence[Signs]) -> int:
    """How many of the columns say something of their own. A fee settles its tax and its total."""
    numbers = [own.numbers[own.profile.codes[:MOST_PAIRS]] for own in columns if own.numbers is not None]
    related = sum(any(go_together(own, other, 0.3) for other in numbers[:at]) for at, own in enumerate(numbers))
    return len(columns) - related


def _is_isolated(has: Mask, telling: Mask, size: int, n_rare: int) -> bool:
    """Whether `size` rows with some facts are far too many, given which of them the other rows have: (rows, facts).

    A combination that is common by chance has many rows that differ from it in one cell, or is made of values that
    go together. So each `telling` fact counts only as far as no commoner one predicts it, and not at all if one does
    so a quarter of the time. The rows also share `n_rare` facts that hardly any other row has.
    """
    near = ((~has).sum(1) <= 1).sum()
    has = has[:, telling]
    has = has[:, np.argsort(-has.sum(0), kind="stable")].astype(np.float32)
    both = has.T @ has
    predicted = np.triu(both / np.diagonal(both)[:, None], 1).max(0, initial=0)
    if size >= CROWD and n_rare and n_rare + (predicted < 0.25).sum() >= 3:
        return True
    if telling.sum() < 2 or size < 4 * (near + 1):
        return False
    expected = np.log(len(has)) + np.log(np.maximum(predicted, has.mean(0)))[predicted < 0.25].sum()
    # The facts were picked because the rows share them, which gives each column a free throw.
    return bool(expected < np.log(size / 50) and size * (np.log(size) - expected - 1) > 20 + 2 * has.shape[1])
