"""Suppression in the table of leaves by codes: no cell that fewer than `min_count` people hold is kept as it is.

The rare cells, and the empty ones with them, are filled again from their totals alone. So exceptions stay as common
as they are, and nobody's own is kept.
"""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table import Indices, People, head_counts

MOST_CELLS, MOST_KEPT = 4_000_000, 20_000
LEAST_COUNT = 0.02


def cell_counts(
    leaves: Indices, codes: Indices, size: int, people: People, places: np.ndarray | None, rng: np.random.Generator
) -> tuple[Indices, np.ndarray]:
    """Keys (a leaf times `size`, plus a code) in order, and their counts of rows. Every leaf has some.

    Args:
        places: For a number, each code's normal score, or NaN if it has none. Rare cells then stay near their leaf.
    """
    keys, cell, counts = np.unique(leaves * size + codes, return_inverse=True, return_counts=True)
    is_common, n_leaves = people.share(cell), int(leaves.max()) + 1
    if is_common.all():
        return keys, counts.astype(float)
    rare = ~is_common[cell]
    by_leaf, by_code = (
        _totals(own[rare], people.of_row[rare], n, people.min_count)
        for own, n in ((leaves, n_leaves), (codes, int(codes.max()) + 1))
    )
    bare = np.setdiff1d(np.arange(n_leaves, dtype=np.int64), keys[is_common] // size)
    # A vast table keeps only its common cells, but for the leaves that have none.
    rows = np.arange(n_leaves) if n_leaves * size <= MOST_CELLS else bare
    filled = np.zeros((len(rows), size))
    filled[:, : len(by_code)] = by_code + 1e-6 * np.bincount(codes) / len(codes)
    if places is not None:
        filled[:, : len(places)] *= _nearness(leaves, places[codes], places)[rows]
    own = keys[is_common & np.isin(keys // size, rows)]
    filled[np.searchsorted(rows, own // size), own % size] = 0
    for _ in range(8):  # iterative proportional fitting
        filled[:, : len(by_code)] *= (by_code + 1e-9) / (filled.sum(0)[: len(by_code)] + 1e-12)
        filled *= (by_leaf[rows] / (filled.sum(1) + 1e-300))[:, None]
    # Thinned, with each cell's expected count as it was.
    least = LEAST_COUNT if filled.size <= MOST_KEPT else 10 * LEAST_COUNT
    at, code = np.nonzero(rng.random(filled.shape) * least < filled)
    keys, counts = (
        np.r_[keys[is_common], rows[at] * size + code],
        np.r_[counts[is_common], filled[at, code].clip(min=least)],
    )
    return np.sort(keys), counts[np.argsort(keys)]


def _totals(keys: Indices, people: Indices, size: int, min_count: int) -> np.ndarray:
    """The rows of each key. Keys that too few people have, or none, share theirs equally."""
    totals, is_few = np.bincount(keys, minlength=size).astype(float), head_counts(keys, people, size) < min_count
    is_pool = len(np.unique(people[is_few[keys]])) >= min_count
    return np.where(is_few, totals[is_few].mean() if is_pool else 0, totals)


def _nearness(leaves: Indices, own: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(leaves, codes): a bell curve with the mean and the spread of each leaf's scores."""
    known = ~np.isnan(own)
    n, total, squares = (np.bincount(leaves, np.where(known, own, 0) ** power * known) for power in range(3))
    mean = total / n.clip(min=1)
    variance = (squares / n.clip(min=1) - mean**2).clip(min=0) + 0.01
    # Against the bell curve of the whole column, which the codes' totals have already.
    distance = (places - mean[:, None]) ** 2 / variance[:, None] - places**2
    return np.where(np.isnan(distance), 1, np.exp(-distance.clip(max=60) / 2) / np.sqrt(variance)[:, None])
