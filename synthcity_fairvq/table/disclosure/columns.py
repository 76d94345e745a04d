"""From a source column to its `Field` and its cells, with all that could single a person out replaced."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from synthcity_fairvq.options import Role
from synthcity_fairvq.table.disclosure.blurring import blurred
from synthcity_fairvq.table.disclosure.identifiers import WORDED, Kind, personal_labels
from synthcity_fairvq.table.disclosure.labels import needs_pool, nullable, pooled_label, redraw
from synthcity_fairvq.table.disclosure.names import is_placeholder
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.top_coding import top_code
from synthcity_fairvq.table.rows import FEW_VALUES, SHORT_LIST, Column, Mask, find_step, float_noise, to_grid
from synthcity_fairvq.table.types import (
    FILLED,
    DType,
    Field,
    Profile,
    Scale,
    Surrogate,
    check_finite,
    find_scale,
    infer_role,
    is_labelled,
    split_role,
)

DECLARED = "it was declared"


@dataclass(frozen=True)
class FittedColumn:
    """A column during fit.

    Attributes:
        raw: The source's own cells, in which rules are sought. Rare labels are numbered after the kept ones.
        cells: The same, with other values where `suppressed` is set, and with rare labels in their pool.
        is_mixed: Whether the cells were then mixed among people, so that none may be worked out again from its row.
    """

    field: Field
    raw: np.ndarray
    cells: np.ndarray
    suppressed: Mask
    is_mixed: bool = False

    @property
    def pooled(self) -> Mask:
        """The rows that have the pool's cell. Where that is the missing value, they include the source's own."""
        pool = self.field.pool
        if pool is None:
            return np.zeros(len(self.cells), dtype=bool)
        return np.isnan(self.cells) if np.isnan(pool) else self.cells == pool


def fit_identifier(series: pd.Series, profile: Profile, kind: Kind, surrogate: Surrogate, reason: str) -> FittedColumn:
    """All that is modelled of an identifier is where it is missing, or holds a common word for that, such as "N/A"."""
    empty = np.array([is_placeholder(value) for value in profile.values], dtype=bool)
    words = np.flatnonzero(empty & profile.common)
    own = np.append(np.where(empty, np.nan, 0.0), np.nan)
    own[words] = 1 + np.arange(len(words))
    role: Role = "text" if kind in WORDED else "identifier"
    cells, column = own[profile.codes], Column(profile.name, (FILLED, *profile.values.iloc[words]))
    field = _field(column, role, reason, profile.dtype_of(series), cells)
    return FittedColumn(replace(field, surrogate=surrogate), cells, cells, np.zeros(len(cells), dtype=bool))


def fit_column(
    series: pd.Series, profile: Profile, people: People, declared: str | None, rng: np.random.Generator
) -> FittedColumn:
    dtype, (role, layout) = profile.dtype_of(series), split_role(declared)
    scale = None if is_labelled(series, profile, role) or profile.values.empty else find_scale(profile, role, layout)
    if scale is not None:
        check_finite(profile.name, profile.on(scale))
    chosen, reason = (role, DECLARED) if role else infer_role(profile, scale)
    if chosen == "category" or profile.values.empty:
        return _labels(series, profile, people, dtype, reason, rng)
    if scale is None:
        raise ValueError(
            f"Column {profile.name!r} has the role {declared!r}, but its values do not read as {role}s in one "
            f"spelling. Convert it with pd.to_{'datetime' if role == 'date' else 'numeric'}, or give it another role."
        )
    return _numbers(profile, people, chosen, reason, scale, dtype, rng)


def restated(column: FittedColumn, numbers: np.ndarray, people: People) -> FittedColumn:
    """A number column with other `numbers` in place of the source's."""
    field, step = column.field, column.field.column.step
    snap = replace(field, low=-np.inf, high=np.inf).snap
    raw = snap(numbers)
    cells = top_code(raw, people, step, snap)
    suppressed, has_missing = (cells != raw) & ~np.isnan(column.raw), bool(np.isnan(cells).any())
    field = replace(field, low=float(np.fmin.reduce(cells)), high=float(np.fmax.reduce(cells)), has_missing=has_missing)
    dtype = nullable(field.dtype) if has_missing else field.dtype
    field = replace(field, dtype=dtype, suppressed_cells=int(suppressed.sum()))
    return replace(column, field=field, raw=raw, cells=cells, suppressed=suppressed)


def _field(column: Column, role: Role, reason: str, dtype: DType, cells: np.ndarray) -> Field:
    low, high = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
    return Field(column, role, dtype, bool(np.isnan(cells).any()), low, high, reason=reason)


def _labels(
    series: pd.Series, profile: Profile, people: People, dtype: DType, reason: str, rng: np.random.Generator
) -> FittedColumn:
    values, common = profile.values.tolist(), profile.common
    common = common if reason == DECLARED else common & ~personal_labels(profile)
    kept, rare = np.flatnonzero(common).tolist(), np.flatnonzero(~common).tolist()
    if dtype.ordered:
        kept.sort(key=lambda at: series.cat.categories.get_loc(values[at]))
    else:
        with suppress(TypeError):
            kept = sorted(kept, key=values.__getitem__)
    labels = tuple(values[at] for at in kept)
    if dtype.categories is not None:
        # A level that nobody holds goes too, or its presence would show that the absent ones have a few holders.
        shown = set(labels)
        dtype = replace(dtype, categories=tuple(level for level in series.cat.categories.tolist() if level in shown))
    raw = np.append(np.argsort(kept + rare), np.nan)[profile.codes]
    is_rare, pool = raw >= len(labels), None
    is_many = needs_pool(is_rare, profile.codes >= 0, people)
    if is_many and profile.kind == "string" and not dtype.ordered:
        pool, labels = float(len(labels)), (*labels, pooled_label(labels))
        dtype = dtype if dtype.categories is None else replace(dtype, categories=(*dtype.categories, labels[-1]))
    elif is_many or (rare and not kept):
        pool, dtype = np.nan, nullable(dtype)
    cells = redraw(raw, is_rare, rng) if pool is None else np.where(is_rare, pool, raw)
    field = _field(Column(profile.name, labels), "category", reason, dtype, cells)
    field = replace(field, suppressed_labels=len(rare), suppressed_cells=int(is_rare.sum()), pool=pool)
    return FittedColumn(field, raw, cells, is_rare & (pool is None))


def _numbers(
    profile: Profile, people: People, role: Role, reason: str, scale: Scale, dtype: DType, rng: np.random.Generator
) -> FittedColumn:
    parsed, noise = profile.on(scale), float_noise(profile.values.dtype)
    unread = np.isnan(parsed)
    tokens = profile.missing_tokens(unread)
    dtype = profile.spell_missing(dtype, tokens)
    raw = np.append(to_grid(parsed, find_step(parsed, noise)), np.nan)[profile.codes]
    # The grid too must be that of many people, and not of one whose extreme value has more decimals.
    step = find_step(raw, noise)
    hide = partial(blurred, rng=rng) if people.facts else top_code
    cells = hide(raw, people, step, scale.snap)
    if (coarser := find_step(cells[cells == raw], noise)) > step and len(np.unique(cells[cells == raw])) > FEW_VALUES:
        cells = hide(raw, people, coarser, scale.snap)
    suppressed = (cells != raw) & ~np.isnan(raw)
    stray = np.append(unread & ~tokens, False)[profile.codes]
    if stray.any() and not np.isnan(cells).all():
        cells = redraw(cells, stray, rng)
        raw, suppressed = np.where(stray, cells, raw), suppressed | stray
    lost = len(np.setdiff1d(raw[suppressed], cells)) if len(parsed) <= SHORT_LIST else 0
    step = find_step(cells, noise)
    dtype = nullable(dtype) if np.isnan(cells).any() else dtype
    field = _field(Column(profile.name, step=step), role, reason, dtype, to_grid(cells, step))
    field = replace(field, scale=scale, suppressed_labels=lost, suppressed_cells=int(suppressed.sum()))
    return FittedColumn(field, raw, to_grid(cells, step), suppressed)
