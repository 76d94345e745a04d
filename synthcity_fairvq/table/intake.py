"""From a source column to its `Field` and its cells, with rare and extreme values withheld."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.table.checks import check_finite
from synthcity_fairvq.table.dtypes import DType, is_blank
from synthcity_fairvq.table.fields import FILLED, Field, float_noise
from synthcity_fairvq.table.modes import FEW_VALUES
from synthcity_fairvq.table.quantiles import to_grid
from synthcity_fairvq.table.roles import SURROGATE_ROLES, Profile, Role, find_scale, infer_role
from synthcity_fairvq.table.scales import Scale, find_step
from synthcity_fairvq.table.surrogates import fit_surrogate
from synthcity_fairvq.table.values import SHORT_LIST, Column, Mask
from synthcity_fairvq.table.withholding import redraw, withhold_numbers


@dataclass(frozen=True)
class Intake:
    """A column during fit.

    Attributes:
        raw: The source's own cells, in which rules are sought. Rare labels are numbered after the kept ones.
        cells: The same, with other values where `withheld` is set.
    """

    field: Field
    raw: np.ndarray
    cells: np.ndarray
    withheld: Mask


def take_in(series: pd.Series, profile: Profile, role: Role | None, rng: np.random.Generator, *, keep: bool) -> Intake:
    dtype = DType.of(series)
    if dtype.base == "object" and dtype.categories is None and (profile.codes < 0).any():
        dtype = replace(dtype, blank=series.iloc[int(profile.codes.argmin())])
    if profile.values.empty:
        return _labels(series, profile, dtype, rng)

    is_labelled = role in ("category", *SURROGATE_ROLES) or (role is None and _is_declared_category(series, profile))
    scale = None if is_labelled else find_scale(profile, role)
    if scale is not None:
        check_finite(profile.name, profile.on(scale))
    chosen = role or infer_role(profile, scale, modelled=keep)
    if chosen in SURROGATE_ROLES:
        unique = role is not None or (profile.distinct_share > 0.95 and not profile.is_named_as_code)
        surrogate = fit_surrogate(profile, rng, is_text=chosen == "text", unique=unique or profile.is_named_as_id)
        blank = is_blank(profile.values)
        cells, dtype = np.where(np.append(blank, True)[profile.codes], np.nan, 0.0), _spell_gaps(dtype, profile, blank)
        return _intake(Column(profile.name, (FILLED,)), chosen, dtype, cells, cells, surrogate=surrogate)
    if chosen == "category":
        return _labels(series, profile, dtype, rng)
    if scale is None:
        raise ValueError(
            f"Column {profile.name!r} has the role {role!r}, but its values do not read as {role}s in one spelling. "
            f"Convert it with pd.to_{'datetime' if role == 'date' else 'numeric'}, or give it another role."
        )
    return _numbers(profile, chosen, scale, dtype, rng)


def _is_declared_category(series: pd.Series, profile: Profile) -> bool:
    return isinstance(series.dtype, pd.CategoricalDtype) and not profile.is_mostly_rare


def _spell_gaps(dtype: DType, profile: Profile, gap_words: Mask) -> DType:
    """`dtype`, with gaps written in the way that is commonest in the source."""
    rows = profile.rows * gap_words
    return replace(dtype, blank=profile.values.iloc[rows.argmax()]) if rows.max() > (profile.codes < 0).sum() else dtype


def _intake(
    column: Column,
    role: Role,
    dtype: DType,
    raw: np.ndarray,
    cells: np.ndarray,
    withheld: Mask | None = None,
    **details: Any,
) -> Intake:
    withheld = np.zeros(len(cells), dtype=bool) if withheld is None else withheld
    low, high = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
    gaps, count = bool(np.isnan(cells).any()), int(withheld.sum())
    return Intake(Field(column, role, dtype, gaps, low, high, withheld_cells=count, **details), raw, cells, withheld)


def _labels(series: pd.Series, profile: Profile, dtype: DType, rng: np.random.Generator) -> Intake:
    values, common = profile.values.tolist(), profile.common
    kept, rare = np.flatnonzero(common).tolist(), np.flatnonzero(~common).tolist()
    if rare and not kept and (profile.codes >= 0).all():
        raise ValueError(
            f"No label of column {profile.name!r} is held by {profile.people.min_count} people (min_count), so it "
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
    withheld = raw >= len(labels)
    cells = redraw(raw, withheld, rng) if kept else np.full(len(raw), np.nan)
    return _intake(Column(profile.name, labels), "category", dtype, raw, cells, withheld, withheld_labels=len(rare))


def _numbers(profile: Profile, role: Role, scale: Scale, dtype: DType, rng: np.random.Generator) -> Intake:
    parsed, noise = profile.on(scale), float_noise(profile.values.dtype)
    unread = np.isnan(parsed)
    gap_words = profile.gap_words(unread)
    dtype = _spell_gaps(dtype, profile, gap_words)
    raw = np.append(to_grid(parsed, find_step(parsed, noise)), np.nan)[profile.codes]
    cells = withhold_numbers(raw, profile.people)
    withheld = (cells != raw) & ~np.isnan(raw)
    stray = np.append(unread & ~gap_words, False)[profile.codes]
    if stray.any() and not np.isnan(cells).all():
        cells = redraw(cells, stray, rng)
        raw, withheld = np.where(stray, cells, raw), withheld | stray
    lost = len(np.setdiff1d(raw[withheld], cells)) if len(parsed) <= SHORT_LIST else 0
    step = find_step(cells, noise)
    column = Column(profile.name, step=step)
    return _intake(column, role, dtype, raw, to_grid(cells, step), withheld, scale=scale, withheld_labels=lost)
