"""Corrections, learnt at fit, for the small errors that a generator leaves in each column's distribution."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from synthcity_fairvq.neural.encoding import Encoding
from synthcity_fairvq.table import Indices

# Rows drawn in each round, as shares of the total, and how far the round's error is corrected.
ROUNDS = ((0.1, 1.0), (0.15, 1.0), (0.25, 0.8), (0.5, 0.6))


def _counts(codes: Indices, sizes: tuple[int, ...]) -> np.ndarray:
    return np.bincount((codes + np.cumsum(sizes, dtype=int) - sizes).ravel().astype(int), minlength=sum(sizes))


def calibrate(
    draw: Callable[[int], tuple[Indices, np.ndarray]],
    logit_bias: Tensor,
    encoding: Encoding,
    real: Indices,
    deadline: float | None,
) -> Encoding:
    """Move `logit_bias` in place until codes come out at the `real` codes' shares, and return the scores' encoding.

    Args:
        draw: Generates that many rows of codes and scores, with `logit_bias` added to its logits.
    """
    total = int(np.clip(2 * len(real), 10_000, 60_000))
    shares = _counts(real, encoding.sizes) / len(real)
    drawn = []
    for part, gain in ROUNDS:
        began, n = time.monotonic(), int(part * total)
        drawn.append(draw(n))
        # The added counts keep chance from steering the rarest codes.
        error = np.log((shares * n + 3) / (_counts(drawn[-1][0], encoding.sizes) + 3))
        logit_bias += torch.tensor(gain * error, dtype=logit_bias.dtype, device=logit_bias.device)
        if deadline is not None and time.monotonic() + 2 * (time.monotonic() - began) > deadline:
            break
    return encoding.calibrated(*(np.concatenate(parts) for parts in zip(*drawn[-3:], strict=True)))
