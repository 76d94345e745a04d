"""Rows that show a fitted table's form, made without running a generator."""

from __future__ import annotations

import json

import numpy as np
import pandas as pd

from synthcity_fairvq.table import PLACES, Table


def example_rows(table: Table) -> pd.DataFrame:
    """Two rows of the output's columns and types, with no missing value in a column that can be filled."""
    rows = table.ends(np.random.default_rng(0))
    rows.attrs[PLACES] = json.dumps(table.places)
    return rows
