"""What a fit keeps for one notion of fairness."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from synthcity_fairvq.fairness.repair import Repair
from synthcity_fairvq.io.models import stored

FOUR_FIFTHS = 0.8


@stored("FairnessAim")
@dataclass(frozen=True)
class Aim:
    """The repair for one selection rate.

    Attributes:
        ratios: What a boosted and a linear trial model without the protected columns reached on the real rows.
        cost: The AUC that the boosted one lost.
    """

    rate: float
    repair: Repair
    ratios: np.ndarray
    cost: float

    def towards(self, other: Aim, share: float) -> Aim:
        ratios, cost = self.ratios + share * (other.ratios - self.ratios), self.cost + share * (other.cost - self.cost)
        return Aim(self.rate, self.repair.towards(other.repair, share), ratios, cost)

    def note(self, rate: float) -> str:
        nearest = "" if rate == self.rate else ", the nearest rate that can be aimed at"
        short = " That falls short of four fifths." if self.ratios.round(2).min() < FOUR_FIFTHS else ""
        return (
            f"With {100 * self.rate:.3g}% selected{nearest}, expect models without the protected columns to reach a "
            f"ratio of about {self.ratios[0]:.2f} (boosted trees) or {self.ratios[1]:.2f} (linear), at a cost of "
            f"{max(self.cost, 0):.3f} in AUC.{short}"
        )


@stored("FairnessPlan")
@dataclass(frozen=True)
class Plan:
    """A notion's repair, or else the reason why it has none.

    Attributes:
        notes, findings: What users should be told of the notion, and of `repair` alone.
        aims: In order of their rates.
    """

    repair: Repair | None = None
    refusal: str = ""
    notes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    aims: tuple[Aim, ...] = ()

    def aimed_at(self, rate: float) -> Aim:
        rates = [aim.rate for aim in self.aims]
        place = float(np.interp(logit(rate), logit(rates), range(len(rates))))
        aim = self.aims[int(place)].towards(self.aims[int(np.ceil(place))], place % 1)
        return replace(aim, rate=float(np.clip(rate, rates[0], rates[-1])))
