"""Arithmetic on the one-hots of several columns, laid side by side in one tensor."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# Logits are held within this, so that no maximum need be subtracted and no probability is a slow denormal.
LIMIT = 30.0


class Segments(nn.Module):
    """`codes` are (rows, columns); logits and one-hots are (rows, width), where width is the sum of `sizes`."""

    members: Tensor
    starts: Tensor

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes, self.width = list(sizes), sum(sizes)
        counts = torch.tensor(self.sizes, dtype=torch.long)
        # A product with this matrix sums each column's codes: fast on a CPU and repeatable on a GPU.
        self.register_buffer("members", torch.eye(len(sizes)).repeat_interleave(counts, dim=0), persistent=False)
        self.register_buffer("starts", counts.cumsum(0) - counts, persistent=False)

    def one_hot(self, codes: Tensor) -> Tensor:
        return torch.zeros(len(codes), self.width, device=codes.device).scatter_(1, codes + self.starts, 1.0)

    def spread(self, per_column: Tensor) -> Tensor:
        """Repeat each column's value for all of its codes."""
        return per_column @ self.members.T

    def softmax(self, logits: Tensor) -> Tensor:
        weights = logits.clamp(-LIMIT, LIMIT).exp()
        return weights * self.spread(1 / (weights @ self.members))

    def cross_entropy(self, logits: Tensor, codes: Tensor) -> Tensor:
        """(rows, columns)."""
        logits = logits.clamp(-LIMIT, LIMIT)
        return (logits.exp() @ self.members).log() - logits.gather(1, codes + self.starts)

    def argmax(self, logits: Tensor) -> Tensor:
        parts = [part.max(1).indices for part in logits.split(self.sizes, dim=1)] if self.sizes else []
        return torch.stack(parts, dim=1) if parts else logits.long()
