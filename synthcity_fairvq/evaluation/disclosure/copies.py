"""The tests on the closest rows and on the outliers, and the smallest leak that they would have found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.linkage import NOBODY, Linker
from synthcity_fairvq.evaluation.disclosure.records import Quantiles, Records
from synthcity_fairvq.evaluation.disclosure.significance import (
    LEVEL,
    LEVEL_ALONE,
    Count,
    against_holdout,
    against_pairs,
    share_of_pairs,
)
from synthcity_fairvq.evaluation.metrics import fingerprints
from synthcity_fairvq.table import Indices, Mask, People

OUTLIERS = 0.03
POWER = 0.9
_MOST_CELLS = 2_000_000  # of each table, that are looked up
_MOST_PLANTED = 5_000
_TRIALS = 50
# Pairs of real people are a control only for the very closest matches. Further down, a generator that merely
# favours common rows would outnumber them.
_CUTS_AGAINST_PAIRS = 3


@dataclass(frozen=True)
class Cut:
    """The count of the training people `among` some whose match leads by more than `lead`."""

    among: Mask
    lead: float
    count: Count


@dataclass(frozen=True)
class Copies:
    """What the two tests found.

    Attributes:
        closest, outliers: The count that shows copying most clearly, if any does.
        held_out: Likewise among the held-out people, whom a generator that never saw them cannot copy.
        n_exposed: The training people with a row that fewer than `min_count` people have.
        smallest_leak: How many of them must be copied, with one cell changed, for a sign to be found with the
            probability `POWER`. None if no number is enough.
    """

    closest: Count | None
    outliers: Count | None
    held_out: Count | None
    n_exposed: int
    smallest_leak: int | None


def find_copies(records: Records, used: Mask, min_count: int, rng: np.random.Generator) -> Copies:
    """Only the `used` columns are compared."""
    real, synthetic = records.real.columns(used), records.synthetic.columns(used)
    people, is_member, most = records.people, records.is_member, _MOST_CELLS // int(used.sum())
    # A row that several people have stands for the first of them, so that duplicates cannot hide one another's copy.
    _, distinct, row = np.unique(fingerprints(real.low.astype(float)), return_index=True, return_inverse=True)
    held_by = People(people).holding(row)[row]
    linker = Linker(real[distinct], people[distinct], rng)
    leads = _highest(*linker.link(synthetic[:most]), len(is_member))
    own, has_twin = people[:most], held_by[:most] > 1
    best, lead = linker.link(real[:most], own=np.where(has_twin, NOBODY, own))
    natural = _highest(np.where(has_twin, own, best), lead, len(is_member))
    n_looked_up = min(most, len(synthetic)), len(np.unique(own))

    oddity = _highest(people, _oddity(real, records.values[:, used]), len(is_member))
    everyone, odd = np.ones_like(is_member), oddity >= np.quantile(oddity, 1 - OUTLIERS)
    closest, outliers = (list(_cuts(among, leads, natural, is_member, n_looked_up)) for among in (everyone, odd))

    exposed = np.sort(distinct[(held_by[distinct] < max(min_count, 2)) & is_member[people[distinct]]])
    exposed = exposed[~pd.Series(people[exposed]).duplicated()]
    planted = exposed[:_MOST_PLANTED]
    best, gained = linker.link(_with_one_cell_changed(real, planted, rng))
    gained *= (best == people[planted]) & (rng.random(len(best)) * len(synthetic) < most)
    smallest = _smallest_leak(closest + outliers, people[planted], gained, leads, rng)
    held_out: list[Cut] = []
    if not is_member.all():
        closest += _cuts_alone(everyone, leads, natural, is_member, n_looked_up)
        outliers += _cuts_alone(odd, leads, natural, is_member, n_looked_up)
        held_out += _cuts_alone(everyone, leads, natural, ~is_member, n_looked_up)
    return Copies(_clearest(closest), _clearest(outliers), _clearest(held_out), len(exposed), smallest)


def _highest(people: Indices, scores: np.ndarray, n_people: int) -> np.ndarray:
    highest = np.zeros(n_people)
    np.maximum.at(highest, people, scores)
    return highest


def _oddity(rows: Quantiles, values: np.ndarray) -> np.ndarray:
    """Minus each row's log likelihood, if columns were independent and numbers normal."""
    numbers = pd.DataFrame(values[:, ~rows.is_label])
    extreme = (((numbers - numbers.mean()) / numbers.std()) ** 2 / 2).sum(axis=1).to_numpy(dtype=float)
    return extreme - np.log(rows.high - rows.low)[:, rows.is_label].sum(axis=1)


def _cuts(
    among: Mask, leads: np.ndarray, natural: np.ndarray, is_member: Mask, n_looked_up: tuple[int, int]
) -> Iterator[Cut]:
    """`leads` and `natural` are (people,): the greatest lead of each for a synthetic row, and for another person's."""
    members, others = leads[among & is_member], leads[among & ~is_member]
    for lead, found, control, level in _ladder(members, others):
        yield Cut(among, lead, against_holdout(found, control, len(members), len(others), level))
    pairs = np.sort(natural[among])[::-2]  # two real people who match are found from both sides
    share = share_of_pairs(*n_looked_up, is_member[among].mean())
    for lead, found, control, level in _ladder(members, np.append(others, pairs))[:_CUTS_AGAINST_PAIRS]:
        yield Cut(among, lead, against_pairs(found, control, len(members), share, level))


def _cuts_alone(
    among: Mask, leads: np.ndarray, natural: np.ndarray, tested: Mask, n_looked_up: tuple[int, int]
) -> Iterator[Cut]:
    """The `tested` people against real pairs alone: a holdout that was copied too hides copies as a control."""
    own, (n_synthetic, n_real) = leads[among & tested], n_looked_up
    share = share_of_pairs(n_synthetic * tested[among].mean(), n_real, 1)
    for lead, found, control, level in _ladder(own, np.sort(natural[among])[::-2], LEVEL_ALONE)[:_CUTS_AGAINST_PAIRS]:
        yield Cut(among, lead, against_pairs(found, control, len(own), share, level))


def _ladder(members: np.ndarray, controls: np.ndarray, level: float = LEVEL) -> list[tuple[float, int, int, float]]:
    """Cuts at the highest control, the second, the fourth and so on: the lead, how many of each exceed it, and a level.

    The levels add up to less than `level`, and favour the top, where a small leak shows.
    """
    leads = np.sort(controls)[::-1][2 ** np.arange(len(controls).bit_length()) - 1]
    return [
        (lead, int((members > lead).sum()), int((controls > lead).sum()), level / (k * (k + 1)))
        for k, lead in enumerate(leads, 1)
    ]


def _clearest(cuts: list[Cut]) -> Count | None:
    signs = [cut.count for cut in cuts if cut.count.is_sign]
    return max(signs, key=lambda count: (count.found - count.expected) ** 2 / count.found, default=None)


def _with_one_cell_changed(real: Quantiles, rows: Indices, rng: np.random.Generator) -> Quantiles:
    """These rows, each with a cell of some other row, and one that differs if ten tries find any."""
    copies, left = real[rows], np.arange(len(rows))
    for _ in range(10):
        donor, column = rng.integers(len(real), size=len(left)), rng.integers(len(real.is_label), size=len(left))
        copies.low[left, column], copies.high[left, column] = real.low[donor, column], real.high[donor, column]
        left = left[copies.low[left, column] == real.low[rows[left], column]]
    return copies


def _smallest_leak(
    cuts: list[Cut], people: Indices, gained: np.ndarray, leads: np.ndarray, rng: np.random.Generator
) -> int | None:
    """Add the copies of `people`, whose leads are `gained`, in random orders until some cut shows a sign."""
    adds = np.array([cut.among[people] & (gained > cut.lead) & (leads[people] <= cut.lead) for cut in cuts])
    # Matches beyond chance may be a leak already, so they do not help the planted ones to show.
    lacking = np.array([cut.count.needed - min(cut.count.found, int(cut.count.expected)) for cut in cuts])[:, None]
    orders = (rng.permutation(len(people)) for _ in range(_TRIALS))
    unseen = [(adds[:, order].cumsum(axis=1) < lacking).all(axis=0).sum() for order in orders]
    most_unseen = int(np.quantile(unseen, POWER, method="higher"))
    return most_unseen + 1 if most_unseen < len(people) else None
