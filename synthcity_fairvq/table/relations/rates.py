"""The search for rates that a label sets: a tax that is the net amount times the rate of each country."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from synthcity_fairvq.table.relations.arithmetic import MOST_COLUMNS, judged, shortest
from synthcity_fairvq.table.relations.expressions import number
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import FEW_VALUES, MOST_CODES

SCREENED_ROWS, MOST_PAIRS = 400, 100
SAME = 2e-3
"""Ratios that differ by less than this share may be one rate, rounded in different ways."""


def find_rates(source: Source, known: Sequence[Formula]) -> list[Formula]:
    """At most one formula for each column, where no `known` equation has the two numbers."""
    settled = [set(formula.columns) for formula in known if formula.sign == "==" and formula.share > 0.9]
    labelled = [j for j in source.varying if 2 <= len(source.fields[j].labels) <= MOST_CODES][:MOST_COLUMNS]
    found: dict[int, Formula] = {}
    pairs = (pair for pair in _few_ratios(source) if not any(columns.issuperset(pair) for columns in settled))
    for result, base in islice(pairs, MOST_PAIRS if labelled else 0):
        candidates = (formula for label in labelled for formula in _by_label(source, result, base, label))
        if result not in found and base not in found and (best := judged(source, candidates)):
            found[result] = best
    return list(found.values())


def _few_ratios(source: Source) -> Iterator[tuple[int, int]]:
    """The (result, base) pairs whose ratio has far fewer values than the result, the finer results first."""
    plain = [j for j in source.numbers if source.fields[j].role == "number"][:MOST_COLUMNS]
    bases = np.array([source.sampled_plain[j][:SCREENED_ROWS] for j in plain])
    for result in sorted(plain, key=lambda j: source.fields[j].column.step):
        own = source.sampled_plain[result][:SCREENED_ROWS]
        if (n_values := len(np.unique(own))) > FEW_VALUES:
            with np.errstate(all="ignore"):
                ratios = np.sort(np.where(bases == 0, np.nan, own / bases), axis=1)
                n_ratios = (np.diff(ratios, axis=1) > SAME * np.abs(ratios[:, 1:])).sum(1)
            yield from ((result, plain[at]) for at in np.flatnonzero((n_ratios > 0) & (3 * n_ratios < n_values)))


def _by_label(source: Source, result: int, base: int, label: int) -> Iterator[Formula]:
    own, by, labels = (source.sampled_plain[j] for j in (result, base, label))
    rows = np.flatnonzero((by != 0) & ~np.isnan(own + by) & (labels < len(source.fields[label].labels)))
    ratios = pd.Series(own[rows] / by[rows])
    rates = ratios.groupby(labels[rows]).median()
    if np.isclose(ratios, rates[labels[rows]], rtol=SAME).sum() <= len(rows) / 2:
        return
    rates = rates[
        pd.Series(source.people.of_row[source.sample[rows]]).groupby(labels[rows]).nunique() >= source.people.min_count
    ]
    for leeway in (SAME / 10, SAME / 1000):
        values = tuple(shortest(float(rate), abs(rate) * leeway) for rate in rates)
        if len(set(values)) > 1:
            right = "*", ("column", base), ("rate", ("column", label), number(tuple(rates.index)), number(values))
            yield Formula.between(("column", result), "==", right, source.fields[result].column.step / 2)
