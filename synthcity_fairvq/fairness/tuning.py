"""The closed loop: train probes on repaired generated rows, see how they treat real people, and adjust."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from synthcity_fairvq.fairness.boosting import Probe, expired, share_of
from synthcity_fairvq.fairness.classes import Classes
from synthcity_fairvq.fairness.draws import even_draws
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.outcome_model import OutcomeModel
from synthcity_fairvq.fairness.rates import SelectionRates, group_sizes
from synthcity_fairvq.fairness.repair import FEWEST_ROWS, Repair, Scored, group_sums
from synthcity_fairvq.fairness.rows import OutcomeRows
from synthcity_fairvq.table import Indices, Mask

GAINS = (1.0, 1.0, 0.7, 0.5)  # one a round; they fall, so that the luck of the last probe counts for less
MOST_CORRECTION = 1.5  # log-odds; a probe that asks for more cannot see the group, and would ask for ever
PROXY_SHARES = (0.0, 0.2, 0.4, 0.7, 1.0)
MOST_PROXY_COST = 0.03  # of AUC
AIM = 0.88  # for a blind model's ratio: the four-fifths rule, with room for a model that differs from the probe
LEAST_RELEASED_RATIO = 0.92


def _auc(scores: np.ndarray, targets: np.ndarray) -> float:
    """Averaged over the targets; a continuous one is split at its mean."""
    above = targets > targets.mean(axis=0)
    n_above, n_below = above.sum(axis=0), (~above).sum(axis=0)
    wins = (rankdata(scores, axis=0) * above).sum(axis=0) - n_above * (n_above + 1) / 2
    return float(wins.sum() / max((n_above * n_below).sum(), 1))


def _worth(ratio: np.ndarray) -> np.ndarray:
    """The AUC that a blind model's ratio is worth: much up to the aim, and little beyond it."""
    return 0.2 * ratio.clip(max=AIM) + 0.02 * ratio


def _ratio(rates: SelectionRates, scores: np.ndarray) -> float:
    return float(np.mean([rates.ratio(column) for column in scores.T]))


class Tuner:
    """Finds the repair for each notion. Past the deadline it trains no more probes, and trusts the outcome model."""

    def __init__(
        self,
        sample: OutcomeRows,
        groups: Groups,
        model: OutcomeModel,
        generated_proxy: np.ndarray,
        real_proxy: np.ndarray,
        rng: np.random.Generator,
        deadline: float | None,
    ) -> None:
        real, generated, outcome = sample.real.values, sample.generated, model.outcome
        self.outcome, self.truth, self.rng, self.deadline = outcome, model.truth, rng, deadline
        self.groups, self.rows, self.n_groups = groups, sample.real, len(groups.names)
        self.real = Scored(groups.of(real), model.real_scores, real_proxy)
        self.generated = Scored(groups.of(generated), model.generated_scores, generated_proxy)
        self.aware = model.probe
        self.blind = Probe(sample.features(without=groups.columns), generated, real, outcome.objective)
        own = generated[:, sample.index]
        self.start = outcome.predictions(model.generated_scores) if model.redraws else outcome.targets(own)

    def rates(self, *among: Mask) -> SelectionRates:
        sizes = np.array([group_sizes(self.groups, self.rows, mask) for mask in among])
        return SelectionRates(self.real.group, among, sizes, central=not isinstance(self.outcome, Classes))

    def _released(self, repair: Repair) -> np.ndarray:
        return self.outcome.expected(self.start, self.generated.scores, repair(self.generated))

    def _probe_targets(self, repair: Repair) -> np.ndarray:
        """Targets for the closed loop. Two classes are drawn, as noise makes a model slower to single out a group."""
        released = self._released(repair)
        if not isinstance(self.outcome, Classes) or self.outcome.n_targets > 1:
            return released
        return (even_draws(self.rng, self.generated.group, released[:, 0])[:, None] < released).astype(float)

    def _shares(self, repair: Repair, group: Indices) -> np.ndarray:
        """(groups, targets) released shares, or NaN for a group with too few generated rows."""
        sizes = np.bincount(group, minlength=self.n_groups)[:, None]
        return group_sums(self._released(repair), group, self.n_groups) / np.where(sizes < FEWEST_ROWS, np.nan, sizes)

    def _balanced(self, repair: Repair, *, each_group: bool) -> Repair:
        """With offsets that release the real shares of outcomes, in each group or in the table as a whole."""
        if not isinstance(self.outcome, Classes):
            return repair
        for _ in range(12):
            shares = self._shares(repair, self.generated.group * each_group)
            excess = np.nan_to_num(self.outcome.excess(shares if each_group else shares[:1])).clip(-1, 1)
            repair = repair.shifted(-excess)
            if np.abs(excess).max() < 0.005:
                break
        return repair

    def _levelling(self, proxy_weight: float) -> Repair:
        """Equal scores and equal released shares. Near-certain rows are spared if the shares stay close even so."""
        repair = self._balanced(Repair.levelling(self.generated, self.n_groups, proxy_weight), each_group=True)
        if not isinstance(self.outcome, Classes):
            return repair
        sparing = self._balanced(replace(repair, certain=self.outcome.certain), each_group=False)
        shares = self._shares(sparing, self.generated.group)
        uneven = (shares < LEAST_RELEASED_RATIO * np.nan_to_num(shares).max(axis=0)).any()
        return repair if uneven else sparing

    def _full_proxy_weight(self) -> float:
        """The weight at which the proxy alone would close the gaps between the groups' mean scores."""
        rows = self.generated
        sizes = np.bincount(rows.group)[:, None].clip(min=1)
        lifts = -(group_sums(rows.scores - rows.scores.mean(axis=0), rows.group) / sizes)[rows.group]
        return 1 / float(np.clip((lifts * rows.proxy).sum() / ((lifts**2).sum() + 1e-12), 0.05, 1))

    def _proxy_weight(self, rates: SelectionRates) -> tuple[float, float | None]:
        """The weight that best trades a blind model's parity against accuracy, and the ratio that it reaches."""
        tried = self._full_proxy_weight() * np.array(PROXY_SHARES)
        ratios: list[float] = []
        aucs: list[float] = []
        deadline = share_of(self.deadline, 0.5)
        for weight in tried:
            if expired(deadline):
                if len(ratios) < 2:
                    return min(float(tried[1]), 2.0), None  # mild enough to be safe untested
                break
            repair = self._levelling(weight)
            # Expected outcomes, not drawn ones: the steps between weights are smaller than the luck of a draw.
            ratios.append(_ratio(rates, self.blind(self._released(repair))))
            aucs.append(_auc(repair(self.real), self.truth))
            if ratios[-1] >= AIM + 0.04 or ratios[-1] < max(ratios) - 0.02 or aucs[0] - aucs[-1] > MOST_PROXY_COST:
                break
        tried = tried[: len(ratios)]
        weights = np.linspace(0, tried[-1], 41)
        ratio, cost = np.interp(weights, tried, ratios), aucs[0] - np.interp(weights, tried, aucs)
        best = np.argmax(np.where(cost <= MOST_PROXY_COST, _worth(ratio) - cost, -np.inf))
        return float(weights[best]), float(ratio[best])

    def _corrected(self, correction: np.ndarray, rates: SelectionRates, scores: np.ndarray) -> np.ndarray:
        """The (groups, targets) `correction`, updated for the targets that `scores` has.

        The whole of it is shrunk each time, so that more rounds do not fit the luck of a small group more closely.
        """
        correction = correction.copy()
        for target, column in enumerate(scores.T):
            correction[:, target] = rates.trust(column) * (correction[:, target] + rates.offsets(column))
        return correction

    def _close_loop(self, first: Repair, rates: SelectionRates, targets: slice) -> tuple[Repair, float | None]:
        """The repair after some rounds of probing, and the ratio that the last probe showed."""
        repair, correction, ratio = first, np.zeros_like(first.offsets), None
        for gain in GAINS:
            if expired(self.deadline):
                break
            scores = self.aware(self._probe_targets(repair))[:, targets]
            ratio = _ratio(rates, scores)
            # A continuous outcome is levelled once more as it is released, which would undo any offset.
            if not isinstance(self.outcome, Classes):
                break
            wanted = self._corrected(correction, rates, scores).clip(-MOST_CORRECTION, MOST_CORRECTION)
            correction = correction + gain * (wanted - correction)
            repair = self._balanced(first.shifted(correction), each_group=False)
        return repair, ratio

    def parity(self, rates: SelectionRates) -> tuple[Repair, float | None, float | None]:
        """The repair, and the ratios that probes reached with and without the protected columns."""
        if self.outcome.n_targets > 1:
            # A middling class may never be the likeliest, so compare the chances given to it, not decisions.
            rates = replace(rates, softness=0.6)
        weight, blind_ratio = self._proxy_weight(rates)
        return *self._close_loop(self._levelling(weight), rates, slice(None)), blind_ratio

    def odds(self, rates: SelectionRates, certain: np.ndarray) -> tuple[Repair, float | None]:
        """The repair that evens out `rates` of the favourable outcome, and the ratio that a probe reached."""
        favourable, nothing = slice(1), np.zeros((self.n_groups, self.outcome.n_targets))
        repair = Repair(self._corrected(nothing, rates, self.real.scores[:, favourable]), certain=certain)
        return self._close_loop(self._balanced(repair, each_group=False), rates, favourable)
