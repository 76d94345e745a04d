"""Keeping the generator's weights steady: the Gershgorin regulariser, and the singular-value monitor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from synthcity_fairvq.neural import for_linalg

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOP_SHARE = 0.1
"""The c_s of Eq. 30."""


def matrices(network: nn.Module) -> list[Tensor]:
    """Each layer's weights, as a matrix with no more rows than columns."""
    flat = (weight.flatten(1) for weight in network.parameters() if weight.ndim > 1)
    return [matrix if len(matrix) <= matrix.shape[1] else matrix.T for matrix in flat]


def gershgorin(matrix: Tensor) -> Tensor:
    """How far the Gershgorin discs of the Gram matrix reach outside the interval of Eq. 21, on average.

    The interval is the mean eigenvalue ± ϑ, with ϑ = 1 + median(λ) (Eq. 25). The discs' centres stand in for λ,
    so nothing is decomposed. At 0, every squared singular value is inside the interval.
    """
    gram = matrix @ matrix.T
    centres = gram.diagonal()
    reach = (centres - centres.mean()).abs() + gram.abs().sum(1) - centres
    return (reach - 1 - centres.detach().median()).relu().mean()


def stability(matrix: Tensor) -> float:
    """The ϱ of Eq. 29, with b₀ = 0."""
    if not matrix.isfinite().all():
        return math.nan
    singular = torch.linalg.svdvals(for_linalg(matrix.detach()))
    top = torch.cat([singular, singular.new_zeros(2)])[: math.ceil(TOP_SHARE * len(singular)) + 2]
    return float(top[0] + (top[:-1] / (top[1:] + 1)).sum())


def is_sudden(trace: Sequence[float]) -> bool:
    """Whether the last ϱ of `trace` jumped: by a tenth of itself, and by three times the usual change."""
    changes = np.abs(np.diff(trace))
    return len(changes) > 2 and bool(changes[-1] > max(0.1 * trace[-2], 3 * np.median(changes[:-1])))


def plot_stability(history: pd.DataFrame) -> Figure:
    """ϱ through training, from a fitted RCCGAN's `history`, with the onset of instability marked if there was one."""
    from matplotlib.figure import Figure

    if "stability" not in history:
        raise ValueError("This history has no stability column. Pass the history of a fitted RCCGAN.")
    records = history.dropna(subset="unstable")
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(records["step"], records["stability"], marker=".")
    axes.set(xlabel="Training step", ylabel="ϱ, mean over the generator's layers", title="No instability")
    if len(onsets := records["step"][records["unstable"] > 0]):
        axes.axvline(onsets.iloc[0], color="tab:red", linestyle="--")
        axes.set_title(f"Onset of instability at step {onsets.iloc[0]:.0f}")
    return figure
