"""Which cells are handed to the networks clean in training, so that users can later give any of them."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from synthcity_fairvq.neural import Encoding
from synthcity_fairvq.table import Indices

POOL = 200_000
RARE_SHARE = 1 / 3


class Masks:
    """Draws `given` (rows, coded + scored columns) for batches of row indices."""

    def __init__(
        self, encoding: Encoding, codes: Indices, learnt: Indices, rng: np.random.Generator, device: torch.device
    ) -> None:
        self.n_columns = len(encoding.coders)
        self.owners = torch.tensor(encoding.coded + encoding.scored, device=device)
        # Cells, drawn more often the rarer their code. Since such a cell is always given, and its chance rests on
        # nothing else, the rest of its row still follows the true conditional distribution.
        rows, columns = rng.choice(learnt, POOL), rng.choice(encoding.coded or [0], POOL)
        if encoding.coded:
            cells = columns * max(encoding.sizes) + codes[rows, np.searchsorted(encoding.coded, columns)]
            chances = np.bincount(cells)[cells] ** -0.7
            chosen = rng.choice(POOL, POOL, p=chances / chances.sum())
            rows, columns = rows[chosen], columns[chosen]
        self.rare = torch.tensor(np.c_[rows, columns], device=device)

    def draw(
        self, index: Tensor, share: float, generator: torch.Generator, *, stress_rare: bool
    ) -> tuple[Tensor, Tensor]:
        """The batch's rows and its mask. `share` of them are given some cells: most often few, or nearly all."""
        n, device = len(index), index.device
        uniform = torch.rand(n, 2 + self.n_columns, generator=generator, device=device)
        conditioned, density, draws = uniform[:, :1] < share, uniform[:, 1:2], uniform[:, 2:]
        first = draws.argmin(1, keepdim=True)
        if stress_rare:
            rare = self.rare[torch.randint(POOL, (n,), generator=generator, device=device)]
            replaced = uniform[:, :1] < share * RARE_SHARE
            index, first = torch.where(replaced[:, 0], rare[:, 0], index), torch.where(replaced, rare[:, 1:], first)
            density = torch.where(replaced, density / 2, density)
        given = (draws <= torch.sin(density * math.pi / 2) ** 3).scatter(1, first, True)
        return index, (given & conditioned).float()[:, self.owners]
