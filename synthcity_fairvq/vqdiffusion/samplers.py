"""Solvers of the probability-flow ODE. They know nothing of tables.

A denoiser maps (x, σ) to its estimate of the clean x. A solver starts from standard normal `noise` around `centre`,
and returns the estimate at the last of the falling `sigmas`, each of which broadcasts against x.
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


def sample_heun(denoise: Denoiser, centre: Tensor, noise: Tensor, sigmas: Tensor) -> Tensor:
    """Algorithm 1 of Karras et al. (2022)."""
    x = torch.addcmul(centre, sigmas[0], noise)
    for sigma, following in pairwise(sigmas):
        slope = (x - denoise(x, sigma)) / sigma
        euler = x + (following - sigma) * slope
        x = x + (following - sigma) * (slope + (euler - denoise(euler, following)) / following) / 2
    return denoise(x, sigmas[-1])


def sample_dpmpp_2m(denoise: Denoiser, centre: Tensor, noise: Tensor, sigmas: Tensor) -> Tensor:
    """DPM-Solver++(2M) of Lu et al. (2022): second order, at one call a step.

    Two changes let it take long steps. The line through the last two estimates is integrated exactly. And the first
    step has such a line too: under much noise, an estimate leaves `centre` in proportion to 1/σ.
    """
    x, last, last_h = torch.addcmul(centre, sigmas[0], noise), centre, None
    for sigma, following in pairwise(sigmas):
        estimate, kept, h = denoise(x, sigma), following / sigma, (sigma / following).log()
        ahead = (1 / kept - 1) / 2 if last_h is None else (h / (1 - kept) - 1) / last_h
        x = torch.addcmul(x * kept, estimate, (1 - kept) * (1 + ahead)).addcmul_(last, (kept - 1) * ahead)
        last, last_h = estimate, h
    return denoise(x, sigmas[-1])


SAMPLERS = {"heun": sample_heun, "dpmpp_2m": sample_dpmpp_2m}
