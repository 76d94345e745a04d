"""What the trees model: columns, and what arithmetic or the calendar makes of them.

A gap between two dates, the excess of a total over its terms, a weekday and the choice in a one-hot group are each
read from a row and written back to it, as a column is. So one mechanism keeps them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
        spared: Cells of the first of `writes` that it does not apply to, such as a placeholder date.
    """

    expression: Expression
    writes: tuple[int, ...]
    unit: float = 0.0
    n_labels: int = 0
    spared: tuple[float, ...] = ()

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
        return np.where(np.isin(cells[:, self.writes[0]], self.spared), np.nan, own) if self.spared else own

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
        for j in self.writes:
            may = ~fixed[rows, j] & (j in yielding or fixed[rows, self.writes[0]])
            if not may.any():
                continue
            before = {k: cells[rows[may], k] for k in needed}
            solved = solve(self.expression, j, wanted[rows[may]] * (self.unit or 1), before)
            after, fits = before | {j: fields[j].snap(solved)}, fields[j].spans(solved)
            for formula in (formula for formula in limits if j in formula.columns):
                fits &= ~formula.fails(formula.excess(after)) | (
                    formula.fails(formula.excess(before)) & (formula.share < 1)
                )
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
            excesses.setdefault(formula.columns[0], _excess(formula, fields))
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


def _excess(formula: Formula, fields: Sequence[Field]) -> Aspect:
    if formula.left[0] == "count":
        return Aspect(("which", *formula.left[1:]), tuple(columns_in(formula.left)), 0.0, len(formula.columns) + 1)
    own = columns_in(formula.left)
    is_plain = len(own) == 1 and formula.left[0] in ("column", "days", "lookup")
    return Aspect(formula.difference, formula.columns, step_of(fields[own[0]]) if is_plain else 0.0)


def _calendar(j: int, field: Field, rows: TrainingRows) -> Iterator[Aspect]:
    cells, period = rows.values[:, j], getattr(field.scale, "period", "none")
    if period or len(np.unique(cells)) <= FEW_VALUES:
        return
    spared = tuple(find_spikes(cells, rows.people, rows.min_count, len(cells)).tolist())
    aspect = Aspect(("weekday", on_clock(j, field)), (j,), 0.0, 7, spared)
    if field.high - field.low > 14 * DAY:
        yield aspect
    if field.high - field.low > 2 * DAY and step_of(field) < 1:
        yield replace(aspect, expression=("time", on_clock(j, field)), unit=step_of(field), n_labels=0)
