"""The path of a table, written once for both generators.

fit:     read types → protect individuals → find relations → train → calibrate → learn the fairness step
sample:  draw → calibrate → sift → apply fairness → derive and write back
"""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
import pandas as pd
import torch

from synthcity_fairvq.common import notify, together
from synthcity_fairvq.fairness import OutcomeStep, allot
from synthcity_fairvq.neural import Engine, Grouping, Run, Train
from synthcity_fairvq.options import FitOptions, Sampling, Settings, TableOptions, modelled_columns, select
from synthcity_fairvq.pipeline.critic import Critic
from synthcity_fairvq.pipeline.fitted import Pipeline
from synthcity_fairvq.pipeline.groups import favorable_cell, find_groups, with_followers
from synthcity_fairvq.pipeline.parts import in_parts
from synthcity_fairvq.pipeline.shares import keep_chances, may_stray, seat
from synthcity_fairvq.private import Ledger
from synthcity_fairvq.table import Indices, Known, Mask, TrainingRows, Values, cap_rows, fit_table
from synthcity_fairvq.trees import BROKEN, Chain, ample_rows, fit_chain, resample, teacher_rows

# Of max_seconds, what the generator may take with and without an outcome model to follow it.
SHARE_BEFORE_STEP, SHARE_ALONE = 0.75, 0.9
# And what the trees may take, which is more where they are the networks' teacher.
SHARE_OF_TREES, SHARE_OF_TEACHER = 0.25, 0.6


class TreeConfig(Protocol):
    """What both generators' configurations say of the trees."""

    trees: bool
    teacher_people: int


def fit_pipeline(
    frame: pd.DataFrame,
    train: Train,
    config: TreeConfig,
    named: FitOptions,
    settings: Settings,
    sampling: Sampling,
    device: torch.device,
    privacy: Ledger | None,
    weights: np.ndarray | None = None,
) -> Pipeline:
    """With `privacy`, `frame` is the stand-in table, which has no people, and whose columns have been announced.

    With `weights`, it is a sample, each of whose rows stands for that many.
    """
    began, rng, budget = time.monotonic(), np.random.default_rng(settings["random_state"]), settings["max_seconds"]

    # Read types, protect individuals, find relations. Nothing after this sees `frame`.
    options = select(TableOptions, named, settings, {"entity": False} if privacy else {})
    search, n_rows = settings["preset"] != "paper", privacy.n_rows if privacy else len(frame)
    table, rows = fit_table(frame, keep=modelled_columns(named), search=search, quiet=bool(privacy), rng=rng, **options)
    rows = cap_rows(rows, rng)
    groups, obstacle = find_groups(table, rows, named, sampling)
    named = with_followers(table, named)
    is_taught = config.trees and rows.n_people < config.teacher_people
    has_step = named["outcome"] is not None and named["outcome"] not in named["protected"]
    until = budget and began + budget * (SHARE_OF_TEACHER if is_taught else SHARE_OF_TREES)
    run = Run.under(settings, device, rng, budget and began + budget * (SHARE_BEFORE_STEP if has_step else SHARE_ALONE))

    def grow(rng: np.random.Generator) -> Chain:
        return fit_chain(table, rows, groups.columns, rng, calendars=settings["rules"] is not False, deadline=until)

    def learn(taught: TrainingRows) -> Engine:
        run.rows_each = len(taught.values) / len(rows.values)
        with torch.enable_grad():
            return train(taught, Grouping(groups.of(taught.values), len(groups.names), groups.columns), run)

    # Train. The networks never see the rows of a small table, which they would learn by heart.
    chain, is_hurried, for_trees = None, False, rng if is_taught else rng.spawn(1)[0]
    if not config.trees:
        engine = learn(rows)
    elif is_taught or until:  # under a budget, training takes whatever time the trees leave
        chain = grow(for_trees)
        is_hurried = until is not None and time.monotonic() > until
        engine = learn(teacher_rows(chain, table, rows, rng) if is_taught else rows)
    else:
        engine, chain = together(partial(learn, rows), partial(grow, for_trees))
    if is_hurried or any(stage.stopped == "time budget" for stage in run.stages):
        notify(f"max_seconds={budget:g} cut training short: a longer fit gives more faithful rows.")

    # Calibrate: set the generator's distributions beside the real ones, in every leaf of the trees.
    pipeline = Pipeline(
        table, named, groups, groups.real_shares, engine, None, None, obstacle, run.stages, n_rows, privacy
    )
    if chain is not None:
        pipeline = _with_trees(pipeline, chain, rows, rng, device, is_taught=is_taught, is_brief=bool(budget))
    if weights is not None:
        groups = groups.weighed(table.read(frame), weights)
        pipeline = replace(pipeline, groups=groups)
    if not has_step:
        return pipeline

    # Learn the fairness step, from the real rows and a trial of generated ones.
    n_trial = int(np.clip(len(frame), 10_000, 10_000 if budget else 40_000))
    wanted = allot(groups.shares("real"), n_trial, rng)
    generated = generate(pipeline, Known.nothing(n_trial, len(table.columns)), wanted, 1.0, rng, device)
    if may_stray(pipeline):
        generated = generated[seat(groups.of(generated), wanted >= 0, np.arange(n_trial), wanted) >= 0]
    step = OutcomeStep.fit(
        rows,
        groups,
        table.index(named["outcome"]),
        favorable=favorable_cell(table, named),
        after=table.indices(named["after_outcome"]),
        legitimate=table.indices(named["legitimate"]),
        generated=generated,
        may_redraw=settings["preset"] != "paper",
        rng=rng,
        deadline=budget and began + budget,
        weights=keep_chances(pipeline),
    )
    pipeline = replace(pipeline, outcome_step=step)
    pipeline.check(sampling)
    pipeline.caution(sampling)
    return pipeline


def _with_trees(
    pipeline: Pipeline,
    chain: Chain,
    rows: TrainingRows,
    rng: np.random.Generator,
    device: torch.device,
    *,
    is_taught: bool,
    is_brief: bool,
) -> Pipeline:
    """With the calibrated chain, and a critic if there are people and time enough for one."""
    table, trial = pipeline.table, Known.nothing(ample_rows(rows) // (2 if is_brief else 1), len(rows.columns))

    def uncalibrated(known: Known, groups: Indices | None, rng: np.random.Generator) -> Values:
        return pipeline.engine.sample(known, rng, device, groups=groups, guidance=1.0)

    chain, drawn = chain.calibrated(
        in_parts(uncalibrated, pipeline.part_size, trial, None, rng), table, rng, taught=is_taught
    )
    calibrated = replace(pipeline, chain=chain)
    if is_taught or is_brief:
        return calibrated
    drawn = table.enforce(drawn, trial.fixed[: len(drawn)], rng)
    more = partial(generate, calibrated, trial, None, 1.0, rng, device)
    return replace(calibrated, critic=Critic.fit(rows, drawn, more, rng))


def generate(
    pipeline: Pipeline,
    known: Known,
    groups: Indices | None,
    guidance: float,
    rng: np.random.Generator,
    device: torch.device,
) -> Values:
    """The generator's rows, calibrated by the trees, made to keep the table's rules, and sifted by the critic."""
    make = partial(_calibrated, pipeline, guidance, device)
    sifted = make if pipeline.critic is None else partial(pipeline.critic.sift, make)
    return in_parts(sifted, pipeline.part_size, known, groups, rng)


def _calibrated(
    pipeline: Pipeline,
    guidance: float,
    device: torch.device,
    known: Known,
    groups: Indices | None,
    rng: np.random.Generator,
) -> Values:
    table, engine, chain = pipeline.table, pipeline.engine, pipeline.chain
    if chain is None:
        return table.enforce(engine.sample(known, rng, device, groups=groups, guidance=guidance), known.fixed, rng)

    def candidates(rows: Indices) -> tuple[Values, np.ndarray, Mask]:
        own, wanted = known[rows], None if groups is None else groups[rows]
        values = engine.sample(own, rng, device, groups=wanted, guidance=guidance)
        values, weights, contested = chain.apply(values, own.fixed, table, rng)
        values = table.enforce(values, own.fixed, rng)
        broken = table.broken(values, own.fixed)
        return values, weights + BROKEN * broken, contested | broken

    return resample(candidates, known, rng)


def draw(
    pipeline: Pipeline,
    known: Known,
    groups: Indices | None,
    sampling: Sampling,
    rng: np.random.Generator,
    device: torch.device,
) -> tuple[Values, int]:
    """Rows for `Table.decode` to derive from and write back, and in how many a given cell or rule undid fairness."""
    # A stream each, so that for one seed the fairness options change nothing but the outcome.
    for_rows, for_outcome, for_repair = rng.spawn(3)
    table, step = pipeline.table, pipeline.outcome_step
    values = generate(pipeline, known, groups, sampling["guidance"], for_rows, device)
    if step is None:
        return values, 0

    # Apply fairness, and bring the rest of each changed row into line.
    wished = step.apply(
        values, sampling["fairness"] or "none", sampling["strength"], for_outcome, sampling["selection_rate"]
    )
    changed = ~known.fixed[:, step.column] & (wished != values[:, step.column]) & ~np.isnan(wished)
    if changed.any():
        rows, fixed = values[changed], known.fixed[changed]
        rows[:, step.column] = wished[changed]
        if after := table.indices(pipeline.named["after_outcome"]):
            stays = np.ones_like(fixed)
            stays[:, after] = fixed[:, after]
            known_after = Known(rows, stays)
            if pipeline.chain is None:  # whose rules are enforced once, below
                rows = pipeline.engine.sample(known_after, for_repair, device, groups=None, guidance=1.0)
            else:
                rows = generate(pipeline, known_after, None, 1.0, for_repair, device)
        values[changed] = table.enforce(rows, fixed, for_repair)
    return values, int((values[changed, step.column] != wished[changed]).sum())


def try_out(pipeline: Pipeline) -> None:
    """Pass one row through every part, on which those of a damaged file fail."""
    rng, known = np.random.default_rng(0), Known.nothing(1, len(pipeline.table.columns))
    pipeline.table.decode(draw(pipeline, known, None, select(Sampling), rng, torch.device("cpu"))[0], rng)
