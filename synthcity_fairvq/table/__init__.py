"""The table layer: a user's DataFrame to `Values` and back, with nothing rare or extreme in between."""

from synthcity_fairvq.table.checks import check_frame, check_size
from synthcity_fairvq.table.disclosure import (
    KEY_BLOCK,
    SMALLEST_SPIKE,
    People,
    Quantiles,
    cap_rows,
    find_spikes,
    head_counts,
    people_by,
)
from synthcity_fairvq.table.fitting import direct_identifiers_in, fit_table, identifiers_in, people_in
from synthcity_fairvq.table.rows import MOST_CODES, SHORT_LIST, Column, Indices, Known, Mask, TrainingRows, Values
from synthcity_fairvq.table.summary import people_line
from synthcity_fairvq.table.table import Table
from synthcity_fairvq.table.types import Domain, Field, number_pattern, plain_number

__all__ = [
    "KEY_BLOCK",
    "MOST_CODES",
    "SHORT_LIST",
    "SMALLEST_SPIKE",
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
    "cap_rows",
    "check_frame",
    "check_size",
    "direct_identifiers_in",
    "find_spikes",
    "fit_table",
    "head_counts",
    "identifiers_in",
    "number_pattern",
    "people_by",
    "people_in",
    "people_line",
    "plain_number",
]
