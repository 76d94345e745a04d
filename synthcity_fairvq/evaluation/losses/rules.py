"""Rules and near-rules of the real rows that the synthetic rows break more often."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Loss
from synthcity_fairvq.evaluation.losses.shares import Stack, critical
from synthcity_fairvq.evaluation.losses.variables import displaced, is_rare
from synthcity_fairvq.evaluation.metrics import Tables
from synthcity_fairvq.table import Formula, Rule, Table

NEARLY_ALWAYS = 0.8
"""A formula that fewer real rows keep is a habit, or the gap between two dates, and no near-rule."""


def broken_rules(
    rules: Sequence[Rule], tables: Tables, sources: Sequence[Hashable], cells: np.ndarray, stack: Stack
) -> list[Loss]:
    """`cells` has a column for each of the table's fields, and `sources` names the source column of each."""
    # The rules were picked for holding in the real rows, so every pair of columns counts as tested.
    limit, losses = critical(max(len(rules), math.comb(len(sources), 2))), []
    table = tables.table
    for rule in rules:
        if isinstance(rule, Formula) and rule.share < NEARLY_ALWAYS:
            continue
        # A total is worked out again from the facts that were drawn afresh, so those excuse nothing.
        fields = [table.fields[j] for j in rule.columns if sources[j] not in tables.facts]
        rare = [is_rare(table.fields[j], cells[:, j]) for j in rule.columns]
        applies = ~np.any(rare, axis=0)
        comparison = rule if isinstance(rule, Formula) else getattr(rule, "formula", None)
        if comparison:
            applies &= ~np.isnan(comparison.excess(cells.T))
        broken = rule.broken(cells)
        # A number that is top-coded by itself, or a label given for a rare one, no longer suits its row.
        top_coded = sum(field.suppressed_cells for field in fields if field.scale is not None)
        relabelled = stack.n_real * sum(displaced(own, stack) for own in rare)
        slack = (top_coded + relabelled) / max(applies[stack.is_real].sum(), 1)
        shares = stack.shares(broken[:, None], applies[:, None]).allowing(slack)
        if (shares.matters & (shares.synthetic > shares.real) & (shares.z > limit)).all():
            real, made, quoted = stack.shown(broken, applies)
            columns = tuple(dict.fromkeys(sources[j] for j in rule.columns))
            losses.append(Loss("rule", columns, f"{_in_words(rule, table)} That is broken {quoted}.", real, made))
    return losses


def _in_words(rule: Rule, table: Table) -> str:
    if isinstance(rule, Formula) and rule.text:
        return f"The rule “{rule.text}” was declared."
    said = rule.sentence(table.fields).partition(", in about ")[0].removesuffix(".")
    for name in (table.fields[j].name for j in rule.columns):
        said = said.replace(repr(name), f"“{name}”") if isinstance(name, str) else said
    return f"As a rule, {said[0].lower()}{said[1:]}."
