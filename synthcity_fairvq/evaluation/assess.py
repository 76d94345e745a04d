"""`evaluate`: every metric about one synthetic table, gathered into a report."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import Unpack

from synthcity_fairvq.evaluation.caveats import with_caveats
from synthcity_fairvq.evaluation.disclosure import assess_privacy
from synthcity_fairvq.evaluation.losses import Alteration, judge_fidelity
from synthcity_fairvq.evaluation.metrics import (
    FEWEST_OF_EACH_OUTCOME,
    KINDS_OF_RATIO,
    METRICS,
    RATIOS,
    TSTR,
    Audit,
    Finding,
    Tables,
    Target,
    Verdict,
    as_control,
    detection_auc,
    impact_tables,
    judge_accuracy,
    judge_parity,
    manifold,
    not_assessed,
    profile,
    quoted,
    shapes_and_trends,
    table_gaps,
    table_rates,
    without_small_cells,
)
from synthcity_fairvq.evaluation.report import Report, Subject, record
from synthcity_fairvq.evaluation.stated import Stated
from synthcity_fairvq.options import EvaluationOptions, settle_columns, takes
from synthcity_fairvq.table import check_frame

_PROFILES = 6


@takes(EvaluationOptions)
def evaluate(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    *,
    holdout: pd.DataFrame | None = None,
    estimator: Any = None,
    altered: bool | None = None,
    provenance: Mapping[str, Any] | None = None,
    random_state: int | None = 0,
    **options: Unpack[EvaluationOptions],
) -> Report:
    """Measure any generator's rows for fidelity, accuracy, parity and privacy. docs/evaluation.md defines each metric.

    Args:
        train: The real rows that the generator was fitted on.
        synthetic: Its output.
        holdout: Real rows that it never saw. Without them, or if they overlap `train`, detection, accuracy, the
            parity of models and memorisation are not assessed.
        estimator: Your own scikit-learn model, of which copies are trained and judged in place of boosted trees.
        altered: Whether a fairness step changed the outcome column, for the report to state; None if unknown.
        provenance: Facts about the generator for the report to record, such as `model.provenance()`. They also say
            whether the outcome was altered, and are the defaults of the options.
    """
    check_frame(train)
    stated = Stated(provenance, train.columns)
    names_protected = options.get("protected") is not None
    rng, options = np.random.default_rng(random_state), stated.options(options)
    named, altered = settle_columns(options, train.columns), stated.altered if altered is None else altered
    names, outcome = named["protected"], named["outcome"]
    step = stated.alteration(named) if altered else Alteration(outcome, names, named["after_outcome"])
    if outcome in names:
        raise ValueError(f"{outcome!r} cannot be both the outcome and protected: its groups differ by definition.")
    if outcome is None and (estimator is not None or options["selection_rate"] is not None):
        raise ValueError("estimator and selection_rate describe a model of the outcome, so they need outcome=.")
    audit = Audit.of(named, options["selection_rate"], estimator)
    whole = Tables.read(train, synthetic, holdout, options, rng).with_rules(stated.rules)
    groups = whole.groups(names, named["bins"] or {}) if names else None
    target = None if outcome is None else Target.fit(whole, outcome, named["favorable"])
    tables = without_small_cells(whole, groups, target) if groups and target else whole

    # Models can be tested on any real people. Only a random holdout shows what chance gives.
    control, notes = as_control(whole), list(groups.notes if groups else ())
    alike = tables if control.holdout else replace(tables, holdout=None)
    if whole.holdout and not control.holdout:
        notes.append(f"Only models are tested on held-out rows: {control.no_holdout}.")

    changed = (outcome, *named["after_outcome"], step.outcome, *step.after_outcome)
    privacy = assess_privacy(control, groups, changed, rng)
    shapes, pairs = shapes_and_trends(tables, rng)
    models = [model for model in audit.models if groups or not model.blind]
    tstr = TSTR.run(tables, target, groups, audit, models, int(rng.integers(2**31))) if target else None
    rates, released, behind = table_rates(tables, groups, target, tstr.focus if tstr and groups else None)
    focus = behind["favorable_rate"]
    metrics = {
        "shape_error": float(shapes["error"].mean()) if len(shapes) else None,
        "trend_error": float(pairs["error"].mean()) if len(pairs) else None,
        "detection_auc": detection_auc(alike, rng),
        **manifold(alike, rng),
        **_headline(tstr, audit),
        **released,
        **privacy.metrics,
    }

    labels = pd.Series([column.name for column in tables.columns], dtype=object)
    profiles = [profile(tables, worst.column, worst.error) for worst in shapes.head(_PROFILES).itertuples()]
    gaps = table_gaps(tables, groups, target, focus, audit.legitimate) if groups and target and audit.legitimate else []
    caveat = target.caveat(focus, _readings(metrics, behind, tstr)) if target else ""
    fidelity, losses = judge_fidelity(tables, synthetic, step, options["roles"], altered, rng)
    verdict = Verdict(*_of_models(metrics, whole, tables.why_untested, target, tstr), privacy.copying, fidelity)
    encodes = estimator is None or bool(tstr and tstr.refusal)
    return Report(
        figures=metrics,
        verdict=with_caveats(verdict, tables, stated, names_protected=names_protected, encodes=encodes),
        losses=losses,
        subject=Subject(
            rows=(len(train), len(synthetic), len(whole.holdout or ())),
            protected=tuple(map(str, names)),
            outcome=None if outcome is None else str(outcome),
            selected=target.describe(focus) if target else "",
            model=audit.estimator.name if audit.estimator else "",
            legitimate=tuple(map(str, audit.legitimate)),
            is_continuous=target is not None and target.n_classes is None,
            altered=altered,
            changed=() if step.outcome is None else tuple(map(str, (step.outcome, *step.after_outcome))),
            min_count=options["min_count"],
        ),
        provenance=record(synthetic, random_state, stated.facts),
        notes=(*filter(None, [caveat]), *stated.notes, *notes, *_notes(whole, tables, len(pairs), tstr)),
        columns=shapes.assign(column=shapes["column"].map(labels)),
        pairs=pairs.assign(first=pairs["first"].map(labels), second=pairs["second"].map(labels)),
        groups=rates,
        models=pd.DataFrame([model._asdict() | found for model, found in tstr.models.items()] if tstr else []),
        decisions=_joined(map(tstr.by_group, tstr.shown) if tstr else []),
        cutoffs=_joined(map(tstr.by_cutoff, tstr.shown) if tstr else []),
        impact=_joined(impact_tables(tstr) if tstr else []),
        gaps=_joined([*gaps, *(tstr.gaps() if tstr else [])]),
        distances=privacy.distances,
        risks=privacy.risks,
        profiles=tuple(filter(None, profiles)),
    )


def _joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(list(tables) or [pd.DataFrame()], ignore_index=True)


def _headline(tstr: TSTR | None, audit: Audit) -> dict[str, float | None]:
    """The metrics of the judged learner in full, and the linear models in brief."""
    metrics: dict[str, float | None] = {}
    for model in audit.models:
        names = METRICS if model.learner == audit.learner else ("auc", "r2", *RATIOS)
        metrics |= {model.prefix + name: tstr.metric(model, name) if tstr else None for name in names}
    return metrics


def _readings(metrics: dict[str, float | None], of_tables: dict[str, int], tstr: TSTR | None) -> dict[str, int]:
    """The reading of the outcome behind each figure that has a value, under the figure's name in words."""
    behind = dict(of_tables)
    if tstr:
        behind |= {m.prefix + name: tstr.reading(m, name) for m in tstr.scores for name in KINDS_OF_RATIO}
        if tstr.outcome.n_classes == 2:
            behind |= {
                m.prefix + "f1": tstr.f1_reading(m) for m in tstr.scores if m.learner != "linear" and not m.blind
            }
    return {name.replace("_", " "): reading for name, reading in behind.items() if metrics[name] is not None}


def _of_models(
    metrics: dict[str, float | None], tables: Tables, why_untested: str, outcome: Target | None, tstr: TSTR | None
) -> tuple[Finding, Finding]:
    """The findings on parity and on accuracy."""
    if outcome is None:
        reason = "no outcome column was named"
    elif tstr is None:
        reason = why_untested
    elif tstr.headline not in tstr.scores:
        reason = "the synthetic rows have no known outcome, or nothing to predict it from"
    elif tstr.groups is None:
        return not_assessed("no protected column was named"), judge_accuracy(metrics)
    else:
        # Values that only the synthetic rows have belong to nobody real.
        decisions = tstr.decisions(tstr.headline)
        real = [tstr.groups.of(rows.values) for rows in (tables.train, tables.holdout) if rows]
        exists = np.bincount(np.concatenate(real), minlength=len(tstr.names)) > 0
        unmeasured = [tstr.names[g] for g in np.flatnonzero(exists & ~decisions.measured)]
        return judge_parity(metrics, tstr, unmeasured), judge_accuracy(metrics)
    return not_assessed(reason), not_assessed(reason)


def _notes(whole: Tables, tables: Tables, n_pairs: int, tstr: TSTR | None) -> list[str]:
    notes = []
    if left_out := [f"“{field.name}”" for field in tables.table.fields if field.surrogate]:
        notes.append(f"Identifiers and free text enter only the search for rare values: {', '.join(left_out)}.")
    if tables.mixed:
        keys = [name for other in tables.safe.others for name in other.key]
        notes.append(
            f"Left out of the fidelity figures, verdict and plots: {quoted(tables.mixed, len(tables.mixed))}. They "
            f"tell of the people in {quoted(keys)}, whose values a fit mixes on "
            "purpose, and a comparison would show those values. Do not use them to study those people. If that "
            "column names no people, give it the role 'category'."
        )
    if n_pairs < (n_all := math.comb(int(tables.compared.sum()), 2)):
        notes.append(f"The trend error covers {n_pairs:,} of the {n_all:,} pairs of columns.")
    if len(tables.train) < len(whole.train) or len(tables.holdout or ()) < len(whole.holdout or ()):
        notes.append(
            f"Real people in protected groups of fewer than {tables.safe.min_count} enter only the privacy figures, "
            "so that no subtraction reveals their outcome."
        )
    if tstr and tstr.audit.after_outcome:
        notes.append(f"No model is given what follows from the outcome: {quoted(tstr.audit.after_outcome)}.")
    if tstr and tstr.refusal:
        notes.append(
            f"The estimator refused the columns as they are ({tstr.refusal}), so it was given one-hot labels and "
            "standardised numbers."
        )
    if tstr is None or tstr.headline not in tstr.scores or len(tstr.names) < 2:
        return notes
    decisions = tstr.decisions(tstr.headline)
    if tstr.outcome.n_classes is None:
        notes.append("A model selects the people whom it scores best. A number has no odds ratio.")
    elif lacking := [tstr.names[g] for g in np.flatnonzero(decisions.measured & ~decisions.has_odds)]:
        notes.append(
            f"Left out of the odds ratio, having fewer than {FEWEST_OF_EACH_OUTCOME} held-out rows with or without "
            f"the outcome: {'; '.join(lacking)}."
        )
    return notes
