"""From the evaluated tables to the stacked rows, the rules and the variables that are compared."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.losses.shares import Stack
from synthcity_fairvq.evaluation.losses.variables import (
    Variable,
    of_calendar,
    of_gap,
    of_identifier,
    of_labels,
    of_numbers,
)
from synthcity_fairvq.evaluation.metrics import Rows, Tables
from synthcity_fairvq.table import Formula, Indices, People, Rule, rules_in, unnamed_numbers

MOST_CELLS = 1_500_000
ROWS = 5_000, 50_000
"""Each table is cut to `MOST_CELLS`, within these limits. Noise is then far below any loss that matters."""


@dataclass(frozen=True)
class Compared:
    """The two tables as one.

    Attributes:
        cells: (rows, fields), and `sources` names the source column of each field.
        rules: Those that were declared, and those of the real rows.
        skipped: The columns that were taken for identifiers or free text, without the user saying so.
    """

    stack: Stack
    cells: np.ndarray
    sources: list[Hashable]
    rules: tuple[Rule, ...]
    variables: list[Variable]
    skipped: list[Hashable]

    @classmethod
    def read(cls, tables: Tables, declared: Collection[Hashable], rng: np.random.Generator) -> Compared:
        """`declared` are the columns whose roles the user gave."""
        table, min_count = tables.table, tables.safe.min_count
        most = int(np.clip(MOST_CELLS // len(table.fields), *ROWS))
        real, made = (
            rows[np.sort(rng.permutation(len(rows))[:most])] if len(rows) > most else rows
            for rows in (tables.train, tables.synthetic)
        )
        owners = pd.factorize(real.people)[0]
        people = np.r_[owners, owners.max() + 1 + _people(made, min_count)]
        stack = Stack(len(real), people, (rng.random(people.max() + 1) < 0.5)[people], min_count)
        cells = table.widen(np.vstack([real.values, made.values]))
        sources = [name for name in table.names for _ in table.parts(name)]
        found = rules_in(table, real.frame, real.values, People(owners, min_count), rng)
        told = set(map(_outline, tables.declared))
        rules = tuple(
            rule
            for rule in (*tables.declared, *(rule for rule in found if _outline(rule) not in told))
            if _survives_mixing(rule, sources, tables)
        )
        variables = [*_columns(tables, sources, cells, stack), *_gaps(tables, sources, cells, stack, rules)]
        keys = [*tables.safe.key, *(name for other in tables.safe.others for name in other.key)]
        for name in unnamed_numbers(table, real.frame):
            if name not in (*declared, *keys, *tables.facts) and name in made.frame:
                variables += _doubtful(name, real, made, stack)
        skipped = [field.name for field in table.fields if field.surrogate and field.name not in declared]
        return cls(stack, cells, sources, rules, variables, skipped)


def _outline(rule: Rule) -> tuple[bool, frozenset[int]]:
    """Whether it is an equation, and its columns: enough to tell that a rule which was found was declared too."""
    return getattr(rule, "sign", "") == "==", frozenset(rule.columns)


def _survives_mixing(rule: Rule, sources: list[Hashable], tables: Tables) -> bool:
    """Of the rules about mixed columns, a fit keeps the equation of a total. Any other may quote one person's fact."""
    if isinstance(rule, Formula) and rule.text:  # the user's own words, which a fit enforces after mixing
        return True
    mixed = {sources[j] for j in rule.columns}.intersection(tables.mixed)
    facts = mixed.intersection(tables.facts)
    return not mixed or (isinstance(rule, Formula) and rule.sign == "==" and 0 < len(facts) < len(mixed))


def _people(rows: Rows, min_count: int) -> Indices:
    """A key that has collapsed to a few values tells nobody apart, and must not excuse the other columns."""
    return pd.factorize(rows.people)[0] if rows.n_people >= 2 * min_count else np.arange(len(rows))


def _columns(tables: Tables, sources: list[Hashable], cells: np.ndarray, stack: Stack) -> Iterator[Variable]:
    for j, field in enumerate(tables.table.fields):
        if field.surrogate or np.isnan(field.low) or sources[j] in tables.mixed:
            continue
        if field.scale is None:
            yield of_labels(field, sources[j], cells[:, j], stack)
            continue
        yield of_numbers(field, sources[j], cells[:, j], stack, len(tables.safe.values))
        if field.scale.unit == "date":
            yield from of_calendar(field, sources[j], cells[:, j])


def _gaps(
    tables: Tables, sources: list[Hashable], cells: np.ndarray, stack: Stack, rules: tuple[Rule, ...]
) -> Iterator[Variable]:
    """Those between dates, or times of day, that a rule or a narrow gap joins."""
    fields = tables.table.fields
    units = [getattr(field.scale, "unit", None) for field in fields]
    joined = {pair for rule in rules for pair in combinations(sorted(rule.columns), 2)}
    for a, b in sorted(joined):
        if sources[a] in tables.mixed or sources[b] in tables.mixed:
            continue
        if units[a] == units[b] and units[a] in ("date", "time", "time of day"):
            start, end = (a, b) if np.nansum(np.sign(cells[:, b] - cells[:, a])[stack.is_real]) >= 0 else (b, a)
            pair = (sources[start], sources[end])
            yield of_gap(fields[start], fields[end], pair, cells[:, end] - cells[:, start], stack)


def _doubtful(name: Hashable, real: Rows, made: Rows, stack: Stack) -> Iterator[Variable]:
    """A supposed identifier that could be a measurement. A serial number is none, though it follows the dates."""
    own, other = (pd.to_numeric(rows.frame[name], errors="coerce").to_numpy(dtype=float) for rows in (real, made))
    steps = np.diff(np.unique(own[~np.isnan(own)]))
    if len(steps) and np.median(steps) > 10:
        yield of_identifier(name, np.r_[own, other], stack)
