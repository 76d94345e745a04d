"""What a column is, and how its cells are read and written back."""

from synthcity_fairvq.table.types.compounds import Compound
from synthcity_fairvq.table.types.dates import DAY, DateText
from synthcity_fairvq.table.types.dtypes import DType, is_blank
from synthcity_fairvq.table.types.expansion import find_compound
from synthcity_fairvq.table.types.fields import FILLED, Domain, Field, Surrogate
from synthcity_fairvq.table.types.numbers import NumberText, number_pattern, plain_number
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.roles import (
    MOST_STRAY_TEXT,
    SURROGATE_ROLES,
    find_scale,
    infer_role,
    split_role,
    whole_numbers,
)
from synthcity_fairvq.table.types.scales import Scale, check_finite

__all__ = [
    "DAY",
    "FILLED",
    "MOST_STRAY_TEXT",
    "SURROGATE_ROLES",
    "Compound",
    "DType",
    "DateText",
    "Domain",
    "Field",
    "NumberText",
    "Profile",
    "Scale",
    "Surrogate",
    "check_finite",
    "find_compound",
    "find_scale",
    "infer_role",
    "is_blank",
    "number_pattern",
    "plain_number",
    "split_role",
    "whole_numbers",
]
