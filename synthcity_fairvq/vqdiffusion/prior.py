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
        self.sizes, self.context = sizes, nn.Linear(width + n_cells, d)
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

    def sample(self, cells: Cells, groups: Tensor | None, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """Invert the distribution at `uniform` (rows, 1 + n_tokens).

        Returns the distinct sequences, and which of them each row has. Rows share one only where `cells` is a
        single row for all, which spares most of the work: few sequences are possible.
        """
        h = self._start(cells)
        which = torch.arange(len(h), device=h.device).expand(len(uniform))
        sequences = which.new_empty(len(h), 0)
        for at, (head, size) in enumerate(zip(self.heads, self.sizes, strict=True)):
            h = h + self.embeddings[at - 1](sequences[:, -1]) if at else h
            if at == 0 and groups is not None:
                drawn = groups
            else:
                drawn = (head(h).softmax(1).cumsum(1)[which, :-1] < uniform[:, at, None]).sum(1)
            branches, which = (which * size + drawn).unique(return_inverse=True)
            h, sequences = h[branches // size], torch.cat([sequences[branches // size], branches[:, None] % size], 1)
        return sequences, which
