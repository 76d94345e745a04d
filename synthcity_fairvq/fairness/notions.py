"""Each notion of fairness as constraints: whether it can be had on this table, and its repairs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from synthcity_fairvq.common import side_by_side
from synthcity_fairvq.fairness.boosting import expired
from synthcity_fairvq.fairness.classes import MOST_CLASSES, Classes
from synthcity_fairvq.fairness.comparisons import FEWEST_PEOPLE, Comparison, Cut
from synthcity_fairvq.fairness.findings import Findings, unmeasured
from synthcity_fairvq.fairness.four_fifths import FOUR_FIFTHS
from synthcity_fairvq.fairness.plan import Aim, Plan
from synthcity_fairvq.fairness.tuning import PRICE, Goal, Tried, Tuner

RATES = (0.1, 0.2, 0.35, 0.5, 0.7)
"""Where parity is sought by default. Higher rates follow, as a ratio of large shares is near 1."""

ENOUGH = 0.92
"""Of the aim at a model's usual cut-off, what will do at those rates."""

ROUNDS = 2
NARROW, WIDE = 0.5, 3.0
"""The margins, in scores, beyond which a repair for one rate spares the rows."""

WANTED = np.array([0.9, FOUR_FIFTHS])
"""Of such a repair, by blind boosted trees, which differ more from their trial, and by a blind linear model."""

UNSEEN = 0.005
"""The AUC that such a repair costs a model of drawn outcomes, beyond what its trial on expected ones shows."""

AIMED_RATES = expit(np.linspace(-3, 3, 7))
"""Where a repair is tuned for `selection_rate`. Those between are interpolated."""


@dataclass(frozen=True)
class Readings:
    """The comparisons to make if high scores of the first target are the good ones (1), and if low ones are (-1).

    Unless the favourable outcome is named there are both, and a notion must hold for each.
    """

    by_sign: dict[int, Sequence[Comparison]]
    enough: float = 1.0

    def selecting(self, *rates: float) -> list[Cut]:
        return [Cut(sign * rate, each, self.enough) for sign, each in self.by_sign.items() for rate in rates]

    def at_cut_off(self, share_above: float) -> list[Cut]:
        return [Cut(share_above - (sign < 0), each, self.enough) for sign, each in self.by_sign.items()]


def _shares_above(tuner: Tuner) -> list[float]:
    """For each target, the share of rows that a model picks out by default. Nearly all or none compares nothing."""
    real, outcome = tuner.problem.real.scores, tuner.outcome
    if not isinstance(outcome, Classes):
        return [0.5]
    picked = outcome.predictions(real)
    return list((picked > 0.5 if outcome.n_targets == 1 else picked).mean(axis=0).clip(0.03, 0.97))


def _aimed_parity(tuner: Tuner, rate: float, cuts: Sequence[Cut], usual: Tried, findings: Findings) -> Aim:
    narrow = tuner.tune(Goal([cuts], margin=NARROW), replace(tuner.gapless, gains=usual.gains), ROUNDS)
    aim = findings.aim(rate, cuts, narrow)
    if (short := WANTED - aim.ratios).max() > 0:
        # Some models learn a repair only if it is firmer, and reaches further from the cut-off. Go as far as they need.
        wide = findings.aim(rate, cuts, tuner.tune(Goal([cuts], margin=WIDE, price=1.5 * PRICE), usual, 1))
        gained = wide.ratios - aim.ratios
        aim = aim.towards(wide, float(np.where(gained > 0.01, short / gained.clip(min=0.01), 0).max().clip(0, 1)))
    return findings.with_forest(aim, cuts, tuner.by_forest(aim.repair))


def _aimed_odds(tuner: Tuner, rate: float, cuts: Sequence[Cut], usual: Tried, findings: Findings) -> Aim:
    """These repairs are mild, and what they do can be foreseen from the `usual` one."""
    return findings.aim(rate, cuts, tuner.tune(Goal([cuts], is_parity=False), usual, 1, check=False))


def _aims(
    aimed: Callable[..., Aim], tuner: Tuner, readings: Readings, usual: Tried, findings: Findings
) -> tuple[Aim, ...]:
    """If time runs out, the `usual` repair serves every rate."""
    cuts = {rate: readings.selecting(rate) for rate in AIMED_RATES.tolist()}

    def in_time(rate: float) -> Aim | None:
        return None if expired(tuner.deadline) else aimed(tuner, rate, cuts[rate], usual, findings)

    aims = filter(None, side_by_side(partial(in_time, rate) for rate in cuts))
    return tuple((findings.aim(*each, usual) for each in cuts.items()) if expired(tuner.deadline) else aims)


def _filled(
    aims: Sequence[Aim], tuner: Tuner, readings: Readings, usual: Tried, forest: np.ndarray | None, findings: Findings
) -> tuple[Aim, ...]:
    """With two more between each pair, since the outcomes' shares are not linear in a repair and need centring."""
    if aims[0].repair.band is None:
        return tuple(aims)
    between = [low.towards(high, share) for low, high in pairwise(aims) for share in (0, 1 / 3, 2 / 3)]
    filled = []
    for aim in (*between, aims[-1]):
        # Where parity is dearest, the repair for all rates can be as good, within chance, and cost no more.
        cuts = readings.selecting(aim.rate)
        broad = findings.aim(aim.rate, cuts, usual)
        enough = np.minimum(aim.ratios[:2], WANTED) - aim.margin / 2
        if broad.cost <= aim.cost + UNSEEN and (broad.ratios >= enough).all():
            filled.append(findings.with_forest(broad, cuts, forest))
        else:
            filled.append(replace(aim, repair=tuner.centred(aim.repair)))
    return tuple(filled)


def plan_parity(tuner: Tuner, signs: Sequence[int]) -> Plan:
    problem, outcome, (first, *others) = tuner.problem, tuner.outcome, _shares_above(tuner)
    everyone, released = [problem.among_real(np.ones(len(problem.truth), dtype=bool))], [problem.among_generated()]
    # Strata are never exactly alike, and to chase what is left in them would reverse the like-for-like gap.
    readings = Readings(dict.fromkeys(signs or [1], everyone), ENOUGH**2 if problem.is_conditional else 1.0)
    in_table = Readings(dict.fromkeys(signs or [1], released))
    usual = readings.at_cut_off(first)
    # With both readings, the rates past a half are bound by those of the other.
    across = readings.selecting(*(rate for rate in RATES if len(signs) < 2 or rate <= 0.5))
    across = [cut._replace(enough=ENOUGH * cut.enough) for cut in across]
    # Each further class is compared at its own share, and on either side of it.
    rest = [[Cut(float(expit(logit(share) + k)), everyone, readings.enough) for k in (0, -1, 1)] for share in others]
    shares = in_table.at_cut_off(first)
    goal = Goal([2 * usual + across, *rest], [shares] * (1 + len(rest)))
    tried = tuner.tune(goal, tuner.gapless, ROUNDS + 1)
    if rest and not problem.is_conditional:
        tried = tuner.evened(tried)
    findings = Findings(tuner, "Conditional parity" if problem.is_conditional else "Demographic parity")
    measure = "like-for-like ratio" if problem.is_conditional else "parity ratio"
    notes = unmeasured(findings.notion, everyone, problem.groups.names, "people with an outcome")
    forest = tuner.by_forest(tried.repair) if signs else None
    found = findings.across_rates(readings.selecting, tried, forest, measure) if signs else []
    found += findings.shortfalls(usual, tried)
    if isinstance(outcome, Classes) and len(outcome.cells) > MOST_CLASSES:
        name = problem.sample.column.name
        notes.append(f"{findings.notion} covers {MOST_CLASSES - 1} classes of {name!r}, and the rarer ones as a whole.")
    aims = _aims(_aimed_parity, tuner, readings, tried, findings) if signs else ()
    aims = aims and _filled(aims, tuner, readings, tried, forest, findings)
    return Plan(replace(tried.repair, levels=not problem.is_conditional), "", tuple(notes), tuple(found), aims, measure)


def plan_odds(tuner: Tuner, signs: Sequence[int], *, both: bool) -> Plan:
    """Equalized odds if `both` outcomes count, and otherwise equal opportunity."""
    problem, outcome, column = tuner.problem, tuner.outcome, tuner.problem.sample.column
    if not isinstance(outcome, Classes):
        return Plan(refusal=f"{column.name!r} is continuous, so it has no true or false positives.")
    if not signs:
        return Plan(refusal=f"{column.name!r} has several classes; name the good one with favorable=.")
    has = {sign: problem.among_real(problem.truth[:, 0] == (sign > 0)) for sign in (1, -1)}
    readings = Readings({sign: list(has.values()) if both else [has[sign]] for sign in signs})
    compared = [has[1], *[has[-1]] * (both or len(signs) > 1)]
    who = f"people with {column.name}={outcome.first_label(column)}" + ", or as few without" * (len(compared) > 1)
    if np.all([each.people for each in compared], axis=0).sum() < 2:
        return Plan(refusal=f"it compares groups, and all but one at most have fewer than {FEWEST_PEOPLE} {who}.")
    goal = Goal([readings.at_cut_off(_shares_above(tuner)[0])], is_parity=False)
    tried, findings = (
        tuner.tune(goal, tuner.plain, ROUNDS),
        Findings(tuner, "Equalized odds" if both else "Equal opportunity"),
    )
    notes = unmeasured(findings.notion, compared, problem.groups.names, who)
    if len(signs) > 1:
        notes.append(
            f"{findings.notion} is sought for either value of {column.name!r}, which is harder than for one. "
            "Name the good one with favorable=."
        )
    aims = _aims(_aimed_odds, tuner, readings, tried, findings)
    measure = "equalized odds ratio" if both else "ratio of true-positive rates"
    return Plan(tried.repair, "", tuple(notes), tuple(findings.shortfalls(goal.cuts[0], tried)), aims, measure)
