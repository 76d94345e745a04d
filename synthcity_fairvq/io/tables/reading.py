"""Reading a table from CSV or Parquet."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from synthcity_fairvq.io.tables import layout
from synthcity_fairvq.io.tables.cells import SPACE, cells_like, typed
from synthcity_fairvq.io.tables.formats import Dialect, check_format, is_gzip, is_parquet
from synthcity_fairvq.io.tables.formulas import unguard

MOST_COLUMNS = 20_000
LONGEST_LINE = 2**24


def read_table(
    path: Path, dialect: Dialect, *, text_columns: Collection[str] = (), like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The table in a CSV file, a Parquet file or a Parquet folder.

    Args:
        text_columns: CSV columns that hold labels, however much they look like fractions.
        like: A table that this one will be compared with. CSV columns are given its kinds of value.
    """
    check_format(path)
    try:
        if is_parquet(path):
            frame = from_arrow(pa.parquet.read_table(path))
        else:
            frame = _read_csv(path, dialect, text_columns, like)
        if frame.empty:
            raise ValueError("It has no rows.")
    except (ValueError, OSError, pa.ArrowException) as error:
        raise ValueError(f"Cannot read {path}. {error}") from error
    return frame


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """As `to_pandas`, but nullable whole numbers do not pass through floats, and a named index is a column."""
    frame = table.to_pandas()
    frame = frame.reset_index([name for name in frame.index.names if name is not None]).reset_index(drop=True)
    frame = frame.rename(columns=str)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in frame and column.null_count and pa.types.is_integer(column.type):
            frame[name] = pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes(
                dtype_backend="numpy_nullable"
            )
    return frame


def _read_csv(path: Path, dialect: Dialect, text_columns: Collection[str], like: pd.DataFrame | None) -> pd.DataFrame:
    lines = _read_cells(path, dialect)
    if lines.shape[1] > 1:  # with one column, an empty cell is a row with a missing value
        filled = lines.notna() & lines.ne(SPACE)
        lines = lines.loc[filled.any(axis=1), filled.any()]
    if len(lines) < 2:
        return pd.DataFrame()
    names, cells = [(name or "").strip() for name in lines.iloc[0]], lines.iloc[1:].reset_index(drop=True)
    if len(names) == 1:
        layout.check_separator(names[0], dialect.separator_of(path))
    layout.check_header(names, cells)
    layout.check_first_row(cells)
    columns = {}
    for name, (_, texts) in zip(names, cells.items(), strict=True):
        texts = texts.mask(texts.isin(dialect.blanks))
        if like is not None and name in like:
            columns[name] = cells_like(texts, like[name], dialect)
        else:
            columns[name] = typed(name, texts, dialect, is_text=name in text_columns)
    frame = pd.DataFrame(columns)
    layout.check_last_row(frame)
    return frame


def _read_cells(path: Path, dialect: Dialect) -> pd.DataFrame:
    """Every line of the file, the header too, as text."""
    separator, misfits = dialect.separator_of(path), []

    def on_misfit(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        misfits.append(row)
        return "error"

    try:
        with pa.input_stream(path, compression="gzip" if is_gzip(path) else None) as stream:
            table = pa.csv.read_csv(
                stream,
                pa.csv.ReadOptions(
                    use_threads=False,  # or rows have no numbers
                    block_size=LONGEST_LINE,
                    skip_rows=dialect.skip_rows,
                    autogenerate_column_names=True,
                    encoding=dialect.encoding,
                ),
                pa.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_misfit),
                pa.csv.ConvertOptions(column_types={f"f{j}": pa.string() for j in range(MOST_COLUMNS)}),
            )
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise ValueError(_explain(error, misfits, separator, dialect.encoding)) from error
    if table.num_columns > MOST_COLUMNS:
        raise ValueError(f"It has more than {MOST_COLUMNS:,} columns.")
    if table.num_rows and table.columns[-1][-1].as_py().count("\n") > 1:
        raise ValueError(f"A quotation mark in row {table.num_rows} is never closed.")
    return pd.DataFrame({j: _tidied(column) for j, column in enumerate(table.columns)})


def _tidied(column: pa.ChunkedArray) -> np.ndarray:
    """Without the spaces around each cell, and None for an empty one."""
    encoded = column.combine_chunks().dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    is_padded = any(text.strip() not in (text, "") for text in texts)  # then a space is an empty cell's padding
    distinct = [unguard(text.strip()) or (SPACE if text and not is_padded else None) for text in texts]
    return np.array(distinct, dtype=object)[encoded.indices.to_numpy()]


def _explain(error: Exception, misfits: list[pa.csv.InvalidRow], separator: str, encoding: str) -> str:
    """Arrow's own messages quote the row, which may be somebody's."""
    if isinstance(error, UnicodeError) or "UTF8" in str(error) or (misfits and "\0" in misfits[0].text):
        return f"It is not {encoding} text. Pass --encoding: spreadsheets often write cp1252 or utf-16."
    if not misfits:
        return "It is empty, or has fewer lines than --skip-rows." if "mpty" in str(error) else str(error)
    row = misfits[0]
    found = f"Row {row.number} has {row.actual_columns} field(s), and the first has {row.expected_columns}."
    other = layout.likeliest_separator(row.text, besides=separator)
    if row.expected_columns > 1:
        return f"{found} Quote cells that hold {separator!r}, delete notes below the table, or pass --skip-rows."
    if row.text.count(other) >= row.actual_columns - 1 and other in row.text:
        return f"{found} Pass --separator {layout.SEPARATORS[other]} if that is what divides the cells."
    return f"{found} {layout.SKIP_ADVICE}"
