"""The exact relations between a table's columns, and how generated rows are made to keep them.

Rules number columns by their place in the source, and work on arrays that have a column for each.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure import FittedColumn
from synthcity_fairvq.table.relations.clusters import Cluster
from synthcity_fairvq.table.relations.expressions import solve
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.links import Link
from synthcity_fairvq.table.relations.orders import Order, repair_orders
from synthcity_fairvq.table.rows import FEW_VALUES, Known, Mask, to_grid
from synthcity_fairvq.table.types import DAY, Field

Rule: TypeAlias = Link | Formula | Order

MOST_ROUNDS, MOST_FRUITLESS = 40, 8


def _broken(rules: Sequence[Rule], cells: np.ndarray) -> Mask:
    broken = np.zeros(len(cells), dtype=bool)
    for rule in rules:
        broken |= rule.broken(cells)
    return broken


def _contradicts(rule: Rule, known: Known) -> Mask:
    return known.fixed[:, list(rule.columns)].all(1) & rule.broken(known.values)


def _on_own_weekday(coded: np.ndarray, raw: np.ndarray, field: Field) -> np.ndarray:
    """Top-coded dates, whole weeks from the real ones where there is room, so that none lands on a day off."""
    week = 7 * DAY
    moved = raw + week * np.where(coded > raw, np.ceil((coded - raw) / week), np.floor((coded - raw) / week))
    return np.where((field.snap(moved) == moved) & (field.high - field.low > 8 * week), moved, coded)


@stored("Rules")
@dataclass(frozen=True)
class Rules:
    """A table's rules.

    Attributes:
        derived: Functional dependencies whose follower is left out of the model and computed last.
        clusters, formulas, orders: Rules among modelled columns.
        near: Formulas with exceptions, and gaps between dates. The trees keep these at their real rates.
        keep: Columns to change only if nothing else will do, the first last of all.
        determinants: For each of `keep`, the columns that decide its value.
    """

    derived: tuple[Link, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    formulas: tuple[Formula, ...] = ()
    orders: tuple[Order, ...] = ()
    near: tuple[Formula, ...] = ()
    keep: tuple[int, ...] = ()
    determinants: dict[int, tuple[int, ...]] = field(default_factory=dict)

    @cached_property
    def enforced(self) -> tuple[Rule, ...]:
        return (*(link for cluster in self.clusters for link in cluster.links), *self.formulas, *self.orders)

    @cached_property
    def parents(self) -> dict[int, int]:
        """Each derived column's parent."""
        return {link.follower.column: link.leader.column for link in self.derived}

    def followers(self, changed: Collection[int], fixed: Collection[int]) -> list[int]:
        """The columns that must change too, for the equations that most rows keep to hold. None is one of `fixed`."""
        equations = [rule for rule in (*self.formulas, *self.near) if rule.sign == "==" and rule.share > 0.5]
        found, settled = list[int](), {*changed, *fixed}
        while rule := next((each for each in equations if not {*changed, *found}.isdisjoint(each.columns)), None):
            equations.remove(rule)
            # A result that changes already takes up the change of its terms.
            moving = [j for j in rule.columns if j in changed or j in found]
            if len(moving) == 1 or rule.columns[0] not in moving:
                found += [j for j in rule.columns if j not in settled][:1]
            settled.update(found)
        return found

    def derive(self, cells: np.ndarray) -> None:
        for link in self.derived:
            link.derive(cells)

    def fit_in(self, cells: np.ndarray, fitted: Sequence[FittedColumn], rng: np.random.Generator) -> None:
        """Make the cells that stand in for suppressed ones suit their rows, changing real ones only if need be."""
        fields, real = [each.field for each in fitted], ~np.array([each.suppressed for each in fitted]).T
        for j, each in enumerate(fitted):
            if each.field.role == "date" and not each.is_mixed:
                cells[~real[:, j], j] = _on_own_weekday(cells[~real[:, j], j], each.raw[~real[:, j]], each.field)
        mixed = np.array([each.is_mixed for each in fitted])
        # Worked out from the rest of its row, a mixed cell would be the real one again.
        held = mixed.copy()
        held[[f.columns[0] for f in (*self.formulas, *self.near) if mixed[list(f.columns)].all()]] = False
        held = np.broadcast_to(held, real.shape)
        # A start that was top-coded takes its end along, or the row would pass for an exception.
        moved = ~real | mixed
        for formula in (formula for formula in self.near if formula.sign == "==" and not held[0, formula.columns[0]]):
            rows = np.flatnonzero(moved[:, list(formula.columns)].any(1))
            part, excess = cells[rows], formula.excess([each.raw[rows] for each in fitted])
            formula.aim(excess, part, held[rows], fields)
            moved[rows, formula.columns[0]], cells[rows] = True, part
        self.fix_parents(Known(cells, real.copy()), rng)
        # A result that was top-coded must not give a price list a new price, or move a date to a day off.
        listed = np.zeros(len(fields), dtype=bool)
        for j in {j for formula in self.formulas if not formula.text for j in formula.columns[1:]}:
            listed[j] = fields[j].role == "date" or len(np.unique(cells[:, j])) <= FEW_VALUES
        for fixed in (real | listed | held, listed | held):
            self.enforce(cells, fixed, fields, rng)
        binding = replace(self, formulas=tuple(formula for formula in self.formulas if formula.text))
        binding.enforce(cells, held, fields, rng)

    def fix_parents(self, known: Known, rng: np.random.Generator) -> list[tuple[Rule, int]]:
        """Fix the parent of each fixed derived cell. Returns the rules that fixed cells break, with their rows."""
        rules = (*self.derived, *self.enforced)
        for parent in dict.fromkeys(self.parents.values()):
            links = [link for link in self.derived if link.leader.column == parent]
            rows = np.flatnonzero(
                known.fixed[:, [link.follower.column for link in links]].any(1) & ~known.fixed[:, parent]
            )
            # Draw from one child at a time, until the parent suits all that is fixed or the draws stop helping.
            turn = fruitless = 0
            while len(rows) and fruitless < MOST_ROUNDS + len(links):
                link, part = links[turn % len(links)], known[rows]
                wanted = link.follower.of(part.values)
                drawn = part.fixed[:, link.follower.column] & link.leader.has(wanted)
                part.values[drawn, parent], part.fixed[drawn, parent] = link.leader.draw(wanted[drawn], rng), True
                known.values[rows, parent], known.fixed[rows, parent] = part.values[:, parent], part.fixed[:, parent]
                done = drawn & ~np.any([_contradicts(rule, part) for rule in rules if parent in rule.columns], axis=0)
                rows, turn, fruitless = rows[~done], turn + 1, 0 if done.any() else fruitless + 1
        return [(rule, count) for rule in rules if (count := int(_contradicts(rule, known).sum()))]

    def fix_solved(self, known: Known, fields: Sequence[Field], wanted: Container[int]) -> None:
        """Fix each cell that an equation works out from fixed ones. Like those, it may lie past its column's range.

        Args:
            wanted: Columns that are to have a value, even if they have missing ones in the source.
        """
        equations = [rule for rule in self.formulas if rule.sign == "=="]
        for rule in (*equations, *reversed(equations), *equations):
            is_last = (~known.fixed[:, list(rule.columns)]).sum(1) == 1
            for j in rule.columns:
                if fields[j].scale is None or (fields[j].has_missing and j not in wanted):
                    continue
                rows = np.flatnonzero(is_last & ~known.fixed[:, j])
                part = known.values[rows]
                solved = solve(rule.difference, j, np.zeros(len(rows)), part.T)
                part[:, j] = to_grid(solved, fields[j].column.step)
                fits = (rule.excess(part.T) == 0) & ((solved >= 0) | (fields[j].low < 0))
                known.values[rows[fits], j], known.fixed[rows[fits], j] = part[fits, j], True

    def enforce(self, cells: np.ndarray, fixed: Mask, fields: Sequence[Field], rng: np.random.Generator) -> None:
        """Repair `cells` in place. A rule stays broken only where `fixed` cells leave no way to keep it."""
        keep = [j for j in self.keep if any(j in rule.columns for rule in self.enforced)]
        rows = np.flatnonzero(_broken(self.enforced, cells))
        for n_kept in range(len(keep), -1, -1):
            idle, fewest, fruitless = 0, len(rows) + 1, 0
            for turn in range(MOST_ROUNDS):
                fruitless, fewest = fruitless + 1 if len(rows) >= fewest else 0, min(fewest, len(rows))
                if not len(rows) or idle == 2 or fruitless == MOST_FRUITLESS:
                    break
                part, locked = np.asfortranarray(cells[rows]), fixed[rows]
                locked[:, keep[:n_kept]] = True
                self._repair(part, locked, fields, rng, orders_first=turn % 2 == 1)
                idle = idle + 1 if np.array_equal(part, cells[rows], equal_nan=True) else 0
                cells[rows] = part
                rows = rows[_broken(self.enforced, part)]

    def _repair(
        self, cells: np.ndarray, locked: Mask, fields: Sequence[Field], rng: np.random.Generator, *, orders_first: bool
    ) -> None:
        """One round. Rules that share a column take turns to win, or they could undo each other for ever."""
        equations = [rule for rule in self.formulas if rule.sign == "=="]
        inequalities = [rule for rule in self.formulas if rule.sign != "=="]
        if orders_first:
            before = cells.copy()
            repair_orders(self.orders, cells, locked, fields, rng)
            for rule in inequalities:
                rule.repair(cells, locked, fields, rng)
            locked |= (cells != before) & ~np.isnan(before)
        for cluster in self.clusters:
            cluster.repair(cells, locked, rng)
        if orders_first:
            locked |= (cells != before) & ~np.isnan(before)
        # A result that must stay passes its change back to its terms, and those to theirs.
        results = {rule.columns[0] for rule in equations}
        for rule in reversed(equations[1:]):
            if (stays := locked[:, [rule.columns[0]]]).any():
                rule.repair(cells, locked | ~stays, fields, rng)
                locked[:, [j for j in rule.columns if j in results]] |= stays & ~rule.broken(cells)[:, None]
        for rule in equations if orders_first else self.formulas:
            rule.repair(cells, locked, fields, rng)
        if not orders_first:
            locked[:, self._tied] = True
            repair_orders(self.orders, cells, locked, fields, rng)

    @cached_property
    def _tied(self) -> list[int]:
        """The columns whose values, and not just their missing values, a link or an equation depends on."""
        sides = (side for cluster in self.clusters for side in cluster.sides)
        linked = [side.column for side in sides if len(set(side.groups[:-1])) > 1]
        return linked + [j for rule in self.formulas if rule.sign == "==" for j in rule.columns]
