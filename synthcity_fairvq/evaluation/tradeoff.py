"""The fairness-accuracy frontier: one fitted generator, sampled at several strengths."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
from typing_extensions import Unpack

from synthcity_fairvq.evaluation.metrics import (
    METRICS,
    TSTR,
    Audit,
    DownstreamModel,
    Rows,
    Source,
    Tables,
    Target,
    affordable_rows,
)
from synthcity_fairvq.evaluation.report import Frontier
from synthcity_fairvq.options import EvaluationOptions, Sampling, select, takes
from synthcity_fairvq.synthesizer import Synthesizer


@takes(Sampling)
def frontier(
    model: Synthesizer,
    train: pd.DataFrame,
    holdout: pd.DataFrame,
    *,
    strengths: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
    entity: Hashable | None = None,
    estimator: Any = None,
    random_state: int = 0,
    **options: Unpack[Sampling],
) -> Frontier:
    """Sample a fitted `FairDiffuseVQVAE` or `RCCGAN` at each strength, and test what is learnt on `holdout`.

    The samples share one seed, so they differ only by the fairness step. Nothing is refitted. `fairness` is
    demographic parity unless another is named, and `entity` is that of the fit. Parity is judged at the
    `selection_rate` that the samples aim at, and for `estimator` as in `evaluate`.
    """
    fairness = options.get("fairness") or "demographic_parity"
    if len(strengths) == 0 or fairness == "none" or "strength" in options:
        raise ValueError("A frontier needs a notion of fairness other than 'none', and at least one of strengths=.")
    n_rows = min(len(train), affordable_rows(len(model.table.names)))
    requests: list[Sampling] = [{**options, "fairness": fairness, "strength": strength} for strength in strengths]
    samples = (model.sample(n_rows, random_state=random_state, **request) for request in requests)
    first = next(samples)  # the model's own refusals come before any other work
    derived = {"after_outcome": model.provenance().get("after_outcome")}
    described = select(EvaluationOptions, model.settings, model.fitted.described, derived, {"entity": entity})
    tables = Tables.read(train, first, holdout, described, np.random.default_rng(random_state))
    groups = tables.groups(model.protected, described["bins"] or {})
    outcome = Target.fit(tables, model.outcome, model.favorable)

    rate = model.sampling_for(model.protected, options)["selection_rate"]
    audit = Audit.of(described, rate, estimator)

    def tested(rows: pd.DataFrame, source: Source) -> dict[DownstreamModel, TSTR]:
        sampled = replace(tables, synthetic=Rows.read(tables.table, tables.safe.key, rows, "synthetic"))
        models = [DownstreamModel(source, audit.learner, blind) for blind in (False, True)]
        if (tstr := TSTR.run(sampled, outcome, groups, audit, models, random_state)) is None:
            raise ValueError(f"A frontier is measured on held-out real rows, but {tables.why_untested}.")
        return dict.fromkeys(models, tstr)

    runs = [tested(first, "real"), *(tested(rows, "synthetic") for rows in chain([first], samples))]
    real, *table = (
        {"blind_" * each.blind + name: tstr.metric(each, name) for each, tstr in run.items() for name in METRICS}
        for run in runs
    )
    index = pd.Index(strengths, float, name="strength")
    found = Frontier(fairness, pd.DataFrame(table, index, dtype=float), pd.Series(real, dtype=float))
    behind = {
        place + " (blind)" * each.blind: tstr.reading(each, found.ratio)
        for place, run in zip(["real rows", *(f"strength {strength:g}" for strength in strengths)], runs, strict=True)
        for each, tstr in run.items()
    }
    return replace(found, note=outcome.caveat(mode(behind.values()), behind))
