"""The table layer: a user's DataFrame to `Values` and back, with nothing rare or extreme in between."""

from synthcity_fairvq.table.checks import check_frame, check_size
from synthcity_fairvq.table.disclosure import (
    KEY_BLOCK,
    SMALLEST_SPIKE,
    TINY_TABLE,
    People,
    Quantiles,
    find_spikes,
    head_counts,
)
from synthcity_fairvq.table.fitting import fit_table
from synthcity_fairvq.table.rows import MOST_CODES, SHORT_LIST, Column, Indices, Known, Mask, TrainingRows, Values
from synthcity_fairvq.table.table import Table
from synthcity_fairvq.table.types import Domain, Field, number_pattern, plain_number

__all__ = [
    "KEY_BLOCK",
    "MOST_CODES",
    "SHORT_LIST",
    "SMALLEST_SPIKE",
    "TINY_TABLE",
    "Column",
    "Domain",
    "Field",
    "Indices",
    "Known",
    "Mask",
    "People",
    "Quantiles",
    "Table",
    "TrainingRows",
    "Values",
    "check_frame",
    "check_size",
    "find_spikes",
    "fit_table",
    "head_counts",
    "number_pattern",
    "plain_number",
]
