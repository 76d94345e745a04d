"""The zeros that end a CSV file's fractions, as in "12.50". A float has none, so they are noted beside the table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from synthcity_fairvq.io.tables.grid import outlines

_MOST_PLACES = 30


def padding_of(cells: np.ndarray, point: str) -> int | None:
    """The places to which a column of numbers is filled with zeros. None if it has exponents."""
    forms = outlines(cell for cell in set(cells.tolist()) if cell is not None)
    if not forms or any("e" in form.lower() for form in forms):
        return None
    fractions = {form: form.partition(point)[2] for form in forms}
    shown = Counter[int]()
    for form, fraction in fractions.items():
        if not fraction or fraction.endswith("0"):
            shown[len(fraction)] += forms[form]
    return max(sorted(shown, reverse=True), key=shown.__getitem__, default=min(map(len, fractions.values())))


def padded(rows: pd.DataFrame, places: Mapping[str, int], point: str) -> pd.DataFrame:
    """`rows`, with those columns of floats as text that has at least so many `places`. No digit is lost."""
    rows = rows.copy(deep=False)
    for name in (name for name in places if name in rows and rows[name].dtype == np.float64):
        codes, numbers = pd.factorize(rows[name].to_numpy() + 0.0)
        fewest = min(places[name], _MOST_PLACES)
        texts = (np.format_float_positional(x, min_digits=fewest).rstrip(".").replace(".", point) for x in numbers)
        rows[name] = np.array([*texts, None], dtype=object)[codes]
    return rows
