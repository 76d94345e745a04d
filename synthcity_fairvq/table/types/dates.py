"""Dates, times and durations as seconds, so that any two of them can be compared."""

from __future__ import annotations

import datetime as dt
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types.dtypes import zone_name
from synthcity_fairvq.table.types.scales import Scale, short_text, spread

DAY = 86_400
D = TypeVar("D", bound="Dates")

_HALF_PERIOD = {"Y": 182, "M": 15, "W": 3}
_PERIODS = (("Y", 0), ("Y", -1), ("M", 0), ("M", -1), *(("W", weekday) for weekday in range(7)))
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WORDS = {**dict.fromkeys(_MONTHS, "%B"), **{month[:3]: "%b" for month in _MONTHS}, "am": "%p", "pm": "%p"}
_UNPADDED = ("", "d", "dm", "HI", "dHI", "dmHI")
_ATTRIBUTES = {"d": "{0.day}", "m": "{0.month}", "H": "{0.hour}", "I": "{1}", "M": "{0.minute}", "S": "{0.second}"}
_LOOKS_LIKE_DATE = re.compile(
    r"\d[-/.]\d{1,4}[-/.]\d|\d:\d\d|[A-Za-z]{3}[-, ]+\d\d|[A-Za-z]{3} \d,|^\d{4}[-/]\d\d$|^\d\d/\d{4}$"
)
_DAY_OR_MONTH_FIRST = re.compile(r"\s*\d\d?[-/.]\d")
_FAR_YEAR = re.compile(r"(?<!\d)(0\d|1[0-6]|2[2-9]|[3-9]\d)\d\d")
_OFFSET = re.compile(r"(Z|UTC|[-+]\d\d:?\d\d)$")


def _naive(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1e6).round().astype(np.int64).astype("datetime64[us]")


@stored("Dates")
@dataclass(frozen=True)
class Dates(Scale):
    """Moments, as seconds since 1970.

    Attributes:
        form: What a cell is: "timestamp", "date" or "datetime".
        wall: Seconds follow the zone's clocks and not UTC, so that plain dates stay at midnight.
        period: "Y", "M" or "W" if every date lies `shift` days from the start of one. "12" if no day is past the 12th.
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
        same_day = [("M", day - 1) for day in pd.DatetimeIndex(_naive(seconds[:1])).day if day <= 28]
        periods = [*_PERIODS, *(same_day if len(np.unique(seconds)) > 3 else ())]  # a few may share a day by chance
        calendars = (replace(by_day, period=period, shift=shift) for period, shift in periods)
        return next((scale for scale in calendars if (scale.snap(seconds) == seconds).all()), by_day)

    @property
    def unit(self) -> str:
        return "date"

    def parse(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind == "M":
            return self._seconds(pd.DatetimeIndex(values))
        return np.array([self._parse(value) for value in values], dtype=float)

    def _parse(self, value: Any) -> float:
        text = short_text(value) if isinstance(value, str) else ""
        is_clear = _LOOKS_LIKE_DATE.search(text) and not _DAY_OR_MONTH_FIRST.match(text)
        if not (is_clear or isinstance(value, (dt.date, np.datetime64))):
            return np.nan
        try:
            stamp = pd.Timestamp(text or value)
        except (ValueError, OverflowError):
            return np.nan
        return np.nan if stamp is pd.NaT else float(self._seconds(stamp))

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
        stamps = pd.DatetimeIndex(_naive(numbers))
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
            month = (days + 10).astype("datetime64[M]").astype(days.dtype)
            moved = days.clip(month, month + 11)
        else:
            start = (days - self.shift + _HALF_PERIOD[self.period]).astype(f"datetime64[{self.period}]")
            moved = start.astype(days.dtype) + self.shift
        return numbers + (moved - days).astype(np.int64) * DAY


@stored("DateText")
@dataclass(frozen=True)
class DateText(Dates):
    """Dates written as text, or as integers such as 20180301 when `form` is "integer".

    Attributes:
        layout: The format for `strptime`.
        unpadded: The letters of the layout's fields that have no leading zero.
        offset: How the zone is written.
        places: The digits of a second's fraction.
        last_year: The end of the hundred years in which a year of two digits lies.
    """

    layout: str = ""
    unpadded: str = ""
    upper: bool = False
    offset: str = ""
    places: int = 6
    last_year: Annotated[int, Range(1900, 2200)] = 2068

    def __post_init__(self) -> None:
        check_fields(self, "last_year")

    @classmethod
    def guess(cls, values: pd.Series, *, declared: bool) -> DateText | None:
        """The spelling that most `values` have. Bare digits count as dates only if the user has `declared` them so."""
        sample = _texts(spread(values, 50))
        some = spread(sample[sample.str.contains("[0-9]")], 5)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # pandas remarks on the very ambiguity that is settled below
            clear = [text for text in some if declared or _LOOKS_LIKE_DATE.search(text)]
            guesses = [guess_datetime_format(text, first) for first in (False, True) for text in clear]
        own = [layout for text in some for layout in _layouts(text)]
        layouts = dict.fromkeys([*filter(None, guesses), *own, *(("%Y%m%d", "%Y%m", "%Y") if declared else ())])
        scales = [cls(_form(values), layout=layout) for layout in layouts if not re.match("%Y.%d", layout)]
        best = max(scales, key=lambda scale: scale.spells(sample).sum(), default=None)
        if best is None or 3 * len(some := sample[best.spells(sample)]) < len(sample):
            return None
        return best._styled(some)._in_century(values)._ordered(values)

    @classmethod
    def declared(cls, values: pd.Series, layout: str) -> DateText:
        """The spelling of a `strftime` format, in which %-d or %#d is a day without a leading zero."""
        unpadded = "".join(re.findall(f"%[-#]([{''.join(_ATTRIBUTES)}])", layout))
        scale = cls(_form(values), layout=re.sub("%[-#]", "%", layout), unpadded=unpadded)
        some = _texts(spread(values, 50))
        some = some[scale.spells(some)]
        return scale._styled(some)._in_century(values).fitted(values) if len(some) else scale

    def _styled(self, texts: pd.Series) -> DateText:
        """This layout, with the zone, padding and case in which `texts` are written."""
        scale = replace(self, upper=all(text.isupper() for text in texts))
        if "%z" in self.layout or "%Z" in self.layout:
            offset = Counter(match[0] for text in texts if (match := _OFFSET.search(text))).most_common(1)
            spelling = offset[0][0] if offset else "UTC"
            zone = f"{spelling[:3]}:{spelling[-2:]}" if spelling[0] in "+-" else "UTC"
            scale = replace(scale, offset=spelling, zone=zone)
        if "%f" in self.layout:
            scale = replace(scale, places=max(len(re.findall(r"[.,](\d+)", text)[-1]) for text in texts))
        seconds = scale.parse(texts)
        styles = [replace(scale, unpadded=unpadded) for unpadded in (self.unpadded, *_UNPADDED)]
        return max(styles, key=lambda style: (replace(style, form="text").format(seconds) == texts.to_numpy()).sum())

    def _ordered(self, values: pd.Series) -> DateText:
        """Settle the order of day and month. If no date tells, keep to days that read as dates either way."""
        if not re.match(r"%[dm].%[dm]", self.layout):
            return self.fitted(values)
        swapped = replace(self, layout=self.layout.translate(str.maketrans("dm", "md")))
        counts = [scale.spells(values).sum() for scale in (self, swapped)]
        if counts[0] != counts[1]:
            return (self if counts[0] > counts[1] else swapped).fitted(values)
        readings = [scale.fitted(values) for scale in (self, swapped)]
        # Read in the wrong order, a run of days falls apart into clumps.
        likelier = min(self, swapped, key=lambda scale: _longest_pause(scale.parse(values)))
        firsts = (scale for scale in readings if scale.period in ("Y", "M") and scale.shift <= 0)
        monthly = likelier.fitted(values)
        return next(firsts, monthly if monthly.period == "M" else replace(likelier, period="12"))

    def _in_century(self, values: pd.Series) -> DateText:
        """Years of two digits lie in the past, unless other hundred years hold them much closer together."""
        if "%y" not in self.layout:
            return self
        seconds, now = self._read(values), dt.date.today().year
        years = np.unique(pd.DatetimeIndex(_naive(seconds[~np.isnan(seconds)])).year)
        # The ends are whole decades from now, so that the one that is kept tells nobody's year.
        ends = [now + 10 * decades for decades in (0, 1, -1, 2, -2, 3, -3, 4, 5)]
        placed = {end: end - (end - years) % 100 for end in ends}
        shortest = min(np.ptp(each) for each in placed.values())
        fitting = (end for end in ends if np.ptp(placed[end]) <= shortest + 10 and placed[end].max() > now - 85)
        return replace(self, last_year=next(fitting, now))

    @property
    def unit(self) -> str:
        return "time" if self.layout.startswith(("%H", "%I")) else "date"

    def spells(self, values: pd.Series) -> Mask:
        return ~np.isnan(self._read(values)) & np.array([isinstance(value, str) for value in values], dtype=bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        seconds = self._read(values)
        other = np.isnan(seconds)
        seconds[other] = super().parse(values[other])
        return seconds

    def _read(self, values: pd.Series) -> np.ndarray:
        texts, zoned = _texts(values), "%z" in self.layout.lower()
        if re.fullmatch("(%[YymdHMS])+", self.layout):  # an integer has lost its leading zeros
            texts = texts.mask(texts.str.isdigit(), texts.str.zfill(len(self.layout) + 2 * self.layout.count("Y")))
            texts = texts.replace("2400", "0000") if self.layout == "%H%M" else texts
        stamps = pd.Series(pd.to_datetime(texts, format=self.layout, errors="coerce", utc=zoned))
        if "%y" in self.layout:
            centuries = (self.last_year - stamps.dt.year) // 100
            for count in set(centuries.dropna()) - {0}:
                stamps[centuries == count] += pd.DateOffset(years=100 * int(count))
        seconds = self._seconds(pd.DatetimeIndex(stamps))
        # pandas reads only the years 1677 to 2262.
        for at, text in texts[np.isnan(seconds)].items():
            if _FAR_YEAR.search(text):
                with suppress(ValueError):
                    seconds[at] = self._seconds(pd.Timestamp(dt.datetime.strptime(text, self.layout)))
        return seconds

    def format(self, numbers: np.ndarray) -> np.ndarray:
        # The layout may come from a file, so its own braces must not be read as fields.
        layout = self.layout.replace("%z", self.offset).replace("%Z", self.offset).replace("{", "{{").replace("}", "}}")
        layout = layout.replace("%f", "{2}").replace("%Y", "{0.year:04}")
        for letter in self.unpadded:
            layout = layout.replace(f"%{letter}", _ATTRIBUTES[letter])
        distinct, places = np.unique(numbers, return_inverse=True)
        texts = [
            t.strftime(layout).format(t, t.hour % 12 or 12, f"{t.microsecond:06}000"[: self.places])
            for t in self._stamps(distinct).to_pydatetime()
        ]
        cells = np.array([text.upper() for text in texts] if self.upper else texts, dtype=object)[places]
        return cells.astype(np.int64) if self.form == "integer" else cells


def _texts(values: pd.Series) -> pd.Series:
    return pd.Series([short_text(value).removesuffix(".0") for value in values], dtype=object)


def _form(values: pd.Series) -> str:
    return "text" if pd.api.types.infer_dtype(values) == "string" else "integer"


def _longest_pause(seconds: np.ndarray) -> float:
    return np.diff(np.unique(seconds[~np.isnan(seconds)] // DAY)).max(initial=0)


def _layouts(text: str) -> Iterator[str]:
    """The formats that `text` could have: its own fixed text, with its numbers as a date and then a time."""
    marked = re.sub("[A-Za-z]+", lambda word: _WORDS.get(word[0].lower(), word[0]), text.replace("%", "%%"))
    pieces = re.split("([0-9]+)", marked)
    fixed, numbers = pieces[::2], pieces[1::2]
    has_words = re.search("(?<!%)[A-Za-z]", "".join(fixed))
    if "%b" in marked.lower():
        orders = ["y", "dy", "yd"]
    else:
        orders = [*(("mdy", "dmy") if "/" in text else ("dmy", "mdy")), "ymd", "my", "ym", ""]
    for order in orders:
        n_clock = len(numbers) - len(order)
        if n_clock not in (0, 2, 3) or not numbers:
            continue
        year = numbers[order.index("y")] if order else ""
        # Only a whole date with a full year is sure enough to stand among any text, or beside a time without colons.
        is_sure = len(year) == 4 and len(order) + ("%b" in marked.lower()) == 3
        is_clock = all(mark == ":" for mark in fixed[len(order) + 1 : -1])
        is_year = len(year) == 4 or (len(year) == 2 and order not in ("my", "ym")) or not order
        is_even = len(order) < 3 or fixed[1] == fixed[2]  # "7.5/10" is no date
        if is_sure or (is_year and is_clock and is_even and not has_words):
            letters = (
                order.replace("y", "Y" if len(year) == 4 else "y") + ("IMS" if "%p" in marked else "HMS")[:n_clock]
            )
            yield fixed[0] + "".join(f"%{letter}{mark}" for letter, mark in zip(letters, fixed[1:], strict=True))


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
            return pd.DatetimeIndex(_naive(numbers)).time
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
