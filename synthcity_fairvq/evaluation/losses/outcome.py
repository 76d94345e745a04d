"""What a fairness step may do to the outcome, and whether anything of the outcome is left."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Loss
from synthcity_fairvq.evaluation.losses.pairs import Conditions, Pairs
from synthcity_fairvq.evaluation.losses.shares import critical
from synthcity_fairvq.table import Mask

PROXY = 0.1
"""The phi coefficient with a protected column that makes a column its proxy: Cohen's small effect."""

WIDER = 0.05
"""How much the gap between groups may grow before it counts as widened."""

RIDGE = 25.0
"""Shrinks the effect of a condition that a hundred rows meet by about a fifth."""


class Alteration(NamedTuple):
    """The columns of a fairness step, which need not be those that are audited."""

    outcome: Hashable | None
    protected: tuple[Hashable, ...]
    after_outcome: tuple[Hashable, ...]


@dataclass(frozen=True)
class Intent:
    """What a fairness step was for.

    Attributes:
        after: The columns that follow from the outcome, and change with it.
        excused: The columns whose relation to those and to the outcome was changed on purpose, if any was.
        widened: The protected columns whose groups it left further apart than they were.
    """

    outcome: Hashable | None
    protected: frozenset[Hashable]
    after: frozenset[Hashable]
    excused: frozenset[Hashable] = frozenset()
    widened: frozenset[Hashable] = frozenset()

    @property
    def changed(self) -> frozenset[Hashable]:
        return self.after | {self.outcome}

    def with_proxies(self, conditions: Conditions, found: Sequence[Pairs]) -> Intent:
        """Excusing the protected columns, and those that tell of them in the real rows."""
        variables, excused = conditions.variables, set(self.protected)
        is_protected = np.array([not self.protected.isdisjoint(variable.columns) for variable in variables])
        n_people = conditions.stack.sizes(conditions.stack.everyone)[0]
        for pairs in found:
            about = is_protected[pairs.then]
            least = max(PROXY, critical(about.sum()) / np.sqrt(n_people))
            proxies = np.unique(pairs.given[about & (np.abs(pairs.phi[0]) >= least)])
            excused.update(name for at in proxies for name in variables[at].columns)
        return replace(self, excused=frozenset(excused - self.changed))

    def unless_widened(self, conditions: Conditions, found: Sequence[Pairs]) -> Intent:
        """Judged on the protected columns alone, since conditional and blind parity may strengthen a proxy."""
        variables, widened = conditions.variables, set[Hashable]()
        is_outcome = np.array([variable.columns == (self.outcome,) for variable in variables])
        for pairs in found:
            for at, variable in enumerate(variables):
                if self.protected.issuperset(variable.columns) and _widens(
                    pairs, (pairs.given == at) & is_outcome[pairs.then]
                ):
                    widened.update(variable.columns)
        return replace(self, excused=self.excused - widened, widened=frozenset(widened))

    def excuses(self, columns: Collection[Hashable]) -> bool:
        others = set(columns) - self.changed
        return 0 < len(others) < len(set(columns)) and self.excused.issuperset(others)


def _widens(pairs: Pairs, about: Mask) -> bool:
    """Whether some synthetic group lies further from the rest, on either side, than any real group does."""
    if not about.any():
        return False
    real, made = pairs.lift[:, about]
    excess, shares = np.abs(made) - np.abs(real).max(), pairs.shares.take(about)
    # The group's share if its gap had stayed within the real ones.
    within = (shares.synthetic - np.sign(made) * excess * (1 - pairs.reach[1, about])).clip(0, 1)
    return bool(((excess >= WIDER) & (shares._replace(real=within).z > critical(about.sum()))).any())


def destroyed_outcome(conditions: Conditions, intent: Intent) -> list[Loss]:
    """A loss if the outcome has lost half of what all the other columns tell of it within the protected groups.

    No fairness step needs that, so it is found even where each of those columns is a proxy, or is faint by itself.
    """
    stack, rows = conditions.stack, conditions.rows
    sources = [conditions.variables[at].columns for at in conditions.owners]
    is_outcome = np.array([intent.outcome in own for own in sources], dtype=bool)
    is_protected = np.array([not intent.protected.isdisjoint(own) for own in sources], dtype=bool)
    is_cause = np.array([intent.changed.isdisjoint(own) for own in sources], dtype=bool)
    fitted = stack.is_real & stack.chooses
    if not is_outcome.any() or not (is_cause & ~is_protected).any() or not fitted.any():
        return []
    # The most even split of the outcome, by its rarer side.
    share = rows[: stack.n_real].mean(0)
    target = int(np.argmax(is_outcome * np.where(share <= 0.5, 1 + share, 1 - share)))
    score = _predicted(rows[:, is_cause], rows[:, target], fitted, RIDGE)
    score -= _predicted(rows[:, is_protected & is_cause], score, fitted, 1e-2)
    upper = np.concatenate([score[side] > np.median(score[side]) for side in stack.sides])
    event = conditions.events[target]
    among = event.rows & ~fitted
    shares = stack.shares(upper[:, None], among[:, None])
    real_lift, lift = np.ravel(shares[:2]) - np.ravel(stack.shares(upper[:, None], ~fitted[:, None])[:2])
    if not (real_lift > 0 and lift < real_lift / 2 and shares.z[0] > critical(1) and shares.moved[0] >= 0.05):
        return []
    real, made, quoted = stack.shown(upper, among)
    sentence = (
        f"The outcome “{intent.outcome}” no longer follows from the other columns: where it is {event.words}, "
        f"a model of the real rows scores the row above the median {quoted}."
    )
    return [Loss("outcome", (intent.outcome,), sentence, real, made)]


def _predicted(features: np.ndarray, target: np.ndarray, fitted: np.ndarray, ridge: float) -> np.ndarray:
    """A ridge regression's prediction for every row, less a constant."""
    x = features[fitted] - features[fitted].mean(0)
    gram = (x.T @ x).astype(float) + ridge * np.eye(x.shape[1])
    return features @ np.linalg.solve(gram, x.T @ (target[fitted] - target[fitted].mean())).astype(np.float32)
