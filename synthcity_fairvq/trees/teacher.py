"""Rows for the networks to learn from, in place of the real rows of a small table.

A network finds the few strong relations of a small table no sooner than it learns the people in it. Pruned trees find
them at once, and keep only what many people share. So the trees learn the table, and the networks learn from the trees.
"""

from __future__ import annotations

import math

import numpy as np

from synthcity_fairvq.table import People, Table, TrainingRows
from synthcity_fairvq.trees.chain import Chain

ROWS_A_PERSON, FEWEST_ROWS, MOST_ROWS = 12, 5_000, 20_000
MOST_CELLS = 10_000_000


def ample_rows(rows: TrainingRows) -> int:
    """How many drawn rows it takes for their own noise to be small beside that of the real `rows`."""
    wanted = min(ROWS_A_PERSON * rows.n_people, MOST_CELLS // len(rows.columns))
    return int(np.clip(wanted, FEWEST_ROWS, MOST_ROWS))


def teacher_rows(chain: Chain, table: Table, rows: TrainingRows, rng: np.random.Generator) -> TrainingRows:
    """Many rows like `rows`, each of them a person by itself. Their numbers come from bins, and not from real cells."""
    independent = rng.permuted(rows.values[np.resize(rng.permutation(len(rows.values)), ample_rows(rows))], axis=0)
    values = chain.calibrated(independent, table, rng, taught=True, always=True)[1]
    values, people = table.enforce(values, np.zeros(values.shape, dtype=bool), rng), np.arange(len(values))
    min_count = math.ceil(rows.min_count * max(len(values) / rows.n_people, 1))  # the rows that stand for that many
    return TrainingRows(rows.columns, values, people, People(people).hold_out(rng), min_count, real=rows)
