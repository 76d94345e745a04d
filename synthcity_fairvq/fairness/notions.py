"""Each notion of fairness: whether it can be had on this table, its repair, and what users must be told of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.fairness.classes import MOST_CLASSES, Classes
from synthcity_fairvq.fairness.continuous import Continuous
from synthcity_fairvq.fairness.rates import FEWEST_PEOPLE, SelectionRates
from synthcity_fairvq.fairness.repair import Repair
from synthcity_fairvq.fairness.tuning import Tuner
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table import Column

FOUR_FIFTHS = 0.8


@stored("FairnessPlan")
@dataclass(frozen=True)
class Plan:
    """A notion's repair, or else the reason why it has none."""

    repair: Repair | None = None
    refusal: str = ""
    notes: tuple[str, ...] = ()


def _shortfall(notion: str, ratio: float | None, model: str = "a trial model") -> list[str]:
    if ratio is None or ratio >= FOUR_FIFTHS:
        return []
    return [f"{notion} may fall short: {model} reached a ratio of {ratio:.2f} on the real rows, where 1 is ideal."]


def _hurried(notion: str, ratio: float | None) -> list[str]:
    return [f"{notion} was not checked against real rows, as max_seconds ran out."] if ratio is None else []


def _unmeasured(notion: str, rates: SelectionRates, names: Sequence[str], who: str) -> list[str]:
    short = [names[g] for g in np.flatnonzero(~rates.measurable.all(axis=0))]
    reason = f"fewer than {FEWEST_PEOPLE} {who}"
    return [f"{notion} cannot be measured, and is not promised, for {'; '.join(short)}: {reason}."] if short else []


def plan_parity(tuner: Tuner, column: Column) -> Plan:
    notion, outcome = "Demographic parity", tuner.outcome
    rates = tuner.rates(np.ones(len(tuner.truth), dtype=bool))
    repair, aware, blind = tuner.parity(rates)
    notes = [
        *_unmeasured(notion, rates, tuner.groups.names, "people with an outcome"),
        *_hurried(notion, aware),
        *_shortfall(notion, aware),
        *_shortfall(notion, blind, "a trial model that is not given the protected columns"),
    ]
    if isinstance(outcome, Classes) and len(outcome.cells) > MOST_CLASSES:
        notes.append(f"{notion} covers {MOST_CLASSES - 1} classes of {column.name!r}, and the rarer ones as a whole.")
    return Plan(repair, notes=tuple(notes))


def plan_odds(tuner: Tuner, column: Column, *, named: bool, both: bool) -> Plan:
    """Equalized odds if `both` outcomes count, and otherwise equal opportunity. `named`: `favorable` was given."""
    notion, outcome = "Equalized odds" if both else "Equal opportunity", tuner.outcome
    if isinstance(outcome, Continuous):
        return Plan(refusal=f"{column.name!r} is continuous, so it has no true or false positives.")
    if outcome.n_classes > 2 and not named:
        return Plan(refusal=f"{column.name!r} has several classes; name the good one with favorable=.")
    good, label = tuner.truth[:, 0] == 1, outcome.favourable(column)
    rates = tuner.rates(good, ~good) if both else tuner.rates(good)
    who = f"people with {column.name}={label}" + (", or as few without" if both else "")
    if rates.measurable.all(axis=0).sum() < 2:
        return Plan(refusal=f"it compares groups, and all but one at most have fewer than {FEWEST_PEOPLE} {who}.")
    repair, ratio = tuner.odds(rates, outcome.certain)
    notes = [*_unmeasured(notion, rates, tuner.groups.names, who), *_hurried(notion, ratio), *_shortfall(notion, ratio)]
    if not named:
        notes.append(f"{notion} takes {column.name}={label} as the good outcome. favorable= names another.")
    return Plan(repair, notes=tuple(notes))
