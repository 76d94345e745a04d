"""What a column is, and how its cells are read and written back."""

from synthcity_fairvq.table.types.codes import names_a_code
from synthcity_fairvq.table.types.compounds import Compound
from synthcity_fairvq.table.types.date_text import DateText
from synthcity_fairvq.table.types.dates import DAY, Dates, Durations
from synthcity_fairvq.table.types.day_order import settle_day_order
from synthcity_fairvq.table.types.dtypes import DType, distinct_values
from synthcity_fairvq.table.types.expansion import find_compound
from synthcity_fairvq.table.types.fields import FILLED, Domain, Field, Surrogate, cannot_hold, none_missing
from synthcity_fairvq.table.types.layouts import layouts_for
from synthcity_fairvq.table.types.magnitudes import Magnitudes
from synthcity_fairvq.table.types.numbers import NumberText, number_pattern, plain_number
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.radix import MixedRadix
from synthcity_fairvq.table.types.roles import (
    SURROGATE_ROLES,
    find_scale,
    infer_role,
    is_labelled,
    split_role,
    whole_numbers,
)
from synthcity_fairvq.table.types.scales import Decimals, Numbers, Scale, check_finite, short_text, spread

__all__ = [
    "DAY",
    "FILLED",
    "SURROGATE_ROLES",
    "Compound",
    "DType",
    "DateText",
    "Dates",
    "Decimals",
    "Domain",
    "Durations",
    "Field",
    "Magnitudes",
    "MixedRadix",
    "NumberText",
    "Numbers",
    "Profile",
    "Scale",
    "Surrogate",
    "cannot_hold",
    "check_finite",
    "distinct_values",
    "find_compound",
    "find_scale",
    "infer_role",
    "is_labelled",
    "layouts_for",
    "names_a_code",
    "none_missing",
    "number_pattern",
    "plain_number",
    "settle_day_order",
    "short_text",
    "split_role",
    "spread",
    "whole_numbers",
]
