"""All that the repairs of one table have in common: the rows' terms, what a change costs, and the trial models."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.fairness.comparisons import Comparison
from synthcity_fairvq.fairness.gaps import Gaps
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.linear import Design
from synthcity_fairvq.fairness.outcome_model import OutcomeModel
from synthcity_fairvq.fairness.proxy import Proxy, guessed_groups
from synthcity_fairvq.fairness.repair import Repair, Scored, hats
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.fairness.trials import Trial
from synthcity_fairvq.table import Mask, Values, head_counts

KNOTS, STRATA = 3, 8


def scored(values: Values, scores: np.ndarray, groups: Groups, proxy: Proxy | None, gaps: Gaps | None) -> Scored:
    group = groups.of(values)
    terms = np.hstack([np.eye(len(groups.names))[group], *([proxy(values)] if proxy else [])])
    return Scored(group, scores, terms, gaps(values, group)[1] if gaps else np.zeros_like(scores))


def _knots(scores: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """(targets, n) weighted quantiles, set a little apart where scores tie."""
    order = scores.argsort(axis=0)
    ranks = np.take_along_axis(weights, order, axis=0).cumsum(axis=0) / weights.sum(axis=0)
    pairs = zip(ranks.T, np.take_along_axis(scores, order, axis=0).T, strict=True)
    return np.array([np.interp(np.linspace(0.02, 0.98, n), *pair) for pair in pairs]) + 1e-3 * np.arange(n)


def _designs(terms: np.ndarray, scores: np.ndarray, knots: np.ndarray) -> list[np.ndarray]:
    """For each target, (rows, weights): what each weight adds to a row's score."""
    bases = (hats(column, own) for column, own in zip(scores.T, knots, strict=True))
    return [(terms.astype(np.float32)[:, :, None] * basis[:, None]).reshape(len(terms), -1) for basis in bases]


def bends(n_terms: int) -> np.ndarray:
    """The quadratic form of how much each term's weight varies with the score."""
    steps = np.diff(np.eye(KNOTS), axis=0)
    return np.kron(np.eye(n_terms), steps.T @ steps)


def _cost(
    design: np.ndarray, rows: Scored, k: int, weights: np.ndarray, kept: np.ndarray, shares: np.ndarray, n_people: int
) -> np.ndarray:
    """The quadratic form of a change's variance, in variances of the score, with rows weighed by their leverage.

    Args:
        kept: (rows, any). A change must not follow these within the groups, so their effect stays as it is. Else the
            cheapest way to parity would be to flatten the score.
        shares: (terms,), of the group that each is about.
    """
    scores, weights = rows.scores[:, k], weights / weights.sum()
    members = np.eye(rows.group.max() + 1)[rows.group] * weights[:, None]
    kept = np.c_[kept - (members.T @ kept / (members.sum(axis=0)[:, None] + 1e-12))[rows.group], np.ones(len(kept))]
    weighted = design * weights[:, None]
    follows = kept.T @ weighted / np.sqrt(weights @ kept**2 + 1e-3)[:, None]
    # For what few rows would leave to luck. A small group's terms are small, and need larger weights.
    prior = 3 / n_people * bends(len(shares)) + 2e-3 * np.diag(shares.repeat(KNOTS) + 0.002)
    variance = weights @ (scores - weights @ scores) ** 2 + 0.01
    return np.asarray((design.T @ weighted + 100 * follows.T @ follows + prior) / variance)


class Problem:
    """The real and the generated rows, scored, and all that is linear in a repair's weights.

    Attributes:
        start: (generated rows, targets), the targets that they have on average before any repair.
        designs, costs: For each target, of the generated rows.
    """

    def __init__(
        self,
        sample: OutcomeRows,
        groups: Groups,
        model: OutcomeModel,
        proxy: Proxy,
        gaps: Gaps | None,
        rng: np.random.Generator,
    ) -> None:
        self.sample, self.groups, self.truth, self.n_taught = sample, groups, model.truth, sample.n_taught
        outcome, tables, self.is_conditional = model.outcome, (sample.real.values, sample.generated), gaps is not None
        self.real = real = scored(tables[0], model.real_scores, groups, proxy, gaps)
        self.generated = made = scored(tables[1], model.generated_scores, groups, proxy, gaps)
        self.start = outcome.starting(tables[1][:, sample.index], made.scores, made.group, rng, redraws=model.redraws)
        leverage = outcome.leverage(made.scores)
        knots = _knots(made.scores, leverage, KNOTS)
        shape = len(knots), made.terms.shape[1], KNOTS
        self.no_repair = Repair(knots, np.zeros(shape), np.zeros(len(knots)))

        self.strata = [np.ones((len(values), 1), dtype=np.float32) for values in tables]
        kept = [hats(column, own) for column, own in zip(made.scores.T, knots, strict=True)]
        if gaps is not None:
            earned = [gaps(values, rows.group)[0] for values, rows in zip(tables, (real, made), strict=True)]
            edges = _knots(earned[1], np.ones_like(leverage), STRATA)
            bases = [[hats(column, own) for column, own in zip(each.T, edges, strict=True)] for each in earned]
            factors = Design.fit(sample.factors(), tables[1])
            # Rows are alike in the score that their factors earn, the groups that those suggest, and the factors.
            self.strata = [
                np.hstack([*own, proxy.expected(values), factors(values).toarray()]).astype(np.float32)
                for own, values in zip(bases, tables, strict=True)
            ]
            kept = list(earned[1].T[..., None])
        self.designs = _designs(made.terms, made.scores, knots)
        n_groups, guessed = len(groups.names), guessed_groups(groups)
        shares = groups.real_shares[np.r_[:n_groups, guessed, guessed]]
        self.costs = [
            _cost(own, made, k, leverage[:, k], kept[k], shares, sample.real.n_people)
            for k, own in enumerate(self.designs)
        ]

        # To a blind model, a group's indicator is the chance of that group.
        unseen = real.terms.copy()
        unseen[:, :n_groups] = groups.real_shares
        unseen[:, guessed] = real.terms[:, n_groups : n_groups + len(guessed)] + (
            proxy.expected(tables[0]) if gaps else 0
        )
        unseen[:, groups.real_shares.argmax()] += 1 - unseen[:, :n_groups].sum(axis=1)
        self.trials = [
            trial
            for hidden, terms in ((groups.columns, unseen), ((), real.terms))
            for trial in Trial.pair(
                sample, hidden, outcome.objective, _designs(terms, real.scores, knots), self.designs, leverage
            )
        ]

    def planned(self, repair: Repair) -> list[np.ndarray]:
        """For each trial model, the (real rows, targets) scores that it would give if it learnt all that it can."""
        plans = []
        for trial in self.trials:
            parts = zip(trial.designs, trial.responses, repair.weights, strict=True)
            change = [design @ (response @ weights.ravel()).astype(np.float32) for design, response, weights in parts]
            plans.append(self.real.scores + np.transpose(change) - repair.conditional * self.real.gaps)
        return plans

    def among_real(self, rows: Mask) -> Comparison:
        people = head_counts(self.real.group[rows], self.sample.real.people[rows], len(self.groups.names))
        return Comparison.among(rows, self.real.group, people, self.strata[0])

    def among_generated(self) -> Comparison:
        group = self.generated.group
        sizes = np.bincount(group, minlength=len(self.groups.names))
        return Comparison.among(np.ones(len(group), dtype=bool), group, sizes, self.strata[1])
