"""The compound condition (Eq. 18): a label of one discrete column with a label of one binary column."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.rccgan.layout import Layout
from synthcity_fairvq.table import Indices, TrainingRows, head_counts
from synthcity_fairvq.transformers import cantor

MOST_COLUMNS = 16
"""Of each kind. The table of joint counts grows with the product of the two."""

CANTOR_DRAWS = 16


@stored("RCCGANPart")
@dataclass(frozen=True)
class Part:
    """The discrete or the binary half of the condition. Code 0 names nothing, and stands for the rare labels.

    Attributes:
        columns: The columns to choose from.
        modes: (codes,), in order: the mode of the layout that each code names, or -1.
        vectors: (codes, draws, length), what the networks read for a code.
    """

    columns: Indices
    modes: Indices
    vectors: np.ndarray

    @classmethod
    def fit(cls, columns: list[int], modes: Indices, config: Config, rng: np.random.Generator) -> Part:
        chosen = np.sort(rng.permutation(columns)[:MOST_COLUMNS]).astype(np.int64)
        named = np.r_[-1, np.flatnonzero(np.bincount(modes[:, chosen].ravel()) > config.rarest_condition * len(modes))]
        if config.condition == "one-hot":
            vectors = np.eye(len(named))[:, None]
        else:
            draws = cantor.encode(np.arange(len(named)).repeat(CANTOR_DRAWS), len(named), rng)
            vectors = 2 * draws.reshape(len(named), CANTOR_DRAWS, -1) - 1
        return cls(chosen, named, vectors.astype(np.float32))

    def codes(self, modes: Indices) -> Indices:
        """(rows, choices): each row's code for each column, or a lone 0 if the table has none of this kind."""
        if not len(self.columns):
            return np.zeros((len(modes), 1), dtype=np.int64)
        labels = modes[:, self.columns]
        return np.searchsorted(self.modes, labels) * np.isin(labels, self.modes)


def _too_rare(holders: Indices, min_count: int) -> Indices:
    """The labels, rows of `holders`, whose split by a binary column must not be kept.

    Those with a rare cell go. So do the next smallest, until subtracting the rest from the binary column's
    totals would not give a rare count either.
    """
    rare = ((holders > 0) & (holders < min_count)).any(1)
    if not rare.any():
        return np.flatnonzero(rare)
    order = np.lexsort((holders.sum(1), ~rare))
    at_least = np.maximum.accumulate(holders[order])
    exposed = ((at_least > 0) & (at_least < min_count)).any(1)
    exposed[: rare.sum() - 1] = True
    return order[: np.append(exposed, False).argmin() + 1]


@stored("RCCGANCondition")
@dataclass(frozen=True)
class CompoundCondition:
    """Both halves, and `counts`: (discrete codes, binary codes), how often each pair is a training row's condition.

    A pair that too few people hold is counted, and trained on, as its discrete label alone.
    """

    discrete: Part
    binary: Part
    counts: Indices

    @classmethod
    def fit(
        cls, layout: Layout, modes: Indices, rows: TrainingRows, config: Config, rng: np.random.Generator
    ) -> CompoundCondition:
        exact = [j for j in layout.encoding.coded if j not in layout.mixtures]
        discrete = Part.fit([j for j in exact if layout.sizes[j] > 2], modes, config, rng)
        binary = Part.fit([j for j in exact if layout.sizes[j] == 2], modes, config, rng)
        counts = np.zeros((len(discrete.modes), len(binary.modes)), dtype=np.int64)
        one_row_each = rows.n_people == len(rows.people)
        for first, second in product(discrete.codes(modes).T.copy(), binary.codes(modes).T.copy()):
            pairs = first * counts.shape[1] + second
            joint = np.bincount(pairs, minlength=counts.size).reshape(counts.shape)
            holders = joint if one_row_each else head_counts(pairs, rows.people, counts.size).reshape(counts.shape)
            rare = _too_rare(holders, rows.min_count)
            counts[rare, 0] += joint[rare].sum(1)
            joint[rare] = 0
            counts += joint
        return cls(discrete, binary, counts)

    @property
    def parts(self) -> tuple[Part, Part]:
        return self.discrete, self.binary

    @property
    def length(self) -> int:
        return sum(part.vectors.shape[2] for part in self.parts)

    @property
    def named(self) -> Indices:
        """(pairs, 2): the modes that each cell of `counts` names, or -1."""
        return np.stack(np.meshgrid(self.discrete.modes, self.binary.modes, indexing="ij"), 2).reshape(-1, 2)
