"""From real rows to a chain: its variables, and the steps that keep each."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from synthcity_fairvq.common import stop_if_abandoned
from synthcity_fairvq.neural import KNOTS, Coder, fit_number
from synthcity_fairvq.table import Formula, Indices, Mask, People, Table, TrainingRows, stepwise, top_code
from synthcity_fairvq.trees.aspects import Aspect, find_aspects
from synthcity_fairvq.trees.cells import cell_counts
from synthcity_fairvq.trees.chain import Chain
from synthcity_fairvq.trees.distributions import Residuals, Shares, centred_within
from synthcity_fairvq.trees.draft import Draft, observe
from synthcity_fairvq.trees.growing import MOST_TERMS, SIGNIFICANT, Evidence, lookup, surprise
from synthcity_fairvq.trees.order import chain_order
from synthcity_fairvq.trees.partitions import Feature, Lookup, Tree
from synthcity_fairvq.trees.steps import Step
from synthcity_fairvq.trees.variables import FINE_BINS, MANY_LABELS, Reading, Variable

MOST_ROWS, MOST_CELLS = 10_000, 500_000
"""Trees are grown on no more of the table than this. Their leaves are then filled from all of it."""

MOST_COLUMNS = 300
"""Relations are sought within blocks of this many columns, as the cost grows with the square of their number."""

MOST_PAIRS = 4
"""The parents that a label gets a spare step for."""

CODE_PEOPLE = 300
"""As `ample` in `find_spikes`: rarer numbers are smooth."""


def fit_chain(
    table: Table,
    rows: TrainingRows,
    first: Sequence[int],
    rng: np.random.Generator,
    *,
    calendars: bool = True,
    deadline: float | None = None,
) -> Chain:
    """The real distributions. `Chain.calibrated` then sets a generator's beside them.

    Args:
        first: Columns of `rows` to begin with. The earlier a column is, the less it is changed.
        calendars: Whether to model weekdays and times of day.
        deadline: A `time.monotonic()`, after which the variables that are left get no step.
    """
    cells = table.widen(rows.values)
    table.relations.derive(cells)
    rows = replace(rows, values=cells, columns=tuple(field.column for field in table.fields))
    fitter = _Fitter(table, rows, find_aspects(table, rows, calendars=calendars), rng)
    steps = []
    for step in fitter.steps([table.modelled[j] for j in first]):
        stop_if_abandoned()
        steps.append(step)
        if deadline is not None and time.monotonic() > deadline:
            break
    return Chain(fitter.variables, tuple(steps))


class _Fitter:
    """`rows` have a cell for each field."""

    def __init__(self, table: Table, rows: TrainingRows, aspects: list[Aspect], rng: np.random.Generator) -> None:
        self.table, self.rows, self.rng = table, rows, rng
        found = [(aspect, own) for aspect in aspects if (own := self._real(aspect)) is not None]
        self.own = [own for _, own in found]
        self.variables = tuple(Variable.fit(a, own, self._grid(a), rows.people, rows.min_count) for a, own in found)
        self.draft = Draft(Reading(self.variables, rows.values), np.zeros(rows.values.shape, bool), table.fields, rng)
        self.weights = 1 / np.bincount(rows.people)[rows.people]
        self.by_column: dict[int, list[int]] = {}
        for v, (aspect, _) in enumerate(found):
            owner = aspect.writes[0] if aspect.writes else table.relations.parents[aspect.reads[0]]
            self.by_column.setdefault(owner, []).append(v)
        rules = table.relations
        inequalities = (f for f in (*rules.formulas, *rules.near) if f.sign != "==" and f.left[0] != "count")
        self.limits: list[Formula] = [*inequalities, *(order.formula for order in rules.orders)]
        self.done: set[int] = set(range(len(table.fields))) - set(self.by_column)
        self.smooth: list[int] = []
        self.shaped: set[int] = set()

    def _real(self, aspect: Aspect) -> np.ndarray | None:
        """Its values in the source. A gap or an excess has extremes of its own, which are suppressed as a column's."""
        own, people = aspect.read(self.rows.values), People(self.rows.people, self.rows.min_count)
        if aspect.is_column:
            return own
        if aspect.is_exact:  # though a suppressed cell may have left a row off
            return 0 * own if not np.isnan(own).all() else None
        if aspect.n_labels:
            is_shared = people.share(np.nan_to_num(own, nan=-1).astype(np.int64), aspect.n_labels)
            own = np.where(np.isin(own, np.flatnonzero(is_shared)), own, np.nan)
        elif not np.isnan(own).all():
            own = top_code(own, people, self._grid(aspect), lambda numbers: numbers)
        return own if people.share(np.where(np.isnan(own), -1, 0), 1)[0] else None

    def _grid(self, aspect: Aspect) -> float:
        return self.table.fields[aspect.reads[0]].column.step if aspect.is_column else float(bool(aspect.unit))

    def steps(self, first: Sequence[int]) -> Iterator[Step]:
        columns = list(self.by_column)
        size = min(MOST_ROWS, max(MOST_CELLS // min(len(columns) + 1, MOST_COLUMNS), 2_000))
        some = np.sort(self.rng.permutation(len(self.weights))[:size])
        sample = Reading(self.variables, np.asfortranarray(self.rows.values[some]))
        for start in range(0, len(columns), MOST_COLUMNS):
            own = {j: self.by_column[j] for j in columns[start : start + MOST_COLUMNS]}
            block = [v for variables in own.values() for v in variables]
            evidence, earlier = Evidence(sample, block, self.rows.people[some], self.rows.min_count), list[int]()
            for v in chain_order(evidence, own, first):
                if self.variables[v].aspect.writes:
                    yield from self._steps(v, earlier, evidence, some)
                earlier.append(v)

    def _steps(self, v: int, earlier: list[int], evidence: Evidence, some: Indices) -> Iterator[Step]:
        """A variable's step, and spare ones for its closest parents, in case its tree stood one in for another."""
        aspect, own = self.variables[v].aspect, self.own[v]
        applies, result = aspect.is_column | ~np.isnan(own), aspect.writes[0]
        rewriters = [k for k in self.by_column[result] if self.variables[k].aspect.is_excess]
        if aspect.is_excess:  # what is about to be written over tells nothing
            rewritten = set(aspect.writes if aspect.n_labels else aspect.writes[:1])
            earlier = [k for k in earlier if rewritten.isdisjoint(self.variables[k].aspect.reads)]
        elif rewriters and not aspect.is_column:
            earlier = []  # the gap has all but settled this date's calendar, and only its shares are left to mend
        coder, related = self._coder(aspect, own, applies), evidence.related(v, earlier)
        lines, others = evidence.features(v, earlier) if coder.size > 1 or coder.smooth else ([], [])
        partition = self._best(v, evidence.tree(v, lines + others, applies[some], self.rng), related, applies)
        worth = evidence.n[v] / evidence.weights.sum()
        step = self._filled(v, partition, coder, lines if coder.smooth else [], worth)
        if aspect.is_column and rewriters:
            yield step  # a first guess, which only its terms will follow: no limit holds for it, and it sets none
            return

        self.done.add(result)
        # A term may give way to its result, unless it is a short list, or an earlier step has shaped it.
        yielding = (result, *(j for j in aspect.writes[1:] if j in self.smooth and j not in self.shaped))
        self.shaped.update(aspect.reads * (not aspect.is_column))
        limits = tuple(f for f in self.limits if self.done >= set(f.columns) and set(aspect.writes) & set(f.columns))
        never, tolerated = tuple(evidence.never(v, earlier)), (0.0,) * len(limits) * aspect.is_column
        duties: dict[str, Any] = {"never": never, "limits": limits, "yielding": yielding, "tolerated": tolerated}
        yield replace(step, **duties)
        for k in related[:MOST_PAIRS] if aspect.is_column and isinstance(partition, Tree) and not coder.smooth else ():
            pair = lookup(
                k, self.variables[k].coarse, self.draft.reading, applies, self.rows.people, self.rows.min_count
            )
            yield replace(self._filled(v, pair, coder, [], worth), is_spare=True, **duties)

    def _filled(self, v: int, partition: Tree | Lookup, coder: Coder, lines: list[Feature], worth: float) -> Step:
        """The real distribution in each leaf. `worth` is the independent rows that a person's add up to."""
        seen, min_count = observe(v, partition, coder, lines, self.draft, self.own[v]), self.rows.min_count
        applies, size = seen.applies, coder.size + 1
        places = self._places(v, seen.codes, applies) if self.variables[v].is_number else None
        people = People(self.rows.people[applies], min_count)
        keys, counts = cell_counts(seen.leaves[applies], seen.codes[applies], size, people, places, self.rng)
        n = np.bincount(keys // size, counts) * worth * self.weights.mean()
        step = Step(v, partition, coder, Shares.fit(keys, counts, size), n)
        if not seen.smooth.any():
            return step
        scores, features, leaves, weights = (
            each[seen.smooth] for each in (seen.scores, seen.features, seen.leaves, self.weights)
        )
        used, slopes = _slopes(scores, features, leaves, weights, worth * weights.sum())
        real = Residuals.fit(scores - features[:, used] @ slopes, slopes, leaves, weights, len(n), min_count)
        return replace(step, lines=tuple(lines[at] for at in used), real=real)

    def _places(self, v: int, codes: Indices, applies: Mask) -> np.ndarray:
        """The mean score of each of a number's codes; NaN for the missing value's."""
        scores = np.where(np.isnan(self.own[v]), np.nan, self.variables[v].scores[self.draft.reading[v]])[applies]
        return np.bincount(codes[applies], scores) / np.bincount(codes[applies]).clip(min=1)

    def _coder(self, aspect: Aspect, own: np.ndarray, applies: Mask) -> Coder:
        if aspect.n_labels:
            atoms, counts = np.unique(own[applies], return_counts=True)
            return Coder(atoms, np.arange(len(atoms)), counts)
        rows, grid = self.rows, self._grid(aspect)
        alike = [j for j in self.smooth if aspect.is_column and rows.columns[j].step == grid]
        if not aspect.is_column:
            rows = replace(rows, values=np.zeros((applies.sum(), 0)), people=rows.people[applies])
        coder = fit_number(own[applies], grid, rows, alike, self.rng, CODE_PEOPLE)
        if coder.smooth is None:
            return coder
        self.smooth += aspect.reads * aspect.is_column
        return replace(coder, smooth=replace(coder.smooth, knots=KNOTS))

    def _best(self, v: int, tree: Tree, related: list[int], applies: Mask) -> Tree | Lookup:
        """The tree, or a lookup from one of the closest parents if that predicts each person better from the others."""
        variable, reading, people = self.variables[v], self.draft.reading, self.rows.people
        many = [k for k in related[:3] if self.variables[k].aspect.n_labels > MANY_LABELS]
        if not many:
            return tree
        codes = variable.classes(FINE_BINS)[reading[v]] if variable.is_number else reading[v]
        options: list[Tree | Lookup] = [tree]
        for k in many:
            options.append(
                lookup(k, np.arange(len(self.variables[k].shares)), reading, applies, people, self.rows.min_count)
            )
        return min(options, key=lambda each: surprise(each.leaves(reading)[applies], codes[applies], people[applies]))


def _slopes(
    scores: np.ndarray, features: np.ndarray, leaves: Indices, weights: np.ndarray, n: float
) -> tuple[Indices, np.ndarray]:
    """The features that `scores` follow within their leaves beyond chance, and their slopes."""
    centred, count = centred_within(np.c_[features, scores], leaves, weights), features.shape[1]
    covariance = (centred.T * weights) @ centred / weights.sum()
    covariance += 1e-4 * np.diag(np.diagonal(covariance))
    return stepwise(covariance, count, np.arange(count), n - leaves.max() - 1, significant=SIGNIFICANT, most=MOST_TERMS)
