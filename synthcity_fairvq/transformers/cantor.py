"""Codes as draws from the Cantor distribution (Eq. 17-18)."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table import Indices

TAIL_DIGITS = 16
"""Random ternary digits after a code's own. Further ones would be lost in single precision."""


def length(n_codes: int) -> int:
    """How many numbers a code's vector has: one for each of its bits."""
    return max((n_codes - 1).bit_length(), 1)


def encode(codes: Indices, n_codes: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, length): the point Σ 2·b_k·3^-k of each code's bits b, then its successive ternary shifts.

    Entry k lies in the lowest third of [0, 1] if bit k is 0, and in the highest third if it is 1.
    """
    n_bits = length(n_codes)
    digits = codes.astype(np.int64) << TAIL_DIGITS | rng.integers(2**TAIL_DIGITS, size=len(codes))
    shifts = [np.zeros(len(codes))]
    for place in range(TAIL_DIGITS + n_bits):
        shifts.append((2 * (digits >> place & 1) + shifts[-1]) / 3)
    return np.column_stack(shifts[: -n_bits - 1 : -1])


def decode(vectors: np.ndarray, n_codes: int) -> Indices:
    """The inverse of `encode`. Any vector gives a code in use: a bit that would lead past the last one is left 0."""
    codes = np.zeros(len(vectors), dtype=np.int64)
    for place, entries in zip(reversed(range(length(n_codes))), vectors.T, strict=True):
        raised = codes | 1 << place
        codes = np.where((entries > 0.5) & (raised < n_codes), raised, codes)
    return codes
