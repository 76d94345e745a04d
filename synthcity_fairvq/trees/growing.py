"""Which earlier variables tell of a later one, and the pruned tree that says how."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr
from sklearn.tree import DecisionTreeClassifier

from synthcity_fairvq.table import Indices, Mask, stepwise
from synthcity_fairvq.trees.partitions import Feature, Lookup, Term, Tree
from synthcity_fairvq.trees.variables import FINE_BINS, MANY_LABELS, Reading

SIGNIFICANT = 4.0
"""The standard errors beyond chance at which two variables count as related."""

MOST_PARENTS, MOST_TERMS, MOST_TARGETS = 8, 12, 4


def worth(numbers: np.ndarray, people: Indices) -> float:
    """The effective sample size of a mean over people, given how alike each one's `numbers` are."""
    order, sizes = np.argsort(people, kind="stable"), np.unique(people, return_counts=True)[1]
    centred, same = (numbers - numbers.mean())[order], np.diff(people[order]) == 0
    alike = np.clip((centred[1:] * centred[:-1])[same].sum() / (same.sum() * centred.var() + 1e-12), 0, 1)
    return float(len(sizes) ** 2 / (alike + (1 - alike) / sizes).sum())


def is_significant(
    statistic: np.ndarray | float, freedom: np.ndarray | float, sigmas: float = SIGNIFICANT
) -> np.ndarray:
    return chdtrc(np.maximum(freedom, 1), np.maximum(statistic, 0)) < 2 * ndtr(-sigmas)


class Evidence:
    """What real rows say about the variables of `block`, among which parents are sought.

    Attributes:
        weights: (rows,), which add up to at most 1 for each person. So a leaf's weight is a floor on its people.
        n: How many independent rows each variable is worth: from the people, if each keeps one value, to the rows.
    """

    def __init__(self, reading: Reading, block: Sequence[int], people: Indices, min_count: int) -> None:
        self.reading, self.block, self.min_count = reading, list(block), min_count
        self.at = {v: at for at, v in enumerate(block)}
        self.weights = 1 / np.bincount(people)[people]
        self.coarse = {v: reading.variables[v].coarse[reading[v]] for v in block}
        self.n = {v: worth(pd.Series(self.coarse[v]).rank().to_numpy(), people) for v in block}
        self.terms = [term for v in block for term in self._terms(v)]
        self.owners = np.array([v for v, _ in self.terms])
        design = np.array([Feature((term,))(reading) for term in self.terms])
        design -= (design @ self.weights / self.weights.sum()).astype(np.float32)[:, None]
        self.covariance = ((design * self.weights.astype(np.float32)) @ design.T).astype(float) / self.weights.sum()
        self.covariance += 1e-4 * np.diag(np.diagonal(self.covariance))  # above the noise of single precision
        self.sizes = np.array([reading.variables[v].coarse.max() + 1 for v in block])
        self.starts = np.cumsum(self.sizes) - self.sizes
        hot = np.zeros((len(people), self.sizes.sum()), dtype=np.float32)
        for start, v in zip(self.starts, block, strict=True):
            hot[np.arange(len(people)), start + self.coarse[v]] = 1
        self.joint = (hot.T * self.weights.astype(np.float32)) @ hot / np.float32(self.weights.sum())

    def _terms(self, v: int) -> list[Term]:
        """A number's score and whether it is missing, or whether a category has each of its labels."""
        variable = self.reading.variables[v]
        if not variable.is_number:
            return [(v, variable.coarse == label) for label in range(variable.coarse.max() + 1)]
        is_missing = np.arange(len(variable.shares)) == len(variable.shares) - 1
        return [(v, 1.0), (v, is_missing)] if variable.shares[-1] else [(v, 1.0)]

    @cached_property
    def information(self) -> np.ndarray:
        """(block, block): mutual information beyond chance, or 0 where chance could explain it."""
        n = np.maximum.outer(*[list(self.n.values())] * 2)  # a pair varies within a person as soon as one of them does
        shares = np.diagonal(self.joint).clip(min=1e-12)
        terms = self.joint * np.log((self.joint / shares / shares[:, None]).clip(min=1e-12))
        freedom = np.outer(self.sizes - 1, self.sizes - 1).clip(min=1)
        statistic = 2 * n * np.add.reduceat(np.add.reduceat(terms, self.starts), self.starts, axis=1)
        np.fill_diagonal(statistic, 0)
        return np.where(is_significant(statistic, freedom), statistic - freedom, 0) / (2 * n)

    def related(self, child: int, earlier: Sequence[int]) -> list[int]:
        """Those of the `earlier` variables that tell of `child`, the most telling first."""
        told = self.information[self.at[child]]
        return sorted((v for v in earlier if told[self.at[v]]), key=lambda v: -told[self.at[v]])

    @cached_property
    def _never(self) -> Mask:
        """(classes, classes): structural zeros, the pairs that nobody has where chance does not explain it."""
        shares, bar = np.diagonal(self.joint), np.log(self.joint.size) + 3
        n = np.repeat(np.array(list(self.n.values()), dtype=np.float32), self.sizes)
        people, is_empty = shares[:, None] * np.maximum.outer(n, n), self.joint == 0
        # A class that has one value in many columns, as those who skip a page have, needs less proof for the others.
        is_constant = np.add.reduceat(~is_empty, self.starts, axis=1) == 1
        usual = np.maximum.reduceat(shares, self.starts).clip(max=1)
        proof = -people[:, self.starts] * np.log(usual)
        proof[np.arange(len(shares)), np.repeat(np.arange(len(self.sizes)), self.sizes)] = 0
        proven, tested = ((proof >= bar) & is_constant).sum(1), (proof >= bar).sum(1)
        odds = (proven - 1).clip(min=0) / (tested - proven + 1)
        is_skipped = is_constant & (odds[:, None] * np.exp(proof.clip(max=bar)) >= 10)
        never = is_empty & ((people * shares >= bar) | np.repeat(is_skipped, self.sizes, axis=1))
        return never | never.T

    def never(self, child: int, earlier: Sequence[int]) -> Iterator[tuple[int, Indices]]:
        """Earlier variables, each with a bit for every class of `child` that one of its own classes rules out."""
        start, size = self.starts[self.at[child]], self.sizes[self.at[child]]
        bits = np.split(self._never[:, start : start + size] @ (1 << np.arange(size, dtype=np.int64)), self.starts[1:])
        return ((v, bits[self.at[v]]) for v in earlier if bits[self.at[v]].any())

    def _regressions(self, child: int, earlier: Sequence[int]) -> list[Feature]:
        """Sums that predict a number's score, or each of a category's commonest labels."""
        targets, allowed = np.flatnonzero(self.owners == child), np.flatnonzero(np.isin(self.owners, earlier))
        is_binary = len(targets) == 2 and not self.reading.variables[child].is_number
        sums = []
        for target in targets[: 1 if is_binary else MOST_TARGETS]:
            found = stepwise(self.covariance, target, allowed, self.n[child], significant=SIGNIFICANT, most=MOST_TERMS)
            terms = [(self.terms[at][0], self.terms[at][1] * slope) for at, slope in zip(*found, strict=True)]
            sums += [Feature(tuple(terms))] * bool(terms)
        return sums

    def _label_means(self, child: int, parent: int) -> Feature:
        """The mean score of `child` for each label, drawn towards 0 as far as chance explains their spread."""
        labels, score = self.reading[parent], self.reading.variables[child].scores[self.reading[child]]
        weights, size = self.weights * self.n[child] / self.weights.sum(), len(self.reading.variables[parent].shares)
        score, sizes = score - np.average(score, weights=weights), np.bincount(labels, weights, size).clip(min=1e-9)
        means = np.bincount(labels, weights * score, size) / sizes
        noise = np.average((score - means[labels]) ** 2, weights=weights) / sizes
        signal = max(np.average(means**2 - noise, weights=sizes), 1e-9)
        is_shared = np.bincount(labels, self.weights, size) >= self.min_count
        return Feature(((parent, is_shared * means * signal / (signal + noise)),))

    @cached_property
    def _signs(self) -> dict[int, np.ndarray]:
        """For each state, 1 or -1: two parts of the rows, as even as the classes allow."""
        middles = (np.abs(np.cumsum(np.bincount(own)) - len(own) / 2).argmin() for own in self.coarse.values())
        pairs = zip(self.block, middles, strict=True)
        return {v: np.where(self.reading.variables[v].coarse <= middle, 1.0, -1.0) for v, middle in pairs}

    @cached_property
    def _centred_signs(self) -> np.ndarray:
        signs = np.array([self._signs[v][self.reading[v]] for v in self.block])
        return (signs - np.average(signs, axis=1, weights=self.weights)[:, None]).astype(np.float32)

    def _crossing(self, child: int, earlier: Sequence[int]) -> list[Feature]:
        """Two of the `earlier` variables that tell of `child` only together, as in an exclusive or."""
        if len(earlier) < 2:
            return []
        signs, own = self._centred_signs[[self.at[v] for v in earlier]], self._centred_signs[self.at[child]]
        weights = self.weights.astype(np.float32)
        strength = np.abs((signs * own * weights) @ signs.T) / np.sqrt((signs**2 * own**2 * weights) @ signs.T**2 + 1)
        strength = np.triu(strength, 1) * np.sqrt(self.n[child] / self.weights.sum())
        pair = [earlier[at] for at in np.unravel_index(strength.argmax(), strength.shape)]
        return [Feature(tuple((v, self._signs[v]) for v in pair), True)] if strength.max() > SIGNIFICANT + 2 else []

    def features(self, child: int, earlier: Sequence[int]) -> tuple[list[Feature], list[Feature]]:
        """What a smooth number may follow in a straight line, and what else a tree may split on."""
        variables, parents = self.reading.variables, self.related(child, earlier)[:MOST_PARENTS]
        lines = [Feature(((v, 1.0),)) for v in parents if variables[v].is_number] + self._regressions(child, earlier)
        if variables[child].is_number:
            many = (v for v in parents if variables[v].aspect.n_labels > MANY_LABELS)
            lines += [self._label_means(child, v) for v in many]
        flags = [Feature((term,)) for term in self.terms if term[0] in parents and np.ndim(term[1])]
        return lines, flags + self._crossing(child, earlier)

    def tree(self, child: int, features: Sequence[Feature], rows: Mask, rng: np.random.Generator) -> Tree:
        """The tree that predicts `child` in `rows`."""
        weights = self.weights[rows]
        if not features or weights.sum() < 2 * self.min_count:
            return Tree.stump()
        target = self.reading.variables[child].classes(FINE_BINS)[self.reading[child]][rows]
        n = self.n[child] * weights.sum() / self.weights.sum()
        # A split must save more bits than it takes to describe: which split it is, and one more set of shares.
        cost = (np.log(n * len(features)) / 2 + 0.7 * (min(len(np.unique(target)), 12) - 1)) / np.log(2) / n
        learner = DecisionTreeClassifier(
            criterion="entropy",
            min_weight_fraction_leaf=min(self.min_count / weights.sum() * (1 - 1e-9), 0.5),
            min_impurity_decrease=cost / 3,
            ccp_alpha=cost,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # in a tiny table
            grown = learner.fit(np.array([each(self.reading)[rows] for each in features]).T, target, weights).tree_
        is_leaf = grown.children_left < 0
        used = np.unique(grown.feature[~is_leaf])
        tests = np.where(is_leaf, -np.cumsum(is_leaf), np.searchsorted(used, grown.feature))
        children = np.column_stack([grown.children_left, grown.children_right])
        return Tree(tuple(features[at] for at in used), tests, grown.threshold.copy(), children)


def lookup(parent: int, classes: Indices, reading: Reading, rows: Mask, people: Indices, min_count: int) -> Lookup:
    """A leaf for each of the `classes` of a parent's states. Rare ones share one, or failing that, join the largest."""
    states, size = classes[reading[parent][rows]], classes.max() + 1
    holders = pd.Series(people[rows]).groupby(states).nunique().reindex(range(size), fill_value=0).to_numpy()
    is_rare = holders < min_count
    is_pool = len(np.unique(people[rows][is_rare[states]])) >= min_count
    keys = np.where(is_rare, size if is_pool else holders.argmax(), np.arange(size))
    return Lookup(parent, np.unique(keys, return_inverse=True)[1][classes])


def surprise(leaves: Indices, codes: Indices, people: Indices) -> float:
    """Minus the log of the chance of each row's code, by the other people in its leaf."""

    def others(keys: Indices) -> np.ndarray:
        keys = pd.factorize(keys)[0]
        own = pd.factorize(keys * (people.max() + 1) + people)[0]
        return np.bincount(keys)[keys] - np.bincount(own)[own]

    plain = np.bincount(codes)[codes] / len(codes)
    return float(-np.log((others(leaves * (codes.max() + 1) + codes) + plain) / (others(leaves) + 1)).sum())
