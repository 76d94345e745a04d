"""Arithmetic on the one-hots of several columns, laid side by side in one tensor."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# Logits are held within this, so that no maximum need be subtracted and no probability is a slow denormal.
LIMIT = 30.0
# Columns in one matrix product. With all at once, the cost would grow as the square of a table's width.
BLOCK = 24


def _joined(blocks: list[Tensor]) -> Tensor:
    return blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1)


class Segments(nn.Module):
    """`codes` are (rows, columns); logits and one-hots are (rows, width), where width is the sum of `sizes`."""

    members: Tensor
    starts: Tensor

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        self.sizes, self.width = list(sizes), sum(sizes)
        counts = torch.tensor(self.sizes, dtype=torch.long)
        # A product with a block of this matrix sums each column's codes: fast on a CPU and repeatable on a GPU.
        places = torch.eye(BLOCK)[torch.arange(len(sizes)) % BLOCK, : len(sizes)]
        self.register_buffer("members", places.repeat_interleave(counts, dim=0), persistent=False)
        self.block_widths = [int(block.sum()) for block in counts.split(BLOCK)]
        self.register_buffer("starts", counts.cumsum(0) - counts, persistent=False)

    def one_hot(self, codes: Tensor) -> Tensor:
        return torch.zeros(len(codes), self.width, device=codes.device).scatter_(1, codes + self.starts, 1.0)

    def sum(self, per_code: Tensor) -> Tensor:
        """(rows, columns): the total of each column's codes."""
        blocks = zip(per_code.split(self.block_widths, 1), self.members.split(self.block_widths), strict=True)
        return _joined([part @ members for part, members in blocks])[:, : len(self.sizes)]

    def spread(self, per_column: Tensor) -> Tensor:
        """Repeat each column's value for all of its codes."""
        blocks = zip(per_column.split(BLOCK, 1), self.members.split(self.block_widths), strict=True)
        return _joined([part @ members.T[: part.shape[1]] for part, members in blocks])

    def softmax(self, logits: Tensor) -> Tensor:
        weights = logits.clamp(-LIMIT, LIMIT).exp_()
        return weights * self.spread(self.sum(weights).reciprocal())

    def cross_entropy(self, logits: Tensor, codes: Tensor) -> Tensor:
        """(rows, columns)."""
        logits = logits.clamp(-LIMIT, LIMIT)
        return self.sum(logits.exp()).log() - logits.gather(1, codes + self.starts)

    def argmax(self, logits: Tensor) -> Tensor:
        parts = [part.max(1).indices for part in logits.split(self.sizes, dim=1)] if self.sizes else []
        return torch.stack(parts, dim=1) if parts else logits.long()
