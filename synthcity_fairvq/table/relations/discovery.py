"""Find a table's rules, and decide which columns can be left out of the model and derived from another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from synthcity_fairvq.table.disclosure import FittedColumn, People
from synthcity_fairvq.table.relations.arithmetic import find_arithmetic
from synthcity_fairvq.table.relations.clusters import gather
from synthcity_fairvq.table.relations.dates import find_ages, find_gaps, find_month_lengths, find_parts, is_gap
from synthcity_fairvq.table.relations.dependencies import (
    find_dependencies,
    find_structural_missingness,
    make_dependency,
)
from synthcity_fairvq.table.relations.distances import find_distances
from synthcity_fairvq.table.relations.flags import find_one_hots
from synthcity_fairvq.table.relations.formulas import Formula, with_results
from synthcity_fairvq.table.relations.links import Link
from synthcity_fairvq.table.relations.orders import find_orders
from synthcity_fairvq.table.relations.places import find_places
from synthcity_fairvq.table.relations.polynomials import with_polynomials
from synthcity_fairvq.table.relations.rates import find_rates
from synthcity_fairvq.table.relations.rules import Rules
from synthcity_fairvq.table.relations.source import Source


def find_rules(
    fitted: Sequence[FittedColumn],
    cells: np.ndarray,
    declared: Sequence[Formula],
    keep: tuple[int, ...],
    people: People,
    rng: np.random.Generator,
) -> Rules:
    """The rules of the source, whose `cells` are given with rare and extreme values suppressed."""
    source = Source.of(fitted, people, rng)
    # A date's month would pass for a dependency on runs of days, whose ends would not be the calendar's.
    of_dates = {formula.columns[0]: formula for formula in (*find_ages(source), *find_parts(source))}
    pairs = find_dependencies(source)
    of_dates = {j: formula for j, formula in of_dates.items() if formula.share == 1 or all(c != j for _, c in pairs)}
    pairs = {(p, c) for p, c in pairs if c not in of_dates or p not in of_dates[c].columns}
    # A relation between columns that one column decides needs no rule of its own.
    families: dict[int, set[int]] = defaultdict(set)
    for parent, child in pairs:
        families[parent] |= {parent, child}
    equated = {frozenset(formula.columns) for formula in declared if formula.sign == "=="}
    ordered = {formula.columns for formula in declared if formula.is_order}

    def is_news(rule: Formula) -> bool:
        is_declared = frozenset(rule.columns) in equated if rule.sign == "==" else rule.columns in ordered
        return not is_declared and not any(family.issuperset(rule.columns) for family in families.values())

    one_hots = find_one_hots(source)
    settled = {*of_dates, *(formula.columns[0] for formula in one_hots)}
    found = [*of_dates.values(), *one_hots, *find_arithmetic(source, settled), *find_month_lengths(source)]
    found += find_rates(source, [*found, *declared])
    found = with_polynomials(source, found)
    found = [formula for formula in found if is_news(formula) and not is_gap(formula, source)]
    found += find_gaps(source, [*found, *(formula for formula in declared if formula.sign == "==")])
    found += filter(is_news, find_distances(source, [*found, *declared]))
    found += filter(is_news, find_places(source))
    exact_orders, near_orders = find_orders(source)
    orders = tuple(order for order in exact_orders if is_news(order.formula))
    found = with_results([*declared, *found, *filter(is_news, near_orders)], source.fields)
    formulas, near = tuple(f for f in found if f.share == 1), tuple(f for f in found if f.share < 1)

    pinned = {*keep, *(j for rule in found for j in rule.columns), *(j for rule in orders for j in rule.columns)}
    derived, dependencies = _arrange(source, pairs, pinned, keep)
    modelled = [j for j in source.varying if j not in derived]
    links = (
        *dependencies,
        *find_structural_missingness(source, modelled, [link.columns for link in dependencies], rng),
    )
    links = tuple(link for link in links if not _cuts_a_date(link, of_dates))

    determinants = {}
    for j in keep:
        terms = {term for rule in formulas if j in rule.columns and rule.sign == "==" for term in rule.columns}
        determinants[j] = tuple(sorted({parent for parent, child in pairs if child == j} | (terms - {j})))
    return Rules(tuple(derived.values()), gather(links, cells, people), formulas, orders, near, keep, determinants)


def _cuts_a_date(link: Link, of_dates: dict[int, Formula]) -> bool:
    """Whether it ties a part of a date to runs of that date's days, and not just to its missing values."""
    return any(
        part.column in of_dates and date.column in of_dates[part.column].columns and len(set(date.groups[:-1])) > 1
        for part, date in ((link.leader, link.follower), (link.follower, link.leader))
    )


def _arrange(
    source: Source, pairs: set[tuple[int, int]], pinned: set[int], keep: tuple[int, ...]
) -> tuple[dict[int, Link], list[Link]]:
    """The functional dependencies that derive a column, by that column, and those that tie two modelled ones."""

    def rank(j: int) -> tuple[int, ...]:
        field = source.columns[j].field
        return -int(source.states[j].max()), j not in pinned, field.surrogate is not None, field.scale is not None, j

    ranks = {j: rank(j) for j in source.varying}
    parents_of = defaultdict(list)
    for parent, child in sorted(pairs):
        if ranks[parent] < ranks[child]:
            parents_of[child].append(parent)
    derived: dict[int, Link] = {}
    dependencies: list[Link] = []
    for child in sorted(parents_of, key=ranks.__getitem__):
        parents = [parent for parent in parents_of[child] if parent not in derived]
        tied = {link.leader.column for link in dependencies if link.follower.column in parents}
        found = [make_dependency(source, parent, child, keep=child in keep) for parent in parents if parent not in tied]
        links = [link for link in found if link and not _only_flags_missing(source, link)]
        if len(links) == len(found) == 1 and child not in pinned and links[0].leader.free < 0:
            derived[child] = links[0]
        else:
            dependencies += links
    return derived, dependencies


def _only_flags_missing(source: Source, link: Link) -> bool:
    """Whether the follower just flags a number's missing values. That is structural missingness, and is modelled."""
    return source.columns[link.leader.column].field.scale is not None and len(set(link.leader.groups[:-1])) == 1
