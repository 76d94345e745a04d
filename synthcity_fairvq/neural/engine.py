"""What the pipeline asks of a generator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
import torch

from synthcity_fairvq.neural.training import Run
from synthcity_fairvq.table import Indices, Known, TrainingRows, Values


@dataclass(frozen=True)
class Grouping:
    """The protected group of each training row, numbered from 0, and the columns that decide it."""

    of_row: Indices
    n_groups: int
    columns: tuple[int, ...]


class Engine(Protocol):
    """A fitted generator. It is a `@stored` dataclass, and holds no training row."""

    def sample(
        self, known: Known, rng: np.random.Generator, device: torch.device, *, groups: Indices | None, guidance: float
    ) -> Values:
        """One row for each row of `known`, with its fixed cells exactly, and the other cells following them.

        Numbers lie on their column's grid and within its training range. `groups` are the protected
        groups that the rows should belong to; an engine may miss, as the pipeline checks and asks again.
        """


Train: TypeAlias = Callable[[TrainingRows, Grouping, Run], Engine]
"""A generator's `fit`, with its configuration."""


TEACHER_PEOPLE = 5_000
"""By default, a table of fewer people than this is taught to the networks by trees."""


def student_share(rows: TrainingRows) -> float:
    """The share of the usual training that `rows` need. The smaller a teacher's table, the less its trees hold."""
    return 1.0 if rows.real is None else min(max((rows.real.n_people / TEACHER_PEOPLE) ** 1.5, 0.25), 1.0)
