"""What a column is: a category, a number, a date, an identifier or text."""

from __future__ import annotations

import datetime as dt
import numbers
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import cast
from uuid import UUID

import numpy as np
import pandas as pd

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import FEW_VALUES, Indices, Mask
from synthcity_fairvq.table.types.dates import Dates, DateText, Durations, Periods
from synthcity_fairvq.table.types.dtypes import distinct_values, is_blank
from synthcity_fairvq.table.types.numbers import NumberText
from synthcity_fairvq.table.types.scales import MOST_DIGITS, Decimals, Numbers, Scale

SURROGATE_ROLES = ("identifier", "text")

MOST_STRAY_TEXT = 0.02
"""The share of a text column that may be typing errors, with the column still read as numbers or dates."""

_CELL_TYPES = (
    *(str, bytes, int, float, Decimal, UUID, tuple, np.integer, np.floating, np.bool_),
    *(dt.date, dt.time, dt.timedelta, pd.Period, pd.Interval),
)
_PERSON = (
    "(customer|cust|client|patient|user|member|employee|emp|person|student|subject|participant|respondent|applicant"
    "|borrower|passenger|driver|owner|account|household|contact)"
)
_PERSONAL_ID = re.compile(rf"^(id|pid|uid)$|\b(ssn|mrn|iban|passport|{_PERSON} ?(id|key|no|nr|num|number|code))$")
_PERSON_ALONE = re.compile(rf"^{_PERSON}$")
_PHONE = re.compile(r"\b(phone|telephone|mobile|fax)( no| number)?$")
_KEY = re.compile(r"\b(id|key|uuid|guid)$|^id\b")
_SERIAL = re.compile(r"\b(no|nr|number|index)$|^unnamed 0$")
_CODE = re.compile(r"\b(code|zip|zipcode|postcode|postal)$")
_PERSONAL_NAME = re.compile(rf"\b(first|last|full|given|family|middle|maiden|sur|fore|nick|{_PERSON}) ?name$")
_TWO_NAMES = re.compile(r"[A-Z][a-z]+,? [A-Z].+")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_DURATION = re.compile(r"-?\d+ days( \+?\d\d:\d\d:\d\d(\.\d+)?)?")
_MEASUREMENT = re.compile(r"\W{0,2}[\d,]*\.\d+\)?|(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})( [\d:]+)?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


@dataclass(frozen=True)
class Profile:
    """A source column, as its distinct `values` and each row's place among them (-1 for a missing value)."""

    name: Hashable
    codes: Indices
    values: pd.Series
    common: Mask

    @classmethod
    def of(cls, name: Hashable, series: pd.Series, is_common: Callable[[Indices, int], Mask]) -> Profile:
        """`is_common` says which of that many codes enough people hold."""
        remedy = "Convert it to text or numbers, or drop it."
        try:
            codes, values = distinct_values(series)
        except (TypeError, NotImplementedError) as error:
            raise TypeError(f"Column {name!r} holds lists, dictionaries or other containers. {remedy}") from error
        for kind in set(map(type, values if values.dtype == object else values.iloc[:1])):
            if not issubclass(kind, _CELL_TYPES):
                raise TypeError(f"Column {name!r} holds values of the unsupported type {kind.__name__}. {remedy}")
        return cls(name, codes, values, is_common(codes, len(values)))

    @cached_property
    def kind(self) -> str:
        return pd.api.types.infer_dtype(self.values)

    @cached_property
    def rows(self) -> Indices:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    @cached_property
    def words(self) -> str:
        """The name in lower-case words: "customer id" for customerID."""
        return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(self.name))).lower()

    @property
    def is_mostly_rare(self) -> bool:
        return 2 * self.rows[self.common].sum() < self.rows.sum()

    @property
    def distinct_share(self) -> float:
        return len(self.values) / max(1, self.rows.sum())

    @property
    def is_named_as_id(self) -> bool:
        return any(pattern.search(self.words) for pattern in (_PERSONAL_ID, _PERSON_ALONE, _KEY))

    @property
    def is_named_as_code(self) -> bool:
        return bool(_CODE.search(self.words))

    @property
    def holds_emails(self) -> bool:
        return self.share_matching(_EMAIL) > 0.5

    @property
    def holds_names(self) -> bool:
        if self.kind != "string":
            return False
        if self.words == "name":
            return self.is_mostly_rare or len(self.values) > FEW_VALUES or self.share_matching(_TWO_NAMES) > 0.8
        return bool(_PERSONAL_NAME.search(self.words))

    def may_name_people(self, role: Role) -> bool:
        """Whether the column looks like an identifier that repeats, and so like an `entity` that was not declared."""
        if self.distinct_share >= 0.95:
            return False
        if role == "category" and len(self.values) > FEW_VALUES:
            return self.is_named_as_id or self.share_matching(r"[A-Za-z]+[-_]?\d{3,}|\d{7,}") > 0.8
        return role in SURROGATE_ROLES and self.is_named_as_id

    @cached_property
    def _parsed(self) -> dict[Scale, np.ndarray]:
        return {}

    def on(self, scale: Scale) -> np.ndarray:
        """The distinct values as numbers."""
        if scale not in self._parsed:
            self._parsed[scale] = scale.parse(self.values)
        return self._parsed[scale]

    def share_matching(self, pattern: re.Pattern[str] | str) -> float:
        some = self.values.iloc[:: len(self.values) // 200 + 1]
        return sum(bool(re.fullmatch(pattern, str(value))) for value in some) / max(1, len(some))

    def missing_tokens(self, unread: Mask) -> Mask:
        """Of the values that are no numbers, those that mean "missing", as " " or "n/a" does. The rest are errors."""
        words = unread & self.common
        words[unread] |= is_blank(self.values[unread])
        return words


def split_role(declared: str | None) -> tuple[Role | None, str]:
    """A declared role, and the format that may follow it, as in "date:%d/%m/%y"."""
    if isinstance(declared, str) and declared.startswith("date:"):
        return "date", declared.removeprefix("date:")
    return cast("Role | None", declared), ""


def find_scale(profile: Profile, role: Role | None, layout: str = "") -> Scale | None:
    """How the column's values map to numbers, if they do."""
    values, kind = profile.values, profile.kind
    if layout and kind in ("string", "integer", "floating"):
        date = DateText.declared(values, layout)
        return date if _reads(date, profile, role) else None
    is_packed = role is None and len(values) > 2 and profile.share_matching(_PACKED_DATE) == 1
    if (is_packed or role == "date") and kind in ("string", "integer", "floating"):
        return _date_text(profile, role, declared=True)
    if kind == "string":
        return _text_scale(profile, role)
    if kind in ("datetime64", "datetime", "date"):
        return Dates.of(values)
    if kind in ("timedelta64", "timedelta", "time"):
        return Durations("time" if kind == "time" else "duration")
    if kind == "period":
        return Periods(values.iloc[0].freqstr)
    if kind == "decimal":
        return Decimals(
            min(max(0, *(-value.as_tuple().exponent for value in values if value.is_finite()), 0), MOST_DIGITS)
        )
    if kind in ("integer", "floating", "mixed-integer-float") or (kind == "boolean" and role == "number"):
        return Numbers(whole=kind == "integer")
    if kind.startswith("mixed") and all(isinstance(value, (str, numbers.Real)) for value in values):
        scale = Numbers(whole=not any("." in str(value) for value in values))
        return scale if _reads(scale, profile, role) else None
    if kind.startswith("mixed") and (is_date := values.map(lambda value: isinstance(value, dt.date))).any():
        dates = Dates.of(values[is_date]).fitted(values)  # a spreadsheet's dates, some of them typed as text
        return dates if _reads(dates, profile, role) else None
    return None


def _text_scale(profile: Profile, role: Role | None) -> Scale | None:
    if number := NumberText.guess(profile.values):
        return number if _reads(number, profile, role) and (role or not _are_codes(number, profile)) else None
    if profile.share_matching(_DURATION) == 1:
        return Durations("text")
    return _date_text(profile, role, declared=False)


def _date_text(profile: Profile, role: Role | None, *, declared: bool) -> Scale | None:
    date = DateText.guess(profile.values, declared=declared)
    return date if date and _reads(date, profile, role) else None


def _are_codes(scale: NumberText, profile: Profile) -> bool:
    """Whether the spelling matters: "007" is not "7", and in a short list "1.10" is not "1.1"."""
    if len(profile.values) > FEW_VALUES:
        return profile.share_matching(r"0\d+") > 0
    parsed = profile.on(scale)
    read = np.isfinite(parsed)
    return bool((scale.format(parsed[read]) != profile.values[read].str.strip()).any())


def _reads(scale: Scale, profile: Profile, role: Role | None) -> bool:
    """Whether reading the column on `scale` loses no label that could be shown, and few cells of any kind."""
    unread = np.isnan(profile.on(scale))
    words = profile.missing_tokens(unread)
    if unread.all() or profile.rows[unread & ~words].sum() > MOST_STRAY_TEXT * profile.rows.sum():
        return False
    if role is not None or profile.is_mostly_rare:
        return True
    # Missing values come back in one spelling, and a short list such as "1", "2", "3+" is a category.
    return np.count_nonzero(~is_blank(profile.values[words])) <= (len(profile.values) > FEW_VALUES)


def infer_role(profile: Profile, scale: Scale | None, *, modelled: bool) -> Role:
    """The role that a column's name and values suggest. A column that must be `modelled` gets no surrogates."""
    if not modelled and (role := _surrogate_role(profile, scale)):
        return role
    if scale is None:
        return "category"
    if scale.unit != "number":
        return "number" if scale.unit == "duration" else "date"
    whole, named = _whole_numbers(profile, scale), profile.is_named_as_code or _KEY.search(profile.words)
    coded = whole is not None and (named or _are_long_codes(profile, whole))
    flag = len(profile.values) <= 2
    return "category" if (flag or coded) and not profile.is_mostly_rare else "number"


def _whole_numbers(profile: Profile, scale: Scale) -> np.ndarray | None:
    parsed = profile.on(scale)
    parsed = parsed[~np.isnan(parsed)]
    return parsed if scale.unit == "number" and (parsed == parsed.round()).all() else None


def _surrogate_role(profile: Profile, scale: Scale | None) -> Role | None:
    words, many = profile.words, len(profile.values) > FEW_VALUES or profile.is_mostly_rare
    personal = (_PERSONAL_ID.search(words) and len(profile.values) > 2) or (_PHONE.search(words) and many)
    if scale is not None:
        whole = _whole_numbers(profile, scale)
        return "identifier" if whole is not None and (personal or _is_key(profile, whole)) else None
    if profile.kind == "boolean":
        return None
    if profile.holds_emails or profile.holds_names:
        return "text"
    short_list = len(profile.values) <= FEW_VALUES and profile.common.any()
    if personal or (profile.is_mostly_rare and not short_list) or (many and _PERSON_ALONE.search(words)):
        if not (personal or profile.is_named_as_id or profile.is_named_as_code):
            _refuse_misspelt_measurements(profile)
        coded = personal or profile.is_named_as_id or profile.share_matching(r"(?=.*\d)\S+( \S+)?|[A-Z-]+") > 0.8
        return "identifier" if coded else "text"
    return None


def _refuse_misspelt_measurements(profile: Profile) -> None:
    """Surrogates in place of amounts or dates would look like data, and be nonsense."""
    if profile.share_matching(_MEASUREMENT) > 0.5:
        raise ValueError(
            f"Column {profile.name!r} holds mostly numbers or dates, but over {MOST_STRAY_TEXT:.0%} of its cells are "
            "spelled in other ways. Correct or empty those cells, or give it the role 'identifier' with roles=."
        )


def _is_key(profile: Profile, whole: np.ndarray) -> bool:
    if not profile.is_mostly_rare:
        return False
    if _KEY.search(profile.words) or _are_long_codes(profile, whole):
        return True
    if _SERIAL.search(profile.words):
        return profile.distinct_share > 0.95
    if profile.distinct_share < 1 or not _step_by_one(whole):
        return False
    # Measurements this dense would coincide about ten times by chance.
    low, high = np.quantile(whole, [0.25, 0.75])
    return bool(len(whole) ** 2 / 2 > 10 * 2 * (high - low))


def _step_by_one(whole: np.ndarray) -> bool:
    return bool(np.abs(whole).max() <= 2**53 and np.gcd.reduce((whole - whole[0]).astype(np.int64)) == 1)


def _are_long_codes(profile: Profile, whole: np.ndarray) -> bool:
    """Integers too long for a float are codes. So are long ones of one width, unless they are Unix times."""
    if profile.kind == "integer" and np.abs(whole).max() > 2**53:
        return True
    if not _step_by_one(whole):
        return False
    least, most = (str(int(number)) for number in (whole.min(), whole.max()))
    is_time = len(most) in (10, 13, 16) and most[0] == "1"
    return len(least) == len(most) >= (7 if profile.kind == "string" else 9) and least[0] != "-" and not is_time
