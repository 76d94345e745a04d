"""What the trees model: columns, and what arithmetic or the calendar makes of them.

A gap between two dates, the excess of a total over its terms, a weekday and the choice in a one-hot group are each
read from a row and written back to it, as a column is. So one mechanism keeps them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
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

    def result(self, wanted: np.ndarray, columns: Mapping[int, np.ndarray], fields: Sequence[Field]) -> np.ndarray:
        """What the first of `writes` would hold."""
        if self.is_column:
            return wanted
        j = self.writes[0]
        return fields[j].snap(solve(self.expression, j, wanted * (self.unit or 1), columns))

    def write(self, cells: np.ndarray, wanted: np.ndarray, rows: Mask, fixed: Mask, fields: Sequence[Field]) -> Mask:
        """Give `rows` the `wanted` values, in place. Returns those in which a fixed cell or a range forbids it."""
        first = self.writes[0]
        if self.is_column:
            np.copyto(cells[:, first], wanted, where=rows & ~fixed[:, first])
            return rows & fixed[:, first]
        if self.expression[0] == "which":
            for at, j in enumerate(self.writes):
                np.copyto(cells[:, j], wanted == at + 1, where=rows & ~fixed[:, j])
            return rows & (sum(cells[:, j] != (wanted == at + 1) for at, j in enumerate(self.writes)) > 0)
        left = rows & (self.read(cells) != wanted)
        for j in self.writes:
            # Only a given result sends the change to a term: other values have been drawn to suit those.
            some = np.flatnonzero(left & ~fixed[:, j] & (j == first or fixed[:, first]))
            if len(some):
                part = {k: cells[some, k] for k in self.reads}
                solved = solve(self.expression, j, wanted[some] * (self.unit or 1), part)
                fits = fields[j].spans(solved)
                cells[some[fits], j], left[some[fits]] = fields[j].snap(solved[fits]), False
        return left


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
