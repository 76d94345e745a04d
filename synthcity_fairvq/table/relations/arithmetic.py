"""The search for sums, products and ratios that most rows keep.

A product is a sum of logarithms, so one regression finds them all. It only proposes: the formula with round weights
is then counted against the source.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from synthcity_fairvq.table.relations.expressions import (
    Expression,
    combined,
    constants_in,
    evaluate,
    number,
    operations_in,
    quantity,
    step_of,
)
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.regression import majority_fit, stepwise
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import FEW_VALUES

MOST_COLUMNS, MOST_TERMS = 300, 60
FEWEST_ROWS = 20
"""The people that a formula needs beyond one for each term, not counting those with every term at its usual value."""

LEAST_AGREEMENT = 0.6
"""Cohen's kappa between a formula's two sides."""

SCREENED_ROWS = 1_000
HOPELESS = 0.15
"""A median error, as a share of the spread, that no formula will come of."""

CLOSE = 0.03
"""An error, as a share of the result's spread, that is no more than the rounding of the terms would explain."""


class Term(NamedTuple):
    column: int
    expression: Expression
    values: np.ndarray  # of the sample, or their logarithms


Propose: TypeAlias = Callable[[Source, Sequence[Term], np.ndarray, float], Iterator[Formula]]


def find_arithmetic(source: Source, settled: set[int]) -> list[Formula]:
    """Formulas among the columns, but for the `settled` ones, which others explain already."""
    fields = source.fields
    labelled = [j for j in source.varying if 2 <= len(fields[j].labels) <= FEW_VALUES]
    usable = [j for j in (*source.numbers, *labelled) if j not in settled and quantity(j, fields[j])]
    usable = sorted(usable, key=lambda j: (fields[j].scale is None, np.isnan(source.raw[j]).sum()))[:MOST_COLUMNS]
    found = _sums_and_products(source, usable, usable)
    # A fee of 0 for each refused loan stands for a blank, and is too common to pass for an exception.
    explained = {j for formula in found for j in formula.columns}
    if waived := tuple(j for j in usable if j not in explained and _has_zero_apart(source.sampled_plain[j])):
        found += _sums_and_products(replace(source, zero_is_blank=waived), usable, waived)
    return found


def _has_zero_apart(numbers: np.ndarray) -> bool:
    """Whether many are 0, and the many others begin well above it."""
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) <= FEW_VALUES or values[0] != 0 or np.mean(numbers == 0) < 0.2:
        return False
    return bool(values[1] > 3 * np.median(np.diff(values)))


def _sums_and_products(source: Source, usable: Sequence[int], results: Sequence[int]) -> list[Formula]:
    fields = source.fields
    terms = [_term(source, j, own) for j in sorted(usable) if (own := quantity(j, fields[j]))]
    sums = _search(source, terms, _sums, results)
    copies = {formula.columns[0] for formula in sums if len(formula.columns) == 2 and formula.share == 1}
    plain = [
        t
        for t in terms
        if t.column not in copies and len(fields[t.column].labels) != 2 and fields[t.column].role != "date"
    ]
    return sums + _search(source, [factor for term in plain for factor in _factors(source, term)], _products, results)


def _term(source: Source, j: int, expression: Expression) -> Term:
    return Term(j, expression, evaluate(expression, source.sampled_plain))


def _factors(source: Source, term: Term) -> Iterator[Term]:
    """The logarithm of a column, and if it may be a rate, of what a discount leaves and of what a tax makes."""
    forms, values = [term.expression], np.unique(term.values[~np.isnan(term.values)])
    if len(values) and values[0] >= 0 and values[-1] <= 100 and (values[-1] <= 1 or len(values) <= FEW_VALUES):
        rate = term.expression if values[-1] <= 1 else ("/", term.expression, number(100.0))
        forms += [(sign, number(1.0), rate) for sign in "-+"]
    for form in forms:
        size = np.abs(_term(source, term.column, form).values)
        yield Term(term.column, form, np.log(np.where(size > 0, size, np.nan)))


def _standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns about 0 with a spread of 1, and their scales. No square is taken, as one of 1e200 would not fit."""
    centred = values - np.nanmedian(values, axis=0)
    scales = np.nanmean(np.abs(centred), axis=0)
    scales[scales == 0] = 1
    return centred / scales, scales


def _search(source: Source, terms: Sequence[Term], propose: Propose, results: Sequence[int]) -> list[Formula]:
    terms = [term for term in terms if (~np.isnan(term.values)).sum() > FEWEST_ROWS]
    if len(terms) < 2:
        return []
    values, owners = np.column_stack([term.values for term in terms]), np.array([term.column for term in terms])
    filled = ~np.isnan(values)
    # Terms are chosen without the rows that hold an extreme value, as one typing error would outweigh all others.
    scaled = np.nan_to_num(_standardised(values)[0])
    limits = np.sort(np.abs(scaled), axis=0)[-source.people.min_count if len(scaled) > source.people.min_count else 0]
    scaled = scaled.clip(-3 * limits, 3 * limits)
    whole = np.cov(scaled.T)
    found: dict[frozenset[int], Formula] = {}
    is_open = np.ones(len(terms), dtype=bool)
    for target in np.flatnonzero((np.diff(owners, prepend=-1) != 0) & np.isin(owners, results)):
        rows = filled[:, target]
        covariance = whole if rows.mean() > 0.98 else np.cov(scaled[np.flatnonzero(rows)[:SCREENED_ROWS]].T)
        while is_open[target]:
            allowed = np.flatnonzero(is_open & (owners != owners[target]) & (filled[rows].mean(0) > 0.5))
            most = min(MOST_TERMS, rows.sum() // 4)
            chosen, slopes = stepwise(covariance, target, allowed, rows.sum(), significant=2.5, most=most)
            if 2 * slopes @ covariance[chosen, target] <= covariance[target, target]:
                break
            # Again without the rows that fit worst, whose errors can hide a small term.
            some = scaled[np.flatnonzero(rows)[:SCREENED_ROWS]]
            if (fit := majority_fit(some[:, chosen], some[:, target], HOPELESS)) is None:
                break
            errors = some[:, target] - some[:, chosen] @ fit[0]
            errors = np.abs(errors - np.median(errors))
            usual = some[errors <= np.quantile(errors, 0.9)]
            again = stepwise(np.cov(usual.T), target, allowed, len(usual), significant=4, most=most)[0]
            chosen = np.r_[chosen, np.setdiff1d(again, chosen)]
            formula = best_formula(source, [terms[at] for at in (target, *chosen)], propose)
            if formula is None or frozenset(formula.columns) in found:
                break
            found[frozenset(formula.columns)] = formula
            # A result that says nothing beyond its terms would only lead to the same formula again.
            if formula.share < 1 or (formula.slack and len(formula.columns) > 2):
                break
            is_open &= owners != formula.columns[0]
    return list(found.values())


def _telling(values: np.ndarray) -> np.ndarray:
    """The rows in which all terms have values, and not all their usual ones: any sum holds among zeros."""
    rows = np.flatnonzero(~np.isnan(values).any(1))
    return rows[(values[rows] != np.median(values[rows], axis=0)).any(1)] if len(rows) else rows


def best_formula(source: Source, terms: list[Term], propose: Propose) -> Formula | None:
    """The formula that the first term obeys with some of the others, if there is one."""
    while len(terms) > 1:
        values = np.column_stack([term.values for term in terms])
        if len(rows := _telling(values)) < FEWEST_ROWS + 2 * len(terms):
            terms.pop()
            continue
        scaled, scales = _standardised(values[rows])
        if (fit := majority_fit(scaled[:, 1:], scaled[:, 0], HOPELESS)) is None:
            return None
        slopes, error = fit
        # A term must matter beyond the errors, and in more than a few rows.
        shown = (np.abs(slopes * scaled[:, 1:]) > max(error / 2, 1e-7)).sum(0)
        needed = (shown >= FEWEST_ROWS) & (np.abs(slopes) > error / 2)
        if needed.all():
            break
        terms = [terms[0], *(term for term, is_needed in zip(terms[1:], needed, strict=True) if is_needed)]
    if len(terms) < 2 or len({term.column for term in terms}) < len(terms):
        return None
    people = source.people.of_row[source.sample[rows]]
    if min(len(np.unique(people)), 2 * len(np.unique(values[rows], axis=0))) < FEWEST_ROWS + 2 * len(terms):
        return None
    # Weights by which the terms add up to a constant, and how far each may move before the errors would show it.
    terms = [term._replace(values=term.values[rows]) for term in terms]
    weights = np.r_[1, -slopes] * scales[0] / scales
    leeway = (error * 6 / np.sqrt(len(rows)) + 1e-9) * scales[0]
    return judged(source, propose(source, terms, weights, leeway))


def judged(source: Source, candidates: Iterable[Formula]) -> Formula | None:
    """The best of them, with its share of the source, if it is good enough."""
    merits = ((_merit(source, formula), formula) for formula in candidates)
    merit, formula = max(merits, key=lambda pair: pair[0], default=((0.0,), None))
    return formula.measured(source.raw, source.people) if formula and merit[0] else None


def _merit(source: Source, formula: Formula) -> tuple[float, ...]:
    """Whether a formula is good enough, and then what makes one way to write it better than another."""
    rows = _telling(np.column_stack([source.sampled_plain[j] for j in formula.columns]))
    if len(rows) < FEWEST_ROWS:
        return (0.0,)
    columns = {j: source.sampled_plain[j][rows] for j in formula.columns}
    excess, left = formula.excess(columns), evaluate(formula.left, columns)
    columns[formula.columns[0]] = np.roll(columns[formula.columns[0]], 1)
    hits, chance = np.mean(excess == 0), np.mean(formula.excess(columns) == 0)
    spread = np.median(np.abs(left - np.median(left)))
    is_close = np.mean(np.abs(excess) <= CLOSE * spread) >= 0.8
    constants = constants_in(formula.right)
    # Weights that were fitted, and not found to be whole, can follow any one cluster of rows.
    is_fitted = sum(each % 1 != 0 for each in constants) > 1
    agrees = hits - chance >= LEAST_AGREEMENT * (1 - chance) and not is_fitted
    # A few labels that a number rounds to are its bands, and no arithmetic.
    is_good = agrees and not formula.slack if chance > 0.1 else agrees or is_close
    merit = round(hits - 0.02 * len(constants) - 3 * chance * bool(formula.slack), 2)  # a coarse result is easily hit
    finest = -step_of(source.fields[formula.columns[0]])  # a coarser column keeps its round numbers
    return float(is_good), merit, not formula.slack, finest, -operations_in(formula.right).count("-"), float(spread)


def shortest(value: float, leeway: float) -> float:
    """The number with the fewest digits within `leeway` of `value`."""
    tried = (0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 16)))
    return next((each for each in tried if abs(each - value) <= leeway), value)


def _written(source: Source, result: Term, right: Expression) -> Iterator[Formula]:
    """The equation as it is, and allowing for a result that was rounded."""
    for slack in {0.0, step_of(source.fields[result.column]) / 2}:
        yield Formula.between(result.expression, "==", right, slack)


def spreads_of(terms: Sequence[Term]) -> np.ndarray:
    return _standardised(np.column_stack([term.values for term in terms]))[1]


def scaled_by(expression: Expression, slope: float, leeway: float) -> Expression:
    """`expression` times about `slope`, or divided by its inverse if that is the shorter to write."""
    factor, divisor = shortest(slope, leeway), shortest(1 / slope, leeway / slope**2)
    if divisor > 1 and len(f"{divisor:.15g}".strip("0.")) < len(f"{factor:.15g}".strip("0.")):
        return "/", expression, number(divisor)
    return expression if factor == 1 else ("*", number(factor), expression)


def _sums(source: Source, terms: Sequence[Term], weights: np.ndarray, leeway: float) -> Iterator[Formula]:
    """Each of the widest terms as the result, with whole weights, and with ever more digits."""
    spreads = spreads_of(terms)
    for at, care in product(np.argsort(-np.abs(weights) * spreads)[:4], (0, 1, 8, 64)):
        near, slopes = leeway / abs(weights[at]) / max(care, 1), -weights / weights[at]
        slopes = slopes if care else slopes.round()
        parts = [
            (bool(slopes[k] > 0), scaled_by(terms[k].expression, abs(slopes[k]), near / spreads[k]))
            for k in np.argsort([term.column for term in terms])
            if k != at and abs(slopes[k]) > near / spreads[k]
        ]
        if parts:
            yield from with_constant(source, terms[at], parts, near)


def with_constant(
    source: Source, result: Term, parts: list[tuple[bool, Expression]], leeway: float
) -> Iterator[Formula]:
    """The sum of `parts`, and of whatever they usually fall short of the `result` by."""
    rest = evaluate(("-", result.expression, combined(parts, "+", "-", 0.0)), source.sampled_plain)
    distance = np.abs(rest - np.nanmedian(rest))
    usual = rest[distance <= 4 * np.nanmedian(distance)]
    constant = shortest(float(np.quantile(usual, [0.01, 0.99]).mean()), leeway)
    parts = parts + [(constant > 0, number(abs(constant)))] * bool(constant)
    return _written(source, result, combined(parts, "+", "-", 0.0))


def _products(source: Source, terms: Sequence[Term], weights: np.ndarray, leeway: float) -> Iterator[Formula]:
    for at, result in enumerate(terms):
        powers = -weights / weights[at]
        is_bare = result.expression == quantity(result.column, source.fields[result.column])
        if not is_bare or len(terms) > 6 or np.abs(powers).max() > 3.5 or np.abs(powers - powers.round()).max() > 0.15:
            continue
        parts = [
            (power > 0, term.expression if abs(power) == 1 else ("**", term.expression, number(float(abs(power)))))
            for term, power in sorted(zip(terms, powers.round(), strict=True), key=lambda pair: pair[0].column)
            if term is not result and power
        ]
        ratios = evaluate(("/", result.expression, combined(parts, "*", "/", 1.0)), source.sampled_plain)
        ratios = ratios[~np.isnan(ratios) & (ratios != 0)]
        if parts and len(ratios):
            middle = float(np.median(ratios))
            factor = shortest(middle, abs(middle) * 2 * leeway / abs(weights[at]))
            parts += [(True, number(factor))] * (factor != 1)
            yield from _written(source, result, combined(parts, "*", "/", 1.0))
