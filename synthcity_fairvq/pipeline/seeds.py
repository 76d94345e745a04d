"""Where each request's randomness and fresh keys start."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import Count, check
from synthcity_fairvq.table import KEY_BLOCK

# Each seed numbers its rows within a block of its own, so that keys differ between seeds and repeat for one.
KEY_BLOCKS = 9 * 10**6


def _first_row(seed: int) -> int:
    return (1 + seed % KEY_BLOCKS) * KEY_BLOCK


class Seeds:
    """A series of unseeded requests, which `seed` repeats."""

    def __init__(self, seed: int | Sequence[int] | None) -> None:
        self._rng, self._next_row, self._process = np.random.default_rng(seed).spawn(1)[0], 0, os.getpid()

    def part_ways(self) -> None:
        """Go on differently from any other copy, which may be sampling too."""
        self._rng, self._process = np.random.default_rng(), os.getpid()
        self._next_row = _first_row(int(self._rng.integers(KEY_BLOCKS)))

    def take(self, n_rows: int, random_state: int | None) -> tuple[int, int]:
        """The seed of a request, and the number of its first row."""
        if random_state is not None:
            check("random_state", random_state, Count)
            return int(random_state), _first_row(int(random_state))
        if self._process != os.getpid():  # a fork makes a copy without telling anyone
            self.part_ways()
        self._next_row += n_rows
        return int(self._rng.integers(2**63)), self._next_row - n_rows


def first_row_for(seed: int, n_rows: int, given: pd.DataFrame | None, *request: Any) -> int:
    """A block for one seed and one request, so that calls that ask for different rows get different keys."""
    cells = "" if given is None else given.to_csv()
    digest = hashlib.sha256(repr((int(seed), int(n_rows), cells, request)).encode()).digest()
    return _first_row(int.from_bytes(digest[:8], "big"))
