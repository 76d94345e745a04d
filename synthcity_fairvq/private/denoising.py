"""Empirical Bayes for a noisy table of counts: its cells together show how far each one is to be believed."""

from __future__ import annotations

import numpy as np

ROUNDS = 10
"""Of expectation maximisation. Few enough that the prior stays smooth."""
_RATIOS = np.append(0.0, 2.0 ** np.arange(-4, 8, 0.125))


def denoised(noisy: np.ndarray, expected: np.ndarray, sigma: float) -> np.ndarray:
    """The posterior mean of each count, under a prior on its ratio to `expected` that is learnt from the table.

    Where one column all but determines the other, the prior gathers at zero, and empty cells stay empty. Where the
    table holds nothing new, it gathers at one, and the noise is ignored.
    """
    means = (expected.reshape(-1, 1) + 1e-3) * _RATIOS
    # A ratio stands for all those near it, and a large count can tell them apart.
    spread = (0.05 * means) ** 2
    log_chances = -((noisy.reshape(-1, 1) - means) ** 2) / (2 * (sigma**2 + spread)) - np.log(sigma**2 + spread) / 2
    chances, prior = np.exp(log_chances - log_chances.max(1, keepdims=True)), np.ones(len(_RATIOS))
    prior[0] = len(_RATIOS) / 10
    for _ in range(ROUNDS):
        posterior = chances * prior
        posterior /= posterior.sum(1, keepdims=True)
        prior = posterior.mean(0) + 1e-9
    return (
        (posterior * (means + (noisy.reshape(-1, 1) - means) * spread / (sigma**2 + spread)))
        .sum(1)
        .reshape(noisy.shape)
    )


def nearest_counts(noisy: np.ndarray, total: float) -> np.ndarray:
    """The counts of at least zero that add up to `total`, and are nearest to `noisy`."""
    ranked = np.sort(noisy)[::-1]
    return np.maximum(noisy - ((ranked.cumsum() - total) / np.arange(1, len(ranked) + 1)).max(), 0)
