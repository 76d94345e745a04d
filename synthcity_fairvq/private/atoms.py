"""All that a column of the stand-in table can hold. It is made of released figures, and so is public."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.private.cells import objects
from synthcity_fairvq.private.declarations import Declared
from synthcity_fairvq.private.formats import Surrogates, role_of
from synthcity_fairvq.private.histogram import Histogram, spread
from synthcity_fairvq.table import (
    DateText,
    Decimals,
    DType,
    Indices,
    Numbers,
    NumberText,
    Scale,
    invented,
    nullable,
    pooled_label,
    to_grid,
)


@dataclass(frozen=True)
class Atoms:
    """The outcomes of one cell: each label, then each cell of the histogram, then a missing value, and last the rest.

    Attributes:
        counts: The noisy count of each atom. One of 0 never occurs.
        positions: The number that each atom stands at, or NaN.
        surrogates: What the rest are, if they are not just rare labels.
    """

    declared: Declared
    labels: tuple[Any, ...]
    histogram: Histogram
    counts: np.ndarray
    positions: np.ndarray
    scale: Scale | None
    surrogates: Surrogates | None

    @property
    def rest(self) -> float:
        """The share of the rows whose values cannot be shown."""
        return 0.0 if self.surrogates else float(self.counts[-1] / self.counts.sum())

    @property
    def is_constant(self) -> bool:
        return np.count_nonzero(self.counts) == 1 and not (self.surrogates or len(self.histogram.low))

    @property
    def role(self) -> str | None:
        """What the table layer must be told, since it could take the stand-in's cells for something else."""
        column = self.declared
        if self.surrogates:
            return column.role or ("identifier" if self.surrogates == "keys" else "text")
        if self.scale is not None and len(self.histogram.low):
            return role_for(self.scale)
        if column.role == "category" or (column.role is None and column.labels and not column.is_typed):
            return "category"
        return column.role if np.isfinite(self.positions).any() and column.role == "number" else None

    def write(self, drawn: Indices, rng: np.random.Generator) -> pd.Series:
        """A cell for each of the `drawn` atoms, in the column's own type."""
        n_labels, dtype = len(self.labels), self.declared.dtype
        cells = objects([*self.labels, *[None] * (len(self.counts) - n_labels)]).to_numpy()[drawn]
        if (is_number := (drawn >= n_labels) & (drawn < len(self.counts) - 2)).any():
            cells[is_number] = self._numbers(drawn[is_number] - n_labels, rng)
        if (is_rest := drawn == len(self.counts) - 1).any():
            cells[is_rest] = self._rest(int(is_rest.sum()), rng)
        if self.surrogates and dtype.pandas.kind in "iuf" and dtype.pandas.itemsize < 4:
            dtype = DType("int64")  # room for a key in every row
        if dtype.categories is not None:
            levels = [*self.labels, *cells[~pd.isna(cells)]]
            dtype = replace(dtype, categories=tuple(dict.fromkeys(levels)), ordered=dtype.ordered and self.is_listed)
        return build(cells, dtype)

    @property
    def is_listed(self) -> bool:
        """Whether the labels are the declared ones, and so in the column's own order."""
        return self.declared.labels is not None

    def _numbers(self, cells: Indices, rng: np.random.Generator) -> np.ndarray:
        found, scale, numbers = self.histogram, self.scale, np.full(len(cells), np.nan)
        assert scale is not None
        # The histogram leaves out the rows of the labels, so a draw that lands on one is made again.
        for _ in range(8):
            again = np.isnan(numbers) | np.isin(numbers, self.positions[: len(self.labels)])
            drawn = spread(found.low[cells[again]], found.high[cells[again]], rng.random(again.sum()))
            numbers[again] = (
                to_grid(np.floor(drawn / found.step + 1e-9) * found.step, found.step) if found.step else drawn
            )
        places = max(0, -int(Decimal(repr(found.step or 1e-6)).normalize().as_tuple().exponent))
        if isinstance(scale, NumberText):
            scale = replace(scale, places=(places, places))
        elif isinstance(scale, Decimals):
            scale = Decimals(places)
        elif isinstance(scale, Numbers) and not self.declared.is_typed:
            scale = Numbers(whole=places == 0)
        elif isinstance(scale, Numbers):
            kind = getattr(self.declared.dtype.pandas, "numpy_dtype", self.declared.dtype.pandas.type)
            limits = np.iinfo(kind) if scale.whole else np.finfo(kind)
            numbers = numbers.clip(limits.min, limits.max)
        return objects(pd.Index(scale.format(numbers)).tolist()).to_numpy()

    def _rest(self, count: int, rng: np.random.Generator) -> Any:
        kind = self.declared.dtype.pandas.kind
        if self.surrogates == "keys":
            return list(range(1, count + 1)) if kind in "iuf" else [f"ID-{key:07}" for key in range(count)]
        if self.surrogates:
            first, last = (rng.choice(invented(rng, given=given).split(), count) for given in (True, False))
            form = "{} {}" if self.surrogates == "words" else "{}.{}@example.org"
            return list(map(form.format, first, last))
        is_text = kind in "OU" and self.scale is None and all(isinstance(label, str) for label in self.labels)
        return pooled_label(self.labels) if is_text and not self.declared.dtype.ordered else None


def role_for(scale: Scale) -> str:
    return f"date:{scale.layout}" if isinstance(scale, DateText) else role_of(scale)


def build(cells: np.ndarray, dtype: DType) -> pd.Series:
    """From objects, among which None is a missing value."""
    filled = ~pd.isna(cells)
    return (dtype if filled.all() else nullable(dtype)).build(cells[filled], np.where(filled, filled.cumsum() - 1, -1))
