"""Stage 1: the vector-quantised autoencoder (section 4.2 of the paper)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synthcity_fairvq.neural import Segments
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import mlp


class Autoencoder(nn.Module):
    """Rows `x` (rows, width) to `tokens` (rows, n_tokens), and back to logits and scores, given the group's one-hot."""

    visible: Tensor
    baseline: Tensor

    def __init__(self, config: Config, segments: Segments, n_scores: int, n_groups: int) -> None:
        super().__init__()
        self.config, self.segments = config, segments
        width, d_latent = segments.width + n_scores, config.n_tokens * config.d_code
        self.encoder = mlp(width, config.d_autoencoder, d_latent)
        self.decoder = mlp(d_latent + n_groups, config.d_autoencoder, width)
        n_books, spread = (config.n_tokens, 1.0) if config.spherical_codes else (1, 0.1)
        self.codebook = nn.Parameter(spread * torch.randn(n_books, config.n_codes, config.d_code))
        self.register_buffer("visible", torch.ones(width))  # 0 for the protected columns
        self.register_buffer("baseline", torch.zeros(width))  # the log share of each code

    def _on_sphere(self, z: Tensor) -> Tensor:
        return F.normalize(z, dim=-1) if self.config.spherical_codes else z

    def _book(self) -> Tensor:
        return self._on_sphere(self.codebook).expand(self.config.n_tokens, -1, -1)

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The latents z_e (rows, n_tokens, d_code), and the index of the code nearest to each (Eq. 3)."""
        z = self._on_sphere(self.encoder(x * self.visible).unflatten(1, (self.config.n_tokens, -1)))
        book = self._book().detach()
        return z, (torch.einsum("rtd,tkd->rtk", z.detach(), book) - book.square().sum(-1) / 2).max(-1).indices

    def embed(self, tokens: Tensor) -> Tensor:
        offsets = torch.arange(self.config.n_tokens, device=tokens.device) * self.config.n_codes
        return F.embedding(tokens + offsets, self._book().flatten(0, 1))

    def decode(self, z: Tensor, group: Tensor) -> Tensor:
        return self.decoder(torch.cat([z.flatten(1), group], dim=1)) + self.baseline

    def expected(self, decoded: Tensor) -> Tensor:
        """The reconstruction in the space of `x`: probabilities in place of logits."""
        width = self.segments.width
        return torch.cat([self.segments.softmax(decoded[:, :width]), decoded[:, width:]], dim=1)

    @torch.no_grad()
    def reconstruction(self, tokens: Tensor, group: Tensor) -> Tensor:
        return self.expected(self.decode(self.embed(tokens), group))

    def loss(self, x: Tensor, codes: Tensor, group: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's reconstruction loss (Eq. 4) and quantisation loss (Eq. 5 and 6), and the decoder's output."""
        z, tokens = self.encode(x)
        nearest = self.embed(tokens)
        decoded = self.decode(z + (nearest - z).detach(), group)  # straight-through
        width = self.segments.width
        heads = self.segments.cross_entropy(decoded[:, :width], codes), (decoded[:, width:] - x[:, width:]).square()
        if self.config.anchored:
            # A likelihood, so that codes are spent on what tells most about the row, whatever its type.
            reconstruction = (heads[0].sum(1) + heads[1].sum(1) / 2) / sum(head.shape[1] for head in heads)
        else:
            reconstruction = torch.stack([head.mean(1) for head in heads if head.shape[1]]).sum(0)
        quantisation = (z.detach() - nearest).square() + self.config.commitment * (z - nearest.detach()).square()
        return reconstruction, quantisation.mean((1, 2)), decoded
