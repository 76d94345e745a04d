"""Microaggregation of the facts about other people, such as drivers.

Every later step counts the table's first kind of people, to whom one driver's salary looks like a crowd's. So no
such fact may be left in the cells, nor any one person's combination of them.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing
from synthcity_fairvq.table.disclosure.columns import DECLARED, FittedColumn
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.rows import Indices


def mixed(
    facts: Sequence[FittedColumn], people: People, keep: Collection[Hashable], rng: np.random.Generator
) -> list[FittedColumn]:
    """Each fact is shuffled by itself among the rows of a few similar people, but for those to `keep`."""
    each = pd.DataFrame({at: fact.cells for at, fact in enumerate(facts)}).groupby(people.of_row).first()
    groups = _similar(each.rank(pct=True).fillna(-1).to_numpy(), people.min_count)[people.of_row]
    found = []
    for fact in facts:
        cells, rows = fact.cells.copy(), np.flatnonzero(~np.isnan(fact.cells))
        if len(facts) > 1 and fact.field.name not in keep:
            places = rows[np.argsort(groups[rows], kind="stable")]
            cells[places] = cells[rows[np.lexsort((rng.random(len(rows)), groups[rows]))]]
        reason = DECLARED if fact.field.reason == DECLARED else f"it describes each {listing(people.key)}"
        found.append(replace(fact, field=replace(fact.field, reason=reason), cells=cells, is_mixed=True))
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
