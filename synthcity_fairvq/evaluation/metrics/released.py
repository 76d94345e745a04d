"""How often each group has the selected outcome in the tables themselves, before any model is trained."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.cells import protected_names
from synthcity_fairvq.evaluation.metrics.gaps import Adjusted
from synthcity_fairvq.evaluation.metrics.outcome import Target, worst
from synthcity_fairvq.evaluation.metrics.ratios import smallest_group
from synthcity_fairvq.evaluation.metrics.tables import Tables
from synthcity_fairvq.fairness import Groups

Figures = dict[str, float | None]
_RATIOS = ("table_parity_ratio", "real_table_parity_ratio")


def table_rates(
    tables: Tables, groups: Groups | None, outcome: Target | None, focus: int | None
) -> tuple[pd.DataFrame, Figures, dict[str, int]]:
    """A row for each group, the metrics over all groups, and the reading of the outcome behind each metric.

    A ratio is the lowest under any reading. Rates are for `focus`, or else for the reading of the synthetic ratio.
    """
    found = {reading: _rates(tables, groups, outcome, reading) for reading in (outcome.readings if outcome else (0,))}
    behind = {name: worst({reading: metrics[name] for reading, (_, metrics) in found.items()}) for name in _RATIOS}
    focus = behind["table_parity_ratio"] if focus is None else focus
    rates, metrics = found[focus]
    behind = dict.fromkeys(metrics, focus) | behind
    return rates, {name: found[reading][1][name] for name, reading in behind.items()}, behind


def table_gaps(
    tables: Tables, groups: Groups, outcome: Target, reading: int, legitimate: Sequence[Hashable]
) -> list[pd.DataFrame]:
    """Each table's raw, explained and remaining gaps: in the share selected, or in a continuous outcome's units."""
    found, factors = [], tables.table.indices(legitimate)
    for side, rows in (("real", tables.train), ("synthetic", tables.synthetic)):
        rows = outcome.capped(tables.fenced(rows))[~np.isnan(outcome.targets(rows.values))]
        targets = outcome.targets(rows.values)
        measure = targets if outcome.n_classes is None else outcome.is_selected(targets, reading)
        group = groups.of(rows.values)
        if fit := Adjusted.fit(measure, group, rows.values[:, factors], tables.categorical[factors], rows.people):
            gaps = fit.gaps(groups.names, int(groups.real_shares.argmax()))
            found.append(gaps.assign(of="table", rows=side))
    return found


def _rates(tables: Tables, groups: Groups | None, outcome: Target | None, reading: int) -> tuple[pd.DataFrame, Figures]:
    """Under one reading. A group's row is missing where too few people are in it."""
    metrics: Figures = {}
    rates = pd.DataFrame(index=pd.Index(groups.names if groups else [], name="group"))
    for side, prefix, table in (("synthetic", "", tables.synthetic), ("real", "real_", tables.train)):
        rows = table.values
        selected = pd.Series(np.nan, index=range(len(rows)))
        if outcome is not None:
            targets = outcome.targets(rows)
            selected = pd.Series(np.where(np.isnan(targets), np.nan, outcome.is_selected(targets, reading)))
        metrics[f"{prefix}favorable_rate"] = float(selected.mean()) if selected.notna().any() else None
        metrics[f"{prefix}table_parity_ratio"] = None
        if groups is None:
            continue
        group = groups.of(rows)
        is_shared = tables.shared(table, group[:, None], protected_names(tables, groups))
        by_group = pd.DataFrame({"selected": selected, "is_shared": is_shared}).groupby(group)
        shown = by_group["is_shared"].all()
        known = by_group["selected"].count()
        found = pd.DataFrame({"rows": by_group.size(), "rate": by_group["selected"].mean()})[shown]
        found.loc[known < tables.safe.min_count, "rate"] = np.nan
        rates[[f"{side}_rows", f"{side}_rate"]] = found.reindex(range(len(rates))).to_numpy(dtype=float)
        compared = found["rate"][known >= smallest_group(len(rows))].dropna()
        if len(compared) > 1 and compared.max() > 0:
            metrics[f"{prefix}table_parity_ratio"] = float(compared.min() / compared.max())
    return rates, metrics
