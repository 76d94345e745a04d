"""A date that follows another closely is measured as the gap between them, which no bins of dates could keep."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from synthcity_fairvq.private.atoms import Atoms, build
from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.cells import Cells, numbers_of
from synthcity_fairvq.private.declarations import Declared
from synthcity_fairvq.table import DType, Scale

CLOSE = 1 / 8
"""The part of a column's range within which another date is close to it. Unrelated dates mostly lie further off."""
_LONGEST = 9e9  # the seconds that pandas can hold, as a date and as a duration


def seconds_of(cells: Cells, scale: Scale) -> np.ndarray:
    """For each row."""
    return cells.by_row(numbers_of(cells.values, scale), np.nan)


@dataclass(frozen=True)
class Anchor:
    """A column of dates that others may follow. `seconds` are real, and `reach` is public."""

    position: int
    scale: Scale
    seconds: np.ndarray
    reach: float

    @classmethod
    def of(cls, position: int, atoms: Atoms, cells: Cells) -> Anchor | None:
        """None unless every row has a date."""
        placed = np.isfinite(atoms.positions)
        if atoms.scale is None or atoms.scale.unit != "date" or atoms.counts[~placed].any():
            return None
        order = np.argsort(atoms.positions[placed])
        shares = atoms.counts[placed][order].cumsum() / atoms.counts.sum()
        low, high = np.interp([0.05, 0.95], shares, atoms.positions[placed][order])
        return cls(position, atoms.scale, seconds_of(cells, atoms.scale), CLOSE * (high - low))


@dataclass(frozen=True)
class Gap:
    """How to get a column of dates back from its gaps to the column at `anchor`."""

    column: Declared
    scale: Scale
    anchor: int
    anchor_scale: Scale

    @property
    def declared(self) -> Declared:
        return replace(self.column, dtype=DType("timedelta64[ns]"), is_typed=True, role="number", layout="")

    def restore(self, gaps: pd.Series, anchors: pd.Series) -> pd.Series:
        seconds = seconds_of(Cells.of(anchors), self.anchor_scale) + gaps.dt.total_seconds().to_numpy()
        cells, filled = np.full(len(seconds), None), ~np.isnan(seconds)
        cells[filled] = pd.Index(self.scale.format(seconds[filled].clip(-_LONGEST, _LONGEST))).astype(object)
        return build(cells, self.column.dtype)


def find_gap(
    column: Declared, cells: Cells, scale: Scale, anchors: list[Anchor], budget: Budget, share: float
) -> tuple[Gap, Cells] | None:
    """The real gaps to the anchor that most of the column's dates are close to, if there is one."""
    seconds = seconds_of(cells, scale)
    close = [(np.abs(seconds - each.seconds) <= each.reach).sum() for each in anchors]
    best = budget.best("gaps between dates", np.array([np.isfinite(seconds).sum() // 2, *close]), share, monotonic=True)
    if not best:
        return None
    anchor = anchors[best - 1]
    gaps = pd.to_timedelta((seconds - anchor.seconds).round().clip(-_LONGEST, _LONGEST), "s").as_unit("ns")
    return Gap(column, scale, anchor.position, anchor.scale), Cells.of(pd.Series(gaps))
