"""Solvers of the probability-flow ODE. They know nothing of tables.

A denoiser maps (x, σ) to its estimate of the clean x. Each of the falling `sigmas` broadcasts against `x`.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

Denoiser = Callable[[Tensor, Tensor], Tensor]


def noise_levels(n: int, sigma_max: float, sigma_min: float, rho: float) -> Tensor:
    """Eq. 5 of Karras et al. (2022)."""
    return torch.linspace(sigma_max ** (1 / rho), sigma_min ** (1 / rho), n) ** rho


def sample_heun(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """Algorithm 1 of Karras et al. (2022). Returns the estimate at the last noise level."""
    for sigma, following in pairwise(sigmas):
        slope = (x - denoise(x, sigma)) / sigma
        euler = x + (following - sigma) * slope
        x = x + (following - sigma) * (slope + (euler - denoise(euler, following)) / following) / 2
    return denoise(x, sigmas[-1])


def sample_dpmpp_2m(denoise: Denoiser, x: Tensor, sigmas: Tensor) -> Tensor:
    """DPM-Solver++(2M) of Lu et al. (2022): second order, at one call a step."""
    last: tuple[Tensor, Tensor] | None = None
    for sigma, following in pairwise(sigmas):
        estimate, h = denoise(x, sigma), (sigma / following).log()
        target = estimate if last is None else torch.lerp(estimate, last[0], -h / (2 * last[1]))
        x, last = torch.lerp(target, x, following / sigma), (estimate, h)
    return denoise(x, sigmas[-1])


SAMPLERS = {"heun": sample_heun, "dpmpp_2m": sample_dpmpp_2m}
