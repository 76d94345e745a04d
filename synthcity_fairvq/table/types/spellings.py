"""Labels that are typed in several ways, such as "Female", "FEMALE" and "Female "."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import Mask
from synthcity_fairvq.table.types.compounds import Compound
from synthcity_fairvq.table.types.dtypes import DType
from synthcity_fairvq.table.types.fields import Field
from synthcity_fairvq.table.types.profile import Profile

MOST_SLIPS = 0.15


def _tidy(text: str) -> str:
    return " ".join(text.split())


@stored("Spellings")
@dataclass(frozen=True)
class Spellings(Compound):
    """One part, in which each variant of a label has given way to the commonest spelling.

    Attributes:
        labels: The labels that have variants, commonest first. Two may differ only in case, as grades do.
    """

    labels: tuple[str, ...]

    @classmethod
    def of(cls, series: pd.Series, profile: Profile) -> Spellings | None:
        codes, keys = pd.factorize(np.array([_tidy(text).casefold() for text in profile.values], dtype=object))
        if len(keys) == len(codes):
            return None
        varied = (np.bincount(codes) > 1) & profile.shared(codes, len(keys))
        # The case of a word means nothing. That of a code may, if enough people hold both cases.
        are_words = any(re.search(r"[^\W\d_]{3}", key) and len(set(key)) > 1 for key in keys[varied])
        # Nor does it if most labels have a variant, and all the variants together are few.
        usual = pd.Series(profile.rows).groupby(codes).transform("max").to_numpy() == profile.rows
        are_slips = 2 * varied.sum() > len(keys) and profile.rows[~usual].sum() < MOST_SLIPS * profile.rows.sum()
        labels: dict[str, str] = {}
        places, named = np.flatnonzero(varied[codes]), set()
        for at in places[np.argsort(-profile.rows[places], kind="stable")]:
            if codes[at] not in named or (profile.common[at] and not (are_words or are_slips)):
                labels.setdefault(_tidy(profile.values.iloc[at]), profile.values.iloc[at])
                named.add(codes[at])
        return cls(profile.name, DType.of(series), tuple(labels.values())) if len(labels) < len(places) else None

    @cached_property
    def _exact(self) -> dict[str, str]:
        return {_tidy(label): label for label in self.labels}

    @cached_property
    def _caseless(self) -> dict[str, str]:
        return {_tidy(label).casefold(): label for label in reversed(self.labels)}

    def _label(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return self._exact.get(text := _tidy(value), self._caseless.get(text.casefold(), value))

    def split(self, series: pd.Series) -> tuple[list[pd.Series], Mask]:
        codes, values = self._distinct(series)
        labels = np.array([*map(self._label, values), None], dtype=object)
        changed = np.append(labels[:-1] != values.to_numpy(dtype=object), False)
        part = series.reset_index(drop=True)
        if isinstance(part.dtype, pd.CategoricalDtype):
            levels = part.cat.categories
            levels = levels.append(pd.Index(labels[changed], dtype=levels.dtype)).unique()
            part = part.cat.set_categories(levels.drop(values[changed[:-1]]))
        if changed.any():
            part = part.copy()
            part[changed[codes]] = labels[codes][changed[codes]]
        return [part], np.zeros(len(part), dtype=bool)

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        return parts[0]

    def restore(self, written: pd.Series, given: pd.Series, fields: Sequence[Field]) -> pd.Series:
        return fields[0].overwrite(written, given, missing_fixed=False)
