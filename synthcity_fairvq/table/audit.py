"""What an audit of another generator's rows asks of a `Table` that was fitted without a search for rules."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure import FittedColumn, People, hints_at, names_a_key
from synthcity_fairvq.table.relations import Rule, find_rules
from synthcity_fairvq.table.rows import Values
from synthcity_fairvq.table.table import Table
from synthcity_fairvq.table.types import Field, Profile


def rules_in(
    table: Table, frame: pd.DataFrame, values: Values, people: People, rng: np.random.Generator
) -> tuple[Rule, ...]:
    """The rules, near-rules and gaps that a fit would find in `frame`, which `table` reads as `values`."""
    cells = table.widen(values)
    fitted = [_fitted(field, cells[:, j], frame) for j, field in enumerate(table.fields)]
    rules = find_rules(fitted, np.array([each.cells for each in fitted]).T, [], (), people, rng)
    return (*rules.derived, *rules.enforced, *rules.near)


def _fitted(field: Field, raw: np.ndarray, frame: pd.DataFrame) -> FittedColumn:
    cells = raw.clip(field.low, field.high)
    suppressed = (cells != raw) & ~np.isnan(raw)
    if field.scale is None and field.suppressed_labels and field.name in frame:
        # Rare labels are told apart again, or a pool of small towns would hide that each town has one state.
        rare = field.read(frame[field.name])[1]
        raw = np.where(rare, len(field.labels) + pd.factorize(frame[field.name].astype(str))[0], raw)
    return FittedColumn(field, raw, cells, suppressed)


def unnamed_numbers(table: Table, frame: pd.DataFrame) -> list[Hashable]:
    """Columns of numbers that were taken for identifiers by their digits alone, and so may be measurements."""
    found = []
    for field in table.fields:
        if field.role != "identifier":
            continue
        profile = Profile.of(field.name, frame[field.name], People(np.arange(len(frame))).share)
        is_named = names_a_key(profile) or hints_at(profile, "long number")
        if not is_named and pd.to_numeric(profile.values, errors="coerce").notna().mean() > 0.9:
            found.append(field.name)
    return found
