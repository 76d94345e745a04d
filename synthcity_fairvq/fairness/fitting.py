"""The work behind `OutcomeStep.fit`, while the real rows are at hand."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from synthcity_fairvq.fairness.amounts import Amounts
from synthcity_fairvq.fairness.attributes import head_counts
from synthcity_fairvq.fairness.boosting import Features, Probe, Scorer, cross_fit
from synthcity_fairvq.fairness.classes import MOST_CLASSES, Classes
from synthcity_fairvq.fairness.giveaways import giveaways
from synthcity_fairvq.fairness.groups import Groups
from synthcity_fairvq.fairness.model import Proxy, make_folds, share_of, subset
from synthcity_fairvq.fairness.rates import FEWEST_PEOPLE, Rates
from synthcity_fairvq.fairness.repair import Repair, Scored
from synthcity_fairvq.fairness.tuning import Tuner
from synthcity_fairvq.table.quantiles import Quantiles
from synthcity_fairvq.table.values import Mask, TrainingRows, Values

MOST_ROWS, MOST_CELLS, CELLS_A_SECOND = 60_000, 2_000_000, 100_000
FOUR_FIFTHS = 0.8


class Fitting:
    def __init__(
        self,
        rows: TrainingRows,
        groups: Groups,
        index: int,
        favorable: Any | None,
        after: Sequence[int],
        generated: Values,
        rng: np.random.Generator,
        deadline: float | None,
    ) -> None:
        self.groups, self.index, self.favorable, self.after = groups, index, favorable, after
        self.rng, self.deadline, self.column = rng, deadline, rows.columns[index]
        self.notes: list[str] = []
        self.refusals: dict[str, str] = {}
        self.repairs: dict[str, Repair] = {}
        known = np.flatnonzero(~np.isnan(rows.values[:, index]))
        cells = rows.values[known, index]
        n_values = len(np.unique(cells))
        self.outcome: Classes | Amounts
        if self.column.is_category or n_values <= MOST_CLASSES:
            self.outcome = Classes.fit(self.column, cells, favorable)
        else:
            self.outcome = Amounts(Quantiles.fit(cells, self.column.step, rows.min_count))
        budget = MOST_CELLS if deadline is None else min(MOST_CELLS, CELLS_A_SECOND * (deadline - time.monotonic()))
        most = int(np.clip(budget / len(rows.columns), 4000, MOST_ROWS))
        self.rows = subset(rows, rng.permutation(known)[:most])
        self.generated = rng.permutation(generated[~np.isnan(generated[:, index])])[:most]
        self.obstacle = None
        if n_values < 2:
            self.obstacle = f"{self.column.name!r} has fewer than two values, so there is nothing to even out."
        elif min(len(np.unique(self.rows.people)), len(self.generated)) < 2 * FEWEST_PEOPLE:
            self.obstacle = f"fewer than {2 * FEWEST_PEOPLE} people have a value of {self.column.name!r}."

    def learn_outcome(self) -> tuple[Scorer, bool]:
        rows, generated = self.rows, self.generated
        cells, own = rows.values[:, self.index], generated[:, self.index]
        features = Features.fit(rows.columns, rows.values, [self.index, *self.after])
        self.truth = self.outcome.targets(cells)
        self.folds = make_folds(rows, self.rng)
        scorer, self.real_scores = cross_fit(
            features,
            rows.values,
            self.truth,
            self.folds,
            like=features.matrix(generated),
            objective=self.outcome.objective,
            rounds=150 if self.truth.shape[1] == 1 else 50,
            rate=0.2,
            deadline=share_of(self.deadline, 0.3),
        )
        self.scores = scorer(generated)
        checked = np.concatenate(self.folds[: len(scorer.boosters)])
        self.outcome = self.outcome.calibrated(self.real_scores[checked], cells[checked], self.scores, self.rng)
        self.aware = Probe(features, generated, rows.values, self.outcome.objective)
        self.start, redraws = self.outcome.targets(own), False
        if not self.after:
            fold = self.folds[0]
            unseen = fold[rows.held_out[fold]] if rows.held_out[fold].any() else fold
            first = Scorer(features, scorer.boosters[:1])(generated) if len(scorer.boosters) > 1 else self.scores
            redrawn = self.outcome.targets(self.outcome.redraw(own, first, self.rng))
            losses = [self.outcome.loss(self.aware(t)[unseen], cells[unseen]) for t in (self.start, redrawn)]
            gain = losses[0] - losses[1]
            redraws = bool(gain.mean() > 0.5 * gain.std() / len(gain) ** 0.5)
        if redraws:
            self.start = self.outcome.predictions(self.scores)
        self.redraws = redraws
        if names := [rows.columns[i].name for i in giveaways(features, rows.values, self.truth)]:
            self.notes.append(
                f"{names} all but settle {self.column.name!r}. Name in after_outcome= any that follow from it."
            )
        return scorer, redraws

    def _rates(self, *among: Mask) -> Rates:
        group, n_groups = self.groups.of(self.rows.values), len(self.groups.names)
        sizes = np.array([head_counts(group[mask], self.rows.people[mask], n_groups) for mask in among])
        return Rates(group, among, sizes, central=isinstance(self.outcome, Amounts))

    def tune(self) -> Proxy | None:
        rows, generated, groups = self.rows, self.generated, self.groups
        everyone = self._rates(np.ones(len(rows.values), dtype=bool))
        if everyone.measurable.sum() < 2:
            for notion in ("demographic_parity", "equalized_odds", "equal_opportunity"):
                self.refusals[notion] = f"it needs two protected groups of {FEWEST_PEOPLE} people or more."
            return None
        features = Features.fit(rows.columns, rows.values, [self.index, *self.after, *groups.columns])
        proxy, real_proxy = Proxy.fit(
            features, rows.values, everyone.group, self.real_scores, self.folds, generated, share_of(self.deadline, 0.2)
        )
        scored = Scored(groups.of(generated), self.scores, proxy(generated))
        tuner = Tuner(
            self.outcome,
            len(groups.names),
            scored,
            self.start,
            Scored(everyone.group, self.real_scores, real_proxy),
            self.truth,
            self.aware,
            Probe(features, generated, rows.values, self.outcome.objective),
            self.deadline,
        )
        repair, *_ = tuner.parity(everyone)
        self.repairs["demographic_parity"] = repair
        if isinstance(self.outcome, Amounts):
            cells = generated[:, self.index]
            cells = self.outcome.redraw(cells, self.scores, self.rng) if self.redraws else cells
            self.outcome = self.outcome.levelling(cells, scored, repair(scored), len(groups.names), self.rng)
            for notion in ("equalized_odds", "equal_opportunity"):
                self.refusals[notion] = f"{self.column.name!r} is continuous, so it has no true or false positives."
            return proxy
        good = self.truth[:, 0] == 1
        for notion, rates in (("equalized_odds", self._rates(good, ~good)), ("equal_opportunity", self._rates(good))):
            if self.favorable is None and self.outcome.n_classes > 2:
                self.refusals[notion] = f"{self.column.name!r} has several classes; name the good one with favorable=."
            elif rates.measurable.all(axis=0).sum() < 2:
                self.refusals[notion] = f"it needs two groups with {FEWEST_PEOPLE} people of each outcome."
            else:
                self.repairs[notion], _ = tuner.odds(rates)
        return proxy
