"""A source column, as its distinct values."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from uuid import UUID

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import FEW_VALUES, Indices, Mask
from synthcity_fairvq.table.types.dtypes import DType, distinct_values, is_blank
from synthcity_fairvq.table.types.scales import LONGEST_CELL, Scale, spread

_CELL_TYPES = (
    *(str, bytes, int, float, Decimal, UUID, tuple, np.integer, np.floating, np.bool_),
    *(dt.date, dt.time, dt.timedelta, pd.Period, pd.Interval),
)


@dataclass(frozen=True)
class Profile:
    """A source column, as its distinct `values` and each row's place among them (-1 for a missing value)."""

    name: Hashable
    codes: Indices
    values: pd.Series
    common: Mask
    is_common: Callable[[Indices, int], Mask]
    holding: Callable[[Indices, int], Indices] | None = None

    @classmethod
    def of(
        cls,
        name: Hashable,
        series: pd.Series,
        is_common: Callable[[Indices, int], Mask],
        holding: Callable[[Indices, int], Indices] | None = None,
    ) -> Profile:
        """Of that many codes, `is_common` says which enough people hold, and `holding` how many, if not one a row."""
        remedy = "Convert it to text or numbers, or drop it."
        try:
            codes, values = distinct_values(series)
        except (TypeError, NotImplementedError):
            raise TypeError(f"Column {name!r} holds lists, dictionaries or other containers. {remedy}") from None
        for kind in set(map(type, values if values.dtype == object else values.iloc[:1])):
            if not issubclass(kind, _CELL_TYPES):
                raise TypeError(f"Column {name!r} holds values of the unsupported type {kind.__name__}. {remedy}")
        return cls(name, codes, values, is_common(codes, len(values)), is_common, holding)

    @cached_property
    def kind(self) -> str:
        return pd.api.types.infer_dtype(self.values)

    @cached_property
    def rows(self) -> Indices:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    @cached_property
    def holders(self) -> Indices:
        """How many people hold each distinct value."""
        return self.rows if self.holding is None else self.holding(self.codes, len(self.values))

    @cached_property
    def words(self) -> str:
        """The name in lower-case words: "customer id" for customerID."""
        return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(self.name))).lower()

    @property
    def is_mostly_rare(self) -> bool:
        return 2 * self.rows[self.common].sum() < self.rows.sum()

    @property
    def is_short_list(self) -> bool:
        return len(self.values) <= FEW_VALUES and not self.is_mostly_rare

    def shared(self, groups: Indices, size: int) -> Mask:
        """Which of `size` groups of the distinct values enough people hold. A value in group -1 is in none."""
        return self.is_common(np.append(groups, -1)[self.codes], size)

    def is_shared(self, among: Mask) -> bool:
        """Whether enough people hold any of these distinct values."""
        return bool(self.shared(np.where(among, 0, -1), 1)[0])

    @property
    def distinct_share(self) -> float:
        return len(self.values) / max(1, self.rows.sum())

    @cached_property
    def scales(self) -> dict[tuple[str | None, str], Scale | None]:
        """What `find_scale` has answered for each role and format, as the search reads every distinct value."""
        return {}

    @cached_property
    def neighbours(self) -> list[Profile]:
        """The columns of its table, once they are all profiled."""
        return []

    @cached_property
    def _parsed(self) -> dict[Scale, np.ndarray]:
        return {}

    def on(self, scale: Scale) -> np.ndarray:
        """The distinct values as numbers."""
        if scale not in self._parsed:
            self._parsed[scale] = scale.parse(self.values)
        return self._parsed[scale]

    def dtype_of(self, series: pd.Series) -> DType:
        """The type of the profiled `series`, with its own object for a missing value."""
        dtype = DType.of(series)
        if dtype.base == "object" and dtype.categories is None and (self.codes < 0).any():
            return replace(dtype, missing=series.iloc[int(self.codes.argmin())])
        return dtype

    def spell_missing(self, dtype: DType, tokens: Mask) -> DType:
        """`dtype`, with missing values written as the commonest of the `tokens`, if that is commoner than they are."""
        rows = self.rows * tokens
        if rows.max(initial=0) <= (self.codes < 0).sum():
            return dtype
        return replace(dtype, missing=self.values.iloc[rows.argmax()])

    def share_matching(self, pattern: re.Pattern[str] | str) -> float:
        some = spread(self.values)
        return sum(bool(re.fullmatch(pattern, str(value)[: 3 * LONGEST_CELL])) for value in some) / max(1, len(some))

    def missing_tokens(self, unread: Mask) -> Mask:
        """Of the values that are no numbers, the blanks and common words, such as "n/a". The rest are errors."""
        words = unread & self.common
        words[unread] |= is_blank(self.values[unread])
        return words
