"""Quick refusals of tables and names that cannot work, each with its cause and its remedy."""

from __future__ import annotations

from collections.abc import Hashable

import pandas as pd

from synthcity_fairvq.common import listing

FEWEST_PEOPLE = 10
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


def check_people(n_people: int, min_count: int, entity: Hashable | None) -> None:
    fewest = max(FEWEST_PEOPLE, 2 * min_count)
    if n_people < fewest:
        what = "rows" if entity is None else f"people in {entity!r}"
        raise ValueError(f"Too few {what}: {n_people}. With min_count={min_count}, a fit needs at least {fewest}.")
