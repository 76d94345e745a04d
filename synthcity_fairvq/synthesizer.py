"""The plain-pandas interface that both generators share."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import torch

from synthcity_fairvq import storage
from synthcity_fairvq.batches import Batches
from synthcity_fairvq.conditions import Condition, read_conditions
from synthcity_fairvq.fairness import Notion
from synthcity_fairvq.notices import notify
from synthcity_fairvq.options import GroupShares, Sampling, Settings, as_names, check_choice, check_count
from synthcity_fairvq.pipeline import Pipeline, Roles
from synthcity_fairvq.table import Role, Table
from synthcity_fairvq.table.checks import check_frame, check_names
from synthcity_fairvq.table.keys import KEY_BLOCK
from synthcity_fairvq.table.people import MIN_COUNT

Self = TypeVar("Self", bound="Synthesizer")
Given: TypeAlias = Mapping[Any, Any] | pd.DataFrame
Where = Iterable[tuple[Hashable, str, Any]]

# Each seed numbers its rows within a block of its own, so that keys differ between seeds and repeat for one.
KEY_BLOCKS = 9 * 10**6


def _first_row(seed: int) -> int:
    return (1 + seed % KEY_BLOCKS) * KEY_BLOCK


class Synthesizer:
    """Learns a table, and draws new rows like it.

    Args:
        random_state: Repeats the fit, and the series of unseeded samples after it, on a given device.
        max_seconds: A time budget for the fit. Training is shortened to end within it.
        preset: "default" is what measures best; "paper" is the published configuration.
        device: Where the networks run. A GPU by default, if there is one.
        verbose: Show progress bars.
        epochs: A ceiling on passes over the rows. Held-out loss may stop training sooner.
        batch_size, lr: Override the preset's.
        min_count: Labels held by fewer people, and numbers beyond the `min_count`-th highest and lowest, are withheld.
        rules: Find exact relations between columns, and keep them in every row.
        config: Overrides fields of the preset, for ablations.
        fairness, strength, group_shares, guidance: The defaults of `sample`.
    """

    name: ClassVar[str]
    presets: ClassVar[Mapping[str, Any]]
    fair_by_default: ClassVar[bool]
    guided: ClassVar[bool]

    def __init__(
        self,
        *,
        random_state: int | None = None,
        max_seconds: float | None = None,
        preset: Literal["default", "paper"] = "default",
        device: str | torch.device | None = None,
        verbose: bool = True,
        epochs: int | None = None,
        batch_size: int | None = None,
        lr: float | None = None,
        min_count: int = MIN_COUNT,
        rules: bool = True,
        config: Mapping[str, Any] | None = None,
        fairness: Notion | None = None,
        strength: float = 1.0,
        group_shares: GroupShares | None = None,
        guidance: float = 1.0,
    ) -> None:
        check_choice("preset", preset, self.presets)
        for field in config or {}:
            check_choice("A key of config", field, [known.name for known in fields(self.presets[preset])])
        self.config = replace(self.presets[preset], **(config or {}))
        self.settings = Settings(preset, random_state, max_seconds, epochs, batch_size, lr, min_count, rules)
        if group_shares is None:
            group_shares = "uniform" if preset == "paper" and self.guided else "real"
        self.sampling = self._allowed(Sampling(fairness, strength, group_shares, guidance))
        self.device, self.verbose = None if device is None else str(torch.device(device)), verbose
        self._pipeline: Pipeline | None = None
        self.restart(None)

    def fit(
        self: Self,
        data: pd.DataFrame,
        *,
        protected: Hashable | Sequence[Hashable] = (),
        outcome: Hashable | None = None,
        favorable: Any = None,
        bins: Mapping[Hashable, Sequence[Any]] | None = None,
        after_outcome: Hashable | Sequence[Hashable] = (),
        roles: Mapping[Hashable, Role] | None = None,
        entity: Hashable | None = None,
    ) -> Self:
        """Learn `data`, from a clean start. If the fit fails or is interrupted, the model stays as it was.

        Args:
            protected: The column or columns whose groups are to be treated alike.
            outcome: The column that downstream models will predict, and that fairness changes.
            favorable: The outcome's good label.
            bins: The edges of the groups of a protected number or date, by column.
            after_outcome: Columns that follow from the outcome. They are drawn again where it changes.
            roles: Overrides the inferred role of columns; see `table.roles`.
            entity: The column that identifies a person, where people have several rows.
        """
        check_frame(data)
        named = Roles(as_names(protected, data.columns), outcome, favorable, as_names(after_outcome, data.columns))
        if stray := [name for name in bins or {} if name not in named.protected]:
            raise ValueError(f"bins are for protected columns, and {stray[0]!r} is not protected.")
        self._pipeline = Pipeline.fit(
            data,
            self.config,
            named,
            self.settings,
            self.sampling_for(named),
            bins=bins or {},
            column_roles=roles,
            entity=entity,
            device=self._device,
            verbose=self.verbose,
        )
        self.restart(self.settings.random_state)
        return self

    def sample(
        self,
        n: int | None = None,
        *,
        random_state: int | None = None,
        fairness: Notion | None = None,
        strength: float | None = None,
        group_shares: GroupShares | None = None,
        guidance: float | None = None,
        given: Given | None = None,
        where: Where = (),
    ) -> pd.DataFrame:
        """Exactly `n` new rows, with the columns and types of the table that was fitted.

        Args:
            n: By default, as many as `given` has if it is a DataFrame, and else as many as were fitted.
            random_state: Repeats the rows. Without it, each call gives others.
            fairness: "demographic_parity", "equalized_odds", "equal_opportunity" or "none".
            strength: From 0, which is the same as "none", to 1.
            group_shares: The sizes of the protected groups: "real", "uniform", or a share for each.
            guidance: The classifier-free guidance scale.
            given: Cells that every row has, by column; or a DataFrame of them, with a row for each row.
            where: Conditions that every row meets, such as `[("age", ">=", 65)]`.
        """
        batches = self.batches(
            n,
            random_state=random_state,
            fairness=fairness,
            strength=strength,
            group_shares=group_shares,
            guidance=guidance,
            given=given,
            where=where,
        )
        return batches.joined()

    def batches(
        self,
        n: int | None = None,
        *,
        random_state: int | None = None,
        given: Given | None = None,
        where: Where = (),
        **options: Any,
    ) -> Batches:
        """The rows of `sample`, for the same arguments, as a lazy sequence of DataFrames in flat memory."""
        conditions = read_conditions(where)
        cells: pd.DataFrame | None = None
        if isinstance(given, pd.DataFrame):
            cells, n = given.copy(), len(given) if n is None else n
            if len(given) not in (1, n):
                raise ValueError(f"given has {len(given)} rows, but {n} rows were asked for.")
        elif given is not None and not isinstance(given, Mapping):
            raise TypeError(f"given must map columns to values, or be a DataFrame, not {type(given).__name__}.")
        elif given:
            cells = pd.DataFrame([dict(given)])
        for condition in conditions:
            self._check_condition(condition)
            if condition.operator == "==" and (cells is None or condition.column not in cells):
                cells = pd.DataFrame(index=[0]) if cells is None else cells
                cells[condition.column] = condition.value
                conditions = [other for other in conditions if other is not condition]
        return self._request(self.fitted.n_rows if n is None else n, cells, True, conditions, random_state, options)

    def complete(
        self,
        rows: pd.DataFrame,
        *,
        draws: int = 1,
        random_state: int | None = None,
        fairness: Notion | None = None,
        strength: float | None = None,
        guidance: float | None = None,
    ) -> pd.DataFrame:
        """`rows` with their blank cells and absent columns drawn to suit the rest. Other cells and the index stay.

        Args:
            draws: One draw keeps the table's distribution. The consensus of many, such as 15, is the closer guess.
        """
        check_count("draws", draws, 1)
        if not isinstance(rows, pd.DataFrame):
            raise TypeError(f"rows must be a DataFrame, not {type(rows).__name__}.")
        options = {"fairness": fairness, "strength": strength, "guidance": guidance, "group_shares": "real"}
        batches = self._request(len(rows), rows, False, [], random_state, options)
        return replace(batches, draws=draws).joined().set_axis(rows.index)

    def set_sampling(self, **options: Any) -> None:
        """Change the default `fairness`, `strength`, `group_shares` or `guidance`, with no refit."""
        sampling = self._allowed(self.sampling.but(**options))
        if self._pipeline is not None:
            self._pipeline.check(sampling)
        self.sampling = sampling

    def sampling_for(self, roles: Roles) -> Sampling:
        """The default sampling options, with `fairness` settled for a table whose columns have these roles."""
        if self.sampling.fairness is not None:
            return self.sampling
        fair = self.fair_by_default and self.settings.preset != "paper" and bool(roles.protected)
        return self.sampling.but(fairness="demographic_parity" if fair else "none")

    def avoid(self, rows: pd.DataFrame) -> None:
        """Keep surrogates from equalling any value of `rows`: the rows that were fitted, and any that were held out."""
        check_frame(rows)
        check_names(self.table.names, rows.columns.tolist(), "the fit")
        rng = np.random.default_rng(self.settings.random_state)
        self._pipeline = replace(self.fitted, table=self.table.clear_of(rows, self.settings.min_count, rng))

    def weigh_groups(self, rows: pd.DataFrame, weights: np.ndarray) -> None:
        """Make the "real" group shares those of a population, in which each of `rows` stands for `weights` rows."""
        groups = self.fitted.groups
        sizes = np.bincount(groups.of(self.table.read(rows)), weights, len(groups.names))
        self._pipeline = replace(self.fitted, groups=replace(groups, real_shares=sizes / sizes.sum()))

    def restart(self, seed: int | Sequence[int] | None) -> None:
        """Start the series of unseeded samples, and their keys, again from `seed`."""
        self._seeds, self._next_row = np.random.default_rng(seed).spawn(1)[0], 0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `synthcity_fairvq.load` opens on any device. It holds no training row."""
        parts = {"config": self.config, "settings": self.settings, "sampling": self.sampling, "pipeline": self.fitted}
        storage.write({"generator": self.name, **parts}, path)

    @classmethod
    def _restore(cls: type[Self], saved: Mapping[str, Any], device: str | torch.device | None) -> Self:
        model = cls(device=device)
        model.config, model.settings, model.sampling = saved["config"], saved["settings"], saved["sampling"]
        # Other copies of the file may be sampling too, so this one takes keys from a block of its own.
        model._pipeline, model._next_row = saved["pipeline"], _first_row(int(model._seeds.integers(KEY_BLOCKS)))
        return model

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
        return self.fitted.roles.protected

    @property
    def outcome(self) -> Hashable | None:
        return self.fitted.roles.outcome

    @property
    def favorable(self) -> Any:
        return self.fitted.roles.favorable

    @property
    def is_fair(self) -> bool:
        """Whether `sample` applies a fairness step by default."""
        return self.sampling_for(self.fitted.roles).is_fair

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
        return torch.device(self.device or ("cuda" if torch.cuda.is_available() else "cpu"))

    def _allowed(self, sampling: Sampling) -> Sampling:
        if sampling.guidance != 1 and not self.guided:
            raise ValueError(f"{self.name} has no classifier-free guidance, so guidance must be 1.")
        return sampling

    def _check_condition(self, condition: Condition) -> None:
        """Fail at once on an unknown column or label, which drawing rows would only show as an impossible rule."""
        check_names([condition.column], self.table.names, "where")
        if self.table.field(condition.column).surrogate and not condition.suits_surrogates:
            raise ValueError(
                f"The condition {condition} cannot be met: {condition.column!r} gets fresh surrogates, of which only "
                "the blanks are modelled. Set its cells with given=, or change its role with roles= at fit."
            )
        if condition.operator == "in":
            self.table.known(
                pd.DataFrame({condition.column: condition.listed}), np.random.default_rng(), gaps_fixed=True
            )

    def _request(
        self,
        n: int,
        given: pd.DataFrame | None,
        gaps_fixed: bool,
        conditions: list[Condition],
        random_state: int | None,
        options: Mapping[str, Any],
    ) -> Batches:
        pipeline = self.fitted
        check_count("The number of rows", n, 0)
        sampling = self._allowed(self.sampling_for(pipeline.roles).but(**options))
        pipeline.check(sampling)
        if sampling.is_fair and sampling.fairness != self.sampling_for(pipeline.roles).fairness:
            pipeline.caution(sampling)  # the fit has done so for its own notion

        named = {condition.column for condition in conditions}
        if given is not None:
            named |= {name for name in given if gaps_fixed or given[name].notna().any()}
        if sampling.is_fair and named & {self.outcome, *self.table.dependants(self.outcome)}:
            notify(f"What is asked of {self.outcome!r} overrides the fairness step, so these rows need not be fair.")
        if sampling.group_shares != "real" and named & set(self.protected):
            notify("What is asked of the protected columns overrides group_shares.")
            sampling = sampling.but(group_shares="real")

        if random_state is None:
            seed, first_row = int(self._seeds.integers(2**63)), self._next_row
            self._next_row += n
        else:
            check_count("random_state", random_state, 0)
            seed, first_row = int(random_state), _first_row(int(random_state))
        return Batches(pipeline, int(n), sampling, given, gaps_fixed, conditions, seed, first_row, self._device)
