"""The grid that a column's numbers lie on: whole numbers, cents, multiples of 25."""

from __future__ import annotations

from typing import Any

import numpy as np

MOST_PLACES = 15


def to_grid(numbers: np.ndarray, step: float) -> np.ndarray:
    """Round to multiples of `step`. Dividing by a whole number gives the very float that reading "0.07" does."""
    if step == 0:
        return numbers
    # Adding zero turns -0.0 into 0.0.
    return (np.round(numbers / step) * step if step >= 1 else np.round(numbers / step) / round(1 / step)) + 0.0


def float_noise(dtype: Any) -> float:
    """The relative error by which a float of this type may miss the decimal that it stands for."""
    return float(np.finfo(dtype).eps) / 2 if dtype in (np.float16, np.float32) else 1e-15


def find_step(numbers: np.ndarray, noise: float) -> float:
    """The coarsest grid that holds all `numbers`, to within a relative error of `noise`; 0 if there is none."""
    numbers = numbers[~np.isnan(numbers)]
    largest = np.abs(numbers).max(initial=0)
    for places in range(MOST_PLACES + 1):
        # Past this many digits, any number is within `noise` of the grid.
        if largest * 10**places > (2**53 if places == 0 else 0.1 / noise):
            break
        parts = (part * 10**places for part in (numbers[:64], numbers))
        if all((np.abs(part - part.round()) <= noise * np.abs(part)).all() for part in parts):
            common = int(np.gcd.reduce((numbers * 10**places).round().astype(np.int64))) or 1
            return (common if places == 0 else np.gcd(common, 10**places).item()) / 10**places
    return 0.0
