"""Totals that would give another person's number away, as a fare does a driver's rate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure import FittedColumn, People, restated
from synthcity_fairvq.table.relations.arithmetic import find_arithmetic
from synthcity_fairvq.table.relations.expressions import Columns, solve
from synthcity_fairvq.table.relations.formulas import Formula, with_results
from synthcity_fairvq.table.relations.polynomials import with_polynomials
from synthcity_fairvq.table.relations.rates import find_rates
from synthcity_fairvq.table.relations.source import Source


def with_totals_restated(
    fitted: Sequence[FittedColumn], declared: Sequence[Formula], people: People, rng: np.random.Generator
) -> list[FittedColumn]:
    """Each such total, worked out from the mixed numbers instead, and blank where they are.

    This comes before the search for rules, which then reads no real cell of a total or of the numbers behind it.
    """
    columns = list(fitted)
    whose = {
        j: people.behind(each.field.name)
        for j, each in enumerate(columns)
        if each.is_mixed and each.field.role == "number"
    }
    equations = _equations(columns, declared, rng) if whose else []
    old, new = [each.raw for each in columns], [each.cells if each.is_mixed else each.raw for each in columns]
    settled: set[int] = set()
    while formula := next((f for f in equations if not whose.keys().isdisjoint(f.columns)), None):
        equations.remove(formula)
        hidden = [j for j in formula.columns if j in whose]
        if free := [j for j in formula.columns if j not in settled and columns[j].field.role == "number"]:
            total = min(free, key=whose.__contains__)
            numbers = _worked_out(formula, total, old, new, whose.setdefault(total, whose[hidden[0]]), rng)
            columns[total] = restated(columns[total], numbers, people)
            new[total] = columns[total].raw
            settled.update(formula.columns)
    return [replace(each, raw=new[j]) if j in settled else each for j, each in enumerate(columns)]


def _equations(columns: Sequence[FittedColumn], declared: Sequence[Formula], rng: np.random.Generator) -> list[Formula]:
    """Those of the real cells, of which some are blank by now. None is kept, so their evidence may count rows."""
    real = [
        replace(each, field=replace(each.field, low=np.nanmin(each.raw), high=np.nanmax(each.raw)))
        if each.is_mixed and not np.isnan(each.raw).all()
        else each
        for each in columns
    ]
    source = Source.of(real, People(np.arange(len(real[0].raw))), rng)
    found = find_arithmetic(source, set())
    found = with_polynomials(source, [*found, *find_rates(source, found)])
    return [f for f in with_results([*declared, *found], source.fields) if f.sign == "==" and f.share > 0.5]


def _worked_out(
    formula: Formula, total: int, raw: Columns, mixed: Columns, others: People, rng: np.random.Generator
) -> np.ndarray:
    real = raw[total]
    old, new = (solve(formula.difference, total, np.zeros(len(real)), columns) for columns in (raw, mixed))
    if np.isnan(new).all():
        return new
    is_plain = formula.excess(raw) == 0
    with np.errstate(all="ignore"):  # an exception, such as a surcharge, keeps its proportion
        numbers = np.where(is_plain, new, real * new / old)
    lacking = ~np.isfinite(numbers) & ~np.isnan(real)
    numbers[lacking] = rng.choice(new[~np.isnan(new)], lacking.sum())
    # But a flat fee or a placeholder that many of them have is nobody's.
    codes = pd.factorize(np.where(is_plain, np.nan, real))[0]
    return np.where(np.append(others.share(codes), False)[codes], real, numbers)
