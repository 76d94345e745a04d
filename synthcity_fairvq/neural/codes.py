"""Codes that are no value of their own: for a repeat of another column, and for a pool of rare labels."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table import MOST_CODES, SMALLEST_SPIKE, Indices, TrainingRows, Values

MOST_SOURCES = 3
OWN_CODES = 80


def find_sources(numbers: np.ndarray, earlier: Values) -> list[int]:
    """The columns of `earlier` that `numbers` repeats exactly, beyond chance, as a bill paid in full does."""
    sources: list[int] = []
    left = numbers[:, None].copy()
    while earlier.size and len(sources) < MOST_SOURCES:
        equal = (left == earlier).sum(0)
        best = int(equal.argmax())
        # Close columns of whole numbers coincide too, but then they also differ by one about as often.
        near = max(
            (np.abs(left[:, 0] - earlier[:, best]) == 1).sum(), (np.roll(left[:, 0], 1) == earlier[:, best]).sum()
        )
        if equal[best] < max(SMALLEST_SPIKE, 0.01 * len(numbers), 3 * near):
            break
        sources.append(best)
        left[left[:, 0] == earlier[:, best]] = np.nan
    return sources


def pool_labels(rows: TrainingRows, index: int, counts: Indices) -> Indices:
    """A code for each label of a category. Past MOST_CODES, rarer labels whose rows look alike share one."""
    if len(counts) <= MOST_CODES:
        return np.arange(len(counts))
    codes = np.empty(len(counts), dtype=np.int64)
    common, rare = np.split(np.argsort(-counts, kind="stable"), [OWN_CODES])
    codes[common] = np.arange(OWN_CODES)
    ranks = pd.DataFrame(np.delete(rows.values, index, axis=1)[:, :64]).rank(pct=True).fillna(0)
    means = (ranks - ranks.mean()).groupby(rows.values[:, index]).mean().reindex(rare).fillna(0).to_numpy()
    if means.size:
        rare = rare[np.argsort(means @ np.linalg.svd(means, full_matrices=False)[2][0], kind="stable")]
    codes[rare] = OWN_CODES + np.arange(len(rare)) * (MOST_CODES - OWN_CODES) // len(rare)
    return codes
