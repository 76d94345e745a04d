"""What a fit tells the user about the table: names and counts, never a withheld value."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd

from synthcity_fairvq.notices import notify
from synthcity_fairvq.table.checks import listing
from synthcity_fairvq.table.dates import DateText
from synthcity_fairvq.table.fields import Field
from synthcity_fairvq.table.modes import MOST_CODES
from synthcity_fairvq.table.rules import Rules
from synthcity_fairvq.table.scales import NumberText


def _treatment(field: Field, parent: Field | None) -> str:
    if field.surrogate is not None:
        return "surrogates"
    if parent is not None:
        return f"derived from {parent.name!r}"
    if field.withheld_cells and pd.isna(field.low):
        return "left blank"
    if len(field.labels) > MOST_CODES:
        return "modelled, with the rarer labels in groups"
    return "modelled, and written back as text" if _is_text(field) else "modelled"


def _is_text(field: Field) -> bool:
    return isinstance(field.scale, NumberText) or (isinstance(field.scale, DateText) and field.scale.form == "text")


def tabulate(fields: Sequence[Field], rules: Rules) -> pd.DataFrame:
    parents = {child: fields[parent] for child, parent in rules.parents.items()}
    return pd.DataFrame(
        [
            (f.name, f.role, _treatment(f, parents.get(j)), f.withheld_labels, f.withheld_cells)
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
        "Too few people have a value in {} for any to be shown, so the output is blank there.": [
            f.name for f in fields if f.withheld_cells and pd.isna(f.low)
        ],
        f"With over {MOST_CODES} labels in {{}}, the rarer ones are modelled in groups.": [
            f.name for f in fields if len(f.labels) > MOST_CODES
        ],
    }
    for remark, names in remarks.items():
        if names:
            notify(remark.format(listing(names)))
    labels = sum(f.withheld_labels for f in fields if f.scale is None)
    numbers = sum(f.withheld_cells for f in fields if f.scale is not None)
    if labels or numbers:
        notify(
            f"Withheld under min_count={min_count}: rare labels {labels:,}, "
            f"extreme or rare numbers {numbers:,}. See table.roles."
        )
    if count := len(rules.derived) + len(rules.enforced):
        notify(f"Exact rules found, which every row will keep: {count:,}. See table.rules, or pass rules=False.")
