"""Times whose zones have several names, such as "EST" and "EDT". A name like "CST" does not tell its offset."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.types.compounds import Compound, borrow
from synthcity_fairvq.table.types.date_text import DateText
from synthcity_fairvq.table.types.fields import Domain, Field
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.roles import find_scale, split_role
from synthcity_fairvq.table.types.scales import short_text, spread

# A clock reading, the name of its zone, and a year where Unix's `date` puts it.
_ZONED = re.compile(r"(.*[:.]\d\d+(?: ?[AaPp][Mm])?)(?: ((?:GMT|UTC)(?:[-+][\d:]+)?|(?!OCT)[A-Z]{1,4}T|MSK))?( \d{4})?")
NO_ZONE = "(no zone)"


@stored("Zoned")
@dataclass(frozen=True)
class Zoned(Compound):
    """A part for the clock reading, and one for the zone. `zones` are the common ones, commonest first."""

    zones: tuple[str, ...]

    @classmethod
    def of(cls, series: pd.Series, profile: Profile, declared: str | None) -> Zoned | None:
        role, layout = split_role(declared)
        if role not in (None, "date") or not any(_pieces(value)[1] for value in spread(profile.values)):
            return None
        codes, names = pd.factorize(pd.Series([_zone(value) for value in profile.values], dtype=object))
        rows, shared = np.bincount(codes + 1, profile.rows)[1:], profile.shared(codes, len(names))
        zones = tuple(names[at] for at in np.argsort(-rows, kind="stable") if shared[at])
        if len(zones) < 2:
            return None
        zoned = cls(profile.name, cls.dtype_of(series, profile), zones)
        clocks = Profile.of(profile.name, zoned.split(series)[0][0], profile.is_common)
        return zoned if isinstance(find_scale(clocks, role, layout), DateText) else None

    @property
    def later_parts(self) -> dict[str, str]:
        return {"zone": "category"}

    def n_ordered(self) -> int:
        return 1

    def cut(self, value: Any) -> Sequence[Any] | None:
        clock, _, year = _pieces(value)
        zone = _zone(value)
        return [clock + year, zone if zone in (*self.zones, None) else self.zones[0]] if clock else [value, None]

    def repair(self, cells: np.ndarray, fields: Sequence[Field], rng: np.random.Generator) -> None:
        borrow(cells[:, 1], ~np.isnan(cells[:, 0]), ~np.isnan(cells[:, 1]), rng)
        if fields[1].has_missing:
            cells[np.isnan(cells[:, 0]), 1] = np.nan

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        cells = parts[0].to_numpy(dtype=object, copy=True)
        for at, zone in enumerate(parts[1].where(parts[1].notna(), self.zones[0])):
            clock, _, year = _pieces(cells[at])
            if clock and zone != NO_ZONE:
                cells[at] = f"{clock} {zone}{year}"
        return self.build(cells)

    def domain(self, fields: Sequence[Field]) -> Domain:
        ends = pd.Series(fields[0].values(np.array([fields[0].low, fields[0].high])), dtype=object)
        bounds = self.join([ends, pd.Series(self.zones[:1] * 2, dtype=object)], fields)
        return Domain("date", bounds.dtype, bounds=tuple(bounds))


def _pieces(value: Any) -> tuple[str, ...]:
    match = _ZONED.fullmatch(short_text(value))
    return match.groups("") if match else ("", "", "")


def _zone(value: Any) -> str | None:
    clock, zone, _ = _pieces(value)
    return (zone or NO_ZONE) if clock else None
