"""The files of Stata, SPSS and SAS, whose categories are codes with labels."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.formats import FORMATS, opening

_READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_EXACT = 2**53  # that a double holds
_LONGEST_NAME, _LONGEST_LABEL = 32, 80
_LABEL_BYTES = 32_000  # that pandas writes for one column


def read_labelled(
    data: bytes, suffix: str, dialect: Dialect, *, by_cell: bool
) -> tuple[dict[str, np.ndarray], Dialect]:
    """The cells of each column. They are the labels where every code has one, or with `by_cell`, where theirs has."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_READERS[suffix]}")
    with opening(f"a {FORMATS[suffix]}"):
        frame, meta = read(io.BytesIO(data), encoding=dialect.encoding)
    columns, value_labels = {}, {}
    for name, column in frame.items():
        labels = meta.variable_value_labels.get(name, {})
        known = column.dropna()
        if meta.readstat_variable_types[name] == "float":  # so that 0.1 does not become 0.10000000149
            column = column.astype(np.float32).astype(str).astype(float) if column.dtype.kind == "f" else column
        if labels and (by_cell or known.isin(labels).all()) and len(set(labels.values())) == len(labels):
            column = column.map(labels).astype(object).where(column.isin(labels), column)
        elif not by_cell and column.dtype.kind == "f" and ((known % 1 == 0) & (known.abs() <= _EXACT)).all():
            column = column.astype("Int64")
        cells = column.astype(object)
        columns[str(name)] = cells.where(cells.notna() & ~cells.isin([""]), None).to_numpy(object, copy=True)
        if whole := {int(code): text for code, text in labels.items() if not isinstance(code, str) and code % 1 == 0}:
            value_labels[str(name)] = whole
    described = {name: text for name, text in meta.column_names_to_labels.items() if text}
    return columns, replace(dialect, value_labels=value_labels, variable_labels=described)


def write_stata(batches: Iterable[pd.DataFrame], path: Path, example: pd.DataFrame, dialect: Dialect) -> None:
    """The file's head states the number of rows and the width of each column, so all batches are held at once."""
    frame = pd.concat(batches, ignore_index=True).rename(columns=str)
    value_labels, days = {}, {}
    for name in list(frame):
        column = frame[name].astype(object).infer_objects() if frame[name].dtype == "category" else frame[name]
        kind = pd.api.types.infer_dtype(column)
        labels = _labels_shown([*column.unique(), *example.get(name, ())], dialect.value_labels.get(name, {}))
        if labels and sum(len(text.encode()) + 1 for text in labels.values()) <= _LABEL_BYTES:
            value_labels[name] = labels
        if name in value_labels and kind == "string":
            column = column.map({text: code for code, text in labels.items()}).astype("Int64")
        elif kind in ("date", "datetime") or (column.dtype.kind == "M" and column.dt.tz is None):
            # As objects, since nanoseconds do not reach 9999-12-31, the usual date for "not yet".
            times = [None if pd.isna(cell) else pd.Timestamp(cell).to_pydatetime(warn=False) for cell in column]
            column, days[name] = pd.Series(times, dtype=object), "td" if kind == "date" else "tc"
        elif kind in ("integer", "boolean") and not (column.dropna().astype(float).abs() >= _EXACT).any():
            column = column.astype("Int64")
        elif kind in ("floating", "mixed-integer-float", "decimal"):
            column = pd.to_numeric(column).astype(float)
        else:
            column = column.astype(object).map(str, na_action="ignore").fillna("").astype(object)
        frame[name] = column
    names = _stata_names(list(frame))
    frame.rename(columns=names).to_stata(
        path,
        write_index=False,
        version=None,  # the oldest that holds Unicode and this many columns
        convert_dates={names[name]: unit for name, unit in days.items()},
        value_labels={names[name]: labels for name, labels in value_labels.items()},
        variable_labels={
            new: dialect.variable_labels.get(old, old * (old != new))[:_LONGEST_LABEL] for old, new in names.items()
        },
    )


def _stata_names(names: list[str]) -> dict[str, str]:
    """pandas would change them too, but then fails if the table has dates."""
    reserved = pd.io.stata.StataParser().RESERVED_WORDS
    found: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"\W|[\x80-\xbf]", "_", name)
        stem = f"_{stem}" if not stem or stem[0].isdigit() or stem in reserved else stem
        tails = (f"_{count}" if count else "" for count in itertools.count())
        found[name] = next(
            new for tail in tails if (new := stem[: _LONGEST_NAME - len(tail)] + tail) not in found.values()
        )
    if changed := [new for old, new in found.items() if new != old]:
        notify(f"Names that Stata would refuse are now {listing(changed)}. Each column's label has its old name.")
    return found


def _labels_shown(cells: Iterable[Any], labels: Mapping[int, str]) -> dict[int, str]:
    """The labels of `cells` alone, since the source's others may be people's names, or were suppressed.

    A text that the source lacked, such as a pooled label, gets a new code.
    """
    if not labels:
        return {}
    codes, fresh = {text: code for code, text in labels.items()}, itertools.count(max(labels) + 1)
    shown = {}
    for cell in dict.fromkeys(cell for cell in cells if not pd.isna(cell)):
        if isinstance(cell, str):
            shown[codes[cell] if cell in codes else next(fresh)] = cell
        elif cell in labels:
            shown[int(cell)] = labels[cell]
    return dict(sorted(shown.items()))
