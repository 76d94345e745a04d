"""`evaluate`: every figure about one synthetic table, gathered into a report."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation import fidelity
from synthcity_fairvq.evaluation.cohorts import Cohorts
from synthcity_fairvq.evaluation.outcome import Outcome
from synthcity_fairvq.evaluation.privacy import Privacy, assess_privacy
from synthcity_fairvq.evaluation.profiles import profile
from synthcity_fairvq.evaluation.ratios import FEWEST_OF_EACH_OUTCOME
from synthcity_fairvq.evaluation.released import table_rates
from synthcity_fairvq.evaluation.report import Report, Subject
from synthcity_fairvq.evaluation.tables import Tables
from synthcity_fairvq.evaluation.trials import FIGURES, MODELS, Model, Trials
from synthcity_fairvq.evaluation.verdict import Verdict, judge_accuracy, judge_copying, judge_parity, not_assessed
from synthcity_fairvq.options import as_names
from synthcity_fairvq.table.checks import check_frame
from synthcity_fairvq.table.people import MIN_COUNT

_PROFILES = 6


def evaluate(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    *,
    holdout: pd.DataFrame | None = None,
    protected: Hashable | Sequence[Hashable] = (),
    outcome: Hashable | None = None,
    favorable: Any = None,
    bins: Mapping[Hashable, Any] | None = None,
    roles: Mapping[Hashable, Any] | None = None,
    entity: Hashable | None = None,
    min_count: int = MIN_COUNT,
    altered: bool | None = None,
    random_state: int | None = 0,
) -> Report:
    """Measure any generator's rows for fidelity, accuracy, parity and privacy. docs/evaluation.md defines each figure.

    Args:
        train: The real rows that the generator was fitted on.
        synthetic: Its output.
        holdout: Real rows that it never saw. Without them, or if they overlap `train`, detection, accuracy, the
            parity of models and memorisation are not assessed.
        protected: The column, or columns, whose groups should be treated alike. Several are crossed.
        outcome: The column that recipients will predict.
        favorable: The outcome that people want. The four-fifths rule is inconclusive without it.
        bins, roles, entity: As for a generator's `fit`.
        min_count: The report shows no label, bin or group rate that fewer people hold.
        altered: Whether a fairness step changed the outcome column, for the report to state; None if unknown.
    """
    check_frame(train)
    names = _names(as_names(protected, train.columns), outcome, favorable, bins or {})
    rng = np.random.default_rng(random_state)
    keep = [*names, *([] if outcome is None else [outcome])]
    tables = Tables.read(train, synthetic, holdout, keep=keep, roles=roles, entity=entity, min_count=min_count, rng=rng)
    cohorts = Cohorts.fit(tables, names, bins or {}) if names else None
    target = None if outcome is None else Outcome.fit(tables, outcome, favorable)

    privacy = assess_privacy(tables, (train, synthetic, holdout), outcome, rng)
    shapes, pairs = fidelity.shapes_and_trends(tables, rng)
    models = [model for model in MODELS if cohorts or not model.blind]
    trials = Trials.run(tables, target, cohorts, models, int(rng.integers(2**31))) if target else None
    focus = trials.focus if trials else target.candidates[0] if target else 0
    rates, released = table_rates(tables, cohorts, target, focus)
    figures = {
        "shape_error": float(shapes["error"].mean()),
        "trend_error": float(pairs["error"].mean()) if len(pairs) else None,
        "detection_auc": fidelity.detection_auc(tables, rng),
        **fidelity.manifold(tables, rng),
        **_headline(trials),
        **released,
        **privacy.figures,
    }

    labels = pd.Series([column.name for column in tables.columns], dtype=object)
    profiles = [profile(tables, worst.column, worst.error) for worst in shapes.head(_PROFILES).itertuples()]
    trees = [model for model in trials.scores if model.learner == "trees"] if trials and cohorts else []
    return Report(
        figures=figures,
        verdict=_verdict(figures, tables, target, cohorts, trials, privacy),
        subject=Subject(
            rows=(len(train), len(synthetic), 0 if tables.holdout is None else len(tables.holdout.values)),
            protected=tuple(map(str, names)),
            outcome=None if outcome is None else str(outcome),
            selected=target.describe(focus) if target else "",
            altered=altered,
            min_count=min_count,
        ),
        notes=(*(cohorts.groups.notes if cohorts else ()), *_notes(tables, len(pairs), target, trials)),
        columns=shapes.assign(column=shapes["column"].map(labels)),
        pairs=pairs.assign(first=pairs["first"].map(labels), second=pairs["second"].map(labels)),
        groups=rates,
        models=pd.DataFrame([model._asdict() | found for model, found in trials.models.items()] if trials else []),
        decisions=pd.concat(map(trials.by_group, trees), ignore_index=True) if trials and trees else pd.DataFrame(),
        cutoffs=pd.concat(map(trials.by_cutoff, trees), ignore_index=True) if trials and trees else pd.DataFrame(),
        distances=privacy.distances,
        profiles=tuple(filter(None, profiles)),
    )


def _names(
    protected: Sequence[Hashable], outcome: Hashable | None, favorable: Any, bins: Mapping[Hashable, Any]
) -> list[Hashable]:
    names = [name for name in protected if name is not None]
    if outcome in names:
        raise ValueError(f"{outcome!r} cannot be both the outcome and protected: its groups differ by definition.")
    if outcome is None and favorable is not None:
        raise ValueError(f"favorable={favorable!r} names a value of the outcome, but no outcome was given.")
    if stray := [name for name in bins if name not in names]:
        raise ValueError(f"bins are for protected columns, which {', '.join(map(repr, stray))} is not.")
    return names


def _headline(trials: Trials | None) -> dict[str, float | None]:
    """The figures of boosted trees in full, and the linear cross-check in brief."""
    figures: dict[str, float | None] = {}
    for model in MODELS:
        names = FIGURES if model.learner == "trees" else ("auc", "r2", "parity_ratio", "odds_ratio")
        figures |= {model.prefix + name: trials.figure(model, name) if trials else None for name in names}
    return figures


def _verdict(
    figures: dict[str, float | None],
    tables: Tables,
    outcome: Outcome | None,
    cohorts: Cohorts | None,
    trials: Trials | None,
    privacy: Privacy,
) -> Verdict:
    copying = judge_copying(figures, privacy.signs, tables.no_holdout, too_few_rows=privacy.too_few_rows)
    if outcome is None:
        reason = "no outcome column was named"
    elif trials is None:
        reason = tables.why_untested
    elif Model("synthetic") not in trials.scores:
        reason = "the synthetic rows have no known outcome, or nothing to predict it from"
    elif cohorts is None:
        return Verdict(not_assessed("no protected column was named"), judge_accuracy(figures), copying)
    else:
        # Values that only the synthetic rows have belong to nobody real.
        decisions = trials.decisions(Model("synthetic"))
        exists = (np.bincount(cohorts.of(tables.train), minlength=len(trials.names)) + decisions.sizes) > 0
        unmeasured = [trials.names[g] for g in np.flatnonzero(exists & ~decisions.measured)]
        parity = judge_parity(figures, favorable_named=outcome.favorable_named, unmeasured=unmeasured)
        return Verdict(parity, judge_accuracy(figures), copying)
    return Verdict(not_assessed(reason), not_assessed(reason), copying)


def _notes(tables: Tables, n_pairs: int, outcome: Outcome | None, trials: Trials | None) -> list[str]:
    notes = []
    if left_out := [f"“{field.name}”" for field in tables.table.fields if field.surrogate]:
        notes.append(f"Identifiers and free text enter only the search for rare values: {', '.join(left_out)}.")
    if n_pairs < (n_all := math.comb(len(tables.columns), 2)):
        notes.append(f"The trend error covers {n_pairs:,} of the {n_all:,} pairs of columns.")
    if trials is None or outcome is None or Model("synthetic") not in trials.scores or len(trials.names) < 2:
        return notes
    decisions = trials.decisions(Model("synthetic"))
    if outcome.n_classes is None:
        notes.append("A model selects the half of the people whom it scores best. A number has no odds ratio.")
    elif lacking := [trials.names[g] for g in np.flatnonzero(decisions.measured & ~decisions.has_odds)]:
        notes.append(
            f"Left out of the odds ratio, having fewer than {FEWEST_OF_EACH_OUTCOME} held-out rows with or without "
            f"the outcome: {'; '.join(lacking)}."
        )
    if len(outcome.candidates) > 1:
        notes.append("Parity is given for the common class that the model gives out least equally.")
    return notes
