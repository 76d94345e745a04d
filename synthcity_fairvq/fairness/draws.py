"""Random draws that leave little to luck in a batch, and are still fair to each row."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table import Indices

_GOLDEN = (5**0.5 - 1) / 2


def even_draws(rng: np.random.Generator, *keys: np.ndarray) -> np.ndarray:
    """One draw for each row, spread evenly over 0 to 1 among rows whose `keys` are close, the first key leading.

    A golden-ratio sequence from a random start: each draw is exactly uniform whatever the other rows are, while
    even a small group's rate comes out as its chances say.
    """
    order = np.lexsort((rng.random(len(keys[0])), *reversed(keys)))
    draws = np.empty(len(order))
    draws[order] = (rng.random() + _GOLDEN * np.arange(len(order))) % 1
    return draws


def allot(shares: np.ndarray, n: int, rng: np.random.Generator) -> Indices:
    """A group for each of `n` rows, in random order, with every group's count within one of its share."""
    return rng.permutation(np.searchsorted(np.cumsum(shares)[:-1], (np.arange(n) + rng.random()) / max(n, 1), "right"))
