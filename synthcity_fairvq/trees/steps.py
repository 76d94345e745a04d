"""One link of the chain: a variable's values are brought to their real distribution, given the earlier variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import FEWEST_SCORES, KNOTS, Coder
from synthcity_fairvq.table import Field, Formula, Indices, Mask
from synthcity_fairvq.trees.distributions import UNLIKELY, Residuals, Shares, centred_within
from synthcity_fairvq.trees.growing import SIGNIFICANT, is_significant
from synthcity_fairvq.trees.partitions import Feature, Lookup, Tree
from synthcity_fairvq.trees.variables import Reading

OWN_REDRAWS, MOST_REDRAWS = 6, 14
VETOED = -12.0
"""The log weight of a row that a step could not bring within its limits."""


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


@stored("Step")
@dataclass(frozen=True)
class Step:
    """The real distribution of variable `child` in each leaf, and once calibrated, a generator's.

    Attributes:
        coder: Its exact values, and the bins of its smooth ones.
        lines, real, made: The features that smooth values follow, and how the source's and the generator's do.
        moves_codes: Whether the generator's shares differ from the real ones beyond chance. Else they are left alone,
            as smooth values are if `made` is None.
        knots: The quantiles, at KNOTS, of the scores that are drawn. They keep the column's own distribution.
        never: Earlier variables, each with a bit for every class of `child` that one of its classes rules out.
        limits: Inequalities with earlier columns. `tolerated` has the share of each one's breaches that may stand.
        yielding: As in `Aspect.write`.
        n: The independent real rows in each leaf.
        is_spare: Whether it only mends what earlier steps have clearly left wrong.
    """

    child: int
    partition: Tree | Lookup
    coder: Coder
    shares: Shares
    n: np.ndarray
    lines: tuple[Feature, ...] = ()
    real: Residuals | None = None
    never: tuple[tuple[int, Indices], ...] = ()
    limits: tuple[Formula, ...] = ()
    yielding: tuple[int, ...] = ()
    tolerated: tuple[float, ...] = ()
    is_spare: bool = False
    made: Residuals | None = None
    moves_codes: bool = False
    knots: np.ndarray = field(default_factory=lambda: KNOTS)

    def see(self, draft: Draft) -> Seen:
        own = draft.reading.variables[self.child].aspect.read(draft.reading.cells)
        seen = observe(self.child, self.partition, self.coder, self.lines, draft, own)
        if self.coder.smooth is None:  # a value that the source lacks gets one more code, of which it has no share
            seen.codes[(self.coder.atoms[seen.codes] != own) & ~np.isnan(own)] = self.coder.size
        return seen

    def apply(self, draft: Draft, seen: Seen) -> None:
        """Change the variable in `draft`, and weigh the rows in which it cannot be changed."""
        aspect, reading = draft.reading.variables[self.child].aspect, draft.reading
        is_given = seen.applies & draft.fixed[:, list(aspect.writes)].all(1)
        free = seen.applies & ~is_given
        wanted, _, _, vetoed = self._draw(draft, seen, free)
        where = reading.cells, draft.fixed, draft.fields, self.yielding, self.limits
        failed = aspect.write(wanted, np.flatnonzero(free), *where)
        for _ in range(MOST_REDRAWS * (self.coder.size > 1 or self.real is not None)):
            if len(failed):
                codes = self.shares.draw(seen.leaves[failed], draft.rng)
                wanted[failed] = self._decode(draft, seen, failed, codes, draft.rng.random(len(failed)))[0]
                failed = aspect.write(wanted, failed, *where)
        vetoed[failed] = True
        if is_given.any() and self.is_needed:
            rows = np.flatnonzero(is_given)
            draft.weights[rows] += self._log_ratio(seen, rows)
            draft.weights[rows] += VETOED * self._vetoed(draft, self._banned(draft), seen.own[rows], rows)
            draft.contested[rows] |= ~draft.fixed[rows][:, self._inputs(reading)].all(1)
        draft.weights[vetoed] += VETOED
        draft.contested |= vetoed
        reading.forget(aspect.writes)

    def review(self, draft: Draft, rows: Mask) -> None:
        """Weigh `rows` by the variable's value, which a later step has changed to suit a given cell."""
        seen = self.see(draft)
        rows = rows & seen.applies
        real = self.shares.of(seen.leaves[rows], seen.codes[rows])[0]
        # An excess was drawn by its share already, and can only have been missed.
        is_excess = draft.reading.variables[self.child].aspect.is_excess
        draft.weights[rows] += np.log((real > 0 if is_excess else real) + np.exp(VETOED))
        draft.contested |= rows

    def _inputs(self, reading: Reading) -> list[int]:
        parents = self.partition.parents.union(*(line.parents for line in self.lines), (v for v, _ in self.never))
        columns = {j for v in parents for j in reading.variables[v].aspect.reads}
        return list(columns.union(*(formula.columns for formula in self.limits)))

    def _log_ratio(self, seen: Seen, rows: Indices) -> np.ndarray:
        real, made = self.shares.of(seen.leaves[rows], seen.codes[rows])
        ratio = np.log((real + UNLIKELY / self.shares.size) / (made + UNLIKELY / self.shares.size)) * self.moves_codes
        ratio = np.where(real == 0, np.minimum(ratio, VETOED * self.moves_codes), ratio)
        if self.real and self.made:
            where = seen.scores[rows], seen.features[rows], seen.leaves[rows]
            gain = self.real.log_density(*where) - self.made.log_density(*where)
            ratio += seen.smooth[rows] * gain.clip(min=VETOED / 2)
        return ratio

    def _draw(self, draft: Draft, seen: Seen, free: Mask) -> tuple[np.ndarray, Indices, np.ndarray, Mask]:
        """The new values with their codes and scores, and the rows in which no draw was within the limits."""
        rng, wanted, scores = draft.rng, seen.own.copy(), seen.scores.copy()
        codes = self.shares.couple(seen.leaves, seen.codes, rng) if self.moves_codes else seen.codes.copy()
        ranks = rng.random(len(codes))
        is_repeat = (codes >= self.coder.n_atom_codes) & (codes < self.coder.size - 1)
        changes = free & ((codes != seen.codes) | is_repeat)
        if self.made is not None:
            kept = np.flatnonzero(free & seen.smooth)
            ranks[kept], changes[kept] = self.made.ranks(scores[kept], seen.features[kept], seen.leaves[kept]), True

        rows = np.flatnonzero(changes)
        wanted[rows], scores[rows] = self._decode(draft, seen, rows, codes[rows], ranks[rows])
        vetoed = np.zeros(len(codes), dtype=bool)
        if self.never or self.tolerated:
            rows, banned, own = np.flatnonzero(free), self._banned(draft), seen._replace(leaves=seen.leaves.copy())
            for turn in range(MOST_REDRAWS + 1):
                rows = rows[self._vetoed(draft, banned, wanted[rows], rows, tolerant=turn == 0)]
                if turn == MOST_REDRAWS or not len(rows):
                    break
                # A leaf that has nothing to offer gives way to others: to drop the row would shift earlier columns.
                if turn >= OWN_REDRAWS:
                    own.leaves[rows] = rng.choice(len(self.n), len(rows), p=self.n / self.n.sum())
                codes[rows] = self.shares.draw(own.leaves[rows], rng)
                wanted[rows], scores[rows] = self._decode(draft, own, rows, codes[rows], rng.random(len(rows)))
            vetoed[rows] = True
        return wanted, codes, scores, vetoed

    def _decode(
        self, draft: Draft, seen: Seen, rows: Indices, codes: Indices, ranks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values of `rows` for these codes and these ranks in their leaves, and their scores."""
        scores = ranks
        if self.real is not None:
            scores = np.interp(self.real.scores(ranks, seen.features[rows], seen.leaves[rows]), self.knots, KNOTS)
        others = {j: draft.reading.cells[rows, j] for j in self.coder.sources}
        return self.coder.cells(codes, scores, others, draft.rng), scores

    def _banned(self, draft: Draft) -> Indices:
        reading, banned = draft.reading, np.zeros(len(draft.fixed), dtype=np.int64)
        for v, bits in self.never:
            banned |= bits[reading.variables[v].coarse][reading[v]]
        return banned

    def _vetoed(self, draft: Draft, banned: Indices, wanted: np.ndarray, rows: Indices, tolerant: bool = False) -> Mask:
        variable = draft.reading.variables[self.child]
        vetoed = (banned[rows] >> variable.coarse[variable.states(wanted)]) & 1 == 1
        for tolerated, broken in zip(self.tolerated, self._breaches(draft, wanted, rows), strict=False):
            vetoed |= broken & (draft.rng.random(len(rows)) >= tolerated * tolerant)
        return vetoed

    def _breaches(self, draft: Draft, wanted: np.ndarray, rows: Indices) -> Iterator[Mask]:
        """The `rows` that would break each limit, if a column's cells were the `wanted` ones."""
        own = {draft.reading.variables[self.child].aspect.writes[0]: wanted}
        for formula in self.limits:
            yield formula.fails(formula.excess({j: draft.reading.cells[rows, j] for j in formula.columns} | own))

    def calibrated(self, draft: Draft, seen: Seen, *, noisy: bool, always: bool) -> Step:
        """This step, for the generator that drew `draft`.

        Args:
            noisy: Whether a difference must stand out from the real rows' own noise too, and not only the draft's.
            always: Whether to move values even where the generator's do not differ.
        """
        leaves = seen.leaves[seen.applies]
        if not len(leaves):
            return replace(self, moves_codes=True, made=self.real)
        drawn = np.bincount(leaves, minlength=len(self.n))
        n = drawn * self.n / (drawn + self.n + 1e-9) if noisy else drawn
        shares = self.shares.beside(leaves, seen.codes[seen.applies])
        # What no real row has is never left in, however seldom the generator draws it.
        is_closed = self.coder.smooth is None and not draft.reading.variables[self.child].aspect.is_column
        moves = always or bool(is_significant(*shares.discrepancy(n), SIGNIFICANT - self.is_spare))
        step = replace(self, shares=shares if moves else self.shares, moves_codes=moves or is_closed)
        if self.real is not None and (always or self._misfits(seen, n / drawn.clip(min=1))):
            step = replace(step, made=self._made(seen) if seen.smooth.sum() >= FEWEST_SCORES else self.real)
        if not step.is_needed:
            return step
        if self.tolerated and any(formula.share < 1 for formula in self.limits):
            rows = np.arange(len(seen.own))
            wanted = replace(step, tolerated=(), never=())._draw(draft, seen, seen.applies)[0]
            tolerated = (
                (1 - formula.share) * (~np.isnan(formula.excess(draft.reading.cells.T))).sum() / max(broken.sum(), 1)
                for formula, broken in zip(self.limits, self._breaches(draft, wanted, rows), strict=True)
            )
            step = replace(step, tolerated=tuple(min(float(share), 1.0) for share in tolerated))
        return step._unshifted(draft, seen) if moves or step.made or self.never or self.tolerated else step

    @property
    def is_needed(self) -> bool:
        has_duties = bool(self.never or self.tolerated or self.coder.sources) and not self.is_spare
        return bool(self.moves_codes or self.made) or has_duties

    def _misfits(self, seen: Seen, worth: np.ndarray) -> bool:
        """Whether the smooth values' ranks in their leaves are uneven, or still follow the features."""
        assert self.real is not None
        leaves, features = seen.leaves[seen.smooth], seen.features[seen.smooth]
        if not len(leaves):
            return False
        ranks = self.real.ranks(seen.scores[seen.smooth], features, leaves)
        counts = np.bincount(8 * leaves + (8 * ranks).astype(int).clip(max=7), minlength=8 * len(worth)).reshape(-1, 8)
        uneven = 4 * worth @ ((np.sqrt(counts) - np.sqrt(counts.mean(1, keepdims=True))) ** 2).sum(1)
        centred = centred_within(np.c_[ranks, features], leaves, np.ones(len(leaves)))
        explained = centred[:, 1:] @ np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=None)[0]
        sloped = 12 * worth[leaves] @ explained**2
        return bool(is_significant(uneven, 7 * len(worth)) or is_significant(sloped, features.shape[1]))

    def _made(self, seen: Seen) -> Residuals:
        scores, features, leaves = (each[seen.smooth] for each in (seen.scores, seen.features, seen.leaves))
        centred = centred_within(np.c_[scores, features], leaves, np.ones(len(leaves)))
        slopes = np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=None)[0]
        return Residuals.fit(scores - features @ slopes, slopes, leaves, np.ones(len(leaves)), len(self.n), 2)

    def _unshifted(self, draft: Draft, seen: Seen) -> Step:
        """Limits, and leaves that are not as common as they really are, must not shift the variable as a whole."""
        step, counted = self, seen.applies & (~draft.contested | (draft.contested.mean() > 0.5))
        target = np.bincount(self.shares.keys % self.shares.size, self.shares.real * self.n[self.shares.leaves])
        for turn in range(4):
            _, codes, scores, _ = step._draw(draft, seen, seen.applies)
            counts = np.bincount(codes[counted], minlength=self.shares.size)
            wanted = np.pad(target, (0, len(counts) - len(target))) / target.sum() * counts.sum()
            statistic, freedom = 4 * ((np.sqrt(counts) - np.sqrt(wanted)) ** 2).sum(), len(counts) - 1
            is_off = bool(statistic > freedom + 2 * np.sqrt(2 * freedom) + 1e-6)
            if is_off := is_off and bool(step.moves_codes or self.never or self.tolerated):
                step = replace(step, shares=step.shares.reweighted((wanted + 3) / (counts + 3)), moves_codes=True)
            scores = np.sort(scores[counted & (codes == self.coder.size - 1)])
            if step.made is not None and len(scores) >= FEWEST_SCORES:
                distance = np.abs(ndtr(scores) - np.linspace(0, 1, len(scores))).max()
                if turn == 0 or distance > 2 / np.sqrt(len(scores)):
                    step = replace(step, knots=np.interp(_quantiles_if_off(scores), KNOTS, step.knots))
                    is_off = is_off or bool(self.never or self.tolerated)
            if not is_off:
                break
        return step


def _quantiles_if_off(scores: np.ndarray) -> np.ndarray:
    """The quantiles of sorted `scores` at KNOTS, or the normal ones where chance explains the difference."""
    ranks = ndtr(KNOTS)
    quantiles = np.quantile(scores, ranks)
    is_off = np.abs(ndtr(quantiles) - ranks) > 3 * np.sqrt(ranks * (1 - ranks) / len(scores))
    return np.maximum.accumulate(np.where(is_off | (np.abs(KNOTS) > 2), quantiles, KNOTS))
