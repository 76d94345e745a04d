"""What one column, by itself, suggests about whom or what it describes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.hints import hints_at
from synthcity_fairvq.table.disclosure.identifiers import (
    Kind,
    are_barcodes,
    is_formatted_key,
    is_named_for_people,
    some_texts,
)
from synthcity_fairvq.table.disclosure.names import is_placeholder, is_wording
from synthcity_fairvq.table.rows import SHORT_LIST, Indices
from synthcity_fairvq.table.types import Profile, find_scale, whole_numbers

_SEXES = re.compile("[mfwh]|(fe)?male|(wo)?man|männlich|weiblich|homme|femme|hombre|mujer")
_SHORT_KEY = re.compile(r"([A-Z]{1,4})[-_]?\d+")
_HASH = re.compile(r"(?=(\D*\d){3})(?=.*[A-Za-z])[\w+/=-]{8,}")


@dataclass(frozen=True)
class Signs:
    """`kind` is the direct identifier that the column holds, if any, and `role` is the one that was declared."""

    profile: Profile
    kind: Kind | None
    role: str | None = None

    @property
    def is_label(self) -> bool:
        return self.role == "category"

    @property
    def count(self) -> int:
        return len(self.profile.values)

    @cached_property
    def codes(self) -> Indices:
        """With a placeholder such as "unknown" as missing, and with one code for all spellings of an identifier."""
        profile, own = self.profile, np.arange(self.count)
        if self.is_sex or (self.kind is not None and profile.kind == "string"):
            plain = profile.values.str.casefold().str.replace(r"[\s-]", "", regex=True)
            same = pd.factorize(plain.str[:1] if self.is_sex else plain)[0]
            own = np.unique(same, return_index=True)[1][same]
        own[[at for at in np.flatnonzero(profile.rows > 1)[:1000] if is_placeholder(profile.values.iloc[at])]] = -1
        return np.append(own, -1)[profile.codes]

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The distinct values as numbers or moments, and a last NaN for missing ones. None for labels."""
        scale = find_scale(self.profile, None) if self.count > 2 else None
        return None if scale is None else np.append(self.profile.on(scale), np.nan)

    @cached_property
    def is_date(self) -> bool:
        return self.count > 2 and getattr(find_scale(self.profile, None), "unit", None) == "date"

    @cached_property
    def is_sex(self) -> bool:
        profile = self.profile
        if profile.kind != "string" or not 2 <= self.count <= SHORT_LIST:
            return False
        is_word = np.array([bool(_SEXES.fullmatch(value.strip().casefold())) for value in profile.values])
        return bool(is_word.sum() >= 2 and profile.rows[is_word].sum() > 0.8 * profile.rows.sum())

    @cached_property
    def tells_age(self) -> bool:
        if not (hints_at(self.profile, "age") or hints_at(self.profile, "birth")) or self.numbers is None:
            return False
        are_years = bool(((self.numbers > 1850) & (self.numbers < 2100)).mean() > 0.7)
        return hints_at(self.profile, "age") or self.is_date or are_years

    @property
    def is_trait(self) -> bool:
        return self.is_sex or self.tells_age

    @cached_property
    def is_named(self) -> bool:
        return is_named_for_people(self.profile)

    @property
    def identifies(self) -> bool:
        """A given name or a surname alone is shared by strangers."""
        return self.is_named or self.kind not in (None, "given name", "surname")

    @cached_property
    def is_serial(self) -> bool:
        """Whether it holds keys. Codes such as diagnoses have few digits, or a few values that are far commoner."""
        profile = self.profile
        if self.count < 10 or np.sort(profile.rows)[-10] > 20 * np.median(profile.rows) or self.is_date:
            return False
        if is_formatted_key(profile):
            in_series = len({re.split(r"\d", text)[0] for text in some_texts(profile)}) == 1
            return in_series or profile.share_matching(r"(\D*\d){5}.*") > 0.5
        if self.numbers is None:
            return profile.share_matching(_HASH) > 0.8
        return hints_at(profile, "key") and self._whole is not None

    @cached_property
    def is_numbered(self) -> bool:
        """Whether it holds keys, or one series of labels as short as LO01."""
        if self.is_serial or self.count < 10 or self.profile.kind != "string":
            return self.is_serial
        found = [_SHORT_KEY.fullmatch(text) for text in some_texts(self.profile)]
        return len({each and each[1] for each in found}) == 1 and all(found)

    @cached_property
    def _whole(self) -> np.ndarray | None:
        scale = find_scale(self.profile, None)
        return None if scale is None else whole_numbers(self.profile, scale)

    @property
    def may_be_key(self) -> bool:
        """Whether it holds whole numbers that are not rounded, as amounts mostly are."""
        return self._whole is not None and bool((self._whole >= 0).all() and (self._whole % 10 == 0).mean() < 0.3)

    @property
    def is_long_key(self) -> bool:
        """Whether those numbers are longer than codes mostly are, and yet each recurs."""
        whole = self._whole
        is_long = whole is not None and np.median(whole) >= 100_000 and np.ptp(whole) > 100 * self.count
        return bool(is_long and self.may_be_key and np.median(self.profile.rows) > 2)

    @cached_property
    def is_worded(self) -> bool:
        """Whether its values are ordinary words or places, as no person's key is."""
        if self.kind is not None or self.profile.kind != "string":
            return False
        texts = some_texts(self.profile)[:50]
        return 2 * sum(map(is_wording, texts)) > len(texts)

    @property
    def names_things(self) -> bool:
        return hints_at(self.profile, "thing") or self.is_worded or are_barcodes(some_texts(self.profile)[:30])

    @property
    def is_calendar(self) -> bool:
        """Whether it steps through days, weeks or months, each of which has its weather or its prices."""
        if self.numbers is None or not self.is_date or self.tells_age:
            return False
        steps = np.diff(np.unique(self.numbers[~np.isnan(self.numbers)]))
        return len(steps) > 0 and bool(np.isclose(steps, np.median(steps), rtol=0.11).mean() > 0.7)

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The codes of zero or else the least number, and of the greatest."""
        if self.profile.values.dtype.kind not in "iuf" or not self.count:
            return -1, -1
        numbers = self.profile.values.to_numpy(dtype=float)
        return int(np.where(numbers == 0, -np.inf, numbers).argmin()), int(numbers.argmax())
