"""Stage 2: the denoiser in input space (section 4.3 of the paper), preconditioned as in EDM (Karras et al., 2022)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from sklearn.covariance import oas
from torch import Tensor, nn

from synthcity_fairvq.neural import Segments
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.layers import Cells, Gated, Residual, mixed_precision, normalised

N_SIGMA_FREQUENCIES = 6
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

    def repeated(self, which: Tensor) -> Context:
        """For rows that each have the context numbered `which`."""
        return Context(self.cells, *(part.index_select(0, which) for part in (self.hidden, self.anchor, self.start)))


class Refiner(nn.Module):
    """Reads the noisy row `x` (rows, width), in which one-hots have the height `config.one_hot_scale`.

    When anchored, the one-hots are classified: Bayes' rule gives each code's logit from the noisy value
    and the reconstruction, and the network adds what the other columns say. The rest is regressed, as a correction
    to the best linear estimate: that of a Gaussian with the principal `axes` and `variances`.

    With a `null_token`, guidance is the paper's: a dropped group is replaced by that learnt token, and the
    reconstruction stays as it is (Eq. 11). Without one, the group is dropped from the reconstruction too.
    """

    axes: Tensor
    variances: Tensor
    scale: Tensor
    frequencies: Tensor
    sigma_frequencies: Tensor

    def __init__(self, config: Config, segments: Segments, n_scores: int, n_groups: int, null_token: bool) -> None:
        super().__init__()
        self.config, self.segments = config, segments
        width, d = segments.width + n_scores, config.d_refiner
        self.split = segments.width if config.anchored else 0
        self.conditions = nn.Linear(width + n_groups + len(segments.sizes) + n_scores, d)
        self.null_token = nn.Parameter(torch.zeros(d)) if null_token else None
        n_numbers = width - self.split
        n_features = width + (2 * config.n_waves + config.anchored) * n_numbers + 2 * N_SIGMA_FREQUENCIES
        self.inputs = nn.Linear(n_features, d, bias=False)
        self.blocks = nn.ModuleList((Gated if config.gated else Residual)(d) for _ in range(config.n_blocks))
        self.gains = (
            nn.Parameter(torch.zeros((config.n_blocks + 1) * d, 2 * N_SIGMA_FREQUENCIES)) if config.gated else None
        )
        self.outputs = nn.Linear(d, width)
        nn.init.zeros_(self.outputs.weight)
        nn.init.zeros_(self.outputs.bias)
        scale = torch.cat([torch.full((segments.width,), config.one_hot_scale), torch.ones(n_scores)])
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("axes", torch.eye(n_numbers if config.anchored else 0))
        self.register_buffer("variances", torch.full((len(self.axes),), config.sigma_data**2))
        frequencies = 2.0 ** torch.arange(config.n_waves)
        self.register_buffer("frequencies", frequencies.repeat_interleave(n_numbers), persistent=False)
        self.register_buffer("sigma_frequencies", 0.25 * 1.8 ** torch.arange(N_SIGMA_FREQUENCIES), persistent=False)

    def align(self, residuals: Tensor) -> None:
        """Find the principal axes of what the reconstruction leaves of the scores."""
        covariance = oas(residuals.cpu().double().numpy(), assume_centered=True)[0]
        variances, axes = torch.linalg.eigh(torch.tensor(covariance))
        self.variances.copy_(variances.clamp(min=0).float())
        self.axes.copy_(axes.float())

    def decoded_with(self, own: Tensor, shown: Tensor) -> Tensor:
        """The group that the decoder gets, for rows of their `own` group of which the refiner is `shown` some."""
        return shown if self.null_token is None else own

    def context(self, cells: Cells, reconstruction: Tensor, group: Tensor) -> Context:
        hidden = self.conditions(torch.cat([reconstruction, group, cells.given.expand(len(group), -1)], dim=1))
        if self.null_token is not None:
            hidden = torch.addcmul(hidden, 1 - group.sum(1, keepdim=True), self.null_token)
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
        cells, sigma, centre = context.cells, sigmas[:, -1:], context.anchor[:, split:]
        precision = a / sigmas[:, :1].clamp(min=CERTAIN * a).square()
        evidence = torch.addcmul(context.anchor[:, :split], x[:, :split] - a / 2, precision)
        offset, shrink = x[:, split:] - centre, (sigma.square() + sigma_data**2).rsqrt()
        if self.config.anchored:
            spread = (sigma.square() + self.variances).sqrt()
            whitened = offset @ self.axes / spread
            skip = numbers = torch.addmm(centre, whitened * (self.variances / spread), self.axes.T)
            features = [cells.over(self.segments.softmax(evidence), slice(split)), whitened]
        else:
            skip, numbers, features = offset * (sigma_data * shrink).square(), offset * shrink, []
        features += self._fourier_features(cells, numbers, sigma)
        out = self._correction(features, sigma, context.hidden)
        return evidence + out[:, :split], skip + out[:, split:] * (sigma * sigma_data * shrink)

    def _fourier_features(self, cells: Cells, numbers: Tensor, sigma: Tensor) -> list[Tensor]:
        """Fourier features of each number let the network see sharp edges; those finer than the noise are faded out."""
        numbers, noise = cells.over(numbers, slice(self.split, None)), sigma * (1 - cells.given_x[:, self.split :])
        phase, blur = (part.repeat(1, self.config.n_waves) * self.frequencies for part in (numbers, noise))
        fade = 1 / (1 + blur.square())
        return [numbers, phase.sin() * fade, phase.cos() * fade]

    def _correction(self, features: list[Tensor], sigma: Tensor, hidden: Tensor) -> Tensor:
        """The network itself."""
        phase, n_norms = sigma.log() * self.sigma_frequencies, len(self.blocks) + 1
        level = torch.cat([phase.sin(), phase.cos()], dim=1)
        gains = [None] * n_norms if self.gains is None else list((1 + level @ self.gains.T).chunk(n_norms, dim=1))
        inputs = torch.cat([*features, level.expand(len(hidden), -1)], dim=1)
        with mixed_precision(hidden.device):
            h = hidden + self.inputs(inputs)
            for block, gain in zip(self.blocks, gains, strict=False):
                h = block(h, gain)
            return self.outputs(normalised(h, gains[-1])).float()

    def denoised(self, logits: Tensor, numbers: Tensor, cells: Cells) -> Tensor:
        """D(x; σ) in the space of `x`, with the given cells in place."""
        codes = self.segments.softmax(logits) if self.split else logits
        estimate = torch.cat([codes, numbers], dim=1)
        estimate[:, : self.split] *= self.config.one_hot_scale
        return cells.over(estimate, slice(None), self.scale)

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
