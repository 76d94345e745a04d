"""The numbers that enough people share to be kept exactly."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from synthcity_fairvq.table.rows import FEW_VALUES, Indices

MOST_SPIKES = 48
SMALLEST_SPIKE = 20
# A value that this share of people hold is never too rare for a code.
AMPLE_SHARE = 0.02


def people_per_value(numbers: np.ndarray, people: Indices) -> tuple[np.ndarray, Indices]:
    """The distinct numbers in order, without the missing value, and how many people hold each."""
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
