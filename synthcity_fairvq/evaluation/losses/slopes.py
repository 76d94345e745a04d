"""Regression slopes that changed sign, which can happen while every pair of columns looks much the same."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Loss
from synthcity_fairvq.evaluation.losses.outcome import Intent
from synthcity_fairvq.evaluation.losses.shares import Stack, critical
from synthcity_fairvq.evaluation.losses.variables import Variable

CLEAR = 0.05
"""The least real partial correlation that has a sign worth reading. It must move by twice as much."""

MOST_INFLATION = 10
"""The usual limit on a variance inflation factor: the sign of a term that the others nearly determine says little."""

PEOPLE_PER_TERM = 10
MOST_TERMS = 400
RIDGE = 1e-3
"""Keeps a total and its parts from making the regression singular."""


def slope_losses(variables: Sequence[Variable], stack: Stack, intent: Intent) -> list[Loss]:
    """Each number or flag is regressed on the others. So are the outcome and its effects, never held fixed."""
    sizes = stack.sizes(stack.everyone)
    terms = [each for each in variables if each.numbers is not None and _varies(each.numbers, stack)]
    effects = {each.columns: each for each in terms[::-1] if intent.changed.issuperset(each.columns)}
    others = sorted((each for each in terms if intent.changed.isdisjoint(each.columns)), key=lambda v: -v.filled.sum())
    others = others[: min(MOST_TERMS, int(sizes.min() // PEOPLE_PER_TERM))]
    limit = critical(math.comb(len(others) + 1, 2))
    flips = list(_flips(others, len(others), stack, sizes, limit))
    for effect in effects.values():
        flips += _flips([effect, *others], 1, stack, sizes, limit)
    losses = []
    for target, term, real, made in sorted(flips, key=lambda flip: -abs(flip[2] - flip[3])):
        columns = (*target.columns, *term.columns)
        sentence = (
            f"The slope of {target.name} on {term.name} has changed sign: with the other numbers held fixed, their "
            f"partial correlation is {real:+.2f} in the real rows and {made:+.2f} in the synthetic rows."
        )
        losses.append(Loss("slope", columns, sentence, round(real, 2), round(made, 2), intent.excuses(columns)))
    return losses


def _varies(numbers: np.ndarray, stack: Stack) -> bool:
    """Whether enough people in each table have other than the usual value, for no few of them to set a slope."""
    for side in stack.sides:
        filled = ~np.isnan(numbers[side])
        own = numbers[side][filled]
        if not len(own) or len(np.unique(stack.people[side][filled][own != np.median(own)])) < 4 * stack.min_count:
            return False
    return True


def _flips(
    terms: Sequence[Variable], n_targets: int, stack: Stack, sizes: np.ndarray, limit: float
) -> Iterator[tuple[Variable, Variable, float, float]]:
    """The flipped slopes of the first `n_targets` terms."""
    if len(terms) < 2:
        return
    cells = np.array([each.numbers for each in terms]).T
    (real, real_variance, inflation), (made, made_variance, _) = (_regress(cells[side]) for side in stack.sides)
    is_readable = (inflation if n_targets == 1 else np.maximum(inflation, inflation.T)) <= MOST_INFLATION
    freedom = (sizes - len(terms) - 1).clip(min=1)
    # Either table may lack the few rows that make an estimate noisy, so both are given the greater variance.
    errors = np.sqrt(np.maximum(real_variance, made_variance)[None] / freedom[:, None, None])
    is_clear = (
        (np.abs([real, made]) >= 2 * errors).all(0) & (np.abs(real) >= CLEAR) & (np.abs(real - made) >= 2 * CLEAR)
    )
    flipped = is_readable & is_clear & (real * made < 0) & (np.abs(real - made) > limit * np.hypot(*errors))
    for i, j in np.argwhere(np.triu(flipped, 1)[:n_targets]):
        first, second = (i, j) if n_targets == 1 else (j, i)
        yield terms[first], terms[second], float(real[i, j]), float(made[i, j])


def _regress(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each (targets, terms): partial correlations, one row's robust variance in them, and inflation factors."""
    x = np.nan_to_num((cells - np.nanmean(cells, 0)) / np.nanstd(cells, 0).clip(min=1e-300)).clip(-5, 5)
    x = (x - x.mean(0)) / x.std(0).clip(min=1e-9)
    precision = np.linalg.inv(x.T @ x / len(x) + RIDGE * np.eye(x.shape[1]))
    squares = (x @ precision) ** 2
    squares /= squares.mean(0).clip(min=1e-300)
    scale = np.sqrt(np.diagonal(precision))
    partial = -precision / np.outer(scale, scale)
    return partial, (squares.T @ squares / len(x)).clip(min=1), scale**2 * (1 - partial**2)
