"""The three networks together, and the path from noise to a row."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synthcity_fairvq.segments import Segments
from synthcity_fairvq.vqdiffusion.autoencoder import Autoencoder
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells
from synthcity_fairvq.vqdiffusion.prior import CodePrior
from synthcity_fairvq.vqdiffusion.refiner import Refiner
from synthcity_fairvq.vqdiffusion.samplers import SAMPLERS, noise_levels


class Networks(nn.Module):
    """Reads and writes `codes` (rows, len(sizes)) and `scores` (rows, n_scores)."""

    tilt: Tensor

    def __init__(self, config: Config, sizes: Sequence[int], n_scores: int, n_groups: int) -> None:
        super().__init__()
        self.config, self.n_groups = config, n_groups
        self.segments = Segments(sizes)
        self.autoencoder = Autoencoder(config, self.segments, n_scores, n_groups)
        self.refiner = Refiner(config, self.segments, n_scores, n_groups)
        width = self.segments.width + n_scores
        self.prior = CodePrior(config, width, len(sizes) + n_scores, n_groups) if config.prior_steps else None
        # Added to the refiner's logits when sampling, so that each code comes out at its real share.
        self.register_buffer("tilt", torch.zeros(self.refiner.split))

    def cells(self, codes: Tensor, scores: Tensor, given: Tensor) -> Cells:
        n_coded = codes.shape[1]
        given_x = torch.cat([self.segments.spread(given[:, :n_coded]), given[:, n_coded:]], dim=1)
        return Cells(torch.cat([self.segments.one_hot(codes), scores], dim=1), given, given_x)

    def group_vectors(self, groups: Tensor) -> Tensor:
        return (groups[:, None] == torch.arange(self.n_groups, device=groups.device)).float()

    @torch.no_grad()
    def generate(
        self, cells: Cells, groups: Tensor | None, uniform: Tensor, noise: Tensor, guidance: float
    ) -> tuple[Tensor, Tensor]:
        """Codes and scores, from `uniform` (rows, 1 + n_tokens) and standard normal `noise` (rows, width)."""
        config, refiner = self.config, self.refiner
        if self.prior is not None:
            sequence = self.prior.sample(cells, groups, uniform)
            groups, tokens = sequence[:, 0], sequence[:, 1:]
        else:
            groups = (uniform[:, 0] * self.n_groups).long() if groups is None else groups
            tokens = (uniform[:, 1:] * config.n_codes).long()
        group = self.group_vectors(groups)
        context, unconditional = refiner.context(cells, self.autoencoder.reconstruction(tokens, group), group), None
        if guidance != 1:
            nothing = Cells(cells.x, torch.zeros_like(cells.given), torch.zeros_like(cells.given_x))
            no_group = torch.zeros_like(group)
            unconditional = refiner.context(nothing, self.autoencoder.reconstruction(tokens, no_group), no_group)

        def denoise(x: Tensor, sigma: Tensor) -> Tensor:
            logits, numbers = refiner(x, sigma, context)
            if unconditional is not None:
                free_logits, free_numbers = refiner(x, sigma, unconditional)
                logits, numbers = free_logits.lerp(logits, guidance), free_numbers.lerp(numbers, guidance)
            return refiner.denoised(logits + self.tilt, numbers, cells)

        levels = noise_levels(config.sampler_steps, config.sigma_max, config.sigma_min, config.rho)
        sigmas = refiner.sigmas(levels.to(noise.device)[:, None])[:, None]
        x = SAMPLERS[config.sampler](denoise, context.start + sigmas[0] * noise, sigmas)
        return self.segments.argmax(x[:, : self.segments.width]), x[:, self.segments.width :]
