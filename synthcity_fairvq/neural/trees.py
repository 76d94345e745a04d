"""A chain of small pruned trees: each column is drawn given the few earlier ones that tell most about it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.special import chdtrc, ndtr
from sklearn.tree import DecisionTreeClassifier

from synthcity_fairvq.neural.regression import SIGNIFICANT, slopes_within, stepwise
from synthcity_fairvq.table import Indices, Mask

MOST_PARENTS = 8
MOST_LABELS = 40
MOST_TARGETS = 4

Pair: TypeAlias = tuple[np.ndarray, np.ndarray]
Drawn: TypeAlias = tuple[Indices, np.ndarray | None]
"""A column of new rows: the real rows that lend their codes, and for a number, the scores that go with them."""


@dataclass(frozen=True)
class Variable:
    """One column, as the trees read it.

    Attributes:
        coarse: (rows,) a few classes, by which relations are found; `fine` has more, and is what a tree predicts.
        score: (rows,) a number's normal score, lowest where it is missing. None for a category.
        smooth: (rows,) the numbers that have no code of their own, and so may take any value.
        n: How many independent rows it is worth: from the number of people, if each keeps one value, to that of rows.
    """

    coarse: Indices
    fine: Indices
    score: np.ndarray | None
    smooth: Mask
    n: float

    def features(self, rows: Indices, score: np.ndarray | None) -> np.ndarray:
        return np.eye(self.coarse.max() + 1, dtype=np.float32)[self.coarse[rows]] if score is None else score[:, None]

    @cached_property
    def sign(self) -> np.ndarray:
        """1 and -1 for two parts of the rows, as even as its classes allow."""
        halves = np.abs(np.cumsum(np.bincount(self.coarse)) - len(self.coarse) / 2)
        return np.where(self.coarse <= halves.argmin(), 1.0, -1.0)


def _information(variables: Sequence[Variable], weights: np.ndarray) -> np.ndarray:
    """(columns, columns): mutual information beyond chance, or 0 where chance could explain it."""
    sizes, worth = np.array([each.coarse.max() + 1 for each in variables]), [each.n for each in variables]
    n = np.maximum.outer(worth, worth)  # a pair varies within a person as soon as one of the two does
    hot = np.hstack([each.features(np.arange(len(weights)), None) for each in variables])
    joint = (hot.T * weights.astype(np.float32)) @ hot / weights.sum()
    shares, starts = np.diagonal(joint).clip(min=1e-12), np.cumsum(sizes) - sizes
    terms = joint * np.log((joint / shares / shares[:, None]).clip(min=1e-12))
    freedom = np.outer(sizes - 1, sizes - 1).clip(min=1)
    statistic = 2 * n * np.add.reduceat(np.add.reduceat(terms, starts), starts, axis=1)
    np.fill_diagonal(statistic, 0)
    return np.where(chdtrc(freedom, statistic.clip(min=0)) < 2 * ndtr(-SIGNIFICANT), statistic - freedom, 0) / (2 * n)


def _order(information: np.ndarray) -> list[int]:
    """Prim's order: next comes the column with the strongest link to one that is placed."""
    order, nearest = [int(information.sum(1).argmax())], np.zeros(len(information))
    while len(order) < len(information):
        nearest = np.maximum(nearest, information[order[-1]])
        nearest[order] = -1
        order.append(int(nearest.argmax()))
    return order


def _interaction(child: Variable, earlier: Sequence[Variable], weights: np.ndarray) -> tuple[int, int] | None:
    """Two of the `earlier` columns that tell of `child` only together, as in an exclusive or."""
    if len(earlier) < 2:
        return None
    signs = np.column_stack([each.sign for each in (*earlier, child)])
    signs -= np.average(signs, axis=0, weights=weights)
    signs, own = signs[:, :-1], signs[:, -1] * weights
    strength = np.triu(np.abs((signs.T * own) @ signs) / np.sqrt((signs.T**2 * own**2 / weights) @ signs**2 + 1), 1)
    strength *= np.sqrt(child.n / weights.sum())
    first, second = np.unravel_index(strength.argmax(), strength.shape)
    return (int(first), int(second)) if strength.max() > SIGNIFICANT + 2 else None


def _donors(leaves: Indices, wanted: Indices, rng: np.random.Generator) -> Indices:
    """A real row from each `wanted` leaf. The rows of a leaf take turns, which keeps its shares."""
    real, made = (np.lexsort((rng.random(len(each)), each)) for each in (leaves, wanted))
    sizes, donors = np.bincount(leaves), np.empty(len(wanted), dtype=np.int64)
    donors[made] = real[(np.cumsum(sizes) - sizes)[wanted[made]] + np.arange(len(wanted)) % sizes[wanted[made]]]
    return donors


class _Chain:
    """The columns that have been drawn so far, and what the next may learn from them.

    Methods return a pair of matrices: the same features of the real rows, and of the new ones.
    """

    def __init__(self, variables: Sequence[Variable], weights: np.ndarray) -> None:
        self.variables, self.weights, self.drawn = variables, weights, dict[int, Drawn]()
        self.real = [each.features(np.arange(len(weights)), each.score) for each in variables]
        self.made: dict[int, np.ndarray] = {}
        widths = [each.shape[1] for each in self.real]
        self.owners, self.places = (
            np.repeat(np.arange(len(widths)), widths),
            np.concatenate(list(map(np.arange, widths))),
        )
        self.covariance = np.atleast_2d(np.cov(np.hstack(self.real).T, aweights=weights, ddof=0))

    def add(self, j: int, donors: Indices, score: np.ndarray | None) -> None:
        self.drawn[j], self.made[j] = (donors, score), self.variables[j].features(donors, score)

    def own(self, k: int) -> Pair:
        return self.real[k], self.made[k]

    def label_means(self, k: int, score: np.ndarray, n: float) -> Pair:
        """The mean `score` of each of a category's labels, drawn towards 0 as far as chance explains their spread."""
        labels, weights = self.variables[k].fine, self.weights * n / self.weights.sum()
        sizes = np.bincount(labels, weights).clip(min=1e-9)
        means = np.bincount(labels, weights * (score - np.average(score, weights=weights))) / sizes
        noise = np.average((score - score.mean() - means[labels]) ** 2, weights=weights) / sizes
        signal = max(np.average(means**2 - noise, weights=sizes), 1e-9)
        means *= signal / (signal + noise)
        return means[labels, None], means[labels[self.drawn[k][0]], None]

    def terms(self, features: Indices) -> Pair:
        pairs = list(zip(self.owners[features], self.places[features], strict=True))
        real, made = (np.column_stack([side[k][:, at] for k, at in pairs]) for side in (self.real, self.made))
        return real, made

    def regressions(self, j: int) -> list[tuple[Indices, np.ndarray]]:
        """The terms and slopes that predict a number's score, or each of a category's commonest labels."""
        targets, allowed = np.flatnonzero(self.owners == j), np.flatnonzero(np.isin(self.owners, list(self.drawn)))
        targets = targets[: 1 if len(targets) == 2 else MOST_TARGETS]
        found = (stepwise(self.covariance, target, allowed, self.variables[j].n) for target in targets)
        return [(terms, slopes) for terms, slopes in found if len(terms)]

    def crossing(self, j: int) -> list[Pair]:
        earlier = list(self.drawn)
        if (pair := _interaction(self.variables[j], [self.variables[k] for k in earlier], self.weights)) is None:
            return []
        a, b = (self.variables[earlier[at]].sign for at in pair)
        first, second = (self.drawn[earlier[at]][0] for at in pair)
        return [((a * b)[:, None], (a[first] * b[second])[:, None])]


def _leaves(
    child: Variable, features: list[Pair], weights: np.ndarray, min_count: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """The leaf of each real row and of each new one, in a tree that predicts `child`."""
    real, made = (np.hstack(side) for side in zip(*features, strict=True))
    # A split must save more bits than it takes to describe: which split it is, and one more set of shares.
    nats = np.log(child.n * real.shape[1]) / 2 + 0.7 * (min(child.fine.max() + 1, 12) - 1)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_weight_fraction_leaf=min(min_count / weights.sum(), 0.5),
        ccp_alpha=nats / np.log(2) / child.n,
        random_state=int(rng.integers(2**31)),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # in a tiny table
        tree.fit(real, child.fine, sample_weight=weights)
    return tree.apply(real), tree.apply(made)


def draw_chain(
    variables: Sequence[Variable], weights: np.ndarray, min_count: int, n_rows: int, rng: np.random.Generator
) -> list[Drawn]:
    """Each column of `n_rows` new rows.

    Args:
        weights: (rows,), which add up to 1 for each person. So no leaf describes fewer than `min_count` people.
    """
    information, chain = _information(variables, weights), _Chain(variables, weights)
    for j in _order(information):
        child, regressions = variables[j], chain.regressions(j)
        parents = [k for k in sorted(chain.drawn, key=lambda k: -information[j, k])[:MOST_PARENTS] if information[j, k]]
        # What a smooth number may follow in a straight line, beyond the tree's steps.
        lines = [chain.own(k) for k in parents if variables[k].score is not None]
        for terms, slopes in regressions:
            real, made = chain.terms(terms)
            lines.append((real @ slopes[:, None], made @ slopes[:, None]))
        categories = [k for k in parents if variables[k].score is None]
        if child.score is not None:
            lines += [chain.label_means(k, child.score, child.n) for k in categories if variables[k].fine.max() > 8]
        features = [*lines, *map(chain.own, categories), *chain.crossing(j)]
        leaves, wanted = np.zeros(len(weights), dtype=np.int64), np.zeros(n_rows, dtype=np.int64)
        if features:
            leaves, wanted = _leaves(child, features, weights, min_count, rng)
        donors = _donors(leaves, wanted, rng)
        score = None if child.score is None else child.score[donors]
        if child.score is not None and lines and child.smooth.any():
            real, made = (np.hstack(side) for side in zip(*lines, strict=True))
            own = child.smooth
            slopes = slopes_within(real[own], child.score[own], leaves[own], weights[own], child.n * own.mean())
            score = child.score[donors] + own[donors] * ((made - real[donors]) @ slopes)
        chain.add(j, donors, score)
    return [chain.drawn[j] for j in range(len(variables))]
