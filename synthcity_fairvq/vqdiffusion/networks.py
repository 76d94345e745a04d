"""The three networks together, and the path from noise to a row."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synthcity_fairvq.neural import Segments
from synthcity_fairvq.vqdiffusion.autoencoder import Autoencoder
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells
from synthcity_fairvq.vqdiffusion.prior import CodePrior
from synthcity_fairvq.vqdiffusion.refiner import Context, Refiner
from synthcity_fairvq.vqdiffusion.samplers import SAMPLERS, noise_levels


class Networks(nn.Module):
    """Reads and writes `codes` (rows, len(sizes)) and `scores` (rows, n_scores)."""

    logit_bias: Tensor

    def __init__(
        self, config: Config, sizes: Sequence[int], n_scores: int, n_groups: int, *, null_token: bool = False
    ) -> None:
        super().__init__()
        self.config, self.n_groups = config, n_groups
        self.segments = Segments(sizes)
        self.autoencoder = Autoencoder(config, self.segments, n_scores, n_groups)
        self.refiner = Refiner(config, self.segments, n_scores, n_groups, null_token)
        width = self.segments.width + n_scores
        self.prior = CodePrior(config, width, len(sizes) + n_scores, n_groups) if config.prior_steps else None
        # Added to the refiner's logits when sampling, so that each code comes out at its real share.
        self.register_buffer("logit_bias", torch.zeros(self.refiner.split))

    def cells(self, codes: Tensor, scores: Tensor, given: Tensor) -> Cells:
        n_coded = codes.shape[1]
        given_x = torch.cat([self.segments.spread(given[:, :n_coded]), given[:, n_coded:]], dim=1)
        return Cells(torch.cat([self.segments.one_hot(codes), scores], dim=1), given, given_x)

    def nothing_given(self) -> Cells:
        x, n_scores = torch.zeros_like(self.refiner.scale)[None], len(self.refiner.scale) - self.segments.width
        return Cells(x, x.new_zeros(1, len(self.segments.sizes) + n_scores), x, any_given=False)

    def group_vectors(self, groups: Tensor) -> Tensor:
        return (groups[:, None] == torch.arange(self.n_groups, device=groups.device)).float()

    @torch.no_grad()
    def generate(
        self, cells: Cells, groups: Tensor | None, uniform: Tensor, noise: Tensor, guidance: float
    ) -> tuple[Tensor, Tensor]:
        """Codes and scores, from `uniform` (rows, 1 + n_tokens) and standard normal `noise` (rows, width)."""
        config, refiner = self.config, self.refiner
        if self.prior is not None:
            sequences, which = self.prior.sample(cells, groups, uniform)
            groups, tokens = sequences[:, 0], sequences[:, 1:]
        else:
            groups = (uniform[:, 0] * self.n_groups).long() if groups is None else groups
            tokens, which = (uniform[:, 1:] * config.n_codes).long(), torch.arange(len(noise), device=noise.device)

        group = self.group_vectors(groups)

        def context_of(cells: Cells, shown: Tensor) -> Context:
            reconstruction = self.autoencoder.reconstruction(tokens, refiner.decoded_with(group, shown))
            return refiner.context(cells, reconstruction, shown).repeated(which)

        context = context_of(cells, group)
        unconditional = None if guidance == 1 else context_of(self.nothing_given(), torch.zeros_like(group))

        def denoise(x: Tensor, sigma: Tensor) -> Tensor:
            logits, numbers = refiner(x, sigma, context)
            if unconditional is not None:
                free_logits, free_numbers = refiner(x, sigma, unconditional)
                logits, numbers = free_logits.lerp(logits, guidance), free_numbers.lerp(numbers, guidance)
            return refiner.denoised(logits.add_(self.logit_bias), numbers, cells)

        levels = noise_levels(config.sampler_steps, config.sigma_max, config.sigma_min, config.rho)
        sigmas = refiner.sigmas(levels.to(noise.device)[:, None])[:, None]
        x = SAMPLERS[config.sampler](denoise, context.start, noise, sigmas)
        return self.segments.argmax(x[:, : self.segments.width]), x[:, self.segments.width :]
