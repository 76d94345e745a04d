"""Train on one set of rows, test on held-out real ones: how accurate each model is, and how it treats each group."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, mean_absolute_error, mean_squared_error, r2_score, roc_auc_score

from synthcity_fairvq.evaluation.metrics.downstream import Learner, affordable_rows, linear, pick, predict
from synthcity_fairvq.evaluation.metrics.estimator import Estimator
from synthcity_fairvq.evaluation.metrics.gaps import Adjusted, like_for_like
from synthcity_fairvq.evaluation.metrics.outcome import Target, worst
from synthcity_fairvq.evaluation.metrics.ratios import Decisions, Rates, Ratio
from synthcity_fairvq.evaluation.metrics.tables import FEWEST_ROWS, Rows, Tables, fences
from synthcity_fairvq.fairness import SELECTION_RATES, Groups
from synthcity_fairvq.table import Indices, Mask

Source = Literal["synthetic", "real"]

ACCURACY = ("auc", "f1", "r2", "mse", "mae")
KINDS_OF_RATIO = ("parity_ratio", "odds_ratio", "conditional_parity_ratio")
RATIOS = tuple(name + end for name in KINDS_OF_RATIO for end in ("", "_low", "_high"))
METRICS = (*ACCURACY, *RATIOS, "selection_rate")


class DownstreamModel(NamedTuple):
    """One downstream model. A blind one is not given the protected columns."""

    trained_on: Source
    learner: Learner
    blind: bool = False

    @property
    def prefix(self) -> str:
        """What the names of its metrics start with."""
        return "real_" * (self.trained_on == "real") + "linear_" * (self.learner == "linear") + "blind_" * self.blind


@dataclass(frozen=True)
class Audit:
    """What the user has said of the model that they will deploy."""

    selection_rate: float | None
    legitimate: tuple[Hashable, ...]
    after_outcome: tuple[Hashable, ...]
    estimator: Estimator | None

    @classmethod
    def of(cls, named: Mapping[str, Any], selection_rate: float | None, estimator: Any) -> Audit:
        model = None if estimator is None else Estimator(estimator)
        return cls(selection_rate, tuple(named["legitimate"]), tuple(named["after_outcome"]), model)

    @property
    def learner(self) -> Learner:
        """The one whose figures are given in full."""
        return "trees" if self.estimator is None else "estimator"

    @property
    def models(self) -> list[DownstreamModel]:
        learners: tuple[Learner, ...] = (self.learner, "linear")
        return [DownstreamModel(*kind) for kind in product(get_args(Source), learners, (False, True))]


@dataclass
class TSTR:
    """What some models say of the held-out rows whose outcome is known.

    Attributes:
        groups: Without protected columns there are none, and no ratio.
        scores: For each model that could be trained, its probabilities of each class or its predicted numbers.
        refusal: Why the user's estimator was given encoded columns, if it was.
    """

    tables: Tables
    held: Rows
    outcome: Target
    groups: Groups | None
    audit: Audit
    seed: int
    scores: dict[DownstreamModel, np.ndarray] = field(default_factory=dict)
    refusal: str = ""
    _adjustments: dict[tuple[DownstreamModel, int], tuple[Adjusted, ...]] = field(default_factory=dict)

    @classmethod
    def run(
        cls,
        tables: Tables,
        outcome: Target,
        groups: Groups | None,
        audit: Audit,
        models: Iterable[DownstreamModel],
        seed: int,
    ) -> TSTR | None:
        """None where there are too few held-out outcomes to test on."""
        if tables.holdout is None:
            return None

        def known(rows: Rows, at_most: int) -> Rows:
            some = np.flatnonzero(~np.isnan(outcome.targets(rows.values)))
            return rows[some[pick(len(some), at_most, np.random.default_rng(seed))]]

        n_rows = affordable_rows(len(tables.columns))
        if len(held := known(outcome.capped(tables.fenced(tables.holdout)), 5 * n_rows)) < FEWEST_ROWS:
            return None
        if audit.estimator:
            audit.estimator.check(outcome)
        tstr = cls(tables, held, outcome, groups, audit, seed)
        real = outcome.capped(tables.fenced(tables.train))
        sources = {"real": known(real, n_rows), "synthetic": known(tables.synthetic, n_rows)}
        for model in models:
            tstr._train(model, sources[model.trained_on])
        return tstr

    def _train(self, model: DownstreamModel, rows: Rows) -> None:
        outcome, table, estimator = self.outcome, self.tables.table, self.audit.estimator
        hidden = [table.sources[j] for j in self.groups.columns] if self.groups and model.blind else []
        hidden += self.audit.after_outcome  # which would tell the model each real person's answer
        seen = self.tables.without(outcome.name, *hidden)
        if not (len(rows) and seen.any()):
            return
        on_values = partial(
            predict,
            rows.values[:, seen],
            outcome.targets(rows.values),
            self.held.values[:, seen],
            categorical=self.tables.categorical[seen],
            n_classes=outcome.n_classes,
            seed=self.seed,
        )
        if model.learner == "linear":
            self.scores[model] = on_values(on_vectors=partial(linear, outcome.n_classes))
        elif estimator is None:
            self.scores[model] = on_values()
        else:
            try:
                self.scores[model] = estimator.on_frames(rows, self.held, outcome, hidden, self.seed)
            except (TypeError, ValueError, KeyError) as refusal:  # a bare model reads no text and no missing value
                self.refusal = type(refusal).__name__  # its message may quote a cell
                try:
                    self.scores[model] = on_values(on_vectors=partial(estimator.copy, self.seed))
                except (TypeError, ValueError, KeyError) as error:
                    reason = f"with a {self.refusal} as they are, and when encoded with: {error}"
                    raise ValueError(f"estimator failed on the {model.trained_on} rows, {reason}") from refusal
        if outcome.n_classes is None:  # a model may pass one person's extreme feature on
            self.scores[model] = self.scores[model].clip(*fences(*outcome.bounds))

    @cached_property
    def target(self) -> np.ndarray:
        return self.outcome.targets(self.held.values)

    @cached_property
    def group(self) -> Indices:
        return np.zeros(len(self.held), dtype=np.int64) if self.groups is None else self.groups.of(self.held.values)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return ("everyone",) if self.groups is None else self.groups.names

    @property
    def headline(self) -> DownstreamModel:
        return DownstreamModel("synthetic", self.audit.learner)

    @property
    def shown(self) -> list[DownstreamModel]:
        """The models whose decisions are given by group."""
        return [model for model in self.scores if self.groups and model.learner == self.audit.learner]

    @property
    def judged(self) -> list[DownstreamModel]:
        """The models that the parity verdict rests on: the user's, or else every kind that a recipient may train."""
        models = self.shown if self.audit.estimator else self.scores
        return [model for model in models if model.trained_on == "synthetic"]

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
        return self.reading(self.headline)

    def selected(self, model: DownstreamModel, reading: int | None = None) -> Mask:
        """The best-scored share that the user named. Else a number's better half, or those with the class likeliest."""
        reading = self.focus if reading is None else reading
        if self.audit.selection_rate is None and self.outcome.n_classes is not None:
            return self.scores[model].argmax(axis=1) == reading
        return self._places(model, reading) < (self.audit.selection_rate or 0.5)

    def decisions(self, model: DownstreamModel, reading: int | None = None) -> Decisions:
        return self._count(self.selected(model, reading), self.focus if reading is None else reading)

    def _places(self, model: DownstreamModel, reading: int) -> np.ndarray:
        """Each row's place from the best, between 0 and 1. Lots settle ties, but a constant score selects nobody."""
        merit = self._merit(model, reading)
        lots = np.random.default_rng(self.seed).random(len(merit))
        return (np.argsort(np.lexsort((lots, -merit))) + 0.5) / len(merit) if np.ptp(merit) else np.ones(len(merit))

    def adjusted(self, model: DownstreamModel, reading: int) -> tuple[Adjusted, ...]:
        """The groups' selection rates among rows with the same legitimate factors."""
        if not self.audit.legitimate or self.decisions(model, reading).parity.value is None:
            return ()
        if (model, reading) not in self._adjustments:
            at, held = self.tables.table.indices(self.audit.legitimate), self.held
            self._adjustments[model, reading] = like_for_like(
                self.selected(model, reading), self.group, held.values[:, at], self.tables.categorical[at], held.people
            )
        return self._adjustments[model, reading]

    def _merit(self, model: DownstreamModel, reading: int) -> np.ndarray:
        scores = self.scores[model]
        return self.outcome.oriented(scores, reading) if self.outcome.n_classes is None else scores[:, reading]

    def _count(self, selected: Mask, reading: int) -> Decisions:
        truth = self.outcome.is_selected(self.target, reading)
        return Decisions.count(self.group, truth, selected, len(self.names), self.held.people)

    @cached_property
    def models(self) -> dict[DownstreamModel, dict[str, float | None]]:
        """Every metric of every model. A ratio, and each end of its interval, is the lowest under any reading."""
        return {
            model: self._accuracy(model)
            | {name: found[self.reading(model, name)][name] for name in RATIOS}
            | {"selection_rate": found[self.focus]["selection_rate"]}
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
        ranked = classes[-1:] if self.outcome.n_classes == 2 else classes  # either of two gives the same
        return metrics | {
            "auc": float(np.mean([roc_auc_score(self.target == k, scores[:, k]) for k in ranked])),
            "f1": self._f1(model, [self.f1_reading(model)] if self.outcome.n_classes == 2 else classes),
        }

    def _ratios(self, model: DownstreamModel, reading: int) -> dict[str, float | None]:
        decisions, rng = self.decisions(model, reading), np.random.default_rng(self.seed)
        odds = Ratio(()) if self.outcome.n_classes is None else decisions.odds  # a number has no error rates
        alike = Ratio(self.adjusted(model, reading))
        found = [x for r in (decisions.parity, odds, alike) for x in (r.value, *r.interval(rng))]
        return dict(zip(RATIOS, found, strict=True)) | {"selection_rate": float(self.selected(model, reading).mean())}

    def by_group(self, model: DownstreamModel) -> pd.DataFrame:
        """Each group's selection rate, its 95% interval and its error rates; missing where it cannot be measured."""
        decisions = self.decisions(model)
        hits, sizes = decisions.counts[:, :, 1].sum(axis=1), decisions.sizes
        draws = Rates(hits, sizes, decisions.repeats).resample(np.random.default_rng(self.seed))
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
        places = self._places(model, self.focus)
        ratios = np.array(
            [self._count(places < share, self.focus).parity.value for share in SELECTION_RATES], dtype=float
        )
        return pd.DataFrame({**model._asdict(), "selected": SELECTION_RATES, "parity_ratio": ratios}).dropna()

    def gaps(self) -> list[pd.DataFrame]:
        """The raw, explained and remaining gaps in each shown model's selection rates."""
        largest = int(self.groups.real_shares.argmax()) if self.groups else 0
        return [
            adjusted[0].gaps(self.names, largest).assign(of="blind " * model.blind + "model", rows=model.trained_on)
            for model in self.shown
            if (adjusted := self.adjusted(model, self.focus))
        ]
