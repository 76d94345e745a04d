"""Reading a table: from bytes to cells, from cells to columns, and from columns to values."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from synthcity_fairvq.io.tables.arrow import as_nullable, from_arrow
from synthcity_fairvq.io.tables.cells import cells_like, stored, typed
from synthcity_fairvq.io.tables.delimited import read_csv
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.formats import FORMATS, is_tsv, opening, suffix_of
from synthcity_fairvq.io.tables.grid import SPACE, Grid
from synthcity_fairvq.io.tables.json_lines import is_json, read_records
from synthcity_fairvq.io.tables.layout import find_table
from synthcity_fairvq.io.tables.marks import with_marks
from synthcity_fairvq.io.tables.places import padding_of
from synthcity_fairvq.io.tables.sources import read_bytes, read_lines, table_name
from synthcity_fairvq.io.tables.statistical import read_labelled
from synthcity_fairvq.io.tables.workbooks import read_sheet
from synthcity_fairvq.table import PLACES


def read_table(
    path: Path, dialect: Dialect, *, text_columns: Collection[str] = (), like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The table in a file, a Parquet folder or standard input.

    Args:
        text_columns: Columns that hold labels, however much they look like fractions.
        like: A table that this one will be compared with. Columns are given its kinds of value.
    """
    return read_with_dialect(path, dialect, text_columns=text_columns, like=like)[0]


def read_with_dialect(
    path: Path, dialect: Dialect, *, text_columns: Collection[str] = (), like: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, Dialect]:
    """As `read_table`, and `dialect` completed by what the file shows, for writing another like it."""
    return read_untyped(path, dialect).typed(text_columns, like)


@dataclass(frozen=True)
class Untyped:
    """A file's `cells`, before any is given a type by the rest of its column. `kind` is one of `FORMATS`."""

    path: Path
    kind: str
    cells: pd.DataFrame
    dialect: Dialect

    def typed(self, text_columns: Collection[str], like: pd.DataFrame | None = None) -> tuple[pd.DataFrame, Dialect]:
        if self.kind == "parquet":
            return self.cells, self.dialect
        columns = {name: cells.to_numpy(dtype=object, na_value=None) for name, cells in self.cells.items()}
        with _naming(self.path):
            dialect = with_marks(
                {key: cells for key, cells in columns.items() if key not in text_columns}, self.dialect
            )
            is_csv = self.kind == "CSV"
            values = {
                key: _values(key, cells, dialect, is_csv, key in text_columns, like) for key, cells in columns.items()
            }
        frame = pd.DataFrame(values)
        floats = (key for key, column in values.items() if is_csv and like is None and column.dtype == np.float64)
        places = {key: own for key in floats if (own := padding_of(columns[key], dialect.point)) is not None}
        frame.attrs = {PLACES: json.dumps(places)} if places else {}
        return frame, dialect


def read_untyped(path: Path, dialect: Dialect, *, by_cell: bool = False) -> Untyped:
    """With `by_cell`, no row decides how another reads: text is UTF-8 unless `dialect` says, and spaces are missing."""
    with _naming(path):
        name = table_name(path)
        if (kind := FORMATS[suffix_of(name)]) == "parquet":
            cells = as_nullable(_read_parquet(path)) if by_cell else _read_parquet(path)
        else:
            columns, dialect, kind = _read_columns(read_bytes(path), name, dialect, by_cell)
            cells = pd.DataFrame(columns, dtype=object)
        if cells.empty:
            raise ValueError("It has no rows.")
    return Untyped(path, kind, cells, dialect)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"Cannot read {path}. {error}") from error


def _read_parquet(path: Path) -> pd.DataFrame:
    is_plain = path.is_dir() or FORMATS.get(path.suffix.lower()) == "parquet"
    source = path if is_plain else pa.BufferReader(read_bytes(path))
    with opening("a parquet"):
        table = pa.parquet.read_table(source)
    try:
        return from_arrow(table)
    except (pa.ArrowException, ValueError, OverflowError):  # which quote the cell
        raise ValueError("It holds broken text, a date after 9999, or another value that pandas cannot hold.") from None


def _read_columns(
    data: bytes, name: PurePath, dialect: Dialect, by_cell: bool
) -> tuple[dict[str, np.ndarray], Dialect, str]:
    """The cells of each column with None for an empty one, the dialect so far, and the format."""
    kind = FORMATS[suffix_of(name)]
    if kind == "Excel":
        grid = read_sheet(data, dialect)
        # Without a byte-order mark, Excel misreads a CSV file's accents.
        columns, dialect = _table_in(grid, replace(dialect, encoding=dialect.encoding or "utf-8-sig"))
    elif kind in ("CSV", "JSON Lines"):
        lines, encoding = read_lines(data, dialect.encoding or ("utf-8" if by_cell else None))
        dialect = replace(dialect, encoding=encoding)
        if kind == "JSON Lines" or is_json(lines):
            kind, columns = "JSON Lines", read_records(lines)
        else:
            columns, dialect = _table_in(*read_csv(lines, dialect, is_tsv=is_tsv(name)))
    else:
        columns, dialect = read_labelled(data, suffix_of(name), dialect, by_cell=by_cell)
    for cells in columns.values():
        for blank in (*dialect.blanks, *[SPACE] * by_cell):
            cells[cells == blank] = None
    return columns, dialect, kind


def _table_in(grid: Grid, dialect: Dialect) -> tuple[dict[str, np.ndarray], Dialect]:
    columns, header = find_table(grid, starts_at_names=dialect.skip_rows is not None)
    for cells in columns.values():
        cells[cells == ""] = None
    return columns, replace(dialect, header=header)


def _values(
    name: str, cells: np.ndarray, dialect: Dialect, is_csv: bool, is_text: bool, like: pd.DataFrame | None
) -> pd.Series:
    model = None if like is None else like.get(name)
    if is_csv and model is not None:
        return cells_like(pd.Series(cells, dtype=object), model, dialect)
    column = (typed if is_csv else stored)(cells, dialect, is_text=is_text)
    if model is None or pd.api.types.infer_dtype(column) == pd.api.types.infer_dtype(model):
        return column
    return cells_like(column.astype(object).map(str, na_action="ignore"), model, Dialect())
