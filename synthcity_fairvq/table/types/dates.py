"""Dates, durations and periods, as seconds."""

from __future__ import annotations

import datetime as dt
import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.types.dtypes import zone_name
from synthcity_fairvq.table.types.scales import Scale, short_text, spread, to_float

DAY = 86_400
D = TypeVar("D", bound="Dates")
_ONE_DAY = np.timedelta64(1, "D")
_HALF_PERIOD = {"Y": 182, "3M": 45, "M": 15, "W": 3}
_PERIODS = (("Y", 0), ("Y", -1), ("3M", 0), ("M", 0), ("M", -1), *(("W", weekday) for weekday in range(7)))
LOOKS_LIKE_DATE = re.compile(
    r"\d[-/.]\d{1,4}[-/.]\d|\d:\d\d|[A-Za-z]{3}[-, ]+\d\d|[A-Za-z]{3} \d,|^\d{4}[-/]\d\d$|^\d\d/\d{4}$"
)
_DAY_OR_MONTH_FIRST = re.compile(r"\s*\d\d?[-/.]\d")


def naive_moments(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1e6).round().astype(np.int64).astype("datetime64[us]")


@stored("Dates")
@dataclass(frozen=True)
class Dates(Scale):
    """Moments, as seconds since 1970.

    Attributes:
        form: What a cell is: "timestamp", "date" or "datetime".
        wall: Seconds follow the zone's clocks and not UTC, so that plain dates stay at midnight.
        period: "Y", "3M", "M" or "W" if every date lies `shift` days from the start of one. "12" if no day is past
            the 12th.
    """

    form: str = "timestamp"
    zone: str | None = None
    wall: bool = False
    period: str = ""
    shift: int = 0

    @classmethod
    def of(cls, values: pd.Series) -> Dates:
        if values.dtype.kind == "M":
            return cls("timestamp", values.dt.tz and zone_name(values.dt.tz)).fitted(values)
        some = values.iloc[:1000]
        zone = Counter(getattr(value, "tzinfo", None) for value in some).most_common(1)[0][0]
        forms = {dt.date: "date", dt.datetime: "datetime"}
        return cls(forms.get(type(some.iloc[0]), "timestamp"), zone and zone_name(zone)).fitted(values)

    def fitted(self: D, values: pd.Series) -> D:
        """This scale, with the calendar that `values` keep to."""
        by_day = replace(self, wall=True)
        seconds = by_day.parse(values)
        seconds = seconds[~np.isnan(seconds)]
        if (seconds % DAY).any():
            return self
        same_day = [("M", day - 1) for day in pd.DatetimeIndex(naive_moments(seconds[:1])).day if day <= 28]
        periods = [*_PERIODS, *(same_day if len(np.unique(seconds)) > 3 else ())]  # a few may share a day by chance
        calendars = (replace(by_day, period=period, shift=shift) for period, shift in periods)
        return next((scale for scale in calendars if (scale.snap(seconds) == seconds).all()), by_day)

    @property
    def unit(self) -> str:
        return "date"

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind == "M":
            return self._seconds(pd.DatetimeIndex(values))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pandas quotes a cell whose zone it does not know
            return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        text = short_text(value) if isinstance(value, str) else ""
        is_clear = LOOKS_LIKE_DATE.search(text) and not _DAY_OR_MONTH_FIRST.match(text)
        if not (is_clear or isinstance(value, (dt.date, np.datetime64))):
            return np.nan
        try:
            stamp = pd.Timestamp(text or value)
            return np.nan if stamp is pd.NaT else float(self._seconds(stamp))
        except (ValueError, OverflowError):
            return np.nan

    def _seconds(self, stamps: Any) -> Any:
        if stamps.tz is None and self.zone and not self.wall:
            stamps = self._localize(stamps)
        if stamps.tz is not None:
            stamps = stamps.tz_convert((self.wall and self.zone) or "UTC").tz_localize(None)
        moments = stamps.to_numpy().astype("datetime64[us]")
        return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1e6)

    def _localize(self, stamps: Any) -> Any:
        return stamps.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward")

    def _stamps(self, numbers: np.ndarray) -> pd.DatetimeIndex:
        stamps = pd.DatetimeIndex(naive_moments(numbers))
        if self.zone is None:
            return stamps
        return self._localize(stamps) if self.wall else stamps.tz_localize("UTC").tz_convert(self.zone)

    def format(self, numbers: np.ndarray) -> Any:
        stamps = self._stamps(numbers)
        return stamps.date if self.form == "date" else stamps.to_pydatetime() if self.form == "datetime" else stamps

    def snap(self, numbers: np.ndarray) -> np.ndarray:
        if not self.period:
            return numbers
        days = (np.nan_to_num(numbers) // DAY).astype(np.int64).astype("datetime64[D]")
        if self.period == "12":
            month = (days + 10 * _ONE_DAY).astype("datetime64[M]").astype(days.dtype)
            moved = days.clip(month, month + 11 * _ONE_DAY)
        else:
            start = (days + (_HALF_PERIOD[self.period] - self.shift) * _ONE_DAY).astype(f"datetime64[{self.period}]")
            moved = start.astype(days.dtype) + self.shift * _ONE_DAY
        return numbers + (moved - days).astype(np.int64) * DAY


def form_of(values: pd.Series) -> str:
    return "text" if pd.api.types.infer_dtype(values) == "string" else "integer"


@stored("DateCounts")
@dataclass(frozen=True)
class DateCounts(Dates):
    """Dates as whole numbers or their text: `tick` seconds each, counted from the second `origin`."""

    tick: float = 1.0
    origin: float = 0.0

    @classmethod
    def guess(cls, values: pd.Series) -> DateCounts | None:
        """A spreadsheet's days, or Unix time in the unit that puts the dates within living memory."""
        counts = np.array([to_float(value) for value in spread(values)])
        counts = counts[np.isfinite(counts)]
        if not len(counts) or (counts % 1).any():
            return None
        if 10_000 <= (middle := np.median(counts)) < 80_000:
            return cls(form_of(values), tick=DAY, origin=-25_569 * DAY).fitted(values)
        ticks = (tick for tick in (1.0, 1e-3, 1e-6, 1e-9) if 1e8 <= middle * tick < 5e9)
        return next((cls(form_of(values), tick=tick).fitted(values) for tick in ticks), None)

    def parse(self, values: pd.Series) -> np.ndarray:
        seconds = (Scale().parse(values) * self.tick + self.origin).round(6)
        other = ~(np.abs(seconds) < 1e12)
        seconds[other] = super().parse(values[other])
        return seconds

    def format(self, numbers: np.ndarray) -> np.ndarray:
        counts = ((numbers - self.origin) / self.tick).round().astype(np.int64)
        return counts.astype(str).astype(object) if self.form == "text" else counts


@stored("Durations")
@dataclass(frozen=True)
class Durations(Scale):
    """Spans of time. `form` says what a cell is: a "duration", its "text", or a "time" of day."""

    form: str

    @property
    def unit(self) -> str:
        return "time of day" if self.form == "time" else "duration"

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind != "m":
            # A bare number has no unit, and pandas would take it for nanoseconds.
            texts = [str(value) if isinstance(value, (str, dt.time, dt.timedelta)) else None for value in values]
            values = pd.to_timedelta(pd.Series(texts, dtype=object), errors="coerce")
        return values.to_numpy() / np.timedelta64(1, "s")

    def format(self, numbers: np.ndarray) -> Any:
        if self.form == "time":
            return pd.DatetimeIndex(naive_moments(numbers)).time
        durations = pd.TimedeltaIndex((numbers * 1e9).round().astype(np.int64))
        return durations.astype(str) if self.form == "text" else durations


@stored("Periods")
@dataclass(frozen=True)
class Periods(Scale):
    frequency: str

    @property
    def unit(self) -> str:
        return f"period[{self.frequency}]"

    def parse(self, values: pd.Series) -> np.ndarray:
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        try:
            return pd.Period(value, self.frequency).ordinal
        except ValueError:
            return np.nan

    def format(self, numbers: np.ndarray) -> pd.PeriodIndex:
        return pd.PeriodIndex.from_ordinals(numbers.round().astype(np.int64), freq=self.frequency)
