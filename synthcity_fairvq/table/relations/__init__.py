"""What columns say about each other, and how generated rows are made to keep it."""

from synthcity_fairvq.table.relations.declared import check_declared, read_rules
from synthcity_fairvq.table.relations.discovery import find_rules
from synthcity_fairvq.table.relations.expressions import (
    Expression,
    columns_in,
    evaluate,
    on_clock,
    solve,
    step_of,
)
from synthcity_fairvq.table.relations.formulas import Formula, with_results
from synthcity_fairvq.table.relations.regression import stepwise
from synthcity_fairvq.table.relations.rules import Rule, Rules
from synthcity_fairvq.table.relations.totals import with_totals_restated

__all__ = [
    "Expression",
    "Formula",
    "Rule",
    "Rules",
    "check_declared",
    "columns_in",
    "evaluate",
    "find_rules",
    "on_clock",
    "read_rules",
    "solve",
    "step_of",
    "stepwise",
    "with_results",
    "with_totals_restated",
]
