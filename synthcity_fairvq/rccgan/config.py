"""RCC-GAN's settings, and the two presets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from synthcity_fairvq.common import Count, NonNegative, Positive, PositiveCount, Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import TEACHER_PEOPLE
from synthcity_fairvq.rccgan.networks import POSITIONS


@stored("RCCGANConfig")
@dataclass(frozen=True, kw_only=True)
class Config:
    """Every choice in RCC-GAN. docs/rccgan.md explains each; None means that the table's size decides."""

    trees: bool = True
    teacher_people: Count = TEACHER_PEOPLE
    # Columns
    scale: Literal["scores", "values"] = "scores"
    max_modes: Annotated[int, Range(1, 100)] = 10
    nvmm: bool = True
    epsilon: Positive = 0.005
    condition: Literal["cantor", "one-hot"] = "cantor"
    rarest_condition: NonNegative = 0.05
    # Networks
    layers: Literal["dense", "convolutional"] = "dense"
    width: Annotated[int, Range(1, 4_096)] = 64
    n_blocks: Literal[2, 3, None] = None
    skips: bool = True
    non_local: bool = True
    temperature: Positive | None = None
    n_discriminators: Annotated[int, Range(1, 100)] = 1
    discriminator_width: Annotated[int, Range(1, 4_096)] = 192
    # Training
    steps: PositiveCount | None = None
    batch_size: PositiveCount = 256
    optimizer: Literal["soap", "adam"] = "soap"
    lr: Positive = 3e-3
    discriminator_lr_ratio: Positive = 2.0
    lr_schedule: bool = True
    relativistic: bool = True
    gradient_penalty: NonNegative = 0.1
    regularizer: NonNegative = 0.01
    averaging: bool = True
    calibrate: bool = True

    def __post_init__(self) -> None:
        check_fields(self)
        if self.width % (4 * POSITIONS):
            raise ValueError(f"width must be a multiple of {4 * POSITIONS}, not {self.width}.")


PRESETS = {
    "default": Config(),
    "paper": Config(
        trees=False,
        teacher_people=0,
        scale="values",
        rarest_condition=0.0,
        layers="convolutional",
        width=1024,
        n_blocks=3,
        temperature=0.16,
        discriminator_width=64,
        steps=1900,
        batch_size=512,
        optimizer="adam",
        lr=1.2e-4,
        discriminator_lr_ratio=1.0,
        lr_schedule=False,
        relativistic=False,
        gradient_penalty=0.0,
        averaging=False,
        calibrate=False,
    ),
}
