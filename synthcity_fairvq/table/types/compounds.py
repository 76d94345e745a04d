"""A source column that is modelled as ordinary columns of its own, its parts."""

from __future__ import annotations

from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.table.rows import Indices, Mask
from synthcity_fairvq.table.types.dtypes import DType, distinct_values, is_blank
from synthcity_fairvq.table.types.fields import Domain, Field, one_value_only
from synthcity_fairvq.table.types.profile import Profile


@dataclass(frozen=True)
class Compound:
    """How a column is split into parts before it is fitted, and joined from them in the output.

    The first part bears the column's name, and stands for it wherever one column is needed, as for an outcome.
    Methods that take `cells` and `fields` get those of the parts.
    """

    name: Hashable
    dtype: DType

    @staticmethod
    def dtype_of(series: pd.Series, profile: Profile) -> DType:
        """The column's type, with its commonest way to leave a cell empty."""
        return profile.spell_missing(profile.dtype_of(series), is_blank(profile.values))

    @property
    def later_parts(self) -> dict[str, str]:
        """The title and the role of each part after the first."""
        return {}

    @property
    def reason(self) -> str:
        """Why the column is split, if its first part does not say."""
        return ""

    def named_parts(
        self, series: pd.Series, declared: str | None, taken: Container[Hashable]
    ) -> list[tuple[pd.Series, Hashable, str | None]]:
        """Each part's values, its role, and a name that is none of the `taken` ones."""
        roles = {self.name: self.role(declared)}
        for title, role in self.later_parts.items():
            name = f"{self.name} [{title}]"
            while name in taken:
                name += "'"
            roles[name] = role
        return [(part, *named) for part, named in zip(self.split(series)[0], roles.items(), strict=True)]

    def role(self, declared: str | None) -> str | None:
        """The role of the first part, given that of the column."""
        return declared

    def declaration(self, fields: Sequence[Field]) -> str | None:
        """What `roles=` would say, for another fit to read the column in the same way."""
        return fields[0].declaration

    def n_ordered(self) -> int:
        """How many of the first parts decide which of two cells is the greater. 0 if they have no order."""
        return 0

    def limits(self, series: pd.Series, fields: Sequence[Field], *, upper: bool) -> np.ndarray:
        """The most, or else the least, that each cell such as "<50" can stand for. NaN for any other."""
        return np.full(len(series), np.nan)

    def cut(self, value: Any) -> Sequence[Any] | None:
        """What each part holds of a cell, or None if the cell does not have the column's form."""
        raise NotImplementedError

    def stray(self, value: Any) -> Sequence[Any]:
        """What each part holds of a cell that cannot be cut, for it to be suppressed like any rare value."""
        raise NotImplementedError

    def _distinct(self, series: pd.Series) -> tuple[Indices, pd.Series]:
        try:
            return distinct_values(series)
        except TypeError:
            raise one_value_only(self.name) from None

    def split(self, series: pd.Series) -> tuple[list[pd.Series], Mask]:
        """The parts, and which cells do not have the column's form."""
        codes, values = self._distinct(series)
        pieces = np.full((len(values) + 1, 1 + len(self.later_parts)), None, dtype=object)
        unread = np.zeros(len(pieces), dtype=bool)
        for at, (value, blank) in enumerate(zip(values, is_blank(values), strict=True)):
            if not blank:
                cut = self.cut(value)
                pieces[at], unread[at] = self.stray(value) if cut is None else cut, cut is None
        return [pd.Series(part[codes], dtype=object) for part in pieces.T], unread[codes]

    def repair(self, cells: np.ndarray, fields: Sequence[Field], rng: np.random.Generator) -> None:
        """Draw again, in place, the later parts that contradict the first."""

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        """The column. Parts that still contradict the first give way without a draw, so rows always read the same."""
        raise NotImplementedError

    def restore(self, written: pd.Series, given: pd.Series, fields: Sequence[Field]) -> pd.Series:
        """`written`, with each cell that `given` fills as it is."""
        own = given.to_numpy(dtype=object)
        filled = pd.notna(own) & ~is_blank(pd.Series(own, dtype=object))
        return self.build(np.where(filled, own, written.to_numpy(dtype=object)))

    def build(self, values: np.ndarray) -> pd.Series:
        codes, distinct = pd.factorize(values)
        return self.dtype.build(distinct, codes)

    def domain(self, fields: Sequence[Field]) -> Domain:
        return fields[0].domain()


def borrow(cells: np.ndarray, among: Mask, is_right: Mask, rng: np.random.Generator) -> None:
    """Within the rows `among`, give each wrong cell the value of a right one, which keeps the shares of those."""
    wrong, right = among & ~is_right, cells[among & is_right]
    if wrong.any() and len(right):
        cells[wrong] = rng.choice(right, wrong.sum())
