"""Losses in one variable: a column emptied, replaced or shifted, a gap, a weekday pattern."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from synthcity_fairvq.evaluation.losses.loss import Loss
from synthcity_fairvq.evaluation.losses.shares import Stack, critical
from synthcity_fairvq.evaluation.losses.variables import Event, Variable

STARK = 10
"""A table all but lacks what the other has this many times as often."""

_FAVOURED = "one of the labels that gained"


def count_tests(variables: Sequence[Variable]) -> int:
    return sum(len(variable.events) + 2 for variable in variables)


def marginal_losses(variables: Sequence[Variable], stack: Stack, outcome: Hashable | None) -> list[Loss]:
    """The plainest evidence against each variable that has any."""
    limit = critical(count_tests(variables))
    found = (_worst(each, stack, limit, is_outcome=each.columns == (outcome,)) for each in variables if each.events)
    return [loss for loss in found if loss]


def _worst(variable: Variable, stack: Stack, limit: float, *, is_outcome: bool) -> Loss | None:
    tests = [(event, variable.filled) for event in variable.events]
    if variable.codes is not None:
        tests.append((_favoured(variable, variable.codes, stack), variable.filled & ~stack.chooses))
    if variable.missing:
        tests.append((variable.missing, stack.everyone))
    events = [event for event, _ in tests]
    shares = stack.shares(np.array([event.rows for event in events]).T, np.array([among for _, among in tests]).T)
    # Suppression neither empties a common label nor moves a number outwards, so it is no excuse here.
    having, lacking = np.where([event.replaces for event in events], shares[1::-1], shares[:2])
    is_stark = np.array([event.is_stark for event in events]) & (having > STARK * lacking) & (shares.z > limit)
    shares = shares.allowing(np.array([event.slack for event in events]))
    matters = shares.matters
    if is_outcome and sum(not event.replaces for event in variable.events) <= 2:
        # However rare one of two outcomes is, it is what the table is for.
        rarer = np.minimum(shares[:2], 1 - np.array(shares[:2]))
        matters |= rarer.max(0) > 2 * rarer.min(0)
    is_excess = np.array([event.replaces or event.words == _FAVOURED for event in events])
    lost = matters & (shares.z > limit) & (~is_excess | (shares.synthetic > shares.real)) | is_stark
    if not lost.any():
        return None
    is_named = np.array([event.words != _FAVOURED for event in events])
    is_wholesale = np.array([event.replaces or event is variable.missing for event in events]) & (shares.moved > 0.5)
    event, among = tests[int(np.argmax(lost * (1 + shares.effect + 4 * is_named + 4 * is_wholesale)))]
    real, made, quoted = stack.shown(event.rows, among)
    if event is variable.missing:
        verb = "is emptied" if made == 1 else f"has {'more' if made > real else 'fewer'} missing values"
    elif variable.kind == "column":
        verb = "is replaced" if event.replaces and made > 0.5 else "is shifted"
    else:
        verb = "has changed"
    sentence = f"{variable.name[0].upper()}{variable.name[1:]} {verb}: it is {event.words} {quoted}."
    return Loss(variable.kind, variable.columns, sentence, real, made)


def _favoured(variable: Variable, codes: np.ndarray, stack: Stack) -> Event:
    """The labels that gained among half of the people. Many small shifts add up here, as in total variation."""
    counted = [codes[side][stack.chooses[side]] + 1 for side in stack.sides]
    real, made = (np.bincount(own, minlength=codes.max() + 2) / max(len(own), 1) for own in counted)
    gained = np.r_[False, (made > real)[1:]]
    return Event(_FAVOURED, gained[codes + 1], variable.events[0].slack)
