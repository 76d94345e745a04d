"""Synthcity's `cond` and `Constraints`, as the `given` and `where` of a synthesizer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from synthcity.plugins.core.constraints import Constraints

if TYPE_CHECKING:
    from synthcity_fairvq.table import Table

OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}


def _as_frame(cond: Any) -> pd.DataFrame:
    """Rows are matched by position, as in Synthcity's own plugins."""
    if isinstance(cond, Mapping) or not pd.api.types.is_list_like(cond):
        return pd.DataFrame([cond])
    return pd.DataFrame(cond).reset_index(drop=True)


def _holds(column: pd.Series, cells: pd.Series) -> bool:
    missing = cells.isna().to_numpy()
    return np.array_equal(column.isna(), missing) and column[~missing].tolist() == cells[~missing].tolist()


def with_cond(frame: pd.DataFrame, cond: Any) -> tuple[pd.DataFrame, list[str]]:
    """The table to fit, and which of its columns `cond` is. A part of `cond` that it lacks becomes a further column."""
    if cond is None:
        return frame, []
    if isinstance(cond, str):
        if cond not in frame:
            raise ValueError(f"cond names {cond!r}, which is not a column. The columns are {list(frame.columns)}.")
        return frame, [cond]
    cond = _as_frame(cond)
    names: list[str] = []
    if len(cond) != len(frame):
        raise ValueError(f"cond must have a row for each of the table's {len(frame)} rows, but has {len(cond)}.")
    for position, (label, cells) in enumerate(cond.items()):
        likeliest_first = sorted(frame.columns.drop(names), key=lambda name: name != label)
        name = next((name for name in likeliest_first if _holds(frame[name], cells)), f"cond[{position}]")
        if name not in frame:
            frame = frame.assign(**{name: cells.set_axis(frame.index)})
        names.append(name)
    return frame, names


def recodings_of(name: str, frame: pd.DataFrame, candidates: Sequence[str]) -> list[str]:
    """The `candidates` that only spell out the classes of column `name`, as a label or one-hot encoding does."""
    classes = frame.groupby(name, dropna=False, observed=True)
    repeated = 2 * classes.ngroups <= len(frame)  # distinct values would determine any column
    return [each for each in candidates if repeated and classes[each].nunique().max() <= 1]


def given_of(cond: Any, fitted: Sequence[str], columns: Sequence[str]) -> pd.DataFrame | None:
    """The cells that `cond` fixes: those of the `fitted` cond by position, or any `columns` by name."""
    if cond is None:
        return None
    cond = _as_frame(cond)
    # A fitted cond that is no column may still have borne a column's name, as an encoded copy of it does.
    like_fitted = cond.shape[1] == len(fitted)
    if cond.columns.isin(columns).all() and not (like_fitted and set(fitted) - set(columns)):
        return cond
    if not like_fitted:
        otherwise = (
            f"or have the {len(fitted)} column(s) of the cond that fit was given"
            if fitted
            else "since fit was given no cond"
        )
        raise ValueError(f"cond must be named after columns of the table, {otherwise}. It has {list(cond.columns)}.")
    return cond.set_axis(list(fitted), axis=1)


def where_of(constraints: Constraints, table: Table) -> list[tuple[str, str, Any]]:
    """The rules on values. Types never change, so a "dtype" rule either holds already or never will."""
    for column, operator, value in constraints:
        if operator == "dtype":
            found = getattr(table.domains().get(column), "dtype", None)
            if value.lower() not in str(found).lower():
                reason = "there is no such column" if found is None else f"the column's type is {found}"
                raise ValueError(f"The rule {(column, operator, value)} cannot be met: {reason}.")
    return [(column, OPERATORS.get(name, name), value) for column, name, value in constraints if name != "dtype"]
