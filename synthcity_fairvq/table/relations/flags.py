"""The search for one-hot groups: flags of which no row sets two."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table.relations.dependencies import LEAST_SURPRISE
from synthcity_fairvq.table.relations.expressions import number
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source

MOST_FLAGS = 1_000
STRAY = 0.02
"""The share of a flag's rows that may have another flag of its group by mistake."""

MEMBER_SURPRISE = 5
"""As LEAST_SURPRISE, for one flag to avoid all the others."""


def find_one_hots(source: Source) -> list[Formula]:
    fields = source.fields
    flags = [j for j in source.varying if len(fields[j].labels) == 2 or _is_zero_or_one(source, j)][:MOST_FLAGS]
    if len(flags) < 3:
        return []
    is_set = np.array([source.sampled_raw[j] == 1 for j in flags], dtype=np.float32)
    together = is_set @ is_set.T
    counts, n_rows = np.diagonal(together), is_set.shape[1]
    apart = together <= STRAY * np.minimum.outer(counts, counts)
    people = counts * min(source.people.count / n_rows, 1)

    def surprise(group: list[int]) -> np.ndarray:
        return -people[group] * np.log((1 - (counts[group].sum() - counts[group]) / n_rows).clip(min=1 / n_rows))

    def extended(group: list[int], left: list[int]) -> list[int]:
        fits = apart[group].all(0)
        for at in left:
            if fits[at] and at not in group:
                group, fits = [*group, at], fits & apart[at]
        return [at for at, own in zip(group, surprise(group), strict=True) if own >= MEMBER_SURPRISE]

    found, left = [], list(range(len(flags)))
    while left:
        # A stranger may avoid the first few by chance, and keep the rest out, so the group is grown twice.
        group = extended(left[:1], left)
        group = sorted(extended(group, left)) if group else []
        if len(group) > 2 and surprise(group).sum() >= LEAST_SURPRISE + 2 * len(group) * np.log(len(flags)):
            count = ("count", *(("column", flags[at]) for at in group))
            is_full = is_set[group].any(0).mean() >= 1 - STRAY
            formula = Formula.between(count, "==" if is_full else "<=", number(1.0))
            found.append(formula.measured(source.raw, source.people))
            left = [at for at in left if at not in group]
        else:
            left.pop(0)
    return found


def _is_zero_or_one(source: Source, j: int) -> bool:
    field = source.fields[j]
    return field.scale is not None and (field.low, field.high, field.column.step) == (0, 1, 1)
