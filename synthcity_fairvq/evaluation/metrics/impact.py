"""Selection rates and impact ratios, laid out as in a bias audit under New York City's Local Law 144."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.cells import POOLED, protected_levels
from synthcity_fairvq.evaluation.metrics.tables import Rows, Tables
from synthcity_fairvq.evaluation.metrics.tstr import TSTR
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.table import Mask

UNKNOWN, RARE = "(unknown)", "(rare categories, together)"
SMALLEST_SHARE = 0.02  # the law lets an audit leave a smaller category out of the ratios, but not out of the counts


def impact_tables(tstr: TSTR) -> list[pd.DataFrame]:
    """For each shown model, a row for each category."""
    by = _categories(tstr.tables, tstr.held, tstr.groups) if tstr.groups else {}
    return [_ratios(by, tstr.selected(m)).assign(trained_on=m.trained_on, blind=m.blind) for m in tstr.shown]


def _categories(tables: Tables, rows: Rows, groups: Groups) -> dict[str, pd.Categorical]:
    """Each row's category by each protected column, and then by their crossing."""
    levels, width = protected_levels(tables, rows, groups), len(groups.attributes)
    found = {}
    for columns in [[k] for k in range(width)] + [list(range(width))] * (width > 1):
        attributes = [groups.attributes[k] for k in columns]
        distinct, codes = np.unique(levels[:, columns], axis=0, return_inverse=True)
        names = [
            RARE
            if POOLED in own or any(level > each.missing for level, each in zip(own, attributes, strict=True))
            else UNKNOWN
            if any(level == each.missing for level, each in zip(own, attributes, strict=True))
            else ", ".join(str(each.labels[level]) for level, each in zip(own, attributes, strict=True))
            for own in distinct
        ]
        order = sorted(dict.fromkeys(names), key=lambda name: name in (UNKNOWN, RARE))
        found[" × ".join(each.name for each in attributes)] = pd.Categorical(np.array(names)[codes.ravel()], order)
    return found


def _ratios(by: dict[str, pd.Categorical], selected: Mask) -> pd.DataFrame:
    """A category's impact ratio is its selection rate over the highest in its table."""
    tables = []
    for title, category in by.items():
        table = pd.Series(selected).groupby(category, observed=True).agg(assessed="size", selected="sum", rate="mean")
        compared = ~table.index.isin([UNKNOWN, RARE]) & (table["assessed"] >= SMALLEST_SHARE * len(selected))
        table["impact_ratio"] = table["rate"].where(compared) / table["rate"].where(compared).max()
        table.insert(0, "category", table.index.astype(str))
        table.insert(0, "by", title)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
