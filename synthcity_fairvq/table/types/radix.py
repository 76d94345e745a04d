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
        optional: Whether larger units are left out while they are zero, as in "39m" beside "4h 44m".
    """

    fixed: tuple[str, ...]
    cycles: tuple[tuple[int, int], ...]
    padded: tuple[bool, ...]
    optional: bool = False

    @classmethod
    def guess(cls, profile: Profile, role: Role | None) -> MixedRadix | None:
        """The reading in which every later number goes round, as opposed to tailing off like a measure of its own."""
        if profile.kind != "string" or (role is None and len(profile.values) <= SHORT_LIST):
            return None
        some = spread(profile.values)
        forms = Counter(tuple(_cut(value)[::2]) for value in some)
        commonest = forms.most_common(1)[0][0]
        longer = (form for form in forms if forms[form] > 1 and commonest in _shortened(form))
        fixed = max(longer, key=len, default=commonest)
        # Points, hyphens and slashes join the groups of a code, or separate measures.
        if len(fixed) < 3 or fixed[0] or any(mark.strip() in "-./," for mark in fixed[1:-1]):
            return None
        own = _shortened(fixed)
        if 2 * sum(forms[form] for form in own) < len(some):
            return None
        cuts = [_cut(value) for value in profile.values]
        sizes = np.array([len(cut) // 2 * (tuple(cut[::2]) in own) for cut in cuts])
        is_full = sizes == len(fixed) - 1
        leads = [cut[1] for cut, size in zip(cuts, sizes, strict=True) if size]
        optional = profile.is_shared((sizes > 0) & ~is_full)
        cycles, padded = [], [_is_padded(leads)]
        for place, mark in enumerate(fixed[1:-1], 1):
            back = len(fixed) - 1 - place
            held = sizes >= back if optional else is_full
            digits = np.array([cut[-2 * back] for cut, fits in zip(cuts, held, strict=True) if fits])
            numbers = digits.astype(np.int64)
            padded.append(_is_padded(digits.tolist()))
            first, last, is_last = int(numbers.min()), int(numbers.max()), held.copy()
            is_last[held] = numbers == last
            is_round = first <= 1 and np.average(numbers, weights=profile.rows[held]) > first + (last - first) / 3
            if last < LARGEST_BASE and (mark == ":" or ((is_round or optional) and last >= LARGEST_BASE - 5)):
                cycles.append((0, LARGEST_BASE))
            elif last < LARGEST_BASE and is_round and profile.is_shared(is_last):
                cycles.append((0, last + 1) if optional else (first, last - first + 1))
            else:
                return None
        return cls(fixed, tuple(cycles), tuple(padded), optional) if profile.is_shared(is_full) else None

    @property
    def unit(self) -> str:
        return "#".join(self.fixed)

    def spells(self, values: pd.Series) -> Mask:
        return ~np.isnan(self.parse(values))

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        cut = _cut(value)
        if tuple(cut[::2]) not in (_shortened(self.fixed) if self.optional else [self.fixed]):
            return np.nan
        total, *later = map(int, cut[1::2])
        for number, (first, base) in zip(later, self.cycles[len(self.cycles) - len(later) :], strict=True):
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
        numbers = [total, *later]
        while self.optional and len(numbers) > 1 and not numbers[0]:
            del numbers[0]
        padded = self.padded[0], *self.padded[len(self.padded) - len(numbers) + 1 :]
        slots = zip(numbers, padded, self.fixed[-len(numbers) :], strict=True)
        return self.fixed[0] + "".join(str(number).zfill(2 * pad) + mark for number, pad, mark in slots)


def _shortened(fixed: tuple[str, ...]) -> list[tuple[str, ...]]:
    """A form, and those that lack its larger units. A bare number shows no unit."""
    return [(fixed[0], *fixed[at:]) for at in range(1, len(fixed)) if any(fixed[at:])]


def _is_padded(digits: list[str]) -> bool:
    return any(len(number) == 2 and number[0] == "0" for number in digits)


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
