"""How each of SDV's constraints is met, and which rows it may learn from."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable
from typing import Any

import pandas as pd
from sdv.cag import FixedCombinations, FixedIncrements, Inequality, Range
from sdv.cag.base import BaseConstraint
from sdv.metadata import Metadata


def consumed_by(constraint: Any, metadata: Metadata) -> set[str]:
    """The columns that SDV would replace with others to meet `constraint`."""
    return set(metadata.get_column_names()) - set(constraint.get_updated_metadata(metadata).get_column_names())


def is_met_by_rejection(constraint: Any, metadata: Metadata, named: Collection[Hashable]) -> bool:
    """Whether to model the constraint's columns as they are, and draw again the rows that break it.

    The table layer keeps orderings as rules, and finds increments by itself, in the columns' own precision.
    The `named` columns must reach the generator as they are, for fairness to apply to them.
    """
    if not isinstance(constraint, BaseConstraint):
        return False
    consumed = consumed_by(constraint, metadata)
    return isinstance(constraint, (Inequality, Range, FixedIncrements)) or not consumed.isdisjoint(named)


def as_rule(constraint: Any) -> tuple[list[str], str] | None:
    """The columns of an `Inequality` or a `Range` in order, and what `rules=` would say of them."""
    if not isinstance(constraint, Inequality | Range):
        return None
    places = ("low", "middle", "high") if isinstance(constraint, Range) else ("low", "high")
    names = [getattr(constraint, f"_{place}_column_name") for place in places]
    sign = " <= " if constraint._operator(0, 0) else " < "
    return names, sign.join(f"`{name.replace('`', '``')}`" for name in names)


def may_learn_from(
    constraint: BaseConstraint,
    real: pd.DataFrame,
    suppressed: pd.DataFrame,
    metadata: Metadata,
    people: pd.Series,
    min_count: int,
) -> pd.Series:
    """Which `suppressed` rows still meet the constraint. FixedCombinations keeps a list, so none may be rare."""
    trial = copy.deepcopy(constraint)
    trial.fit(real, metadata)
    fit = trial.is_valid(suppressed)
    if isinstance(constraint, FixedCombinations):
        combinations = [suppressed[name] for name in constraint.column_names]
        fit &= people.groupby(combinations, dropna=False, observed=True).transform("nunique") >= min_count
    return fit
