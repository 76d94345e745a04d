"""The path of a table, written once for both generators: withhold and encode, generate, make fair, decode."""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from synthcity_fairvq.engine import Engine, Grouping, Recipe
from synthcity_fairvq.fairness import Groups, OutcomeStep
from synthcity_fairvq.fairness.outcome_model import read_outcome
from synthcity_fairvq.notices import notify
from synthcity_fairvq.options import Sampling, Settings
from synthcity_fairvq.storage import stored
from synthcity_fairvq.table import Table
from synthcity_fairvq.table.people import TINY_TABLE
from synthcity_fairvq.table.values import Indices, Known, Values
from synthcity_fairvq.training import Run, Stage

# Of max_seconds, what the generator may take when the outcome model must follow it.
GENERATOR_SHARE = 0.8


@stored("Roles")
@dataclass(frozen=True)
class Roles:
    """The columns that fairness is about."""

    protected: tuple[Hashable, ...]
    outcome: Hashable | None
    favorable: Any
    after_outcome: tuple[Hashable, ...]

    def __post_init__(self) -> None:
        if self.outcome is None and (self.after_outcome or self.favorable is not None):
            raise ValueError("favorable and after_outcome describe the outcome, so they need outcome=.")
        for name in self.after_outcome:
            if name == self.outcome or name in self.protected:
                raise ValueError(f"{name!r} is the outcome or is protected, so it cannot be in after_outcome.")

    @property
    def named(self) -> list[Hashable]:
        return [*([] if self.outcome is None else [self.outcome]), *self.protected, *self.after_outcome]

    def obstacle(self, table: Table, min_count: int) -> str | None:
        """Why no fairness step can be applied to `table`, if there is a reason."""
        if not self.protected:
            return "Fairness needs groups: name the protected column with protected=."
        if self.outcome is None:
            return "Fairness changes an outcome: name it with outcome=, or pass fairness='none'."
        if self.outcome in self.protected:
            return f"{self.outcome!r} is both protected and the outcome, so it cannot be made fair."
        for name in (self.outcome, *self.protected):
            if count := table.withheld_labels(name):
                return (
                    f"{count} label(s) of {name!r} are held by fewer than {min_count} people and would vanish, so "
                    "fairness cannot cover them. Merge them into larger ones, drop their rows, or lower min_count."
                )
        if causes := [name for name in table.determinants(self.outcome) if name not in self.after_outcome]:
            return (
                f"{self.outcome!r} is determined exactly by {', '.join(map(repr, causes))}, so it cannot be changed "
                "for fairness. If those columns follow from the outcome, name them in after_outcome; else drop them."
            )
        return None


@stored("Pipeline")
@dataclass(frozen=True)
class Pipeline:
    """Everything that a fit learns. `obstacle` says why fairness cannot be switched on, if it cannot."""

    table: Table
    roles: Roles
    groups: Groups
    engine: Engine
    outcome_step: OutcomeStep | None
    obstacle: str | None
    stages: list[Stage]
    n_rows: int

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        recipe: Recipe,
        roles: Roles,
        settings: Settings,
        sampling: Sampling,
        *,
        bins: Mapping[Hashable, Sequence[float]],
        column_roles: Mapping[Hashable, Any] | None,
        entity: Hashable | None,
        device: torch.device,
        verbose: bool,
    ) -> Pipeline:
        began, rng = time.monotonic(), np.random.default_rng(settings.random_state)
        table, rows = Table.fit(
            frame,
            roles=column_roles,
            entity=entity,
            min_count=settings.min_count,
            rules=settings.rules,
            keep=list(dict.fromkeys(roles.named)),
            rng=rng,
        )
        obstacle = roles.obstacle(table, settings.min_count)
        if obstacle and sampling.fairness != "none":
            raise ValueError(obstacle)
        groups = Groups.named(table, rows, roles.protected, bins)
        if len(groups.names) < 2 and sampling.fairness != "none":
            raise ValueError(f"Fairness compares groups, but all rows fall into one: {groups.names[0]}.")
        # A mistake in the shares or the favourable label should not wait for the end of training.
        groups.shares(sampling.group_shares)
        favorable = None
        if roles.favorable is not None:
            favorable = table.field(roles.outcome).as_modelled(roles.favorable)
            read_outcome(rows, table.index(roles.outcome), favorable)
        if rows.n_people < TINY_TABLE:
            notify(
                f"With fewer than {TINY_TABLE} people, synthetic rows may lie close to real ones. Check with evaluate."
            )
        notify(_fairness_line(roles, groups, sampling))
        for note in groups.notes:
            notify(note)

        def deadline(share: float) -> float | None:
            return None if settings.max_seconds is None else began + share * settings.max_seconds

        has_step = roles.outcome is not None and roles.outcome not in roles.protected
        run = Run(device, rng, deadline(GENERATOR_SHARE if has_step else 0.97), verbose)
        run.epochs, run.batch_size, run.lr = settings.epochs, settings.batch_size, settings.lr
        with torch.enable_grad():
            engine = recipe.fit(rows, Grouping(groups.of(rows.values), len(groups.names), groups.columns), run)
        if any(stage.stopped == "time budget" for stage in run.stages):
            notify(f"max_seconds={settings.max_seconds:g} cut training short: a longer fit gives more faithful rows.")
        pipeline = cls(table, roles, groups, engine, None, obstacle, run.stages, len(frame))
        if not has_step:
            return pipeline

        n_trial = int(np.clip(len(frame), 10_000, 40_000 if settings.max_seconds is None else 10_000))
        wanted = allot(groups.shares("real"), n_trial, rng)
        generated = pipeline.generate(Known.nothing(n_trial, len(table.columns)), wanted, 1.0, rng, device)
        step = OutcomeStep.fit(
            rows,
            groups,
            table.index(roles.outcome),
            favorable=favorable,
            after=[table.index(name) for name in roles.after_outcome],
            generated=generated,
            rng=rng,
            deadline=deadline(1.0),
        )
        pipeline = replace(pipeline, outcome_step=step)
        if sampling.fairness != "none":
            pipeline.check(sampling)
            pipeline.caution(sampling)
        return pipeline

    def check(self, sampling: Sampling) -> None:
        """Raise if these options ask for a fairness or for group shares that this table cannot have."""
        self.groups.shares(sampling.group_shares)
        if sampling.fairness is not None and sampling.fairness != "none":
            if self.obstacle or self.outcome_step is None:
                raise ValueError(self.obstacle)
            self.outcome_step.check(sampling.fairness)

    def caution(self, sampling: Sampling) -> None:
        """Say what the fit found that may keep the chosen fairness from holding."""
        for note in self.outcome_step.notes_for(sampling.fairness or "none") if self.outcome_step else ():
            notify(note)

    def generate(
        self, known: Known, groups: Indices | None, guidance: float, rng: np.random.Generator, device: torch.device
    ) -> Values:
        """The generator's own rows, made to keep the table's rules."""
        values = self.engine.sample(known, rng, device, groups=groups, guidance=guidance)
        return self.table.enforce(values, known.fixed, rng)

    def draw(
        self, known: Known, groups: Indices | None, sampling: Sampling, rng: np.random.Generator, device: torch.device
    ) -> tuple[Values, int]:
        """Finished rows, and in how many of them a given cell or a rule undid the fairness step's change."""
        # A stream each, so that for one seed the fairness options change nothing but the outcome.
        for_rows, for_outcome, for_repair = rng.spawn(3)
        values = self.generate(known, groups, sampling.guidance, for_rows, device)
        if self.outcome_step is None:
            return values, 0
        outcome = self.table.index(self.roles.outcome)
        wished = self.outcome_step.apply(values, sampling.fairness or "none", sampling.strength, for_outcome)
        changed = ~known.fixed[:, outcome] & (wished != values[:, outcome]) & ~np.isnan(wished)
        if changed.any():
            rows, fixed = values[changed], known.fixed[changed]
            rows[:, outcome] = wished[changed]
            if after := [self.table.index(name) for name in self.roles.after_outcome]:
                stays = np.ones_like(fixed)
                stays[:, after] = fixed[:, after]
                rows = self.engine.sample(Known(rows, stays), for_repair, device, groups=None, guidance=1.0)
            values[changed] = self.table.enforce(rows, fixed, for_repair)
        return values, int((values[changed, outcome] != wished[changed]).sum())


def allot(shares: np.ndarray, n: int, rng: np.random.Generator) -> Indices:
    """A group for each of `n` rows, in random order, with every group's count within one of its share."""
    return rng.permutation(np.searchsorted(np.cumsum(shares)[:-1], (np.arange(n) + rng.random()) / max(n, 1), "right"))


def _fairness_line(roles: Roles, groups: Groups, sampling: Sampling) -> str:
    if not sampling.is_fair:
        return "Fairness is off: outcomes will follow the real table."
    shown = ", ".join(groups.names[:6]) + (f" and {len(groups.names) - 6} more" if len(groups.names) > 6 else "")
    return (
        f"Fairness is on ({sampling.fairness}, strength {sampling.strength:g}) for the groups of "
        f"{' and '.join(map(repr, roles.protected))} ({shown}): it will change the column {roles.outcome!r}."
    )
