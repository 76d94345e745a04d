"""Adversarial training, and its checks."""

from __future__ import annotations

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synthcity_fairvq.neural import Run, Soap, batches, building, torch_generator
from synthcity_fairvq.rccgan.condition import CompoundCondition
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.rccgan.generator import Generator
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.networks import ConvolutionalDiscriminator, DenseDiscriminator
from synthcity_fairvq.rccgan.stability import gershgorin, is_sudden, matrices, stability
from synthcity_fairvq.table import Indices, Mask

PENALTY_EVERY = 4
WARM_UP = 20
BETAS = (0.0, 0.85)
AVERAGED_SHARE = 0.05
"""The kept generator is a mean over about this last share of the steps so far."""

CHECKED_ROWS = 512
FEWEST_HELD_OUT = 30
LATER_IS_BETTER = 0.005
COLLAPSED = 0.3
"""A generator whose energy distance is this much above the untrained one's has collapsed."""


def energy_distance(fake: Tensor, real: Tensor) -> float:
    """Relative to the real rows' mean distance: 0 for rows alike, and 1 or so for one row repeated."""
    between, within_fake, within_real = (
        float(torch.cdist(a, b).sum()) / max(len(a) * (len(b) - (a is b)), 1)
        for a, b in ((fake, real), (fake, fake), (real, real))
    )
    return (2 * between - within_fake - within_real) / max(within_real, 1.0)


class Trainer:
    """The generator, its discriminators, and `ema`: the moving average of the generator that is saved."""

    def __init__(
        self,
        config: Config,
        layout: Layout,
        condition: CompoundCondition,
        encoded: tuple[Indices, np.ndarray],
        held_out: Mask,
        run: Run,
    ) -> None:
        self.config, self.rng, self.n_steps = config, torch_generator(run.rng, run.device), 0
        self.trace: list[float] = []
        self.modes, self.carried = (torch.as_tensor(array, device=run.device) for array in encoded)
        self.codes = [torch.as_tensor(part.codes(encoded[0]), device=run.device) for part in condition.parts]
        self.allowed = torch.as_tensor(condition.counts > 0, device=run.device)
        enough = held_out.sum() >= FEWEST_HELD_OUT
        self.training_rows = torch.as_tensor(np.flatnonzero(~(held_out & enough)), device=run.device)
        self.batches = batches(len(self.training_rows), config.batch_size, self.rng)
        checked = torch.as_tensor(run.rng.permutation(np.flatnonzero(held_out | ~enough))[:CHECKED_ROWS])

        kind = DenseDiscriminator if config.layers == "dense" else ConvolutionalDiscriminator
        n_features = sum(layout.sizes) + len(layout.sizes) + condition.length
        with building(run.rng):
            self.generator = Generator(config, layout, condition).to(run.device)
            self.discriminators = nn.ModuleList(
                kind(n_features, config.discriminator_width) for _ in range(config.n_discriminators)
            ).to(run.device)
        shares = self.modes.flatten().bincount(minlength=sum(layout.sizes)) / len(self.modes)
        self.centre = torch.cat([shares, self.carried.mean(0)])
        # The generator starts near independent columns, with the real shares of their modes.
        self.generator.logits.bias.detach().copy_(shares.clamp(min=1e-5).log())
        self.ema = copy.deepcopy(self.generator).requires_grad_(False).eval()
        self.checked = self.generator.features(self.modes[checked], self.carried[checked])
        self.collapsed_at = self._distance() + COLLAPSED
        self.optimizers = [
            Soap(network, BETAS, rotate=config.optimizer == "soap") for network in (self.generator, self.discriminators)
        ]

    def step(self, progress: float) -> dict[str, Tensor]:
        """One update of the discriminators, then one of the generator, on the same rows."""
        config, penalised = self.config, self.n_steps % PENALTY_EVERY == 0
        self.n_steps += 1
        lr = config.lr * (min(self.n_steps / WARM_UP, 1.0, 2.05 - 2 * progress) if config.lr_schedule else 1.0)
        rows = self.training_rows[next(self.batches)]
        pairs = self._conditions_of(rows)
        vectors = self.generator.vectors(pairs, self.rng)
        real = self.generator.features(self.modes[rows], self.carried[rows])
        fake = self.generator.relaxed(self.generator(pairs, self.rng, vectors), self.rng)
        real, fake = (torch.cat([each - self.centre, vectors], 1) for each in (real, fake))

        shown = [each.detach().requires_grad_(penalised) for each in (real, fake)]
        real_scores, fake_scores = map(self._scores, shown)
        discriminator_loss = total = self._loss(real_scores, fake_scores)
        if penalised and config.gradient_penalty:
            slopes = torch.autograd.grad((real_scores + fake_scores).mean(0).sum(), shown, create_graph=True)
            steepness = sum(slope[:, : len(self.centre)].square().sum(1).mean() for slope in slopes)
            total = total + PENALTY_EVERY * config.gradient_penalty / 2 * steepness
        self.optimizers[1].minimise(total, lr * config.discriminator_lr_ratio)

        generator_loss = total = self._loss(self._scores(fake), real_scores.detach())
        if penalised and config.regularizer:
            excess = torch.stack([gershgorin(matrix) for matrix in matrices(self.generator.trunk)]).mean()
            total = total + PENALTY_EVERY * config.regularizer * excess
        self.optimizers[0].minimise(total, lr)
        self._average()
        return {"generator_loss": generator_loss, "discriminator_loss": discriminator_loss}

    @torch.no_grad()
    def check(self) -> dict[str, float]:
        distance = self._distance()
        self.trace.append(float(np.mean([stability(matrix) for matrix in matrices(self.generator.trunk)])))
        return {
            "stability": self.trace[-1],
            "unstable": float(is_sudden(self.trace) or distance > self.collapsed_at),
            "distance": distance,
            # The distance sees collapse but not fine detail, so a later state wins unless it is clearly worse.
            "held_out": distance - LATER_IS_BETTER * len(self.trace),
        }

    def _distance(self) -> float:
        return energy_distance(self.ema.features(*self.ema.rows(CHECKED_ROWS, self.rng)), self.checked)

    def _conditions_of(self, rows: Tensor) -> Tensor:
        """Each real row's labels in a random discrete and a random binary column, as the generator's `pairs`."""
        discrete, binary = (
            codes[rows, torch.randint(codes.shape[1], rows.shape, generator=self.rng, device=rows.device)]
            for codes in self.codes
        )
        return discrete * self.allowed.shape[1] + binary * self.allowed[discrete, binary]

    def _scores(self, rows: Tensor) -> Tensor:
        """(discriminators, rows)"""
        return torch.stack([discriminator(rows) for discriminator in self.discriminators])

    def _loss(self, high: Tensor, low: Tensor) -> Tensor:
        """The logistic loss of wanting the first scores high and the second low."""
        losses = [low - high] if self.config.relativistic else [low, -high]
        return torch.stack([F.softplus(each.clamp(min=-20)).mean() for each in losses]).sum()

    @torch.no_grad()
    def _average(self) -> None:
        weight = min(1.0, 1 / (AVERAGED_SHARE * self.n_steps)) if self.config.averaging else 1.0
        for mean, latest in zip(self.ema.parameters(), self.generator.parameters(), strict=True):
            mean.lerp_(latest, weight)
        for statistic, running in zip(self.ema.trunk.buffers(), self.generator.trunk.buffers(), strict=True):
            statistic.copy_(running)
