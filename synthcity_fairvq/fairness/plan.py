"""What a fit keeps for one notion of fairness."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from synthcity_fairvq.fairness.four_fifths import FOUR_FIFTHS
from synthcity_fairvq.fairness.repair import Repair
from synthcity_fairvq.io.models import stored

BLIND_MODELS = ("boosted trees", "a linear model", "a random forest")


@stored("FairnessAim")
@dataclass(frozen=True)
class Aim:
    """The repair for one selection rate.

    Attributes:
        ratios: What the `BLIND_MODELS` reached on the real rows. The last may not have been tried.
        aware: What the worse of the trial models that see the protected columns reached.
        cost: The AUC that the blind boosted trees lost. For an amount, that is in telling its upper half.
        margin: Two standard errors of the smallest group's ratio, which the repair was fitted to, luck and all.
    """

    rate: float
    repair: Repair
    ratios: np.ndarray
    aware: float
    cost: float
    margin: float

    def towards(self, other: Aim, share: float) -> Aim:
        if (self.repair.band is None) != (other.repair.band is None):  # nothing sound lies between the two kinds
            return other if share > 0.5 else self
        names = ("ratios", "aware", "cost", "margin")
        figures = {name: (1 - share) * getattr(self, name) + share * getattr(other, name) for name in names}
        rate = expit(logit(self.rate) + share * (logit(other.rate) - logit(self.rate)))
        return Aim(float(rate), self.repair.towards(other.repair, share), **figures)

    def note(self, rate: float, measure: str) -> str:
        nearest = "" if rate == self.rate else ", the nearest rate that can be aimed at"
        ratios = dict(zip(BLIND_MODELS, self.ratios.round(2), strict=False))
        said = (
            f"With {100 * self.rate:.3g}% selected{nearest}, expect this {measure} without the protected columns: "
            f"{', '.join(f'{ratio:.2f} for {name}' for name, ratio in ratios.items())}. "
            f"The boosted trees lose {max(self.cost, 0):.3f} or more in AUC, against rows with fairness off."
        )
        ratios[f"a model with the protected columns ({self.aware:.2f})"] = round(self.aware, 2)
        if short := [name for name, ratio in ratios.items() if ratio < FOUR_FIFTHS]:
            said += f" That falls short of four fifths for: {'; '.join(short)}."
        if self.margin > 0.1:
            said += f" One group has few people selected: on new people, expect up to {min(self.margin, 0.5):.1f} less."
        return said


@stored("FairnessPlan")
@dataclass(frozen=True)
class Plan:
    """A notion's repair, or else the reason why it has none.

    Attributes:
        notes, findings: What users should be told of the notion, and of `repair` alone.
        aims: In order of their rates.
        measure: The name of the ratio that they quote.
    """

    repair: Repair | None = None
    refusal: str = ""
    notes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    aims: tuple[Aim, ...] = ()
    measure: str = ""

    def aimed_at(self, rate: float) -> Aim:
        rates = [aim.rate for aim in self.aims]
        place = float(np.interp(logit(rate), logit(rates), range(len(rates))))
        aim = self.aims[int(place)].towards(self.aims[int(np.ceil(place))], place % 1)
        return replace(aim, rate=float(np.clip(rate, rates[0], rates[-1])))
