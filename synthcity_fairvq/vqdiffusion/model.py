"""A fitted FairDiffuseVQVAE engine: `Values` in and out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import torch

from synthcity_fairvq.common import Range, check_fields
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import Encoding, building, restore, reuse_freed_memory, torch_generator
from synthcity_fairvq.table import Indices, Known, Values
from synthcity_fairvq.vqdiffusion.config import Config
from synthcity_fairvq.vqdiffusion.networks import Networks

# Elements in a batch of rows. On a CPU, a batch that stays in the cache is faster than a larger one.
CPU_BATCH, GPU_BATCH = 600_000, 2**25


def draw(
    networks: Networks,
    encoding: Encoding,
    known: Known,
    rng: np.random.Generator,
    groups: Indices | None = None,
    guidance: float = 1.0,
) -> tuple[Indices, np.ndarray]:
    """Codes and scores for each row of `known`."""
    reuse_freed_memory()
    device, config = networks.logit_bias.device, networks.config
    codes, scores, given = (torch.tensor(part, device=device) for part in encoding.encode_known(known, rng))
    wanted = None if groups is None else torch.tensor(groups, device=device)
    # Low-discrepancy draws: each row is as random as any, but together they keep the codes' shares closely.
    sobol = torch.quasirandom.SobolEngine(1 + config.n_tokens, scramble=True, seed=int(rng.integers(2**63)))
    uniform = sobol.draw(len(known))[rng.permutation(len(known))].clamp(max=1 - 1e-6).to(device)
    generator = torch_generator(rng, device)
    any_given, nothing = known.fixed.any(), networks.nothing_given()
    widest = max(config.d_refiner, networks.refiner.inputs.in_features)
    size = max(256, (CPU_BATCH if device.type == "cpu" else GPU_BATCH) // widest)
    for start in range(0, len(known), size):
        rows = slice(start, start + size)
        cells = networks.cells(codes[rows], scores[rows], given[rows].float()) if any_given else nothing
        noise = torch.randn(len(codes[rows]), cells.x.shape[1], generator=generator, device=device)
        group = None if wanted is None else wanted[rows]
        codes[rows], scores[rows] = networks.generate(cells, group, uniform[rows], noise, guidance)
    return codes.cpu().numpy(), scores.cpu().numpy()


@stored("vqdiffusion.Model")
@dataclass(frozen=True)
class FittedDiffusion:
    """See `engine.Engine`. A table of constants has no `weights`."""

    config: Config
    encoding: Encoding
    n_groups: Annotated[int, Range(1, 1_000)]
    weights: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        check_fields(self, "n_groups")

    @cached_property
    def _networks(self) -> Networks:
        # The weights decide, so that a model is always guided in the way that it was trained.
        sizes, null_token = self.encoding.sizes, "refiner.null_token" in self.weights
        with building():
            networks = Networks(self.config, sizes, len(self.encoding.scored), self.n_groups, null_token=null_token)
        restore(networks, self.weights, torch.device("cpu"))
        return networks

    def sample(
        self, known: Known, rng: np.random.Generator, device: torch.device, *, groups: Indices | None, guidance: float
    ) -> Values:
        if self.weights:
            codes, scores = draw(self._networks.to(device), self.encoding, known, rng, groups, guidance)
        else:
            codes, scores, _ = self.encoding.encode_known(known, rng)
        return self.encoding.decode(codes, scores, rng, known)
