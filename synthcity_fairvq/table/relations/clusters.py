"""Links that share columns are repaired together: one at a time, each would undo another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure import People, groups_by
from synthcity_fairvq.table.relations.links import Link, Side
from synthcity_fairvq.table.rows import Indices, Mask

COSTS_AT_ONCE = 2_000_000


@stored("Cluster")
@dataclass(frozen=True)
class Cluster:
    """Connected links.

    Attributes:
        sides: One for each column, with groups that are as fine as any of its links needs.
        patterns: (patterns, sides), the groups that go together in the source.
        counts: The source rows of each pattern.
    """

    links: tuple[Link, ...]
    sides: tuple[Side, ...]
    patterns: Indices
    counts: Indices

    def repair(self, cells: np.ndarray, locked: Mask, rng: np.random.Generator) -> None:
        """Give each broken row the pattern that changes the fewest cells, followers before leaders."""
        broken = np.flatnonzero(np.any([link.broken(cells) for link in self.links], axis=0))
        leaders = {link.leader.column for link in self.links}
        size = COSTS_AT_ONCE // len(self.patterns) + 1
        for start in range(0, len(broken), size):
            rows = broken[start : start + size]
            part = cells[rows]
            groups = [side.of(part) for side in self.sides]
            # Among equally near patterns, this draws one in proportion to its count.
            costs = -1e-6 * (np.log(self.counts) + rng.gumbel(size=(len(rows), len(self.patterns))))
            for side, own, options in zip(self.sides, groups, self.patterns.T, strict=True):
                price = np.where(locked[rows, side.column], 2 * len(self.sides), 1 + 0.01 * (side.column in leaders))
                costs += (own[:, None] != options) * price[:, None]
            for side, own, wanted in zip(self.sides, groups, self.patterns[costs.argmin(1)].T, strict=True):
                change = (own != wanted) & ~locked[rows, side.column]
                cells[rows[change], side.column] = side.draw(wanted[change], rng)


def gather(links: Sequence[Link], cells: np.ndarray, people: People) -> tuple[Cluster, ...]:
    """The clusters of `links`, with the patterns that keep them and that enough people have in `cells`."""
    joined, sides = DisjointSet(), defaultdict(list)
    for link in links:
        for side in (link.leader, link.follower):
            joined.add(side.column)
            sides[side.column].append(side)
        joined.merge(*link.columns)
    clusters = []
    for columns in joined.subsets():
        own = tuple(link for link in links if link.leader.column in columns)
        sound = ~np.any([link.broken(cells) for link in own], axis=0)
        merged = tuple(_merge(sides[j], cells) for j in sorted(columns))
        groups = np.column_stack([side.of(cells) for side in merged])
        which = groups_by(groups)
        _, first, counts = np.unique(which, return_index=True, return_counts=True)
        patterns, shared = groups[first], people.share(np.where(sound, which, -1), len(first))
        if shared.any():
            clusters.append(Cluster(own, merged, patterns[shared], counts[shared]))
    return tuple(clusters)


def _merge(sides: list[Side], cells: np.ndarray) -> Side:
    """One side with the cuts of all `sides`, which are of one column."""
    low = np.unique(np.concatenate([side.low for side in sides]))
    runs = [(side, side.runs(low)) for side in sides]
    high = np.min([side.high[at] for side, at in runs], axis=0)
    groups = np.unique([side.groups[at] for side, at in runs], axis=1, return_inverse=True)[1].ravel()
    quantiles = next((side.quantiles for side in sides if side.quantiles), None)
    merged = Side(sides[0].column, low, np.maximum(low, high), groups, np.zeros(len(low), dtype=np.int64), quantiles)
    np.add.at(merged.counts, merged.runs(cells[:, merged.column]), 1)
    return merged
