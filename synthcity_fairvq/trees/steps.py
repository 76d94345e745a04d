"""One link of the chain: a variable's values are brought to their real distribution, given the earlier variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from synthcity_fairvq.io.models import stored
from synthcity_fairvq.neural import KNOTS, Coder
from synthcity_fairvq.table import Formula, Indices, Mask
from synthcity_fairvq.trees.distributions import UNLIKELY, Residuals, Shares
from synthcity_fairvq.trees.draft import Draft, Seen, observe
from synthcity_fairvq.trees.partitions import Feature, Lookup, Tree
from synthcity_fairvq.trees.variables import Reading

OWN_REDRAWS, MOST_REDRAWS = 6, 14
VETOED = -12.0
"""The log weight of a row that a step could not bring within its limits."""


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
        wanted, _, _, vetoed = self.draw(draft, seen, free)
        where = reading.cells, draft.fixed, draft.fields, self.yielding, self.limits
        failed = aspect.write(wanted, np.flatnonzero(free), *where)
        for _ in range(MOST_REDRAWS * (self.coder.size > 1 or self.real is not None)):
            if len(failed):
                codes = self.shares.draw(seen.leaves[failed], draft.rng)
                wanted[failed] = self._decode(draft, seen, failed, codes, draft.rng.random(len(failed)))[0]
                failed = aspect.write(wanted, failed, *where)
        vetoed[failed] = True
        if is_given.any():
            rows = np.flatnonzero(is_given)
            draft.weights[rows] += self._log_ratio(seen, rows)
            draft.weights[rows] += VETOED * self._vetoed(draft, self._banned(draft), seen.own[rows], rows)
            draft.contested[rows] |= ~draft.fixed[:, self._inputs(reading)].all(1)[rows]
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

    def draw(self, draft: Draft, seen: Seen, free: Mask) -> tuple[np.ndarray, Indices, np.ndarray, Mask]:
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
        for tolerated, broken in zip(self.tolerated, self.breaches(draft, wanted, rows), strict=False):
            vetoed |= broken & (draft.rng.random(len(rows)) >= tolerated * tolerant)
        return vetoed

    def breaches(self, draft: Draft, wanted: np.ndarray, rows: Indices) -> Iterator[Mask]:
        """The `rows` that would break each limit, if a column's cells were the `wanted` ones."""
        own = {draft.reading.variables[self.child].aspect.writes[0]: wanted}
        for formula in self.limits:
            yield formula.broken_in({j: draft.reading.cells[rows, j] for j in formula.columns} | own)

    @property
    def is_needed(self) -> bool:
        has_duties = bool(self.never or self.tolerated or self.coder.sources) and not self.is_spare
        return bool(self.moves_codes or self.made) or has_duties
