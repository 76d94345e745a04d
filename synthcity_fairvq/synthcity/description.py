"""What Synthcity keeps about a table: its schema and its loader's details. Synthcity's own hold the real rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from synthcity.plugins.core.dataloader import DataLoader
from synthcity.plugins.core.distribution import (
    CategoricalDistribution,
    DatetimeDistribution,
    Distribution,
    FloatDistribution,
    IntegerDistribution,
    PassThroughDistribution,
)
from synthcity.plugins.core.schema import Schema

if TYPE_CHECKING:
    from synthcity_fairvq.private import Ledger
    from synthcity_fairvq.table import Domain

RANGES = {"i": IntegerDistribution, "u": IntegerDistribution, "f": FloatDistribution, "M": DatetimeDistribution}


def _distribution(name: str, domain: Domain) -> Distribution:
    """The kind that Synthcity would infer from the column's type, as it compares only like with like."""
    if values := domain.labels or domain.bounds:
        if (kind := domain.dtype.kind) in RANGES:
            return RANGES[kind](name=name, low=min(values), high=max(values))
        if domain.labels:
            # As `data`, since `choices` must sort and labels of mixed types do not.
            labels = getattr(domain.dtype, "categories", domain.labels)
            return CategoricalDistribution(name=name, data=pd.Series(labels, dtype=object))
    return PassThroughDistribution(name=name, data=pd.Series(dtype=domain.dtype))


def schema_of(domains: Mapping[str, Domain]) -> Schema:
    """Columns that a schema cannot bound (surrogates, durations, numbers written as text) are exempt from it."""
    domain = {name: _distribution(name, each) for name, each in domains.items()}
    exempt = [name for name, each in domain.items() if isinstance(each, PassThroughDistribution)]
    return Schema(domain=domain, protected_cols=exempt)


def includes(schema: Schema, frame: pd.DataFrame) -> bool:
    """Synthcity's check, on the columns and in the types from which it can infer a schema."""
    frame = frame.rename(columns=str).drop(columns=schema.protected_cols, errors="ignore").dropna(axis=1, how="all")
    texts = {name: object for name, dtype in frame.dtypes.items() if dtype.kind in "OU"}
    return bool(schema.includes(Schema(data=frame.astype(texts))))


def _default_horizons(shortest: float, longest: float) -> list[float]:
    return list(np.linspace(shortest, longest, num=5)[1:-1].tolist())


def info_of(loader: DataLoader, domains: Mapping[str, Domain], privacy: Ledger | None) -> dict[str, Any]:
    """The loader's details. Default time horizons are laid out again: the two extreme times follow from them.

    With `privacy` all horizons are, since to tell the default ones from a user's would take the real times.
    """
    info: dict[str, Any] = dict(loader.info()) | ({"len": privacy.n_rows} if privacy else {})
    if time := info.get("time_to_event_column"):
        kept = domains[time].labels or domains[time].bounds
        if privacy or (kept and info["time_horizons"] == _default_horizons(loader[time].min(), loader[time].max())):
            info["time_horizons"] = _default_horizons(min(kept), max(kept)) if kept else []
    return info
