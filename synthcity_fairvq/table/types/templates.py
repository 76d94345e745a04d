"""Cells with several numbers ("148/80"), with one of several units ("5 kg", "11 lb"), or with words among numbers."""

from __future__ import annotations

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.options import Role
from synthcity_fairvq.table.rows import FEW_VALUES, MOST_CODES, Mask
from synthcity_fairvq.table.types.codes import are_coded_groups, are_whole, is_place
from synthcity_fairvq.table.types.compounds import Compound, borrow
from synthcity_fairvq.table.types.dtypes import is_blank
from synthcity_fairvq.table.types.fields import Domain, Field
from synthcity_fairvq.table.types.numbers import FEWEST_IN_UNIT, NumberText, cut_number
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.roles import most_stray
from synthcity_fairvq.table.types.scales import Scale, short_text, spread

VALUE = "(value)"
"""What stands for a number or a date in the label of a form, as in "(value) kg"."""

_SIGN = r"(?:(?<![\w.,)%])-)?"
# In the first, a comma lies within a number. In the second, it parts two.
_NUMBERS = (
    re.compile(rf"({_SIGN}[0-9]+(?:[.,][0-9]+|[ \u00a0\u202f][0-9]{{3}}(?![0-9]))*)"),
    re.compile(rf"({_SIGN}[0-9]+(?:\.[0-9]+)?)"),
)
_CENSORED = re.compile(r"([<>]=?|[\u2264\u2265]) ?(.+)")


@stored("Template")
@dataclass(frozen=True)
class Template(Compound):
    """A part for each number, and where there is a choice, a last one that says which form or word a cell has.

    Attributes:
        forms: The text before, between and after the numbers, commonest first. With none, the first part takes the
            whole cell, and reads it on a scale of its own.
        words: Common cells that hold no number, commonest first.
        grammar: Which of `_NUMBERS` finds the numbers.
        spellings: That of the first number in each form, as "¥850" has no decimals beside "$12.50".
        ranges: The least and the greatest first number of each form; NaN if too few people hold it to tell.
    """

    forms: tuple[tuple[str, ...], ...]
    words: tuple[str, ...]
    grammar: Annotated[int, Range(0, len(_NUMBERS) - 1)] = 0
    spellings: tuple[NumberText | None, ...] = ()
    ranges: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        check_fields(self, "grammar")

    @classmethod
    def of_words(cls, series: pd.Series, profile: Profile, scale: Scale) -> Template | None:
        """For a column on one `scale`. A lone word needs no part: it is how the column spells a missing value."""
        unread = np.isnan(profile.on(scale))
        words = _words(profile, unread)
        is_empty = is_blank(profile.values[unread]).any() or (profile.codes < 0).any()
        if len(words) + is_empty < 2 and not any(map(cut_number, words)):
            return None
        return cls(profile.name, cls.dtype_of(series, profile), (), words)

    @classmethod
    def of_forms(cls, series: pd.Series, profile: Profile, role: Role | None) -> Template | None:
        """For a column whose numbers stand in common fixed text, and which one scale cannot read."""
        is_list = len(profile.values) <= MOST_CODES and profile.rows[~profile.common].sum() < profile.rows.sum() / 20
        is_list &= profile.share_matching(r".*\d\.\d.*") < 0.5  # decimals show a measure
        if role is None and (is_list or profile.is_short_list):
            return None
        templates = (cls._fitted(series, profile, role, grammar) for grammar in range(len(_NUMBERS)))
        return next(filter(None, templates), None)

    @classmethod
    def _fitted(cls, series: pd.Series, profile: Profile, role: Role | None, grammar: int) -> Template | None:
        split = _NUMBERS[grammar].split
        # A sample rules out most columns of text, before every value is read.
        some = [split(short_text(value)) for value in spread(profile.values)]
        likely = Counter(tuple(cut[::2]) for cut in some if len(cut) > 1).most_common(FEW_VALUES // 4)
        if 2 * sum(count for _, count in likely) <= len(some):
            return None
        commonest = likely[0][0]
        slots = list(zip(*(cut[1::2] for cut in some if tuple(cut[::2]) == commonest), strict=True))
        if role is None and not _are_measures([commonest], slots):
            return None
        cuts = [split(short_text(value)) for value in profile.values]
        codes, found = pd.factorize(pd.Series([tuple(cut[::2]) for cut in cuts]))
        is_form = profile.shared(codes, len(found)) & (found.map(len) == len(commonest))
        is_form &= (np.bincount(codes) >= FEWEST_IN_UNIT) | [form == commonest for form in found]
        ranked = [at for at in np.argsort(-np.bincount(codes, profile.rows), kind="stable") if is_form[at]]
        forms = tuple(found[at] for at in ranked)
        unread = ~is_form[codes]
        if not forms or profile.rows[unread & ~profile.missing_tokens(unread)].sum() > most_stray(profile, role):
            return None
        slots = list(zip(*(cuts[at][1::2] for at in spread(pd.Series(np.flatnonzero(~unread)), 1000)), strict=True))
        if not all(map(_are_numbers, slots)) or any("." in form[1:-1] for form in forms):
            return None
        if role is None and not _are_measures(forms, slots):
            return None
        template = cls(profile.name, cls.dtype_of(series, profile), forms, _words(profile, unread), grammar)
        if len(forms) == 1:
            return template
        firsts = pd.Series([cut[1] if len(cut) > 1 else "" for cut in cuts], dtype=object)
        spellings = tuple(NumberText.guess(firsts[codes == code]) for code in ranked)
        numbers = (NumberText.guess(firsts[~unread]) or Scale()).parse(firsts)
        ranges = tuple(_range(profile, np.where(codes == code, numbers, np.nan)) for code in ranked)
        return replace(template, spellings=spellings, ranges=ranges)

    @cached_property
    def _n_numbers(self) -> int:
        return len(self.forms[0]) - 1 if self.forms else 1

    @cached_property
    def _labels(self) -> dict[tuple[str, ...], str]:
        return {form: VALUE.join(form) for form in self.forms or [("", "")]}

    @cached_property
    def _has_choice(self) -> bool:
        return len(self.forms) > 1 or bool(self.words)

    @property
    def later_parts(self) -> dict[str, str]:
        numbers = {f"number {at + 1}": "number" for at in range(1, self._n_numbers)}
        return numbers | ({"form": "category"} if self._has_choice else {})

    @property
    def reason(self) -> str:
        return "it holds numbers in fixed text" if self.forms else ""

    def role(self, declared: str | None) -> str | None:
        return "number" if self.forms else declared

    def n_ordered(self) -> int:
        """Numbers in different units cannot be compared."""
        units = {"".join("".join(form).lower().split()).rstrip("s") for form in self.forms}
        return self._n_numbers if len(units - {""}) <= 1 else 0

    def limits(self, series: pd.Series, fields: Sequence[Field], *, upper: bool) -> np.ndarray:
        limits = np.full(len(series), np.nan)
        for word in self.words:
            if (match := _CENSORED.fullmatch(word.strip())) and (match[1][0] in "<\u2264") == upper:
                limit = fields[0].read(pd.Series([match[2]]))[0][0]
                inwards = np.nextafter(limit, -np.inf if upper else np.inf)
                limits[series.isin([word])] = inwards if match[1] in "<>" else limit
        return limits

    def cut(self, value: Any) -> Sequence[Any] | None:
        if value in self.words:
            return [*[None] * self._n_numbers, value]
        cut = _NUMBERS[self.grammar].split(short_text(value)) if self.forms else ["", value, ""]
        label = self._labels.get(tuple(cut[::2]))
        return None if label is None else cut[1::2] + [label] * self._has_choice

    def stray(self, value: Any) -> Sequence[Any]:
        # Between two digits, the text reads as no number, whatever it is.
        return [f"0?{value}?0"] * self._n_numbers + [self._labels[self.forms[0]]] * self._has_choice

    def repair(self, cells: np.ndarray, fields: Sequence[Field], rng: np.random.Generator) -> None:
        has_number = ~np.isnan(cells[:, 0])
        for own in cells.T[1 : self._n_numbers]:
            borrow(own, has_number, ~np.isnan(own), rng)
            own[~has_number] = np.nan
        if self._has_choice:
            forms = [at for at, label in enumerate(fields[-1].labels) if label in self._labels.values()]
            is_form = np.isin(cells[:, -1], forms)
            borrow(cells[:, -1], has_number, is_form, rng)
            borrow(cells[:, -1], ~has_number, ~is_form, rng)
            self._keep_in_range(cells, fields)

    def _keep_in_range(self, cells: np.ndarray, fields: Sequence[Field]) -> None:
        """A number near its form's range moves into it. One that is far off takes the nearest form first."""
        labels = fields[-1].labels
        known = [
            (labels.index(label), *ends)
            for label, ends in zip(self._labels.values(), self.ranges, strict=False)
            if label in labels and not np.isnan(ends[0])
        ]
        if not known:
            return
        forms, low, high = np.array(known).T
        rows = np.flatnonzero(~np.isnan(cells[:, 0]))
        distance = np.maximum(low - cells[rows, :1], cells[rows, :1] - high).clip(min=0)
        which = np.where((cells[rows, -1:] == forms) & (distance <= high - low), -1, distance).argmin(1)
        if len(known) == len(self.forms):  # the column's own ends are top-coded already
            low[low == low.min()], high[high == high.max()] = -np.inf, np.inf
        cells[rows, 0] = cells[rows, 0].clip(fields[0].snap(low)[which], fields[0].snap(high)[which])
        cells[rows, -1] = forms[which]

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        first, *others = (part.to_numpy(dtype=object) for part in parts)
        has_number, cells = pd.notna(first), np.full(len(first), None, dtype=object)
        chosen = pd.Series(others[-1] if self._has_choice else cells.copy(), dtype=object)
        if self.words:
            is_word = chosen.isin(self.words) | chosen.isna()
            cells[:] = chosen.where(is_word, None if fields[-1].has_missing else self.words[0])
        if not self.forms:
            return self.build(np.where(has_number, first, cells))
        which = pd.Index(self._labels.values()).get_indexer(chosen).clip(min=0)
        numbers, scale = [first.copy()], fields[0].scale
        for at, spelling in enumerate(self.spellings):
            if spelling is not None and isinstance(scale, NumberText):
                rows = has_number & (which == at)
                numbers[0][rows] = replace(scale, places=spelling.places).format(scale.parse(parts[0][rows]))
        for own, field in zip(others, fields[1 : self._n_numbers], strict=False):
            middle = field.values(field.snap(np.array([(field.low + field.high) / 2])))[0]
            numbers.append(np.where(pd.isna(own), middle, own))
            has_number &= pd.notna(numbers[-1])
        fixed = np.array(self.forms, dtype=object)[which[has_number]].T
        texts = fixed[0]
        for own, after in zip(numbers, fixed[1:], strict=True):
            texts = texts + own[has_number] + after
        cells[has_number] = texts
        return self.build(cells)

    def domain(self, fields: Sequence[Field]) -> Domain:
        ends = [pd.Series(field.values(np.array([field.low, field.high])), dtype=object) for field in fields]
        if self._has_choice:
            ends[-1][:] = next(iter(self._labels.values()))
        bounds = self.join(ends, fields)
        domain = replace(fields[0].domain(), dtype=bounds.dtype)
        return replace(domain, bounds=tuple(bounds)) if domain.bounds else domain


def _words(profile: Profile, unread: Mask) -> tuple[str, ...]:
    places = np.flatnonzero(unread & profile.common)
    words = profile.values.iloc[places[np.argsort(-profile.rows[places], kind="stable")]]
    return tuple(word for word in words if isinstance(word, str) and word.strip())


def _range(profile: Profile, numbers: np.ndarray) -> tuple[float, float]:
    """The outermost round numbers that enough people reach, so that neither tells of one person."""
    own = numbers[~np.isnan(numbers)]
    if not len(own):
        return np.nan, np.nan
    digits = -int(np.floor(np.log10(np.ptp(np.quantile(own, [0.05, 0.95])) / 20 or 1)))

    def reach(signed: np.ndarray) -> float:
        ends = np.unique(np.floor((signed[~np.isnan(signed)] * 10.0**digits).round(6)) / 10.0**digits)
        reached = bisect(ends.tolist(), False, key=lambda end: not profile.is_shared(signed >= end))
        return float(ends[reached - 1]) if reached else np.nan

    low, high = -reach(-numbers), reach(numbers)
    return (low, high) if low <= high else (np.nan, np.nan)


def _are_numbers(digits: Sequence[str]) -> bool:
    texts = pd.Series(digits, dtype=object)
    scale = NumberText.guess(texts)
    return scale is not None and bool(np.isnan(scale.parse(texts)).mean() < 0.02)


def _are_measures(forms: Sequence[tuple[str, ...]], slots: Sequence[Sequence[str]]) -> bool:
    """As opposed to codes and addresses, which are better not invented."""
    if any(are_coded_groups(form[0], slots) for form in forms):
        return False
    if not all(map(are_whole, slots)):
        return True
    is_dialled = len(slots) > 2 and all(mark.strip() in "-()" for mark in forms[0])
    # Capitals that vary from cell to cell are series, as in the ticket "PC 175" or the seat "12A".
    is_series = len(forms) > 1 and any(
        re.fullmatch(r"[A-Z]{1,2} ?", end) for form in forms for end in (form[0], form[-1])
    )
    return not (is_dialled or is_series or any(is_place(form[-1]) for form in forms))
