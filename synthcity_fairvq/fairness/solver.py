"""The least change to a score under which every view of it meets a notion's constraints.

A notion of fairness is a set of moments, as in Agarwal et al. (2018). The best score that meets them adds to the
plain one a weighted term for each moment (Menon and Williamson, 2018; Xian and Zhao, 2024). Here the weights come from
sequential quadratic programming. The constraints are penalties, so that one that cannot be met does little harm.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit, huber

from synthcity_fairvq.fairness.comparisons import Cut

INSIDE = 0.03
"""The price of a gap that is within the aim, as a share of one beyond it: parity that is cheap is completed."""

EVENTS = 30.0
"""A group that is due so many selections counts for half, as its rate is partly luck."""

MOST_STEPS, DAMPING, TOLERANCE = 8, 0.3, 0.01


class Bands(NamedTuple):
    """In each band, the groups' ratios should lie from `aims` to 1 times whichever top suits them best.

    Attributes:
        ratios, prices: (bands, groups), or (groups,) for one band.
        slopes: (bands, groups, weights), of the ratios.
        aims, reaches, firmness: (bands, 1), as in a `View`.
    """

    ratios: np.ndarray
    slopes: np.ndarray
    prices: np.ndarray
    aims: np.ndarray
    reaches: np.ndarray
    firmness: np.ndarray

    @property
    def penalty(self) -> float:
        tops = np.linspace(0.7, 1.4, 141)[:, None, None]
        beyond = np.abs(self.ratios - self.ratios.clip(self.aims * tops, tops))
        inside = INSIDE * (self.ratios - (1 + self.aims) / 2 * tops) ** 2
        each = 2 * self.firmness * huber(self.reaches, beyond) + inside
        return float((self.prices * each).sum(axis=2).min(axis=0).sum())


@dataclass(frozen=True)
class View:
    """How one kind of model scores some rows, and how that would follow a change of weights.

    Attributes:
        design, response: A change of weights adds `design @ response @ change` to the `scores`.
        price: The cost of a unit of squared shortfall, averaged over the `cuts`.
        aim: The least ratio between any two groups.
        reach: Beyond this shortfall the penalty gets no steeper, so that what is out of reach is not paid for.
        firmness: How many times the price counts beyond the aim.
        misfit: If the score is the log-odds of a row's being selected, and no cut-off applies: what that leaves out.
    """

    scores: np.ndarray
    design: np.ndarray
    response: np.ndarray
    cuts: Sequence[Cut]
    price: float
    aim: float = 1.0
    reach: float = 10.0
    firmness: float = 1.0
    misfit: np.ndarray | None = None

    def after(self, change: np.ndarray) -> np.ndarray:
        return np.asarray(self.scores + self.design @ (self.response @ change).astype(np.float32), dtype=np.float32)

    def linearised(self, change: np.ndarray) -> Iterator[Bands]:
        """A band for each comparison at each cut."""
        scores = self.after(change)
        ordered = np.sort(scores)
        for cut in self.cuts:
            if self.misfit is None:
                selected, slopes = cut.select(scores, ordered)
            else:
                chances, sign = expit(scores), np.sign(cut.rate)
                selected, slopes = 0.5 + sign * (chances + self.misfit - 0.5), sign * chances * (1 - chances)
            near = np.flatnonzero(slopes)
            slopes, design = slopes[near], self.design[near]
            drift = slopes @ design / (slopes.sum() or 1)  # the cut-off moves too, so that the rate stays
            found = [(each, each.of(selected)) for each in cut.comparisons]
            # Where comparisons conflict, as true and false positives do, this leaves each as far short as the other.
            stiffness = np.array([own.owed.sum() / (abs(slopes @ each.due[near]).sum() + 1) for each, own in found])
            prices = self.price / len(self.cuts) * stiffness / stiffness.mean()
            for (each, (ratios, owed, events)), price in zip(found, prices, strict=True):
                pull = (each.member[near] - ratios * each.due[near]) * slopes[:, None] / owed
                gradients = (pull.T @ design - np.outer(pull.sum(axis=0), drift)) @ self.response
                trust = events / (events + EVENTS)
                # Many groups share a price in part, or their sum would buy parity at any loss of accuracy.
                shared = price * trust / np.sqrt(max(trust.sum() / 2, 1))
                yield Bands(ratios, gradients, shared, *np.c_[[self.aim * cut.enough, self.reach, self.firmness]])


def _bands(views: Sequence[View], change: np.ndarray) -> Bands:
    parts = [part for view in views for part in view.linearised(change)]
    return Bands(*(np.array(each, dtype=float) for each in zip(*parts, strict=True)))


def loss(views: Sequence[View], cost: np.ndarray, weights: np.ndarray) -> float:
    """The cost of the `weights`, and the penalties of the `views` of them."""
    return float(weights @ cost @ weights) + _bands(views, np.zeros_like(weights)).penalty


def solve(views: Sequence[View], cost: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The weights with the least `loss`. `views` are of the weights `start`."""
    weights, step, least = start, np.zeros_like(start), np.inf
    for _ in range(MOST_STEPS):
        trial = weights + step
        bands = _bands(views, trial - start)
        if (now := trial @ cost @ trial + bands.penalty) > least:
            step = step / 3  # the ratios were not as linear as that
            continue
        weights, step, least = trial, _step(cost, trial, bands), now
        if np.average((bands.slopes @ step) ** 2, weights=bands.prices + 1e-12) < TOLERANCE**2:
            return weights + step
    return weights


def _step(cost: np.ndarray, weights: np.ndarray, bands: Bands) -> np.ndarray:
    """To the least loss if the ratios were linear, by iteratively reweighted least squares."""
    ratios, slopes, prices, aims, reaches, firmness = bands
    step, middle = np.zeros_like(weights), (1 + aims) / 2
    top = (prices * ratios).sum(axis=1, keepdims=True) / (prices.sum(axis=1, keepdims=True) + 1e-12) / middle
    for turn in range(12):
        now = ratios + slopes @ step
        curvature, gradient = (1 + DAMPING) * cost, cost @ weights
        # Each band's top is eliminated: it is the least-squares fit to its groups.
        levels = np.stack([np.where(now > top, 1, aims), np.broadcast_to(middle, now.shape)], axis=1)
        beyond = np.abs(now - now.clip(aims * top, top))
        held = np.stack(
            [firmness * prices * (beyond > 0) * reaches / beyond.clip(min=reaches), prices * INSIDE], axis=1
        )
        fit = (held * levels).sum(axis=1) / ((held * levels**2).sum(axis=(1, 2))[:, None] + 1e-12)
        top_now, top_slopes = (fit * ratios).sum(axis=1), np.einsum("bg,bgp->bp", fit, slopes)
        gaps = ratios[:, None] - levels * top_now[:, None, None]
        rows = (slopes[:, None] - levels[..., None] * top_slopes[:, None, None])[held > 0]
        curvature = curvature + rows.T @ (rows * held[held > 0][:, None])
        better = linalg.solve(curvature, -gradient - rows.T @ (held * gaps)[held > 0], assume_a="pos")
        share = 1.0 if turn == 0 else 0.5  # halves, or the set of broken constraints could cycle
        moved = np.abs(slopes @ (better - step)).max()
        step, top = step + share * (better - step), top + share * ((top_now + top_slopes @ better)[:, None] - top)
        if moved < TOLERANCE / 3:
            break
    return step
