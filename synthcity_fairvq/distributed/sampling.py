"""Drawing each batch of a request as a Dask task. A batch is the same wherever, and however often, it is drawn."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask
import dask.dataframe as dd
import pyarrow as pa
import pyarrow.parquet
from dask.delayed import Delayed, delayed

from synthcity_fairvq.common import replacing
from synthcity_fairvq.io.tables import arrow_schema, example_rows, to_arrow
from synthcity_fairvq.pipeline import Batches
from synthcity_fairvq.synthesizer import Synthesizer


def sample(model: Synthesizer, n: int, **options: Any) -> dd.DataFrame:
    """The rows of `model.sample(n, **options)`, as a lazy Dask DataFrame."""
    batches = _for_workers(model, n, options)
    shared = _shared(batches)
    with dask.config.set({"dataframe.convert-string": False}):  # or dates and decimals would come back as text
        parts = [delayed(Batches.__getitem__)(shared, index) for index in range(len(batches))]
        return dd.from_delayed(parts, meta=example_rows(model.table).iloc[:0], verify_meta=False)


def to_parquet(model: Synthesizer, n: int, folder: str | os.PathLike[str], **options: Any) -> None:
    """Write the rows of `model.sample(n, **options)` to a new folder, a file for each batch.

    The folder appears only when every file is whole. The workers must share its file system.
    """
    if "://" in os.fspath(folder):
        raise ValueError(f"{folder} is not on a file system. For an object store, use sample(...).to_parquet(...).")
    folder = Path(folder).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists. Delete it, or name a new folder.")
    batches, schema = _for_workers(model, n, options), arrow_schema(example_rows(model.table))
    shared, digits = _shared(batches), max(5, len(str(len(batches))))
    with replacing(folder) as whole:
        # Each attempt has a file of its own, and only the one that Dask accepts is kept.
        attempts = whole.with_name(f"_{uuid4().hex}")
        attempts.mkdir()
        written = dask.compute(*(delayed(_write)(shared, index, schema, attempts) for index in range(len(batches))))
        whole.mkdir()
        for index, path in enumerate(written):
            path.rename(whole / f"part-{index:0{digits}}.parquet")


def _for_workers(model: Synthesizer, n: int, options: dict[str, Any]) -> Batches:
    """A worker need not have this machine's GPU, so each chooses its device, unless the user asked for the CPU."""
    batches = model.batches(n, **options)
    return batches if model.settings["device"] == "cpu" else replace(batches, device=None)


def _shared(batches: Batches) -> Delayed:
    """The model as one node of the graph, so that it travels to each worker once."""
    return delayed(batches, name=f"model-{uuid4().hex}", traverse=False)


def _write(batches: Batches, index: int, schema: pa.Schema, folder: Path) -> Path:
    if not folder.is_dir():
        raise FileNotFoundError(f"A worker cannot see {folder.parent.parent}. Write to a file system that all share.")
    path = folder / uuid4().hex
    pa.parquet.write_table(to_arrow(batches[index], schema), path)
    return path
