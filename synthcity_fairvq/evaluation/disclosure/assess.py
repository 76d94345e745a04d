"""Everything that `evaluate` says of privacy."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from typing_extensions import Unpack

from synthcity_fairvq.evaluation.disclosure.copies import find_copies
from synthcity_fairvq.evaluation.disclosure.figures import identical_rows, nearness
from synthcity_fairvq.evaluation.disclosure.rare_values import find_rare_values
from synthcity_fairvq.evaluation.disclosure.records import Records
from synthcity_fairvq.evaluation.disclosure.risks import measure_risks
from synthcity_fairvq.evaluation.disclosure.verbatim import find_verbatim
from synthcity_fairvq.evaluation.disclosure.verdict import judge_copying, with_memorisation
from synthcity_fairvq.evaluation.metrics import Finding, Tables, as_control
from synthcity_fairvq.fairness import Groups
from synthcity_fairvq.options import EvaluationOptions, as_names, resolve, takes
from synthcity_fairvq.table import check_frame


@dataclass(frozen=True)
class Privacy:
    """What the synthetic rows disclose. `distances` and `risks` are those of `Report`."""

    metrics: dict[str, float | None]
    copying: Finding
    distances: pd.DataFrame
    risks: pd.DataFrame


def assess_privacy(
    tables: Tables, groups: Groups | None, changed: Sequence[Hashable], rng: np.random.Generator
) -> Privacy:
    near, distances = nearness(tables, tables.without(*changed), rng)
    rng = rng.spawn(1)[0]  # so that the report's other figures do not depend on how much is drawn here
    copying, metrics, records = _test_copying(tables, changed, rng)
    risks = measure_risks(records, groups, tables.safe.min_count, rng)
    return Privacy(metrics | near, with_memorisation(copying, near), distances, risks)


def assess_copying(
    tables: Tables, changed: Sequence[Hashable], rng: np.random.Generator
) -> tuple[Finding, dict[str, float | None]]:
    """The verdict and its figures. Rows are compared without what fairness may have `changed`, to hide no copy."""
    return _test_copying(tables, changed, rng)[:2]


def _test_copying(
    tables: Tables, changed: Sequence[Hashable], rng: np.random.Generator
) -> tuple[Finding, dict[str, float | None], Records]:
    used, rare, records = tables.without(*changed), find_rare_values(tables, rng), Records.pool(tables, rng)
    copies = find_copies(records, used, tables.safe.min_count, rng) if used.any() else None
    metrics = identical_rows(tables, used) | rare.metrics
    finding = judge_copying(tables, metrics, copies, rare, find_verbatim(tables, used, rare.texts) if copies else None)
    leak = copies.smallest_leak if copies and finding.status in ("no sign", "inconclusive") else None
    return finding, metrics | {"detectable_leak": leak and leak / tables.train.n_people}, records


@takes(EvaluationOptions)
def privacy_figures(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    random_state: int | None = 0,
    **options: Unpack[EvaluationOptions],
) -> dict[str, float | None]:
    """The privacy metrics of `evaluate`, without training any model or judging. The arguments are the same.

    Returns:
        `copies`, `rare_values`, `dcr` and `nndr`, each best when equal to its `holdout_` twin; `natural_copies`;
        `memorised`, ideally 0, with its `_low` and `_high`; and `membership_auc`, ideally 0.5. Those that need a usable
        holdout are else None.
    """
    check_frame(train)
    rng, options = np.random.default_rng(random_state), resolve(EvaluationOptions, options)
    tables = as_control(Tables.read(train, synthetic, holdout, options, rng))
    used = tables.without(options["outcome"], *as_names(options["after_outcome"], train.columns))
    return identical_rows(tables, used) | nearness(tables, used, rng)[0] | find_rare_values(tables, rng).metrics
