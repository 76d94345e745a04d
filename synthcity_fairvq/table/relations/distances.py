"""The search for a least distance between two dates or counts of years, as between birth and a first job."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from synthcity_fairvq.table.relations.dates import MOST_DATES, YEAR, date_columns, whole_numbers
from synthcity_fairvq.table.relations.expressions import Expression, evaluate, is_in_days, number, on_clock
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.orders import FEWEST_CLASHES
from synthcity_fairvq.table.relations.source import Source

CLIFF = 0.2
"""Any two related numbers have a least distance. It is a rule if it has this share of the commonest one's rows."""


def find_distances(source: Source, known: Sequence[Formula]) -> list[Formula]:
    """Among the columns that no `known` equation joins."""
    joined = DisjointSet(range(len(source.fields)))
    for formula in (each for each in known if each.sign == "=="):
        if len(formula.columns) == 2:
            joined.merge(*formula.columns)
    together = [set(formula.columns) for formula in known if formula.sign == "=="]
    return [
        least
        for a, b, distance in _distances(source)
        if not (joined.connected(a, b) or any({a, b} <= each for each in together))
        and (least := _least(source, a, distance))
    ]


def _distances(source: Source) -> Iterator[tuple[int, int, Expression]]:
    """Those that are nearly always more than an order would say, in whole years if they are long."""
    dates = {j: on_clock(j, source.fields[j]) for j in date_columns(source) if is_in_days(source.fields[j])}
    for columns in (dates, whole_numbers(source, 0, 150), whole_numbers(source, 1800, 2200)):
        some = {j: evaluate(own, source.sampled_raw)[:256] for j, own in list(columns.items())[:MOST_DATES]}
        for a, b in permutations(some, 2):
            apart = some[b] - some[a]
            if (apart < 2).sum() < source.people.min_count < (apart >= 2).sum():
                if columns is not dates:
                    yield a, b, ("-", columns[b], columns[a])
                elif (apart < 2 * YEAR).sum() < source.people.min_count:
                    yield a, b, ("years", dates[a], dates[b])
                else:
                    yield a, b, ("-", ("date", dates[b]), ("date", dates[a]))


def _least(source: Source, first: int, distance: Expression) -> Formula | None:
    """The least value that enough people hold, if too few lie below it to be shown, and chance would put many there."""
    apart, people = evaluate(distance, source.raw), source.people
    values, codes = np.unique(np.nan_to_num(apart, nan=np.inf), return_inverse=True)
    holders = people.holding(np.where(np.isnan(apart), -1, codes), len(values))
    at = int((holders >= people.min_count).argmax())
    is_cliff = distance[0] == "years" or (not at and holders[at] >= CLIFF * holders.max())
    if holders[at] < people.min_count or values[at] < 2 or not is_cliff:
        return None
    formula = Formula.between(number(float(values[at])), "<=", distance).measured(source.raw, people)
    shuffled = [np.roll(own, 1) if j == first else own for j, own in enumerate(source.sampled_raw)]
    clashes = formula.broken_in(shuffled).mean() * people.count
    return formula if formula.share == 1 and clashes >= FEWEST_CLASHES else None
