"""Multi-select answers, such as "Bus;Tram", and rankings."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from typing import Annotated, Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.rows import FEW_VALUES, MOST_CODES, SHORT_LIST
from synthcity_fairvq.table.types.compounds import Compound, borrow
from synthcity_fairvq.table.types.fields import FILLED, Domain, Field
from synthcity_fairvq.table.types.profile import Profile
from synthcity_fairvq.table.types.scales import spread

_SEPARATOR = re.compile(r"""(['"]?) ?[;|,/+&\n] ?\1""")
_OPENING, _CLOSING = re.compile(r"""[\[({]?['"]?"""), re.compile(r"""['"]?[\])}]?[;|,]?$""")


@stored("Punctuation")
@dataclass(frozen=True)
class Punctuation:
    """The text before, between and after the options of an answer, as in "['Bus', 'Tram']" or "Bus;Tram;"."""

    opening: str
    separator: str
    closing: str

    @classmethod
    def guesses(cls, texts: pd.Series) -> list[Punctuation]:
        some = [text.strip() for text in spread(texts) if any(map(str.isalnum, text))]
        marks = Counter(mark for text in some for mark in {match[0] for match in _SEPARATOR.finditer(text)})

        # ODK and KoboToolbox write only a space between options.
        separators = [mark for mark, _ in marks.most_common(3)] or [" "] * bool(some)

        def usual(pattern: re.Pattern[str]) -> str:
            end, count = Counter(pattern.findall(text)[0] for text in some).most_common(1)[0]
            return end if count >= 0.9 * len(some) else ""

        return [cls(usual(_OPENING), separator, usual(_CLOSING)) for separator in separators]

    @cached_property
    def _between(self) -> re.Pattern[str]:
        """A separator within brackets belongs to its option."""
        return re.compile(re.escape(self.separator.strip(" ") or " ") + r"(?![^()]{0,100}\))")

    def split(self, text: str) -> list[str]:
        if self.opening and not any(map(str.isalnum, text)):
            return []
        inner = text.strip().removeprefix(self.opening).removesuffix(self.closing)
        return list(dict.fromkeys(filter(None, map(str.strip, self._between.split(inner)))))

    def join(self, options: Iterable[str]) -> str:
        return self.opening + self.separator.join(options) + self.closing


def find_options(series: pd.Series, profile: Profile) -> Ticks | Ranks | None:
    """How to split a column whose cells list options, if they do."""
    if profile.common.all() and len(profile.values) <= MOST_CODES:  # labels then lose nothing
        return None
    return next(filter(None, (_fitted(series, profile, marks) for marks in Punctuation.guesses(profile.values))), None)


def _fitted(series: pd.Series, profile: Profile, marks: Punctuation) -> Ticks | Ranks | None:
    # Options recur from one distinct answer to the next, which a sample shows for most columns of other text.
    some = Counter(option for text in spread(profile.values, 1000) for option in marks.split(text))
    if 2 * sum(count for _, count in some.most_common(MOST_CODES) if count > 1) <= some.total():
        return None
    answers = [marks.split(text) for text in profile.values]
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
    move = 2 * sum(len(places[option]) > 1 for option in kept) > len(kept)
    if not (move and sum(rows[option] for option in kept) >= 0.75 * rows.total()):
        return None
    counts = np.array(list(map(len, answers)))
    sizes, dtype = np.bincount(counts, profile.rows), Compound.dtype_of(series, profile)
    answers = [[option for option in answer if option in known] for answer in answers]
    options = _in_order(sorted(kept), answers)
    # Words recur in any text. Only a form keeps them in one order, in answers of all lengths.
    if marks.separator == " " and (options is None or len(kept) < len(rows) / 2 or not _are_free(answers, options)):
        return None
    # People who rank put options in any order, and most of them fill every place.
    if options is None and sizes.argmax() == len(sizes) - 1 <= SHORT_LIST and len(kept) <= FEW_VALUES:
        return Ranks(
            profile.name, dtype, marks, len(sizes) - 1, int(profile.shared(counts, len(sizes))[1:].argmax()) + 1
        )
    if len(set(map(frozenset, answers))) <= 1.5 * len(kept):
        return None
    return Ticks(profile.name, dtype, marks, options or tuple(sorted(kept)), kept[0])


@dataclass(frozen=True)
class _Answers(Compound):
    """Cells that list options. Every part is a category, and no role would have another fit split them."""

    marks: Punctuation

    def role(self, declared: str | None) -> str | None:
        return "category"

    def declaration(self, fields: Sequence[Field]) -> str | None:
        return None


@stored("Ticks")
@dataclass(frozen=True)
class Ticks(_Answers):
    """A first part that says whether there is an answer, and a flag for each common option.

    Attributes:
        options: In the order in which cells list them.
        commonest: The option of an answer that has lost all its ticks.
    """

    options: tuple[str, ...]
    commonest: str

    @property
    def later_parts(self) -> dict[str, str]:
        return dict.fromkeys(self.options, "category")

    @property
    def reason(self) -> str:
        return "its cells list options that combine freely"

    @cached_property
    def _known(self) -> set[str]:
        return set(self.options)

    def cut(self, value: Any) -> Sequence[Any] | None:
        return self.stray(value) if self._known.issuperset(self.marks.split(str(value))) else None

    def stray(self, value: Any) -> Sequence[Any]:
        """Rare options are left out. An answer that has no other is a rare label of the first part."""
        ticked = self._known.intersection(self.marks.split(str(value)))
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
        texts = np.array([self.marks.join(list(options[row]) or [self.commonest]) for row in distinct], dtype=object)
        first = parts[0].to_numpy(dtype=object)
        return self.build(np.where(first == FILLED, texts[codes], first))

    def domain(self, fields: Sequence[Field]) -> Domain:
        return Domain("category", self.build(np.zeros(0, dtype=object)).dtype, options=self.options)


@stored("Ranks")
@dataclass(frozen=True)
class Ranks(_Answers):
    """A part for each place of a ranking, which holds the option in that place. An answer fills at least `fewest`."""

    n_places: Annotated[int, Range(1, SHORT_LIST)]
    fewest: int

    def __post_init__(self) -> None:
        check_fields(self, "n_places")

    @property
    def later_parts(self) -> dict[str, str]:
        return {f"place {at + 1}": "category" for at in range(1, self.n_places)}

    @property
    def reason(self) -> str:
        return "its cells rank options"

    def cut(self, value: Any) -> Sequence[Any] | None:
        return self.stray(value) if len(self.marks.split(str(value))) <= self.n_places else None

    def stray(self, value: Any) -> Sequence[Any]:
        return [*self.marks.split(str(value)), *[None] * self.n_places][: self.n_places]

    def repair(self, cells: np.ndarray, fields: Sequence[Field], rng: np.random.Generator) -> None:
        """An option that is already placed gives way to one that is not, by their shares of that place."""
        options = pd.Index(_options(fields))
        placed, is_open = np.zeros((len(cells), len(options)), dtype=bool), ~np.isnan(cells[:, 0])
        for at, (own, field) in enumerate(zip(cells.T, fields, strict=True)):
            if at < self.fewest:
                borrow(own, is_open, ~np.isnan(own), rng)
            is_open &= ~np.isnan(own)
            own[~is_open] = np.nan
            if len(rows := np.flatnonzero(is_open)):
                codes, chosen = options.get_indexer(list(field.labels)), own[rows].astype(int)
                again = placed[rows, codes[chosen]]
                weights = (np.bincount(chosen, minlength=len(codes)) + 1) * ~placed[rows[again]][:, codes]
                chosen[again] = (weights / rng.exponential(size=weights.shape)).argmax(1)
                own[rows], placed[rows, codes[chosen]] = chosen, True

    def join(self, parts: Sequence[pd.Series], fields: Sequence[Field]) -> pd.Series:
        answers = zip(*(part.to_numpy(dtype=object, na_value="") for part in parts), strict=True)
        options, texts = _options(fields), np.full(len(parts[0]), None, dtype=object)
        for at, answer in enumerate(answers):
            if answer[0]:  # an option that is still repeated gives way to one that is not placed
                placed = list(filter(None, answer))
                texts[at] = self.marks.join(list(dict.fromkeys([*placed, *options]))[: len(placed)])
        return self.build(texts)

    def domain(self, fields: Sequence[Field]) -> Domain:
        return Domain("category", self.build(np.zeros(0, dtype=object)).dtype, options=_options(fields))


def _options(fields: Sequence[Field]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for field in fields for label in field.labels))


def _cell(field: Field, label: Any) -> int:
    return field.labels.index(label) if label in field.labels else -1


def _are_free(answers: Sequence[Sequence[str]], options: Sequence[str]) -> bool:
    """Whether most options also stand alone, and most pairs of them meet, as the words of titles do not."""
    alone = {answer[0] for answer in answers if len(answer) == 1}
    pairs = {pair for answer in answers for pair in combinations(answer, 2)}
    return 3 * len(alone) >= len(options) and 4 * len(pairs) > len(options) * (len(options) - 1)


def _in_order(options: Sequence[str], answers: Sequence[Sequence[str]]) -> tuple[str, ...] | None:
    """A form lists the ticks in the order of its options. None if the answers keep to no order."""
    order = TopologicalSorter(dict.fromkeys(options, ()))
    for earlier, later in sorted({pair for answer in answers for pair in pairwise(answer)}):
        order.add(later, earlier)
    try:
        return tuple(order.static_order())
    except CycleError:
        return None
