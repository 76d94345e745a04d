"""Fitting on a random sample of a large table, with small protected groups drawn at a higher rate."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from typing_extensions import Unpack

from synthcity_fairvq.common import PositiveCount, check, notify
from synthcity_fairvq.distributed.sources import Source, joined, open_source
from synthcity_fairvq.io.tables import as_nullable
from synthcity_fairvq.options import FitOptions, as_names
from synthcity_fairvq.synthesizer import Synthesizer
from synthcity_fairvq.table import SHORT_LIST, Table

Model = TypeVar("Model", bound=Synthesizer)
Cuts = Mapping[Hashable, Sequence[float] | None]
"""The columns whose combinations are the strata, each with its cut points if it is binned."""

# Each stratum is raised towards this many rows, but by no more than this share of the sample in all.
GROUP_ROWS, MOST_EXTRA = 500, 0.02
MOST_LABELS = 1000


def fit(
    model: Model,
    data: dd.DataFrame | str | os.PathLike[str],
    *,
    max_rows: int = 200_000,
    **arguments: Unpack[FitOptions],
) -> Model:
    """Fit `model` on about `max_rows` rows of a Dask DataFrame or a Parquet folder.

    Rows are only ever left out, never repeated, so a value that passes `min_count` here passes it in the whole table.
    The model's "real" group shares are those of the whole table. With `epsilon`, every row is read into memory: the
    rates of a sample would depend on the real counts, and more rows mean less noise.

    Args:
        arguments: Those of `model.fit`, such as `protected`, `outcome` and `entity`.
    """
    check("max_rows", max_rows, PositiveCount)
    source, protected = open_source(data), as_names(arguments.get("protected"))
    for name in (*protected, arguments.get("outcome"), arguments.get("entity")):
        if name is not None and name is not False and name not in source.names:
            raise ValueError(f"The table has no column named {name!r}.")

    if model.is_private:
        parts = dask.compute(*source.parts(None))
        return model.fit(joined(parts if isinstance(data, dd.DataFrame) else [*map(as_nullable, parts)]), **arguments)
    cuts = _stratifiers(source, protected, arguments.get("bins") or {})
    counts = dask.compute(*(delayed(_count)(part, cuts) for part in source.parts(list(cuts) or source.names[:1])))
    sizes = pd.concat(counts).groupby(level=0).sum()
    if sizes.empty:
        raise ValueError("The table has no rows.")
    rates = _rates(sizes, max_rows)
    parts = source.parts(None)
    seeds = np.random.SeedSequence(model.settings["random_state"]).spawn(len(parts))
    rows = joined(dask.compute(*(delayed(_draw)(p, cuts, rates, seed) for p, seed in zip(parts, seeds, strict=True))))
    if len(rows) == sizes.sum():
        return model.fit(rows, **arguments)

    notify(f"Fitting on a random {len(rows):,} of the table's {sizes.sum():,} rows. max_rows= sets how many.")
    strata = _strata(rows, cuts)
    model.fit_weighed(rows, strata.map(sizes / strata.value_counts()).to_numpy(), **arguments)
    if keyed := [field.name for field in model.table.fields if field.surrogate]:
        table = delayed(model.table, name=f"table-{uuid4().hex}", traverse=False)
        found = dask.compute(*(delayed(Table.clashes)(table, part) for part in source.parts(keyed)))
        model.keep_clear_of({name: pd.concat(each[name] for each in found) for name in keyed})
    return model


def _stratifiers(source: Source, protected: Sequence[Hashable], bins: Mapping[Hashable, Sequence[float]]) -> Cuts:
    """The protected columns that can have small groups. A quantity without `bins` is cut at quartiles, so it cannot."""
    # Bins of dates are left to the fit, which knows how the column spells them.
    cuts: dict[Hashable, Sequence[float] | None] = {
        name: bins[name] for name in protected if name in bins and np.asarray(bins[name]).dtype.kind in "iuf"
    }
    if others := [name for name in protected if name not in bins]:
        found = dask.compute(*(delayed(_some_values)(part, others) for part in source.parts(others)))
        for name, columns in zip(others, zip(*found, strict=True), strict=True):
            values = pd.Series([value for column in columns for value in column])
            if values.nunique() <= (MOST_LABELS if values.dtype.kind == "O" else SHORT_LIST):
                cuts[name] = None
    return cuts


def _some_values(part: pd.DataFrame, names: Sequence[Hashable]) -> list[list[Any]]:
    return [part[name].dropna().drop_duplicates().head(MOST_LABELS + 1).tolist() for name in names]


def _strata(part: pd.DataFrame, cuts: Cuts) -> pd.Series:
    """A key for each row's stratum, the same in every partition, whatever type a column has there."""
    levels = pd.DataFrame(index=range(len(part)))
    for position, (name, edges) in enumerate(cuts.items()):
        cells = part[name].reset_index(drop=True)
        if edges is not None or cells.dtype.kind in "iuf":
            numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            cells = pd.Series(numbers if edges is None else np.digitize(numbers, edges)).mask(np.isnan(numbers))
            cells = cells.astype(float)
        levels[position] = cells.astype(object).astype(str).mask(cells.isna())
    return pd.util.hash_pandas_object(levels.assign(table=0), index=False).astype(np.int64)


def _count(part: pd.DataFrame, cuts: Cuts) -> pd.Series:
    return _strata(part, cuts).value_counts()


def _rates(sizes: pd.Series, max_rows: int) -> dict[int, float]:
    """The chance of each stratum's rows to be drawn. Not a Series, whose index threads cannot safely share."""
    plain = sizes * min(1.0, max_rows / sizes.sum())
    for floor in range(GROUP_ROWS, -1, -10):
        wanted = plain.clip(lower=sizes.clip(upper=floor))
        if (wanted - plain).sum() <= MOST_EXTRA * max_rows:
            break
    return (wanted / sizes).to_dict()


def _draw(part: pd.DataFrame, cuts: Cuts, rates: dict[int, float], seed: np.random.SeedSequence) -> pd.DataFrame:
    return part[np.random.default_rng(seed).random(len(part)) < _strata(part, cuts).map(rates).to_numpy()]
