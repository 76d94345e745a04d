"""A Dask DataFrame or a Parquet folder, as partitions that are read only when a task needs them."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from typing import NamedTuple

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from dask.delayed import Delayed, delayed

from synthcity_fairvq.io.tables import from_arrow


class Source(NamedTuple):
    """`parts(names)` gives the partitions with at least those columns, or with all for None."""

    names: list[Hashable]
    parts: Callable[[list[Hashable] | None], list[Delayed]]


def open_source(data: dd.DataFrame | str | os.PathLike[str]) -> Source:
    if isinstance(data, dd.DataFrame):
        return Source(list(data.columns), lambda names: list((data[names] if names else data).to_delayed()))
    if not isinstance(data, (str, os.PathLike)):
        raise TypeError(f"data must be a Dask DataFrame or the path of Parquet files, not {type(data).__name__}.")
    # Not dask.dataframe.read_parquet, which passes whole numbers with missing values through floats.
    path = os.fspath(data)
    dataset = pa.dataset.dataset(path if "://" in path else os.path.abspath(path), partitioning="hive")  # noqa: PTH100
    files = list(dataset.get_fragments())
    pieces = [piece for file in files for piece in file.split_by_row_group()]
    if not pieces:
        raise ValueError(f"{path} holds no rows of Parquet.")
    schema = pa.unify_schemas([dataset.schema, *(file.physical_schema for file in files)], promote_options="permissive")
    return Source(schema.names, lambda names: [delayed(_read)(piece, schema, names) for piece in pieces])


def _read(piece: pa.dataset.Fragment, schema: pa.Schema, names: list[Hashable] | None) -> pd.DataFrame:
    return from_arrow(piece.to_table(schema, columns=names))


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One table. A categorical column stays one, though each partition knows only its own categories."""
    frame = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return frame.astype(dict.fromkeys(parts[0].select_dtypes("category"), "category"))
