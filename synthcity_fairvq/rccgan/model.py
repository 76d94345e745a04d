"""A fitted RCC-GAN."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import building, restore, torch_generator
from synthcity_fairvq.rccgan.condition import CompoundCondition
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.rccgan.generator import CHUNK, Generator
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.resampling import GivenCells, resample
from synthcity_fairvq.table import Indices, Known, Values


@stored("RCCGANModel")
@dataclass(frozen=True)
class FittedGAN:
    """The averaged generator's `weights`, with all that is needed to rebuild it. No discriminator is kept."""

    config: Config
    layout: Layout
    condition: CompoundCondition
    weights: dict[str, np.ndarray]

    def sample(
        self, known: Known, rng: np.random.Generator, device: torch.device, *, groups: Indices | None, guidance: float
    ) -> Values:
        """Fixed cells steer the rest of their row. The pipeline meets `groups` by rejection."""
        generator, noise = self._generator(device), torch_generator(rng, device)
        modes, carried = np.empty(known.values.shape, dtype=np.int64), np.empty(known.values.shape, dtype=np.float32)
        steered = known.fixed.any(1)
        if not steered.all():
            drawn = generator.rows(int((~steered).sum()), noise)
            modes[~steered], carried[~steered] = (each.cpu().numpy() for each in drawn)
        waiting = np.flatnonzero(steered)
        for start in range(0, len(waiting), CHUNK):
            rows = waiting[start : start + CHUNK]
            cells = resample(generator, GivenCells.of(known[rows], self.layout, rng, device), noise)
            modes[rows], carried[rows] = (each.cpu().numpy() for each in generator.draw(cells, noise))
        return self.layout.decode(modes, carried, known, rng)

    @cached_property
    def _generators(self) -> dict[torch.device, Generator]:
        return {}

    def _generator(self, device: torch.device) -> Generator:
        if device not in self._generators:
            with building():
                generator = Generator(self.config, self.layout, self.condition)
            restore(generator, self.weights, device)
            self._generators[device] = generator
        return self._generators[device]
