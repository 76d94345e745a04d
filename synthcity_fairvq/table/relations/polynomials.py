"""The search for sums of products, such as a total that is a quantity times a price, plus postage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from synthcity_fairvq.table.relations.arithmetic import (
    FEWEST_ROWS,
    Term,
    best_formula,
    scaled_by,
    shortest,
    spreads_of,
    with_constant,
)
from synthcity_fairvq.table.relations.expressions import Expression, combined, evaluate, number, quantity
from synthcity_fairvq.table.relations.formulas import Formula
from synthcity_fairvq.table.relations.source import Source
from synthcity_fairvq.table.rows import FEW_VALUES, Indices

MOST_COLUMNS, SCREENED_ROWS = 80, 300
MOST_TERMS, MOST_FACTORS = 9, 4
LEAST_GAIN = 0.15
"""The share of what is still unexplained that each new term must explain. Most columns stop at once."""
LEADING = 0.9

Product: TypeAlias = tuple[int, ...]
"""The columns that are multiplied."""


def with_polynomials(source: Source, known: Sequence[Formula]) -> list[Formula]:
    """`known`, and a formula for each column that they leave open. It replaces any that holds less often."""
    fields, found = source.fields, list(known)
    usable = [j for j in source.varying if fields[j].role != "date" and len(fields[j].labels) <= FEW_VALUES]
    factors = {j: own for j in usable if (own := quantity(j, fields[j]))}
    columns = sorted(factors, key=lambda j: (fields[j].scale is None, fields[j].has_missing))[:MOST_COLUMNS]
    if len(columns) < 3:
        return found
    values = np.column_stack([evaluate(factors[j], source.sampled_plain) for j in columns])
    for at, j in enumerate(columns):
        is_settled = any(j in f.columns and _sureness(f, source) == 1 for f in found)
        if is_settled or fields[j].scale is None or source.states[j].max() < FEW_VALUES:
            continue
        products = _grown(values[np.flatnonzero(~np.isnan(values[:, at]))[:SCREENED_ROWS]], at)
        if max(map(len, products), default=0) < 2:
            continue
        terms = [Term(k, (), values[:, list(each)].prod(1)) for k, each in enumerate([(at,), *products])]
        named = [tuple(columns[k] for k in each) for each in [(at,), *products]]
        formula = best_formula(source, terms, partial(_sums_of_products, named, factors))
        if formula and formula.share > 0.5:
            rivals = [f for f in found if f.sign == "==" and j in f.columns and set(f.columns) <= set(formula.columns)]
            if all(_sureness(f, source) < formula.share for f in rivals):
                found = [*(f for f in found if f not in rivals), formula]
    return found


def _sureness(formula: Formula, source: Source) -> float:
    """The share of rows in which it settles its columns. A result with few values is easily hit by rounding."""
    is_coarse = formula.slack and source.states[formula.columns[0]].max() < FEW_VALUES
    return formula.share * (formula.sign == "==" and not is_coarse)


def _grown(values: np.ndarray, target: int) -> list[Product]:
    """Forward selection, in which a new term is a column, or an earlier term times one (as in MARS).

    The first may be any pair, or a column that merely resembles their product would lead the search astray.
    """
    if len(values) < 2 * FEWEST_ROWS:
        return []
    usable = np.flatnonzero((np.isnan(values).mean(0) < 0.2) & (np.arange(values.shape[1]) != target))
    if len(usable) < 2:
        return []
    plain = np.nan_to_num(values / np.fmax(np.fmax.reduce(np.abs(values)), 1e-300))
    wanted, products, errors = plain[:, target], list[Product](), np.zeros(len(values))
    design, rows = np.ones((len(values), 1)), np.ones(len(values), dtype=bool)
    while len(products) < MOST_TERMS:
        basis = np.linalg.qr(design[rows])[0]
        left = wanted[rows] - basis @ (basis.T @ wanted[rows])
        best: Product = ()
        most = LEAST_GAIN * (left @ left)
        if not products:
            best, most = _leading_pair(plain, usable, left, most)
        for stem in dict.fromkeys([(), *products, *((k,) for each in products[:1] for k in each)]):
            tried = plain[rows][:, usable] * plain[:, list(stem)].prod(1)[rows, None]
            size = (tried**2).sum(0)
            new = size - ((basis.T @ tried) ** 2).sum(0)
            gains = (left @ tried) ** 2 / np.where((new > 1e-10 * size) & ~np.isin(usable, stem), new, np.inf)
            if len(stem) < MOST_FACTORS and gains.max() > most:
                best, most = (*stem, int(usable[gains.argmax()])), gains.max()
        if not best or left @ left < 1e-20:
            break
        products.append(best)
        design = np.column_stack([design, plain[:, list(best)].prod(1)])
        # The rows that fit worst are left out, as a few exceptions would hide every small term.
        errors = np.abs(wanted - design @ np.linalg.lstsq(design[rows], wanted[rows], rcond=None)[0])
        rows = errors <= np.quantile(errors, 0.85)
    is_near = products and np.median(errors) < 0.01 * np.median(np.abs(wanted - np.median(wanted)))
    return products if is_near else []


def _leading_pair(plain: np.ndarray, usable: Indices, centred: np.ndarray, least: float) -> tuple[Product, float]:
    """The two columns whose product explains nearly all of `centred`, and by how much. Failing that, `least`."""
    own = plain[:, usable]
    size = (own**2).T @ own**2
    spread = size - (own.T @ own) ** 2 / len(own)
    gains = np.triu((own.T * centred @ own) ** 2 / np.where(spread > 1e-10 * size, spread, np.inf), 1)
    pair = tuple(usable[list(np.unravel_index(gains.argmax(), gains.shape))].tolist())
    return (pair, gains.max()) if gains.max() > LEADING * (centred @ centred) else ((), least)


def _sums_of_products(
    products: Sequence[Product],
    factors: Mapping[int, Expression],
    source: Source,
    terms: Sequence[Term],
    weights: np.ndarray,
    leeway: float,
) -> Iterator[Formula]:
    """The first term as the result, with ever more digits. A term's `column` is its place among the `products`."""
    own, spreads = [products[term.column] for term in terms], spreads_of(terms)
    result = Term(own[0][0], factors[own[0][0]], terms[0].values)
    for care in (1 / 8, 1, 8, 64):
        near = leeway / abs(weights[0]) / care
        slopes = [
            shortest(-weight / weights[0], near / spread) for weight, spread in zip(weights, spreads, strict=True)
        ]
        kept = {each: slope for each, slope in zip(own[1:], slopes[1:], strict=True) if slope}
        if max(map(len, kept), default=0) > 1:
            yield from with_constant(source, result, _factored(kept, factors), near)


def _factored(slopes: Mapping[Product, float], factors: Mapping[int, Expression]) -> list[tuple[bool, Expression]]:
    """The terms to add or subtract, with shared columns taken out: one that is mentioned once can be solved for."""
    counts = Counter(j for each in slopes for j in sorted(each))
    if not counts:
        return [(slope > 0, number(abs(slope))) for slope in slopes.values()]
    j = max(sorted(counts), key=counts.__getitem__)
    inner = {tuple(k for k in each if k != j): slope for each, slope in slopes.items() if j in each}
    rest = _factored({each: slope for each, slope in slopes.items() if j not in each}, factors)
    if len(inner) == 1:
        ((others, slope),) = inner.items()
        plain = combined([(True, factors[k]) for k in sorted((j, *others))], "*", "/", 1.0)
        return [(slope > 0, scaled_by(plain, abs(slope), 1e-12 * abs(slope))), *rest]
    parts = sorted(_factored(inner, factors), key=lambda part: part[1][0] != "number")
    return [(True, ("*", factors[j], combined(parts, "+", "-", 0.0))), *rest]
