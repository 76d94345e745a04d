"""Dates that are written as text: read in any of their spellings, and written in the commonest."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types.dates import DAY, Dates, form_of, naive_moments
from synthcity_fairvq.table.types.layouts import ORDINAL, gives_year, is_clock, layouts_for, swap_day
from synthcity_fairvq.table.types.months import MonthWords, in_english, month_words
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import short_text, spread

_UNPADDED = ("", "d", "dm", "HI", "dHI", "dmHI")
_ATTRIBUTES = {"d": "{0.day}", "m": "{0.month}", "H": "{0.hour}", "I": "{1}", "M": "{0.minute}", "S": "{0.second}"}
_FAR_YEAR = re.compile(r"(?<!\d)(0\d|1[0-6]|2[2-9]|[3-9]\d)\d\d")
_OFFSET = re.compile(r"(Z|UTC|[-+]\d\d:?\d\d)$")
_DAY_AND_MONTH = re.compile(r"%[dm].%[dm]")
_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_MOST_LAYOUTS = 4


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
        months: The words that %b stands for, if they are not plain English.
        is_guess: No date shows whether the day or the month comes first.
    """

    layout: str = ""
    unpadded: str = ""
    upper: bool = False
    offset: str = ""
    places: int = 6
    last_year: Annotated[int, Range(1900, 2200)] = 2068
    others: tuple[str, ...] = ()
    months: MonthWords = ()
    is_guess: bool = False

    def __post_init__(self) -> None:
        check_fields(self, "last_year")

    @classmethod
    def guess(cls, profile: Profile, *, declared: bool) -> DateText | None:
        """The spellings that the values have. Bare digits count as dates only if the user has `declared` them so."""
        values = profile.values
        sample, months = _texts(spread(values, 50)), month_words(profile)
        layouts = layouts_for(in_english(sample, months), lenient=declared)
        layouts += ["%Y%m%d", "%Y%m", "%Y"] * declared
        best = cls(form_of(values), months=months)._likeliest(layouts, sample)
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
        scale = cls(form_of(values), layout=re.sub("%[-#]", "%", layout), unpadded=unpadded)
        if "%b" in layout.lower() and (months := month_words(profile)):
            scale = replace(scale, layout=scale.layout.replace("%B", "%b"), months=months)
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
            days = pd.DatetimeIndex(naive_moments(seconds[~np.isnan(seconds)])).day
            # In "Mar 18" or "03/27", a number is a day and no year only if it runs through the month.
            is_year = "%d" in scale.layout and not gives_year(scale.layout) and len(days) and np.ptp(days) < 24
            return 0 if is_year else len(days)

        scores = {scale: score(scale) for scale in (replace(self, layout=layout) for layout in dict.fromkeys(layouts))}
        return max(filter(scores.get, scores), key=scores.__getitem__, default=None)

    def _layouts_in(self, profile: Profile) -> tuple[str, ...]:
        """This layout and those of the cells that it cannot read, commonest first, if enough people write them."""
        found, left = [self], _texts(spread(profile.values, 500))
        while len(left := left[~found[-1].spells(left)]) and len(found) < _MOST_LAYOUTS:
            # Day and month in both orders could not be told apart.
            swapped = {swap_day(each.layout)[:5] for each in found if _DAY_AND_MONTH.match(each.layout)}
            layouts = [
                layout
                for layout in layouts_for(in_english(left[~left.str.isdigit()], self.months), lenient=True)
                if layout[:5] not in swapped
                and (gives_year(layout), is_clock(layout)) == (gives_year(self.layout), is_clock(self.layout))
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
        seconds, own = scale.parse(texts), texts.to_numpy()

        def likeness(style: DateText) -> tuple[int, int]:
            written = replace(style, form="text").format(seconds)
            # Nanoseconds are never written back as they were, so the length alone tells their places.
            lengths = sum(len(a) == len(b) for a, b in zip(written, own, strict=True)) if "%f" in self.layout else 0
            return (written == own).sum(), lengths

        ways = product((self.unpadded, *_UNPADDED), range(9, 0, -1) if "%f" in self.layout else [self.places])
        return max((replace(scale, unpadded=unpadded, places=places) for unpadded, places in ways), key=likeness)

    def _ordered(self, values: pd.Series) -> DateText:
        """Settle the order of day and month. If no date tells, keep to days that read as dates either way."""
        swapped = self.swapped()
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
        return next(
            firsts, monthly if monthly.period == "M" else replace(likelier.within_twelve(values), is_guess=True)
        )

    def swapped(self) -> DateText:
        return replace(self, layout=swap_day(self.layout), others=tuple(map(swap_day, self.others)))

    def within_twelve(self, values: pd.Series) -> DateText:
        """This scale for `values` that never pass the 12th. Within one month, their range alone sees to that."""
        seconds = self.parse(values)
        return replace(self, period="12" * bool(np.nanmax(seconds) - np.nanmin(seconds) > 12 * DAY))

    def _in_century(self, values: pd.Series) -> DateText:
        """Years of two digits lie in the past, unless other hundred years hold them much closer together."""
        if not any("%y" in layout for layout in (self.layout, *self.others)):
            return self
        seconds, now = self._read(values), dt.date.today().year
        years = np.unique(pd.DatetimeIndex(naive_moments(seconds[~np.isnan(seconds)])).year)
        # The ends are whole decades from now, so that the one that is kept tells nobody's year.
        ends = [now + 10 * decades for decades in (0, 1, -1, 2, -2, 3, -3, 4, 5)]
        placed = {end: end - (end - years) % 100 for end in ends}
        shortest = min(np.ptp(each) for each in placed.values())
        fitting = (end for end in ends if np.ptp(placed[end]) <= shortest + 10 and placed[end].max() > now - 85)
        return replace(self, last_year=next(fitting, now))

    @property
    def unit(self) -> str:
        return "time" if is_clock(self.layout) else "date"

    def spells(self, values: pd.Series) -> Mask:
        return ~np.isnan(self._read(values)) & np.array([isinstance(value, str) for value in values], dtype=bool)

    def parse(self, values: pd.Series) -> np.ndarray:
        seconds = self._read(values)
        other = np.isnan(seconds)
        seconds[other] = super().parse(values[other])
        return seconds

    def _read(self, values: pd.Series) -> np.ndarray:
        texts = in_english(_texts(values), self.months)
        seconds = self._read_as(texts, self.layout)
        for layout in self.others:
            unread = np.isnan(seconds)
            seconds[unread] = self._read_as(texts[unread].reset_index(drop=True), layout)
        return seconds

    def _read_as(self, texts: pd.Series, layout: str) -> np.ndarray:
        if re.fullmatch("(%[YymdjHMS])+", layout):  # an integer has lost its leading zeros
            texts = texts.mask(texts.str.isdigit(), texts.str.zfill(len(dt.datetime.max.strftime(layout))))
            texts = texts.replace("2400", "0000") if layout == "%H%M" else texts
        if "%o" in layout:
            texts = texts.str.replace(ORDINAL, "", regex=True)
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
        names = {at + 1: word for word, at in reversed(self.months)}
        layout = re.sub("%[bB]", "{6}", layout) if names else layout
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
                names.get(t.month, t.month),
            )
            for t in self._stamps(distinct).to_pydatetime()
        ]
        if self.form == "integer":  # with a second's fraction, the digits are too many for an int64
            return np.array([int(text) for text in texts], dtype=object)[places]
        return np.array([text.upper() for text in texts] if self.upper else texts, dtype=object)[places]


def _texts(values: pd.Series) -> pd.Series:
    return pd.Series([short_text(value).removesuffix(".0") for value in values], dtype=object)


def _longest_pause(seconds: np.ndarray) -> float:
    return np.diff(np.unique(seconds[~np.isnan(seconds)] // DAY)).max(initial=0)
