"""`Values` as networks read them: a code for each discrete choice, and a normal score for each smooth number."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural.codes import find_sources, pool_labels
from synthcity_fairvq.table import Indices, Known, Mask, Quantiles, TrainingRows, Values, find_spikes

FEWEST_SCORES = 80
KNOTS = np.linspace(-4, 4, 321)
"""The normal scores at which a column's map from a model's scores to its quantiles is kept."""


def _knots(scores: np.ndarray) -> np.ndarray:
    return np.quantile(scores, ndtr(KNOTS))


@stored("Smooth")
@dataclass(frozen=True)
class Smooth:
    """The numbers of a column that have no code of their own.

    Attributes:
        whole: The whole column. Scores are ranks in it, so that they mean the same whatever the cell's code.
        ordinary: The values that are neither spikes nor repeats.
        knots: The quantiles, at KNOTS, of the scores that come with the ordinary code.
    """

    whole: Quantiles
    ordinary: Quantiles
    knots: np.ndarray

    def scores(self, numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        ranks = np.where(np.isnan(numbers), rng.random(len(numbers)), self.whole.ranks(numbers, rng))
        return ndtri(ranks.clip(1e-4, 1 - 1e-4))

    def numbers(self, scores: np.ndarray) -> np.ndarray:
        return self.ordinary.numbers(ndtr(np.interp(scores, self.knots, KNOTS)))


@stored("Coder")
@dataclass(frozen=True)
class Coder:
    """One column's codes: first its atoms', then one for each source, then, if it is smooth, the ordinary code.

    Attributes:
        atoms: The exact values, in order: labels, spikes, and last the missing value if there is one.
        atom_codes: Each atom's code. Where atoms share one, they are drawn by `atom_counts`.
        sources: Earlier columns whose value this one often repeats.
    """

    atoms: np.ndarray
    atom_codes: Indices
    atom_counts: Indices
    sources: tuple[int, ...] = ()
    smooth: Smooth | None = None

    def __post_init__(self) -> None:
        if self.n_atom_codes > len(self.atoms):
            raise ValueError("a column has more codes than values")

    @property
    def n_atom_codes(self) -> int:
        return int(self.atom_codes.max(initial=-1)) + 1

    @property
    def size(self) -> int:
        return self.n_atom_codes + len(self.sources) + (self.smooth is not None)

    def codes(self, cells: np.ndarray, values: Values) -> Indices:
        """The code of each cell of this column. A value that has none gets the nearest atom's."""
        codes = np.full(len(cells), self.size - 1)
        for offset, source in reversed(list(enumerate(self.sources))):
            codes[cells == values[:, source]] = self.n_atom_codes + offset
        if len(self.atoms):
            at = np.searchsorted(self.atoms, cells).clip(max=len(self.atoms) - 1)
            exact = (self.atoms[at] == cells) | (np.isnan(self.atoms[at]) & np.isnan(cells))
            if self.smooth is None:
                at -= ~exact & (at > 0) & ~(self.atoms[at] - cells < cells - self.atoms[at - 1])
            codes = np.where(exact | (self.smooth is None), self.atom_codes[at], codes)
        return codes

    def cells(
        self,
        codes: Indices,
        scores: np.ndarray | None,
        columns: Mapping[int, np.ndarray] | np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """`columns` has the cells of each of `sources`, by position."""
        cells = np.empty(len(codes)) if self.smooth is None or scores is None else self.smooth.numbers(scores)
        for offset, source in enumerate(self.sources):
            assert self.smooth is not None
            other = columns[source]
            inside = (other >= self.smooth.whole.low[0]) & (other <= self.smooth.whole.high[-1])
            np.copyto(cells, other, where=(codes == self.n_atom_codes + offset) & inside)
        exact = codes < self.n_atom_codes
        cells[exact] = self.atoms[self._draw_atoms(codes[exact], rng)]
        return cells

    def _draw_atoms(self, codes: Indices, rng: np.random.Generator) -> Indices:
        if self.n_atom_codes == len(self.atoms):
            return codes
        order = np.argsort(self.atom_codes, kind="stable")
        totals = np.bincount(self.atom_codes, self.atom_counts)
        places = (np.cumsum(totals) - totals)[codes] + rng.random(len(codes)) * totals[codes]
        return order[np.searchsorted(np.cumsum(self.atom_counts[order]), places, side="right")]


def _fit_coder(rows: TrainingRows, index: int, earlier: list[Coder], rng: np.random.Generator, ample: int) -> Coder:
    column, cells = rows.columns[index], rows.values[:, index]
    atoms, counts = np.unique(cells, return_counts=True)
    if column.is_category:
        labels = counts[~np.isnan(atoms)]
        codes = pool_labels(rows, index, labels)
        return Coder(atoms, np.r_[codes, codes.max(initial=-1) + 1][: len(atoms)], counts)
    alike = [j for j, other in enumerate(earlier) if other.smooth and rows.columns[j].step == column.step]
    return fit_number(cells, column.step, rows, alike, rng, ample)


def fit_number(
    cells: np.ndarray, step: float, rows: TrainingRows, alike: list[int], rng: np.random.Generator, ample: int
) -> Coder:
    """The codes of a number that has a cell for each of `rows`, and may repeat their columns `alike`."""
    atoms, counts = np.unique(cells, return_counts=True)
    own = np.isnan(atoms) | np.isin(atoms, find_spikes(cells, rows.people, rows.min_count, ample))
    coder = Coder(atoms[own], np.arange(own.sum()), counts[own])
    rest = ~np.isnan(cells) & ~np.isin(cells, coder.atoms)
    # With too few people for a bin, the rest take the nearest atom's code.
    if len(np.unique(rows.people[rest])) < rows.min_count and (not rest.any() or not np.isnan(coder.atoms).all()):
        return coder
    some = slice(None, None, -(-len(cells) // 5000))
    sources = [alike[j] for j in find_sources(np.where(rest, cells, np.nan)[some], rows.values[some][:, alike])]
    fresh = rest & (cells[:, None] != rows.values[:, sources]).all(1)
    fresh = fresh if len(np.unique(rows.people[fresh])) >= rows.min_count else rest
    whole, ordinary = (
        Quantiles.fit(cells[kept], step, rows.min_count, rows.people[kept]) for kept in (~np.isnan(cells), fresh)
    )
    smooth = Smooth(whole, ordinary, KNOTS)
    return replace(
        coder, sources=tuple(sources), smooth=replace(smooth, knots=_knots(smooth.scores(cells[fresh], rng)))
    )


@stored("Encoding")
@dataclass(frozen=True)
class Encoding:
    """The map between `Values` and (codes, scores), of shapes (rows, len(coded)) and (rows, len(scored))."""

    coders: tuple[Coder, ...]

    @classmethod
    def fit(cls, rows: TrainingRows, rng: np.random.Generator, ample: int = 0) -> Encoding:
        """`ample` is as in `find_spikes`. Only real people count towards a bin or a code, and no teacher's rows."""
        coders: list[Coder] = []
        rows = rows.real or rows
        for index in range(len(rows.columns)):
            coders.append(_fit_coder(rows, index, coders, rng, ample))
        return cls(tuple(coders))

    @cached_property
    def coded(self) -> list[int]:
        """The columns that have a choice of codes."""
        return [j for j, coder in enumerate(self.coders) if coder.size > 1]

    @cached_property
    def scored(self) -> list[int]:
        return [j for j, coder in enumerate(self.coders) if coder.smooth]

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.coders[j].size for j in self.coded)

    def encode(self, values: Values, rng: np.random.Generator) -> tuple[Indices, np.ndarray]:
        codes = np.empty((len(values), len(self.coded)), dtype=np.int64)
        scores = np.empty((len(values), len(self.scored)), dtype=np.float32)
        for at, j in enumerate(self.coded):
            codes[:, at] = self.coders[j].codes(values[:, j], values)
        for at, (j, smooth) in enumerate(self._smooth()):
            scores[:, at] = smooth.scores(values[:, j], rng)
        return codes, scores

    def encode_known(self, known: Known, rng: np.random.Generator) -> tuple[Indices, np.ndarray, Mask]:
        """Codes and scores, and which of them are fixed: (rows, len(coded) + len(scored))."""
        some = known.fixed.any(1)
        codes = np.zeros((len(known), len(self.coded)), dtype=np.int64)
        scores = np.zeros((len(known), len(self.scored)), dtype=np.float32)
        codes[some], scores[some] = self.encode(np.where(known.fixed[some], known.values[some], np.nan), rng)
        return codes, scores, known.fixed[:, self.coded + self.scored]

    def decode(
        self, codes: Indices, scores: np.ndarray, rng: np.random.Generator, known: Known | None = None
    ) -> Values:
        """Rows on each column's grid and within its range, with the fixed cells of `known` in place."""
        values = np.empty((len(codes), len(self.coders)), order="F")
        code_of = dict(zip(self.coded, codes.T, strict=True))
        score_of = dict(zip(self.scored, scores.T, strict=True))
        only_code = np.zeros(len(codes), dtype=np.int64)
        for j, coder in enumerate(self.coders):
            values[:, j] = coder.cells(code_of.get(j, only_code), score_of.get(j), values.T, rng)
            if known is not None:
                np.copyto(values[:, j], known.values[:, j], where=known.fixed[:, j])
        return values

    def calibrated(self, codes: Indices, scores: np.ndarray) -> Encoding:
        """This encoding, with maps that carry a model's scores, as in the rows given, onto the real quantiles."""
        coders, code_of = list(self.coders), dict(zip(self.coded, codes.T, strict=True))
        for at, (j, smooth) in enumerate(self._smooth()):
            ordinary = scores[code_of[j] == coders[j].size - 1, at] if j in code_of else scores[:, at]
            if len(ordinary) >= FEWEST_SCORES:
                coders[j] = replace(coders[j], smooth=replace(smooth, knots=_knots(ordinary)))
        return Encoding(tuple(coders))

    def _smooth(self) -> list[tuple[int, Smooth]]:
        return [(j, coder.smooth) for j, coder in enumerate(self.coders) if coder.smooth]
