"""What the trial models showed, in words for the user."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synthcity_fairvq.fairness.comparisons import FEWEST_PEOPLE, Comparison, Cut
from synthcity_fairvq.fairness.four_fifths import FOUR_FIFTHS, passing_spans
from synthcity_fairvq.fairness.plan import BLIND_MODELS, Aim
from synthcity_fairvq.fairness.trials import auc
from synthcity_fairvq.fairness.tuning import Tried, Tuner


def unmeasured(notion: str, comparisons: Sequence[Comparison], names: Sequence[str], who: str) -> list[str]:
    short = [
        name for name, *people in zip(names, *(each.people for each in comparisons), strict=True) if not all(people)
    ]
    reason = f"fewer than {FEWEST_PEOPLE} {who}"
    return [f"{notion} cannot be measured, and is not promised, for {'; '.join(short)}: {reason}."] if short else []


def _least(cuts: Sequence[Cut], scores: np.ndarray) -> tuple[float, int]:
    return min(cut.least_ratio(scores) for cut in cuts)


def _passing(selecting: Callable[[float], Sequence[Cut]], scores: np.ndarray) -> str:
    return "at " + (" and ".join(passing_spans(lambda rate: _least(selecting(rate), scores)[0])) or "none")


@dataclass(frozen=True)
class Findings:
    """Figures are quoted for the `BLIND_MODELS`, which start with the first two trial models."""

    tuner: Tuner
    notion: str

    @cached_property
    def _plain_auc(self) -> float:
        return auc(self.tuner.plain.scores[0], self.tuner.problem.truth)

    def _cost(self, tried: Tried) -> float:
        """In AUC. The AUC itself would flatter, as the outcome model has seen these rows."""
        return self._plain_auc - auc(tried.scores[0], self.tuner.problem.truth)

    def aim(self, rate: float, cuts: Sequence[Cut], tried: Tried) -> Aim:
        ratios = np.array([_least(cuts, scores[:, 0])[0] for scores in tried.scores])
        margin = 2 * np.sqrt((1 - rate) / min(cut.fewest_events(tried.scores[0][:, 0]) for cut in cuts))
        return Aim(rate, tried.repair, ratios[:2], float(ratios[2:].min()), self._cost(tried), float(margin))

    def with_forest(self, aim: Aim, cuts: Sequence[Cut], scores: np.ndarray | None) -> Aim:
        return aim if scores is None else replace(aim, ratios=np.append(aim.ratios, _least(cuts, scores)[0]))

    def across_rates(
        self, selecting: Callable[[float], Sequence[Cut]], tried: Tried, forest: np.ndarray | None, measure: str
    ) -> list[str]:
        if not tried.is_checked:
            return []
        models = [*(scores[:, 0] for scores in tried.scores[:2]), forest]
        passing = [
            f"{name} {_passing(selecting, scores)}"
            for name, scores in zip(BLIND_MODELS, models, strict=True)
            if scores is not None
        ]
        return [
            f"Trial models without the protected columns reach a {measure} of 0.8 at these selection rates: "
            f"{'; '.join(passing)}. selection_rate= aims at one rate. "
            "Parity costs accuracy, which only people who were held out of the fit can measure."
        ]

    def shortfalls(self, cuts: Sequence[Cut], tried: Tried) -> list[str]:
        """Of the worst trial model."""
        if not tried.is_checked:
            return [f"{self.notion} was not checked against real rows, as max_seconds ran out."]
        problem = self.tuner.problem
        found = [_least(cuts, scores[:, 0]) for scores in tried.scores]
        (ratio, group), trial = min(found), problem.trials[found.index(min(found))]
        model = f"a {'linear' if trial.is_linear else 'boosted'} trial model {'without' if trial.is_blind else 'with'}"
        return [
            f"{self.notion} may fall short at the usual cut-off: {model} the protected columns reached a ratio of "
            f"{ratio:.2f} for {problem.groups.names[group]} on the real rows, where 1 is ideal."
        ] * (ratio < FOUR_FIFTHS)
