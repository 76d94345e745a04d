"""Options name cells as text. Here they become the values that the table holds: "40" is 40 in a column of ages."""

from __future__ import annotations

import difflib
from argparse import Namespace
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from synthcity_fairvq.cli.flags import chosen
from synthcity_fairvq.io.tables import Dialect, cells_like
from synthcity_fairvq.options import ColumnOptions, FitOptions, select


def _column(table: pd.DataFrame, name: Hashable) -> Hashable:
    """The column that `name` spells. A model that was fitted in Python may have names that are not text."""
    names = {str(column): column for column in table}
    if str(name) not in names:
        near = difflib.get_close_matches(str(name).lower(), [known.lower() for known in names], n=1)
        hints = [f" Did you mean {known!r}?" for known in names if known.lower() in near]
        raise ValueError(f"The table has no column named {name!r}.{''.join(hints[:1])}")
    return names[str(name)]


def _value(table: pd.DataFrame, name: Hashable, text: str, dialect: Dialect) -> Any:
    if not text.strip():
        return None
    return cells_like(pd.Series([text.strip()]), table[_column(table, name)], dialect).tolist()[0]


def columns_of(args: Namespace, real: pd.DataFrame, dialect: Dialect) -> dict[str, Any]:
    """The `FitOptions` that the command has."""
    bins, roles = dict(args.bins or ()), dict(args.roles or ())
    listed = (*(args.protected or ()), *(args.legitimate or ()), *(args.after_outcome or ()))
    for name in (*listed, args.outcome, args.entity, *bins, *roles):
        if isinstance(name, str):
            _column(real, name)
    return {**chosen(args, FitOptions), "favorable": favorable_in(real, args.outcome, args.favorable, dialect)}


def favorable_in(real: pd.DataFrame, outcome: str | None, text: str | None, dialect: Dialect) -> Any:
    return text if text is None or text in ("high", "low") or outcome is None else _value(real, outcome, text, dialect)


def rows_wanted(args: Namespace, table: pd.DataFrame, dialect: Dialect) -> dict[str, Any]:
    given = [(_column(table, name), _value(table, name, text, dialect)) for name, text in args.given or ()]
    if len(dict(given)) < len(given):
        raise ValueError("--given names a column twice, and a cell has only one value.")
    where = [(_column(table, name), op, _value(table, name, text, dialect)) for name, op, text in args.where or ()]
    return {"given": dict(given), "where": where}


def shares_of(args: Namespace, table: pd.DataFrame, protected: Sequence[Hashable], dialect: Dialect) -> Any:
    """A group is named by its label, or as the fit prints it: "sex=Female, age=under 25"."""
    if not args.group_shares:
        return None
    if any(isinstance(item, str) for item in args.group_shares):
        if len(args.group_shares) > 1:
            raise ValueError("--group-shares takes real or uniform alone, or GROUP=SHARE for each group.")
        return args.group_shares[0]
    by_label = len(protected) == 1 and not any(group.startswith(f"{protected[0]}=") for group, _ in args.group_shares)
    return {_value(table, protected[0], group, dialect) if by_label else group: n for group, n in args.group_shares}


def text_columns(args: Namespace, stated: Mapping[str, Any] | None = None) -> list[Any]:
    """Those that hold no quantity, however much their cells look like fractions. `stated` is a provenance."""
    told = select(ColumnOptions, stated or {})
    roles = {**(told["roles"] or {}), **dict(args.roles or ())}
    entity = told["entity"] if args.entity is None else args.entity
    return [*(name for name, role in roles.items() if role != "number"), entity]
