"""The two generators as plain-pandas classes, and opening a saved one."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
import torch
from typing_extensions import Unpack

from synthcity_fairvq import rccgan, vqdiffusion
from synthcity_fairvq.common import check_choice, check_names, sharing_cores
from synthcity_fairvq.io.models import from_bytes, read_model, refusing_damage, to_bytes, write_model
from synthcity_fairvq.neural import Engine, choose_device
from synthcity_fairvq.options import (
    DrawOptions,
    FitOptions,
    ModelOptions,
    Sampling,
    Settings,
    check_arguments,
    check_row_count,
    declared,
    is_fair,
    resolve,
    select,
    settle_budget,
    settle_columns,
    takes,
)
from synthcity_fairvq.pipeline import (
    Batches,
    Condition,
    Given,
    Pipeline,
    Seeds,
    Where,
    check_draws,
    first_row_for,
    fit_pipeline,
    overridden,
    read_request,
    try_out,
)
from synthcity_fairvq.private import Ledger, StandIn, release
from synthcity_fairvq.rccgan import fit_gan
from synthcity_fairvq.table import DECLARED, Table, check_frame
from synthcity_fairvq.vqdiffusion import fit_diffusion

Self = TypeVar("Self", bound="Synthesizer")


class Synthesizer:
    """Learns a table, and draws new rows like it."""

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Any]]
    train: ClassVar[Callable[..., Engine]]
    fair_by_default: ClassVar[bool]
    guided: ClassVar[bool]

    @takes(ModelOptions)
    def __init__(self, **options: Unpack[ModelOptions]) -> None:
        """`fairness`, `strength`, `selection_rate`, `group_shares` and `guidance` become the defaults of `sample`."""
        options = resolve(ModelOptions, options)
        self.settings = select(Settings, options, settle_budget(options), {"device": _device_name(options["device"])})
        preset, overrides = self.presets[options["preset"]], options["config"] or {}
        for field in overrides:
            check_choice("A key of config", field, [known.name for known in dataclasses.fields(preset)])
        self.config = replace(preset, **overrides)
        shares = "uniform" if options["preset"] == "paper" and self.guided else "real"
        self.sampling = self._allowed(select(Sampling, {"group_shares": shares}, options))
        self._pipeline: Pipeline | None = None
        self.restart(None)

    @takes(FitOptions)
    def fit(self: Self, data: pd.DataFrame, **options: Unpack[FitOptions]) -> Self:
        """Learn `data`, from a clean start. If the fit fails or is interrupted, the model stays as it was."""
        if self.is_private:
            return self.fit_stand_in(self.stand_in(data, **options), **options)
        return self._fit(data, _named(data, options), None)

    def stand_in(self, data: pd.DataFrame, **options: Unpack[FitOptions]) -> StandIn:
        """The first half of a private fit, which spends the budget, for a host that prepares the rows in between."""
        return release(data, _named(data, options), self.settings)

    def fit_stand_in(self: Self, stand_in: StandIn, **options: Unpack[FitOptions]) -> Self:
        """The second half, which reads no real row."""
        named = _named(stand_in.rows, {**options, "roles": stand_in.roles})
        return self._fit(stand_in.rows, named, stand_in.ledger)

    def fit_weighed(self: Self, data: pd.DataFrame, weights: np.ndarray, **options: Unpack[FitOptions]) -> Self:
        """Learn a sample whose rows stand for `weights` rows each, in the shares of groups and outcomes."""
        self._check_not_private("Weighing the groups")
        return self._fit(data, _named(data, options), None, weights)

    def _fit(
        self: Self, data: pd.DataFrame, named: FitOptions, privacy: Ledger | None, weights: np.ndarray | None = None
    ) -> Self:
        train, sampling = partial(type(self).train, self.config), self.sampling_for(named["protected"])
        # Only the papers' networks are large enough for torch to share one operation well among cores.
        with nullcontext() if self.settings["preset"] == "paper" else sharing_cores():
            pipeline = fit_pipeline(
                data, train, self.config, named, self.settings, sampling, self._device, privacy, weights
            )
        self._pipeline = pipeline
        self.restart(self.settings["random_state"])
        return self

    @takes(Sampling)
    def sample(
        self,
        n: int | None = None,
        *,
        random_state: int | None = None,
        given: Given | None = None,
        where: Where = (),
        **options: Unpack[Sampling],
    ) -> pd.DataFrame:
        """Exactly `n` new rows, with the columns and types of the table that was fitted.

        Args:
            n: By default, as many as `given` has if it is a DataFrame, and else as many as were fitted.
            random_state: Repeats the rows. Without it, each call gives others.
            given: Cells that every row has, by column; or a DataFrame of them, with a row for each row.
            where: Conditions that every row meets, such as `[("age", ">=", 65)]`.
        """
        return self.batches(n, random_state=random_state, given=given, where=where, **options).joined()

    @takes(Sampling)
    def batches(
        self,
        n: int | None = None,
        *,
        random_state: int | None = None,
        given: Given | None = None,
        where: Where = (),
        **options: Unpack[Sampling],
    ) -> Batches:
        """The rows of `sample`, for the same arguments, as a lazy sequence of DataFrames in flat memory."""
        n, cells, conditions = read_request(self.fitted, n, given, where)
        return self._request(n, cells, conditions, random_state, options, missing_fixed=True)

    @takes(DrawOptions)
    def complete(
        self, rows: pd.DataFrame, *, draws: int = 1, random_state: int | None = None, **options: Unpack[DrawOptions]
    ) -> pd.DataFrame:
        """`rows` with their missing cells and absent columns drawn to suit the rest. Other cells and the index stay.

        Outcomes that are filled follow the real table, unless this call asks for `fairness`.

        Args:
            draws: One draw keeps the table's distribution. The consensus of many, such as 15, is the closer guess.
        """
        check_draws(draws)
        check_arguments(options, declared(DrawOptions))
        if not isinstance(rows, pd.DataFrame):
            raise TypeError(f"rows must be a DataFrame, not {type(rows).__name__}.")
        asked = {**options, "group_shares": "real"}
        if options.get("fairness") is None and not options.get("selection_rate"):
            asked["fairness"] = "none"
        batches = self._request(len(rows), rows, [], random_state, asked, missing_fixed=False)
        return replace(batches, draws=draws).joined().set_axis(rows.index)

    @takes(Sampling)
    def set_sampling(self, **options: Unpack[Sampling]) -> None:
        """Change the defaults of `sample`, with no refit."""
        sampling = self._allowed(resolve(Sampling, options, self.sampling))
        if self._pipeline is not None:
            self._pipeline.check(self.sampling_for(self.protected, sampling))
        self.sampling = sampling

    def sampling_for(self, protected: Sequence[Hashable], options: Mapping[str, Any] | None = None) -> Sampling:
        """The sampling `options` over the defaults, with `fairness` settled for these protected columns."""
        sampling = resolve(Sampling, options or {}, self.sampling)
        sampling["selection_rate"] = sampling["selection_rate"] or None
        fair = self.fair_by_default and self.settings["preset"] != "paper" and bool(protected)
        fair = fair or sampling["selection_rate"] is not None
        return select(Sampling, {"fairness": "demographic_parity" if fair else "none"}, sampling)

    @takes(Sampling)
    def provenance(
        self,
        *,
        random_state: int | None = None,
        given: Given | None = None,
        where: Where = (),
        **options: Unpack[Sampling],
    ) -> dict[str, Any]:
        """How rows that `sample` draws with these arguments are made, for `evaluate` to heed and to record."""
        seeds = {"fit_seed": self.settings["random_state"], "sample_seed": random_state}
        sampling = self.sampling_for(self.protected, options)
        budget: Mapping[str, Any] = self.privacy.facts if self.privacy else {"privacy_budget": None}
        # Only the columns, since given cells may be those of real people.
        _, cells, conditions = read_request(self.fitted, None, given, where)
        columns = list(dict.fromkeys([*(() if cells is None else cells), *(each.column for each in conditions)]))
        told = self._told | ({"conditioned_on": columns} if columns else {})
        return {"generator": self.name, "preset": self.settings["preset"], **seeds, **sampling, **told, **budget}

    @property
    def _told(self) -> dict[str, Any]:
        """The options that the fit was given, with the columns that it derives from the outcome."""
        told: dict[str, Any] = {**self.fitted.described, "min_count": self.settings["min_count"]}
        changed = [] if self.outcome is None else [self.outcome, *told["after_outcome"]]
        told["after_outcome"] = [*changed[1:], *(each for name in changed for each in self.table.dependants(name))]
        # A private fit declares every role by itself, and an evaluation should check those.
        chosen = [] if self.privacy else self.table.roles.loc[lambda roles: roles.reason == DECLARED, "column"].tolist()
        told["roles"] = {name: role for name, role in told["roles"].items() if name in chosen}
        told |= {name: list(told[name]) for name in ("protected", "legitimate")}
        told["rules"] = [] if isinstance(rules := self.settings["rules"], bool) else list(rules)
        unset = [name for name, each in told.items() if each is None or (isinstance(each, list | dict) and not each)]
        return {"legitimate": None} | {name: each for name, each in told.items() if name not in unset}

    def avoid(self, rows: pd.DataFrame) -> None:
        """Keep surrogates from equalling any value of `rows`, such as those that were held out of the fit."""
        check_frame(rows)
        check_names(self.table.names, rows.columns.tolist(), "the fit")
        self.keep_clear_of(self.table.clashes(rows))

    def keep_clear_of(self, clashes: Mapping[Hashable, pd.Series]) -> None:
        """`avoid`, for rows that are not in one place: `clashes` joins what `table.clashes` found in each part."""
        self._check_not_private("Keeping surrogates clear of real values")
        self._pipeline = replace(self.fitted, table=self.table.clear_of(clashes))

    def restart(self, seed: int | Sequence[int] | None) -> None:
        """Start the series of unseeded samples, and their keys, again from `seed`."""
        self._seeds = Seeds(seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `synthcity_fairvq.load` opens on any device. It holds no training row."""
        write_model(self._tree(self.fitted), path)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle embeds the model file, so it names none of the classes inside and opens as that file does."""
        device, verbose = self.settings["device"], self.settings["verbose"]
        return {"file": to_bytes(self._tree(self._pipeline)), "device": device, "verbose": verbose}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._restore(from_bytes(state["file"]), state)

    def _tree(self, pipeline: Pipeline | None) -> dict[str, Any]:
        parts = {"config": self.config, "settings": {**self.settings, "device": None}, "sampling": self.sampling}
        return {"generator": self.name, **parts, "pipeline": pipeline}

    def _restore(self, tree: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        self.config, self._pipeline = tree["config"], tree["pipeline"]
        self.settings, self.sampling = select(Settings, tree["settings"], settings), select(Sampling, tree["sampling"])
        self.restart(None)
        self._seeds.part_ways()

    @property
    def fitted(self) -> Pipeline:
        if self._pipeline is None:
            raise RuntimeError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._pipeline

    @property
    def table(self) -> Table:
        """What the fit found out about the columns: see its `roles` and `rules`."""
        return self.fitted.table

    @property
    def protected(self) -> tuple[Hashable, ...]:
        return tuple(self.fitted.named["protected"])

    @property
    def outcome(self) -> Hashable | None:
        return self.fitted.named["outcome"]

    @property
    def favorable(self) -> Any:
        return self.fitted.named["favorable"]

    @property
    def is_fair(self) -> bool:
        """Whether `sample` applies a fairness step by default."""
        return is_fair(self.sampling_for(self.protected))

    @property
    def is_private(self) -> bool:
        """Whether a fit is differentially private."""
        return self.settings["epsilon"] is not None

    @property
    def privacy(self) -> Ledger | None:
        """The guarantee of a fit with `epsilon`, and what each step spent. None for any other fit."""
        return self.fitted.privacy

    @property
    def history(self) -> pd.DataFrame:
        """The losses through each stage of training, and why the stage stopped."""
        return pd.DataFrame(
            {"stage": stage.name, **record, "stopped": stage.stopped}
            for stage in self.fitted.stages
            for record in stage.records
        )

    @property
    def _device(self) -> torch.device:
        return choose_device(self.settings["device"])

    def _check_not_private(self, what: str) -> None:
        if self.is_private:
            raise ValueError(f"{what} would read real rows outside the budget, so a model with epsilon= cannot do it.")

    def _allowed(self, sampling: Sampling) -> Sampling:
        if sampling["guidance"] != 1 and not self.guided:
            raise ValueError(f"{self.name} has no classifier-free guidance, so guidance must be 1.")
        return sampling

    def _request(
        self,
        n: int,
        given: pd.DataFrame | None,
        conditions: list[Condition],
        random_state: int | None,
        options: Mapping[str, Any],
        *,
        missing_fixed: bool,
    ) -> Batches:
        check_row_count(n)
        pipeline, defaults = self.fitted, self.sampling_for(self.protected)
        sampling = self._allowed(self.sampling_for(self.protected, options))
        pipeline.check(sampling)
        if is_fair(sampling) and any(
            sampling[key] != defaults[key] for key in ("fairness", "strength", "selection_rate")
        ):
            pipeline.caution(sampling)  # the fit has done so for its own notion
        asked_of = {condition.column for condition in conditions}
        if given is not None:
            asked_of |= {name for name in given if missing_fixed or given[name].notna().any()}
        sampling, (seed, first_row) = overridden(pipeline, sampling, asked_of), self._seeds.take(int(n), random_state)
        if random_state is not None and pipeline.keys_follow_request:
            first_row = first_row_for(
                random_state, n, given, conditions, sampling["group_shares"], sampling["guidance"]
            )
        return Batches(pipeline, int(n), sampling, given, missing_fixed, conditions, seed, first_row, self._device)


class FairDiffuseVQVAE(Synthesizer):
    """A VQ autoencoder and a diffusion refiner. Given a protected column, it samples with demographic parity."""

    name = "fair_diffuse_vqvae"
    presets = vqdiffusion.PRESETS
    train = fit_diffusion
    fair_by_default = True
    guided = True


class RCCGAN(Synthesizer):
    """A regularised compound-conditional GAN. It applies a fairness step only when `fairness=` asks for one."""

    name = "rccgan"
    presets = rccgan.PRESETS
    train = fit_gan
    fair_by_default = False
    guided = False


GENERATORS: dict[str, type[Synthesizer]] = {cls.name: cls for cls in (FairDiffuseVQVAE, RCCGAN)}


def load(path: str | os.PathLike[str], *, device: str | torch.device | None = None) -> Synthesizer:
    """Open a model that `save` wrote, in this release or an earlier one. Nothing in the file is executed."""
    tree, settings = read_model(path), {"device": _device_name(device)}
    with refusing_damage(path):
        model = GENERATORS[tree["generator"]]()
        model._restore(tree, settings)
        try_out(model.fitted)
    return model


def _named(data: pd.DataFrame, options: Mapping[str, Any]) -> FitOptions:
    check_frame(data)
    return settle_columns(resolve(FitOptions, options), data.columns)


def _device_name(device: str | torch.device | None) -> str | None:
    return None if device is None else str(torch.device(device))
