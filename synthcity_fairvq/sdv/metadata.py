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


def without_ranges(metadata: Metadata) -> Metadata:
    """A copy without the extremes and the lists of labels, which detection takes from the real rows."""
    described = metadata.to_dict()
    for table in described["tables"].values():
        for column in table["columns"].values():
            for key in ("range_min", "range_max", "range_values"):
                column.pop(key, None)
    return Metadata.load_from_dict(described)


def _are_codes(cells: pd.Series, min_count: int) -> bool:
    counts = cells.value_counts()
    numbers = pd.to_numeric(counts.index.astype(object), errors="coerce")
    return bool(numbers.notna().all() and 2 * counts[counts >= min_count].sum() > counts.sum())


def roles_of(frame: pd.DataFrame, columns: Mapping[str, Mapping[str, Any]], min_count: int) -> dict[Hashable, str]:
    """The roles that the sdtypes settle.

    Detection calls all text categorical, names and free text included. So that sdtype counts only for numeric codes,
    which would be taken for amounts, and the table layer judges the rest. Detection also calls account and telephone
    numbers numerical, so no sdtype has a direct identifier modelled.
    """
    roles: dict[Hashable, str] = {}
    for name, cells in frame.drop(columns=direct_identifiers_in(frame)).items():
        sdtype = columns[name]["sdtype"]
        if layout := columns[name].get("datetime_format"):
            roles[name] = f"date:{layout}"
        elif sdtype in _ROLE_OF_SDTYPE:
            roles[name] = _ROLE_OF_SDTYPE[sdtype]
        elif sdtype in LABELLED and _are_codes(cells, min_count):
            roles[name] = "category"
    return roles
