"""Numbers that are shortened as they grow: "850", "12.5K", "1.2M"."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types.numbers import NumberText, count_units
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import Scale

_FACTORS = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9, "g": 1e9, "t": 1e12}


@stored("Magnitudes")
@dataclass(frozen=True)
class Magnitudes(Scale):
    """`spellings[i]` counts in units of `factors[i]`, which rise."""

    spellings: tuple[NumberText, ...]
    factors: tuple[float, ...]

    @classmethod
    def guess(cls, profile: Profile) -> Magnitudes | None:
        units = count_units(profile.values)
        if len(units) < 2 or len({prefix for prefix, _ in units}) > 1:
            return None
        unit = os.path.commonprefix([suffix[::-1] for _, suffix in units])[::-1]  # noqa: RUF071
        by_factor = defaultdict(list)
        for prefix, suffix in units:
            letter = suffix.removesuffix(unit).strip()
            # Before a unit, a small "m" is a thousandth.
            if letter.lower() not in _FACTORS or (letter == "m" and unit):
                return None
            by_factor[_FACTORS[letter.lower()]].append((prefix, suffix))
        found = {}
        for factor, (around, *_) in sorted(by_factor.items()):
            spelling = NumberText.guess(profile.values, around)
            if spelling and profile.is_shared(spelling.spells(profile.values)):
                found[factor] = spelling
        scale = cls(tuple(found.values()), tuple(found))
        # A letter is a factor only if it takes over where the one before it ends, which "12B" as a seat does not.
        sizes = [np.abs(each.parse(profile.values[each.spells(profile.values)])) for each in scale.spellings[:-1]]
        return scale if sizes and all(100 <= size.max() <= 10_000 for size in sizes) else None

    def spells(self, values: pd.Series) -> Mask:
        return np.any([spelling.spells(values) for spelling in self.spellings], axis=0)

    def parse(self, values: pd.Series) -> np.ndarray:
        numbers = super().parse(values).copy()
        for spelling, factor in zip(self.spellings, self.factors, strict=True):
            own = spelling.spells(values)
            numbers[own] = (spelling.parse(values[own]) * factor).round(6)
        return numbers

    def format(self, numbers: np.ndarray) -> np.ndarray:
        texts, which = np.empty(len(numbers), dtype=object), np.digitize(np.abs(numbers), self.factors[1:])
        for at, (spelling, factor) in enumerate(zip(self.spellings, self.factors, strict=True)):
            texts[which == at] = spelling.format(numbers[which == at] / factor)
        return texts
