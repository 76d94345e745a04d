"""What a fit tells the user about the table: names and counts, never a suppressed value."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.table.disclosure import POOLED, FittedColumn, People
from synthcity_fairvq.table.relations import Rules
from synthcity_fairvq.table.rows import MOST_CODES
from synthcity_fairvq.table.types import DateText, Field, Magnitudes, MixedRadix, NumberText

NOTABLE_LOSS = 0.05


def _treatment(field: Field, parent: Field | None) -> str:
    if field.surrogate is not None:
        return "surrogates"
    if parent is not None:
        return f"derived from {parent.name!r}"
    if field.suppressed_cells and pd.isna(field.low):
        return "left empty"
    if field.pool is not None:
        return f"modelled, with rare labels as {'missing' if np.isnan(field.pool) else field.labels[-1]}"
    if len(field.labels) > MOST_CODES:
        return "modelled, with the rarer labels in groups"
    return "modelled, and written back as text" if _is_text(field) else "modelled"


def _is_text(field: Field) -> bool:
    if isinstance(field.scale, DateText):
        return field.scale.form == "text"
    return isinstance(field.scale, NumberText | MixedRadix | Magnitudes)


def tabulate(fields: Sequence[Field], rules: Rules) -> pd.DataFrame:
    parents = {child: fields[parent] for child, parent in rules.parents.items()}
    return pd.DataFrame(
        [
            (f.name, f.role, _treatment(f, parents.get(j)), f.suppressed_labels, f.suppressed_cells, f.reason)
            for j, f in enumerate(fields)
        ],
        columns=["column", "role", "treatment", "withheld_labels", "withheld_cells", "reason"],
    )


def people_line(people: People) -> str:
    verb = "are taken to be" if people.basis == "inferred" else "may be one person, and to be safe are treated as"
    return (
        f"Rows that share {listing(people.key)} {verb} one person: {len(people.of_row):,} rows are {people.count:,} "
        "people. Name another ID with entity=, or pass entity=False if each row is a different person."
    )


def _lost_total(column: FittedColumn) -> str:
    """Roughly how far top-coding moved a column's total, if it did. An exact share would give a person's value away."""
    if column.field.role != "number" or not (real := np.nansum(column.raw)) or np.isnan(column.field.low):
        return ""
    lost = 1 - np.nansum(column.cells) / real
    if abs(lost) < NOTABLE_LOSS or np.nansum(np.abs(column.raw)) > 2 * abs(real):
        return ""
    size = "over half" if abs(lost) > 0.5 else f"about {max(0.1, round(abs(lost), 1)):.0%}"
    return f"{column.field.name!r} ({size} {'lower' if lost > 0 else 'higher'})"


def announce(columns: Sequence[FittedColumn], n_rules: int, people: People) -> None:
    fields = [column.field for column in columns]
    if people.basis and people.count < len(people.of_row):
        notify(people_line(people))
    for other in people.others:
        notify(
            f"{listing(other.key)} names {other.count:,} other people. To protect them, their values of "
            f"{listing(other.facts)} are blurred or swapped with those of similar people. If {listing(other.key)} "
            "does not name people, give it the role 'category'."
        )
    remarks = {
        "Fresh surrogates replace {}. Change a column's role with roles=.": [f.name for f in fields if f.surrogate],
        "Text is modelled as numbers or dates in {}.": [f.name for f in fields if _is_text(f)],
        "No date in {} shows whether day or month comes first. Declare it with a role such as 'date:%d/%m/%Y'.": [
            f.name for f in fields if isinstance(f.scale, DateText) and f.scale.is_guess
        ],
        "Too few people share a value in {} for any to be shown, so the output is empty there.": [
            f.name for f in fields if f.suppressed_cells and pd.isna(f.low)
        ],
        f"Rare labels come out as {POOLED} in {{}}.": [f.name for f in fields if f.pool is not None and f.pool >= 0],
        "Rare labels come out as missing values in {}.": [
            f.name for f in fields if f.pool is not None and np.isnan(f.pool) and pd.notna(f.low)
        ],
        "A few rows with rare labels were given other labels of {}.": [
            f.name for f in fields if f.scale is None and f.suppressed_cells and f.pool is None
        ],
        f"With over {MOST_CODES} labels in {{}}, the rarer ones are modelled in groups.": [
            f.name for f in fields if len(f.labels) > MOST_CODES
        ],
    }
    for remark, names in remarks.items():
        if names:
            notify(remark.format(listing(names)))
    shares = {f.name: f.suppressed_cells / len(people.of_row) for f in fields if f.pool is not None and pd.notna(f.low)}
    if lost := [f"{name!r} ({share:.0%})" for name, share in shares.items() if share > 0.5]:
        notify(f"Most of {', '.join(lost)} is lost, as few people share each label. Coarser labels would be kept.")
    labels = sum(f.suppressed_labels for f in fields if f.scale is None)
    numbers = sum(f.suppressed_cells for f in fields if f.scale is not None)
    if labels or numbers:
        notify(
            f"Suppressed under min_count={people.min_count}: rare labels {labels:,}, "
            f"extreme or rare numbers {numbers:,}. See table.roles."
        )
    if moved := list(filter(None, map(_lost_total, columns))):
        notify(f"Hiding a few people's extreme values changes the total of {', '.join(moved)}.")
    if n_rules:
        notify(f"Rules between columns that the rows will keep: {n_rules:,}. See table.rules, or pass rules=False.")
