"""The blocks of the generator (Fig. 1-2), and the discriminators."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

POSITIONS = 4
"""A hidden vector is also read as this many positions, a 2 x 2 map, by convolutions and by the non-local block."""

NOISE_BIN = 16


def gumbel_like(logits: Tensor, rng: torch.Generator) -> Tensor:
    uniform = torch.rand(logits.shape, generator=rng, device=logits.device)
    return -(-uniform.clamp_(1e-9, 1 - 1e-7).log_()).log_()


def _batch_norm(channels: int) -> nn.Module:
    return nn.BatchNorm2d(channels, eps=1e-2, momentum=0.22)


def _convolution(n_in: int, n_out: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(n_in, n_out, 3, stride, padding=1)


class DenseBlock(nn.Module):
    """A residual block of two linear layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, hidden: Tensor, side: Tensor, rng: torch.Generator) -> Tensor:
        return hidden + self.outer(F.leaky_relu(self.inner(hidden) + side, 0.1))


class ConvolutionalBlock(nn.Module):
    """Fig. 2: seven convolutions, three batch norms, two upsamplings, one downsampling and a Gumbel softmax."""

    def __init__(self, width: int, temperature: float) -> None:
        super().__init__()
        channels, self.temperature = width // POSITIONS, temperature
        filters = channels // 2
        self.main = nn.Sequential(
            *(_batch_norm(channels), nn.ReLU(), nn.Upsample(scale_factor=2), _convolution(channels, filters)),
            *(_batch_norm(filters), nn.ReLU(), _convolution(filters, filters)),
        )
        self.shortcut = nn.Sequential(nn.Upsample(scale_factor=2), _convolution(channels, filters))
        self.joined = nn.Sequential(
            *(nn.AvgPool2d(2), _convolution(filters, filters), _batch_norm(filters), nn.ReLU()),
            *(_convolution(filters, filters), nn.ReLU()),
        )
        self.last, self.label = _convolution(filters, filters), _convolution(filters, filters)

    def forward(self, hidden: Tensor, side: Tensor, rng: torch.Generator) -> Tensor:
        grid = (hidden + side).view(len(hidden), -1, 2, 2)
        grid = self.joined(self.main(grid) + self.shortcut(grid))
        logits = (self.label(grid) + gumbel_like(grid, rng)) / self.temperature
        # The floor keeps denormals, which are slow, out of the softmax and its gradient.
        label = (logits - logits.detach().amax(1, keepdim=True)).clamp(min=-20).softmax(1)
        return torch.cat([self.last(grid), label], 1).flatten(1)


class NonLocal(nn.Module):
    """Self-attention among the positions of one row's hidden vector."""

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = width // POSITIONS
        self.widths = [channels // 4, channels // 4, channels]
        self.project = nn.Linear(channels, sum(self.widths))
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, hidden: Tensor) -> Tensor:
        query, key, value = self.project(hidden.view(len(hidden), -1, POSITIONS).mT).split(self.widths, 2)
        attention = (key @ query.mT / math.sqrt(self.widths[0])).clamp(-10, 10).softmax(1)
        return hidden + self.gain * (value.mT @ attention).flatten(1)


class Trunk(nn.Module):
    """Fig. 1 up to the head: (rows, condition) -> (rows, width).

    The noise is split into bins, one for the linear block and one for each residual block, and each bin is
    concatenated with the condition. Half of the linear block's channels skip to the second of three residual
    blocks, and the first block's output skips to the last. With two blocks, the middle one and both skips,
    which would span nothing, are gone.
    """

    def __init__(self, n_condition: int, blocks: list[nn.Module], width: int, skips: bool, non_local: bool) -> None:
        super().__init__()
        self.skips = skips and len(blocks) == 3
        self.linear = nn.Sequential(
            nn.Linear(NOISE_BIN + n_condition, width), nn.LeakyReLU(0.1), nn.Linear(width, width * (1 + self.skips))
        )
        self.sides = nn.ModuleList(nn.Linear(NOISE_BIN + n_condition, width) for _ in blocks)
        self.blocks = nn.ModuleList(blocks)
        self.non_local = NonLocal(width) if non_local else nn.Identity()

    def forward(self, condition: Tensor, rng: torch.Generator) -> Tensor:
        noise = torch.randn(len(self.blocks) + 1, len(condition), NOISE_BIN, generator=rng, device=condition.device)
        first, *bins = torch.cat([noise, condition.expand(len(noise), -1, -1)], 2)
        hidden, *skipping = self.linear(first).chunk(1 + self.skips, 1)
        for at, (block, side, each) in enumerate(zip(self.blocks, self.sides, bins, strict=True)):
            hidden = block(hidden + skipping[at - 1] if self.skips and at else hidden, side(each), rng)
            skipping.append(hidden)
        return self.non_local(hidden)


class DenseDiscriminator(nn.Module):
    """(rows, features) -> (rows,)."""

    def __init__(self, n_features: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(n_features, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, width),
            nn.LeakyReLU(0.2),
            nn.Linear(width, 1),
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(rows)[:, 0]


class ConvolutionalDiscriminator(nn.Module):
    """(rows, features) -> (rows,), by three convolutions over the row folded into a square."""

    def __init__(self, n_features: int, filters: int) -> None:
        super().__init__()
        self.side = 4 * max(math.ceil(math.sqrt(n_features) / 4), 2)
        self.layers = nn.Sequential(
            *(_convolution(1, filters, 2), nn.LeakyReLU(0.2), _convolution(filters, filters, 2), nn.LeakyReLU(0.2)),
            *(_convolution(filters, 2 * filters), _batch_norm(2 * filters), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(2 * filters * (self.side // 4) ** 2, 1)),
        )

    def forward(self, rows: Tensor) -> Tensor:
        square = F.pad(rows, (0, self.side**2 - rows.shape[1])).view(-1, 1, self.side, self.side)
        return self.layers(square)[:, 0]
