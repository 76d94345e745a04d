"""Record linkage: the real person whom a row matches best, and by how much."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synthcity_fairvq.evaluation.disclosure.records import MISSING, Quantiles
from synthcity_fairvq.table import Indices

NOBODY = -1

# The bins that numbers are cut into for each sort: few to find copies with noise, many to find the others.
_BINS = (2, 4, 8, 32, 1024) * 4
_REACH = 3  # rows on each side of a probe, in each sort
# A missed runner-up inflates a lead, so the greatest leads are searched again, more widely.
_SECOND_LOOKS, _SECOND_REACH = 1_000, 16
_PAIRS_AT_ONCE = 50_000


def match_weights(probes: Quantiles, rows: Quantiles, near: Indices) -> np.ndarray:
    """How unlikely each probe is to agree so closely with the `rows` that are `near` it: (probes, candidates), in nats.

    Each column adds minus the log of the share of rows that lie between the two cells, both included. A changed cell
    only adds nothing, where in a distance it would outweigh the agreement of all the others.
    """
    weights = np.zeros(near.shape, dtype=np.float32)
    for j, is_label in enumerate(rows.is_label):
        low, high = probes.low[:, j, None], probes.high[:, j, None]
        if is_label:
            weights -= (rows.low[:, j].take(near) == low) * np.log(high - low)
        else:
            between = np.maximum(rows.high[:, j].take(near), high) - np.minimum(rows.low[:, j].take(near), low)
            weights -= np.log(np.minimum(between, 1))
    return weights


@dataclass(frozen=True)
class Order:
    """One way to sort rows so that similar ones are neighbours: by these columns in turn, with numbers in bins."""

    columns: Indices
    n_bins: int
    shifts: np.ndarray

    def keys(self, rows: Quantiles) -> np.ndarray:
        """An arithmetic code, so that a nearly constant column uses up little of a float's precision."""
        key, width = np.zeros(len(rows)), np.ones(len(rows))
        for j in self.columns:
            if rows.is_label[j]:
                key += width * (rows.low[:, j] % MISSING)
                width *= rows.high[:, j] - rows.low[:, j]
            else:
                width /= self.n_bins + 1
                key += width * np.floor(rows.middle[:, j] % MISSING * self.n_bins + self.shifts[j])
            if width.max(initial=0) < np.finfo(float).eps:
                break
        return key + width * (rows.middle[:, self.columns[0]] % MISSING)


class Linker:
    """Searches the real rows by sorted neighbourhoods, in time that grows with the rows and not with their pairs."""

    def __init__(self, real: Quantiles, people: Indices, rng: np.random.Generator) -> None:
        self.real = Quantiles(np.asfortranarray(real.low), np.asfortranarray(real.high), real.is_label)  # by column
        self.people, width = people, len(real.is_label)
        self.sorts = []
        for n_bins in _BINS:
            order = Order(rng.permutation(width), n_bins, rng.random(width))
            keys = order.keys(real)
            rows = np.argsort(keys, kind="stable")
            self.sorts.append((order, keys[rows], rows))

    def link(self, probes: Quantiles, own: Indices | None = None) -> tuple[Indices, np.ndarray]:
        """Each probe's best match among the people other than its `own`, and that person's lead over the next.

        Correlated columns inflate the weights of both alike, which is why the lead is what counts.
        """
        own = np.full(len(probes), NOBODY) if own is None else own
        best, lead = self._search(probes, own, _REACH)
        top = np.argsort(-lead, kind="stable")[:_SECOND_LOOKS]
        best[top], lead[top] = self._search(probes[top], own[top], _SECOND_REACH)
        return best, lead

    def _search(self, probes: Quantiles, own: Indices, reach: int) -> tuple[Indices, np.ndarray]:
        window = np.arange(-reach, reach)
        places = [(rows, np.searchsorted(keys, order.keys(probes))[:, None]) for order, keys, rows in self.sorts]
        best, lead = np.empty(len(probes), dtype=np.int64), np.empty(len(probes))
        step = _PAIRS_AT_ONCE // (len(self.sorts) * len(window))
        for block in (slice(start, start + step) for start in range(0, len(probes), step)):
            near = np.hstack([rows.take(place[block] + window, mode="wrap") for rows, place in places])
            people = self.people[near]
            weights = match_weights(probes[block], self.real, near) * (people != own[block, None])
            best[block] = people[np.arange(len(near)), weights.argmax(axis=1)]
            lead[block] = weights.max(axis=1) - (weights * (people != best[block, None])).max(axis=1)
        return best, lead
