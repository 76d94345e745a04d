"""Statistical disclosure control: who a person is, suppression, top-coding and surrogates."""

from synthcity_fairvq.table.disclosure.capping import cap_rows
from synthcity_fairvq.table.disclosure.columns import DECLARED, FittedColumn, restated
from synthcity_fairvq.table.disclosure.hints import hints_at, names_a_key
from synthcity_fairvq.table.disclosure.identifiers import personal_kind
from synthcity_fairvq.table.disclosure.keys import KEY_BLOCK
from synthcity_fairvq.table.disclosure.labels import POOLED, holds_no_missing, nullable, pooled_label
from synthcity_fairvq.table.disclosure.people import People, head_counts
from synthcity_fairvq.table.disclosure.protection import profile_people, protect, sort_columns
from synthcity_fairvq.table.disclosure.quantiles import Quantiles
from synthcity_fairvq.table.disclosure.repeats import groups_by, people_by
from synthcity_fairvq.table.disclosure.rounding import cut_between, roundest
from synthcity_fairvq.table.disclosure.spikes import SMALLEST_SPIKE, find_spikes, people_per_value
from synthcity_fairvq.table.disclosure.surrogates import avoiding
from synthcity_fairvq.table.disclosure.top_coding import top_code
from synthcity_fairvq.table.disclosure.words import invented

__all__ = [
    "DECLARED",
    "KEY_BLOCK",
    "POOLED",
    "SMALLEST_SPIKE",
    "FittedColumn",
    "People",
    "Quantiles",
    "avoiding",
    "cap_rows",
    "cut_between",
    "find_spikes",
    "groups_by",
    "head_counts",
    "hints_at",
    "holds_no_missing",
    "invented",
    "names_a_key",
    "nullable",
    "people_by",
    "people_per_value",
    "personal_kind",
    "pooled_label",
    "profile_people",
    "protect",
    "restated",
    "roundest",
    "sort_columns",
    "top_code",
]
