"""What a fit tells the user about the table: names and counts, never a suppressed value."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.table.relations import Rules
from synthcity_fairvq.table.rows import MOST_CODES
from synthcity_fairvq.table.types import DateText, Field, NumberText


def _treatment(field: Field, parent: Field | None) -> str:
    if field.surrogate is not None:
        return "surrogates"
    if parent is not None:
        return f"derived from {parent.name!r}"
    if field.suppressed_cells and pd.isna(field.low):
        return "left empty"
    if len(field.labels) > MOST_CODES:
        return "modelled, with the rarer labels in groups"
    return "modelled, and written back as text" if _is_text(field) else "modelled"


def _is_text(field: Field) -> bool:
    return isinstance(field.scale, NumberText) or (isinstance(field.scale, DateText) and field.scale.form == "text")


def tabulate(fields: Sequence[Field], rules: Rules) -> pd.DataFrame:
    parents = {child: fields[parent] for child, parent in rules.parents.items()}
    return pd.DataFrame(
        [
            (f.name, f.role, _treatment(f, parents.get(j)), f.suppressed_labels, f.suppressed_cells)
            for j, f in enumerate(fields)
        ],
        columns=["column", "role", "treatment", "withheld_labels", "withheld_cells"],
    )


def announce(fields: Sequence[Field], rules: Rules, min_count: int, repeating: Sequence[Hashable]) -> None:
    remarks = {
        "Fresh surrogates replace {}. Change a column's role with roles=.": [f.name for f in fields if f.surrogate],
        "Identifiers repeat in {}. If people have several rows, name their ID with entity=.": repeating,
        "Text is modelled as numbers or dates in {}.": [f.name for f in fields if _is_text(f)],
        "No date in {} shows whether day or month comes first, so days past the 12th are not generated.": [
            f.name for f in fields if isinstance(f.scale, DateText) and f.scale.period == "12"
        ],
        "Too few people have a value in {} for any to be shown, so the output is empty there.": [
            f.name for f in fields if f.suppressed_cells and pd.isna(f.low)
        ],
        f"With over {MOST_CODES} labels in {{}}, the rarer ones are modelled in groups.": [
            f.name for f in fields if len(f.labels) > MOST_CODES
        ],
    }
    for remark, names in remarks.items():
        if names:
            notify(remark.format(listing(names)))
    labels = sum(f.suppressed_labels for f in fields if f.scale is None)
    numbers = sum(f.suppressed_cells for f in fields if f.scale is not None)
    if labels or numbers:
        notify(
            f"Suppressed under min_count={min_count}: rare labels {labels:,}, "
            f"extreme or rare numbers {numbers:,}. See table.roles."
        )
    if count := len(rules.derived) + len(rules.enforced):
        notify(f"Exact rules found, which every row will keep: {count:,}. See table.rules, or pass rules=False.")
