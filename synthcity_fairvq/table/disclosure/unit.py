"""Who a person is: the unit that thresholds count and that holdouts keep together.

A column, or a set of columns, whose repeats fix others describes something that has several rows. It is a person if it
fixes sex or age, and hardly one if they vary within it. Otherwise its own values say whether it is a key or a thing,
and where they do not tell, it is taken to be a person.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from synthcity_fairvq.options import TableOptions
from synthcity_fairvq.table.disclosure.crowds import lone_crowds
from synthcity_fairvq.table.disclosure.hints import hints_at
from synthcity_fairvq.table.disclosure.identifiers import NEARLY_ALL, WORDED, Kind
from synthcity_fairvq.table.disclosure.others import with_others
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.repeats import FEWEST_GROUPS, Repeats, chance_of_agreeing, go_together, groups_by
from synthcity_fairvq.table.disclosure.signs import Signs
from synthcity_fairvq.table.rows import FEW_VALUES, Indices
from synthcity_fairvq.table.types import Profile

MOST_ROWS = 40_000
MOST_COLUMNS = 200
MOST_KEYS = 40
STRAY = 0.05
TRIED_SETS = 48
TELLING = 2.0
"""The nats of facts that make a description. A survey weight fixes sex and race, and is no person."""


class _Candidate(NamedTuple):
    """Columns that a person's rows may share.

    Attributes:
        facts: The other columns that the key fixes.
        traits: How many columns of sex and age it fixes. `personal` adds the identifiers among the key and its facts.
        is_id: Whether the key is one column that no strangers share by chance, as they do an age.
        n_people: How many people that would make.
    """

    key: tuple[int, ...]
    facts: tuple[int, ...]
    traits: int
    personal: int
    is_id: bool
    n_people: int


def find_people(profiles: Sequence[Profile], kinds: Sequence[Kind | None], options: TableOptions) -> People:
    """`kinds` are the direct identifiers among the columns."""
    roles = options["roles"] or {}
    signs = [Signs(each, kind, roles.get(each.name)) for each, kind in zip(profiles, kinds, strict=True)]
    people = _first_kind(signs, options)
    return people if options["entity"] is False else with_others(people, signs)


def _first_kind(signs: Sequence[Signs], options: TableOptions) -> People:
    profiles = [each.profile for each in signs]
    entity, min_count, names = options["entity"], options["min_count"], [profile.name for profile in profiles]
    n_rows = len(profiles[0].codes)
    if entity is False or (entity is None and min_count == 1):
        return People(np.arange(n_rows), min_count)
    if entity is not None:
        return People(groups_by(profiles[names.index(entity)].codes[:, None]), min_count, (entity,))

    search = _Search(signs)
    if best := search.best():
        key = best.key if best.is_id else tuple(sorted((*best.key, *best.facts)))
        of_row = _people_of(signs, key, best.facts if best.is_id else ())
        # A few stray repeats with no ID to them matter only where they crowd, which is looked for below.
        if (best.is_id and profiles[key[0]].kind != "floating") or of_row.max() < (1 - STRAY) * n_rows:
            return People(of_row, min_count, tuple(names[j] for j in key), "inferred" if best.personal else "assumed")
    of_row, columns = np.arange(n_rows), set[int]()
    for facts in lone_crowds(search.tried, signs, min_count):
        matches = np.sum([profiles[j].codes == code for j, code in facts], axis=0) >= len(facts) - (len(facts) > 5)
        of_row[matches], columns = of_row[matches.argmax()], columns | {j for j, _ in facts}
    shared = tuple(names[j] for j in sorted(columns))
    return People(pd.factorize(of_row)[0], min_count, shared, "assumed" if shared else "")


def _people_of(signs: Sequence[Signs], key: Sequence[int], facts: Sequence[int]) -> Indices:
    """Each row's person. A row with a blank in its key joins the person with whom it shares a rare fact."""
    codes = np.column_stack([signs[j].codes for j in (*key, *facts)])
    groups, blanks = groups_by(codes[:, : len(key)]), (codes[:, : len(key)] < 0).sum(1)
    if len(key) == 1:
        groups = _without_guests(groups, [signs[j] for j in facts], signs)
    left, fullest = blanks > 0, np.argsort(blanks, kind="stable")
    n_people = len(np.unique(groups[blanks <= np.median(blanks)]))
    for column in sorted(codes.T, key=lambda column: -column.max()) if left.any() else ():
        if 2 * (column.max() + 1) > n_people:
            held, first = np.unique(column[fullest], return_index=True)
            rows = left & (column >= 0)
            groups[rows], left = groups[fullest[first]][np.searchsorted(held, column[rows])], left & ~rows
    return pd.factorize(groups)[0]


def _without_guests(groups: Indices, facts: Sequence[Signs], signs: Sequence[Signs]) -> Indices:
    """A value of an ID whose many rows do not share their facts, such as 0 for every guest, is several people."""
    sizes, groups = np.bincount(groups), groups.copy()
    for group in np.argsort(-sizes)[:FEWEST_GROUPS]:
        if sizes[group] > max(4 * np.median(sizes), FEW_VALUES):
            rows = np.flatnonzero(groups == group)
            codes = np.column_stack([each.codes[rows] for each in facts or signs])
            are_fixed = [chance_of_agreeing(column[column >= 0]) > 0.5 and column.max() >= 0 for column in codes.T]
            # With no facts to go by, the ID itself is one column that the rows share, and a person has a second.
            if sum(are_fixed) < (len(facts) / 2 if facts else 2):
                groups[rows] = groups.max() + 1 + groups_by(codes)
    return groups


class _Search:
    """The search, on a random part of a long table. Columns are numbered as in `signs`."""

    def __init__(self, signs: Sequence[Signs]) -> None:
        self.signs, self.n_rows = signs, len(signs[0].profile.codes)
        self.rng = np.random.default_rng(0)  # who a person is must not depend on the user's seed
        rows = self.rng.permutation(self.n_rows)[: min(MOST_ROWS, MOST_ROWS * MOST_COLUMNS // len(signs))]
        self.codes = np.array([each.codes[rows] for each in signs], dtype=np.int64).T
        self.entropy = -np.log([max(chance_of_agreeing(column), 1e-12) for column in self.codes.T])
        self.repeating = [j for j, each in enumerate(signs) if 1 < each.count < each.profile.rows.sum()]
        self.traits = [j for j, each in enumerate(signs) if each.is_trait]
        # Rows may be the people, and what repeats their doctor or their manager.
        self.rows_are_named = any(
            each.kind in WORDED or each.is_named
            for each in signs
            if each.count == each.profile.rows.sum() > self.n_rows / 2
        )
        self.tried: list[Repeats] = []

    def best(self) -> _Candidate | None:
        """None if each row is a person."""
        signs = self.signs
        keys = [j for j in self.repeating if signs[j].count >= (3 if self.traits else FEWEST_GROUPS)]
        keys.sort(key=lambda j: (not signs[j].identifies, signs[j].profile.kind == "floating", -signs[j].count))
        singles = [Repeats(self.codes, (j,)).where_filled for j in keys[:MOST_KEYS]]
        things, of_things = [repeats for repeats in singles if self._is_thing(repeats)], set[int]()
        for repeats in (each for each in things if each.fixed):
            fine = NEARLY_ALL * len(repeats.sizes)  # a key that is as fine as a postcode is judged by itself
            of_things |= {
                *repeats.key,
                *(j for j in repeats.fixed if signs[j].count < fine or not signs[j].is_serial),
            }
        left_out = of_things | {repeats.key[0] for repeats in things}
        self.tried = [repeats for repeats in singles if repeats.key[0] not in left_out]
        found = [each for repeats in self.tried if (each := self._judge_column(repeats))]
        if not any(each.is_id for each in found):
            found += [each for repeats in self._sets(of_things) if (each := self._judge_set(repeats))]
        return self._choose(found) if found else None

    def _choose(self, found: Sequence[_Candidate]) -> _Candidate:
        """Of accounts and their owners, the owners. Then the most personal, and the one of whom most is said."""

        def owns(owner: _Candidate, own: _Candidate) -> bool:
            is_coarser = {*own.key, *own.facts} >= set(owner.key) and owner.n_people < 0.8 * own.n_people
            return is_coarser and owner.is_id and (owner.personal >= own.personal or owner.traits >= own.traits > 0)

        def is_sparse(part: _Candidate, whole: _Candidate) -> bool:
            """Whether `part` tells the same people apart, but only the few who have it, as a remark does."""
            return whole.is_id and set(whole.key) <= set(part.facts) and part.n_people < 0.8 * whole.n_people

        found = [each for each in found if not any(is_sparse(each, other) for other in found)]
        return max((each for each in found if not any(owns(other, each) for other in found)), key=self._rank)

    def _rank(self, candidate: _Candidate) -> tuple[float, ...]:
        first, said = self.signs[candidate.key[0]], self.entropy[[*candidate.key, *candidate.facts]].sum()
        size = said.round() if candidate.is_id else -candidate.n_people  # a set is best without a visit's columns
        return candidate.personal, candidate.is_id, size, first.is_named, first.is_serial, first.identifies

    def _traits_of(self, repeats: Repeats) -> list[int]:
        return [j for j in self.traits if repeats.agree_on(j, self.signs[j].numbers)]

    def _has_strangers(self, traits: Sequence[int]) -> bool:
        """Whether sex or age varies within a key that fixes only `traits`. A second such column may be a doctor's."""
        return {self.signs[j].is_sex for j in traits} != {self.signs[j].is_sex for j in self.traits}

    def _is_thing(self, repeats: Repeats) -> bool:
        own, facts = self.signs[repeats.key[0]], [self.signs[j] for j in repeats.fixed]
        is_personal = any(each.is_trait or each.kind in ("name", "e-mail address") for each in facts)
        if is_personal and not self._has_strangers(self._traits_of(repeats)):
            return False
        if own.identifies and (own.kind != "long number" or own.is_named):
            return False
        if len(facts) == len(self.repeating) - 1 > 2:  # whole rows repeat
            return False
        if own.names_things or own.is_label or (hints_at(own.profile, "place") and own.kind is None):
            return True
        has_title = any(each.names_things for each in facts if each.count > NEARLY_ALL * own.count)
        return has_title or (bool(facts) and own.is_calendar)

    def _facts(self, repeats: Repeats) -> list[int]:
        """The separate things that the key says: not another name for it, nor a number that only rescales another."""
        each, facts = self.codes[repeats.first_rows], []
        seen: list[np.ndarray] = []
        for j in (*repeats.key, *repeats.independent(repeats.fixed)):
            own = self.signs[j]
            if own.numbers is not None:
                seen.append(own.numbers[each[:, j]])
                if any(go_together(seen[-1], other, 0.9) for other in seen[:-1]):
                    continue
            is_alias = own.count > NEARLY_ALL * len(each) and not own.kind and own.numbers is None
            if j not in repeats.key and not is_alias:
                facts.append(j)
        return facts

    def _candidate(self, repeats: Repeats, traits: Sequence[int], *, is_id: bool) -> _Candidate:
        personal = len(traits) + sum(self.signs[j].identifies for j in (*repeats.key, *repeats.fixed))
        return _Candidate(repeats.key, tuple(repeats.fixed), len(traits), personal, is_id, len(repeats.sizes))

    def _judge_column(self, repeats: Repeats) -> _Candidate | None:
        own, traits = self.signs[repeats.key[0]], self._traits_of(repeats)
        facts = self._facts(repeats) if repeats.fixed else []
        is_key = own.identifies or own.is_serial or own.is_long_key
        is_told = self.entropy[facts].sum() >= max(TELLING, np.log(own.count) - 1)
        # A salary or a date of birth is somebody's own. An office or a department is what a manager's rows share.
        numbers = [self.signs[j].count for j in facts if self.signs[j].numbers is not None]
        has_own = 2 * max(numbers, default=0) > own.count > FEW_VALUES
        if self._has_strangers(traits) and not (is_key and has_own):
            return None
        if self.rows_are_named and not (own.is_named or has_own or traits):
            return None
        if own.count < FEWEST_GROUPS:  # as few could be wards or doctors, unless each has an age and more
            is_few = len(facts) >= 3 and any(self.signs[j].tells_age for j in repeats.fixed)
            return self._candidate(repeats, traits, is_id=True) if is_few and (is_key or len(traits) > 1) else None
        # With few of them and little said of each, they are the staff, and the rows are other people.
        are_many = own.count > max(FEW_VALUES, 2 * np.sqrt(self.n_rows)) or (own.is_named and not self.rows_are_named)
        if is_key and (is_told or are_many or set(traits) & set(facts)):
            return self._candidate(repeats, traits, is_id=True)
        if not traits and self._is_computed(repeats, repeats.key[0], facts):
            return None
        enough = own.count >= (1 if traits else 2) * FEWEST_GROUPS
        is_exact = own.profile.kind == "string" and own.numbers is None
        if enough and own.may_be_key and is_told and repeats.agreement > 0.95 and own.count > FEW_VALUES:
            return self._candidate(repeats, traits, is_id=True) if not repeats.follow_popularity else None
        if enough and self._says_much(repeats, traits):
            return self._candidate(repeats, traits, is_id=is_exact or repeats.agreement > 0.98)
        return None

    def _is_computed(self, repeats: Repeats, result: int, terms: Sequence[int]) -> bool:
        """Whether the rows agree only because they have the same few terms of a total."""
        return self.signs[result].numbers is not None and len(terms) > 1 and repeats.follows_from(terms)

    def _says_much(self, repeats: Repeats, traits: Sequence[int]) -> bool:
        """Whether repeats with no identifier to show for them are a pattern of the table, and not of a few columns."""
        share, is_set = len(repeats.fixed) / max(len(self.repeating) - len(repeats.key), 1), len(repeats.key) > 1
        least_share = 0 if len(traits) > 1 and not is_set else 0.15 if set(traits) & set(repeats.fixed) else 0.25
        if len(repeats.fixed) < 2 or repeats.follow_popularity or share < least_share:
            return False
        facts = self._facts(repeats)
        if len(facts) >= 2 and not is_set and (share == 1 or (share >= 0.5 and traits)):
            return True
        return len(facts) >= (2 if traits or is_set else 3) and bool(self.entropy[facts].sum() >= TELLING)

    def _sets(self, of_things: set[int]) -> Iterator[Repeats]:
        """Random sets of columns, each just enough to tell most people apart. Some will hold only their facts."""
        pool, seen = [j for j in self.repeating if j not in of_things], set()
        for _ in range(TRIED_SETS if pool else 0):
            order = self.rng.permutation(pool)
            enough = np.log(len(self.codes)) + self.rng.uniform(-1, 3)
            key = tuple(sorted(order[: np.searchsorted(np.cumsum(self.entropy[order]), enough) + 1].tolist()))
            if len(key) > 1 and key not in seen:
                seen.add(key)
                self.tried.append(Repeats(self.codes, key))
                yield self.tried[-1]

    def _judge_set(self, repeats: Repeats) -> _Candidate | None:
        traits = [j for j in self.traits if j in (*repeats.key, *repeats.fixed)]
        if self.rows_are_named and not traits:
            return None
        if not self._says_much(repeats, traits) or repeats.excess < 2 or repeats.is_crossing:
            return None
        whole = Repeats(self.codes, (*repeats.key, *repeats.fixed))
        *terms, finest = sorted(whole.key, key=lambda j: self.signs[j].count)
        if whole.are_of_one_kind or (not traits and self._is_computed(whole, finest, terms)):
            return None
        return self._candidate(repeats, traits, is_id=False)
