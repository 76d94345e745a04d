"""From training rows to a fitted RCC-GAN: encode, train, calibrate."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import numpy as np
import torch

from synthcity_fairvq.common import notify
from synthcity_fairvq.neural import Grouping, Run, Stage, calibrate, student_share, weights_of
from synthcity_fairvq.rccgan.condition import CompoundCondition
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.model import FittedGAN
from synthcity_fairvq.rccgan.trainer import Trainer
from synthcity_fairvq.table import Indices, TrainingRows

SMALL_TABLE = 2000
"""Training rows below which the generator has two residual blocks."""

FEWEST_STEPS, MOST_STEPS = 100, 3500
ROWS_PER_STEP = 4
GENTLEST_LR = 1e-3
"""The lowest rate that those steps are enough for. Scripts written for CTGAN often pass a fifth of it."""

WORK = 2 * 10**9
"""The most steps times the multiplications for a row, in the layers that grow with the table's width."""


def _steps(config: Config, layout: Layout, n_rows: int, share: float) -> int:
    """Few enough that a small table is not learnt by heart, and that a wide one takes minutes."""
    cost = sum(layout.sizes) * (len(layout.sizes) + config.discriminator_width + config.width)
    needed = round(max(FEWEST_STEPS, share * n_rows / ROWS_PER_STEP) * max(1, GENTLEST_LR / config.lr))
    return max(FEWEST_STEPS, min(MOST_STEPS, needed, round(share * WORK / cost)))


def _judge(stage: Stage, collapsed_at: float) -> None:
    """A GAN can collapse with every loss finite, so the training loop alone would call it finished."""
    best = min((r for r in stage.records if math.isfinite(r["held_out"])), key=lambda record: record["held_out"])
    if best["distance"] > collapsed_at:
        raise RuntimeError("Training the GAN diverged: its rows never resembled the real ones. Try a lower lr.")
    if stage.stopped != "diverged" and stage.records[-1]["distance"] > collapsed_at:
        stage.stopped = "diverged"
        notify(f"Training the GAN diverged, so its state at step {best['step']} was kept.")


def _calibrated(trainer: Trainer, layout: Layout, real: Indices, run: Run) -> Layout:
    """Move the kept generator's biases to give the `real` codes' shares, and return the layout for its numbers."""
    bias, trained = trainer.ema.logits.bias, trainer.ema.logits.bias.clone()
    logit_bias = torch.zeros(sum(layout.encoding.sizes) + 1, device=run.device)  # the last, for no code, stays 0

    def draw(n_rows: int) -> tuple[Indices, np.ndarray]:
        bias.copy_(trained + logit_bias[layout.code_of_mode])
        return layout.codes_and_scores(*(each.cpu().numpy() for each in trainer.ema.rows(n_rows, trainer.rng)))

    encoding = calibrate(draw, logit_bias[:-1], layout.encoding, real, run.deadline)
    bias.copy_(trained + logit_bias[layout.code_of_mode])
    return replace(layout, encoding=encoding)


def fit_gan(config: Config, rows: TrainingRows, grouping: Grouping, run: Run, *, n_checks: int = 20) -> FittedGAN:
    """Protected columns are modelled like any other, so `grouping` is not needed. Each check is a line of history."""
    config = replace(
        config,
        n_blocks=config.n_blocks or (2 if len(rows.values) < SMALL_TABLE else 3),
        batch_size=run.batch_size or config.batch_size,
        lr=run.lr or config.lr,
    )
    now = time.monotonic()
    layout = Layout.fit(rows, config, run.rng, math.inf if run.deadline is None else now + (run.deadline - now) / 4)
    modes, carried = layout.encode(rows.values, run.rng)
    condition = CompoundCondition.fit(layout, modes, rows, config, run.rng)
    trainer = Trainer(config, layout, condition, (modes, carried), rows.held_out, run)
    planned = config.steps or _steps(config, layout, len(modes), student_share(rows))
    steps = run.cap(planned, len(modes), config.batch_size)
    if run.lr and run.lr < GENTLEST_LR and 2 * steps < planned:
        notify(
            f"lr={run.lr:g} needs {planned:,} steps, and epochs={run.epochs} allows {steps:,}. "
            "Leave either out for more faithful rows."
        )
    stage = run.train("GAN", trainer.ema, trainer.step, steps, time_share=0.85, check=trainer.check, n_checks=n_checks)
    _judge(stage, trainer.collapsed_at)
    if config.calibrate:
        layout = _calibrated(trainer, layout, layout.codes_and_scores(modes, carried)[0], run)
    return FittedGAN(config, layout, condition, weights_of(trainer.ema))
