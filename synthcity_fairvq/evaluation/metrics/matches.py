"""Rows that equal one another, and whether more of them do than chance explains."""

from __future__ import annotations

import numpy as np
import pandas as pd

from synthcity_fairvq.table import Indices, People, Values


def fingerprints(rows: Values) -> np.ndarray:
    """One number for each row, the same for rows that agree to 12 digits: a trip through CSV must not hide a copy."""
    prints = np.zeros(len(rows), dtype=np.uint64)
    for column in rows.T:
        mantissa, exponent = np.frexp(column)
        cells = np.nan_to_num(np.ldexp(mantissa.round(12), exponent) + 0.0, nan=np.inf)  # one zero, one missing value
        prints = pd.util.hash_array(prints) ^ pd.util.hash_array(cells)
    return prints


def natural_matches(prints: np.ndarray, people: Indices) -> float:
    """The share of rows that equal another person's: about the share of fresh real rows that would equal one."""
    codes = pd.factorize(prints)[0]
    return float((People(people, min_count=1).holding(codes)[codes] > 1).mean())


def exceeds(share: float, n_rows: int, natural: float, n_natural: int) -> bool:
    """Whether `share` lies above `natural` by more than a point, and by more than four standard errors."""
    smoothed = (natural * n_natural + 1) / (n_natural + 2)
    # Matches come in pairs, which doubles the variance of the natural share.
    error = np.sqrt(smoothed * (1 - smoothed) * (1 / n_rows + 2 / n_natural))
    return bool(share - natural > max(0.01, 4 * error))
