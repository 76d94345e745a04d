"""Rows on their way through the chain, and what a step sees of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from synthcity_fairvq.neural import Coder
from synthcity_fairvq.table import Field, Indices, Mask
from synthcity_fairvq.trees.partitions import Feature, Lookup, Tree
from synthcity_fairvq.trees.variables import Reading


@dataclass
class Draft:
    """Rows on their way through the chain, with a cell for each field.

    Attributes:
        proposed: The cells as the generator drew them.
        weights: The log of how much likelier each row is among real rows, for what no step could change in it.
        contested: The rows whose weight another draw could change.
    """

    reading: Reading
    fixed: Mask
    fields: Sequence[Field]
    rng: np.random.Generator
    proposed: np.ndarray = field(init=False)
    weights: np.ndarray = field(init=False)
    contested: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.proposed = self.reading.cells.copy(order="F")
        self.weights, self.contested = np.zeros(len(self.fixed)), np.zeros(len(self.fixed), dtype=bool)


class Seen(NamedTuple):
    """A variable in some rows. A value that has no code of its own is `smooth`, and has a normal score."""

    own: np.ndarray
    applies: Mask
    leaves: Indices
    codes: Indices
    smooth: Mask
    scores: np.ndarray
    features: np.ndarray


def observe(
    v: int, partition: Tree | Lookup, coder: Coder, lines: Sequence[Feature], draft: Draft, own: np.ndarray
) -> Seen:
    reading, rng = draft.reading, draft.rng
    applies = reading.variables[v].aspect.is_column | ~np.isnan(own)
    codes = coder.codes(own, draft.proposed)  # so that a repeat is still one after its source has changed
    smooth, scores = applies & (codes == coder.size - 1) & (coder.smooth is not None), np.zeros(len(own))
    if coder.smooth is not None:
        scores[smooth] = ndtri(coder.smooth.ordinary.ranks(np.nan_to_num(own[smooth]), rng).clip(1e-4, 1 - 1e-4))
        scores += 1e-3 * rng.standard_normal(len(own))  # values that lie between bins, or past them, would all tie
    features = np.array([line(reading) for line in lines], dtype=float).reshape(len(lines), len(own)).T
    return Seen(own, applies, partition.leaves(reading), codes, smooth, scores, features)
