"""The outcome column as something to predict, and what it means to be selected by it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.metrics.tables import Tables
from synthcity_fairvq.fairness import MOST_CLASSES, Classes
from synthcity_fairvq.table import Mask, Values

_MOST_SHOWN = 20
_COMMON = 0.05


@dataclass(frozen=True)
class Target:
    """Read as the fairness step reads it: two classes, several, or a continuous number.

    Attributes:
        classes: The cell that stands for each class, the favourable one and then the commonest; None for a number.
        labels: Each class in the user's words. Classes beyond the first 20 are joined in one more.
        candidates: The classes that may count as selected: just the favourable one if it is named.
        direction, median: A number is selected where `direction` times it lies above `median`.
    """

    name: Hashable
    index: int
    favorable_named: bool
    classes: np.ndarray | None = None
    labels: tuple[str, ...] = ()
    candidates: tuple[int, ...] = (0,)
    direction: int = 1
    median: float = 0.0

    @classmethod
    def fit(cls, tables: Tables, name: Hashable, favorable: Any) -> Target:
        index = tables.table.index(name)
        column, cells = tables.columns[index], pd.Series(tables.safe.values[:, index]).dropna()
        if cells.nunique() < 2:
            raise ValueError(f"The outcome {name!r} needs two values that {tables.safe.min_count} or more people hold.")
        named = favorable is not None
        if not column.is_category and cells.nunique() > MOST_CLASSES:
            if favorable not in (None, "high", "low"):
                raise ValueError(f"{name!r} is continuous, so favorable must be 'high' or 'low'; got {favorable!r}.")
            direction = -1 if favorable == "low" else 1
            merit = direction * cells
            median = min(merit.median(), merit[merit < merit.max()].max())  # most rows may share the best value
            return cls(name, index, named, direction=direction, median=median)

        classes = Classes.fit(column, cells.to_numpy(), tables.table.field(name).as_modelled(favorable))
        shown = classes.cells[:_MOST_SHOWN]
        labels = [f"{cell:.12g}" if column.labels is None else str(column.labels[int(cell)]) for cell in shown]
        labels += ["(all others)"] * (len(shown) < len(classes.cells))
        n_candidates = 1 if named or len(shown) == 2 else max(1, (classes.frequencies >= _COMMON).sum())
        return cls(name, index, named, shown, tuple(labels), tuple(range(n_candidates)))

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

    def is_selected(self, targets: np.ndarray, focus: int) -> Mask:
        return self.direction * targets > self.median if self.classes is None else targets == focus

    def describe(self, focus: int) -> str:
        """What a selected row has, in words."""
        if self.classes is None:
            return f"“{self.name}” {'above' if self.direction > 0 else 'below'} the median"
        return f"“{self.name}” equal to “{self.labels[focus]}”"
