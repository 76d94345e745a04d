"""The two generators behind the interface of SDV's CTGANSynthesizer."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sdv.cag.programmable_constraint import ProgrammableConstraintHarness
from sdv.metadata import Metadata
from sdv.single_table.base import FIXED_RNG_SEED
from sdv.single_table.ctgan import LossValuesMixin
from typing_extensions import Unpack

from synthcity_fairvq.common import check_names, notify
from synthcity_fairvq.options import FitOptions, Sampling, select, takes
from synthcity_fairvq.private import Ledger
from synthcity_fairvq.sdv.arguments import SPELT_ALIKE, from_ctgan
from synthcity_fairvq.sdv.constraints import as_rule, consumed_by, is_met_by_rejection
from synthcity_fairvq.sdv.metadata import declared_ranges
from synthcity_fairvq.sdv.private import PrivateSynthesizer
from synthcity_fairvq.synthesizer import RCCGAN, FairDiffuseVQVAE, Synthesizer
from synthcity_fairvq.table import people_line

# Stands for a missing value in a condition while SDV groups the conditions, which would drop it.
MISSING = object()
# The column that tells the model who is who, where SDV has taken the real one out.
PERSON = "(person)"
_LOSS_NAMES = {"loss": "Generator Loss", "generator_loss": "Generator Loss", "discriminator_loss": "Discriminator Loss"}


@dataclass
class Sampler:
    """What SDV asks of a fitted model: a stream of rows that it can start again, and CTGAN's table of losses."""

    synthesizer: Synthesizer

    def set_random_state(self, seed: int) -> None:
        self.synthesizer.restart([seed, self.synthesizer.settings["random_state"] or 0])

    @property
    def loss_values(self) -> pd.DataFrame:
        """A row for each epoch of the main stage. A generator without a discriminator leaves that column missing."""
        fitted: Any = self.synthesizer.fitted
        losses = pd.DataFrame(fitted.stages[-1].records if fitted.stages else {"step": []})
        epochs = (losses["step"].astype(int) - 1) // math.ceil(fitted.n_rows / fitted.engine.config.batch_size)
        losses = losses.rename(columns=_LOSS_NAMES).reindex(columns=["Generator Loss", "Discriminator Loss"])
        # A record is the mean since the last one, so it stands for all the epochs between them.
        each = losses.groupby(epochs).mean().reindex(range(max(epochs, default=-1) + 1), method="bfill")
        return each.reset_index(names="Epoch")


class SingleTableSynthesizer(LossValuesMixin, PrivateSynthesizer):
    """A `Synthesizer` behind SDV's interface. SDV makes the keys and PII, and the synthesizer the other columns.

    Args:
        enforce_min_max_values, enforce_rounding: Ranges and decimal places are kept whatever these say.
        locales: For the PII that SDV makes up.
        options: The arguments of `Synthesizer` and of its `fit`, and those of CTGANSynthesizer.

    Attributes:
        model: The plain-pandas model, for its `table` and `history`.
    """

    generator: ClassVar[type[Synthesizer]]
    _added_constraints: tuple[Any, ...] = ()
    _borrowed: tuple[str, ...] = ()  # columns that SDV makes up, and that the model is shown to find other people by

    def __init__(
        self,
        metadata: Metadata,
        enforce_min_max_values: bool = True,
        enforce_rounding: bool = True,
        locales: Sequence[str] = ("en_US",),
        **options: Any,
    ) -> None:
        enforced = {"enforce_min_max_values": enforce_min_max_values, "enforce_rounding": enforce_rounding}
        self._validate_inputs(**enforced)
        of_model, self._fit_options = from_ctgan({name: on for name, on in enforced.items() if not on} | options)
        self.model, self._options = self.generator(**of_model), options
        super().__init__(metadata, locales if isinstance(locales, str) else list(locales))
        if metadata.tables:
            check_names([*self._named, *(self._fit_options.get("roles") or ())], self.metadata.get_column_names())

    @property
    def privacy(self) -> Ledger | None:
        """The guarantee of a fit with `epsilon`, and what each step spent."""
        return self.model.privacy

    def get_parameters(self) -> dict[str, Any]:
        """The arguments that make another synthesizer like this one. Where one is None, the fit chooses."""
        parameters = {name: value for name, value in super().get_parameters().items() if name != "options"}
        settings: Mapping[str, Any] = self.model.settings
        return parameters | {name: settings[name] for name in SPELT_ALIKE} | self._options

    @takes(Sampling)
    def update_sampling(self, **options: Unpack[Sampling]) -> None:
        """Change how rows are drawn, with no refit."""
        self.model.set_sampling(**options)
        self._options |= options

    def add_constraints(self, constraints: list[Any]) -> None:
        if not isinstance(constraints, list):
            raise ValueError(f"constraints must be a list of sdv.cag objects, not {type(constraints).__name__}.")
        metadata, outcome = self._original_metadata, self._fit_options.get("outcome")
        rejecting = [each for each in constraints if is_met_by_rejection(each, metadata, self._named)]
        super().add_constraints([each for each in constraints if each not in rejecting])
        self._reject_sampling_constraints += rejecting
        self._added_constraints += tuple(constraints)
        self._update_default_transformers()  # the base class has just discarded them
        if self._fit_options.get("protected") and any(outcome in consumed_by(each, metadata) for each in rejecting):
            notify(f"A constraint on {outcome!r} overrides the fairness step, so the rows need not be fair.")

    def _get_all_constraints_list(self) -> list[Any]:
        """In the order in which they were added. SDV would list last those that are met by rejection."""
        place = {id(each): at for at, each in enumerate(self._added_constraints)}
        places = [place.get(id(getattr(each, "programmable_constraint", each)), -1) for each in self._constraints]
        copies = super()._get_all_constraints_list()
        return [copies[at] for at in np.argsort(places, kind="stable")]

    def _fit(self, processed: pd.DataFrame) -> None:
        untouched = self._untouched
        for name in self._named:
            if name not in untouched:
                sdtype = self._original_metadata.tables[self._table_name].columns[name]["sdtype"]
                raise ValueError(
                    f"Column {name!r} must reach the generator as it is, but SDV replaces it: as a key, as PII (its "
                    f"sdtype is {sdtype!r}), or for a transformer or a constraint. Change its sdtype, or drop those."
                )
        # What a transformer makes may look like a key, but never is one.
        made: dict[Hashable, str] = dict.fromkeys(processed.drop(columns=untouched).select_dtypes("number"), "number")
        roles = made | self._roles(processed[untouched], self.metadata)
        self._declare_rules(roles)
        if self.model.is_private:
            self.model.fit_stand_in(self._released(processed, roles), **self._fit_options)
        else:
            self._fit_with_people(processed, roles)
        self._allow_missing()
        self._model = Sampler(self.model)

    def _fit_with_people(self, processed: pd.DataFrame, roles: Mapping[Hashable, str]) -> None:
        found, keys, self._people, self._other_keys = self._people, self._other_keys, None, None
        self._borrowed = ()
        if keys is not None and len(keys) == len(processed):
            self._borrowed = tuple(name for name in keys if name not in processed)
            processed = processed.assign(**{name: keys[name].to_numpy() for name in self._borrowed})
            roles = {**roles, **dict.fromkeys(self._borrowed, "identifier")}
        if found is not None and len(found.of_row) == len(processed):
            notify(people_line(found))
            processed = processed.assign(**{PERSON: found.of_row})
        entity = PERSON if PERSON in processed else None
        self.model.fit(processed, **select(FitOptions, self._fit_options, {"roles": roles, "entity": entity}))

    def _declare_rules(self, roles: Mapping[Hashable, str]) -> None:
        """The constraints on numbers and dates that reach the model as they are. SDV still checks every row."""
        found = filter(None, map(as_rule, self._reject_sampling_constraints))
        usable = {name for name in self._untouched if roles.get(name, "number").partition(":")[0] in ("number", "date")}
        own = self._options.get("rules", True)
        if own is not False and (rules := [rule for names, rule in found if usable.issuperset(names)]):
            self.model.settings["rules"] = [*(own if isinstance(own, list | tuple) else ()), *rules]

    def _sample(self, num_rows: int, conditions: Mapping[str, Any] | pd.DataFrame | None = None) -> pd.DataFrame:
        if not self._random_state_set:
            self._set_random_state(FIXED_RNG_SEED)
        if isinstance(conditions, Mapping):
            conditions = [{name: None if value is MISSING else value for name, value in conditions.items()}]
        cells = pd.DataFrame(conditions)
        rows = self.model.sample(num_rows, given=None if cells.empty else cells)
        return rows.drop(columns=[PERSON, *self._borrowed], errors="ignore")

    def _transform_conditions(self, conditions: pd.DataFrame) -> pd.DataFrame:
        transformed = super()._transform_conditions(conditions)
        return transformed.astype(object).mask(transformed.isna(), MISSING)

    def _validate_conditions_unseen_columns(self, conditions: pd.DataFrame) -> None:
        """Unknown labels fail here too: once SDV is sampling, it hides an error's message behind its own."""
        self._validate_fit_before_sample()
        super()._validate_conditions_unseen_columns(conditions)
        if modelled := [name for name in conditions if name in self._untouched]:
            self.model.table.known(conditions[modelled], np.random.default_rng(0), missing_fixed=True)

    def _validate_conditions(self, conditions: list[pd.DataFrame]) -> None:
        """Refuse what CTGAN could never draw. Only `sample_from_conditions` comes here: known rows stay as they are."""
        untouched, ranges = set(self._untouched), declared_ranges(self._input_metadata)
        for cells in conditions:
            if reason := self.model.table.why_impossible(cells[[name for name in cells if name in untouched]], ranges):
                raise ValueError(
                    f"Unable to sample any rows for the given conditions: {reason} "
                    "To set these values all the same, use sample_remaining_columns."
                )
        super()._validate_conditions(conditions)

    def _sample_with_conditions(
        self,
        conditions: pd.DataFrame,
        max_tries_per_batch: int,
        batch_size: int | None,
        progress_bar: Any = None,
        output_file_path: str | None = None,
    ) -> pd.DataFrame:
        """Draw for all the conditions at once where that is possible: SDV makes a call for each distinct one."""
        programmed = any(isinstance(each, ProgrammableConstraintHarness) for each in self._chained_constraints)
        if programmed or not conditions.columns.isin(self._untouched).all():
            arguments = (conditions, max_tries_per_batch, batch_size, progress_bar, output_file_path)
            return super()._sample_with_conditions(*arguments)
        waiting = conditions.reset_index(drop=True)
        found: list[pd.DataFrame] = []
        while len(waiting) and len(found) < max_tries_per_batch:
            drawn = self._data_processor.reverse_transform(self._sample(len(waiting), waiting))
            valid = self.reverse_transform_constraints(drawn)
            found.append(valid.set_axis(waiting.index[valid.index]))
            waiting = waiting.drop(found[-1].index)
            progress_bar.update(len(valid))
        rows = pd.concat(found).sort_index() if found else pd.DataFrame(index=waiting.index[:0])
        if output_file_path:
            rows.to_csv(output_file_path, index=False, mode="a", header=not Path(output_file_path).exists())
        return rows.set_axis(conditions.index[rows.index])


class FairDiffuseVQVAESynthesizer(SingleTableSynthesizer):
    """FairDiffuseVQVAE. With `protected=` and `outcome=`, it samples with demographic parity."""

    generator = FairDiffuseVQVAE


class RCCGANSynthesizer(SingleTableSynthesizer):
    """RCC-GAN. It applies a fairness step only when `fairness=` asks for one."""

    generator = RCCGAN
