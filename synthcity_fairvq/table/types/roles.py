"""What a column is: a category, a number, a date, an identifier or text."""

from __future__ import annotations

import datetime as dt
import numbers
import re
from typing import cast

import numpy as np
import pandas as pd

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import FEW_VALUES, SHORT_LIST
from synthcity_fairvq.table.types.codes import is_coded_text, why_codes
from synthcity_fairvq.table.types.date_text import DateText
from synthcity_fairvq.table.types.dates import DateCounts, Dates, Durations, Periods
from synthcity_fairvq.table.types.dtypes import is_blank
from synthcity_fairvq.table.types.magnitudes import Magnitudes
from synthcity_fairvq.table.types.numbers import NumberText
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.radix import MixedRadix, are_clock_times
from synthcity_fairvq.table.types.scales import MOST_DIGITS, Decimals, Numbers, Scale

SURROGATE_ROLES = ("identifier", "text")

MOST_STRAY_TEXT = 0.1
"""The share of a text column that may be typing errors, with the column still read as numbers or dates."""

_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")
_DURATION = re.compile(r"-?\d+ days( \+?\d\d:\d\d:\d\d(\.\d+)?)?")


def split_role(declared: str | None) -> tuple[Role | None, str]:
    """A declared role, and the format that may follow it, as in "date:%d/%m/%y"."""
    if isinstance(declared, str) and declared.startswith("date:"):
        return "date", declared.removeprefix("date:")
    return cast("Role | None", declared), ""


def is_labelled(series: pd.Series, profile: Profile, role: Role | None) -> bool:
    """Whether the user has said that a column holds labels, by its role or by its type."""
    return role == "category" or (role is None and series.dtype == "category" and not profile.is_mostly_rare)


def find_scale(profile: Profile, role: Role | None, layout: str = "") -> Scale | None:
    """How the column's values map to numbers, if they do."""
    if (role, layout) not in profile.scales:
        profile.scales[role, layout] = _find_scale(profile, role, layout)
    return profile.scales[role, layout]


def _find_scale(profile: Profile, role: Role | None, layout: str) -> Scale | None:
    values, kind = profile.values, profile.kind
    if kind in ("string", "integer", "floating"):
        layout = layout or ("%H%M" if role != "number" and are_clock_times(values) else "")
        if layout:
            return _best(profile, role, DateText.declared(profile, layout))
        if role == "date" or (role is None and len(values) > 2 and profile.share_matching(_PACKED_DATE) == 1):
            written = DateText.guess(profile, declared=True)
            return _best(profile, role, written, MixedRadix.guess(profile, role), DateCounts.guess(values))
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
        return _best(profile, role, Numbers(whole=not any("." in str(value) for value in values)))
    if kind.startswith("mixed") and (is_date := values.map(lambda value: isinstance(value, dt.date))).any():
        # A spreadsheet's dates, some of them typed as text.
        return _best(profile, role, Dates.of(values[is_date]).fitted(values))
    return None


def _text_scale(profile: Profile, role: Role | None) -> Scale | None:
    if profile.share_matching(_DURATION) == 1:
        return Durations("text")
    if (role or not profile.is_short_list) and (shortened := _best(profile, role, Magnitudes.guess(profile))):
        return shortened
    number = NumberText.guess(profile.values) if role or not is_coded_text(profile) else None
    number = number and number.with_zero(profile)
    carried = MixedRadix.guess(profile, role)
    if number and _best(profile, role, number, carried) is number:
        is_bare = not (number.prefix or number.suffix)
        return number.censored(profile) if is_bare or profile.is_shared(number.spells(profile.values)) else None
    return _best(profile, role, DateText.guess(profile, declared=False), carried)


def _best(profile: Profile, role: Role | None, *scales: Scale | None) -> Scale | None:
    """The scale that reads most rows, if it loses few cells, and the column is not better kept as labels."""
    scale = min(filter(None, scales), key=lambda each: profile.rows[np.isnan(profile.on(each))].sum(), default=None)
    if scale is None or (unread := np.isnan(profile.on(scale))).all():
        return None
    words = profile.missing_tokens(unread)
    if profile.rows[unread & ~words].sum() > most_stray(profile, role):
        return None
    if isinstance(scale, DateText) and re.search(r"(?<!%)[^\W_]", scale.layout) and not profile.is_shared(~unread):
        return None if role is None else scale  # the words of its format are those of too few people
    if role is not None or profile.is_mostly_rare:
        return scale
    # A short list such as "1", "2", "3+" is a category, and so is a longer one with many words. Measured values
    # beside a common ">60" are no short list, however few they are: as labels, many would be too rare to keep.
    lost = profile.rows[~unread & ~profile.common].sum() / profile.rows[~unread].sum()
    is_long = len(unread) > (SHORT_LIST if lost > MOST_STRAY_TEXT else FEW_VALUES)
    n_words = np.count_nonzero(~is_blank(profile.values[words]))
    return scale if n_words <= is_long * len(unread) // 4 else None


def most_stray(profile: Profile, role: Role | None) -> float:
    """How many cells may be taken for typing errors. A declared role holds if it suits most of them."""
    return (0.5 if role else MOST_STRAY_TEXT) * profile.rows.sum()


def infer_role(profile: Profile, scale: Scale | None) -> tuple[Role, str]:
    """Whether a column that is modelled is a category, a number or a date, and why, in a few words."""
    if scale is None:
        return "category", "its values are labels"
    if isinstance(scale, MixedRadix):
        return "number", "it holds quantities in larger and smaller units"
    if scale.unit != "number":
        return ("number", "it holds durations") if scale.unit == "duration" else ("date", "it holds dates or times")
    if len(profile.values) <= 2 and not profile.is_mostly_rare:
        return "category", "it has at most two values"
    is_marked = isinstance(scale, NumberText) and (scale.prefix or scale.suffix or scale.thousands)
    is_bare = not (is_marked or isinstance(scale, Magnitudes))
    if is_bare and (reason := why_codes(profile, scale)):
        return "category", reason
    return "number", "it holds numbers"


def whole_numbers(profile: Profile, scale: Scale) -> np.ndarray | None:
    parsed = profile.on(scale)
    parsed = parsed[~np.isnan(parsed)]
    return parsed if scale.unit == "number" and (parsed == parsed.round()).all() else None
