"""A private fit from a file. One row must not decide a column's type, so types are found in the stand-in table."""

from __future__ import annotations

import ast
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from synthcity_fairvq.cli.dialects import given_dialect
from synthcity_fairvq.cli.flags import chosen
from synthcity_fairvq.cli.values import columns_of, shares_of, text_columns
from synthcity_fairvq.common import notify, silenced
from synthcity_fairvq.io.tables import Untyped, read_untyped
from synthcity_fairvq.options import ModelOptions

if TYPE_CHECKING:
    from synthcity_fairvq.synthesizer import Synthesizer


def read_privately(args: Namespace) -> tuple[Untyped, dict[str, Any]]:
    """The table, and the options that name its columns.

    What reading would say of rows is left unsaid. Value labels are dropped, as a Categorical's levels are.
    """
    with silenced():
        table = read_untyped(args.table, given_dialect(args), by_cell=True)
    notify(f"Read {table.cells.shape[1]:,} columns from {args.table}. `fairvq inspect` shows how, outside the budget.")
    table = replace(table, dialect=replace(table.dialect, value_labels={}))
    return table, columns_of(args, table.cells.iloc[:0], table.dialect)


def hold_out(args: Namespace, table: Untyped, share: float) -> np.ndarray:
    """Each person by a toss of their own, which no seed repeats. A split of fixed size would tie people together."""
    from synthcity_fairvq.private import people_of

    people = people_of(table.cells[args.entity])[0] if args.entity else np.arange(len(table.cells))
    return (np.random.default_rng().random(people.max() + 1) < share)[people]


def fit_privately(args: Namespace, table: Untyped, columns: dict[str, Any]) -> Synthesizer:
    """This also leaves in `args` the dialect that the stand-in shows."""
    from synthcity_fairvq.synthesizer import GENERATORS

    domain = {name: values if table.kind == "CSV" else _typed(values) for name, values in args.domain or ()}
    model = GENERATORS[args.generator](**chosen(args, ModelOptions) | {"group_shares": None, "domain": domain})
    stand_in = model.stand_in(table.cells, **columns)
    rows, args.dialect = replace(table, cells=stand_in.rows).typed(text_columns(args))
    if shares := shares_of(args, rows, args.protected or (), args.dialect):
        model.set_sampling(group_shares=shares)
    return model.fit_stand_in(replace(stand_in, rows=rows.infer_objects()), **columns_of(args, rows, args.dialect))


def _typed(values: Any) -> Any:
    """In a format whose cells have types, labels that all spell numbers or flags are such."""
    with suppress(ValueError, SyntaxError):
        if isinstance(values, list):
            typed = [ast.literal_eval(text.title()) for text in values]
            return typed if all(isinstance(each, int | float) for each in typed) else values
    return values
