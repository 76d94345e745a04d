"""The pieces that the three networks share."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Cells:
    """Rows as the networks read them: one-hots and then scores, in one vector.

    Attributes:
        x: (rows, width).
        given: (rows, coded + scored columns), 1 where a cell is handed to the networks clean.
        given_x: (rows, width), the same mask for each element of `x`.
        any_given: False promises that no cell is given. One row then stands for all.
    """

    x: Tensor
    given: Tensor
    given_x: Tensor
    any_given: bool = True

    def over(self, estimate: Tensor, part: slice, scale: Tensor | float = 1.0) -> Tensor:
        """An `estimate` of `part` of `x * scale`, with the given cells in place."""
        return torch.lerp(estimate, self.x[:, part] * scale, self.given_x[:, part]) if self.any_given else estimate


def normalised(h: Tensor, gain: Tensor | None) -> Tensor:
    """Layer norm, times `gain` (rows or 1, d). One gain for all rows is applied in the same pass."""
    if gain is None or len(gain) == 1:
        return F.layer_norm(h, h.shape[-1:], None if gain is None else gain[0])
    return F.layer_norm(h, h.shape[-1:]) * gain


class Residual(nn.Module):
    """A pre-norm residual block that starts as the identity."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(d, d), nn.Linear(d, d)
        nn.init.zeros_(self.outer.weight)

    def forward(self, h: Tensor, gain: Tensor | None = None) -> Tensor:
        return h + self.outer(F.silu(self.inner(normalised(h, gain))))


class Gated(nn.Module):
    """The same with a SwiGLU (Shazeer, 2020), whose products of features learn sharp relations in fewer steps."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(d, 2 * (3 * d // 4), bias=False), nn.Linear(3 * d // 4, d, bias=False)
        nn.init.zeros_(self.outer.weight)

    def forward(self, h: Tensor, gain: Tensor | None = None) -> Tensor:
        gate, value = self.inner(normalised(h, gain)).chunk(2, dim=1)
        return h + self.outer(F.silu(gate) * value)


def mlp(d_in: int, d: int, d_out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(d_in, d), Residual(d), nn.SiLU(), nn.Linear(d, d_out))


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on the GPUs that multiply in it. A CPU stays in float32, since most only emulate bfloat16."""
    on_gpu = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.autocast("cuda" if on_gpu else "cpu", torch.bfloat16, enabled=on_gpu)
