"""Who is compared with whom, and at which cut-off: every notion of fairness is a list of these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synthcity_fairvq.fairness.linear import regress
from synthcity_fairvq.table import Indices, Mask

FEWEST_PEOPLE = 10  # with a given outcome in a group, for a rate among them to mean anything
WINDOW = 0.3  # of the rows beyond a cut-off, that count in part on either side of it


class Selections(NamedTuple):
    """For each group: the selections that it gets over those that it is `owed`, and the people that those stand for."""

    ratios: np.ndarray
    owed: np.ndarray
    events: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Groups compared among some rows.

    Attributes:
        member, due: (rows, groups), whether a row is in the group, and the chance that a row like it is.
        people, sizes: (groups,), the people, or 0 where they are too few to be measured, and the rows.
    """

    member: np.ndarray
    due: np.ndarray
    people: Indices
    sizes: np.ndarray

    @classmethod
    def among(cls, rows: Mask, group: Indices, people: Indices, strata: np.ndarray) -> Comparison:
        """Rows are alike if their (rows, any) `strata` are. To regress on them makes what is due add up exactly."""
        member = np.eye(len(people), dtype=np.float32)[group] * rows[:, None]
        due = strata @ regress(strata, member, 1e3 * rows) * rows[:, None]
        return cls(member, due.astype(np.float32), people * (people >= FEWEST_PEOPLE), member.sum(axis=0))

    def of(self, selected: np.ndarray) -> Selections:
        owed = (selected @ self.due).clip(min=0) + 1e-3
        return Selections((selected @ self.member + 1e-3) / owed, owed, self.people * owed / (self.sizes + 1))


class Cut(NamedTuple):
    """The share `rate` of rows is selected: from the top, or from the bottom where it is negative.

    Attributes:
        enough: The share of a model's aim that will do here.
    """

    rate: float
    comparisons: Sequence[Comparison]
    enough: float = 1.0

    def select(self, scores: np.ndarray, ordered: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """How far each row is selected, and the slope of that in its score. Cuts can share the `ordered` scores.

        Rows near the cut-off count in part, which steadies small groups' rates and gives the solver a slope.
        """
        below, reach = -self.rate % 1, WINDOW * min(abs(self.rate), 1 - abs(self.rate), 0.25)
        places = (np.array([below - reach, below, below + reach]) * (len(scores) - 1)).astype(int)
        low, cut, high = (np.partition(scores, places) if ordered is None else ordered)[places]
        width = np.float32(np.sign(self.rate) * max(high - low, 0.1))  # a smaller gap in scores is lost on a model
        selected = (0.5 + (scores - cut) / width).clip(0, 1)
        return selected, ((selected > 0) & (selected < 1)) / width

    def selections(self, scores: np.ndarray) -> list[Selections]:
        selected = self.select(scores)[0]
        return [each.of(selected) for each in self.comparisons]

    def excesses(self, scores: np.ndarray) -> np.ndarray:
        """By how many standard errors each group of each comparison gets more than it is due."""
        return np.concatenate([(each.ratios - 1) * np.sqrt(each.events) for each in self.selections(scores)])

    def fewest_events(self, scores: np.ndarray) -> float:
        """How many people of the smallest measured group are due to be selected."""
        events = np.concatenate([each.events for each in self.selections(scores)])
        return float(events[events > 0].min(initial=np.inf))

    def least_ratio(self, scores: np.ndarray) -> tuple[float, int]:
        """The lowest group's ratio over the highest's, and that group.

        Each ratio is first drawn towards 1, by the share of a gap that chance could explain.
        """
        shrunk = (1 + events / (events + 3) * (ratios - 1) for ratios, _, events in self.selections(scores))
        return min((float(ratios.min() / ratios.max()), int(ratios.argmin())) for ratios in shrunk)
