"""A loader that knows the good outcome. Synthcity hands a metric nothing but loaders, so the label travels in one."""

from __future__ import annotations

import copy
import hashlib
import math
from typing import Any

import pandas as pd
from synthcity.plugins.core.dataloader import DataLoader, GenericDataLoader

from synthcity_fairvq.common import check_names, suggest


class FairnessDataLoader(GenericDataLoader):
    """A `GenericDataLoader` with `favorable`: the good label of its target, or "high" or "low" for a continuous one.

    The fairness metrics read it from the real rows' loader, and the plugins from the one that they are fitted on.

    Attributes:
        blank_codes: What a missing target became when the labels were encoded.
    """

    blank_codes: tuple[int, ...] = ()

    def __init__(self, data: Any, *, favorable: Any, **arguments: Any) -> None:
        super().__init__(data, **arguments)
        check_names([self.target_column], self.columns, "target_column")
        target = self.data[self.target_column]
        labels = target.dropna().drop_duplicates().tolist()
        named = [label for label in labels if favorable in (label, str(label))]
        if not (named or favorable is None or favorable in ("high", "low")):
            raise ValueError(
                f"favorable={favorable!r} is not a value of {self.target_column!r}. {suggest(favorable, labels)}"
            )
        self.favorable = named[0] if named else favorable

    def decorate(self, data: Any) -> DataLoader:
        return self._holding(super().decorate(data), self.favorable)

    def encode(self, encoders: dict[str, Any] | None = None) -> tuple[DataLoader, dict[str, Any]]:
        """The label is encoded with its column. If no row has it, it becomes NaN, which no code can be taken for."""
        encoded, encoders = super().encode(encoders)
        favorable = self.favorable
        if favorable is not None and self.target_column in encoders:
            holders = pd.Index(self.data[self.target_column]).isin([favorable])
            favorable = next(iter(encoded[self.target_column][holders]), math.nan)
        loader = self._holding(encoded, favorable)
        classes = getattr(encoders.get(self.target_column), "classes_", ())
        loader.blank_codes = tuple(code for code, label in enumerate(classes) if pd.isna(label))
        return loader, encoders

    def hash(self) -> str:
        """`Benchmarks` caches generators by this, and the rows alone do not say what was made fair."""
        roles = (super().hash(), self.target_column, self.fairness_column, self.sensitive_features, self.favorable)
        return hashlib.sha256(repr(roles).encode()).hexdigest()[:20]

    def _holding(self, plain: DataLoader, favorable: Any) -> FairnessDataLoader:
        """Not through `__init__`, since a part of the table may well lack the label."""
        loader = copy.copy(self)
        loader.__dict__.update(vars(plain), favorable=favorable)
        return loader


def favorable_of(loader: DataLoader) -> Any:
    return loader.favorable if isinstance(loader, FairnessDataLoader) else None
