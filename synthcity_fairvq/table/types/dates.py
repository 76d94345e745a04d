"""Dates, times and durations as seconds, so that any two of them can be compared."""

from __future__ import annotations

import datetime as dt
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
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
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import Scale, short_text, spread, to_float

DAY = 86_400
D = TypeVar("D", bound="Dates")

_HALF_PERIOD = {"Y": 182, "3M": 45, "M": 15, "W": 3}
_PERIODS = (("Y", 0), ("Y", -1), ("3M", 0), ("M", 0), ("M", -1), *(("W", weekday) for weekday in range(7)))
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
_ZONE_NAME = re.compile(r"(?<=[:.]\d\d| [AP]M) (?:(?:GMT|UTC)[-+][\d:]+|(?!OCT)[A-Z]{1,3}T)$")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_QUARTER = re.compile(r"(?<=Q)[1-4](?=\D{1,3}\d{4}$)")
_DAY_AND_MONTH = re.compile(r"%[dm].%[dm]")
_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_MOST_LAYOUTS = 4


def _naive(seconds: np.ndarray) -> np.ndarray:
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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pandas quotes a cell whose zone it does not know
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
        layout: The format for `strptime`, with %o for the "nd" of "2nd", %P for "pm" and %q for a quarter.
        others: Rarer layouts, which are read and not written.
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
    others: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_fields(self, "last_year")

    @classmethod
    def guess(cls, profile: Profile, *, declared: bool) -> DateText | None:
        """The spellings that the values have. Bare digits count as dates only if the user has `declared` them so."""
        values = profile.values
        sample = _texts(spread(values, 50))
        layouts = [*_candidates(sample, lenient=declared), *(("%Y%m%d", "%Y%m", "%Y") if declared else ())]
        best = cls(_form(values))._likeliest(layouts, sample)
        if best is None or 4 * best.spells(sample).sum() < len(sample):
            return None
        commonest, *others = best._layouts_in(profile)
        best = replace(best, layout=commonest)
        if not len(some := best._own(values)):
            return None
        return replace(best._styled(some), others=tuple(others))._in_century(values)._ordered(values)

    @classmethod
    def declared(cls, profile: Profile, layout: str) -> DateText:
        """The spelling of a `strftime` format, in which %-d or %#d is a day without a leading zero."""
        values, unpadded = profile.values, "".join(re.findall(f"%[-#]([{''.join(_ATTRIBUTES)}])", layout))
        scale = cls(_form(values), layout=re.sub("%[-#]", "%", layout), unpadded=unpadded)
        if not len(some := scale._own(values)):
            return scale
        others = tuple(other for other in scale._layouts_in(profile) if other != scale.layout)
        return replace(scale._styled(some), others=others)._in_century(values).fitted(values)

    def _own(self, values: pd.Series) -> pd.Series:
        """A sample of the texts in this layout."""
        texts = _texts(spread(values))
        return spread(texts[self.spells(texts)], 50)

    def _likeliest(self, layouts: Iterable[str], texts: pd.Series) -> DateText | None:
        """This scale, in the first of the `layouts` that read most `texts`."""

        def score(scale: DateText) -> int:
            seconds = scale._read(texts)
            days = pd.DatetimeIndex(_naive(seconds[~np.isnan(seconds)])).day
            # In "Mar 18" or "03/27", a number is a day and no year only if it runs through the month.
            is_year = "%d" in scale.layout and not _has_year(scale.layout) and len(days) and np.ptp(days) < 24
            return 0 if is_year else len(days)

        scores = {scale: score(scale) for scale in (replace(self, layout=layout) for layout in dict.fromkeys(layouts))}
        return max(filter(scores.get, scores), key=scores.__getitem__, default=None)

    def _layouts_in(self, profile: Profile) -> tuple[str, ...]:
        """This layout and those of the cells that it cannot read, commonest first, if enough people write them."""
        found, left = [self], _texts(spread(profile.values, 500))
        while len(left := left[~found[-1].spells(left)]) and len(found) < _MOST_LAYOUTS:
            # Day and month in both orders could not be told apart.
            swapped = {_swapped(each.layout)[:5] for each in found if _DAY_AND_MONTH.match(each.layout)}
            layouts = [
                layout
                for layout in _candidates(left[~left.str.isdigit()], lenient=True)
                if layout[:5] not in swapped
                and (_has_year(layout), _is_time(layout)) == (_has_year(self.layout), _is_time(self.layout))
            ]
            if (other := self._likeliest(layouts, left)) is None:
                break
            found.append(other)
        rows, unread = Counter[str](), np.ones(len(profile.values), dtype=bool)
        for each in found if len(found) > 1 else ():
            own = unread.copy()
            own[unread] = each.spells(profile.values[unread])
            unread &= ~own
            if profile.is_shared(own):
                rows[each.layout] = profile.rows[own].sum()
        return tuple(layout for layout, _ in rows.most_common()) or (self.layout,)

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
        swapped = replace(self, layout=_swapped(self.layout), others=tuple(map(_swapped, self.others)))
        if swapped == self:
            return self.fitted(values)
        counts = [scale.spells(values).sum() for scale in (self, swapped)]
        if counts[0] != counts[1]:
            return (self if counts[0] > counts[1] else swapped).fitted(values)
        readings = [scale.fitted(values) for scale in (self, swapped)]
        # Read in the wrong order, a run of days falls apart into clumps.
        likelier = min(self, swapped, key=lambda scale: _longest_pause(scale.parse(values)))
        firsts = (scale for scale in readings if scale.period in ("Y", "3M", "M") and scale.shift <= 0)
        monthly = likelier.fitted(values)
        return next(firsts, monthly if monthly.period == "M" else replace(likelier, period="12"))

    def _in_century(self, values: pd.Series) -> DateText:
        """Years of two digits lie in the past, unless other hundred years hold them much closer together."""
        if not any("%y" in layout for layout in (self.layout, *self.others)):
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
        return "time" if _is_time(self.layout) else "date"

    def spells(self, values: pd.Series) -> Mask:
        return ~np.isnan(self._read(values)) & np.array([isinstance(value, str) for value in values], dtype=bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        seconds = self._read(values)
        other = np.isnan(seconds)
        seconds[other] = super().parse(values[other])
        return seconds

    def _read(self, values: pd.Series) -> np.ndarray:
        texts = _texts(values)
        seconds = self._read_as(texts, self.layout)
        for layout in self.others:
            unread = np.isnan(seconds)
            seconds[unread] = self._read_as(texts[unread].reset_index(drop=True), layout)
        return seconds

    def _read_as(self, texts: pd.Series, layout: str) -> np.ndarray:
        if re.fullmatch("(%[YymdHMS])+", layout):  # an integer has lost its leading zeros
            texts = texts.mask(texts.str.isdigit(), texts.str.zfill(len(layout) + 2 * layout.count("Y")))
            texts = texts.replace("2400", "0000") if layout == "%H%M" else texts
        if "%o" in layout:
            texts = texts.str.replace(_ORDINAL, "", regex=True)
        if "%q" in layout:
            texts = texts.str.replace(r"(?<=Q)\d+", lambda quarter: str(3 * int(quarter[0]) - 2), regex=True)
        layout = layout.replace("%o", "").replace("%q", "%m").replace("%P", "%p")
        stamps = pd.Series(pd.to_datetime(texts, format=layout, errors="coerce", utc="%z" in layout.lower()))
        if "%y" in layout:
            centuries = (self.last_year - stamps.dt.year) // 100
            for count in set(centuries.dropna()) - {0}:
                stamps[centuries == count] += pd.DateOffset(years=100 * int(count))
        seconds = self._seconds(pd.DatetimeIndex(stamps))
        # pandas reads only the years 1677 to 2262.
        for at, text in texts[np.isnan(seconds)].items():
            if _FAR_YEAR.search(text):
                with suppress(ValueError):
                    seconds[at] = self._seconds(pd.Timestamp(dt.datetime.strptime(text, layout)))
        return seconds

    def format(self, numbers: np.ndarray) -> np.ndarray:
        # The layout may come from a file, so its own braces must not be read as fields.
        layout = self.layout.replace("%z", self.offset).replace("%Z", self.offset).replace("{", "{{").replace("}", "}}")
        layout = layout.replace("%f", "{2}").replace("%Y", "{0.year:04}")
        layout = layout.replace("%o", "{3}").replace("%P", "{4}").replace("%q", "{5}")
        for letter in self.unpadded:
            layout = layout.replace(f"%{letter}", _ATTRIBUTES[letter])
        distinct, places = np.unique(numbers, return_inverse=True)
        texts = [
            t.strftime(layout).format(
                t,
                t.hour % 12 or 12,
                f"{t.microsecond:06}000"[: self.places],
                _ENDINGS.get(t.day, "th"),
                "am" if t.hour < 12 else "pm",
                (t.month + 2) // 3,
            )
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


def _has_year(layout: str) -> bool:
    return "%y" in layout.lower()


def _is_time(layout: str) -> bool:
    return layout.startswith(("%H", "%I"))


def _swapped(layout: str) -> str:
    return re.sub(r"^(%[dm])(.)(%[dm])", r"\3\2\1", layout)


def _candidates(texts: pd.Series, *, lenient: bool) -> list[str]:
    """The layouts that a few of `texts` could have. A zone's name is fixed text, as "CST" names several."""
    guessed, own = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on ambiguous orders and unknown zones, and quotes the cell
        for text in spread(texts[texts.str.contains("[0-9]")], 8):
            start = zone.start() if (zone := _ZONE_NAME.search(text)) else len(text)
            for head, tail in dict.fromkeys([(text, ""), (text[:start], text[start:])]):
                if (lenient or _LOOKS_LIKE_DATE.search(head)) and not _ORDINAL.search(head):
                    found = ((first, guess_datetime_format(head, first)) for first in (False, True))
                    guessed += [(first, each + tail) for first, each in found if each and not (zone and "%Z" in each)]
                own += [layout + tail for layout in _layouts(head, lenient=lenient)]
    layouts = [*(layout for _, layout in sorted(guessed, key=lambda pair: pair[0])), *own]
    # A layout with no year goes first, as `_likeliest` holds it to more.
    return sorted((layout for layout in layouts if not re.match("%Y.%d", layout)), key=_has_year)


def _layouts(text: str, *, lenient: bool) -> Iterator[str]:
    """The formats that `text` could have: its own fixed text, with its numbers as a date and then a time.

    Args:
        lenient: It is known to be a date, so that two numbers, or a month among any words, are enough.
    """
    marked = _ORDINAL.sub("%o", text.replace("%", "%%"))
    marked = re.sub("[A-Za-z]+", lambda word: _directive(word[0]), marked)
    pieces = re.split("([0-9]+)", marked)
    fixed, numbers = pieces[::2], pieces[1::2]
    has_words = re.search("(?<!%)[A-Za-z]", "".join(fixed))
    has_month, has_meridiem = "%b" in marked.lower(), "%p" in marked.lower()
    if lenient and _QUARTER.search(text):
        orders = ["qy"]
    elif has_month:
        orders = ["d", "y", "dy", "yd"]
    else:
        first, second = ("md", "dm") if "/" in text else ("dm", "md")
        orders = [first + "y", second + "y", "ymd", "my", "ym", "", *((first, second) if lenient else ())]
    for order in orders:
        n_clock = len(numbers) - len(order)
        if n_clock not in (0, 2, 3, 4) or not numbers or (n_clock and order in ("d", "md", "dm")):
            continue
        year = numbers[order.index("y")] if "y" in order else ""
        # Only a whole date with a full year is sure enough to stand among any text, or beside a time without colons.
        is_sure = len(year) == 4 and (len(order) + has_month == 3 or (lenient and (has_month or order == "qy")))
        marks = fixed[len(order) + 1 : -1]
        is_clock = set(marks[:2]) <= ({":", "."} if has_meridiem or has_month else {":"})
        is_year = len(year) in (0, 4) or (len(year) == 2 and (lenient or order not in ("my", "ym")))
        is_even = len(order) < 3 or fixed[1] == fixed[2]  # "7.5/10" is no date
        if marks[2:] in ([], ["."], [","]) and (is_sure or (is_year and is_clock and is_even and not has_words)):
            letters = (
                order.replace("y", "Y" if len(year) == 4 else "y") + ("IMSf" if has_meridiem else "HMSf")[:n_clock]
            )
            yield fixed[0] + "".join(f"%{letter}{mark}" for letter, mark in zip(letters, fixed[1:], strict=True))


def _directive(word: str) -> str:
    """A word's place in a layout. Letters may stand for an unknown day before a month, as in "UNMAR2019"."""
    if word in ("am", "pm"):
        return "%P"
    if word.isupper() and word.lower() not in _WORDS and _WORDS.get(word[-3:].lower()) == "%b":
        return word[:-3] + "%b"
    return _WORDS.get(word.lower(), word)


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
            return cls(_form(values), tick=DAY, origin=-25_569 * DAY).fitted(values)
        ticks = (tick for tick in (1.0, 1e-3, 1e-6, 1e-9) if 1e8 <= middle * tick < 5e9)
        return next((cls(_form(values), tick=tick).fitted(values) for tick in ticks), None)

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
