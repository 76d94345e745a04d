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
    """

    x: Tensor
    given: Tensor
    given_x: Tensor


class Residual(nn.Module):
    """A pre-norm residual block that starts as the identity."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(d, d), nn.Linear(d, d)
        nn.init.zeros_(self.outer.weight)

    def forward(self, h: Tensor) -> Tensor:
        return h + self.outer(F.silu(self.inner(F.layer_norm(h, h.shape[-1:]))))


def mlp(d_in: int, d: int, d_out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(d_in, d), Residual(d), nn.SiLU(), nn.Linear(d, d_out))


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on the GPUs that multiply in it. A CPU stays in float32, since most only emulate bfloat16."""
    on_gpu = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.autocast("cuda" if on_gpu else "cpu", torch.bfloat16, enabled=on_gpu)
