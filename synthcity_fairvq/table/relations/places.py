"""The search for two numbers whose points lie in separate clusters, as coordinates do in towns."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from synthcity_fairvq.table.disclosure import roundest
from synthcity_fairvq.table.relations.expressions import number
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import Indices

MOST_COLUMNS, MOST_TRIED, MOST_PLACES, SCREENED_ROWS = 40, 6, 300, 500
NEIGHBOURS, LONGEST_LINK = 6, 5
"""A point is linked to so many others, but not across that many times the reach of either one's neighbours."""

REACH = 4.0
"""The standard deviations from a cluster's middle to its edges."""

LEAST_VOID = 0.3
"""The share of points that would lie outside every cluster if the two columns were independent."""


def find_places(source: Source) -> list[Formula]:
    """For such pairs, the rule that a point lies in a box round one of the clusters."""
    rows = np.sort(np.unique(source.people.of_row[source.sample], return_index=True)[1])  # one of each person's
    found, taken = [], set[int]()
    for a, b in _sparse_pairs(source, rows[:SCREENED_ROWS]):
        if taken.isdisjoint((a, b)) and (formula := _in_boxes(source, a, b, rows)):
            found.append(formula)
            taken |= {a, b}
    return found


def _sparse_pairs(source: Source, rows: Indices) -> list[tuple[int, int]]:
    """Pairs of fine columns whose ranks leave much of a grid empty, those that stand side by side first."""
    size, ranks = int(np.sqrt(len(rows))), {}
    for j in (j for j in source.numbers if not source.columns[j].is_mixed):  # whose people are not the ones counted
        own = source.sampled_raw[j][rows]
        if source.fields[j].role == "number" and 2 * len(np.unique(own[~np.isnan(own)])) > len(rows):
            ranks[j] = np.argsort(np.argsort(own)) * size // len(rows)
    filled = {
        (a, b): np.count_nonzero(np.bincount(ranks[a] * size + ranks[b])) / size**2
        for a, b in combinations(list(ranks)[:MOST_COLUMNS], 2)
    }
    sparse = (pair for pair, share in filled.items() if share < 0.5)  # chance fills 0.63
    return sorted(sparse, key=lambda pair: (pair[1] - pair[0] > 1, filled[pair]))[:MOST_TRIED]


def _in_boxes(source: Source, a: int, b: int, rows: Indices) -> Formula | None:
    points = source.sampled([a, b])[rows]
    points, steps = points[~np.isnan(points).any(1)], [source.fields[j].column.step for j in (a, b)]
    boxes = [_box(own, steps) for own in _clusters(points, max(source.people.min_count, NEIGHBOURS))]
    if not 3 <= len(boxes) <= MOST_PLACES:
        return None
    outside = "outside", ("column", a), ("column", b), number(tuple(boxes))
    formula = Formula.between(outside, "<=", number(0.0))
    real, by_chance = (formula.broken_in({a: points[:, 0], b: np.roll(points[:, 1], k)}).mean() for k in (0, 1))
    # Boxes also fit the stretches of a line that has gaps, but those lie in the same order along both columns.
    middles = np.reshape(boxes, (-1, 2, 2)).mean(2)
    is_line = abs(np.diff(np.argsort(np.argsort(middles[np.argsort(middles[:, 0]), 1]))).clip(-1, 1).mean()) == 1
    if is_line or by_chance < LEAST_VOID or real > by_chance / 5:
        return None
    return formula.measured(source.raw, source.people)


def _clusters(points: np.ndarray, fewest: int) -> Iterator[np.ndarray]:
    """The groups of at least `fewest` points that links between neighbours join."""
    if len(points) <= 3 * fewest or not (spread := np.abs(points - points.mean(0)).mean(0)).all():
        return
    lengths, others = KDTree(points / spread).query(points / spread, NEIGHBOURS + 1)
    own, nth = np.nonzero(lengths <= LONGEST_LINK * np.minimum(lengths[:, -1:], lengths[others, -1]))
    links = coo_array((np.ones(len(own)), (own, others[own, nth])), shape=(len(points),) * 2)
    groups = connected_components(links.tocsr(), directed=False)[1]
    yield from (points[groups == group] for group in np.flatnonzero(np.bincount(groups) >= fewest))


def _box(points: np.ndarray, steps: list[float]) -> tuple[float, ...]:
    """Each column's low and high edge. They are round, and follow from all the points, not from the outermost."""
    edges = []
    for middle, spread, step in zip(points.mean(0), points.std(0), steps, strict=True):
        near, far = REACH * spread + step, (REACH + 1) * spread + 2 * step
        edges += [roundest(middle - far, middle - near, step), roundest(middle + near, middle + far, step)]
    return tuple(edges)
