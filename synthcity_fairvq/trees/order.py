"""The order of the chain, in which each variable may depend on those before it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from synthcity_fairvq.table import FEW_VALUES
from synthcity_fairvq.trees.growing import Evidence
from synthcity_fairvq.trees.variables import MANY_LABELS


def chain_order(evidence: Evidence, by_column: Mapping[int, list[int]], first: Sequence[int]) -> list[int]:
    """Prim's order: next comes the column with the strongest link to what is placed, with all that it needs.

    Args:
        by_column: Each column's variables, the column itself first.
    """
    variables, information, block = evidence.reading.variables, evidence.information, evidence.block
    owners = {v: j for j, own in by_column.items() for v in own}
    aspects = (variables[v].aspect for v in block)
    n_labels = np.array([aspect.n_labels * (aspect.is_column and bool(aspect.writes)) for aspect in aspects])
    order, left, nearest, closest = list[int](), dict(by_column), 1e-6 * information.sum(1), information.argmax(1)

    def labels_before(v: int) -> list[int]:
        """A label's effect on a column is easier to learn than the label is from that column."""
        at = evidence.at[v]
        told = information[at] * (n_labels > max(n_labels[at], MANY_LABELS))  # as a town is to its coordinates
        found = [told.argmax()] * bool(told.max() > max(nearest[at], information[at].max() / 2))
        if variables[v].is_number and len(variables[v].shares) > FEW_VALUES:
            found += list(np.flatnonzero((closest == at) & (n_labels > 0) & (information[at] > 0)))
        return [owners[block[label]] for label in found]

    def place(j: int) -> None:
        for label in labels_before(left[j][0]) if j in left else ():
            place(label)
        # What is derived from a column follows its last change.
        for v in sorted(left.pop(j, ()), key=lambda v: not variables[v].aspect.writes):
            # The finest term comes last, as it can suit the others and their result most closely.
            for term in reversed(variables[v].aspect.writes):
                place(term)
            order.append(v)
            np.maximum(nearest, information[evidence.at[v]], out=nearest)

    for j in first:
        place(j)
    while left:
        place(owners[block[int(np.where([owners[v] in left for v in block], nearest, -1).argmax())]])
    return order
