"""From a source column to its `Field` and its cells, with rare and extreme values suppressed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.disclosure.identifiers import is_named_as_code, is_named_as_id, surrogate_role
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.suppression import redraw, top_code
from synthcity_fairvq.table.disclosure.surrogates import fit_surrogate
from synthcity_fairvq.table.rows import FEW_VALUES, SHORT_LIST, Column, Mask, find_step, float_noise, to_grid
from synthcity_fairvq.table.types import (
    FILLED,
    SURROGATE_ROLES,
    DType,
    Field,
    Profile,
    Scale,
    check_finite,
    find_scale,
    infer_role,
    is_blank,
    split_role,
)


@dataclass(frozen=True)
class FittedColumn:
    """A column during fit.

    Attributes:
        raw: The source's own cells, in which rules are sought. Rare labels are numbered after the kept ones.
        cells: The same, with other values where `suppressed` is set.
    """

    field: Field
    raw: np.ndarray
    cells: np.ndarray
    suppressed: Mask


def fit_column(
    series: pd.Series, profile: Profile, people: People, declared: str | None, rng: np.random.Generator, *, keep: bool
) -> FittedColumn:
    dtype, (role, layout) = DType.of(series), split_role(declared)
    if dtype.base == "object" and dtype.categories is None and (profile.codes < 0).any():
        dtype = replace(dtype, missing=series.iloc[int(profile.codes.argmin())])
    if profile.values.empty:
        return _labels(series, profile, people, dtype, rng)

    is_labelled = role in ("category", *SURROGATE_ROLES) or (role is None and _is_declared_category(series, profile))
    scale = None if is_labelled else find_scale(profile, role, layout)
    if scale is not None:
        check_finite(profile.name, profile.on(scale))
    chosen = role or (None if keep else surrogate_role(profile, scale)) or infer_role(profile, scale)[0]
    if chosen in SURROGATE_ROLES:
        unique = role is not None or (profile.distinct_share > 0.95 and not is_named_as_code(profile))
        surrogate = fit_surrogate(
            profile, people, rng, is_text=chosen == "text", unique=unique or is_named_as_id(profile)
        )
        missing = is_blank(profile.values)
        cells, dtype = (
            np.where(np.append(missing, True)[profile.codes], np.nan, 0.0),
            _spell_missing(dtype, profile, missing),
        )
        return _fitted(Column(profile.name, (FILLED,)), chosen, dtype, cells, cells, surrogate=surrogate)
    if chosen == "category":
        return _labels(series, profile, people, dtype, rng)
    if scale is None:
        raise ValueError(
            f"Column {profile.name!r} has the role {declared!r}, but its values do not read as {role}s in one "
            f"spelling. Convert it with pd.to_{'datetime' if role == 'date' else 'numeric'}, or give it another role."
        )
    return _numbers(profile, people, chosen, scale, dtype, rng)


def _is_declared_category(series: pd.Series, profile: Profile) -> bool:
    return isinstance(series.dtype, pd.CategoricalDtype) and not profile.is_mostly_rare


def _spell_missing(dtype: DType, profile: Profile, missing_tokens: Mask) -> DType:
    """`dtype`, with missing values written in the way that is commonest in the source."""
    rows = profile.rows * missing_tokens
    return (
        replace(dtype, missing=profile.values.iloc[rows.argmax()]) if rows.max() > (profile.codes < 0).sum() else dtype
    )


def _fitted(
    column: Column,
    role: Role,
    dtype: DType,
    raw: np.ndarray,
    cells: np.ndarray,
    suppressed: Mask | None = None,
    **details: Any,
) -> FittedColumn:
    suppressed = np.zeros(len(cells), dtype=bool) if suppressed is None else suppressed
    low, high = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
    missing, count = bool(np.isnan(cells).any()), int(suppressed.sum())
    return FittedColumn(
        Field(column, role, dtype, missing, low, high, suppressed_cells=count, **details), raw, cells, suppressed
    )


def _labels(
    series: pd.Series, profile: Profile, people: People, dtype: DType, rng: np.random.Generator
) -> FittedColumn:
    values, common = profile.values.tolist(), profile.common
    kept, rare = np.flatnonzero(common).tolist(), np.flatnonzero(~common).tolist()
    if rare and not kept and (profile.codes >= 0).all():
        raise ValueError(
            f"No label of column {profile.name!r} is held by {people.min_count} people (min_count), so it "
            "cannot be modelled as a category. Merge its labels into fewer, or lower min_count."
        )
    if dtype.ordered:
        kept.sort(key=lambda at: series.cat.categories.get_loc(values[at]))
    else:
        with suppress(TypeError):
            kept = sorted(kept, key=values.__getitem__)
    labels = tuple(values[at] for at in kept)
    if dtype.categories is not None:
        # A few unused levels belong to the type. Many are left over from a larger table, and may name people.
        declared, used, shown = series.cat.categories.tolist(), set(values), set(labels)
        spare = len(declared) - len(values) <= FEW_VALUES
        dtype = replace(dtype, categories=tuple(c for c in declared if c in shown or (spare and c not in used)))
    raw = np.append(np.argsort(kept + rare), np.nan)[profile.codes]
    suppressed = raw >= len(labels)
    cells = redraw(raw, suppressed, rng) if kept else np.full(len(raw), np.nan)
    return _fitted(Column(profile.name, labels), "category", dtype, raw, cells, suppressed, suppressed_labels=len(rare))


def _numbers(
    profile: Profile, people: People, role: Role, scale: Scale, dtype: DType, rng: np.random.Generator
) -> FittedColumn:
    parsed, noise = profile.on(scale), float_noise(profile.values.dtype)
    unread = np.isnan(parsed)
    missing_tokens = profile.missing_tokens(unread)
    dtype = _spell_missing(dtype, profile, missing_tokens)
    raw = np.append(to_grid(parsed, find_step(parsed, noise)), np.nan)[profile.codes]
    cells = top_code(raw, people)
    suppressed = (cells != raw) & ~np.isnan(raw)
    stray = np.append(unread & ~missing_tokens, False)[profile.codes]
    if stray.any() and not np.isnan(cells).all():
        cells = redraw(cells, stray, rng)
        raw, suppressed = np.where(stray, cells, raw), suppressed | stray
    lost = len(np.setdiff1d(raw[suppressed], cells)) if len(parsed) <= SHORT_LIST else 0
    step = find_step(cells, noise)
    column = Column(profile.name, step=step)
    return _fitted(column, role, dtype, raw, to_grid(cells, step), suppressed, scale=scale, suppressed_labels=lost)
