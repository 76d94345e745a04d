"""The parts of a date, and the least moves that change them. A moment is a number of days since 1970."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table.types import DAY


def _months(days: np.ndarray) -> np.ndarray:
    """Whole months since 1970."""
    whole = date(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    return whole.astype("datetime64[M]").astype(np.int64) + 0 * days


def _first_day(months: np.ndarray) -> np.ndarray:
    whole = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]")
    return whole.astype("datetime64[D]").astype(np.int64) + 0 * months


def date(days: np.ndarray) -> np.ndarray:
    return np.floor(days + 1e-10)  # midnight, worked out from other days, can fall a rounding error short


def time(days: np.ndarray) -> np.ndarray:
    return (days - date(days)).clip(min=0)


def hour(days: np.ndarray) -> np.ndarray:
    return np.floor(24 * time(days) + 1e-8)


def weekday(days: np.ndarray) -> np.ndarray:
    """0 for Monday."""
    return (date(days) + 3) % 7


def day(days: np.ndarray) -> np.ndarray:
    return date(days) - _first_day(_months(days)) + 1


def month(days: np.ndarray) -> np.ndarray:
    return _months(days) % 12 + 1


def year(days: np.ndarray) -> np.ndarray:
    return _months(days) // 12 + 1970


def years(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whole years, as an age is counted."""
    return (_months(end) - _months(start) - (day(end) < day(start))) // 12


def month_length(of_month: np.ndarray, of_year: np.ndarray) -> np.ndarray:
    months = 12 * (of_year - 1970) + of_month - 1
    return _first_day(months + 1) - _first_day(months)


def add_months(days: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The same day and time in another month, or its last day if it is too short."""
    months = _months(days) + np.round(count)
    return np.minimum(_first_day(months) + day(days), _first_day(months + 1)) - 1 + time(days)


def local(days: np.ndarray, zone: str) -> np.ndarray:
    """Moments in UTC, by the clocks of `zone`."""
    stamps = pd.DatetimeIndex((np.nan_to_num(days) * DAY).round().astype(np.int64).astype("datetime64[s]"))
    ahead = stamps.tz_localize("UTC").tz_convert(zone).tz_localize(None) - stamps
    return days + ahead.total_seconds().to_numpy() / DAY
