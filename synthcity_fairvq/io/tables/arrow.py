"""Between DataFrames and Arrow, which Parquet files hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa

from synthcity_fairvq.common import listing


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """As `to_pandas`, but nullable whole numbers do not pass through floats, and a named index is a column."""
    table.validate(full=True)  # pandas 3 keeps text in Arrow, where broken text would fail only later
    frame = table.to_pandas()
    frame = frame.reset_index([name for name in frame.index.names if name is not None]).reset_index(drop=True)
    frame = frame.rename(columns=str)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in frame and column.null_count and pa.types.is_integer(column.type):
            frame[name] = pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes(
                dtype_backend="numpy_nullable"
            )
    return frame


def as_nullable(frame: pd.DataFrame) -> pd.DataFrame:
    """What `from_arrow` gave, in types that do not show whether any whole number or flag is missing."""
    loose = {"i": "Int64", "u": "UInt64", "b": "object"}
    return frame.astype({name: loose[dtype.kind] for name, dtype in frame.dtypes.items() if dtype.kind in loose})


def arrow_schema(example: pd.DataFrame) -> pa.Schema:
    """One schema for every batch of rows like `example`."""
    with _converting(example):
        schema = pa.Schema.from_pandas(example.rename(columns=str), preserve_index=False)
    return pa.schema([field.with_type(_roomy(field.type)) for field in schema], schema.metadata)


def _roomy(kind: pa.DataType) -> pa.DataType:
    """Arrow infers the narrowest type that holds the rows it saw."""
    if pa.types.is_decimal128(kind):
        return pa.decimal128(38, kind.scale)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _roomy(kind.value_type), kind.ordered)
    return pa.string() if pa.types.is_null(kind) else kind


def to_arrow(batch: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    with _converting(batch):
        return pa.Table.from_pandas(batch.set_axis(schema.names, axis=1), schema, preserve_index=False, nthreads=1)


@contextmanager
def _converting(rows: pd.DataFrame) -> Iterator[None]:
    """Arrow's own messages quote the cell."""
    try:
        yield
    except pa.ArrowException:
        mixed = listing(name for name in rows if pd.api.types.infer_dtype(rows[name]).startswith("mixed"))
        raise ValueError(
            f"Parquet needs one type in each column, so write CSV instead.{mixed and f' See {mixed}.'}"
        ) from None
