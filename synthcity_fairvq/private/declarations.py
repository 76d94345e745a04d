"""What the user has made public of each column. Nothing here reads a row, so any mistake can be named."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import pandas as pd

from synthcity_fairvq.common import check_names, listing
from synthcity_fairvq.options import FitOptions, Role, modelled_columns
from synthcity_fairvq.private.cells import is_quantity, key_of, objects
from synthcity_fairvq.table import SURROGATE_ROLES, DType, check_roles, split_role

MOST_COLUMNS = 300


@dataclass(frozen=True)
class Declared:
    """A column's name and type, and what `roles=` and `domain=` say of it.

    Attributes:
        dtype: Without a Categorical's levels, which pandas takes from the rows.
        is_typed: The type alone says that the column holds numbers, dates or durations.
        layout: The format of dates, if their role gives one.
        is_key: It is protected or the outcome, so that each of its labels matters, however small.
    """

    name: Hashable
    dtype: DType
    is_typed: bool
    role: Role | None
    layout: str
    labels: tuple[Any, ...] | None
    bounds: tuple[Any, Any] | None
    is_key: bool


def read_declarations(types: pd.DataFrame, named: FitOptions, domain: Mapping[Any, Any]) -> list[Declared]:
    """`types` is the table without its rows."""
    names, roles = types.columns.tolist(), dict(named["roles"] or {})
    if not 0 < len(names) <= MOST_COLUMNS:
        raise ValueError(f"With epsilon=, a table needs 1 to {MOST_COLUMNS} columns, and this has {len(names):,}.")
    check_roles(names, named, modelled_columns(named))
    check_names(domain, names, "domain")
    if (entity := named["entity"]) is not None and entity is not False:
        roles.setdefault(entity, "identifier")
    keys = [name for name in names if name in (named["outcome"], *named["protected"])]
    if lacking := [name for name in keys if name not in domain]:
        raise ValueError(
            "Under differential privacy, the protected columns and the outcome must be declared, or small groups would "
            f"vanish at random. Give the labels or the bounds of {listing(lacking)}, as in "
            f"domain={{{lacking[0]!r}: ['A', 'B']}}, or (low, high) for bounds. Take them from a codebook."
        )
    return [_declared(name, empty, roles.get(name), domain.get(name), name in keys) for name, empty in types.items()]


def _declared(name: Hashable, empty: pd.Series, declared: str | None, domain: Any, is_key: bool) -> Declared:
    (role, layout), labels, bounds = split_role(declared), None, None
    if domain is not None and role in SURROGATE_ROLES:
        raise ValueError(f"Column {name!r} gets surrogates, so it cannot be in domain=.")
    if isinstance(domain, tuple):
        are_words = any(isinstance(each, str) and not any(map(str.isdigit, each)) for each in domain)
        if len(domain) != 2 or are_words or role == "category" or empty.dtype.kind == "b":
            raise ValueError(
                f"In domain=, a tuple is the least and the greatest value of a number or a date. Give the labels of "
                f"{name!r} as a list."
            )
        bounds = domain
        role = role or (None if is_quantity(empty.dtype) else "number" if isinstance(domain[0], Real) else "date")
    elif domain is not None:
        labels = _typed(name, domain, empty.dtype)
    if role == "date" and not layout and empty.dtype.kind in "iuf":
        raise ValueError(f"With epsilon=, the dates in {name!r} need their format, as in 'date:%Y%m%d'.")
    return Declared(name, DType.of(empty), is_quantity(empty.dtype), role, layout, labels, bounds, is_key)


def _typed(name: Hashable, labels: Any, dtype: Any) -> tuple[Any, ...]:
    """The labels as the column's type holds them. A missing value need not be listed."""
    given = objects(labels).dropna()
    dtype = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    try:
        typed = given.astype(dtype).tolist()
    except (TypeError, ValueError, OverflowError):
        typed = []
    is_changed = dtype.kind in "biu" and any(str(a) != str(b) and a != b for a, b in zip(given, typed, strict=False))
    if not typed or is_changed or None in map(key_of, typed):
        raise ValueError(f"In domain=, the labels of {name!r} must be one or more values of its type, {dtype}.")
    return tuple({key_of(label): label for label in typed}.values())
