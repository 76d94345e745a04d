"""Sparse linear regressions, for the smooth and additive effects that a small tree cannot afford in steps."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table import Indices

SIGNIFICANT = 4.0
"""The standard errors beyond chance at which two columns count as related."""

MOST_TERMS = 12


def stepwise(covariance: np.ndarray, target: int, allowed: Indices, n: float) -> tuple[Indices, np.ndarray]:
    """Forward selection among the `allowed` features of `n` people: those that tell of `target`, and their slopes."""
    own, shared = np.diagonal(covariance)[allowed].copy(), covariance[allowed, target].copy()
    floor, left = 1e-3 * own + 1e-9, covariance[target, target]
    chosen: list[int] = []
    basis = np.zeros((0, len(allowed)))  # of a Cholesky factor, so that each step partials out the earlier ones
    while len(chosen) < min(MOST_TERMS, len(allowed)) and left > 1e-4 * covariance[target, target]:
        gains = np.where(own > floor, shared**2 / np.maximum(own, floor), 0)
        best = int(gains.argmax())
        if gains[best] * (n - len(chosen) - 2) <= SIGNIFICANT**2 * (left - gains[best]):
            break
        row = (covariance[allowed[best], allowed] - basis[:, best] @ basis) / np.sqrt(own[best])
        own, shared = own - row**2, shared - row * shared[best] / np.sqrt(own[best])
        basis, left = np.vstack([basis, row]), left - gains[best]
        chosen.append(best)
    terms = allowed[chosen]
    return terms, np.linalg.solve(covariance[terms][:, terms], covariance[terms, target])


def slopes_within(x: np.ndarray, y: np.ndarray, groups: Indices, weights: np.ndarray, n: float) -> np.ndarray:
    """The slopes of `y` on the columns of `x` within `groups`, with 0 for those that chance could explain."""
    totals, both = np.bincount(groups, weights).clip(min=1e-12), np.column_stack([x, y])
    centred = np.array([each - (np.bincount(groups, each * weights) / totals)[groups] for each in both.T])
    n, slopes = n - len(np.unique(groups)), np.zeros(x.shape[1])
    terms, found = stepwise(centred * weights @ centred.T / weights.sum(), x.shape[1], np.arange(x.shape[1]), n)
    slopes[terms] = found
    return slopes
