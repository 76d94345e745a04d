"""The outcome column as something to predict, and what it means to be selected by it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.tables import Rows, Tables
from synthcity_fairvq.fairness import MOST_CLASSES, Classes
from synthcity_fairvq.pipeline import check_favorable
from synthcity_fairvq.table import Mask, Values

_MOST_SHOWN = 20
_ENDS = ("high", "low")


def worst(figures: Mapping[int, float | None]) -> int:
    """The reading with the lowest figure; the first, if none has one."""
    return min(figures, key=lambda reading: np.inf if (figure := figures[reading]) is None else figure)


@dataclass(frozen=True)
class Target:
    """Read as the fairness step reads it: two classes, several, or a continuous number.

    A *reading* is one answer to which outcome is the good one: a class, or for a number 0 (high) or 1 (low).

    Attributes:
        readings: The one that `favorable` names, or else all of them, since nothing is assumed.
        classes: The cell that stands for each class, the rarest first; None for a number.
        labels: Each class in the user's words. Classes beyond the commonest 20 are joined in one more.
        medians: By reading, what a number must lie above to be selected, once it is `oriented`.
        bounds: Of a number, without the extreme values that single people hold.
    """

    name: Hashable
    index: int
    readings: tuple[int, ...]
    classes: np.ndarray | None = None
    labels: tuple[str, ...] = ()
    medians: tuple[float, ...] = ()
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def fit(cls, tables: Tables, name: Hashable, favorable: Any) -> Target:
        index = tables.table.index(name)
        column, cells = tables.columns[index], pd.Series(tables.safe.values[:, index]).dropna()
        if cells.nunique() < 2:
            raise ValueError(f"The outcome {name!r} needs two values that {tables.safe.min_count} or more people hold.")
        if not column.is_category and cells.nunique() > MOST_CLASSES:
            if favorable not in (None, *_ENDS):
                raise ValueError(f"{name!r} is continuous, so favorable must be 'high' or 'low'; got {favorable!r}.")
            # Most rows may share the best value.
            medians = tuple(min(merit.median(), merit[merit < merit.max()].max()) for merit in (cells, -cells))
            ends = (0, 1) if favorable is None else (_ENDS.index(favorable),)
            return cls(name, index, ends, medians=medians, bounds=(cells.min(), cells.max()))

        check_favorable(tables.table, tables.safe, name, favorable)
        found = Classes.fit(column, cells.to_numpy(), tables.table.field(name).as_modelled(favorable)).cells
        # The models see the classes in an order that neither their spelling nor `favorable` decides.
        counts = pd.Series(tables.train.values[:, index]).value_counts(sort=False)
        counts = counts.reindex(counts.index.union(found, sort=False), fill_value=0).sort_values(kind="stable")
        ranked, named = counts.index[counts.index.isin(found)], found[: int(favorable is not None)]
        kept = [*named, *ranked.drop(named)[::-1]][:_MOST_SHOWN]
        shown = ranked[ranked.isin(kept)]
        labels = [f"{cell:.12g}" if column.labels is None else str(column.labels[int(cell)]) for cell in shown]
        labels += ["(all others)"] * (len(shown) < len(found))
        readings = tuple(map(shown.get_loc, named)) or tuple(range(len(labels)))
        return cls(name, index, readings, shown.to_numpy(), tuple(labels))

    @property
    def is_settled(self) -> bool:
        return len(self.readings) == 1

    @property
    def n_classes(self) -> int | None:
        return None if self.classes is None else len(self.labels)

    def targets(self, rows: Values) -> np.ndarray:
        """Each row's class or number; NaN where it is missing or no known class."""
        cells = rows[:, self.index]
        if self.classes is None:
            return cells
        found = pd.Index(self.classes).get_indexer(cells).astype(float)
        found[found < 0] = len(self.classes) if len(self.labels) > len(self.classes) else np.nan
        return np.where(np.isnan(cells), np.nan, found)

    def capped(self, rows: Rows) -> Rows:
        """Real rows with their outcomes within `bounds`, since a mean would give one extreme value away."""
        values = rows.values.copy()
        values[:, self.index] = values[:, self.index].clip(*self.bounds)
        return replace(rows, values=values)

    @staticmethod
    def oriented(numbers: np.ndarray, reading: int) -> np.ndarray:
        """Signed so that higher is better."""
        return -numbers if reading else numbers

    def is_selected(self, targets: np.ndarray, reading: int) -> Mask:
        return self.oriented(targets, reading) > self.medians[reading] if self.classes is None else targets == reading

    def describe(self, reading: int) -> str:
        """What a selected row has, in words."""
        if self.classes is None:
            return f"“{self.name}” {'below' if reading else 'above'} the median"
        return f"“{self.name}” equal to “{self.labels[reading]}”"

    def caveat(self, shown: int, behind: Mapping[str, int]) -> str:
        """Which reading is `shown`, and which other one lies `behind` any figure; nothing if `favorable` was named."""
        if self.is_settled:
            return ""
        others = [
            f", and {self.describe(reading)} for: {', '.join(names)}"
            for reading in self.readings
            if reading != shown and (names := [name for name, own in behind.items() if own == reading])
        ]
        return (
            "The good outcome was not named, so a score that depends on it is the worst that any choice gives. "
            f"What is shown takes it to be {self.describe(shown)}{''.join(others)}. favorable= settles it."
        )
