"""Which columns are modelled in parts."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table.types.compounds import Compound
from synthcity_fairvq.table.types.numbers import NumberText, count_units
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.roles import SURROGATE_ROLES, find_scale, infer_role, is_labelled, split_role
from synthcity_fairvq.table.types.spellings import Spellings
from synthcity_fairvq.table.types.templates import Template
from synthcity_fairvq.table.types.ticks import find_options
from synthcity_fairvq.table.types.zones import Zoned


def find_compound(series: pd.Series, profile: Profile, declared: str | None, *, keep: bool) -> Compound | None:
    """How to split a column that one field cannot hold.

    Args:
        keep: Whether it is a protected or outcome column. Groups and classes are whole cells, so its labels stay whole.
    """
    role, layout = split_role(declared)
    is_text = profile.kind == "string"
    if role in SURROGATE_ROLES or not (is_text or profile.kind.startswith("mixed")):
        return None
    if is_labelled(series, profile, role):
        return Spellings.of(series, profile) if is_text else None
    if is_text and (zoned := Zoned.of(series, profile, declared)):
        return zoned
    scale = find_scale(profile, role, layout)
    may_split = is_text and role != "date" and (role is not None or not keep or profile.is_mostly_rare)
    is_unread = scale is None or (
        isinstance(scale, NumberText) and len(count_units(profile.values).keys() - {scale.negative}) > 1
    )
    if may_split and is_unread and (template := Template.of_forms(series, profile, role)):
        return template
    may_list = is_text and role is None and not keep
    # "1" and "1,2" read as numbers, but most of the answers beside them do not.
    is_doubtful = scale is None or np.isnan(profile.on(scale)).mean() > 0.5
    if may_list and is_doubtful and (options := find_options(series, profile)):
        return options
    if scale is not None and (role or infer_role(profile, scale)[0]) != "category":
        return Template.of_words(series, profile, scale)
    return Spellings.of(series, profile) if is_text and role is None else None
