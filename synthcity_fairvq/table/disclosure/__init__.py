"""Statistical disclosure control: who a person is, suppression, top-coding and surrogates."""

from synthcity_fairvq.table.disclosure.columns import FittedColumn, fit_column
from synthcity_fairvq.table.disclosure.identifiers import may_name_people, surrogate_role
from synthcity_fairvq.table.disclosure.keys import KEY_BLOCK
from synthcity_fairvq.table.disclosure.people import TINY_TABLE, People, head_counts
from synthcity_fairvq.table.disclosure.quantiles import Quantiles
from synthcity_fairvq.table.disclosure.spikes import SMALLEST_SPIKE, find_spikes, people_per_value
from synthcity_fairvq.table.disclosure.surrogates import fit_surrogate

__all__ = [
    "KEY_BLOCK",
    "SMALLEST_SPIKE",
    "TINY_TABLE",
    "FittedColumn",
    "People",
    "Quantiles",
    "find_spikes",
    "fit_column",
    "fit_surrogate",
    "head_counts",
    "may_name_people",
    "people_per_value",
    "surrogate_role",
]
