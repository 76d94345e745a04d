"""Three attacks with the synthetic rows, after Anonymeter's (Giomi et al., 2023). Each says whom it succeeds on."""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np
import pandas as pd

from synthcity_fairvq.evaluation.disclosure.records import MISSING, Quantiles, Records
from synthcity_fairvq.table import Indices, Mask, head_counts

NEIGHBOURS = 10
TOLERANCE = 0.025
"""A guessed number is right if its quantile is this close to the true one's."""

BINS = 20
_FEWEST_CONDITIONS = 3
_COLUMN_ORDERS = 8
_CELLS_KEPT = 20_000_000


def singling_out(records: Records, targets: Indices, rng: np.random.Generator) -> Mask:
    """Whether a predicate that isolates a synthetic row fits the target, and no other training person.

    Each synthetic row gives one predicate: its labels and its numbers' bins, in random columns, until it is alone.
    """
    levels = np.vstack([_levels(records.real), _levels(records.synthetic)])
    people, is_member = records.people, records.is_member[records.people]
    isolated, n_columns = np.zeros(len(records.is_member), dtype=bool), levels.shape[1]
    for waiting in np.array_split(np.arange(len(records.synthetic)), _COLUMN_ORDERS):
        cells = np.zeros(len(levels), dtype=np.int64)
        for n_conditions, j in enumerate(rng.permutation(n_columns), 1):
            if not len(waiting):
                break
            cells = pd.factorize(cells * (levels[:, j].max() + 1) + levels[:, j])[0]
            if n_conditions >= min(_FEWEST_CONDITIONS, n_columns):
                real, made = np.split(cells, [len(people)])
                alone = np.bincount(made)[made[waiting]] == 1
                fits = np.isin(real, made[waiting[alone]])
                members = head_counts(real[fits & is_member], people[fits & is_member], len(cells))
                isolated[people[fits & (members[real] == is_member)]] = True
                waiting = waiting[~alone]
    return isolated[people[targets]]


def linkability(records: Records, targets: Indices, rng: np.random.Generator) -> Mask:
    """Whether two random halves of the target's columns share one of their nearest synthetic rows."""
    space, linked = Gower(records), np.zeros(len(targets), dtype=bool)
    k = max(1, min(NEIGHBOURS, len(records.synthetic) // NEIGHBOURS**2))  # among few rows, ten would often overlap
    for at, target in enumerate(targets):
        columns = rng.permutation(space.n_columns)
        first, second = (space.nearest(target, half, k) for half in (columns[::2], columns[1::2]))
        linked[at] = not set(first).isdisjoint(second)
    return linked


def attribute_inference(records: Records, targets: Indices, rng: np.random.Generator) -> Mask:
    """Whether the synthetic row nearest in all other columns has the target's value in a random one."""
    space, right = Gower(records), np.zeros(len(targets), dtype=bool)
    for at, target in enumerate(targets):
        columns = rng.permutation(space.n_columns)
        secret, nearest = columns[0], space.nearest(target, columns[1:], 1)[0]
        error = abs(records.synthetic.middle[nearest, secret] - records.real.middle[target, secret])
        right[at] = error <= (0 if space.is_label[secret] else TOLERANCE)
    return right


def _levels(rows: Quantiles) -> Indices:
    labels = rows.middle.view(np.int32)  # any whole number that is the same for the same label
    return np.where(rows.is_label, labels, np.floor(rows.middle * BINS)).astype(np.int64)


def _apart(synthetic: np.ndarray, is_label: Mask, units: np.ndarray, j: int, cell: np.int16) -> np.ndarray:
    """How far each synthetic row is from `cell` in column `j`."""
    return (cell != synthetic[j]) * units[0] if is_label[j] else np.minimum(np.abs(cell - synthetic[j]), units)


class Gower:
    """Gower's distance from real rows to the synthetic ones, with numbers as quantiles. In 16 bits, for speed."""

    def __init__(self, records: Records) -> None:
        self.is_label, self.n_columns = records.real.is_label, len(records.real.is_label)
        unit = np.iinfo(np.int16).max // max(self.n_columns, MISSING + 2)
        units = np.full(len(records.synthetic), unit, dtype=np.int16)  # numpy is slower with a scalar
        middles = np.vstack([records.real.middle, records.synthetic.middle]).T
        cells = [
            pd.factorize(column)[0] if is_label else np.rint(column * unit)
            for column, is_label in zip(middles, self.is_label, strict=True)
        ]
        self.real, self.synthetic = np.hsplit(np.array(cells).astype(np.int64).astype(np.int16), [len(records.real)])
        # Most targets have a column's few common values.
        self._apart = lru_cache(_CELLS_KEPT // len(records.synthetic))(
            partial(_apart, self.synthetic, self.is_label, units)
        )

    def nearest(self, row: int, columns: Indices, k: int) -> Indices:
        """The `k` synthetic rows nearest to a real one in these columns."""
        total = np.zeros(self.synthetic.shape[1], dtype=np.int16)
        for j in columns:
            total += self._apart(j, self.real[j, row])
        # The greatest of any k distances bounds the search, which spares sorting the rest.
        minima = np.minimum.reduceat(total, np.arange(k) * (len(total) // k))
        near = np.flatnonzero(total <= minima.max())
        return near[np.argsort(total[near], kind="stable")[:k]]
