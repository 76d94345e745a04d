"""Who a person is: the unit that thresholds count and that holdouts keep together.

A column, or a set of columns, whose repeats fix several others describes something that has several rows. Whether
that is a person or a thing is judged from the values, and where they do not tell, it is taken to be a person.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from synthcity_fairvq.options import TableOptions
from synthcity_fairvq.table.disclosure.hints import hints_at
from synthcity_fairvq.table.disclosure.identifiers import NEARLY_ALL, WORDED, Kind, is_formatted_key, some_texts
from synthcity_fairvq.table.disclosure.names import is_placeholder
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.repeats import FEWEST_GROUPS, Repeats, chance_of_agreeing, groups_by
from synthcity_fairvq.table.rows import FEW_VALUES, SHORT_LIST, Indices
from synthcity_fairvq.table.types import Profile, find_scale

MOST_ROWS = 40_000
MOST_COLUMNS = 200
MOST_KEYS = 40
STRAY = 0.05
TRIED_SETS = 48
TELLING = 2.0
"""The nats of facts that make a description. A survey weight fixes sex and race, and is no person."""

_SEXES = re.compile("[mfwh]|(fe)?male|(wo)?man|männlich|weiblich|homme|femme|hombre|mujer")


class _Candidate(NamedTuple):
    """The best has the most of each of the first five, in turn.

    Attributes:
        traits: How many of the table's columns of sex and date of birth it fixes.
        evidence: 2 for a person's ID or traits, 1 for a direct identifier, and 0 for repeats alone.
        is_exact: Whether strangers do not share it by chance, as they do an age.
        facts: The columns that it fixes.
    """

    is_named: bool
    traits: int
    evidence: int
    is_exact: bool
    rows_each: float
    key: tuple[int, ...]
    facts: tuple[int, ...] = ()


def find_people(profiles: Sequence[Profile], kinds: Sequence[Kind | None], options: TableOptions) -> People:
    """`kinds` are the direct identifiers among the columns."""
    entity, min_count, names = options["entity"], options["min_count"], [profile.name for profile in profiles]
    n_rows = len(profiles[0].codes)
    if entity is False or (entity is None and min_count == 1):
        return People(np.arange(n_rows), min_count)
    if entity is not None:
        return People(groups_by(profiles[names.index(entity)].codes[:, None]), min_count, (entity,))

    declared = {name for name, role in (options["roles"] or {}).items() if role == "category"}
    search = _Search(profiles, kinds, declared)
    if best := search.best():
        of_row, key = _people_of(profiles, best), tuple(names[j] for j in best.key)
        # A few stray repeats with no ID to them matter only where they crowd, which is looked for below.
        if (len(key) == 1 and best.evidence) or of_row.max() < (1 - STRAY) * n_rows:
            return People(of_row, min_count, key, "inferred" if best.evidence else "assumed")
    of_row, columns = np.arange(n_rows), set[int]()
    for facts in search.lone_crowds(min_count):
        matches = np.sum([profiles[j].codes == code for j, code in facts], axis=0) >= len(facts) - (len(facts) > 5)
        of_row[matches], columns = of_row[matches.argmax()], columns | {j for j, _ in facts}
    key = tuple(names[j] for j in sorted(columns))
    return People(pd.factorize(of_row)[0], min_count, key, "assumed" if key else "")


def _codes(profile: Profile) -> Indices:
    """With a placeholder such as "unknown" taken as missing, so that it does not pass for one person."""
    empty = [at for at in np.flatnonzero(profile.rows > 1)[:1000] if is_placeholder(profile.values.iloc[at])]
    return np.where(np.isin(profile.codes, empty), -1, profile.codes)


def _people_of(profiles: Sequence[Profile], best: _Candidate) -> Indices:
    """A value of the key whose rows do not share their facts, such as 0 for every guest, is several people."""
    key = np.column_stack([_codes(profiles[j]) for j in best.key])
    groups = groups_by(key)
    if not best.facts:
        return groups
    facts = np.column_stack([profiles[j].codes for j in best.facts])
    first = np.unique(groups, return_index=True)[1][groups]
    chance = np.mean([chance_of_agreeing(column) for column in facts.T])
    agreement = np.bincount(groups, (facts == facts[first]).mean(1)) / np.bincount(groups)
    mixed = (agreement < (1 + chance) / 2) & (np.bincount(groups) > 4 * np.median(np.bincount(groups)))
    return groups_by(np.column_stack([groups, facts * mixed[groups, None]]))


class _Search:
    """The search, on a random part of a long table. Columns are numbered as in `profiles`."""

    def __init__(self, profiles: Sequence[Profile], kinds: Sequence[Kind | None], labels: set[Hashable]) -> None:
        self.profiles, self.kinds, self.labels, self.n_rows = profiles, kinds, labels, len(profiles[0].codes)
        self.rng = np.random.default_rng(0)  # who a person is must not depend on the user's seed
        rows = self.rng.permutation(self.n_rows)[: min(MOST_ROWS, MOST_ROWS * MOST_COLUMNS // len(profiles))]
        self.codes = np.array([_codes(profile)[rows] for profile in profiles], dtype=np.int64).T
        self.entropy = -np.log([max(chance_of_agreeing(column), 1e-12) for column in self.codes.T])
        self.repeating = [j for j, each in enumerate(profiles) if 1 < len(each.values) < each.rows.sum()]
        self.traits = {j for j in range(len(profiles)) if _is_sex(profiles[j]) or _is_birth(profiles[j])}
        self.of_things: set[int] = set()
        self.tried: list[Repeats] = []

    def best(self) -> _Candidate | None:
        """None if each row is a person."""
        by_size = sorted(
            self.repeating, key=lambda j: (self.profiles[j].kind == "floating", -len(self.profiles[j].values))
        )
        keys = [j for j in by_size if len(self.profiles[j].values) >= FEWEST_GROUPS]
        keys = sorted(sorted(keys, key=lambda j: not self._identifies(j))[:MOST_KEYS])
        singles = [Repeats(self.codes, (j,)) for j in keys]
        for repeats in singles:
            if self._is_thing(repeats):
                self.of_things |= {*repeats.key, *repeats.fixed}
        found = [each for repeats in singles if (each := self._judge_column(repeats))]
        self.tried = [repeats for repeats in singles if repeats.key[0] not in self.of_things]
        if not any(each.is_exact for each in found):
            found += [each for repeats in self._sets() if (each := self._judge_set(repeats))]
        if not found:
            return None
        # Rows may be the people, and what repeats their doctor or their manager.
        distinct = [j for j, each in enumerate(self.profiles) if len(each.values) == each.rows.sum() > self.n_rows / 2]
        named, direct = any(map(self._is_named, distinct)), any(self.kinds[j] in WORDED for j in distinct)
        best = max(
            [*found, _Candidate(named, len(self.traits), 2 if named else 1 if direct else 0, False, 1.0, ())],
            key=self._rank,
        )
        return best if best.key else None

    def _rank(self, candidate: _Candidate) -> tuple[Any, ...]:
        # A table that gives each person a new ID in every row still repeats their traits.
        repeats_traits = (
            bool(candidate.key and self.traits) and candidate.traits == len(self.traits) and candidate.rows_each >= 2
        )
        return (candidate.is_named or repeats_traits, *candidate[1:5])

    def lone_crowds(self, min_count: int) -> list[list[tuple[int, int]]]:
        sparse = [repeats for repeats in self.tried if len(repeats.sizes) > len(self.codes) / 4]
        ends = np.array(list(map(_ends, self.profiles))).T
        crowds = {tuple(facts) for each in sparse for facts in each.lone_crowds(min_count, ends)}
        return [list(facts) for facts in sorted(crowds) if self._describe_someone(facts)]

    def _describe_someone(self, facts: Sequence[tuple[int, int]]) -> bool:
        """A few columns of a wide table agree for other reasons, as a loan's size, rate and instalment do."""
        telling = [j for j, code in facts if 4 * self.profiles[j].rows[code] < self.n_rows]
        is_personal = any(self._identifies(j) or self._is_personal(j) for j, _ in facts)
        return is_personal or 5 * len(telling) >= len(self.profiles)

    def _is_personal(self, j: int) -> bool:
        return j in self.traits or hints_at(self.profiles[j], "age")

    def _is_named(self, j: int) -> bool:
        profile = self.profiles[j]
        has_digits = profile.share_matching(r"(?s)\D*\d.*") > 0.5 or self.kinds[j] is not None
        is_count = (
            profile.kind != "string" and " " not in profile.words and not profile.words.endswith(("id", "ssn", "mrn"))
        )
        return hints_at(profile, "person's key") and has_digits and not is_count

    def _identifies(self, j: int) -> bool:
        """A given name or a surname alone is shared by strangers."""
        return self._is_named(j) or self.kinds[j] not in (None, "given name", "surname")

    def _is_thing(self, repeats: Repeats) -> bool:
        (j,) = repeats.key
        profile = self.profiles[j]
        if self._identifies(j) or (len(self.traits) > 1 and self.traits <= set(repeats.fixed)):
            return False
        return (
            hints_at(profile, "thing") or profile.name in self.labels or (bool(repeats.fixed) and _is_calendar(profile))
        )

    def _facts(self, repeats: Repeats) -> list[int]:
        """The separate things that the key says: not another name for it, nor a number that only rescales another."""
        each, facts = self.codes[repeats.first_rows], []
        ranks: dict[int, pd.Series] = {}
        for j in (*repeats.key, *repeats.independent(repeats.fixed)):
            values = self.profiles[j].values
            if values.dtype.kind in "iuf" and len(values) > 2:
                ranks[j] = pd.Series(np.append(values.to_numpy(dtype=float), np.nan)[each[:, j]]).rank()
                with np.errstate(all="ignore"):
                    if any(abs(ranks[j].corr(ranks[other])) > 0.9 for other in ranks if other != j):
                        continue
            is_alias = len(values) > NEARLY_ALL * len(each) and not self.kinds[j] and values.dtype == object
            if j not in repeats.key and not (is_alias and find_scale(self.profiles[j], None) is None):
                facts.append(j)
        return facts

    def _candidate(self, repeats: Repeats, evidence: int) -> _Candidate:
        traits = sum(map(repeats.agree_on, self.traits))
        named = len(repeats.key) == 1 and self._is_named(repeats.key[0])
        exact = named or self.profiles[repeats.key[0]].kind == "string" or repeats.agreement == 1
        return _Candidate(
            named, traits, evidence, exact, float(repeats.sizes.mean()), repeats.key, tuple(repeats.fixed)
        )

    def _describes_people(self, repeats: Repeats) -> bool:
        return any(map(self._is_personal, (*repeats.key, *repeats.fixed)))

    def _judge_column(self, repeats: Repeats) -> _Candidate | None:
        (j,) = repeats.key
        profile, count = self.profiles[j], len(self.profiles[j].values)
        if self._is_named(j):
            return self._candidate(repeats, 2)
        if j in self.of_things and not self._identifies(j):
            return None
        direct, is_key = self._identifies(j), is_formatted_key(profile)
        n_facts, personal = len(self._facts(repeats)) if repeats.fixed else 0, self._describes_people(repeats)
        evidence = 2 if personal and n_facts else int(direct)
        if direct or is_key:
            # With few of them and little said of each, they are the staff, and the rows are other people.
            by_itself = count > max(FEW_VALUES, 2 * np.sqrt(self.n_rows)) and (direct or _is_serial(profile))
            needed = 0 if by_itself else 2 - direct if count > FEW_VALUES else 2
            if n_facts >= needed and (personal or count > FEW_VALUES):
                return self._candidate(repeats, evidence)
        enough = count >= (1 if personal else 2) * FEWEST_GROUPS
        if not (enough and self._says_much(repeats, 3 - personal)):
            return None
        found = self._candidate(repeats, evidence)
        return found if found.is_exact or repeats.agreement > 0.95 else _with_facts(found)

    def _says_much(self, repeats: Repeats, fewest_facts: int) -> bool:
        """Whether repeats with no identifier to show for them are a pattern of the table, and not of a few columns."""
        share = len(repeats.fixed) / max(len(self.repeating) - len(repeats.key), 1)
        if len(repeats.fixed) < 2 or repeats.follow_popularity or share < (0.15 if fewest_facts < 3 else 0.25):
            return False
        facts = self._facts(repeats)
        if share >= 0.5 and len(facts) >= 2 and len(repeats.key) == 1 and (share == 1 or fewest_facts < 3):
            return True
        return len(facts) >= fewest_facts and bool(self.entropy[facts].sum() >= TELLING)

    def _sets(self) -> Iterator[Repeats]:
        """Random sets of columns, each just enough to tell most people apart. Some will hold only their facts."""
        pool, seen = [j for j in self.repeating if j not in self.of_things], set()
        for _ in range(TRIED_SETS if pool else 0):
            order = self.rng.permutation(pool)
            enough = np.log(len(self.codes)) + self.rng.uniform(-1, 3)
            key = tuple(sorted(order[: np.searchsorted(np.cumsum(self.entropy[order]), enough) + 1].tolist()))
            if len(key) > 1 and key not in seen:
                seen.add(key)
                self.tried.append(Repeats(self.codes, key))
                yield self.tried[-1]

    def _judge_set(self, repeats: Repeats) -> _Candidate | None:
        if not self._says_much(repeats, 2) or repeats.excess < 2 or repeats.is_crossing:
            return None
        found = _with_facts(self._candidate(repeats, 2 * self._describes_people(repeats)))
        return None if Repeats(self.codes, found.key).are_of_one_kind else found


def _with_facts(found: _Candidate) -> _Candidate:
    """With its facts in the key, so that strangers who share the key by chance are told apart."""
    return found._replace(key=tuple(sorted((*found.key, *found.facts))), facts=(), is_exact=True)


def _ends(profile: Profile) -> tuple[int, int]:
    """The codes of zero or else the least number, and of the greatest."""
    if profile.values.dtype.kind not in "iuf" or profile.values.empty:
        return -1, -1
    numbers = profile.values.to_numpy(dtype=float)
    return int(np.where(numbers == 0, -np.inf, numbers).argmin()), int(numbers.argmax())


def _is_serial(profile: Profile) -> bool:
    """Codes such as diagnoses have many prefixes and few digits, or a few that are far commoner than the rest."""
    texts = some_texts(profile)
    in_series = len({re.split(r"\d", text)[0] for text in texts}) == 1 or profile.share_matching(r"(\D*\d){5}.*") > 0.5
    return in_series and bool(np.sort(profile.rows)[-FEWEST_GROUPS] < 20 * np.median(profile.rows))


def _is_sex(profile: Profile) -> bool:
    if profile.kind != "string" or not 2 <= len(profile.values) <= SHORT_LIST:
        return False
    is_word = np.array([bool(_SEXES.fullmatch(value.strip().casefold())) for value in profile.values])
    return bool(is_word.sum() >= 2 and profile.rows[is_word].sum() > 0.8 * profile.rows.sum())


def _dates(profile: Profile) -> np.ndarray:
    """The distinct moments in order, in seconds; none if the column holds no dates."""
    scale = find_scale(profile, None) if len(profile.values) >= FEWEST_GROUPS else None
    seconds = profile.on(scale) if scale is not None and scale.unit == "date" else np.zeros(0)
    return np.unique(seconds[~np.isnan(seconds)])


def _is_birth(profile: Profile) -> bool:
    return hints_at(profile, "birth") and len(_dates(profile)) > 0


def _is_calendar(profile: Profile) -> bool:
    """Whether the column steps through days, weeks or months, each of which has its weather or its prices."""
    steps = np.diff(_dates(profile))
    return (
        len(steps) > 0
        and not hints_at(profile, "birth")
        and bool(np.isclose(steps, np.median(steps), rtol=0.11).mean() > 0.7)
    )
