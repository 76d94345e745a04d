"""Quick refusals of tables and names that cannot work, each with its cause and its remedy."""

from __future__ import annotations

import pandas as pd

from synthcity_fairvq.common import listing

MOST_COLUMNS = 5_000
MOST_CELLS = 250_000_000


def check_frame(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Expected a pandas DataFrame, but got {type(frame).__name__}. Wrap it in pd.DataFrame(...).")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listing(repeated)}. Rename or drop the duplicates.")


def check_size(frame: pd.DataFrame) -> None:
    rows, columns = frame.shape
    if frame.empty:
        raise ValueError(f"The table is empty: it has {rows} rows and {columns} columns.")
    if columns > MOST_COLUMNS:
        raise ValueError(f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Drop some columns.")
    if frame.size > MOST_CELLS:
        raise ValueError(
            f"The table has {frame.size:,} cells, and the limit is {MOST_CELLS:,}. "
            f"Fit on a sample: frame.sample({MOST_CELLS // columns})."
        )
