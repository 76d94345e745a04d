"""What the trees model: columns, and what arithmetic or the calendar makes of them.

A gap between two dates, the excess of a total over its terms, a weekday and the choice in a one-hot group are each
read from a row and written back to it, as a column is. So one mechanism keeps them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import (
    DAY,
    FEW_VALUES,
    Expression,
    Field,
    Formula,
    Indices,
    Mask,
    Table,
    TrainingRows,
    columns_in,
    evaluate,
    find_spikes,
    on_clock,
    solve,
    step_of,
)


@stored("Aspect")
@dataclass(frozen=True)
class Aspect:
    """A value of each row. Unless it is a plain column, NaN means that the row has none, and is left alone.

    Attributes:
        writes: The columns that can give it another value, the usual one first. None for a derived column.
        unit: It is counted in whole multiples of this, unless that is 0.
        n_labels: How many labels it has, if it is no number.
        placeholders: By column, cells that it does not apply to, such as 31 December 2099 or a refund's total of 0.
        floor: The least value of a formula's result, if it is a spike.
        is_exact: Whether it is the excess over a rule, and so 0.
    """

    expression: Expression
    writes: tuple[int, ...]
    unit: float = 0.0
    n_labels: int = 0
    placeholders: dict[int, np.ndarray] = field(default_factory=dict)
    floor: float = np.nan
    is_exact: bool = False

    @cached_property
    def reads(self) -> list[int]:
        return list(dict.fromkeys(columns_in(self.expression)))

    @property
    def is_column(self) -> bool:
        return bool(self.expression[0] == "column")

    @property
    def is_excess(self) -> bool:
        return bool(self.expression[0] in ("-", "which"))

    def read(self, cells: np.ndarray) -> np.ndarray:
        own = np.array(evaluate(self.expression, cells.T))
        if self.unit:  # a half is a result that was rounded the other way, and no excess
            own = np.where(np.abs(own) <= 0.500001 * self.unit, 0 * own, np.round(own / self.unit)) + 0.0
        for j, values in self.placeholders.items():
            own[np.isin(cells[:, j], values)] = np.nan
        return own

    def write(
        self,
        wanted: np.ndarray,
        rows: Indices,
        cells: np.ndarray,
        fixed: Mask,
        fields: Sequence[Field],
        yielding: Sequence[int],
        limits: Sequence[Formula],
    ) -> Indices:
        """Give `rows` their `wanted` values. Returns those in which a given cell, a range or a limit forbids it.

        Args:
            yielding: Those of `writes` that may always change. The others do so only to suit a given cell.
        """
        if self.is_column:
            cells[rows, self.writes[0]] = wanted[rows]
            return rows[:0]
        if self.expression[0] == "which":
            flags, places = wanted[rows, None] == 1 + np.arange(len(self.writes)), np.ix_(rows, np.array(self.writes))
            fits = (~fixed[places] | (cells[places] == flags)).all(1)
            cells[places] = np.where(fits[:, None], flags, cells[places])
            return rows[~fits]
        rows = rows[self.read(cells)[rows] != wanted[rows]]
        needed = set(self.reads).union(*(formula.columns for formula in limits))
        first = self.writes[0]
        # A result that was drawn at its floor, as a loan that is paid off is, is changed last of all.
        at_floor = cells[:, first] == self.floor
        for turn, j in enumerate((*self.writes, *[first] * (not np.isnan(self.floor)))):
            may = ~fixed[rows, j] & (j in yielding or fixed[rows, first]) & (turn > 0 or ~at_floor[rows])
            if not may.any():
                continue
            before = {k: cells[rows[may], k] for k in needed}
            solved = solve(self.expression, j, wanted[rows[may]] * (self.unit or 1), before)
            after, fits = before | {j: fields[j].snap(solved)}, fields[j].spans(solved)
            for formula in (formula for formula in limits if j in formula.columns):
                is_exception = formula.broken_in(before) & (formula.share < 1)
                fits &= ~formula.broken_in(after) | is_exception
            cells[rows[may][fits], j] = after[j][fits]
            rows = np.delete(rows, np.flatnonzero(may)[fits])
        return rows


def find_aspects(table: Table, rows: TrainingRows, *, calendars: bool) -> list[Aspect]:
    """Every column that varies, then the equations' excesses, then the calendars. `rows` have a cell for each field."""
    fields, rules = table.fields, table.relations
    varying = [j for j in (*table.modelled, *rules.parents) if fields[j].low < fields[j].high or fields[j].has_missing]
    aspects = [Aspect(("column", j), (j,) * (j not in rules.parents), 0.0, _n_labels(fields[j])) for j in varying]
    excesses: dict[int, Aspect] = {}
    for formula in (*rules.formulas, *rules.near):
        if (formula.sign == "==" or formula.left[0] == "count") and formula.columns[0] in varying:
            excesses.setdefault(formula.columns[0], _excess(formula, fields, rows))
    aspects += excesses.values()
    exact = {formula.columns[0] for formula in rules.formulas if formula.sign == "=="}
    for j in varying if calendars else ():
        if fields[j].role == "date" and j not in exact and j not in rules.parents:
            gaps = np.abs(excesses[j].read(rows.values)) * excesses[j].unit if j in excesses else np.ones(1)
            # A date that is mostly within a day of another has that one's calendar.
            aspects += _calendar(j, fields[j], rows) if 2 * (gaps >= 1).sum() > (gaps >= 0).sum() else ()
    return aspects


def _n_labels(field: Field) -> int:
    return 0 if field.scale is not None else max(len(field.labels), 1)


def _excess(formula: Formula, fields: Sequence[Field], rows: TrainingRows) -> Aspect:
    if formula.left[0] == "count":
        return Aspect(("which", *formula.left[1:]), tuple(columns_in(formula.left)), 0.0, len(formula.columns) + 1)
    own = columns_in(formula.left)
    is_plain = len(own) == 1 and formula.left[0] in ("column", "days", "lookup")
    unit = step_of(fields[own[0]]) if is_plain else 0.0
    spikes, low = {j: _spikes(j, rows) for j in formula.columns}, fields[formula.columns[0]].low
    aspect = Aspect(
        formula.difference, formula.columns, unit, floor=low if low in spikes[formula.columns[0]] else np.nan
    )
    if formula.share == 1:  # with no slack, even a part of the result's step is too much
        return replace(aspect, unit=unit if formula.slack else 1e-4 * unit or 1e-9, is_exact=True)
    excess = aspect.read(rows.values)
    plain = replace(aspect, placeholders=spikes).read(rows.values)
    if np.isnan(plain).all():
        return aspect
    distance = np.abs(excess - np.nanmedian(plain))
    is_far = distance > np.quantile(distance[~np.isnan(plain)], 0.9 if formula.share < 0.5 else 0.5)

    def is_placeholder(j: int, value: float) -> bool:
        own = (rows.values[:, j] == value) & ~np.isnan(excess)
        return bool(2 * is_far[own].sum() > own.sum())

    return replace(
        aspect, placeholders={j: own[[is_placeholder(j, v) for v in own]] for j, own in spikes.items() if len(own)}
    )


def _spikes(j: int, rows: TrainingRows) -> np.ndarray:
    """The values that stand out in a column of many."""
    cells = rows.values[:, j]
    if len(np.unique(cells)) <= FEW_VALUES or rows.columns[j].is_category:
        return np.zeros(0)
    return find_spikes(cells, rows.people, rows.min_count)


def _calendar(j: int, field: Field, rows: TrainingRows) -> Iterator[Aspect]:
    cells, period = rows.values[:, j], getattr(field.scale, "period", "none")
    if period or len(np.unique(cells)) <= FEW_VALUES:
        return
    aspect = Aspect(("weekday", on_clock(j, field)), (j,), 0.0, 7, {j: _spikes(j, rows)})
    if field.high - field.low > 14 * DAY:
        yield aspect
    if field.high - field.low > 2 * DAY and step_of(field) < 1:
        yield replace(aspect, expression=("time", on_clock(j, field)), unit=step_of(field), n_labels=0)
