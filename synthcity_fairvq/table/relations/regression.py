"""Sparse and robust linear regressions."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table.rows import Indices


def stepwise(
    covariance: np.ndarray, target: int, allowed: Indices, n: float, *, significant: float, most: int
) -> tuple[Indices, np.ndarray]:
    """Forward selection among the `allowed` features of `n` people: those that tell of `target`, and their slopes.

    Args:
        significant: The standard errors by which a slope must differ from 0.
    """
    own, shared = np.diagonal(covariance)[allowed].copy(), covariance[allowed, target].copy()
    floor, left = 1e-7 * own + 1e-12, covariance[target, target]
    chosen: list[int] = []
    basis = np.zeros((0, len(allowed)))  # of a Cholesky factor, so that each step partials out the earlier ones
    while len(chosen) < min(most, len(allowed)) and left > 1e-12 * covariance[target, target]:
        gains = np.where(own > floor, shared**2 / np.maximum(own, floor), 0)
        best = int(gains.argmax())
        if not gains[best] or gains[best] * (n - len(chosen) - 2) <= significant**2 * max(left - gains[best], 0):
            break
        row = (covariance[allowed[best], allowed] - basis[:, best] @ basis) / np.sqrt(own[best])
        own, shared = own - row**2, shared - row * shared[best] / np.sqrt(own[best])
        basis, left = np.vstack([basis, row]), left - gains[best]
        chosen.append(best)
    terms = allowed[chosen]
    return terms, np.linalg.solve(covariance[terms][:, terms], covariance[terms, target])


def majority_fit(x: np.ndarray, y: np.ndarray, hopeless: float) -> tuple[np.ndarray, float] | None:
    """The slopes that suit most rows, whatever the others hold, and the size of those rows' errors.

    Least absolute deviations find the rows, and least squares then fits them. `x` and `y` are standardised.
    None if the median error stays above `hopeless`.
    """
    design, weights = np.column_stack([x, np.ones(len(y))]), np.ones(len(y))
    for turn in range(32):
        weighted = design.T * weights
        slopes = np.linalg.lstsq(weighted @ design, weighted @ y, rcond=1e-14)[0]
        errors = np.abs(y - design @ slopes)
        usual = float(np.median(errors))
        if turn >= 5 and usual > hopeless:
            return None
        if turn < 21:
            weights = 1 / (errors + max(usual / 20, 1e-11))
        elif turn < 24 or usual < 1e-9:
            weights = 1.0 * (errors <= 4 * usual + 1e-7)
        else:  # Lawson's steps towards the least greatest error, which is far the sharper fit to rounded numbers
            weights *= errors / usual + 0.1
    return slopes[:-1], usual
