"""Formulas: an equation or an inequality between columns, such as a total that is a quantity times a price."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Literal

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure import People
from synthcity_fairvq.table.relations.expressions import (
    Columns,
    Expression,
    columns_in,
    evaluate,
    magnitude,
    operations_in,
    phrase,
    solve,
)
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types import Field

FLOAT_NOISE = 1e-13
MOST_TRIES, MOST_MIRRORED = 40, 4


@stored("Formula")
@dataclass(frozen=True)
class Formula:
    """`left sign right`, in the rows where both sides have a value.

    Attributes:
        columns: Those of both sides, in the order in which they give way. The first is an equation's result.
        slack: How far the sides may differ and be equal, as a rounded result does.
        share: Of the source's rows, those that keep it. Exceptions that too few people have are not counted.
        text: The user's own words, if it was declared.
    """

    left: Expression
    sign: Literal["==", "<=", "<"]
    right: Expression
    columns: tuple[int, ...]
    slack: float = 0.0
    share: float = 1.0
    text: str = ""

    @classmethod
    def between(
        cls, left: Expression, sign: Literal["==", "<=", "<"], right: Expression, slack: float = 0.0
    ) -> Formula:
        return cls(left, sign, right, tuple(dict.fromkeys(columns_in(left) + columns_in(right))), slack)

    @property
    def difference(self) -> Expression:
        return "-", self.left, self.right

    @property
    def is_order(self) -> bool:
        """Whether it only says that one column is not above another."""
        sides = (side[1] if side[0] == "days" else side for side in (self.left, self.right))
        return self.sign != "==" and all(side[0] == "column" for side in sides)

    def excess(self, columns: Columns) -> np.ndarray:
        """`left` less `right`: 0 where they count as equal, and NaN where the formula does not apply."""
        excess = evaluate(self.difference, columns)
        noise = FLOAT_NOISE * magnitude(self.difference, columns)
        return np.where(np.abs(excess) <= self.slack + noise, 0, excess)

    def fails(self, excess: np.ndarray) -> Mask:
        return excess >= 0 if self.sign == "<" else (np.abs(excess) if self.sign == "==" else excess) > 0

    def broken(self, cells: np.ndarray) -> Mask:
        return self.broken_in(cells.T)

    def broken_in(self, columns: Columns) -> Mask:
        return self.fails(self.excess(columns))

    def measured(self, columns: Columns, people: People) -> Formula:
        """This formula with its `share` of the source's `columns`."""
        excess = self.excess(columns)
        broken = self.fails(excess)
        counted = broken.sum() * people.share(np.where(broken, 0, -1), 1)[0]
        return replace(self, share=float(1 - counted / max((~np.isnan(excess)).sum(), 1)))

    def repair(self, cells: np.ndarray, locked: Mask, fields: Sequence[Field], rng: np.random.Generator) -> None:
        if self.sign != "==":
            self._mirror(cells, locked, fields, rng)
            return
        # The first column that can take up the whole difference does. Failing that, they share it.
        for sharing in (False, True):
            self.aim(np.zeros(len(cells)), cells, locked, fields, sharing=sharing)
        if not {"*", "/"}.isdisjoint(operations_in(self.difference)):
            self._search(cells, locked, fields)

    def _search(
        self,
        cells: np.ndarray,
        locked: Mask,
        fields: Sequence[Field],
    ) -> None:
        """A product may not divide evenly. Try the coarsest term's other values, the nearer first, and solve again."""
        rows = np.flatnonzero(self.broken(cells) & ((~locked[:, list(self.columns)]).sum(1) > 1))
        for turn in range(MOST_TRIES):
            if not len(rows):
                break
            part, held = cells[rows], locked[rows]
            tried = np.take(self.columns[::-1], (~held[:, list(self.columns[::-1])]).argmax(1))
            for j in np.unique(tried):
                move = (turn // 2 + 1) * (-1) ** turn * (fields[j].column.step or 1)
                part[tried == j, j], held[tried == j, j] = fields[j].snap(part[tried == j, j] + move), True
            self.aim(np.zeros(len(rows)), part, held, fields)
            mended = ~self.broken(part)
            cells[rows[mended]], rows = part[mended], rows[~mended]

    def aim(
        self, excess: np.ndarray, cells: np.ndarray, locked: Mask, fields: Sequence[Field], *, sharing: bool = False
    ) -> None:
        """Give each row that `excess`, by solving for one column after another."""
        for j in self.columns:
            missed = np.abs(self.excess(cells.T) - excess) > self.slack + FLOAT_NOISE * np.abs(excess)
            if not missed.any():
                break
            rows = np.flatnonzero(missed & ~locked[:, j])
            wanted = solve(self.difference, j, excess[rows], cells[rows].T)
            fits = ~np.isnan(wanted) if sharing else fields[j].spans(wanted)
            cells[rows[fits], j] = fields[j].snap(wanted[fits])

    def _mirror(self, cells: np.ndarray, locked: Mask, fields: Sequence[Field], rng: np.random.Generator) -> None:
        """Mirror a cell in the limit that it crosses, so that none piles up there; failing that, try others."""
        some = self.columns if len(self.columns) <= MOST_MIRRORED else rng.choice(self.columns, MOST_MIRRORED).tolist()
        for j in some:
            if not (broken := self.broken(cells)).any():
                break
            rows, field = np.flatnonzero(broken & ~locked[:, j]), fields[j]
            part = cells[rows]
            limit = solve(self.difference, j, np.zeros(len(rows)), part.T)
            anywhere = rng.uniform(field.low, field.high, len(rows))
            step = field.column.step
            for tried in (2 * limit - part[:, j], limit, limit - step, limit + step, anywhere):
                part[:, j] = field.snap(tried)
                mended = field.spans(tried) & ~self.broken(part) & self.broken(cells[rows])
                cells[rows[mended], j] = part[mended, j]

    def sentence(self, fields: Sequence[Field]) -> str:
        if self.left[0] == "number" and self.sign == "<=" and not self.text:
            text = f"{phrase(self.right, fields)} {'are' if self.right[0] == 'years' else 'is'} at least"
            return f"{text[0].upper()}{text[1:]} {phrase(self.left, fields)}."
        mostly = f", in about {min(self.share, 0.99):.0%} of rows" * (self.share < 1)
        if self.left[0] == "outside":
            return f"{phrase(self.left, fields)}{mostly}."
        dated = all(fields[j].role == "date" for j in columns_in(self.left)) and self.left[0] == "days"
        verb = {
            "==": "follows" if self.right[0] == "lookup" and self.right[1][0] != "column" else "equals",
            "<=": "is never after" if dated else "is never above",
            "<": "is before" if dated else "is below",
        }[self.sign]
        verb = verb.replace("never", "not") if mostly else verb
        text = f"{phrase(self.left, fields)} {verb} {phrase(self.right, fields)}{mostly}."
        return text[0].upper() + text[1:]


def with_results(formulas: Sequence[Formula], fields: Sequence[Field]) -> list[Formula]:
    """Each equation with a result of its own, and after those whose results it reads; then the inequalities.

    A rounded result stays the result. Any other gives way, if it is taken, to the term with the finest grid.
    """
    reads: dict[int, Formula] = {}

    def leads_to(j: int, goal: int) -> bool:
        seen, new = set(), {j}
        while new:
            seen |= new
            new = {term for k in new if k in reads for term in reads[k].columns[1:]} - seen
        return goal in seen

    rest = [formula for formula in formulas if formula.sign != "=="]
    for formula in sorted((f for f in formulas if f.sign == "=="), key=lambda f: (not f.text, -f.share, not f.slack)):
        first, *others = formula.columns
        options = [first, *sorted(others, key=lambda j: coarseness(fields[j]))]
        free = (j for j in options if j not in reads and not any(leads_to(k, j) for k in options if k != j))
        if (result := next(free, None)) is not None:
            reads[result] = replace(formula, columns=(result, *(j for j in options if j != result)))
        elif formula.text:
            rest.append(formula)
    order = TopologicalSorter({j: formula.columns[1:] for j, formula in reads.items()}).static_order()
    return [*(reads[j] for j in order if j in reads), *rest]


def coarseness(field: Field) -> float:
    """A step of the column's grid, as a share of its range."""
    return 1.0 if field.scale is None or field.low == field.high else field.column.step / (field.high - field.low)
