"""Rows as the GAN reads and writes them: for every column, a mode and a value carried into that mode."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import KNOTS, Coder, Encoding, Smooth
from synthcity_fairvq.rccgan.config import Config
from synthcity_fairvq.table import Indices, Known, TrainingRows, Values
from synthcity_fairvq.transformers import FITTED_QUANTILES, Mixture

MOST_GAUSSIANS = 600
"""Shared among the columns, so that a very wide table stays quick to fit. Each column gets at least one."""


def _on_own_scale(smooth: Smooth) -> Smooth:
    """`smooth` with the column's own values for scores, each spread over its cell of the grid."""
    bins = smooth.ordinary
    spread = replace(bins, low=bins.low - bins.step / 2, high=bins.high + bins.step / 2, step=0.0)
    spread = replace(spread, grids=np.zeros(0), heaped=np.zeros(0))
    return replace(smooth, knots=spread.numbers(ndtr(KNOTS)))


def _scores(smooth: Smooth, ranks: np.ndarray) -> np.ndarray:
    """The scores that `smooth` decodes into the ordinary values of these ranks."""
    return np.interp(ndtri(ranks), KNOTS, smooth.knots)


def _atom_places(coder: Coder) -> np.ndarray:
    """A normal score for each exact number of a column, so that the discriminator knows their order."""
    counts = np.where(np.isnan(coder.atoms), 0, coder.atom_counts)
    if coder.smooth is None:
        ranks = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    else:
        whole = coder.smooth.whole
        ranks = np.interp(coder.atoms, whole.low / 2 + whole.high / 2, (whole.edges[1:] + whole.edges[:-1]) / 2)
    return np.where(counts > 0, ndtri(ranks), 0)


@stored("RCCGANLayout")
@dataclass(frozen=True)
class Layout:
    """The map between `Values` and (modes, carried), both of shape (rows, columns).

    A column's modes are its codes in `encoding`, with the ordinary code split into Gaussian modes. Modes are
    numbered through all columns, so that each is a place in the row's concatenated one-hots.

    Attributes:
        mixtures: The Gaussian modes of each smooth column, by its index.
        sizes: Each column's number of modes.
        centres: For each mode, the mean of its carried values, and in `spreads` their deviation: 0 if exact.
    """

    encoding: Encoding
    mixtures: dict[int, Mixture]
    sizes: tuple[int, ...]
    centres: np.ndarray
    spreads: np.ndarray

    def __post_init__(self) -> None:
        if sum(map(abs, self.sizes)) != len(self.centres):
            raise ValueError("the columns' sizes do not add up to the modes")

    @classmethod
    def fit(cls, rows: TrainingRows, config: Config, rng: np.random.Generator, deadline: float) -> Layout:
        """Columns reached after `deadline`, a `time.monotonic()`, get one Gaussian mode, which takes no fitting."""
        coders, mixtures, centres, spreads = [], {}, [], []
        encoding = Encoding.fit(rows, rng)
        max_modes = min(config.max_modes, MOST_GAUSSIANS // max(len(encoding.scored), 1))
        for j, coder in enumerate(encoding.coders):
            centre, spread = np.zeros((2, coder.size))
            if config.scale == "scores" and not rows.columns[j].is_category:
                centre[: len(coder.atoms)] = _atom_places(coder)
            if coder.smooth is not None:
                smooth = _on_own_scale(coder.smooth) if config.scale == "values" else coder.smooth
                # Fitted to the binned quantiles, a mode can tell no more about a person than they do.
                n_points = min(len(rows.values), FITTED_QUANTILES)
                points = _scores(smooth, (np.arange(n_points) + 0.5) / n_points)
                mixture = Mixture.fit(points, max_modes if time.monotonic() < deadline else 1, rng)
                mixtures[j] = mixture = mixture.translated(config.epsilon, rng) if config.nvmm else mixture
                centre = np.r_[centre[:-1], mixture.translated_means]
                spread = np.r_[spread[:-1], mixture.translated_stds]
                coder = replace(coder, smooth=smooth)
            coders.append(coder)
            centres.append(centre)
            spreads.append(spread)
        sizes = tuple(map(len, centres))
        return cls(Encoding(tuple(coders)), mixtures, sizes, np.concatenate(centres), np.concatenate(spreads))

    @cached_property
    def starts(self) -> Indices:
        """Each column's first mode."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def code_of_mode(self) -> Indices:
        """Each mode's place in the one-hots of `encoding`, or -1 in a column that has no choice of codes."""
        places = np.full(sum(self.sizes), -1)
        firsts = np.cumsum(self.encoding.sizes, dtype=int) - self.encoding.sizes
        for j, first, n_codes in zip(self.encoding.coded, firsts.astype(int), self.encoding.sizes, strict=True):
            within = np.arange(self.sizes[j])
            places[self.starts[j] + within] = first + within.clip(max=n_codes - 1)
        return places

    def encode(self, values: Values, rng: np.random.Generator) -> tuple[Indices, np.ndarray]:
        modes, carried = np.empty(values.shape, dtype=np.int64), np.empty(values.shape, dtype=np.float32)
        for j, coder in enumerate(self.encoding.coders):
            codes = coder.codes(values[:, j], values)
            if coder.smooth is not None:
                # A missing value that training never saw has the ordinary code, and stays in the first Gaussian mode.
                ordinary = (codes == coder.size - 1) & ~np.isnan(values[:, j])
                ranks = coder.smooth.ordinary.ranks(values[ordinary, j], rng)
                within, numbers = self.mixtures[j].transform(_scores(coder.smooth, ranks), rng)
                codes[ordinary] += within
            modes[:, j] = self.starts[j] + codes
            carried[:, j] = self.centres[modes[:, j]]
            if coder.smooth is not None:
                carried[ordinary, j] = numbers
        return modes, carried

    def decode(self, modes: Indices, carried: np.ndarray, known: Known, rng: np.random.Generator) -> Values:
        return self.encoding.decode(*self.codes_and_scores(modes, carried), rng, known)

    def codes_and_scores(self, modes: Indices, carried: np.ndarray) -> tuple[Indices, np.ndarray]:
        """The same rows as `encoding` reads them."""
        codes, scores = modes - self.starts, np.empty((len(modes), len(self.mixtures)), order="F")
        for at, (j, mixture) in enumerate(self.mixtures.items()):
            ordinary = self.encoding.coders[j].size - 1
            scores[:, at] = mixture.inverse((codes[:, j] - ordinary).clip(min=0), carried[:, j])
            codes[:, j] = codes[:, j].clip(max=ordinary)
        return codes[:, self.encoding.coded], scores
