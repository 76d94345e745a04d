"""Strong relations between two variables that were weakened, reversed or invented."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Loss
from synthcity_fairvq.evaluation.losses.outcome import Intent
from synthcity_fairvq.evaluation.losses.pairs import Conditions, Pairs
from synthcity_fairvq.evaluation.losses.shares import FEWEST_MOVED, cohens_h, critical
from synthcity_fairvq.evaluation.metrics import quoted

STRONG = 0.4
"""Cohen's h between the rows with and without a condition: 40% against 60%, as a correlation of 0.3 gives."""

MOST_LOST = 0.25
"""The part of that difference which may be lost."""

SELDOM = 0.02
"""An event that fails no oftener under its condition is a near-rule, as a husband is male. Less of it may be lost."""

FEWEST_MISPLACED = 0.01
"""The share of all rows that a loss must concern, unless its condition is the outcome."""


class _Change(NamedTuple):
    z: float
    given: int
    then: int
    condition: int
    event: int
    verb: str
    intended: bool


def relation_losses(
    conditions: Conditions, found: Sequence[Pairs], intent: Intent, is_told: Callable[[Sequence[Hashable]], bool]
) -> list[Loss]:
    """One loss for each pair, or for each variable that lost several. `is_told` knows what needs no more words."""
    variables, best = conditions.variables, dict[frozenset[int], _Change]()
    for change in sorted((each for pairs in found for each in _changes(pairs, conditions, intent)), reverse=True):
        if not is_told((*variables[change.given].columns, *variables[change.then].columns)):
            best.setdefault(frozenset((change.given, change.then)), change)
    losses = [_loss(change, conditions) for change in best.values() if change.intended]
    left = {pair: change for pair, change in best.items() if not change.intended}
    counts = Counter(at for pair in left for at in pair)
    while left:
        culprit = max(counts, key=counts.__getitem__)
        own = {pair: left.pop(pair) for pair in list(left) if culprit in pair}
        counts.subtract(at for pair in own for at in pair)
        losses.append(_loss(next(iter(own.values())), conditions))
        others = [name for pair in list(own)[1:] for at in pair - {culprit} for name in variables[at].columns]
        if others := [name for name in dict.fromkeys(others) if name not in losses[-1].columns]:
            more = f" The same goes for {variables[culprit].name} with {quoted(others, 4)}."
            losses[-1] = replace(
                losses[-1], sentence=losses[-1].sentence + more, columns=(*losses[-1].columns, *others)
            )
    return losses


def _changes(pairs: Pairs, conditions: Conditions, intent: Intent) -> Iterator[_Change]:
    """The clearest change in each pair of variables."""
    variables = conditions.variables
    is_outcome, is_changed, is_protected, is_excused, is_widened = (
        np.array([not names.isdisjoint(variable.columns) for variable in variables])
        for names in ({intent.outcome}, intent.changed, intent.protected, intent.excused, intent.widened)
    )
    intended, aimed, widened = (
        one[pairs.given] & other[pairs.then] | one[pairs.then] & other[pairs.given]
        for one, other in (
            (is_changed, is_excused & ~is_changed),
            (is_outcome, is_protected & is_excused | is_widened),
            (is_outcome, is_widened),
        )
    )
    # Rows that were given any label, in place of a rare one, dilute the others.
    slack = np.array([variable.slack for variable in variables])
    shares = pairs.shares.allowing(slack[pairs.given] + slack[pairs.then])
    lift, within = pairs.lift, np.array(pairs.shares[:2])
    is_strong = cohens_h(within, within - lift) >= STRONG
    kept = lift[1] * np.sign(lift[0])
    misplaced = shares.moved * pairs.reach.min(0)
    fails = np.where(lift[0] > 0, 1 - within, within)
    is_broken = (fails[0] <= SELDOM) & (fails[1] > fails[0]) & (misplaced >= FEWEST_MOVED)
    weakened = is_strong[0] & ((kept < (1 - MOST_LOST) * np.abs(lift[0])) | is_broken)
    invented = is_strong[1] & (np.abs(lift[0]) < np.abs(lift[1]) / 2) & (pairs.condition >= 0)
    is_wide = (misplaced >= FEWEST_MISPLACED) | is_outcome[pairs.given]
    # What a fairness step aimed at is shown however small it is, and needs no allowance for a search.
    at = np.flatnonzero((weakened | invented) & shares.matters & is_wide | aimed)
    z = shares.take(at).z
    beyond = z > np.where(aimed[at], critical(aimed.sum()), critical(conditions.n_tests))
    # The outcome reads best as what follows.
    at, z = at[beyond], z[beyond] + 1e6 * is_outcome[pairs.then[at[beyond]]]
    order = np.argsort(-z, kind="stable")
    for k in order[np.unique((pairs.given * len(variables) + pairs.then)[at[order]], return_index=True)[1]]:
        i = at[k]
        if widened[i]:
            verb = "shows a wider gap between groups, which no fairness step excuses"
        elif kept[i] < 0 and is_strong[:, i].all():
            verb = "is reversed"
        elif invented[i]:
            verb = "is invented, or much stronger"
        else:
            verb = "is weakened" if abs(lift[1, i]) < abs(lift[0, i]) else "has changed"
        yield _Change(z[k], pairs.given[i], pairs.then[i], pairs.condition[i], pairs.event[i], verb, bool(intended[i]))


def _loss(change: _Change, conditions: Conditions) -> Loss:
    given, then = conditions.variables[change.given], conditions.variables[change.then]
    words, among = conditions.evidence(change.given, change.condition, change.event)
    event = conditions.events[change.event]
    real, made, shares = conditions.stack.shown(event.rows, among)
    opening = f"The relation of {given.name} to {then.name} {change.verb}"
    if change.condition < 0:
        sentence = f"{opening}: {then.name} is {event.words} {shares}, among those where {given.name} is {words}."
    else:
        sentence = f"{opening}: where {given.name} is {words}, {then.name} is {event.words} {shares}."
    for doubtful in (variable for variable in (given, then) if not variable.events):
        sentence += f" {doubtful.name} was taken for an identifier. Say what it is with roles=."
    return Loss("relation", (*given.columns, *then.columns), sentence, real, made, change.intended)
