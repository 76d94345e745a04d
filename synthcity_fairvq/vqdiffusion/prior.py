"""The autoregressive prior p(group | given cells) p(tokens | group, given cells)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells


class CodePrior(nn.Module):
    """A `sequence` (rows, 1 + n_tokens) is the group, then the tokens."""

    def __init__(self, config: Config, width: int, n_cells: int, n_groups: int) -> None:
        super().__init__()
        d, sizes = config.d_prior, [n_groups] + [config.n_codes] * config.n_tokens
        self.context = nn.Linear(width + n_cells, d)
        self.embeddings = nn.ModuleList(nn.Embedding(size, d) for size in sizes[:-1])
        self.heads = nn.ModuleList(nn.Sequential(nn.SiLU(), nn.Linear(d, d), nn.SiLU(), nn.Linear(d, k)) for k in sizes)
        for embedding in self.embeddings:
            nn.init.normal_(embedding.weight, std=0.5)

    def _start(self, cells: Cells) -> Tensor:
        return self.context(torch.cat([cells.x * cells.given_x, cells.given], dim=1))

    def loss(self, cells: Cells, sequence: Tensor) -> Tensor:
        """Each row's negative log likelihood."""
        h, losses = self._start(cells), []
        for at, head in enumerate(self.heads):
            h = h + self.embeddings[at - 1](sequence[:, at - 1]) if at else h
            losses.append(F.cross_entropy(head(h), sequence[:, at], reduction="none"))
        return torch.stack(losses).sum(0)

    def sample(self, cells: Cells, groups: Tensor | None, uniform: Tensor) -> Tensor:
        """A sequence for each row, by inverting the distribution at `uniform` (rows, 1 + n_tokens)."""
        h = self._start(cells)
        sequence = [] if groups is None else [groups]
        for at in range(len(sequence), len(self.heads)):
            h = h + self.embeddings[at - 1](sequence[-1]) if at else h
            below = self.heads[at](h).softmax(1).cumsum(1)[:, :-1]
            sequence.append((below < uniform[:, at, None]).sum(1))
        return torch.stack(sequence, dim=1)
