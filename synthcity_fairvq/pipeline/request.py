"""What users ask of a fitted model, checked before any row is drawn."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check, check_names, notify
from synthcity_fairvq.options import Sampling, is_fair
from synthcity_fairvq.pipeline.conditions import Condition, read_conditions
from synthcity_fairvq.pipeline.fitted import Pipeline
from synthcity_fairvq.table import Table

Given: TypeAlias = Mapping[Any, Any] | pd.DataFrame
Where: TypeAlias = Iterable[tuple[Hashable, str, Any]]

MOST_DRAWS = 1_000


def check_draws(draws: Any) -> None:
    check("draws", draws, Annotated[int, Range(1, MOST_DRAWS)])


def read_request(
    pipeline: Pipeline, n: int | None, given: Given | None, where: Where
) -> tuple[int, pd.DataFrame | None, list[Condition]]:
    """How many rows are wanted, the cells that they are given, and the conditions that are left to meet."""
    conditions = read_conditions(where)
    cells: pd.DataFrame | None = None
    if isinstance(given, pd.DataFrame):
        cells, n = given.copy(), len(given) if n is None else n
        if len(given) not in (1, n):
            raise ValueError(f"given has {len(given)} rows, but {n} rows were asked for.")
    elif given is not None and not isinstance(given, Mapping):
        raise TypeError(f"given must map columns to values, or be a DataFrame, not {type(given).__name__}.")
    elif given:
        cells = pd.DataFrame([dict(given)])
    for condition in conditions:
        _check_condition(pipeline.table, condition)
        if condition.operator == "==" and (cells is None or condition.column not in cells):
            cells = pd.DataFrame(index=[0]) if cells is None else cells
            cells[condition.column] = condition.value
            conditions = [other for other in conditions if other is not condition]
    return pipeline.n_rows if n is None else n, cells, conditions


def overridden(pipeline: Pipeline, sampling: Sampling, asked_of: set[Hashable]) -> Sampling:
    """`sampling`, less what gives way to given cells and conditions on the columns `asked_of`. Users are told."""
    outcome = pipeline.named["outcome"]
    if is_fair(sampling) and asked_of & {outcome, *pipeline.table.dependants(outcome)}:
        notify(f"What is asked of {outcome!r} overrides the fairness step, so these rows need not be fair.")
    if sampling["group_shares"] != "real" and asked_of & set(pipeline.named["protected"]):
        notify("What is asked of the protected columns overrides group_shares.")
        return {**sampling, "group_shares": "real"}
    return sampling


def _check_condition(table: Table, condition: Condition) -> None:
    """Fail at once on an unknown column, label or number, which would rule out every row, or silently none."""
    check_names([condition.column], table.names, "where")
    if table.field(condition.column).surrogate and not condition.suits_surrogates:
        raise ValueError(
            f"The condition {condition} cannot be met: {condition.column!r} gets fresh surrogates, of which only "
            "the missing values are modelled. Set its cells with given=, or change its role with roles= at fit."
        )
    name, listed = condition.column, condition.listed
    if condition.operator in ("!=", "not in"):
        # To rule out a missing value, or a number that does not occur, is harmless.
        listed = [] if table.is_quantity(name) else [value for value in listed if not pd.isna(value)]
    if listed:
        table.known(pd.DataFrame({name: listed}), np.random.default_rng(), missing_fixed=True)
    if condition.operator == "==" and table.is_quantity(name):
        for field, cell in zip(table.parts(name), table.cells(name, pd.Series(listed))[0], strict=True):
            if cell < field.low or cell > field.high:
                raise ValueError(
                    f"The condition {condition} cannot be met: {field.name!r} runs from {field.show(field.low)} to "
                    f"{field.show(field.high)}. To set a value outside that range, use given=."
                )
