"""Train on one set of rows, test on held-out real ones: how accurate each model is, and how it treats each group."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, mean_absolute_error, mean_squared_error, r2_score, roc_auc_score

from synthcity_fairvq.evaluation.metrics.downstream import Learner, affordable_rows, pick, predict
from synthcity_fairvq.evaluation.metrics.outcome import Target, worst
from synthcity_fairvq.evaluation.metrics.ratios import Decisions, Rates, Ratio
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Tables
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.table import Indices, Mask

Source = Literal["synthetic", "real"]

ACCURACY = ("auc", "f1", "r2", "mse", "mae")
RATIOS = tuple(f"{name}_ratio{end}" for name in ("parity", "odds") for end in ("", "_low", "_high"))
METRICS = (*ACCURACY, *RATIOS)
_SHARES = np.arange(5, 100, 5) / 100


class DownstreamModel(NamedTuple):
    """One downstream model. A blind one is not given the protected columns."""

    trained_on: Source
    learner: Learner = "trees"
    blind: bool = False

    @property
    def prefix(self) -> str:
        """What the names of its metrics start with."""
        return "real_" * (self.trained_on == "real") + "linear_" * (self.learner == "linear") + "blind_" * self.blind


MODELS = [DownstreamModel(*kind) for kind in product(get_args(Source), get_args(Learner), (False, True))]


@dataclass(frozen=True)
class TSTR:
    """What some models say of the held-out rows whose outcome is known.

    Attributes:
        target, group: (rows,), for those rows. Without protected columns there is one group, and no ratio.
        scores: For each model that could be trained, its probabilities of each class or its predicted numbers.
    """

    outcome: Target
    target: np.ndarray
    group: Indices
    names: tuple[str, ...]
    rows_per_person: float
    scores: dict[DownstreamModel, np.ndarray]
    seed: int

    @classmethod
    def run(
        cls, tables: Tables, outcome: Target, groups: Groups | None, models: Iterable[DownstreamModel], seed: int
    ) -> TSTR | None:
        """None where there are too few held-out outcomes to test on."""
        if tables.holdout is None:
            return None
        rng = np.random.default_rng(seed)
        width = len(tables.columns)
        known = np.flatnonzero(~np.isnan(outcome.targets(tables.holdout.values)))
        known = known[pick(len(known), 5 * affordable_rows(width), rng)]
        if len(known) < FEWEST_ROWS:
            return None
        held = tables.holdout.values[known]
        scores = {}
        for model in models:
            rows = tables.train if model.trained_on == "real" else tables.synthetic
            target = outcome.targets(rows)
            some = np.flatnonzero(~np.isnan(target))
            some = some[pick(len(some), affordable_rows(width), np.random.default_rng(seed))]
            hidden = [outcome.index, *(groups.columns if groups and model.blind else ())]
            seen = np.setdiff1d(np.arange(width), hidden)
            if len(some) and len(seen):
                scores[model] = predict(
                    rows[np.ix_(some, seen)],
                    target[some],
                    held[:, seen],
                    categorical=tables.categorical[seen],
                    n_classes=outcome.n_classes,
                    learner=model.learner,
                    seed=seed,
                )
        group = np.zeros(len(held), dtype=np.int64) if groups is None else groups.of(held)
        names = ("everyone",) if groups is None else groups.names
        per_person = len(held) / len(np.unique(tables.holdout.people[known]))
        return cls(outcome, outcome.targets(held), group, names, per_person, scores, seed)

    @cached_property
    def ratios(self) -> dict[DownstreamModel, dict[int, dict[str, float | None]]]:
        """Each model's ratios under each reading of the outcome."""
        return {model: {k: self._ratios(model, k) for k in self.outcome.readings} for model in self.scores}

    def reading(self, model: DownstreamModel, ratio: str = "parity_ratio") -> int:
        """The reading under which the model does worst on that ratio."""
        if model not in self.scores:
            return self.outcome.readings[0]
        return worst({reading: found[ratio] for reading, found in self.ratios[model].items()})

    def f1_reading(self, model: DownstreamModel) -> int:
        """Of two classes, the reading with the lower F1."""
        return worst({reading: self._f1(model, [reading]) for reading in self.outcome.readings})

    def _f1(self, model: DownstreamModel, classes: list[int]) -> float:
        decided = self.scores[model].argmax(axis=1)
        return float(f1_score(self.target, decided, labels=classes, average="macro", zero_division=0))

    @cached_property
    def focus(self) -> int:
        """The reading of the headline parity ratio, and so of the rates by group."""
        return self.reading(DownstreamModel("synthetic"))

    def decisions(self, model: DownstreamModel, reading: int | None = None) -> Decisions:
        """A model selects the rows whose likeliest class is the good one; for a number, the better-scored half."""
        reading = self.focus if reading is None else reading
        if self.outcome.n_classes is None:
            merit = self._merit(model, reading)
            return self._count(merit > np.median(merit), reading)
        return self._count(self.scores[model].argmax(axis=1) == reading, reading)

    def _merit(self, model: DownstreamModel, reading: int) -> np.ndarray:
        scores = self.scores[model]
        return self.outcome.oriented(scores, reading) if self.outcome.n_classes is None else scores[:, reading]

    def _count(self, selected: Mask, reading: int) -> Decisions:
        return Decisions.count(self.group, self.outcome.is_selected(self.target, reading), selected, len(self.names))

    @cached_property
    def models(self) -> dict[DownstreamModel, dict[str, float | None]]:
        """Every metric of every model. A ratio, and each end of its interval, is the lowest under any reading."""
        return {
            model: self._accuracy(model) | {name: found[self.reading(model, name)][name] for name in RATIOS}
            for model, found in self.ratios.items()
        }

    def metric(self, model: DownstreamModel, name: str) -> float | None:
        return self.models.get(model, {}).get(name)

    def _accuracy(self, model: DownstreamModel) -> dict[str, float | None]:
        metrics: dict[str, float | None] = dict.fromkeys(ACCURACY)
        scores, present = self.scores[model], np.unique(self.target)
        if len(present) < 2:
            return metrics
        if self.outcome.n_classes is None:
            errors = {"r2": r2_score, "mse": mean_squared_error, "mae": mean_absolute_error}
            return metrics | {name: float(metric(self.target, scores)) for name, metric in errors.items()}
        classes = present.astype(int).tolist()
        return metrics | {
            "auc": float(np.mean([roc_auc_score(self.target == k, scores[:, k]) for k in classes])),
            "f1": self._f1(model, [self.f1_reading(model)] if self.outcome.n_classes == 2 else classes),
        }

    def _ratios(self, model: DownstreamModel, reading: int) -> dict[str, float | None]:
        decisions, rng = self.decisions(model, reading), np.random.default_rng(self.seed)
        odds = Ratio(()) if self.outcome.n_classes is None else decisions.odds  # a number has no error rates
        found = [(ratio.value, *ratio.interval(rng, self.rows_per_person)) for ratio in (decisions.parity, odds)]
        return dict(zip(RATIOS, (*found[0], *found[1]), strict=True))

    def by_group(self, model: DownstreamModel) -> pd.DataFrame:
        """Each group's selection rate, its 95% interval and its error rates; missing where it cannot be measured."""
        decisions = self.decisions(model)
        hits, sizes = decisions.counts[:, :, 1].sum(axis=1), decisions.sizes
        draws = Rates(hits, sizes).resample(np.random.default_rng(self.seed), self.rows_per_person)
        rate = pd.Series(hits / sizes.clip(1))
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        rates = pd.DataFrame({"rate": rate, "low": rate.clip(upper=low), "high": rate.clip(lower=high)})
        rates.loc[~decisions.measured] = np.nan
        rates["ratio"] = rates["rate"] / rates["rate"].max()
        errors = decisions.counts[:, :, 1] / decisions.counts.sum(axis=2).clip(1)
        errors[~decisions.has_odds | (self.outcome.n_classes is None)] = np.nan
        rates["true_positive_rate"], rates["false_positive_rate"] = errors[:, 1], errors[:, 0]
        return pd.DataFrame({**model._asdict(), "group": self.names, "measured": decisions.measured, **rates})

    def by_cutoff(self, model: DownstreamModel) -> pd.DataFrame:
        """The parity ratio as the cut-off moves to select from 5% to 95% of the rows."""
        merit = self._merit(model, self.focus)
        chosen = [merit > cutoff for cutoff in np.quantile(merit, 1 - _SHARES)]
        ratios = np.array([self._count(selected, self.focus).parity.value for selected in chosen], dtype=float)
        found = {"selected": np.mean(chosen, axis=1), "parity_ratio": ratios}
        return pd.DataFrame({**model._asdict(), **found}).dropna().drop_duplicates("selected")
