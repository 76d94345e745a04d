"""The search for links: functional dependencies, and structural missingness."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from synthcity_fairvq.table.relations.links import Link, Side
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import FEW_VALUES, Indices, Mask

LEAST_SURPRISE = 40
"""Minus the logarithm of the chance that independent columns would agree as these do."""

LEAST_MIRROR_SURPRISE = 220
"""The same for two columns that match one to one, as a test and the truth do until the test first errs.

For two even labels this is some 300 people, among whom an error rate of 1% would almost surely show.
"""

MOST_LOST = 0.01
"""The share of rows whose value may vanish from a column because all its partners in another are too rare to keep."""

FEWEST_IN_CASE = 20
LEAST_CASE_SHARE = 0.005
"""Smaller sets of rows than these share two values through duplicates or arithmetic, and not by a rule."""


def _screen(source: Source, targets: np.ndarray, parents: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The (parent, column of `targets`) pairs that the sample allows.

    With rows sorted by the parent, a target never changes between equal parents, and seldom changes along a number.
    """
    differ = (targets != np.roll(targets, 1, axis=0)).mean(0)
    for parent in parents:
        states = source.states[parent][source.sample]
        order = np.argsort(states, kind="stable")
        tied = np.diff(states[order]) == 0
        is_number = source.columns[parent].field.scale is not None
        pairs, left = np.flatnonzero(tied | is_number), np.arange(targets.shape[1])
        for size in (32, 256, len(order)):
            some = pairs[:: len(pairs) // size + 1]
            part, at = (targets, left) if size <= 256 else (targets[:, left], slice(None))
            changes = (part[order[some]] != part[order[some + 1]])[:, at]
            left = left[~changes[tied[some]].any(0) & (changes.sum(0) <= 4 + differ[left] * len(some) / 2)]
        yield from ((parent, int(target)) for target in left)


def _determines(source: Source, parent: int, target: Indices, shown: Mask, *, of_missing: bool = False) -> bool:
    """Whether each value of `parent` comes with one of `target`, in a way that chance would not bring about."""
    states, field, people = source.states[parent], source.columns[parent].field, source.people
    answers = np.zeros(states.max() + 1, dtype=np.int64)
    answers[states] = target
    if (answers[states] != target).any():
        return False
    cost, n_values = 0.0, len(answers) - field.has_missing
    is_mirror = not (of_missing or field.has_missing) and n_values == target.max() + 1
    if field.scale is not None:
        # Numbers that the source lacks will be generated, so the answer must hold over whole runs of them.
        steps = np.diff(answers[:n_values])
        starts = np.r_[True, steps != 0, True][: len(answers)]
        n_runs = np.count_nonzero(steps) + 1
        if n_values > FEW_VALUES and 4 * n_runs > n_values and steps.min() < 0 < steps.max():
            return False
        states, answers = (np.cumsum(starts) - 1)[states], answers[starts]
        cost, n_values = n_runs * np.log(n_values / n_runs), n_runs
    holders = people.holding(np.where(shown, states, -1), len(answers))
    if field.scale is not None and ((holders > 0) & (holders < people.min_count))[:n_values].any():
        return False
    held = holders > 0
    shares = np.bincount(answers, holders)[answers[held]] / holders.sum()
    surprise = -(holders[held] - 1) @ np.log(shares) - cost
    return bool(surprise >= (LEAST_MIRROR_SURPRISE if is_mirror else LEAST_SURPRISE))


def _named(source: Source, column: int) -> Mask:
    """The rows whose own value is kept."""
    each = source.columns[column]
    return ~each.suppressed & (np.isnan(each.raw) | (each.raw == each.cells) & ~each.pooled)


def _side(source: Source, column: int, groups: Indices, shown: Mask) -> Side:
    each, people, free = source.columns[column], source.people, -1
    rows = shown & ~each.suppressed
    if len(np.unique(groups[rows & each.pooled])) > 1:
        free = int(groups.max()) + 1
        groups = np.where(each.pooled, free, groups)
    side = Side.fit(column, each.field, each.cells[rows], groups[rows], people.of_row[rows], people.min_count)
    return replace(side, free=free)


def find_dependencies(source: Source) -> set[tuple[int, int]]:
    """The (parent, child) pairs in which the parent's value decides the child's."""
    states, sample = source.states, source.sample
    children = [
        j
        for j in source.varying
        if source.columns[j].field.scale is None or source.people.min_count * states[j].max() < len(states[j])
    ]
    if not children:
        return set()
    targets = np.column_stack([states[j][sample].astype(np.int32) for j in children])
    pairs = ((parent, children[at]) for parent, at in _screen(source, targets, source.varying))
    return {(p, c) for p, c in pairs if p != c and _determines(source, p, states[c], _named(source, c))}


def make_dependency(source: Source, parent: int, child: int, *, keep: bool) -> Link | None:
    """The link for a determination, unless it would cost the child too many of its values; any, for one to `keep`."""
    of_parent, of_child = source.columns[parent], source.columns[child]
    shown = ~of_child.suppressed
    if of_parent.field.scale is not None:
        shown &= ~of_child.pooled
    if not (shown & ~of_parent.suppressed & ~of_parent.pooled).any():
        return None
    groups = np.zeros(len(shown), dtype=np.int64)
    groups[shown] = np.unique(np.nan_to_num(of_child.cells[shown], nan=np.inf), return_inverse=True)[1]
    leader, follower = (_side(source, j, groups, shown) for j in (parent, child))
    lost = (
        0
        if leader.free >= 0
        else follower.counts[~leader.has(follower.groups)].sum() + (of_child.pooled & ~shown).sum()
    )
    return Link(leader, follower, functional=True) if lost <= (0 if keep else MOST_LOST * len(groups)) else None


def _shared_row_sets(source: Source, columns: Sequence[int], rng: np.random.Generator) -> list[tuple[int, int]]:
    """A (column, state) for each set of rows where a column is missing, or where two columns each hold one value."""
    n_rows, min_count = len(source.people.of_row), source.people.min_count
    # Equal sets of rows have equal sums of random weights, and so do their complements.
    weights = rng.integers(2**28, size=n_rows).astype(float)
    total, missing = weights.sum(), {}
    holders: dict[float, dict[int, int]] = defaultdict(dict)
    for j in columns:
        field = source.columns[j].field
        counts, sums = np.bincount(source.states[j]), np.bincount(source.states[j], weights)
        keys, sizes = np.minimum(sums, total - sums), np.minimum(counts, n_rows - counts)
        if field.has_missing and sizes[-1] >= min_count:
            missing[keys[-1]] = j, len(counts) - 1
        counts = counts[: len(counts) - field.has_missing]
        # Of a number, only the commonest value can mean "none" or "does not apply".
        states = np.arange(len(counts)) if field.scale is None else counts.argmax(keepdims=True)
        for state in states[sizes[states] >= max(FEWEST_IN_CASE, LEAST_CASE_SHARE * n_rows)].tolist():
            holders[keys[state]][j] = state
    shared = (next(iter(found.items())) for key, found in holders.items() if len(found) > 1 and key not in missing)
    return [*missing.values(), *shared]


def find_structural_missingness(
    source: Source, columns: Sequence[int], dependencies: Collection[tuple[int, ...]], rng: np.random.Generator
) -> list[Link]:
    """Links between `columns` that all tell the same rows apart, but for those that `dependencies` imply."""
    cases = _shared_row_sets(source, columns, rng)
    if not cases:
        return []
    states, everywhere = source.states, np.ones(len(source.people.of_row), dtype=bool)
    targets = np.column_stack([states[j][source.sample] == state for j, state in cases])
    candidates = defaultdict(list)
    for parent, at in _screen(source, targets, columns):
        candidates[cases[at]].append(parent)
    links = []
    for (owner, state), parents in candidates.items():
        if len(parents) < 2:
            continue
        groups = (states[owner] == state).astype(np.int64)
        of_missing = source.fields[owner].has_missing and state == states[owner].max()
        members = [j for j in parents if _determines(source, j, groups, everywhere, of_missing=of_missing)]
        implied = {child for parent, child in dependencies if parent in members}
        sides = [_side(source, j, groups, everywhere) for j in members if j not in implied]
        sides = [side for side in sides if side.has(np.arange(2)).all()]
        # A missing value follows its cause, and a number follows a label.
        sides.sort(key=lambda side: (side.counts[-1] > 0, source.columns[side.column].field.scale is not None))
        links += [Link(sides[0], side, functional=False) for side in sides[1:]]
    return links
