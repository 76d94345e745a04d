"""The numbers of other people, such as drivers, who are too few for top-coding: their tails are much of the column."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.quantiles import Quantiles
from synthcity_fairvq.table.disclosure.rounding import between, find_heaping, roundest
from synthcity_fairvq.table.disclosure.top_coding import Snap, top_code

LEEWAY = 0.25
"""How far an outer edge may be drawn in to be round, as a share of its reach."""


def blurred(numbers: np.ndarray, people: People, step: float, snap: Snap, rng: np.random.Generator) -> np.ndarray:
    """`numbers`, with each that few people hold drawn afresh, row by row, from a bin of `min_count` people."""
    codes = pd.factorize(numbers)[0]
    rare = np.append(~people.share(codes), False)[codes]
    if len(np.unique(people.of_row[rare])) < people.min_count:
        return top_code(numbers, people, step, snap)
    each = np.sort(pd.Series(numbers).groupby(people.of_row).first().dropna().to_numpy())
    edges = _edges(np.array_split(each, len(each) // people.min_count), step)
    heaping = find_heaping(each, step, people.min_count)
    bins = Quantiles(edges[:-1], edges[1:], np.linspace(0, 1, len(edges)), step, *heaping)
    ranks = (np.searchsorted(edges[1:-1], numbers[rare]) + rng.random(rare.sum())) / len(bins.low)
    cells = numbers.copy()
    cells[rare] = snap(bins.numbers(ranks))
    return cells


def _edges(groups: list[np.ndarray], step: float) -> np.ndarray:
    """Round numbers around and between the `groups`, which are in order."""
    pairs = ((below[-1], above[0]) for below, above in pairwise(groups))
    inner = [between(below, above, step) if above - below > 1.5 * step else below for below, above in pairs]
    first, last = (inner[0], inner[-1]) if inner else (groups[0].mean(),) * 2
    if not inner:  # one group is spread round its mean
        reach = _reach(np.abs(groups[0] - first))
        low, high = min(reach, first - groups[0][0]), min(reach, groups[0][-1] - first)
    else:
        low, high = _reach(first - groups[0]), _reach(groups[-1] - last)
    least = roundest(first - low, first - (1 - LEEWAY) * low, step)
    return np.array([least, *inner, roundest(last + (1 - LEEWAY) * high, last + high, step)])


def _reach(distances: np.ndarray) -> float:
    """The width of a bin with the mean of these distances from its edge. The furthest counts as the next one."""
    distances = np.sort(distances)
    return float(min(2 * distances.clip(max=distances[-2:][0]).mean(), distances[-1]))
