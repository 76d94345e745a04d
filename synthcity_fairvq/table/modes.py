"""Where a column is not smooth: spikes, repeats of another column, and more labels than a network can name."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from synthcity_fairvq.table.values import Indices, TrainingRows, Values

FEW_VALUES = 32
MOST_SPIKES = 48
SMALLEST_SPIKE = 20
# A value that this share of people hold is never too rare for a code.
AMPLE_SHARE = 0.02
MOST_SOURCES = 3
MOST_CODES = 128
OWN_CODES = 80


def people_per_value(numbers: np.ndarray, people: Indices) -> tuple[np.ndarray, Indices]:
    """The distinct numbers in order, without the gap, and how many people hold each."""
    counts = pd.Series(people).groupby(numbers).nunique()
    return counts.index.to_numpy(dtype=float), counts.to_numpy()


def spiked(holders: Indices, fewest: float) -> Indices:
    """Which of a column's values stand out, given their `holders` in order: all in a short list, else the spikes."""
    if len(holders) <= FEW_VALUES:
        return np.flatnonzero(holders >= fewest)
    around = median_filter(holders, size=7, mode="mirror")
    excess = holders - 2 * around - 3 * np.sqrt(around)
    # Whatever its neighbours do, a large share at one end is a floor, a ceiling or a placeholder.
    excess[[0, -1]] = np.where(holders[[0, -1]] > 0.1 * holders.sum(), holders[[0, -1]], excess[[0, -1]])
    spikes = np.flatnonzero((excess > 0) & (holders >= max(SMALLEST_SPIKE, fewest)))
    return np.sort(spikes[np.argsort(-excess[spikes], kind="stable")[:MOST_SPIKES]])


def find_spikes(numbers: np.ndarray, people: Indices, min_count: int, ample: int = 0) -> np.ndarray:
    """The values that get their own code. Each is held by `min_count` people, and by `ample` or AMPLE_SHARE of them."""
    distinct, holders = people_per_value(numbers, people)
    return distinct[spiked(holders, max(min_count, min(ample, AMPLE_SHARE * holders.sum())))]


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
