"""The generator: from a compound condition to the distribution of each cell, and from that to a row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from synthcity_fairvq.neural import LIMIT, Segments
from synthcity_fairvq.rccgan.condition import CompoundCondition
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.rccgan.networks import ConvolutionalBlock, DenseBlock, Trunk, gumbel_like

LOGIT_LIMIT = 12.0
CHUNK = 1024


class Heads(NamedTuple):
    """Each row's independent cells: `chances` (rows, modes), and Eq. 20's `mean` and `std` (rows, columns).

    The Gaussian is that of the cell's offset in its mode, in the mode's standard deviations.
    """

    chances: Tensor
    mean: Tensor
    std: Tensor


class Generator(nn.Module):
    """Conditions travel as `pairs`: (rows,), flat indices into the condition's counts."""

    centres: Tensor
    spreads: Tensor
    ends: Tensor
    counts: Tensor
    named: Tensor
    discrete_vectors: Tensor
    binary_vectors: Tensor

    def __init__(self, config: Config, layout: Layout, condition: CompoundCondition) -> None:
        super().__init__()
        assert config.n_blocks is not None
        width, self.temperature, self.segments = config.width, config.temperature, Segments(layout.sizes)
        blocks: list[nn.Module] = [
            DenseBlock(width) if config.layers == "dense" else ConvolutionalBlock(width, self.temperature or 1.0)
            for _ in range(config.n_blocks)
        ]
        self.trunk = Trunk(condition.length, blocks, width, config.skips, config.non_local)
        self.logits, self.gaussian = nn.Linear(width, self.segments.width), nn.Linear(width, 2 * len(layout.sizes))
        for name, table in {
            "centres": layout.centres.astype(np.float32),
            "spreads": layout.spreads.astype(np.float32),
            "ends": layout.starts + layout.sizes - 1,
            "counts": condition.counts.ravel().astype(np.float32),
            "named": condition.named,
            "discrete_vectors": condition.discrete.vectors,
            "binary_vectors": condition.binary.vectors,
        }.items():
            self.register_buffer(name, torch.tensor(table), persistent=False)

    def pairs(self, n_rows: int, rng: torch.Generator) -> Tensor:
        """Conditions drawn by their joint counts."""
        return torch.multinomial(self.counts, n_rows, True, generator=rng)

    def vectors(self, pairs: Tensor, rng: torch.Generator) -> Tensor:
        """(rows, length): Eq. 18."""
        n_binary, n_draws, _ = self.binary_vectors.shape
        draws = torch.randint(n_draws, (2, len(pairs)), generator=rng, device=rng.device)
        discrete, binary = pairs // n_binary, pairs % n_binary
        return torch.cat([self.discrete_vectors[discrete, draws[0]], self.binary_vectors[binary, draws[1]]], 1)

    def forward(self, pairs: Tensor, rng: torch.Generator, vectors: Tensor | None = None) -> Heads:
        hidden = self.trunk(self.vectors(pairs, rng) if vectors is None else vectors, rng)
        # A named mode is made certain, so no loss is needed to make the generator obey.
        named, logits = self.named[pairs], self.logits(hidden).clamp(-LOGIT_LIMIT, LOGIT_LIMIT)
        logits.scatter_add_(1, named.clamp(min=0), (named >= 0) * 2 * LIMIT)
        mean, raw_std = self.gaussian(hidden).chunk(2, 1)
        return Heads(self.segments.softmax(logits), mean, (raw_std - 1).clamp(-6, 2).exp())

    def draw(self, cells: Heads, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """(rows, columns) twice: modes, and the values carried into them."""
        running = cells.chances.detach().cumsum(1)
        places = running[:, self.ends] - torch.rand(cells.mean.shape, generator=rng, device=rng.device)
        modes = torch.searchsorted(running, places).clamp(self.segments.starts, self.ends)
        return modes, self.centres[modes] + self.spreads[modes] * self._offsets(cells, rng)

    def rows(self, n_rows: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """What `draw` gives, for at least one row with nothing fixed."""
        chunks = [self.draw(self(pairs, rng), rng) for pairs in self.pairs(n_rows, rng).split(CHUNK)]
        modes, carried = map(torch.cat, zip(*chunks, strict=True))
        return modes, carried

    def features(self, modes: Tensor, carried: Tensor) -> Tensor:
        """(rows, modes + columns): rows as the discriminator reads them."""
        return torch.cat([self.segments.one_hot(modes - self.segments.starts), carried], 1)

    def relaxed(self, cells: Heads, rng: torch.Generator) -> Tensor:
        """Drawn rows as `features`, with a gradient that reaches the choice of modes."""
        total = self.segments.sum
        if self.temperature is None:
            # Exact one-hots, which take the gradient of their expectation.
            nudge = cells.chances - cells.chances.detach()
            return self.features(*self.draw(cells, rng)) + torch.cat([nudge, total(nudge * self.centres)], 1)
        logits = (cells.chances.log() + gumbel_like(cells.chances, rng)) / self.temperature
        top = logits.detach().gather(1, self.segments.argmax(logits) + self.segments.starts)
        soft = self.segments.softmax(logits - self.segments.spread(top))
        carried = total(soft * self.centres) + total(soft * self.spreads) * self._offsets(cells, rng)
        return torch.cat([soft, carried], 1)

    def _offsets(self, cells: Heads, rng: torch.Generator) -> Tensor:
        return cells.mean + cells.std * torch.randn(cells.mean.shape, generator=rng, device=rng.device)
