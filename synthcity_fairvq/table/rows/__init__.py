"""The row format that all parts share."""

from synthcity_fairvq.table.rows.grid import find_step, float_noise, to_grid
from synthcity_fairvq.table.rows.values import (
    FEW_VALUES,
    MOST_CODES,
    SHORT_LIST,
    Column,
    Indices,
    Known,
    Mask,
    OtherKind,
    TrainingRows,
    Values,
)

__all__ = [
    "FEW_VALUES",
    "MOST_CODES",
    "SHORT_LIST",
    "Column",
    "Indices",
    "Known",
    "Mask",
    "OtherKind",
    "TrainingRows",
    "Values",
    "find_step",
    "float_noise",
    "to_grid",
]
