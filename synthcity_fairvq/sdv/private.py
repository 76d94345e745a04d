"""With `epsilon`, the real table becomes a stand-in before SDV, its constraints or its transformers see a row."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sdv.cag import FixedCombinations
from sdv.single_table.base import SYNTHESIZER_LOGGER

from synthcity_fairvq.common import silenced
from synthcity_fairvq.options import FitOptions, select
from synthcity_fairvq.private import StandIn
from synthcity_fairvq.sdv.metadata import declared_roles
from synthcity_fairvq.sdv.suppression import SuppressingSynthesizer, Tables

FEWEST_VALID = 0.1


class PrivateSynthesizer(SuppressingSynthesizer):
    """`preprocess` spends the budget, and `_fit` takes only what it returned."""

    _stand_in: StandIn | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_stand_in": None}

    def fit(self, data: Tables) -> None:
        with silenced(SYNTHESIZER_LOGGER) if self.model.is_private else nullcontext():  # it logs the number of rows
            super().fit(data)

    def preprocess(self, data: Tables) -> Tables:
        if not self.model.is_private:
            return dict(super().preprocess(data))
        real, columns = self._checked(data), self._original_metadata.tables[self._table_name].columns
        roles = declared_roles(real.iloc[:0], columns) | dict(self._fit_options.get("roles") or {})
        stand_in = self.model.stand_in(real, **select(FitOptions, self._fit_options, {"roles": roles}))
        processed = self._preprocess(self._preprocess_helper(self._within_constraints(stand_in.rows)))
        self._stand_in = replace(stand_in, rows=processed.copy())
        return {self._table_name: processed}

    def auto_assign_transformers(self, data: Tables) -> None:
        if not self.model.is_private:
            super().auto_assign_transformers(data)
            return
        types = self._checked(data).iloc[:0]
        self._data_processor.prepare_for_fitting(types.astype(dict.fromkeys(types.select_dtypes("category"), object)))

    def _released(self, processed: pd.DataFrame, roles: dict[Hashable, str]) -> StandIn:
        if self._stand_in is None or not processed.equals(self._stand_in.rows):
            raise ValueError("With epsilon=, fit_processed_data takes only the rows that preprocess has just returned.")
        own = {name: role for name, role in self._stand_in.roles.items() if name in self._untouched}
        stand_in, self._stand_in = replace(self._stand_in, roles=roles | own), None
        return stand_in

    @property
    def _named(self) -> list[Hashable]:
        """The stand-in has no people, so SDV may replace their IDs."""
        entity = self._fit_options.get("entity") if self.model.is_private else None
        return [name for name in super()._named if name != entity]

    def _checked(self, data: Tables) -> pd.DataFrame:
        """In place of SDV's validation, whose errors quote rows, only what is public is checked."""
        if not isinstance(data, dict) or list(data) != [self._table_name]:
            raise ValueError(f"Pass the table as {{{self._table_name!r}: DataFrame}}, by its name in the metadata.")
        real = data[self._table_name].rename(columns=str)
        if differing := set(real) ^ set(self._original_metadata.get_column_names()):
            raise ValueError(f"The table and the metadata differ in these columns: {sorted(differing)}.")
        if any(isinstance(each, FixedCombinations) for each in self._constraints):
            raise ValueError(
                "FixedCombinations lists the real combinations, which epsilon= forbids. Join those columns into one."
            )
        return real

    def _within_constraints(self, rows: pd.DataFrame) -> pd.DataFrame:
        """SDV refuses a table in which any row breaks a constraint, and the stand-in knows none of them."""
        for constraint in self._constraints:
            valid = np.asarray(constraint.is_valid(rows, self._original_metadata))
            if valid.mean() < FEWEST_VALID:
                raise ValueError(f"At this epsilon, too few rows meet the constraint {type(constraint).__name__}.")
            rows = rows[valid].reset_index(drop=True)
        return rows
