"""JSON Lines: an object for each row."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TextIO

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.io.tables.grid import tidy


def is_json(lines: list[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines[:3])))


def read_records(lines: list[str]) -> dict[str, np.ndarray]:
    """The cells of each column, from objects that follow each other or lie in one array."""
    text, records = "".join(lines), []
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    end = 0
    while (start := gap.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ValueError(f"Line {error.lineno} is not valid JSON.") from None
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("Each row must be a JSON object, with the column names as its keys.")
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name) for record in records] for name in names}
    nested = [name for name, cells in columns.items() if any(isinstance(cell, (dict, list)) for cell in cells)]
    if nested and len(records) == 1:
        raise ValueError("It holds one object with others inside. Save it with one object for each row.")
    if nested:
        notify(f"The lists and objects in {listing(nested)} are read as text, and written as text.")
    return {name: np.array([_cell(cell) for cell in cells], dtype=object) for name, cells in columns.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, (dict, list)):
        return json.dumps(value, ensure_ascii=False)
    return tidy(value) or value if isinstance(value, str) else value


def write_records(batches: Iterable[pd.DataFrame], file: TextIO) -> None:
    # pandas' own writer rounds floats, and gives days a time.
    for batch in batches:
        names = list(map(str, batch))
        for row in batch.astype(object).itertuples(index=False, name=None):
            file.write(json.dumps(dict(zip(names, map(_held, row), strict=True)), ensure_ascii=False) + "\n")


def _held(cell: Any) -> Any:
    """A value that JSON holds as it is, or else its text."""
    if pd.isna(cell):
        return None
    if isinstance(cell, (float, Decimal)) and math.isfinite(cell):
        return float(cell)
    if isinstance(cell, (str, int)):
        return cell
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)
