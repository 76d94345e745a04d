"""Microaggregation of the facts about other people, such as drivers.

Every later step counts the table's first kind of people, to whom one driver's salary looks like a crowd's. So no
such fact may be left in the cells, nor any one person's combination of them.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.columns import FittedColumn
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.quantiles import Quantiles
from synthcity_fairvq.table.rows import Indices


def mixed(
    facts: Sequence[FittedColumn], people: People, keep: Collection[Hashable], rng: np.random.Generator
) -> list[FittedColumn]:
    """Each fact is shuffled by itself among the rows of a few similar people, but for those to `keep`."""
    each = pd.DataFrame({at: fact.cells for at, fact in enumerate(facts)}).groupby(people.of_row).first()
    groups = _similar(each.rank(pct=True).fillna(-1).to_numpy(), people.min_count)[people.of_row]
    found = []
    for fact in facts:
        cells, rows = _binned(fact, people, rng), np.flatnonzero(~np.isnan(fact.cells))
        if len(facts) > 1 and fact.field.name not in keep:
            places = rows[np.argsort(groups[rows], kind="stable")]
            cells[places] = cells[rows[np.lexsort((rng.random(len(rows)), groups[rows]))]]
        found.append(replace(fact, cells=cells, is_mixed=True))
    return found


def _similar(ranks: np.ndarray, min_count: int) -> Indices:
    """Groups of at least `min_count` people, by halving them along the fact that varies most (Mondrian)."""
    groups, waiting = np.zeros(len(ranks), dtype=np.int64), [np.arange(len(ranks))]
    while waiting:
        if len(own := waiting.pop()) < 2 * min_count:
            groups[own] = own[0]
        else:
            waiting += np.array_split(own[np.argsort(ranks[own, ranks[own].std(0).argmax()], kind="stable")], 2)
    return groups


def _binned(fact: FittedColumn, people: People, rng: np.random.Generator) -> np.ndarray:
    """The cells, with each number that few people hold drawn afresh from its bin, row by row."""
    cells, field = fact.cells.copy(), fact.field
    codes, filled = pd.factorize(cells)[0], ~np.isnan(cells)
    if field.scale is not None and (rare := np.append(~people.share(codes), False)[codes]).any():
        bins = Quantiles.fit(cells[filled], field.column.step, people.min_count, people.of_row[filled])
        # A bin that common values cut into pieces is drawn from with its neighbours, or a narrow piece would tell.
        ranks, reach = bins.ranks(cells[rare], rng), people.min_count / len(np.unique(people.of_row[filled]))
        ranks = 1 - np.abs(1 - np.abs(ranks + reach * rng.uniform(-1, 1, len(ranks))))
        cells[rare] = field.snap(bins.numbers(ranks))
    return cells
