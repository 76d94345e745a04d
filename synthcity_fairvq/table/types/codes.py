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
from synthcity_fairvq.table.types.scales import Numbers, Scale, spread

_CODE_NAME = re.compile(r"\b(code|(zip|post)(code)?|postal|site(id)?|occupation|id|key|uuid|guid)$|^id\b")
_MEASURE_NAME = re.compile(
    r"\b(amount|price|cost(?! (cent(er|re)|ctr))|salary|wage|pay|income|revenue|balance|total|count|population)s?\b"
    r"|\b(fare|fee|charge|tariff|toll|premium|rent|rate|distance)s?\b(?! (class|type|plan|group|basis|zone|n[ou]))"
)
_COORDINATE_NAME = re.compile(r"\b(lat|latitude|lon|long|lng|longitude)\b")

FEWEST_RANKED, MOST_RANKED, CLOSELY = 16, 5_000, 0.8
"""The values and rows that are ranked against another column, and a correlation that so many seldom reach by chance."""


def names_a_code(profile: Profile) -> bool:
    return bool(_CODE_NAME.search(profile.words))


def why_codes(profile: Profile, scale: Scale) -> str | None:
    """Why the numbers that the distinct values read as are codes, if they are. Some have decimals, as 250.01 has."""
    reason = _own_sign(profile, scale)
    # The prices of a tariff recur as codes do, but their size means something.
    return None if reason and not names_a_code(profile) and _grows_with_a_measure(profile, scale) else reason


def _grows_with_a_measure(profile: Profile, scale: Scale) -> bool:
    """Whether the numbers rise with another column of amounts, as a fare does with the distance."""
    if len(profile.values) < FEWEST_RANKED:
        return False
    rows = np.linspace(0, len(profile.codes) - 1, min(len(profile.codes), MOST_RANKED)).astype(int)
    own = pd.Series(np.append(profile.on(scale), np.nan)[profile.codes[rows]])
    for other in profile.neighbours:
        # A coarser column may be the region that the codes are numbered within.
        if other is profile or other.kind not in ("integer", "floating") or 2 * len(other.values) < len(profile.values):
            continue
        plain = Numbers(whole=other.kind == "integer")
        numbers = other.on(plain)
        is_key = other.kind == "integer" and other.distinct_share == 1
        # Postal codes go with coordinates, which mostly have more decimals than amounts do.
        is_place = _COORDINATE_NAME.search(other.words) or numbers.min() < 0 or not _are_in_cents(numbers)
        if is_key or is_place or names_a_code(other):
            continue
        beside = pd.Series(np.append(numbers, np.nan)[other.codes[rows]]).groupby(own).median().dropna()
        if len(beside) < FEWEST_RANKED or beside.nunique() == 1:
            continue
        rises = np.corrcoef(beside.rank(), np.arange(len(beside)))[0, 1] >= CLOSELY
        if rises and _is_in_proportion(beside.index.to_numpy(), beside.to_numpy()) and not _own_sign(other, plain):
            return True
    return False


def _is_in_proportion(own: np.ndarray, beside: np.ndarray) -> bool:
    """Whether the numbers grow by half or more, and hardly faster than those beside them, as a fee plus a rate does.

    Codes are often given out in the order of something else, but their ratios mean nothing.
    """
    with np.errstate(all="ignore"):
        growth, other = (np.ptp(np.log(np.quantile(each, [0.1, 0.9]))) for each in (own, beside))
    return bool(np.log(1.5) <= growth <= 1.25 * other)


def _are_in_cents(numbers: np.ndarray) -> bool:
    cents = numbers % 1 * 100
    return not (np.abs(cents - cents.round()) > 0.01).any()


def _own_sign(profile: Profile, scale: Scale) -> str | None:
    """What the column itself shows of being codes."""
    read = ~np.isnan(profile.on(scale))
    parsed, held = profile.on(scale)[read], profile.holders[read]
    if not _are_in_cents(parsed):
        return None
    cents = parsed % 1 * 100
    is_whole = not cents.any()
    numbers, places = np.unique(np.floor(parsed), return_inverse=True)
    rows = np.bincount(places, held)
    if numbers[-1] > 2**53:
        return None if profile.is_mostly_rare else "its whole numbers are too long to be measures"
    low, high = numbers[np.searchsorted(rows.cumsum() / rows.sum(), [0.1, 0.9])]
    if names_a_code(profile) and (not profile.is_mostly_rare or 0 < high < 20 * low):
        return "it holds numbers, and is named as a code"

    least, most = str(int(numbers[0])), str(int(numbers[-1]))
    is_time = (numbers[0] >= 1800 and numbers[-1] <= 2100) or (len(most) in (10, 13, 16) and most[0] == "1")
    is_round = np.isin(parsed % 10, (0, 5, 9)) if is_whole else np.isin(cents.round(), (0, 50, 95, 99))
    # A few favourite codes may be round by chance.
    is_rounded = 2 * held[is_round].sum() > held.sum() and is_round[np.argsort(-held, kind="stable")[:10]].mean() >= 0.7
    if numbers[0] < 0 or np.median(numbers) < 100 or is_time or is_rounded:
        return None
    # A measure is ragged too if it repeats in the rows of people who were not found, so the name may tip the case.
    if _MEASURE_NAME.search(profile.words) or not profile.common.any():
        return None
    # Nine amounts in ten use their second decimal. A code's subdivisions seldom reach it.
    has_cents = np.mean(cents.round() % 10 > 0) > 0.75
    if is_whole and len(least) == len(most):
        sign = "its whole numbers have one width"
    elif not has_cents and _are_strewn(numbers, rows):
        sign = "its numbers are strewn over their range"
    elif not is_whole and isinstance(scale, NumberText) and _are_respelt(scale, profile.values[read & profile.common]):
        sign = "its numbers have zeros that matter"
    else:
        return None
    return f"{sign}, and recur while their neighbours do not" if _is_ragged(numbers.astype(np.int64), rows) else None


def _are_strewn(numbers: np.ndarray, rows: np.ndarray) -> bool:
    """Whether they lie evenly from zero up, with a few favourites. A measure crowds round its middle or its least."""
    unevenness = np.abs(numbers / numbers[-1] - np.linspace(0, 1, len(numbers))).max()
    has_favourites = rows.argmax() > 0 and np.sort(rows)[-3:].mean() >= max(5 * np.median(rows), rows.sum() / 40)
    return bool(len(numbers) >= 20 and unevenness < 0.25 and has_favourites)


def _are_respelt(scale: NumberText, texts: pd.Series) -> bool:
    """Whether any would be written back as other text, as "250.00" beside "401.9" would."""
    return bool((scale.format(scale.parse(texts)) != texts.str.strip()).any())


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
    return len(profile.values) <= FEW_VALUES and _are_respelt(scale, texts)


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
