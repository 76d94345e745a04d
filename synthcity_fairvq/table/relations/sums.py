"""Sums: a column that is exactly others added or subtracted, as a total is its net and its tax."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types import DAY, Field

MOST_COLUMNS = 300
SPARE_ROWS = 40
"""How many more different rows than columns it takes for an exact sum not to be luck."""


@stored("Sum")
@dataclass(frozen=True)
class Sum:
    """Where all are filled, the `columns` times their `weights` add up to `constant`.

    A weight is 1 or -1, or a day's seconds for a count of days among dates. `total` is the widest of the columns.
    """

    columns: tuple[int, ...]
    weights: np.ndarray
    constant: float
    total: int

    def _excess(self, terms: np.ndarray) -> np.ndarray:
        excess = terms @ self.weights - self.constant
        return np.where(np.abs(excess) > 1e-13 * (np.abs(terms) @ np.abs(self.weights)), excess, 0)

    def broken(self, cells: np.ndarray) -> Mask:
        return self._excess(cells[:, list(self.columns)]) != 0

    def repair(self, cells: np.ndarray, locked: Mask, fields: Sequence[Field]) -> None:
        """Recompute the first column that can take up the whole difference; failing that, share it among them."""
        for sharing in (False, True):
            for j, weight in zip(self.columns, self.weights, strict=True):
                excess = self._excess(cells[:, list(self.columns)])
                wanted = cells[:, j] - excess / weight
                rows = (
                    (excess != 0) & ~locked[:, j] & (sharing | ((wanted >= fields[j].low) & (wanted <= fields[j].high)))
                )
                cells[rows, j] = fields[j].snap(wanted[rows])

    def sentence(self, fields: Sequence[Field]) -> str:
        own = self.weights[self.columns.index(self.total)]
        terms = sorted(
            (weight * own > 0, j) for j, weight in zip(self.columns, self.weights, strict=True) if j != self.total
        )
        words = [f"{'-' if negative else '+'} {fields[j].name!r}" for negative, j in terms]
        if self.constant:
            words.append(f"{'-' if self.constant / own < 0 else '+'} {abs(self.constant / own):.12g}")
        return f"{fields[self.total].name!r} equals {' '.join(words).removeprefix('+ ')}."


def find_sums(source: Source) -> list[Sum]:
    """Sums in an order in which repairing one by its first column breaks none before it."""
    fields = [each.field for each in source.columns]
    columns = sorted(source.numbers, key=lambda j: np.isnan(source.columns[j].raw).sum())[:MOST_COLUMNS]
    if len(columns) < 2:
        return []
    sample = source.sampled(columns)
    filled = np.logical_and.accumulate(~np.isnan(sample), axis=1)
    width = np.count_nonzero(filled.sum(0) >= np.maximum(len(sample) / 4, SPARE_ROWS + np.arange(len(columns))))
    if width < 2:
        return []
    sample = sample[filled[:, width - 1], :width]
    size = np.ldexp(1.0, np.frexp(np.abs(sample).max(0))[1] - 1)  # squares of 1e200 or 1e-200 would not fit a float
    sample = sample / size
    spread = sample.std(0) * size
    telling = np.flatnonzero((sample != np.median(sample, axis=0)).sum(0) >= SPARE_ROWS / 2)
    telling = telling[np.argsort(spread[telling], kind="stable")]
    scaled = (sample - sample.mean(0))[:, telling] / (spread / size)[telling]
    # A column that narrower ones add up to leaves nothing on the diagonal.
    dependent = np.abs(np.diagonal(np.linalg.qr(scaled, mode="r"))) < 1e-7 * np.sqrt(len(sample))
    if not dependent.any():
        return []
    solutions = np.linalg.lstsq(scaled[:, ~dependent], scaled[:, dependent], rcond=None)[0]
    sums: list[Sum] = []
    for total, solution in zip(telling[dependent], solutions.T, strict=True):
        used = np.abs(solution) > 1e-7
        terms = np.r_[total, telling[~dependent][used]]
        weights = np.r_[1 / spread[total], -solution[used] / spread[terms[1:]]]
        rule = _exact_sum(source, [columns[at] for at in terms], weights / np.abs(weights).min())
        if rule is not None and len(np.unique(sample[:, terms], axis=0)) >= SPARE_ROWS / 4 + len(terms):
            earlier = {j for other in sums for j in other.columns}
            # The widest column is the one whose distribution a correction disturbs least.
            costs = [
                (j in earlier, fields[j].column.step * abs(weight), -spread[at] * abs(weight))
                for j, at, weight in zip(rule.columns, terms, rule.weights, strict=True)
            ]
            order = sorted(range(len(terms)), key=costs.__getitem__)
            sums.append(replace(rule, columns=tuple(rule.columns[at] for at in order), weights=rule.weights[order]))
    return sums


def _exact_sum(source: Source, columns: list[int], weights: np.ndarray) -> Sum | None:
    has_dates = any(source.columns[j].field.role == "date" for j in columns)
    weights = weights.round()
    if not np.isin(np.abs(weights), (1, DAY) if has_dates else 1).all():
        return None
    terms = np.column_stack([source.columns[j].raw for j in columns])
    rule = Sum(tuple(columns), weights, round(float(np.nanmedian(terms @ weights)), 6), columns[0])
    return None if rule._excess(terms).any() else rule
