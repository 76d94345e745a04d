"""The columns that protecting people changes so much that the real cells are no yardstick for the synthetic ones."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from synthcity_fairvq.table import OtherKind, Table, Values


def mixed_columns(table: Table, real: Values, safe: Values, others: Sequence[OtherKind]) -> tuple[Hashable, ...]:
    """The facts of the `others`, and the totals that a fit works out again from those."""
    if not others:
        return ()
    mixed = {name for other in others for name in other.facts}
    for at, j in enumerate(table.modelled):
        # Such a total is the only number that changes in more cells than are suppressed.
        field = table.fields[j]
        is_same = np.isclose(safe[:, at], real[:, at], rtol=1e-6, atol=field.column.step, equal_nan=True)
        if field.role == "number" and (~is_same).sum() > field.suppressed_cells:
            mixed.add(table.sources[at])
    return tuple(name for name in table.names if name in mixed and not table.field(name).surrogate)


def mostly_suppressed(table: Table, safe: Values) -> list[Hashable]:
    """The columns in which most cells are read as one pooled label, or as missing."""
    found = []
    for at, j in enumerate(table.modelled):
        field, cells = table.fields[j], safe[:, at]
        if field.scale is None and field.pool is not None:
            kept = (~np.isnan(cells) & (cells != field.pool)).sum()
            found += [table.sources[at]] * bool(field.suppressed_cells > kept)
        elif field.suppressed_cells and np.isnan(field.low):
            found.append(table.sources[at])
    return list(dict.fromkeys(found))
