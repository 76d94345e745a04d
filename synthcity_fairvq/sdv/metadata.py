"""What SDV's metadata tells the table layer, and what it must not keep."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from sdv.metadata import Metadata

from synthcity_fairvq.options import Role
from synthcity_fairvq.table import direct_identifiers_in

_ROLE_OF_SDTYPE: dict[str, Role] = {"numerical": "number", "datetime": "date", "id": "identifier"}
LABELLED = ("categorical", "ordinal", "boolean")


def without_ranges(metadata: Metadata, *, private: bool) -> Metadata:
    """A copy without the extremes and the lists of labels, which detection takes from the real rows.

    A `private` one also lacks all else that one row could change.
    """
    described, hints = metadata.to_dict(), ("range_is_nullable", "decimal_places", "high_cardinality") * private
    for table in described["tables"].values():
        for column in table["columns"].values():
            for key in ("range_min", "range_max", "range_values", *hints):
                column.pop(key, None)
    return Metadata.load_from_dict(described)


def declared_ranges(metadata: Metadata) -> dict[Hashable, tuple[Any, Any]]:
    columns = (pair for table in metadata.tables.values() for pair in table.columns.items())
    return {name: (own["range_min"], own["range_max"]) for name, own in columns if {"range_min", "range_max"} <= {*own}}


def _role_of_labels(cells: pd.Series, min_count: int) -> Role | None:
    """Detection calls all text categorical, names and free text included, so there the sdtype says little."""
    counts = cells.value_counts()
    shared = counts[counts >= min_count].sum()
    if cells.dtype.kind != "O":
        # Codes that most rows have, but that nobody shares, are keys. As a category they would be an empty column.
        return "identifier" if not shared and 2 * counts.sum() > len(cells) else "category"
    numbers = pd.to_numeric(counts.index.astype(object), errors="coerce")
    return "category" if numbers.notna().all() and 2 * shared > counts.sum() else None


def roles_of(frame: pd.DataFrame, columns: Mapping[str, Mapping[str, Any]], min_count: int) -> dict[Hashable, str]:
    """The roles that the metadata settles. The table layer judges the other columns.

    Detection calls account and telephone numbers numerical, so no sdtype has a direct identifier modelled. A date's
    format does, as SDV has checked the cells against it.
    """
    layouts = {name: layout for name in frame if (layout := columns[name].get("datetime_format"))}
    roles: dict[Hashable, str] = {name: f"date:{layout}" for name, layout in layouts.items()}
    rest = frame.drop(columns=list(layouts))
    for name, cells in rest.drop(columns=direct_identifiers_in(rest)).items():
        sdtype = columns[name]["sdtype"]
        if role := _role_of_labels(cells, min_count) if sdtype in LABELLED else _ROLE_OF_SDTYPE.get(sdtype):
            roles[name] = role
    return roles


def declared_roles(types: pd.DataFrame, columns: Mapping[str, Mapping[str, Any]]) -> dict[Hashable, str]:
    """The roles that the metadata settles with no look at a row. `types` is the table without its rows."""
    roles: dict[Hashable, str] = {}
    for name, dtype in types.dtypes.items():
        sdtype, layout = columns[name]["sdtype"], columns[name].get("datetime_format")
        if sdtype in LABELLED and dtype.kind != "O":
            roles[name] = "category"
        elif sdtype not in LABELLED and dtype.kind not in "mMb":
            roles[name] = f"date:{layout}" if layout else _ROLE_OF_SDTYPE.get(sdtype, "identifier")
    return roles
