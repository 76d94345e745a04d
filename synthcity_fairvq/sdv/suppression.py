"""SDV's preparation of a table, changed so that nothing in it learns a rare label or an extreme value.

A column normally goes through SDV untouched, and the table layer suppresses its values. But constraints and
transformers remember what they see, so they are shown a table from which those values are already gone.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sdv._utils import MODELABLE_SDTYPES
from sdv.metadata import Metadata
from sdv.metadata.errors import InvalidMetadataError
from sdv.single_table.base import BaseSingleTableSynthesizer

from synthcity_fairvq.common import notify
from synthcity_fairvq.options import TableOptions, as_names, select
from synthcity_fairvq.sdv.constraints import may_learn_from
from synthcity_fairvq.sdv.metadata import roles_of, without_ranges
from synthcity_fairvq.synthesizer import Synthesizer
from synthcity_fairvq.table import People, fit_table, holds_no_missing, people_in

Tables = dict[str, pd.DataFrame]


class SuppressingSynthesizer(BaseSingleTableSynthesizer):
    """Prepares tables for `model`, whose `fit` will be given `_fit_options`."""

    # SDV's own transformers would impute missing values and put them back at random, unlinked to other columns.
    _model_sdtype_transformers: ClassVar = dict.fromkeys(MODELABLE_SDTYPES)

    model: Synthesizer
    _fit_options: dict[str, Any]
    _people: People | None = None
    _other_keys: pd.DataFrame | None = None

    def __init__(self, metadata: Metadata, locales: Sequence[str]) -> None:
        super().__init__(without_ranges(metadata, private=self.model.is_private), locales=locales)
        metadata._reset_updated_flag()
        self._input_metadata = metadata

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_input_metadata": self.get_metadata(), "_people": None, "_other_keys": None}

    def validate(self, data: Tables) -> None:
        """Check the data against the metadata as it was given, ranges included, and against the constraints."""
        if not self.metadata.tables:
            raise InvalidMetadataError("The metadata is empty. Make it with Metadata.detect_from_dataframes(data).")
        trial = copy.deepcopy(self)  # validating fits the constraints
        trial._original_metadata = self._input_metadata
        BaseSingleTableSynthesizer.validate(trial, data)

    def _auto_assign_transformers(self, data: Tables) -> None:
        super()._auto_assign_transformers({name: self._prepared(table) for name, table in data.items()})
        self._forget_formats()

    def _preprocess_helper(self, table: pd.DataFrame) -> pd.DataFrame:
        prepared = self._prepared(table)
        if not self.model.is_private:  # whose stand-in has no people
            self._note_people(prepared)
        return super()._preprocess_helper(prepared)

    def _note_people(self, prepared: pd.DataFrame) -> None:
        # SDV takes keys and PII out before the model sees the table, and with them the best sign of who is who.
        people = people_in(prepared, **select(TableOptions, self.model.settings, self._fit_options))
        self._people = people if people.basis and not set(people.key) <= set(self._modelled(prepared)) else None
        self._other_keys = prepared[[name for other in people.others for name in other.key]]

    def _preprocess(self, table: pd.DataFrame) -> pd.DataFrame:
        processed = super()._preprocess(table)
        self._forget_formats()
        return processed

    @property
    def _constraints(self) -> list[Any]:
        return [*self._chained_constraints, *self._reject_sampling_constraints]

    @property
    def _transformers(self) -> dict[str, Any]:
        """By column; empty until they are assigned."""
        fields = self._data_processor._hyper_transformer.field_transformers
        return {name: each for key, each in fields.items() for name in (key if isinstance(key, tuple) else [key])}

    @property
    def _untouched(self) -> list[str]:
        """The columns that go to the model, and come back from it, as they are."""
        return [name for name in self._get_table_metadata().columns if self._transformers.get(name) is None]

    @property
    def _named(self) -> list[Hashable]:
        """The columns that the fit is told about by name."""
        keys = ("protected", "outcome", "after_outcome", "legitimate", "entity")
        return [name for key in keys for name in as_names(self._fit_options.get(key)) if name is not False]

    def _modelled(self, table: pd.DataFrame) -> list[str]:
        described = self._original_metadata.tables[self._table_name].columns
        return [name for name in table if described[name]["sdtype"] in MODELABLE_SDTYPES]

    def _roles(self, frame: pd.DataFrame, metadata: Metadata) -> dict[Hashable, str]:
        roles = roles_of(frame, metadata.tables[self._table_name].columns, self.model.settings["min_count"])
        return roles | {name: role for name, role in (self._fit_options.get("roles") or {}).items() if name in frame}

    def _forget_formats(self) -> None:
        """The model writes untouched columns in their final form, so SDV need not keep their bounds or labels."""
        processor = self._data_processor
        for name in self._untouched:
            processor.formatters.pop(name, None)
        for name, dtype in processor._dtypes.items():
            transformer = self._transformers.get(name)
            if isinstance(dtype, pd.CategoricalDtype) and (transformer is None or transformer.is_generator()):
                processor._dtypes[name] = "category"

    def _allow_missing(self) -> None:
        """SDV casts each column back to its type, which fails where rare whole numbers have become missing values."""
        dtypes, domains = self._data_processor._dtypes, self.model.table.domains()
        for name in self._untouched:
            if holds_no_missing(dtypes[name]):
                dtypes[name] = domains[name].dtype

    def _prepared(self, real: pd.DataFrame) -> pd.DataFrame:
        """`real`, with values suppressed from the columns that SDV will change. This also fits the constraints."""
        constraints = self._constraints
        generated = [name for name, each in self._transformers.items() if each and each.is_generator()]
        changed = real.columns.difference([*self._untouched, *generated])
        if not constraints and changed.empty:
            return real
        real, min_count = real.reset_index(drop=True), self.model.settings["min_count"]
        suppressed, people, counts = self._suppress(real, changed)
        usable = np.ones((len(real), len(constraints)), dtype=bool)
        for at, constraint in enumerate(constraints):
            usable[:, at] = may_learn_from(constraint, real, suppressed, self._original_metadata, people, min_count)
        if not usable.all(axis=1).any():
            raise ValueError(
                f"Once values that fewer than {min_count} people hold are suppressed, no row meets the constraints."
            )
        self._validate_transform_constraints(suppressed[usable.all(axis=1)], enforce_constraint_fitting=True)
        # Only the constraints that transform the table refuse rows that break them.
        kept = usable[:, : len(self._chained_constraints)].all(axis=1)
        if counts[changed].any() or not kept.all():
            notify(
                f"Suppressed from SDV's constraints and transformers under min_count={min_count}: "
                f"rare or extreme cells {counts[changed].sum():,}, whole rows {(~kept).sum():,}."
            )
        return real.assign(**suppressed[changed])[kept].reset_index(drop=True)

    def _suppress(self, real: pd.DataFrame, changed: pd.Index) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
        """The table as the table layer leaves it, each row's person, and how many cells of each column it replaced."""
        metadata, settings = self._original_metadata, self.model.settings
        people = people_in(real, **select(TableOptions, settings, self._fit_options))
        key = [name for each in (people, *people.others) for name in each.key]
        learnt = [name for name in real if name in (*self._modelled(real), *changed, *key)]
        rng = np.random.default_rng(settings["random_state"])
        options = select(TableOptions, settings, self._fit_options, {"roles": self._roles(real[learnt], metadata)})
        table, rows = fit_table(real[learnt], rng=rng, quiet=True, **options)
        # A Categorical's type lists its values, and constraints keep the types even of keys and PII.
        rest = real.drop(columns=learnt)
        rest = rest.astype(dict.fromkeys(rest.select_dtypes("category"), object))
        suppressed = table.decode(rows.values, rng).join(rest)[real.columns]
        return suppressed, pd.Series(rows.people), table.roles.set_index("column")["withheld_cells"]
