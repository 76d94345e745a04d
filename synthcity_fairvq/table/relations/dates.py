"""The search for what dates say of other columns: their parts, ages, gaps, and days that a month must have."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from synthcity_fairvq.table.relations import calendar
from synthcity_fairvq.table.relations.expressions import (
    Expression,
    combined,
    evaluate,
    number,
    on_clock,
    quantity,
    step_of,
)
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import FEW_VALUES, MOST_CODES
from synthcity_fairvq.table.types import DAY

MOST_DATES = 40
LEAST_AGREEMENT = 0.9
"""Cohen's kappa between a column and the part of a date that it spells out."""

NARROWER = 0.7
"""A gap is modelled in place of a date if it has at most this share of the date's spread."""

YEAR = 365.2425
PARTS = ("year", "month", "weekday", "hour", "day")


def date_columns(source: Source) -> list[int]:
    return [j for j in source.numbers if source.fields[j].role == "date"][:MOST_DATES]


def whole_numbers(source: Source, low: float, high: float) -> dict[int, Expression]:
    """The columns of whole numbers within these limits, even those with so few that they are labels."""
    found = {}
    for j in source.varying:
        field = source.fields[j]
        if field.role != "date" and step_of(field) == 1 and (own := quantity(j, field)):
            ends = evaluate(own, {j: np.array([field.low, field.high])})
            if low <= ends[0] < ends[1] <= high and not (ends % 1).any():
                found[j] = own
    return found


def _agreement(source: Source, formula: Formula) -> float:
    left, right = (evaluate(side, source.sampled_raw) for side in (formula.left, formula.right))
    both = ~np.isnan(left + right)
    left, right = left[both], right[both]
    by_chance = (left != np.roll(right, 1)).sum()
    return 1 - (left != right).sum() / by_chance if by_chance >= 20 else 0.0


def _first_good(source: Source, candidates: Iterable[Formula]) -> list[Formula]:
    agreement, best = max(((_agreement(source, f), f) for f in candidates), key=lambda pair: pair[0], default=(0, None))
    return [best.measured(source.raw, source.people)] if best and agreement >= LEAST_AGREEMENT else []


def find_parts(source: Source) -> list[Formula]:
    """Columns that follow from one part of a date, in any spelling: its weekday, its quarter, the shift of its hour."""
    # The table of such a lookup would list the real days of the people whose dates were mixed.
    dates = [j for j in date_columns(source) if source.states[j].max() >= FEW_VALUES and not source.columns[j].is_mixed]
    parts = [(name, on_clock(j, source.fields[j])) for j in dates for name in PARTS]
    keys = {part: evaluate(part, source.sampled_raw) for part in parts}
    found = []
    for j in source.varying:
        if keys and source.fields[j].role != "date" and 0 < source.states[j].max() < MOST_CODES:
            found += _first_good(source, (f for part, own in keys.items() for f in _spellings(source, j, part, own)))
    return found


def _spellings(source: Source, j: int, part: Expression, keys: np.ndarray) -> Iterator[Formula]:
    cells, field = source.sampled_raw[j], source.fields[j]
    rows = np.flatnonzero(~np.isnan(keys + cells) & (cells >= field.low) & (cells <= field.high))
    for sign in (1, -1) if field.scale is not None and len(rows) else ():
        offset = float(np.median((cells - sign * keys)[rows]))
        if np.mean((cells == offset + sign * keys)[rows]) >= LEAST_AGREEMENT:
            terms = [(sign > 0, part), *[(offset > 0, number(abs(offset)))] * bool(offset)]
            yield Formula.between(("column", j), "==", combined(terms, "+", "-", 0.0))
            return
    ordered = rows[np.argsort(keys[rows], kind="stable")]
    same_key, same_cell = np.diff(keys[ordered]) == 0, np.diff(cells[ordered]) == 0
    if 4.0 * (same_key & ~same_cell).sum() * len(rows) >= float(same_key.sum()) * (np.diff(cells[rows]) != 0).sum():
        return
    people = pd.Series(source.people.of_row[source.sample[rows]]).groupby([keys[rows], cells[rows]]).nunique()
    pairs = people[people >= source.people.min_count].groupby(level=0).idxmax()
    if len(pairs) > 1:
        table = (number(tuple(map(float, side))) for side in zip(*pairs, strict=True))
        yield Formula.between(("column", j), "==", ("lookup", part, *table))


def find_ages(source: Source) -> list[Formula]:
    """Whole years between two dates, or from a date to one day, such as that of the export."""
    dates = {j: on_clock(j, source.fields[j]) for j in date_columns(source)}
    days = {j: evaluate(own, source.sampled_raw) for j, own in dates.items()}
    found = []
    for j in (j for j in whole_numbers(source, 0, 150) if dates and source.fields[j].scale):
        age, rights = source.sampled_raw[j], list[Expression]()
        for start in dates:
            reached = days[start] + YEAR * age  # about when each reached that age
            ends = [dates[end] for end in dates if end != start and _usual(np.abs(days[end] - reached)) < YEAR]
            if _usual(np.abs(reached - _usual(reached))) < YEAR / 2:
                birthdays = calendar.add_months(days[start], 12 * age)
                ends.append(("days", number(_common_day(birthdays[~np.isnan(birthdays)]) * DAY)))
            for end in ends:
                rights += [("years", dates[start], end), ("-", ("year", end), ("year", dates[start]))]
        found += _first_good(source, (Formula.between(("column", j), "==", right) for right in rights))
    return found


def _usual(numbers: np.ndarray) -> float:
    return float(np.median(filled)) if len(filled := numbers[~np.isnan(numbers)]) else np.nan


def _common_day(birthdays: np.ndarray) -> float:
    """The day on which the most of these were the latest birthday."""
    days = np.round(np.median(birthdays)) + np.arange(-30, 400)
    since = np.sort(calendar.date(birthdays))
    until = np.sort(calendar.add_months(since, np.array(12)))
    held = np.searchsorted(since, days, side="right") - np.searchsorted(until, days, side="right")
    return float(np.round(np.median(days[held == held.max()])))


def find_month_lengths(source: Source) -> list[Formula]:
    """A day of the month, beside its month and perhaps its year, in a table that has no 31 April."""
    months, years, found = whole_numbers(source, 1, 12), whole_numbers(source, 1800, 2200), []
    for day in (j for j in whole_numbers(source, 1, 31) if source.states[j].max() >= 27 and source.fields[j].scale):
        shuffled = [np.roll(own, 1) if j == day else own for j, own in enumerate(source.sampled_raw)]
        of_years = [*_beside(years, day)[:1], number(2001.0), number(2000.0)]
        for month, year in product(_beside(months, day)[:3], of_years):
            formula = Formula.between(("column", day), "<=", ("month_length", month, year))
            if formula.broken_in(shuffled).any() and not formula.broken_in(source.raw).any():
                found.append(formula)
                break
    return found


def _beside(columns: dict[int, Expression], to: int) -> list[Expression]:
    return [columns[j] for j in sorted(columns, key=lambda j: abs(j - to))]


def _spread(numbers: np.ndarray) -> float:
    return float(np.ptp(np.quantile(numbers, [0.1, 0.9])))


def find_gaps(source: Source, formulas: Sequence[Formula]) -> list[Formula]:
    """Dates, or times, that lie close together: the narrowest gaps that join them, if no formula does."""
    by_unit, joined = defaultdict(list), DisjointSet(source.numbers)
    for j in source.numbers:
        by_unit[getattr(source.fields[j].scale, "unit", "number")].append(j)
    for formula in formulas:
        for a, b in permutations(set(formula.columns) & set(date_columns(source)), 2):
            if formula.columns[0] in (a, b):
                joined.merge(a, b)
    candidates, results = [], {formula.columns[0] for formula in formulas}
    for columns in (columns[:MOST_DATES] for unit, columns in by_unit.items() if unit not in ("number", "duration")):
        for a, b in combinations(columns, 2):
            first, second = source.sampled_plain[a], source.sampled_plain[b]
            both = ~np.isnan(first + second)
            if len(np.unique(source.people.of_row[source.sample[both]])) >= 4 * source.people.min_count:
                gap = (second - first)[both]
                if _spread(gap) < NARROWER * min(_spread(first[both]), _spread(second[both])):
                    start, end = (a, b) if np.median(gap) >= 0 else (b, a)
                    candidates.append((_spread(gap), end in results, start, end))
    return [_gap(source, start, end) for *_, start, end in sorted(candidates) if joined.merge(start, end)]


def is_gap(formula: Formula, source: Source) -> bool:
    """Whether an equation only says that dates are close, which a gap says better."""
    fields = [source.fields[j] for j in formula.columns]
    return {f.role for f in fields} == {"date"} and (formula.share < 0.5 or len(set(map(step_of, fields))) > 1)


def _gap(source: Source, start: int, end: int) -> Formula:
    if step_of(source.fields[end]) < 1 <= step_of(source.fields[start]):
        start, end = end, start  # a moment settles a day, and a day leaves the time open
    left, right = (quantity(j, source.fields[j]) or () for j in (end, start))
    if step_of(source.fields[end]) >= 1 > step_of(source.fields[start]) and source.fields[end].role == "date":
        right = "date", on_clock(start, source.fields[start])
    return Formula.between(left, "==", right).measured(source.raw, source.people)
