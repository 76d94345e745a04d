"""Every relation between two variables, as the share of rows with one event among those with another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from synthcity_fairvq.evaluation.losses.shares import Shares, Stack
from synthcity_fairvq.evaluation.losses.variables import Event, Variable
from synthcity_fairvq.table import Indices, Mask

MOST_CONDITIONS = 1_500
MOST_OF_ONE_VARIABLE = 12
FAINT = 0.05
"""A phi coefficient below this in both tables is no relation."""


class Pairs(NamedTuple):
    """Relations, one at each position of these arrays.

    Attributes:
        given, then: The variables of the condition and of the event.
        condition, event: Their places in `Conditions`. A condition of -1 is a group of the variable's labels.
        shares: Of the event, among the rows that meet the condition.
        base, reach: (2, pairs): the shares of all real and synthetic rows that have the event, and the condition.
    """

    given: Indices
    then: Indices
    condition: Indices
    event: Indices
    shares: Shares
    base: np.ndarray
    reach: np.ndarray

    @property
    def lift(self) -> np.ndarray:
        """(2, pairs): how much likelier the event is with the condition than without it."""
        return (np.array(self.shares[:2]) - self.base) / (1 - self.reach).clip(min=1e-9) * (self.reach % 1 > 0)

    @property
    def phi(self) -> np.ndarray:
        return _phi(self.lift * self.reach * (1 - self.reach), self.reach, self.base)


def _phi(covariance: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return covariance / np.sqrt(first * (1 - first) * second * (1 - second)).clip(min=1e-4)


@dataclass(frozen=True)
class Conditions:
    """The variables' conditions side by side. `owners` has the variable of each."""

    variables: Sequence[Variable]
    events: Sequence[Event]
    owners: Indices
    stack: Stack

    @classmethod
    def of(cls, variables: Sequence[Variable], stack: Stack) -> Conditions:
        each = int(np.clip(MOST_CONDITIONS // len(variables), 2, MOST_OF_ONE_VARIABLE))
        chosen = [
            (at, event)
            for at, variable in enumerate(variables)
            for event in [e for e in variable.conditions if 0 < e.rows[: stack.n_real].mean() < 1][:each]
        ]
        return cls(variables, [event for _, event in chosen], np.array([at for at, _ in chosen], dtype=int), stack)

    @cached_property
    def rows(self) -> np.ndarray:
        """(rows, conditions), of 0 and 1."""
        return np.array([event.rows for event in self.events], dtype=np.float32).reshape(-1, len(self.stack.people)).T

    @cached_property
    def grouped(self) -> list[int]:
        """The variables with more labels than conditions."""
        counts = np.bincount(self.owners, minlength=len(self.variables))
        return [at for at, v in enumerate(self.variables) if v.codes is not None and v.codes.max() >= counts[at]]

    @property
    def n_tests(self) -> int:
        return len(self.events) * (len(self.events) + len(self.grouped))

    def pairs(self) -> Iterator[Pairs]:
        yield self._crossed()
        yield from map(self._by_group, self.grouped)

    def evidence(self, given: int, condition: int, event: int) -> tuple[str, Mask]:
        """A condition's words and rows."""
        if condition >= 0:
            return self.events[condition][:2]
        is_in_group = np.append(self._groups(given)[:, event], False)[self.variables[given].codes]
        return "one of the labels that favour it", is_in_group & self._tested

    def _crossed(self) -> Pairs:
        tables = [self.rows[side] for side in self.stack.sides]
        base = np.array([own.sum(0, dtype=float) / len(own) for own in tables])
        joint = np.array([(own.T @ own).astype(float) / len(own) for own in tables])
        first, second = base[:, :, None], base[:, None]
        related = np.abs(_phi(joint - first * second, first, second)).max(0) >= FAINT
        i, j = np.nonzero(related & self._apart[self.owners][:, self.owners])
        real, made = (joint[:, i, j] / base[:, i].clip(min=1e-9)).clip(0, 1)
        shares = Shares(real, made, *self.stack.sizes(self.rows > 0)[:, i])
        return Pairs(self.owners[i], self.owners[j], i, j, shares, base[:, j], base[:, i])

    def _by_group(self, given: int) -> Pairs:
        """For each event, the condition is having any label that goes with it among half of the real people."""
        j, groups = np.flatnonzero(self._apart[given, self.owners]), self._groups(given)
        found = []
        for at, rows, base, weights in self._tested_rows:
            labels = self._labels(given, at)
            n, hits, weight = labels.sum(1) @ groups, ((labels @ rows) * groups).sum(0), (labels @ weights) @ groups
            found.append([hits / n.clip(min=1), n**2 / weight.clip(min=1), base, n / max(len(at), 1)])
        share, size, base, reach = np.array(found, dtype=float)[:, :, j].transpose(1, 0, 2)
        shares = Shares(*share, *size)
        return Pairs(np.full(len(j), given), self.owners[j], np.full(len(j), -1), j, shares, base, reach)

    def _labels(self, given: int, at: Indices) -> sparse.csc_array:
        """(labels, rows `at`), one-hot."""
        codes = np.asarray(self.variables[given].codes)
        ones = np.ones(len(held := np.flatnonzero(codes[at] >= 0)), dtype=np.float32)
        return sparse.csc_array((ones, (codes[at][held], held)), (codes.max() + 1, len(at)))

    def _groups(self, given: int) -> Mask:
        """(labels, conditions): whether the label makes the event likelier."""
        return self._labels(given, np.flatnonzero(~self._tested)) @ self._centred > 0

    @cached_property
    def _centred(self) -> np.ndarray:
        rows = np.ascontiguousarray(self.rows[~self._tested])
        return rows - rows.sum(0) / max(len(rows), 1)

    @cached_property
    def _tested_rows(self) -> list[tuple[Indices, np.ndarray, np.ndarray, np.ndarray]]:
        """Of each table: their positions, their conditions, the mean of those, and the rows of each one's person.

        The sum of the last bounds the squares in Kish's size from above, and can be taken label by label.
        """
        weights = np.bincount(self.stack.people)[self.stack.people].astype(float)
        places = (np.flatnonzero(self._tested & own) for own in (self.stack.is_real, ~self.stack.is_real))
        tables = ((at, np.ascontiguousarray(self.rows[at])) for at in places)
        return [(at, rows, rows.sum(0, dtype=float) / max(len(at), 1), weights[at]) for at, rows in tables]

    @cached_property
    def _tested(self) -> Mask:
        return ~(self.stack.is_real & self.stack.chooses)

    @cached_property
    def _apart(self) -> Mask:
        """(variables, variables): whether they are worked out from different columns."""
        sources = [set(variable.columns) for variable in self.variables]
        return np.array([[first.isdisjoint(second) for second in sources] for first in sources])
