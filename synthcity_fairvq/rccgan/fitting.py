"""From training rows to a fitted RCC-GAN: encode, play the game, calibrate."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from synthcity_fairvq.calibration import calibrate
from synthcity_fairvq.notices import notify
from synthcity_fairvq.rccgan.condition import Condition
from synthcity_fairvq.rccgan.game import Game
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.model import FittedGAN
from synthcity_fairvq.table.values import Indices, TrainingRows
from synthcity_fairvq.training import Run, Stage, weights_of

if TYPE_CHECKING:
    from synthcity_fairvq.rccgan.config import Config

FEWEST_STEPS, MOST_STEPS = 100, 3500
ROWS_PER_STEP = 4
GENTLEST_LR = 1e-3
"""The lowest rate that those steps are enough for. Scripts written for CTGAN often pass a fifth of it."""

WORK = 2 * 10**9
"""The most steps times the multiplications for a row, in the layers that grow with the table's width."""


def _steps(config: Config, layout: Layout, n_rows: int) -> int:
    """Few enough that a small table is not learnt by heart, and that a wide one takes minutes."""
    cost = sum(layout.sizes) * (len(layout.sizes) + config.discriminator_width + config.width)
    needed = round(max(FEWEST_STEPS, n_rows // ROWS_PER_STEP) * max(1, GENTLEST_LR / config.lr))
    return max(FEWEST_STEPS, min(MOST_STEPS, needed, WORK // cost))


def _judge(stage: Stage, collapsed_at: float) -> None:
    """A GAN can collapse with every loss finite, so the training loop alone would call it finished."""
    best = min((r for r in stage.records if math.isfinite(r["held_out"])), key=lambda record: record["held_out"])
    if best["distance"] > collapsed_at:
        raise RuntimeError("Training the GAN diverged: its rows never resembled the real ones. Try a lower lr.")
    if stage.stopped != "diverged" and stage.records[-1]["distance"] > collapsed_at:
        stage.stopped = "diverged"
        notify(f"Training the GAN diverged, so its state at step {best['step']} was kept.")


def _calibrated(game: Game, layout: Layout, real: Indices, run: Run) -> Layout:
    """Move the kept generator's biases to give the `real` codes' shares, and return the layout for its numbers."""
    bias, trained = game.kept.logits.bias, game.kept.logits.bias.clone()
    tilt = torch.zeros(sum(layout.encoding.sizes) + 1, device=run.device)  # the last, for no code, stays 0

    def draw(n_rows: int) -> tuple[Indices, np.ndarray]:
        bias.copy_(trained + tilt[layout.code_of_mode])
        return layout.codes_and_scores(*(each.cpu().numpy() for each in game.kept.rows(n_rows, game.rng)))

    encoding = calibrate(draw, tilt[:-1], layout.encoding, real, run.deadline)
    bias.copy_(trained + tilt[layout.code_of_mode])
    return replace(layout, encoding=encoding)


def fit(config: Config, rows: TrainingRows, run: Run) -> FittedGAN:
    now = time.monotonic()
    layout = Layout.fit(rows, config, run.rng, math.inf if run.deadline is None else now + (run.deadline - now) / 4)
    modes, carried = layout.encode(rows.values, run.rng)
    condition = Condition.fit(layout, modes, rows, config, run.rng)
    game = Game(config, layout, condition, (modes, carried), rows.held_out, run)
    planned = config.steps or _steps(config, layout, len(modes))
    steps = run.cap(planned, len(modes), config.batch_size)
    if run.lr and run.lr < GENTLEST_LR and 2 * steps < planned:
        notify(
            f"lr={run.lr:g} needs {planned:,} steps, and epochs={run.epochs} allows {steps:,}. "
            "Leave either out for more faithful rows."
        )
    stage = run.train("GAN", game.kept, game.step, steps, time_share=0.85, check=game.check)
    _judge(stage, game.collapsed_at)
    if config.calibrate:
        layout = _calibrated(game, layout, layout.codes_and_scores(modes, carried)[0], run)
    return FittedGAN(config, layout, condition, weights_of(game.kept))
