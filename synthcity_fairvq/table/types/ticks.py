"""Multi-select answers, such as "Bus;Tram"."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import MOST_CODES
from synthcity_fairvq.table.types.compounds import Compound, borrow
from synthcity_fairvq.table.types.fields import FILLED, Domain, Field
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import spread

_SEPARATOR = re.compile(r" ?[;|,/+&\n] ?")


@stored("Ticks")
@dataclass(frozen=True)
class Ticks(Compound):
    """A first part that says whether there is an answer, and a flag for each common option.

    Attributes:
        options: In the order in which cells list them.
        commonest: The option of an answer that has lost all its ticks.
    """

    separator: str
    options: tuple[str, ...]
    commonest: str

    @classmethod
    def of(cls, series: pd.Series, profile: Profile) -> Ticks | None:
        if profile.common.all() and len(profile.values) <= MOST_CODES:  # labels then lose nothing
            return None
        marks = Counter(mark for text in spread(profile.values) for mark in set(_SEPARATOR.findall(text)))
        found = (cls._fitted(series, profile, separator) for separator, _ in marks.most_common(3))
        return next(filter(None, found), None)

    @classmethod
    def _fitted(cls, series: pd.Series, profile: Profile, separator: str) -> Ticks | None:
        # Options recur from one distinct answer to the next, which a sample shows for most columns of other text.
        some = Counter(option for text in spread(profile.values, 1000) for option in _ticked(text, separator))
        if 2 * sum(count for _, count in some.most_common(MOST_CODES) if count > 1) <= some.total():
            return None
        answers = [_ticked(text, separator) for text in profile.values]
        holders, places = defaultdict(list), defaultdict(set)
        for at, answer in enumerate(answers):
            for place, option in enumerate(answer):
                holders[option].append(at)
                places[option].add(place)
        rows = Counter({option: int(profile.rows[held].sum()) for option, held in holders.items()})
        everyone = np.arange(len(answers))
        kept = [name for name, _ in rows.most_common(MOST_CODES) if profile.is_shared(np.isin(everyone, holders[name]))]
        # Unlike the levels of "Springfield, IL" or of a path, options combine freely and have no place of their own.
        known = set(kept)
        combine = len({frozenset(known.intersection(answer)) for answer in answers}) > 1.5 * len(kept)
        move = 2 * sum(len(places[option]) > 1 for option in kept) > len(kept)
        if not (combine and move and sum(rows[option] for option in kept) >= 0.75 * rows.total()):
            return None
        options = _in_order(sorted(kept), [[option for option in answer if option in known] for answer in answers])
        return cls(profile.name, cls.dtype_of(series, profile), separator, options, kept[0])

    @property
    def later_parts(self) -> dict[str, str]:
        return dict.fromkeys(self.options, "category")

    @property
    def reason(self) -> str:
        return "its cells list options that combine freely"

    def role(self, declared: str | None) -> str | None:
        return "category"

    def declaration(self, fields: Sequence[Field]) -> str | None:
        return None

    @cached_property
    def _known(self) -> set[str]:
        return set(self.options)

    def cut(self, value: Any) -> Sequence[Any] | None:
        return self.stray(value) if self._known.issuperset(_ticked(str(value), self.separator)) else None

    def stray(self, value: Any) -> Sequence[Any]:
        """Rare options are left out. An answer that has no other is a rare label of the first part."""
        ticked = self._known.intersection(_ticked(str(value), self.separator))
        return [FILLED if ticked else value, *(option in ticked if ticked else None for option in self.options)]

    def repair(self, cells: np.ndarray, fields: Sequence[Field], rng: np.random.Generator) -> None:
        answered, flags = cells[:, 0] == _cell(fields[0], FILLED), cells[:, 1:]
        for own in flags.T:
            borrow(own, answered, ~np.isnan(own), rng)
        flags[~answered] = np.nan
        yes, no = (np.array([_cell(field, label) for field in fields[1:]]) for label in (True, False))
        # An answer with no tick takes one from an answer with several, so that each option keeps its share.
        ticks = flags == yes
        empty = np.flatnonzero(answered & ~ticks.any(1))
        ticks[np.arange(len(ticks)), (ticks * rng.random(ticks.shape)).argmax(1)] = False
        rows, options = rng.permutation(np.argwhere(ticks & (no >= 0)))[: len(empty)].T
        flags[rows, options], flags[empty[: len(options)], options] = no[options], yes[options]

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        ticks = np.column_stack([part.eq(True).to_numpy(dtype=bool) for part in parts[1:]])
        codes = pd.factorize(np.array([row.tobytes() for row in np.packbits(ticks, axis=1)], dtype=object))[0]
        options = np.array(self.options, dtype=object)
        distinct = ticks[np.unique(codes, return_index=True)[1]]
        texts = np.array([self.separator.join(options[row]) or self.commonest for row in distinct], dtype=object)
        first = parts[0].to_numpy(dtype=object)
        return self.build(np.where(first == FILLED, texts[codes], first))

    def domain(self, fields: Sequence[Field]) -> Domain:
        return Domain("category", self.build(np.zeros(0, dtype=object)).dtype, options=self.options)


def _ticked(text: str, separator: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(separator.strip(" "))))))


def _cell(field: Field, label: Any) -> int:
    return field.labels.index(label) if label in field.labels else -1


def _in_order(options: Sequence[str], answers: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """A form lists the ticks in the order of its options. Where answers keep to none, `options` stay as they are."""
    order = TopologicalSorter(dict.fromkeys(options, ()))
    for earlier, later in sorted({pair for answer in answers for pair in pairwise(answer)}):
        order.add(later, earlier)
    try:
        return tuple(order.static_order())
    except CycleError:
        return tuple(options)
