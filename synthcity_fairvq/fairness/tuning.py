"""The closed loop: train probes on repaired generated rows, see how they treat real people, and adjust."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from synthcity_fairvq.fairness.boosting import Probe, expired
from synthcity_fairvq.fairness.classes import Classes
from synthcity_fairvq.fairness.evidence import Evidence
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.outcome_model import OutcomeModel
from synthcity_fairvq.fairness.rates import Rates, group_sizes
from synthcity_fairvq.fairness.repair import FEWEST_ROWS, Repair, Scored, group_sums
from synthcity_fairvq.table.values import Mask

ROUNDS = 3
PROXY_WEIGHTS = (0.0, 0.5, 1.0, 2.0, 4.0)
MOST_PROXY_COST = 0.03  # of AUC


def _auc(scores: np.ndarray, targets: np.ndarray) -> float:
    """Averaged over the targets; a continuous one is split at its mean."""
    above = targets > targets.mean(axis=0)
    n_above, n_below = above.sum(axis=0), (~above).sum(axis=0)
    wins = (rankdata(scores, axis=0) * above).sum(axis=0) - n_above * (n_above + 1) / 2
    return float(wins.sum() / max((n_above * n_below).sum(), 1))


def _worth(ratio: np.ndarray) -> np.ndarray:
    """The AUC that a parity ratio is worth: much up to the four-fifths rule, and little beyond it."""
    return np.interp(ratio, [0, 0.8, 0.95], [0, 0.16, 0.166])


class Tuner:
    """Finds the repair for each notion. Past the deadline it trains no more probes, and trusts the outcome model."""

    def __init__(
        self,
        evidence: Evidence,
        groups: Groups,
        model: OutcomeModel,
        generated_proxy: np.ndarray,
        real_proxy: np.ndarray,
        deadline: float | None,
    ) -> None:
        real, generated, outcome = evidence.real.values, evidence.generated, model.outcome
        self.outcome, self.truth, self.deadline = outcome, model.truth, deadline
        self.groups, self.rows, self.n_groups = groups, evidence.real, len(groups.names)
        self.real = Scored(groups.of(real), model.real_scores, real_proxy)
        self.generated = Scored(groups.of(generated), model.generated_scores, generated_proxy)
        self.aware = model.probe
        self.blind = Probe(evidence.features(without=groups.columns), generated, real, outcome.objective)
        # Probes learn from expected outcomes, not drawn ones, so that the loop does not chase the luck of a draw.
        own = generated[:, evidence.index]
        self.start = outcome.predictions(model.generated_scores) if model.redraws else outcome.targets(own)

    def rates(self, *among: Mask) -> Rates:
        sizes = np.array([group_sizes(self.groups, self.rows, mask) for mask in among])
        return Rates(self.real.group, among, sizes, central=not isinstance(self.outcome, Classes))

    def _released(self, repair: Repair) -> np.ndarray:
        return self.outcome.expected(self.start, self.generated.scores, repair(self.generated))

    def _balanced(self, repair: Repair, *, each_group: bool) -> Repair:
        """With offsets that give the real shares of outcomes, to each group or to the table as a whole."""
        if not isinstance(self.outcome, Classes):
            return repair
        group = self.generated.group * each_group
        sizes = np.bincount(group, minlength=self.n_groups if each_group else 1)[:, None]
        moved, offsets = repair(self.generated), np.zeros((len(sizes), self.start.shape[1]))
        for _ in range(12):
            released = self.outcome.expected(self.start, self.generated.scores, moved + offsets[group])
            shares = group_sums(released, group, len(sizes)) / sizes.clip(min=1)
            excess = self.outcome.excess(shares).clip(-1, 1) * (sizes >= FEWEST_ROWS)
            offsets -= excess
            if np.abs(excess).max() < 0.005:
                break
        return replace(repair, offsets=repair.offsets + offsets)

    def _levelling(self, proxy_weight: float) -> Repair:
        return self._balanced(Repair.levelling(self.generated, self.n_groups, proxy_weight), each_group=True)

    def _proxy_weight(self, rates: Rates) -> tuple[float, float | None]:
        """The weight that best trades a blind model's parity against accuracy, and the ratio that it reaches."""
        ratios: list[float] = []
        aucs: list[float] = []
        for weight in PROXY_WEIGHTS:
            if expired(self.deadline):
                break
            repair = self._levelling(weight)
            ratios.append(_ratio(rates, self.blind(self._released(repair))))
            aucs.append(_auc(repair(self.real), self.truth))
            if ratios[-1] >= 0.92 or ratios[-1] < max(ratios) - 0.02 or aucs[0] - aucs[-1] > MOST_PROXY_COST:
                break
        if not ratios:
            return PROXY_WEIGHTS[2], None
        tried = PROXY_WEIGHTS[: len(ratios)]
        weights = np.linspace(0, tried[-1], 41)
        ratio, cost = np.interp(weights, tried, ratios), aucs[0] - np.interp(weights, tried, aucs)
        best = np.argmax(np.where(cost <= MOST_PROXY_COST, _worth(ratio) - cost, -np.inf))
        return float(weights[best]), float(ratio[best])

    def _nudged(self, repair: Repair, rates: Rates, scores: np.ndarray) -> Repair:
        offsets = np.zeros_like(repair.offsets)
        for target, column in enumerate(scores.T):
            offsets[:, target] = rates.offsets(column)
        return self._balanced(replace(repair, offsets=repair.offsets + offsets), each_group=False)

    def _close_loop(self, repair: Repair, rates: Rates, targets: slice) -> tuple[Repair, float | None]:
        """The repair after some rounds of probing, and the best ratio that a probe showed."""
        ratio = None
        for _ in range(ROUNDS):
            if expired(self.deadline):
                break
            scores = self.aware(self._released(repair))[:, targets]
            ratio = max(ratio or 0, _ratio(rates, scores))
            if not isinstance(self.outcome, Classes):
                break
            repair = self._nudged(repair, rates, scores)
            if ratio >= 0.97:
                break
        return repair, ratio

    def parity(self, rates: Rates) -> tuple[Repair, float | None, float | None]:
        """The repair, and the ratios that probes reached with and without the protected columns."""
        weight, blind_ratio = self._proxy_weight(rates)
        return *self._close_loop(self._levelling(weight), rates, slice(None)), blind_ratio

    def odds(self, rates: Rates) -> tuple[Repair, float | None]:
        """The repair that evens out `rates` of the favourable outcome, and the ratio that a probe reached."""
        favourable = slice(1)
        repair = Repair(np.zeros((self.n_groups, self.start.shape[1])))
        return self._close_loop(self._nudged(repair, rates, self.real.scores[:, favourable]), rates, favourable)


def _ratio(rates: Rates, scores: np.ndarray) -> float:
    return float(np.mean([rates.ratio(column) for column in scores.T]))
