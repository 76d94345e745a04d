"""Quick refusals of tables and names that cannot work, each with its cause and its remedy."""

from __future__ import annotations

import difflib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

FEWEST_PEOPLE = 10
MOST_COLUMNS = 5_000
MOST_CELLS = 250_000_000


def listing(items: Iterable[Any], most: int = 6) -> str:
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggest(wanted: Any, choices: Sequence[Any]) -> str:
    """A sentence that offers the choices nearest to `wanted`, or else the first few."""
    by_text = {str(choice).strip().casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(wanted).strip().casefold(), by_text)
    if near:
        return f"Did you mean {' or '.join(repr(by_text[text]) for text in near)}?"
    return f"The choices are {listing(choices, 10)}." if choices else "There is nothing to choose from."


def check_names(wanted: Iterable[Hashable], names: Sequence[Hashable], where: str = "") -> None:
    known = set(names)
    for name in wanted:
        if not isinstance(name, Hashable) or name not in known:
            raise ValueError(
                f"The table has no column {name!r}{where and f' (named in {where})'}. {suggest(name, names)}"
            )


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


def check_finite(name: Hashable, numbers: np.ndarray) -> None:
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} holds infinite values. Replace them with blanks or with finite numbers.")


def check_people(n_people: int, min_count: int, entity: Hashable | None) -> None:
    fewest = max(FEWEST_PEOPLE, 2 * min_count)
    if n_people < fewest:
        what = "rows" if entity is None else f"people in {entity!r}"
        raise ValueError(f"Too few {what}: {n_people}. With min_count={min_count}, a fit needs at least {fewest}.")
