"""The closed loop: solve for a repair, see how trial models then treat the real people, and solve again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from synthcity_fairvq.common import side_by_side
from synthcity_fairvq.fairness.boosting import expired
from synthcity_fairvq.fairness.classes import Classes
from synthcity_fairvq.fairness.comparisons import Cut
from synthcity_fairvq.fairness.forest import ForestProbe
from synthcity_fairvq.fairness.outcome_model import OutcomeModel
from synthcity_fairvq.fairness.problem import Problem, bends
from synthcity_fairvq.fairness.repair import Repair
from synthcity_fairvq.fairness.solver import View, loss, solve

# Boosted trees that see the groups can always be brought to parity. For other models it can be dear, so they have this
# aim and reach: four fifths, with the room that a user's model needs to differ.
AIM, REACH = 0.95, 0.06
PRICE = 30.0  # of a squared shortfall in a ratio, in variances of the score
LEAST_RELEASED = 0.9  # the ratio of the rates in the table itself
LEAST_GAIN = 0.4  # a model that learns less of a change than this is not worth pushing harder
SHARPNESS = 1.5  # of a repair that is aimed at one rate


@dataclass(frozen=True)
class Goal:
    """What a repair is to meet.

    Attributes:
        cuts: For each target, the cuts of the trial models' scores. A target with none is left alone.
        released: For each target, the cuts of the released rows themselves.
        is_parity: Whether groups are compared whatever their outcomes.
        margin: If only these cuts matter: how far beyond them, in scores, rows are spared.
    """

    cuts: Sequence[Sequence[Cut]]
    released: Sequence[Sequence[Cut]] = ()
    is_parity: bool = True
    margin: float | None = None
    price: float = PRICE


@dataclass(frozen=True)
class Tried:
    """A repair, and the (real rows, targets) scores of each trial model under it.

    Attributes:
        is_checked: Whether the models were trained. If not, their scores are foreseen.
        gains: (trials, targets), the share of a planned change that each model was seen to learn.
    """

    repair: Repair
    scores: list[np.ndarray]
    is_checked: bool
    gains: np.ndarray


def _on_scale(scores: np.ndarray, plan: np.ndarray) -> np.ndarray:
    """Only the order is a model's own: on the plan's scale, a change of weights adds what it says."""
    return np.take_along_axis(np.sort(plan, axis=0), rankdata(scores, axis=0).astype(int) - 1, axis=0)


class Tuner:
    """Past the deadline it trains no more trial models, and trusts them to learn what they are taught."""

    def __init__(self, problem: Problem, model: OutcomeModel, deadline: float | None) -> None:
        self.problem, self.outcome, self.deadline = problem, model.outcome, deadline
        self._forest = ForestProbe(problem.sample, problem.groups.columns)
        self.plain = self.tried(problem.no_repair)
        # Where parity starts from: with legitimate factors, from scores that have the like-for-like gap taken off.
        self.gapless = (
            self.tried(replace(problem.no_repair, conditional=True)) if problem.is_conditional else self.plain
        )

    def tune(self, goal: Goal, start: Tried, rounds: int, *, check: bool = True) -> Tried:
        """`check`: whether to train trial models, or only to work out what they would do."""
        tried, checked = start, []
        for _ in range(rounds):
            repair = self._solved(goal, tried)
            if not check or expired(self.deadline):
                return self.foreseen(repair, tried)
            tried = self.tried(repair)
            checked.append(tried := replace(tried, gains=self._gains(goal, start, tried)))
        # A model may learn a change otherwise than was foreseen, so the last round need not be the best.
        return min(checked, key=lambda each: sum(loss(*program) for program in self._programs(goal, each)))

    def evened(self, tried: Tried) -> Tried:
        """With each group's share of each class set by proportional fitting.

        The solver takes one class at a time, and cannot see that what one class gains, another loses.
        """
        repair, group = tried.repair, self.problem.generated.group
        members = np.eye(len(self.problem.groups.names))[group]
        for _ in range(12):
            expected, weights = self._released(repair)[1], repair.weights.copy()
            overall = expected.mean(axis=0)
            shares = (members.T @ expected + overall + 1e-6) / (members.sum(axis=0)[:, None] + 1)
            weights[:, : len(shares)] += np.log((overall + 1e-6) / shares).clip(-1, 1).T[..., None]
            repair = replace(repair, weights=weights)
        return replace(self.tried(self.centred(repair)), gains=tried.gains)

    def foreseen(self, repair: Repair, known: Tried) -> Tried:
        now, then = self.problem.planned(repair), self.problem.planned(known.repair)
        scores = [seen + gain * (a - b) for seen, gain, a, b in zip(known.scores, known.gains, now, then, strict=True)]
        return Tried(repair, scores, False, known.gains)

    def _gains(self, goal: Goal, start: Tried, tried: Tried) -> np.ndarray:
        """A secant step: of the change in ratios that was planned since `start`, the share that came about."""
        gains = np.ones_like(start.gains)
        hoped = self.foreseen(tried.repair, replace(start, gains=gains))
        for j, k in np.ndindex(len(gains), len(goal.cuts)):
            before, after, planned = (
                np.concatenate([cut.excesses(each.scores[j][:, k]) for cut in goal.cuts[k]])
                for each in (start, tried, hoped)
            )
            got, wanted = after - before, planned - before
            gains[j, k] = (got @ wanted + 1) / (wanted @ wanted + 1)
        return gains.clip(LEAST_GAIN, 1)

    def tried(self, repair: Repair) -> Tried:
        problem, planned = self.problem, self.problem.planned(repair)
        gains = np.ones((len(planned), len(repair.knots)))
        if expired(self.deadline):
            return Tried(repair, planned, False, gains)
        # Expected outcomes, as the luck of drawn ones would pass into the repair.
        moved, expected = (each[: problem.n_taught] for each in self._released(repair))
        scores = side_by_side(partial(trial.scores, expected, moved) for trial in problem.trials)
        return Tried(repair, list(map(_on_scale, scores, planned)), True, gains)

    def by_forest(self, repair: Repair) -> np.ndarray | None:
        """(real rows,), a blind forest's scores of the first target."""
        if expired(self.deadline):
            return None
        expected = self._released(repair)[1][: self.problem.n_taught, 0]
        scores = self._forest(expected, are_chances=isinstance(self.outcome, Classes))
        return _on_scale(scores, self.problem.real.scores[:, 0])

    def _released(self, repair: Repair) -> tuple[np.ndarray, np.ndarray]:
        """The generated rows' moved scores, and the targets that they would have on average."""
        rows = self.problem.generated
        moved = repair(rows)
        expected = self.outcome.expected(self.problem.start, rows.scores, moved)
        return (
            logit(self.outcome.predictions(moved).clip(1e-6, 1 - 1e-6)) if isinstance(self.outcome, Classes) else moved
        ), expected

    def _programs(self, goal: Goal, tried: Tried) -> Iterator[tuple[list[View], np.ndarray, np.ndarray]]:
        """For each target that has cuts, the arguments of `solve`."""
        problem, weights = self.problem, tried.repair.weights
        moved, expected = self._released(tried.repair) if goal.released else (None, None)
        for k, cuts in enumerate(goal.cuts):
            views = [
                View(
                    scores[:, k],
                    trial.designs[k],
                    gains[k] * trial.responses[k],
                    cuts,
                    goal.price,
                    *((AIM, REACH) if trial.is_blind or trial.is_linear else (View.aim, View.reach)),
                )
                for trial, scores, gains in zip(problem.trials, tried.scores, tried.gains, strict=True)
            ]
            if moved is not None and expected is not None:
                scores, misfit = moved[:, k], expected[:, k] - expit(moved[:, k])
                if not isinstance(self.outcome, Classes):
                    scores, misfit = expected[:, k], np.zeros(len(scores))  # which compares mean ranks, nearly
                same = np.eye(weights[k].size)
                # These rows are many, and their rates can always be met, so a shortfall in them costs more.
                released = View(scores, problem.designs[k], same, goal.released[k], 5 * PRICE, misfit=misfit)
                if problem.is_conditional or len(goal.cuts) > 1:
                    views.append(released)
                else:
                    # Equal rates in the table and equal decisions by trees that see a small group can conflict. The
                    # decisions at the usual cut-off come first, as far as that group's real rate is luck anyway.
                    events = min(cut.fewest_events(views[2].scores) for cut in cuts[: len(released.cuts)])
                    views.append(replace(released, aim=max(1 - events**-0.5, LEAST_RELEASED), firmness=6))
                    views.append(replace(views[2], cuts=cuts[: len(released.cuts)], price=2 * PRICE))
            # Weights that vary with the score would bend the legitimate effects. They could also meet the odds by
            # flattening a group's scores at the cut-off, which no model learns.
            is_straight = problem.is_conditional or not goal.is_parity
            yield views, problem.costs[k] + is_straight * bends(weights.shape[1]), weights[k].ravel()

    def _solved(self, goal: Goal, tried: Tried) -> Repair:
        weights = tried.repair.weights.copy()
        for k, program in enumerate(self._programs(goal, tried)):
            weights[k] = solve(*program).reshape(weights[k].shape)
        return self._finished(replace(tried.repair, weights=weights, band=None, sharpness=1.0), goal)

    def _finished(self, repair: Repair, goal: Goal) -> Repair:
        """With its band, and the intercept that releases the real shares of outcomes."""
        rows, outcome = self.problem.generated, self.outcome
        if goal.margin:
            cut_offs = np.quantile(repair.tilted(rows), [-cut.rate % 1 for cut in goal.cuts[0]], axis=0)
            band = np.array([cut_offs.min(axis=0) - goal.margin, cut_offs.max(axis=0) + goal.margin])
            is_sharp = isinstance(outcome, Classes) and outcome.n_targets == 1 and not self.problem.is_conditional
            repair = replace(repair, band=band, sharpness=SHARPNESS if is_sharp else 1.0)
        return self.centred(repair)

    def centred(self, repair: Repair) -> Repair:
        rows = self.problem.generated
        shift = self.outcome.centring(self.problem.start, rows.scores, repair(rows))
        return replace(repair, intercept=repair.intercept + shift)
