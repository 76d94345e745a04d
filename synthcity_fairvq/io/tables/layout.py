"""Checks that a CSV file is one header above rows of data. They name lines and columns, and never a cell's value."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.io.tables.cells import SPACE

SEPARATORS = {",": "','", ";": "';'", "\t": "tab", "|": "'|'"}
SKIP_ADVICE = "If a title or notes stand above the column names, pass --skip-rows with the number of those lines."
# Fewer rows than this cannot show that one of them is unlike the rest.
FEWEST_ROWS = 10
PEEK = 1000


def likeliest_separator(line: str, besides: str) -> str:
    return max((mark for mark in SEPARATORS if mark != besides), key=line.count)


def check_separator(header: str, separator: str) -> None:
    """`header` is the text of a first line that the separator did not split."""
    if header.lower().startswith("sep="):
        raise ValueError("The first line is a hint for spreadsheets. Pass --skip-rows 1, and the --separator it names.")
    other = likeliest_separator(header, besides=separator)
    if other in header:
        raise ValueError(f"The first line is not split by {separator!r}. Pass --separator {SEPARATORS[other]}.")


def check_header(names: list[str], cells: pd.DataFrame) -> None:
    # pandas and R leave the first name blank when they write the row labels.
    if "" in names[1:]:
        raise ValueError(f"Column {names.index('', 1) + 1} has values but no name. {SKIP_ADVICE}")
    if (repeats := pd.Index(names).duplicated()).any():
        second = int(repeats.argmax())
        raise ValueError(f"Columns {names.index(names[second]) + 1} and {second + 1} have the same name. Rename one.")
    if len(names) > 1 and (cells == names).all(axis=1).any():
        raise ValueError("The first line comes again among the rows. The file needs one line of column names, on top.")

    numbers = _numbers(pd.Series(names)).dropna()
    # Numbers in a series are names: years, wavelengths, or 0, 1, 2.
    steps = numbers.diff().dropna()
    if len(steps) and (steps.eq(1).all() or (len(steps) > 2 and (steps.gt(0).all() or steps.lt(0).all()))):
        return
    like_data = sum(j in numbers or cells.iloc[:PEEK, j].eq(name).any() for j, name in enumerate(names))
    if like_data > 1 and 2 * like_data > len(names):
        raise ValueError("The first line looks like a row of data. Add a line of column names above it.")


def check_first_row(cells: pd.DataFrame) -> None:
    """Stop at a second header line, or a line of units: words at the top of every column of numbers."""
    top = cells.head(PEEK)
    is_number = top.apply(_numbers).notna()
    is_word = top.notna() & top.ne(SPACE) & ~is_number
    numeric = ~is_word.iloc[1:].any() & (is_number.sum() >= FEWEST_ROWS)
    if 2 * is_word.iloc[0][numeric].sum() > max(numeric.sum(), 1) and not is_number.iloc[0][numeric].any():
        raise ValueError(
            "The line below the first has words where the other rows have numbers. If it holds the column names, "
            "pass --skip-rows; if it holds units, delete it."
        )


def check_last_row(frame: pd.DataFrame) -> None:
    """Stop at a row of totals, which would be learnt as a person."""
    numbers = frame.select_dtypes("number", exclude="timedelta").astype(float)
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    is_sum = ((above != 0) & above.notna()).sum().ge(FEWEST_ROWS) & (last != 0) & np.isclose(above.sum(), last, 1e-9, 0)
    if (is_sum & (last > above.max())).any():
        raise ValueError(f"The last row holds the total of {is_sum.idxmax()!r}, so it is not data. Delete that row.")


def _numbers(texts: pd.Series) -> pd.Series:
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
