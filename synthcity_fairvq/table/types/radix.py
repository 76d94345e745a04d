"""One quantity in units that carry over: minutes and seconds, feet and inches, years and quarters."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import SHORT_LIST, Mask
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import Scale, short_text, spread, to_float

_WHOLE = re.compile("([0-9]{1,9})")
LARGEST_BASE = 60


@stored("MixedRadix")
@dataclass(frozen=True)
class MixedRadix(Scale):
    """Text such as "37:05", "2020Q4" or "1h 30m", as a count of its smallest unit.

    Attributes:
        fixed: The text before, between and after the numbers.
        cycles: The values that each number but the first runs through, as its first and their count.
        padded: Whether each number has a leading zero below ten.
    """

    fixed: tuple[str, ...]
    cycles: tuple[tuple[int, int], ...]
    padded: tuple[bool, ...]

    @classmethod
    def guess(cls, profile: Profile, role: Role | None) -> MixedRadix | None:
        """The reading in which every later number goes round, as opposed to tailing off like a measure of its own."""
        if profile.kind != "string" or (role is None and len(profile.values) <= SHORT_LIST):
            return None
        some = spread(profile.values)
        fixed, count = Counter(tuple(_cut(value)[::2]) for value in some).most_common(1)[0]
        # Points, hyphens and slashes join the groups of a code, or separate measures.
        if len(fixed) < 3 or 2 * count < len(some) or fixed[0] or any(mark.strip() in "-./," for mark in fixed[1:-1]):
            return None
        cuts = [_cut(value) for value in profile.values]
        held = np.array([tuple(cut[::2]) == fixed for cut in cuts])
        digits = np.array([cut[1::2] for cut, fits in zip(cuts, held, strict=True) if fits]).T
        cycles = []
        for mark, numbers in zip(fixed[1:-1], digits[1:].astype(int), strict=True):
            first, last, is_last = int(numbers.min()), int(numbers.max()), held.copy()
            is_last[held] = numbers == last
            is_round = first <= 1 and np.average(numbers, weights=profile.rows[held]) > first + (last - first) / 3
            if last < LARGEST_BASE and (mark == ":" or (is_round and last >= LARGEST_BASE - 5)):
                cycles.append((0, LARGEST_BASE))
            elif last < LARGEST_BASE and is_round and profile.is_shared(is_last):
                cycles.append((first, last - first + 1))
            else:
                return None
        padded = tuple(any(len(number) == 2 and number[0] == "0" for number in slot) for slot in digits)
        return cls(fixed, tuple(cycles), padded) if profile.is_shared(held) else None

    @property
    def unit(self) -> str:
        return "#".join(self.fixed)

    def spells(self, values: pd.Series) -> Mask:
        return ~np.isnan(self.parse(values))

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        cut = _cut(value)
        if tuple(cut[::2]) != self.fixed:
            return np.nan
        total, *later = map(int, cut[1::2])
        for number, (first, base) in zip(later, self.cycles, strict=True):
            if not first <= number < first + base:
                return np.nan
            total = total * base + number - first
        return total

    def format(self, numbers: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(numbers.round().astype(np.int64), return_inverse=True)
        return np.array([self._format(total) for total in distinct.tolist()], dtype=object)[places]

    def _format(self, total: int) -> str:
        later: list[int] = []
        for first, base in reversed(self.cycles):
            total, rest = divmod(total, base)
            later.insert(0, first + rest)
        slots = zip([total, *later], self.padded, self.fixed[1:], strict=True)
        return self.fixed[0] + "".join(str(number).zfill(2 * padded) + mark for number, padded, mark in slots)


def _cut(value: Any) -> list[str]:
    return _WHOLE.split(short_text(value))


def are_clock_times(values: pd.Series) -> bool:
    """Whether whole numbers are times such as 1745: in hundred after hundred, they run up to 59 and no further."""
    if len(values) > 24 * 60 + SHORT_LIST:
        return False
    numbers = np.array([to_float(value) for value in values])
    numbers = numbers[np.isfinite(numbers)]
    if 2 * len(numbers) <= len(values) or ((numbers % 1 > 0) | (numbers < 0) | (numbers > 2400)).any():
        return False
    hours, minutes = np.divmod(numbers[numbers >= 100].astype(int), 100)
    step = np.gcd.reduce(minutes)
    # Twenty measures would all avoid the last two fifths of a hundred once in 27,000 times.
    is_varied = len(minutes) >= 20 and len(set(hours)) > 2 and step > 0 and 60 % step == 0
    return bool(is_varied and 60 - max(step, 15) <= (numbers % 100).max() < 60)
