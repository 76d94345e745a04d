"""Stage 2: the denoiser in input space (section 4.3 of the paper), preconditioned as in EDM (Karras et al., 2022)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synthcity_fairvq.segments import Segments
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells, Residual, mixed_precision

N_SIGMA_WAVES = 6
# Below this noise, as a share of the one-hots' scale, a code is certain: more evidence would only overflow.
CERTAIN = 0.18


@dataclass(frozen=True)
class Context:
    """What the denoiser is told besides the noisy row. It is the same at every step, so it is computed once.

    Attributes:
        hidden: (rows, d_refiner), the projection of the reconstruction, the group and the mask.
        anchor: (rows, width), the reconstruction's log probabilities and scores; zero when not anchored.
        start: (rows, width), the centre of the noise that sampling starts from.
    """

    cells: Cells
    hidden: Tensor
    anchor: Tensor
    start: Tensor


class Refiner(nn.Module):
    """Reads the noisy row `x` (rows, width), in which one-hots have the height `config.one_hot_scale`.

    When anchored, the one-hots are classified: Bayes' rule gives each code's logit from the noisy value
    and the reconstruction, and the network adds what the other columns say. The rest is regressed.
    """

    scale: Tensor
    waves: Tensor
    sigma_waves: Tensor

    def __init__(self, config: Config, segments: Segments, n_scores: int, n_groups: int) -> None:
        super().__init__()
        self.config, self.segments = config, segments
        width, d = segments.width + n_scores, config.d_refiner
        self.split = segments.width if config.anchored else 0
        self.conditions = nn.Linear(width + n_groups + len(segments.sizes) + n_scores, d)
        self.inputs = nn.Linear(width + 2 * config.n_waves * (width - self.split) + 2 * N_SIGMA_WAVES, d, bias=False)
        self.blocks = nn.Sequential(*(Residual(d) for _ in range(config.n_blocks)))
        self.outputs = nn.Linear(d, width)
        nn.init.zeros_(self.outputs.weight)
        nn.init.zeros_(self.outputs.bias)
        scale = torch.cat([torch.full((segments.width,), config.one_hot_scale), torch.ones(n_scores)])
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("waves", 2.0 ** torch.arange(config.n_waves), persistent=False)
        self.register_buffer("sigma_waves", 0.25 * 1.8 ** torch.arange(N_SIGMA_WAVES), persistent=False)

    def context(self, cells: Cells, reconstruction: Tensor, group: Tensor) -> Context:
        hidden = self.conditions(torch.cat([reconstruction, group, cells.given], dim=1))
        if not self.config.anchored:
            return Context(cells, hidden, torch.zeros_like(reconstruction), torch.zeros_like(reconstruction))
        anchor = torch.cat([(reconstruction[:, : self.split] + 1e-6).log(), reconstruction[:, self.split :]], dim=1)
        return Context(cells, hidden, anchor, reconstruction * self.scale)

    def sigmas(self, level: Tensor) -> Tensor:
        """The noise (rows, width) of each element, at the noise levels (rows, 1)."""
        factor, power = self.config.score_noise
        return torch.cat(
            [level.expand(-1, self.split), (factor * level**power).expand(-1, len(self.scale) - self.split)], 1
        )

    def forward(self, x: Tensor, sigmas: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        """The logits of the classified elements, and the estimates of the others. `sigmas` is (rows or 1, width)."""
        split, a, sigma_data = self.split, self.config.one_hot_scale, self.config.sigma_data
        precision, sigma = a / sigmas[:, :1].clamp(min=CERTAIN * a).square(), sigmas[:, -1:]
        evidence = torch.addcmul(context.anchor[:, :split], x[:, :split] - a / 2, precision)
        centre, variance = context.anchor[:, split:], sigma.square() + sigma_data**2
        offset = x[:, split:] - centre
        skip = centre + offset * (sigma_data**2 / variance)
        codes = self.segments.softmax(evidence) if split else evidence
        numbers = skip if self.config.anchored else offset * variance.rsqrt()
        seen = torch.lerp(torch.cat([codes, numbers], dim=1), context.cells.x, context.cells.given_x)

        # Waves of each number let the network see sharp edges; those finer than the noise are faded out.
        phase = seen[:, None, split:] * self.waves[:, None]
        noise = sigma * (1 - context.cells.given_x[:, split:])
        fade = 1 / (1 + (noise[:, None] * self.waves[:, None]).square())
        level = (sigma.log() * self.sigma_waves).expand(len(x), -1)
        features = [seen, (phase.sin() * fade).flatten(1), (phase.cos() * fade).flatten(1), level.sin(), level.cos()]
        with mixed_precision(x.device):
            h = self.blocks(self.inputs(torch.cat(features, dim=1)) + context.hidden)
            out = self.outputs(F.layer_norm(h, h.shape[-1:])).float()
        return evidence + out[:, :split], skip + out[:, split:] * (sigma * sigma_data * variance.rsqrt())

    def denoised(self, logits: Tensor, numbers: Tensor, cells: Cells) -> Tensor:
        """D(x; σ) in the space of `x`, with the given cells in place."""
        codes = self.segments.softmax(logits) * self.config.one_hot_scale if self.split else logits
        return torch.lerp(torch.cat([codes, numbers], dim=1), cells.x * self.scale, cells.given_x)

    def loss(self, codes: Tensor, level: Tensor, noise: Tensor, context: Context) -> Tensor:
        """Each row's loss for each cell that was not given: cross-entropy, and the weighted squared error of Eq. 10."""
        cells, sigma_data = context.cells, self.config.sigma_data
        clean, sigmas = cells.x * self.scale, self.sigmas(level)
        logits, numbers = self(torch.addcmul(clean, sigmas, noise), sigmas, context)
        sigma = sigmas[:, -1:]
        weight = (sigma.square() + sigma_data**2) / (sigma * sigma_data).square()
        total = (weight / 2 * (numbers - clean[:, self.split :]).square() * (1 - cells.given_x[:, self.split :])).sum(1)
        if self.split:
            total = total + (self.segments.cross_entropy(logits, codes) * (1 - cells.given[:, : codes.shape[1]])).sum(1)
        return total / cells.given.shape[1]
