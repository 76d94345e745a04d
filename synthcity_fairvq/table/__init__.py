"""The table layer: a user's DataFrame to `Values` and back, with nothing rare or extreme in between."""

from synthcity_fairvq.table.audit import rules_in, unnamed_numbers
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
    roundest,
    top_code,
)
from synthcity_fairvq.table.fitting import direct_identifiers_in, fit_table, identifiers_in, people_in
from synthcity_fairvq.table.relations import (
    Expression,
    Formula,
    Rule,
    columns_in,
    evaluate,
    on_clock,
    solve,
    step_of,
    stepwise,
)
from synthcity_fairvq.table.rows import (
    FEW_VALUES,
    MOST_CODES,
    SHORT_LIST,
    Column,
    Indices,
    Known,
    Mask,
    TrainingRows,
    Values,
)
from synthcity_fairvq.table.summary import people_line
from synthcity_fairvq.table.table import Table
from synthcity_fairvq.table.types import DAY, Domain, Field, Scale, number_pattern, plain_number

__all__ = [
    "DAY",
    "FEW_VALUES",
    "KEY_BLOCK",
    "MOST_CODES",
    "SHORT_LIST",
    "SMALLEST_SPIKE",
    "Column",
    "Domain",
    "Expression",
    "Field",
    "Formula",
    "Indices",
    "Known",
    "Mask",
    "People",
    "Quantiles",
    "Rule",
    "Scale",
    "Table",
    "TrainingRows",
    "Values",
    "cap_rows",
    "check_frame",
    "check_size",
    "columns_in",
    "direct_identifiers_in",
    "evaluate",
    "find_spikes",
    "fit_table",
    "head_counts",
    "identifiers_in",
    "number_pattern",
    "on_clock",
    "people_by",
    "people_in",
    "people_line",
    "plain_number",
    "roundest",
    "rules_in",
    "solve",
    "step_of",
    "stepwise",
    "top_code",
    "unnamed_numbers",
]
