"""Writing a table to CSV or Parquet, one batch of rows at a time."""

from __future__ import annotations

import csv
import gzip
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from synthcity_fairvq.common import replacing
from synthcity_fairvq.io.tables.formats import Dialect, check_format, is_gzip, is_parquet
from synthcity_fairvq.io.tables.formulas import guard


def write_table(batches: Iterable[pd.DataFrame], path: Path, example: pd.DataFrame, dialect: Dialect) -> None:
    """Write `batches` as one table, holding only one of them at a time.

    Args:
        example: Rows that show what each column holds. A batch cannot: a column may be blank all through it.
    """
    check_format(path)
    with replacing(path) as scratch:
        if is_parquet(path):
            schema = arrow_schema(example)
            with pa.parquet.ParquetWriter(scratch, schema) as writer:
                for batch in batches:
                    writer.write_table(to_arrow(batch, schema))
        else:
            _write_csv(batches, scratch, dialect)


def arrow_schema(example: pd.DataFrame) -> pa.Schema:
    """One schema for every batch of rows like `example`."""
    try:
        schema = pa.Schema.from_pandas(example.rename(columns=str), preserve_index=False)
    except pa.ArrowException as error:
        raise ValueError(f"Parquet needs one type in each column, so write CSV instead. {error.args[-1]}") from error
    return pa.schema([field.with_type(_roomy(field.type)) for field in schema], schema.metadata)


def _roomy(kind: pa.DataType) -> pa.DataType:
    """Arrow infers the narrowest type that holds the rows it saw."""
    if pa.types.is_decimal128(kind):
        return pa.decimal128(38, kind.scale)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _roomy(kind.value_type), kind.ordered)
    return pa.string() if pa.types.is_null(kind) else kind


def to_arrow(batch: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    return pa.Table.from_pandas(batch.set_axis(schema.names, axis=1), schema, preserve_index=False, nthreads=1)


def _write_csv(batches: Iterable[pd.DataFrame], path: Path, dialect: Dialect) -> None:
    separator = dialect.separator_of(path)
    try:
        with (gzip.open if is_gzip(path) else open)(path, "wt", encoding=dialect.encoding, newline="") as file:
            for index, batch in enumerate(batches):
                rows, quoting = _guarded(batch)
                rows.to_csv(file, sep=separator, decimal=dialect.point, header=not index, index=False, quoting=quoting)
    except UnicodeEncodeError as error:
        raise ValueError(f"The rows hold characters that {dialect.encoding} lacks. Write Parquet instead.") from error


def _guarded(batch: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows with no text that would run as a formula, and the quoting that keeps each cell in one piece."""
    batch = batch.rename(columns=lambda name: guard(str(name)))
    has_return = any("\r" in name for name in batch)
    for name in [name for name, dtype in batch.dtypes.items() if dtype.kind in "OU"]:
        cells = batch[name].astype(object)
        texts = [text for text in cells.unique() if isinstance(text, str)]
        has_return = has_return or any("\r" in text for text in texts)
        if risky := {text: safe for text in texts if (safe := guard(text)) != text}:
            batch[name] = cells.mask(cells.isin(risky), cells.map(risky))
    # Python's writer leaves a lone carriage return unquoted, and readers end the row there.
    return batch, csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
