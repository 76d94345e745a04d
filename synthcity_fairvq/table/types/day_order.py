"""Whether the day or the month comes first, where one column's commonest format does not settle it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from synthcity_fairvq.table.types.date_text import DateText
from synthcity_fairvq.table.types.layouts import swap_day
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.roles import find_scale, split_role

_DATE = re.compile(r"^\s*(\d\d?)([-/.])(\d\d?)\2(?:19|20)?\d\d(?:$|[ T,].*)")
STRAY = 0.01
"""Up to this share of the dates that show their order may have the other one, as typing errors."""


def settle_day_order(profiles: Sequence[Profile], roles: Mapping[Any, str]) -> None:
    """Refuse a column that has both orders, and give one that shows neither the order of the table's other dates."""
    dated = [each for each in profiles if each.kind == "string" and each.share_matching(_DATE) > 0.5]
    scales = {}
    for at, profile in enumerate(dated):
        role, layout = reading = split_role(roles.get(profile.name))
        if role in (None, "date"):
            if not layout:
                _check_one_order(profile)
            if isinstance(scale := find_scale(profile, role, layout), DateText):
                scales[at, reading] = scale
    shown = {scale.layout[:5] for scale in scales.values() if not scale.is_guess}
    for (at, reading), scale in scales.items():
        if scale.is_guess and (scale.layout[:5] in shown) != (swap_day(scale.layout)[:5] in shown):
            scale = scale if scale.layout[:5] in shown else scale.swapped()
            dated[at].scales[reading] = replace(scale.within_twelve(dated[at].values), is_guess=False)


def _check_one_order(profile: Profile) -> None:
    parts = profile.values.str.extract(_DATE)
    first, second = (parts[at].to_numpy(dtype=float) for at in (0, 2))
    is_date = (np.minimum(first, second) <= 12) & (np.maximum(first, second) <= 31) & (first * second > 0)
    if profile.rows[is_date].sum() < 0.9 * profile.rows[~np.isnan(first)].sum():
        return
    for mark in parts[1].dropna().unique():
        own = is_date & (parts[1] == mark).to_numpy()
        orders = [own & (first > 12), own & (second > 12)]
        counts = [int(profile.rows[each].sum()) for each in orders]
        if min(counts) > STRAY * sum(counts) and all(map(profile.is_shared, orders)):
            raise ValueError(
                f"Column {profile.name!r} has {counts[0]:,} dates with the day first and {counts[1]:,} with the month "
                f"first, so a date such as 03{mark}04 reads in two ways. Write them in one order, or declare it with a "
                f"role such as 'date:%d{mark}%m{mark}%Y', under which dates that do not fit count as typing errors. "
                "If they are no dates, give the column the role 'category'."
            )
