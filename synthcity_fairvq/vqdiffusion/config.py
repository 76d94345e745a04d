"""Every choice that FairDiffuseVQVAE makes, and the two presets."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias

from synthcity_fairvq.common import Count, NonNegative, Positive, PositiveCount, Range, Share, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import TEACHER_PEOPLE

UNBOUNDED = 10**9

Width: TypeAlias = Annotated[int, Range(2, 4_096)]
Beta: TypeAlias = Annotated[float, Range(0, 0.9999)]


@stored("vqdiffusion.Config")
@dataclass(frozen=True)
class Config:
    """The largest sizes, and the steps for 30,000 rows. `for_table` and `for_row` scale those not `fixed`."""

    trees: bool = True
    teacher_people: Count = TEACHER_PEOPLE
    code_people: Count = 300  # who must hold a number for it to be a code; rarer ones are learnt better as scores
    # Stage 1, the autoencoder
    n_tokens: Annotated[int, Range(1, 32)] = 2
    n_codes: Annotated[int, Range(1, 16_384)] = 16
    d_code: Annotated[int, Range(1, 256)] = 8
    spherical_codes: bool = True  # unit length and a codebook for each token, or free and one shared codebook
    d_autoencoder: Width = 128
    commitment: NonNegative = 0.25
    adversarial: NonNegative = 0.0
    adversarial_warm_up: Share = 0.75
    autoencoder_steps: PositiveCount = 200
    autoencoder_epochs: PositiveCount = 80
    # The prior over codes. With no steps, codes are uniform.
    d_prior: Width = 128
    prior_steps: Count = 400
    # Stage 2, the refiner
    d_refiner: Width = 128
    n_blocks: Annotated[int, Range(0, 32)] = 3
    gated: bool = True  # gated blocks with gains that follow σ, or plain ones
    n_waves: Annotated[int, Range(0, 32)] = 4
    # Start from the reconstruction and classify one-hots. Or, as the paper does, regress on everything and guide
    # against a null token.
    anchored: bool = True
    one_hot_scale: Positive = 2.0
    sigma_data: Positive = 0.7
    log_sigma_mean: float = 0.0
    log_sigma_std: NonNegative = 1.0
    score_noise: tuple[Positive, Positive] = (0.6, 1.4)  # (c, p): scores get the noise c σ^p, as their detail is finer
    group_dropout: Share = 0.1
    conditioned_share: Share = 0.3
    refiner_steps: PositiveCount = 1400
    refiner_epochs: PositiveCount = 400
    checks_each_epoch: bool = False  # or twenty times a stage
    patience: PositiveCount = 3
    memory_penalty: NonNegative = 0.2  # the weight, when stopping, of the gap between held-out and training loss
    # Optimisation
    optimizer: Literal["soap", "adam"] = "soap"
    batch_size: PositiveCount = 512
    lr: Positive = 3e-3
    betas: tuple[Beta, Beta] = (0.9, 0.99)
    weight_decay: NonNegative = 0.1
    annealed: bool = True  # warm up, decay the rate, and average the weights
    scales_with_table: bool = True
    # Sampling
    sampler: Literal["dpmpp_2m", "heun"] = "dpmpp_2m"
    sampler_steps: Annotated[int, Range(1, 2_000)] = 4
    sigma_max: Positive = 4.0
    sigma_min: Positive = 0.25
    rho: Positive = 7.0

    def __post_init__(self) -> None:
        check_fields(self)
        if self.sigma_min >= self.sigma_max:
            raise ValueError(f"sigma_min must be below sigma_max, but they are {self.sigma_min} and {self.sigma_max}.")

    def for_table(self, n_rows: int, fixed: Collection[str] = ()) -> Config:
        """Smaller networks, coarser codes and warier stopping where few rows make it easy to learn the rows."""
        size, is_long = n_rows / 30_000, n_rows >= 100_000
        # A short schedule that ends annealed memorises less, for its fidelity, than a long one that is stopped early.
        length = min(max(size**0.3, 0.5), 2.3)
        return self._scaled(
            fixed,
            n_codes=min(self.n_codes, 2 ** max(2, round(math.log2(n_rows / 100) / 2 + 0.5))),
            memory_penalty=self.memory_penalty * min(size**-0.65, 16),
            lr=self.lr * min(max(size, 0.01) ** 0.3, 1),
            d_refiner=min(self.d_refiner, 32 * max(2, round(self.d_refiner / 32 * (2 * size) ** 0.25))),
            n_blocks=min(self.n_blocks, 3 if is_long else 2),
            batch_size=min(self.batch_size, 512 if is_long else 384, max(64, 2 ** round(math.log2(n_rows / 16)))),
            refiner_steps=round(self.refiner_steps * length),
        )

    def shortened(self, share: float, fixed: Collection[str] = ()) -> Config:
        """With batches of that share of their size, and fewer steps too."""
        stages, each = ("autoencoder_steps", "prior_steps", "refiner_steps"), math.sqrt(share)
        steps = {name: math.ceil(getattr(self, name) * each) for name in stages}
        return self._scaled(fixed, batch_size=min(self.batch_size, 64 * round(8 * share)), **steps)

    def for_row(self, n_codes: int, n_scores: int, fixed: Collection[str] = ()) -> Config:
        """Scores need more sampler steps than codes, and larger batches."""
        smooth = n_scores / max(n_codes + n_scores, 1)
        steps, batch_size = round(self.sampler_steps * (1 + smooth)), round(self.batch_size * (1 + 0.4 * smooth))
        return self._scaled(fixed, sampler_steps=steps, batch_size=batch_size)

    def _scaled(self, fixed: Collection[str], **changes: Any) -> Config:
        allowed = {name: value for name, value in changes.items() if self.scales_with_table and name not in fixed}
        return replace(self, **allowed)


PRESETS = {
    "default": Config(),
    # Sections 4 and 5.4 of the paper.
    "paper": Config(
        trees=False,
        teacher_people=0,
        code_people=0,
        n_tokens=8,
        n_codes=1024,
        d_code=32,
        spherical_codes=False,
        d_autoencoder=256,
        adversarial=0.1,
        autoencoder_steps=UNBOUNDED,
        prior_steps=0,
        d_refiner=512,
        n_blocks=2,
        gated=False,
        n_waves=0,
        anchored=False,
        one_hot_scale=1.0,
        sigma_data=0.5,
        log_sigma_mean=-1.2,
        log_sigma_std=1.2,
        score_noise=(1.0, 1.0),
        group_dropout=0.3,
        conditioned_share=0.0,
        refiner_steps=UNBOUNDED,
        checks_each_epoch=True,
        patience=30,
        memory_penalty=0.0,
        optimizer="adam",
        batch_size=256,
        lr=1e-3,
        betas=(0.5, 0.9),
        weight_decay=0.0,
        annealed=False,
        scales_with_table=False,
        sampler="heun",
        sampler_steps=50,
        sigma_max=80.0,
        sigma_min=0.002,
    ),
}
