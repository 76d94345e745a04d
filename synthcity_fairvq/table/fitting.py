"""From a user's DataFrame to a `Table`, and the rows that may be trained on."""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from typing_extensions import Unpack

from synthcity_fairvq.common import check_names, suggest
from synthcity_fairvq.options import ROLES, ColumnOptions, TableOptions, resolve
from synthcity_fairvq.table.checks import check_frame, check_size
from synthcity_fairvq.table.disclosure import People, personal_kind, profile_people, protect, sort_columns
from synthcity_fairvq.table.relations import (
    Rules,
    check_declared,
    find_rules,
    read_rules,
    with_results,
    with_totals_restated,
)
from synthcity_fairvq.table.rows import OtherKind, TrainingRows
from synthcity_fairvq.table.summary import announce
from synthcity_fairvq.table.table import Table
from synthcity_fairvq.table.types import SURROGATE_ROLES, Profile, split_role

PLACES = "fairvq.places"
"""The key of `Table.places` in a DataFrame's `attrs`. They are JSON, as pandas copies `attrs` for every column."""


def fit_table(
    frame: pd.DataFrame,
    *,
    rng: np.random.Generator,
    keep: Sequence[Hashable] = (),
    search: bool = True,
    quiet: bool = False,
    **options: Unpack[TableOptions],
) -> tuple[Table, TrainingRows]:
    """Read each column's type, protect individuals, and find the relations between columns.

    Args:
        keep: Columns that are always modelled. To repair a rule, the first is the last to be changed.
        search: Whether to look for rules beyond the declared ones.
        quiet: Whether to leave out the notices.
    """
    check_frame(frame)
    check_size(frame)
    options, names = resolve(TableOptions, options), frame.columns.tolist()
    check_roles(names, options, keep)
    fitted, compounds, people = protect(frame, options, keep, rng)
    declared = [] if isinstance(options["rules"], bool) else read_rules(options["rules"], fitted)
    fitted = with_totals_restated(fitted, declared, people, rng)
    fields = tuple(column.field for column in fitted)
    kept = tuple(dict.fromkeys([field.name for field in fields].index(name) for name in keep))
    cells = np.array([column.cells for column in fitted]).T
    if search and options["rules"] is not False:
        relations = find_rules(fitted, cells, declared, kept, people, rng)
    else:
        relations = Rules(formulas=tuple(with_results(declared, fields)), keep=kept)
    relations.fit_in(cells, fitted, rng)
    check_declared(relations, cells, fitted, quiet=quiet)

    varying = [j for j, f in enumerate(fields) if not f.surrogate or f.has_missing or len(f.labels) > 1]
    modelled = [j for j in varying if j not in relations.parents]
    places = json.loads(frame.attrs.get(PLACES, "{}"))
    table = Table(fields, tuple(modelled or [0]), relations, tuple(frame.columns.names), compounds, places)
    if not quiet:
        announce(fitted, len(table.rules), people)
    values = cells[:, list(table.modelled)]
    held_out, others = people.hold_out(rng), tuple(OtherKind(other.key, other.facts) for other in people.others)
    rows = TrainingRows(table.columns, values, people.of_row, held_out, people.min_count, people.key, others=others)
    return table, rows


def people_in(frame: pd.DataFrame, **options: Unpack[TableOptions]) -> People:
    """Who is behind each row, as a fit would find it."""
    options = resolve(TableOptions, options)
    check_roles(frame.columns.tolist(), options, ())
    return profile_people(frame, options)[2]


def identifiers_in(frame: pd.DataFrame, **options: Unpack[TableOptions]) -> list[Hashable]:
    """The columns that a fit would give surrogates."""
    options = resolve(TableOptions, options)
    check_roles(frame.columns.tolist(), options, ())
    return [frame.columns[j] for j in sort_columns(frame, options, ())[1]]


def direct_identifiers_in(frame: pd.DataFrame) -> list[Hashable]:
    """The columns that hold names, addresses or identifying numbers."""
    rows = People(np.arange(len(frame)))
    return [name for name, series in frame.items() if personal_kind(Profile.of(name, series, rows.share))]


def check_roles(names: Sequence[Hashable], options: ColumnOptions, keep: Sequence[Hashable]) -> None:
    declared, entity = dict(options["roles"] or {}), options["entity"]
    check_names(declared, names, "roles")
    check_names(keep, names)
    for name, role in declared.items():
        if split_role(role)[0] not in ROLES:
            raise ValueError(f"{role!r}, given for column {name!r}, is not a role. {suggest(role, ROLES)}")
    if entity is not None and entity is not False:
        check_names([entity], names, "entity")
        if declared.setdefault(entity, "identifier") not in SURROGATE_ROLES:
            raise ValueError(f"Column {entity!r} is the entity, so its role must be 'identifier' or 'text'.")
    for name in keep:
        if declared.get(name) in SURROGATE_ROLES:
            raise ValueError(
                f"Column {name!r} cannot both get surrogates and be a protected, outcome, legitimate or "
                "after_outcome column."
            )
