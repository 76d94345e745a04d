"""How often each group has the selected outcome in the tables themselves, before any model is trained."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.cohorts import Cohorts
from synthcity_fairvq.evaluation.outcome import Outcome
from synthcity_fairvq.evaluation.ratios import smallest_group
from synthcity_fairvq.evaluation.tables import Tables


def table_rates(
    tables: Tables, cohorts: Cohorts | None, outcome: Outcome | None, focus: int
) -> tuple[pd.DataFrame, dict[str, float | None]]:
    """A row for each group, blank where too few people are in it, and the figures over all groups."""
    figures: dict[str, float | None] = {}
    rates = pd.DataFrame(index=pd.Index(cohorts.names if cohorts else [], name="group"))
    for side, prefix, rows in (("synthetic", "", tables.synthetic), ("real", "real_", tables.train)):
        selected = pd.Series(np.nan, index=range(len(rows)))
        if outcome is not None:
            targets = outcome.targets(rows)
            selected = pd.Series(np.where(np.isnan(targets), np.nan, outcome.is_selected(targets, focus)))
        figures[f"{prefix}favorable_rate"] = float(selected.mean()) if selected.notna().any() else None
        figures[f"{prefix}table_parity_ratio"] = None
        if cohorts is None:
            continue
        people = tables.safe.people if side == "real" else np.arange(len(rows))
        by_group = pd.DataFrame({"selected": selected, "person": people}).groupby(cohorts.of(rows))
        shown = by_group["person"].nunique() >= tables.safe.min_count
        known = by_group["selected"].count()
        found = pd.DataFrame({"rows": by_group.size(), "rate": by_group["selected"].mean()})[shown]
        found.loc[known < tables.safe.min_count, "rate"] = np.nan
        rates[[f"{side}_rows", f"{side}_rate"]] = found.reindex(range(len(rates))).to_numpy(dtype=float)
        compared = found["rate"][known >= smallest_group(len(rows))].dropna()
        if len(compared) > 1 and compared.max() > 0:
            figures[f"{prefix}table_parity_ratio"] = float(compared.min() / compared.max())
    return rates, figures
