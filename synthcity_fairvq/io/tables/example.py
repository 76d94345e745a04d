"""Rows that show a fitted table's form, made without running a generator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from synthcity_fairvq.table import Table


def example_rows(table: Table) -> pd.DataFrame:
    """Two rows of the output's columns and types, with no missing value in a column that can be filled."""
    return table.ends(np.random.default_rng(0))
