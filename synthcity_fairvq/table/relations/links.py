"""Links: two columns whose values fall into matching groups, as cities and countries do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.disclosure import Quantiles, cut_between, people_per_value
from synthcity_fairvq.table.rows import Indices, Mask, to_grid
from synthcity_fairvq.table.types import Field


@stored("Side")
@dataclass(frozen=True)
class Side:
    """A column's range, cut into runs that each belong to a group. Each array's last entry is for missing values.

    Attributes:
        low, high: The ends of each run, in order.
        counts: The source rows in each run.
        quantiles: The column's distribution, if any run holds more than one value.
        free: The group, if any, that goes with every group of the other side: a pool of rare towns has no one country.
    """

    column: int
    low: np.ndarray
    high: np.ndarray
    groups: Indices
    counts: Indices
    quantiles: Quantiles | None
    free: int = -1

    @classmethod
    def fit(
        cls, column: int, field: Field, cells: np.ndarray, groups: Indices, people: Indices, min_count: int
    ) -> Side:
        """From rows in which each value of `cells` comes with one of `groups`."""
        missing = np.isnan(cells)
        values, first, counts = np.unique(cells[~missing], return_index=True, return_counts=True)
        low, high, of_run, quantiles = values, values, groups[~missing][first], None
        if field.scale is not None and (people_per_value(cells, people)[1] < min_count).any():
            step, starts = field.column.step, np.flatnonzero(np.diff(of_run, prepend=-1))
            low, high = values[starts], values[np.r_[starts[1:], len(values)] - 1]
            single = low == high
            for at in range(1, len(starts)):
                # A run of one value, such as a placeholder, takes in nothing else.
                below, above = high[at - 1], low[at]
                limit = below + step if single[at - 1] and step else above
                cut = above if single[at] else cut_between(below, limit, step)
                low[at] = np.nextafter(below, np.inf) if single[at - 1] and not (step or single[at]) else cut
                high[at - 1] = below if single[at - 1] else to_grid(np.nextafter(cut - step, -np.inf), step)
            # The outer ends would be real values, where the column's own are common ones or nobody's.
            low[0], high[-1] = low[0] if single[0] else field.low, high[-1] if single[-1] else field.high
            of_run, counts = of_run[starts], np.add.reduceat(counts, starts)
            quantiles = Quantiles.fit(cells[~missing], step, min_count, people[~missing])
        of_missing = groups[missing][0] if missing.any() else of_run[counts.argmax()]
        return cls(
            column,
            np.r_[low, np.nan],
            np.r_[high, np.nan],
            np.r_[of_run, of_missing],
            np.r_[counts, missing.sum()],
            quantiles,
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        """The source rows in each group, and then a zero."""
        return np.append(np.bincount(self.groups, self.counts), 0)

    def runs(self, own: np.ndarray) -> Indices:
        return np.where(np.isnan(own), -1, np.searchsorted(self.low[1:-1], own, side="right"))

    def of(self, cells: np.ndarray) -> Indices:
        """The group of each row of `cells`, which has all the columns."""
        return self.groups[self.runs(cells[:, self.column])]

    def has(self, groups: Indices) -> Mask:
        return self.sizes.take(groups, mode="clip") > 0

    def draw(self, groups: Indices, rng: np.random.Generator) -> np.ndarray:
        """A cell from each of `groups`, as the source would give it."""
        order = np.argsort(self.groups, kind="stable")
        ends = np.cumsum(self.sizes)[groups]
        runs = order[
            np.searchsorted(np.cumsum(self.counts[order]), ends - rng.random(len(groups)) * self.sizes[groups])
        ]
        if self.quantiles is None:
            return self.low[runs]
        ranks = (np.cumsum(self.counts)[runs] - rng.random(len(runs)) * self.counts[runs]) / self.counts[:-1].sum()
        return self.quantiles.numbers(ranks.clip(0, 1)).clip(self.low[runs], self.high[runs])

    def phrase(self, field: Field) -> str:
        """The column's part of a sentence about group 1, through whichever of groups 0 and 1 is shorter to say."""
        members = [np.flatnonzero((self.groups == group) & (self.counts > 0)) for group in (0, 1)]
        lengths = [len(runs) + (self.low[runs] < self.high[runs]).sum() for runs in members]
        group = int(lengths[1] <= lengths[0])
        spans = [
            f"{field.show(low)} to {field.show(high)}" if low < high else field.show(low)
            for low, high in zip(self.low[members[group]][:4], self.high[members[group]][:4], strict=True)
        ]
        more = f" or {len(members[group]) - 4} others" if len(members[group]) > 4 else ""
        return f"{field.name!r} is {'' if group else 'not '}{' or '.join(spans)}{more}"


@stored("Link")
@dataclass(frozen=True)
class Link:
    """Both sides are in the same group in every row. In a `lookup`, each of the follower's values is a group."""

    leader: Side
    follower: Side
    functional: bool

    @property
    def columns(self) -> tuple[int, ...]:
        return self.leader.column, self.follower.column

    def broken(self, cells: np.ndarray) -> Mask:
        leader, follower = self.leader.of(cells), self.follower.of(cells)
        return (leader != follower) & (leader != self.leader.free) & (follower != self.follower.free)

    def derive(self, cells: np.ndarray) -> None:
        values, held = np.full(len(self.follower.sizes), np.nan), self.follower.counts > 0
        values[self.follower.groups[held]] = self.follower.low[held]
        cells[:, self.follower.column] = values[self.leader.of(cells)]

    def sentence(self, fields: Sequence[Field]) -> str:
        leader, follower = (fields[j] for j in self.columns)
        if self.functional:
            return f"{leader.name!r} determines {follower.name!r}."
        return f"{self.follower.phrase(follower)} exactly when {self.leader.phrase(leader)}."
