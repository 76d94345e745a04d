"""From a source column to the columns that are fitted for it: itself, or its parts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure import People, surrogate_role
from synthcity_fairvq.table.types import Compound, Profile, find_compound, find_scale


def expand(
    name: Hashable, series: pd.Series, names: Sequence[Hashable], people: People, declared: str | None, *, keep: bool
) -> tuple[Compound | None, list[tuple[pd.Series, Profile, str | None]]]:
    """How the column is split, if it is, and each column to fit with its profile and its declared role."""
    profile = Profile.of(name, series, people.share)
    compound = find_compound(series, profile, declared, keep=keep)
    if compound is None or (declared is None and not keep and _gets_surrogates(profile)):
        return None, [(series, profile, declared)]
    roles = {name: compound.role(declared)}
    for title, role in compound.later_parts.items():
        part_name = f"{name} [{title}]"
        while part_name in names:
            part_name += "'"
        roles[part_name] = role
    parts = zip(compound.split(series)[0], roles.items(), strict=True)
    return compound, [(part, Profile.of(own, part, people.share), role) for part, (own, role) in parts]


def _gets_surrogates(profile: Profile) -> bool:
    """Whole cells are rare wherever parts combine freely, so their rarity is no evidence here."""
    return surrogate_role(replace(profile, common=np.ones_like(profile.common)), find_scale(profile, None)) is not None
