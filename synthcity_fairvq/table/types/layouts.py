"""Guessing the formats in which a text may spell a date."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from synthcity_fairvq.table.types.dates import LOOKS_LIKE_DATE
from synthcity_fairvq.table.types.months import ENGLISH
from synthcity_fairvq.table.types.scales import spread

_WORDS = {**dict.fromkeys(ENGLISH, "%B"), **{month[:3]: "%b" for month in ENGLISH}, "am": "%p", "pm": "%p"}
_ZONE_NAME = re.compile(r"(?<=[:.]\d\d| [AP]M) (?:(?:GMT|UTC)[-+][\d:]+|(?!OCT)[A-Z]{1,3}T)$")
ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
_QUARTER = re.compile(r"(?<=Q)[1-4](?=\D{1,3}\d{4}$)")


def gives_year(layout: str) -> bool:
    return "%y" in layout.lower()


def is_clock(layout: str) -> bool:
    return layout.startswith(("%H", "%I"))


def swap_day(layout: str) -> str:
    return re.sub(r"^(%[dm])(.)(%[dm])", r"\3\2\1", layout)


def layouts_for(texts: pd.Series, *, lenient: bool) -> list[str]:
    """The layouts that a few of `texts` could have. A zone's name is fixed text, as "CST" names several."""
    guessed, own = [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on ambiguous orders and unknown zones, and quotes the cell
        for text in spread(texts[texts.str.contains("[0-9]")], 8):
            start = zone.start() if (zone := _ZONE_NAME.search(text)) else len(text)
            for head, tail in dict.fromkeys([(text, ""), (text[:start], text[start:])]):
                if (lenient or LOOKS_LIKE_DATE.search(head)) and not ORDINAL.search(head):
                    found = ((first, guess_datetime_format(head, first)) for first in (False, True))
                    guessed += [(first, each + tail) for first, each in found if each and not (zone and "%Z" in each)]
                own += [layout + tail for layout in _layouts(head, lenient=lenient)]
    layouts = [*(layout for _, layout in sorted(guessed, key=lambda pair: pair[0])), *own]
    # A layout with no year goes first, as `_likeliest` holds it to more.
    return sorted((layout for layout in layouts if not re.match("%Y.%d", layout)), key=gives_year)


def _layouts(text: str, *, lenient: bool) -> Iterator[str]:
    """The formats that `text` could have: its own fixed text, with its numbers as a date and then a time.

    Args:
        lenient: It is known to be a date, so that two numbers, or a month among any words, are enough.
    """
    marked = ORDINAL.sub("%o", text.replace("%", "%%"))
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
