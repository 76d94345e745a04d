"""Rows that follow fixed cells: each takes one of many generated candidates, by how likely that makes its cells.

This is rejection sampling with the acceptance step integrated out, so it ends in bounded time however rare the
cells are, and every row may fix different ones.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from synthcity_fairvq.rccgan.generator import Generator, Heads
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.table import Known

POOL = 2048
FEWEST_POOLS, MOST_POOLS = 4, 16
VARIED = 0.8
"""More pools are drawn until this share of the rows have a candidate to themselves."""

NEARNESS = 0.08
"""How far a candidate's number may be from a lone fixed one, in standard deviations of its mode."""


@dataclass(frozen=True)
class GivenCells:
    """The fixed cells of some rows.

    Attributes:
        modes: (rows, modes), 1 for the mode of each fixed cell.
        smooth: (rows, columns), 1 where that mode is Gaussian, and `offsets` the number's offset in it.
    """

    modes: Tensor
    smooth: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, known: Known, layout: Layout, rng: np.random.Generator, device: torch.device) -> GivenCells:
        modes, carried = layout.encode(np.where(known.fixed, known.values, np.nan), rng)
        # A missing value in a column that never had one says nothing about the rest of its row.
        has_missing = np.array([np.isnan(coder.atoms).any() for coder in layout.encoding.coders])
        telling = known.fixed & (has_missing | ~np.isnan(known.values))
        one_hots = np.zeros((len(known), sum(layout.sizes)))
        np.put_along_axis(one_hots, modes, telling, axis=1)
        smooth = telling & (layout.spreads[modes] > 0)
        offsets = np.divide(carried - layout.centres[modes], layout.spreads[modes], np.zeros(modes.shape), where=smooth)
        return cls(*(torch.tensor(each, dtype=torch.float32, device=device) for each in (one_hots, smooth, offsets)))

    def log_likelihoods(self, cells: Heads) -> Tensor:
        """(rows, candidates), up to a constant for each row."""
        # The more numbers are fixed, the farther the nearest candidate is in each.
        variance = cells.std.square() + NEARNESS**2 * self.smooth.sum(1).mean().clamp(min=1)
        ours = torch.cat([self.modes, self.offsets.square(), self.offsets, self.smooth], 1)
        constant = -(cells.mean.square() / variance + variance.log()) / 2
        theirs = torch.cat([cells.chances.log(), -0.5 / variance, cells.mean / variance, constant], 1)
        used = ours.any(0)
        return ours[:, used] @ theirs[:, used].T


def resample(generator: Generator, given: GivenCells, rng: torch.Generator) -> Heads:
    """A candidate for each row of `given`, by importance resampling over a stream of pools."""
    n_rows = len(given.modes)
    total = torch.full((n_rows, 1), -torch.inf, device=rng.device)
    taken = torch.zeros((n_rows, 1), dtype=torch.long, device=rng.device)
    chosen = Heads(given.modes, given.smooth, given.smooth)  # the first pool replaces every row
    for pool in range(MOST_POOLS):
        cells = generator(generator.pairs(POOL, rng), rng)
        weights = given.log_likelihoods(cells)
        top = weights.amax(1, keepdim=True)
        running = weights.sub_(top).clamp_(min=-40).exp_().cumsum(1)
        within, between = torch.rand((2, n_rows, 1), generator=rng, device=rng.device)
        picks = torch.searchsorted(running, within * running[:, -1:])
        mass = top + running[:, -1:].log()
        total = total.logaddexp(mass)
        better = between < (mass - total).exp()
        taken = torch.where(better, picks + pool * POOL, taken)
        chosen = Heads(*(torch.where(better, new[picks[:, 0]], old) for new, old in zip(cells, chosen, strict=True)))
        if pool + 1 >= FEWEST_POOLS and len(taken.unique()) >= VARIED * n_rows:
            break
    return chosen
