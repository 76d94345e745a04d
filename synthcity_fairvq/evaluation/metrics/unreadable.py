"""Synthetic columns that are absent, or hold the wrong kind of value. They are a finding, and not an error."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table import Table, check_frame


def with_unreadable_emptied(table: Table, synthetic: pd.DataFrame) -> pd.DataFrame:
    """`synthetic` with such columns all missing. What is no version of the source is left for `read` to refuse."""
    try:
        check_frame(synthetic)
        by_name = dict(synthetic.items())
        found = {name: by_name.get(name, by_name.get(str(name))) for name in dict.fromkeys(table.sources)}
        lost = [name for name, series in found.items() if series is None or not table.can_read(name, series)]
    except (TypeError, ValueError):
        return synthetic
    if not lost or all(series is None for series in found.values()):
        return synthetic
    emptied = synthetic.copy(deep=False)
    for name in lost:
        emptied[name] = np.full(len(synthetic), None)
    return emptied
