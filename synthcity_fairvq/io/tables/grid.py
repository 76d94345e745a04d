"""The cells of a CSV file or a sheet, before it is known which of its lines are data."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify

SPACE = " "
"""A cell of nothing but spaces. It stays text, so that such missing values are written back as they came."""

FEWEST_ROWS = 10  # fewer cannot show that one row is unlike the rest
PEEK = 1000
_NINES = str.maketrans("12345678", "9" * 8)


@dataclass(frozen=True)
class Grid:
    """Rows of cells.

    Attributes:
        cells: Objects, of shape (rows, columns). An empty cell is "".
        lines: Where in the file each row starts, from 1.
        lengths: How many cells each row was written with.
    """

    cells: np.ndarray
    lines: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], lines: Iterable[int]) -> Grid:
        lengths = np.array([len(row) for row in rows], dtype=int)
        cells = np.full((len(rows), lengths.max(initial=0)), "", dtype=object)
        cells[np.arange(cells.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(rows), object)
        for column in cells.T:
            _tidy_all(column)
        return cls(cells, np.fromiter(lines, int), lengths)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | np.ndarray) -> Grid:
        part = Grid(self.cells[rows], self.lines[rows], self.lengths[rows])
        vars(part)["filled"] = self.filled[rows]  # rather than compare every cell again
        return part

    @cached_property
    def filled(self) -> np.ndarray:
        return (self.cells != "") & (self.cells != SPACE)

    @cached_property
    def below_gaps(self) -> np.ndarray:
        """The rows that have more lines missing above them than is usual."""
        steps = np.diff(self.lines, prepend=self.lines[0])
        usual = np.median(steps[1:]) if len(self) > 1 else 0
        for i in np.flatnonzero(steps > usual):
            steps[i] -= sum(str(cell).count("\n") for cell in self.cells[i - 1])
        return steps > usual

    def without(self, skipped: np.ndarray, what: str) -> Grid:
        """The rows that are not `skipped`. Users are told of the others."""
        if not skipped.any():
            return self
        notify(f"Skipped {what}: {line_list(self.lines[skipped])}.")
        return self[~skipped]


def line_list(lines: np.ndarray) -> str:
    return f"line{'s' * (len(lines) > 1)} {listing(lines.tolist())}"


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _tidy_all(column: np.ndarray) -> None:
    texts = [cell for cell in column.tolist() if isinstance(cell, str)]
    if list(map(str.strip, texts)) == texts and unicodedata.is_normalized("NFC", " ".join(texts)):
        return
    tidied = {text: tidy(text) for text in set(texts)}
    if not any(text.strip() not in (text, "") for text in tidied):  # or else a space is an empty cell's padding
        tidied |= {text: SPACE for text in tidied if text.isspace()}
    column[:] = list(map(tidied.get, column, column))


def outlines(texts: Iterable[str]) -> Counter[str]:
    """`texts` with 9 for every digit but 0. These are few, and are numbers in just the ways that the texts are."""
    joined = "".join([text.replace("\0", "?") + "\0" for text in texts])
    return Counter(joined.translate(_NINES).split("\0")[:-1])


def shape(cell: Any) -> str:
    """A cell's pattern: "P-017" and "QR-4" are both "a-9", and any plain number is "9"."""
    return re.sub(r"(^-)?\d+([.,]\d+)*", "9", re.sub(r"[^\W\d_]+", "a", str(cell)))


def is_numeric(cell: Any) -> bool:
    """Whether a cell starts as amounts and dates do, and not as words do."""
    return bool(re.match(r"\W*\d", str(cell)))


def belongs(cell: Any, column: np.ndarray) -> bool:
    """Whether `column` has this cell too, or others with digits in the same pattern."""
    pattern = shape(cell)
    return bool((column == cell).any()) or ("9" in pattern and pattern in map(shape, pd.unique(column[:PEEK])))
