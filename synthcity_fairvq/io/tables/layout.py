"""Which line of a grid names the columns, and which hold data. Messages name lines, and never a cell's value."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.io.tables.footers import without_footers
from synthcity_fairvq.io.tables.grid import FEWEST_ROWS, PEEK, Grid, belongs, is_numeric

_MOST_HEADINGS = 4  # lines of names, descriptions and units
_MOST_TITLES = 50
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = re.compile(r"[-.?]|#.+|n\W?[ad]\W?|nan|null|none|missing|unknown|refused|not \w+", re.IGNORECASE)


def find_table(grid: Grid, *, starts_at_names: bool) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The cells of each column by its name, and the file's own names for the columns that needed others."""
    if grid.cells.shape[1] > 1:  # with one column, an empty cell is a row with a missing value
        grid = grid[grid.filled.any(axis=1)]
    if len(grid) < 2:
        raise ValueError("It has no rows.")
    start = 0 if starts_at_names else _below_titles(grid[:PEEK])
    end = start + _count_headings(grid[start : start + PEEK])
    at = start if starts_at_names else start + _best_names(grid[start:end])
    header, top, body = grid[at : at + 1], grid[:end], grid[end:]
    top.without(np.arange(end) != at, "what is neither names nor data, such as a title or units")
    if top.filled.any(axis=0).sum() > 1:  # each page of a report, or each of several joined files, has them again
        body = body.without(_copies(body, top), "repeats of the heading")
    body = without_footers(body)
    used = np.flatnonzero(header.filled[0] | body.filled.any(axis=0))
    if not len(body) or not len(used):
        raise ValueError("It has no rows.")
    _check_lengths(header, body)
    names = [str(name).strip() for name in header.cells[0, used]]
    _check_names(names, body.cells[:PEEK, used], header.lines[0])
    unique = _unique(names)
    renamed = {new: old for new, old in zip(unique, names, strict=True) if new != old}
    if renamed:
        notify(f"Columns with a repeated name, or none, are here called {listing(renamed)}.")
    return {name: body.cells[:, j] for name, j in zip(unique, used, strict=True)}, renamed


def _below_titles(grid: Grid) -> int:
    """The first row that spans the table. A title has one cell, and a line such as "Exported by, Ann" two."""
    filled = grid.filled[:, grid.filled.any(axis=0)]
    # pandas and R leave the first name blank when they write the row labels.
    counts = filled.sum(axis=1) + (filled[:, 1:].all(axis=1) & ~filled[:, :1].any(axis=1))
    spans = (2 * counts > filled.shape[1]) & (counts >= min(3, filled.shape[1]))
    # In a narrow table, a blank name leaves too few to span it. But no title stands right above the data.
    first = int(spans.argmax())
    if (
        first
        and grid.lengths[first - 1] >= grid.lengths[first]
        and 2 * counts[first - 1] >= filled.shape[1]
        and _is_data(grid[first:])
    ):
        return first - 1
    # An empty line may close a longer preamble, of which no line has numbers wherever the data has.
    for i in np.flatnonzero((spans & grid.below_gaps)[: min(_MOST_TITLES, len(grid) // 2)]):
        data = grid[i + 1 :]
        numeric = _numeric_columns(data)
        if any(all(map(belongs, row[numeric], data.cells.T[numeric])) for row in grid.cells[:i]):
            break
        if grid.filled[i, numeric].all() and not any(map(_is_value, grid.cells[i, numeric])):
            return int(i)
    return int(spans.argmax())


def _is_data(grid: Grid) -> bool:
    """Whether the first row is like those below it. Names may be numbers too, but then a series, or years."""
    row, below = grid.cells[0, grid.filled[0]], grid.cells[1:, grid.filled[0]]

    def is_like(cell: object, column: np.ndarray) -> bool:
        is_year = _YEAR.fullmatch(str(cell)) and not any(_YEAR.fullmatch(str(other)) for other in column)
        return belongs(cell, column) and not is_year

    return 2 * sum(map(is_like, row, below.T)) >= len(row) and not _is_series(list(map(str, row)), below)


def _numeric_columns(data: Grid) -> np.ndarray:
    data = data[: FEWEST_ROWS**2]
    numbers = np.vectorize(is_numeric, otypes=[bool])(data.cells).sum(axis=0)
    return (numbers >= FEWEST_ROWS / 2) & (2 * numbers > data.filled.sum(axis=0))


def _is_value(cell: object) -> bool:
    """Whether a row of data could have it among numbers."""
    return is_numeric(cell) or bool(_NO_VALUE.fullmatch(str(cell)))


def _count_headings(grid: Grid) -> int:
    """The first line, and those below it that have words where the data has numbers."""
    data, count = grid[_MOST_HEADINGS:], 1
    numeric = _numeric_columns(data)
    for i in range(1, min(_MOST_HEADINGS, len(grid))):
        row, filled = grid.cells[i], grid.filled[i]
        has_name = filled[0] and not numeric[0] and not _is_value(row[0]) and not filled[numeric].all()
        if any(map(is_numeric, row[numeric])) or any(map(belongs, row[filled], data.cells.T[filled])):
            is_remark = filled.sum() <= 2 and filled[0] and not belongs(row[0], data.cells[:, 0])
            if filled.all() or not is_remark:  # as "Exported on, 2020-05-31" is
                break
        # Somebody with a name, and a word for one missing number, is no line of units. Dashes alone are.
        elif sum(not _is_value(cell) for cell in row[filled & numeric]) > has_name or set(row[filled]) == {"-"}:
            count = i + 1
    return count


def _best_names(headings: Grid) -> int:
    """The line that tells most columns apart. Units and the names of groups repeat, or leave cells empty."""
    counts = np.array([len(set(row[filled])) for row, filled in zip(headings.cells, headings.filled, strict=True)])
    best = headings.lines[counts == counts.max()]
    first, *others = (len("".join(map(str, row))) for row in headings.cells[counts == counts.max()])
    # Survey tools put two far longer lines below the names: the questions, and their own keys.
    if len(others) == 1 or any(size < 2 * first for size in others):
        raise ValueError(
            f"Lines {best[0]} and {best[1]} could each hold the column names. Pass --skip-rows {best[0] - 1} for the "
            f"first, as when the second has units or descriptions, or --skip-rows {best[1] - 1} for the second."
        )
    return int(counts.argmax())


def _copies(body: Grid, top: Grid) -> np.ndarray:
    found = np.zeros(len(body), bool)
    for row, filled in zip(top.cells, top.filled, strict=True):
        if all(map(is_numeric, row[filled])):  # names such as 0, 1, 2 are also somebody's values
            continue
        suspects = np.flatnonzero(body.cells[:, filled.argmax()] == row[filled.argmax()])
        found[suspects] |= (body.cells[suspects] == row).all(axis=1)
    return found


def _check_lengths(header: Grid, body: Grid) -> None:
    """A row of another length has lost or gained a separator, and there is no telling where."""
    length, named = header.lengths[0], np.flatnonzero(header.filled[0]).max(initial=0) + 1
    usual = max(length, np.median(body.lengths))  # rows may end with a separator that the names lack
    misfits = (body.lengths < named) | body.filled[:, length:].any(axis=1)
    misfits |= (body.lengths > usual) & body.filled[:, named:].any(axis=1)
    if misfits.any():
        i = misfits.argmax()
        raise ValueError(
            f"Row {body.lines[i]} has {body.lengths[i]} field(s), and the names on line {header.lines[0]} have "
            f"{length}. Quote any cell that holds the separator, and close every quotation mark; "
            "or pass --separator or --skip-rows."
        )


def _numbers_in(names: list[str]) -> pd.Series:
    return pd.to_numeric(pd.Series([name.replace(",", ".") for name in names]), errors="coerce").dropna()


def _is_series(names: list[str], cells: np.ndarray) -> bool:
    """Numbers in a series are names: years, wavelengths, or 0, 1, 2."""
    numbers = _numbers_in(names)
    steps = numbers.diff().dropna()
    is_even = len(steps) > 2 and steps.min() * steps.max() > 0 and steps.abs().max() <= 10 * steps.abs().min()
    has_label = any(name in cells[:, j] for j, name in enumerate(names) if name and j not in numbers)
    return bool(len(steps) and (steps.eq(1).all() or is_even) and not has_label)


def _check_names(names: list[str], cells: np.ndarray, line: int) -> None:
    if _is_series(names, cells):
        return
    numbers = _numbers_in(names)
    like_data = sum(
        j in numbers or (belongs(name, cells[:, j]) if is_numeric(name) else bool(name) and name in cells[:, j])
        for j, name in enumerate(names)
    )
    if like_data > 1 and 2 * like_data > sum(map(bool, names)):
        raise ValueError(
            f"Line {line} looks like a row of data. Add a line of column names above it, "
            "or pass --separator or --skip-rows if the file has one."
        )


def _unique(names: Sequence[str]) -> list[str]:
    """Named as pandas would: "Other", "Other.1" and "Unnamed: 3"."""
    unique: dict[str, None] = {}
    for j, name in enumerate(names):
        new = stem = name or (f"Unnamed: {j}" if j else "")
        count = 0
        while new in unique or (new != name and new in names):
            count += 1
            new = f"{stem}.{count}"
        unique[new] = None
    return list(unique)
