"""Orders: one column is never above another, as a start is never after its end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse.csgraph import connected_components

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.relations.expressions import quantity
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types import Field

FEWEST_CLASHES = 20
"""How many people would break an order if its columns were independent, for it to count as a rule."""

LEAST_CLASH_SHARE = 0.05
"""The same as a share, for plain numbers: two that merely grow together, on different scales, are in no order."""

MOST_EXCEPTIONS = 0.1
"""Of those who would break an order by chance, the share who may really do so in one that nearly holds."""


@stored("Order")
@dataclass(frozen=True)
class Order:
    """Where both are filled, column `upper` is at least `margin` above column `lower`."""

    lower: int
    upper: int
    margin: float

    @property
    def columns(self) -> tuple[int, ...]:
        return self.lower, self.upper

    def broken(self, cells: np.ndarray) -> Mask:
        return cells[:, self.upper] - cells[:, self.lower] < self.margin / 2

    @property
    def formula(self) -> Formula:
        return Formula.between(("column", self.lower), "<" if self.margin else "<=", ("column", self.upper))

    def sentence(self, fields: Sequence[Field]) -> str:
        lower, upper = fields[self.lower], fields[self.upper]
        verbs = ("never after", "before") if lower.role == "date" else ("never above", "below")
        return f"{lower.name!r} is {verbs[self.margin > 0]} {upper.name!r}."


def find_orders(source: Source) -> tuple[list[Order], list[Formula]]:
    """The orders that no others imply, each after those whose upper column is its lower one; and the near ones."""
    by_unit, fields = defaultdict(list), source.fields
    for j in source.numbers:
        by_unit[getattr(fields[j].scale, "unit", None)].append(j)
    orders, near = [], []
    for unit, columns in by_unit.items():
        exact, nearly = _find_below(source, columns, LEAST_CLASH_SHARE if unit == "number" else 0)
        complete = [not fields[j].has_missing for j in columns]
        below = _reduced(exact, complete)
        graph = {at: np.flatnonzero(lower).tolist() for at, lower in enumerate(below.T)}
        for upper in TopologicalSorter(graph).static_order():
            for lower in np.flatnonzero(below[:, upper]):
                a, b = source.columns[columns[lower]], source.columns[columns[upper]]
                margin = 0.0 if (a.raw == b.raw).any() else min(a.field.column.step, b.field.column.step)
                orders.append(Order(columns[lower], columns[upper], margin))
        for pair in np.argwhere(_reduced(nearly, complete) & ~exact):
            left, right = (quantity(columns[at], fields[columns[at]]) or () for at in pair)
            near.append(Formula.between(left, "<=", right).measured(source.raw, source.people))
    return orders, near


def _reduced(below: Mask, complete: list[bool]) -> Mask:
    """Without copies, which are each below the other, and without what follows through a `complete` column."""
    cycle = connected_components(below, connection="strong")[1]
    below = below & (cycle[:, None] != cycle)
    return below & (below[:, complete].astype(np.float32) @ below[complete].astype(np.float32) == 0)


def _find_below(source: Source, columns: list[int], least_share: float) -> tuple[Mask, Mask]:
    """(columns, columns) twice: whether the first is never above the second, and whether it seldom is."""
    sample, raw = source.sampled(columns), [source.raw[j] for j in columns]
    lows, (exact, nearly) = np.fmin.reduce(sample), np.zeros((2, len(columns), len(columns)), dtype=bool)
    for at, own in enumerate(sample.T):
        left = np.flatnonzero((lows < np.fmax.reduce(own)) & (np.arange(len(columns)) != at))
        for size in (32, 256):
            left = left[(own[:size, None] > sample[:size, left]).sum(0) <= 3 + size * MOST_EXCEPTIONS / 2]
        others = sample[~np.isnan(own)][:, left] if len(left) else np.zeros((0, 0))
        both = ~np.isnan(others)
        # The sample is in random order, so its neighbouring rows are independent.
        mine = np.where(both, own[~np.isnan(own)][: len(both), None], np.nan)
        share = (mine > np.roll(others, 1, axis=0)).sum(0) / (both & np.roll(both, 1, axis=0)).sum(0).clip(min=1)
        clashes = share * both.sum(0) / len(own) * source.people.count
        is_seldom = (mine > others).sum(0) <= MOST_EXCEPTIONS * share * both.sum(0)
        for other in left[(share >= least_share) & (clashes >= FEWEST_CLASHES) & is_seldom]:
            exact[at, other], nearly[at, other] = not (raw[at] > raw[other]).any(), True
    return exact, nearly


def repair_orders(
    orders: Sequence[Order], cells: np.ndarray, locked: Mask, fields: Sequence[Field], rng: np.random.Generator
) -> None:
    """Swap pairs that are the wrong way round, which keeps their values in use, and then move what is still wrong."""
    for order in orders:
        a, b = cells[:, order.lower], cells[:, order.upper]
        inside = (b >= fields[order.lower].low) & (a <= fields[order.upper].high)
        rows = (a > b) & inside & ~locked[:, order.lower] & ~locked[:, order.upper]
        a[rows], b[rows] = fields[order.lower].snap(b[rows]), fields[order.upper].snap(a[rows])

    # How high each cell may be and still leave room for all those above it. NaN, for a missing value, sets no limit.
    columns = dict.fromkeys([order.upper for order in orders])
    columns = {order.lower: None for order in orders if order.lower not in columns} | columns
    ceilings = {j: np.where(locked[:, j] | np.isnan(cells[:, j]), cells[:, j], fields[j].high) for j in columns}
    for order in reversed(orders):
        room = ceilings[order.upper] - order.margin
        np.copyto(ceilings[order.lower], room, where=(room < ceilings[order.lower]) & ~locked[:, order.lower])
    for j in columns:
        floor = np.full(len(cells), fields[j].low)
        for order in orders:
            if order.upper == j:
                floor = np.fmax(floor, cells[:, order.lower] + order.margin)
        _move_between(cells[:, j], ~locked[:, j], floor, ceilings[j], fields[j], rng)


def _move_between(
    cells: np.ndarray, free: Mask, floor: np.ndarray, ceiling: np.ndarray, field: Field, rng: np.random.Generator
) -> None:
    """Mirror cells in the limit that they cross, so that none piles up on it; failing that, draw between the limits."""
    slack = field.column.step * 1e-4
    rows = np.flatnonzero(free & (floor <= ceiling + slack) & ((cells < floor - slack) | (cells > ceiling + slack)))
    low, high = floor[rows], ceiling[rows]
    mirrored = 2 * cells[rows].clip(low, high) - cells[rows]
    moved = field.snap(mirrored)
    fits = (np.minimum(mirrored, moved) >= low - slack) & (np.maximum(mirrored, moved) <= high + slack)
    cells[rows] = np.where(fits, moved, field.snap(low + rng.random(len(rows)) * (high - low)))
