"""Whether digits name things or measure them. A measure may take new values in the output, and a code may not."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import FEW_VALUES
from synthcity_fairvq.table.types.numbers import NumberText, cut_number
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import spread

_CODE_NAME = re.compile(r"\b(code|(zip|post)(code)?|postal|site(id)?|occupation|id|key|uuid|guid)$|^id\b")
_MEASURE_NAME = re.compile(r"\b(amount|price|cost|salary|wage|pay|income|revenue|balance|total|count|population)s?\b")


def why_codes(profile: Profile, parsed: np.ndarray) -> str | None:
    """Why the whole numbers that the distinct values read as are codes, if they are."""
    read = ~np.isnan(parsed)
    numbers, places = np.unique(parsed[read], return_inverse=True)
    rows = np.bincount(places, profile.rows[read])
    if numbers[-1] > 2**53:
        return None if profile.is_mostly_rare else "its whole numbers are too long to be measures"
    low, high = numbers[np.searchsorted(rows.cumsum() / rows.sum(), [0.1, 0.9])]
    if _CODE_NAME.search(profile.words) and (not profile.is_mostly_rare or 0 < high < 20 * low):
        return "it holds whole numbers, and is named as a code"

    least, most = str(int(numbers[0])), str(int(numbers[-1]))
    is_time = (numbers[0] >= 1800 and numbers[-1] <= 2100) or (len(most) in (10, 13, 16) and most[0] == "1")
    is_rounded = rows[np.isin(numbers % 10, (0, 5, 9))].sum() > rows.sum() / 2
    if numbers[0] < 100 or len(least) != len(most) or is_time or is_rounded or not profile.common.any():
        return None
    # A measure that repeats for each of a person's rows looks the same, so here the name may tip the case.
    if _is_ragged(numbers.astype(np.int64), rows) and not _MEASURE_NAME.search(profile.words):
        return "its whole numbers have one width, and recur while their neighbours do not"
    return None


def _is_ragged(numbers: np.ndarray, rows: np.ndarray) -> bool:
    """Whether neighbouring numbers differ in frequency far more than those of a measure, whose density is smooth."""
    step = Counter(np.diff(numbers).tolist()).most_common(1)[0][0] if len(numbers) > 1 else 1
    if step > 1 and pd.Series(rows).groupby(numbers % step).sum().max() > 0.9 * rows.sum():
        return False  # a measure on a coarse grid
    grid = np.union1d(np.union1d(numbers - 1, numbers + 1), numbers)[1:-1]
    counts = np.zeros(len(grid))
    counts[np.searchsorted(grid, numbers)] = rows
    fewer, more = np.sort([counts[:-1], counts[1:]], axis=0)[:, counts[:-1] + counts[1:] > 0]
    # Chance gives each pair a chi-square of 1. A gentle slope does not count, and no one spike can decide.
    chi_square = np.where(3 * fewer <= more, (more - fewer) ** 2 / (more + fewer), 0).clip(max=9)
    return bool(len(chi_square) and chi_square.mean() >= 2)


def is_coded_text(profile: Profile) -> bool:
    """Whether text that reads as one number is a code: "007" is not "7", nor is "Store 17" an amount."""
    some = spread(profile.values)
    if (scale := NumberText.guess(some)) is None:
        return False
    texts = some[~np.isnan(scale.parse(some))]
    digits = [cut[1] for cut in map(cut_number, texts) if cut]
    if (scale.width and scale.places == (0, 0)) or is_naming(scale.prefix, digits, is_short=profile.is_short_list):
        return not (scale.prefix == "+" and scale.negative)
    is_grade = profile.is_short_list and re.fullmatch(r"[A-Z]\w*|[-+].*", scale.suffix)  # "3B", "4+"
    if is_grade or (is_place(scale.suffix) and are_whole(digits)):
        return True
    # In a short list, "1.10" is not "1.1".
    return len(profile.values) <= FEW_VALUES and bool((scale.format(scale.parse(texts)) != texts.str.strip()).any())


def is_naming(prefix: str, digits: Sequence[str], *, is_short: bool = False) -> bool:
    """Whether `prefix` makes a name of the `digits` that follow it, as in "ORD-1042", "E11.9" or "#17"."""
    is_money = any(unicodedata.category(mark) == "Sc" for mark in prefix) or re.fullmatch(r"[A-Z]{3}\s", prefix)
    if is_money or not prefix:
        return False
    has_marks = not are_whole(digits)
    if is_short or prefix[-1] in "-_/#" or (prefix[-1] == "+" and not has_marks):
        return True
    if not any(map(str.isalpha, prefix)):
        return False
    varies = len({len(re.split(r"\D", number)[0]) for number in digits}) > 1
    if has_marks:
        return prefix[-1].isalpha() and not varies
    # Names are numbered in a run or to one width. Amounts are strewn over several.
    steps = np.diff(np.unique([float(re.sub(r"\D", "", number)) for number in digits]))
    return not (varies and prefix[-1].isspace() and len(steps) and np.ptp(steps) > 10 * np.median(steps))


def are_whole(digits: Iterable[str]) -> bool:
    """Whether none has a sign, a point or a comma, any of which shows an amount."""
    return all(re.fullmatch(r"[0-9\s]+", number) for number in digits)


def is_place(suffix: str) -> bool:
    """Whether the text after a whole number is a proper name, as in an address, and no unit."""
    return bool(re.match(r"\s[A-Z][a-z]+\s", suffix))


def are_coded_groups(prefix: str, slots: Sequence[Sequence[str]]) -> bool:
    """Whether the numbers in each place of a text are the groups of one code, as in "123-45-6789"."""
    if is_naming(prefix, slots[0]):
        return True
    if not all(map(are_whole, slots)):
        return False
    widths = [{len(number) for number in slot} for slot in slots]
    is_padded = any(re.match(r"0\d", number) for slot in slots for number in slot)
    is_long = sum(map(min, widths)) >= 6 and (all(len(each) == 1 for each in widths) or max(map(min, widths)) > 4)
    return is_padded or is_long
