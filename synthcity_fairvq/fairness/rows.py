"""The real and generated rows from which the outcome step is learnt, capped to bound its cost."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.fairness.boosting import Features
from synthcity_fairvq.table import Column, Indices, People, TrainingRows, Values

FEWEST_ROWS, MOST_ROWS = 4000, 60_000
MOST_CELLS = 2_000_000
CELLS_A_SECOND = 40_000  # what one core gets through, for all the notions together
MOST_TAUGHT = 20_000  # of the generated rows, train a trial model
CHECKED_ROWS = 5000  # are scored by a model that has not seen them; in a smaller table, all rows are


def _folds(rows: TrainingRows, rng: np.random.Generator) -> list[Indices]:
    """Disjoint sets of whole people. The first starts with those whom the generator was not trained on."""
    n_rows = len(rows.people)
    n_folds = min(max(5, n_rows // CHECKED_ROWS), rows.n_people)
    fold = People(rows.people).folds(n_folds, rng, first=rows.held_out)
    n_checked = min(n_folds, max(1, round(n_folds * CHECKED_ROWS / n_rows)))
    return [np.flatnonzero(fold == k) for k in range(n_checked)]


@dataclass(frozen=True)
class OutcomeRows:
    """Rows that have an outcome, which is column `index`."""

    real: TrainingRows
    generated: Values
    folds: list[Indices]
    index: int
    after: tuple[int, ...]
    legitimate: tuple[int, ...]

    @classmethod
    def gather(
        cls,
        rows: TrainingRows,
        generated: Values,
        index: int,
        after: Sequence[int],
        legitimate: Sequence[int],
        n_targets: int,
        rng: np.random.Generator,
        deadline: float | None,
    ) -> OutcomeRows:
        cells = MOST_CELLS if deadline is None else min(MOST_CELLS, CELLS_A_SECOND * (deadline - time.monotonic()))
        most = int(np.clip(cells / len(rows.columns) / n_targets, FEWEST_ROWS, MOST_ROWS))
        kept, drawn = (rng.permutation(np.flatnonzero(~np.isnan(v[:, index])))[:most] for v in (rows.values, generated))
        real = TrainingRows(rows.columns, rows.values[kept], rows.people[kept], rows.held_out[kept], rows.min_count)
        return cls(real, generated[drawn], _folds(real, rng), index, tuple(after), tuple(legitimate))

    @property
    def column(self) -> Column:
        return self.real.columns[self.index]

    @property
    def n_taught(self) -> int:
        return min(len(self.generated), int(np.clip(len(self.real.values), FEWEST_ROWS, MOST_TAUGHT)))

    def factors(self) -> Features:
        return self.features(without=[j for j in range(len(self.real.columns)) if j not in self.legitimate])

    def features(self, without: Sequence[int] = ()) -> Features:
        """All that may be known before the outcome is."""
        return Features.fit(self.real.columns, self.real.values, [self.index, *self.after, *without])
