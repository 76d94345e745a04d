"""A column's atoms gathered into bins, at a few resolutions, so that a table of counts can suit the noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.private.atoms import Atoms
from synthcity_fairvq.table import Indices

RESOLUTIONS = (32, 12, 4)
FINER, SIGMAS_FOR_FINER = 64, 2_000
"""There are more bins yet where a column has this many rows to each unit of noise."""
FEWEST_SIGMAS = 4


@dataclass(frozen=True)
class Bins:
    """The bins of one column.

    Attributes:
        of_atom: The finest bin of each atom, or -1 for one that never occurs.
        views: For each resolution, from the finest, the bin there of each finest bin.
    """

    of_atom: Indices
    counts: np.ndarray
    views: tuple[Indices, ...]

    @classmethod
    def of(cls, atoms: Atoms, sigma: float) -> Bins:
        """Each finest bin stands out of noise of `sigma`, unless it is a declared group or class."""
        held = np.flatnonzero(atoms.counts > 0)
        # Numbers join their neighbours, and labels those of like size. The two never join each other.
        held = held[np.lexsort((-atoms.counts[held], atoms.positions[held]))]
        counts, is_label = atoms.counts[held], np.isnan(atoms.positions[held])
        is_kept = atoms.declared.is_key and atoms.is_listed
        most = FINER if counts.sum() > SIGMAS_FOR_FINER * sigma else RESOLUTIONS[0]
        finest = _merged(counts, is_label, most, 0 if is_kept else FEWEST_SIGMAS * sigma)
        of_atom = np.full(len(atoms.counts), -1)
        of_atom[held] = finest
        counts, is_label = np.bincount(finest, counts), np.bincount(finest, is_label) > 0
        coarser = (_merged(counts, is_label, size, 0) for size in RESOLUTIONS if size < len(counts))
        return cls(of_atom, counts, (np.arange(len(counts)), *coarser))

    def of_rows(self, atoms: Indices) -> Indices:
        return np.append(self.of_atom, -1)[atoms]


def _merged(counts: np.ndarray, kinds: np.ndarray, most: int, least: float) -> Indices:
    """Join the lightest pair of neighbours, until few enough bins are left and none is too light."""
    starts = list(range(len(counts)))
    while len(starts) > 1:
        sizes = np.add.reduceat(counts, starts)
        pairs = np.where(kinds[starts][1:] == kinds[starts][:-1], sizes[1:] + sizes[:-1], np.inf)
        if len(starts) <= most:
            pairs[np.minimum(sizes[1:], sizes[:-1]) >= least] = np.inf
        if np.isinf(pairs.min()):
            break
        del starts[int(pairs.argmin()) + 1]
    return np.searchsorted(starts, np.arange(len(counts)), "right") - 1
