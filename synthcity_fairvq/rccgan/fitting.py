"""From training rows to a fitted RCC-GAN: encode, play the game, calibrate."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from synthcity_fairvq.calibration import calibrate
from synthcity_fairvq.rccgan.condition import Condition
from synthcity_fairvq.rccgan.game import Game
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.model import FittedGAN
from synthcity_fairvq.table.values import Indices, TrainingRows
from synthcity_fairvq.training import Run, weights_of

if TYPE_CHECKING:
    from synthcity_fairvq.rccgan.config import Config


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
    layout = Layout.fit(rows, config, run.rng)
    modes, carried = layout.encode(rows.values, run.rng)
    condition = Condition.fit(layout, modes, rows, config.condition == "one-hot", run.rng)
    game = Game(config, layout, condition, (modes, carried), rows.held_out, run)
    steps = run.cap(config.steps or min(3000, len(modes)), len(modes), config.batch_size)
    run.train("GAN", game.kept, game.step, steps, time_share=0.85, check=game.check)
    if config.calibrate:
        layout = _calibrated(game, layout, layout.codes_and_scores(modes, carried)[0], run)
    return FittedGAN(config, layout, condition, weights_of(game.kept))
