"""What a column is: a category, a number, a date, an identifier or text."""

from __future__ import annotations

import datetime as dt
import numbers
import re
from typing import cast

import numpy as np

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import FEW_VALUES
from synthcity_fairvq.table.types.dates import Dates, DateText, Durations, Periods
from synthcity_fairvq.table.types.dtypes import is_blank
from synthcity_fairvq.table.types.numbers import NumberText
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import MOST_DIGITS, Decimals, Numbers, Scale

SURROGATE_ROLES = ("identifier", "text")

MOST_STRAY_TEXT = 0.02
"""The share of a text column that may be typing errors, with the column still read as numbers or dates."""

_KEY = re.compile(r"\b(id|key|uuid|guid)$|^id\b")
_CODE = re.compile(r"\b(code|zip|zipcode|postcode|postal)$")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_DURATION = re.compile(r"-?\d+ days( \+?\d\d:\d\d:\d\d(\.\d+)?)?")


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


def infer_role(profile: Profile, scale: Scale | None) -> tuple[Role, str]:
    """Whether a column that is modelled is a category, a number or a date, and why, in a few words."""
    if scale is None:
        return "category", "its values are labels"
    if scale.unit != "number":
        return ("number", "it holds durations") if scale.unit == "duration" else ("date", "it holds dates or times")
    if len(profile.values) <= 2 and not profile.is_mostly_rare:
        return "category", "it has at most two values"
    whole = whole_numbers(profile, scale)
    named = _CODE.search(profile.words) or _KEY.search(profile.words)
    if whole is not None and (named or _are_long_codes(profile, whole)) and not profile.is_mostly_rare:
        return "category", "its whole numbers are codes"
    return "number", "it holds numbers"


def whole_numbers(profile: Profile, scale: Scale) -> np.ndarray | None:
    parsed = profile.on(scale)
    parsed = parsed[~np.isnan(parsed)]
    return parsed if scale.unit == "number" and (parsed == parsed.round()).all() else None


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
