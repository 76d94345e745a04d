"""RCC-GAN's settings, and the two presets."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args, get_origin, get_type_hints

from synthcity_fairvq.engine import Grouping
from synthcity_fairvq.rccgan.fitting import fit
from synthcity_fairvq.rccgan.model import FittedGAN
from synthcity_fairvq.rccgan.networks import POSITIONS
from synthcity_fairvq.storage import stored
from synthcity_fairvq.table.values import TrainingRows
from synthcity_fairvq.training import Run

SMALL_TABLE = 2000
"""Training rows below which the generator has two residual blocks."""


@stored("RCCGANConfig")
@dataclass(frozen=True, kw_only=True)
class Config:
    """Every choice in RCC-GAN. docs/rccgan.md explains each; None means that the table's size decides."""

    # Columns
    scale: Literal["scores", "values"] = "scores"
    max_modes: int = 10
    nvmm: bool = True
    epsilon: float = 0.005
    condition: Literal["cantor", "one-hot"] = "cantor"
    rarest_condition: float = 0.05
    # Networks
    layers: Literal["dense", "convolutional"] = "dense"
    width: int = 64
    n_blocks: Literal[2, 3, None] = None
    skips: bool = True
    non_local: bool = True
    temperature: float | None = None
    n_discriminators: int = 1
    discriminator_width: int = 192
    # Training
    steps: int | None = None
    batch_size: int = 256
    optimizer: Literal["soap", "adam"] = "soap"
    lr: float = 3e-3
    discriminator_lr_ratio: float = 2.0
    lr_schedule: bool = True
    relativistic: bool = True
    gradient_penalty: float = 0.1
    regularizer: float = 0.01
    averaging: bool = True
    calibrate: bool = True

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(type(self)).items():
            value = getattr(self, name)
            if get_origin(hint) is Literal:
                valid, rule = value in get_args(hint), f"one of {get_args(hint)}"
            elif hint is bool:
                valid, rule = isinstance(value, bool), "True or False"
            elif value is None and type(None) in get_args(hint):
                continue
            elif int in (hint, *get_args(hint)):
                valid, rule = isinstance(value, int) and value > 0, "a whole number above 0"
            elif name in ("gradient_penalty", "rarest_condition", "regularizer"):
                valid, rule = isinstance(value, int | float) and value >= 0, "a number, 0 or more"
            else:
                valid, rule = isinstance(value, int | float) and value > 0, "a number above 0"
            if not valid:
                raise ValueError(f"{name} must be {rule}, not {value!r}.")
        if self.width % (4 * POSITIONS):
            raise ValueError(f"width must be a multiple of {4 * POSITIONS}, not {self.width}.")

    def fit(self, rows: TrainingRows, grouping: Grouping, run: Run) -> FittedGAN:
        """Train on `rows`. Protected columns are modelled like any other, so `grouping` is not needed."""
        sized = replace(
            self,
            n_blocks=self.n_blocks or (2 if len(rows.values) < SMALL_TABLE else 3),
            batch_size=run.batch_size or self.batch_size,
            lr=run.lr or self.lr,
        )
        return fit(sized, rows, run)


PRESETS = {
    "default": Config(),
    "paper": Config(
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
