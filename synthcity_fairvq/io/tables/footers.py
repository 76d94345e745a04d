"""Totals and notes, which would be learnt as people. One odd trait is never enough to drop a row that has values."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import notify
from synthcity_fairvq.io.tables.grid import FEWEST_ROWS, PEEK, Grid, belongs, line_list, shape
from synthcity_fairvq.io.tables.marks import amounts

_TOTAL = re.compile(r"\b(sub)?tota(l|ls|le|al)\b|^\W*(sum|summe|somme|suma|gesamt|合計|合计)\W*$", re.IGNORECASE)
_STATISTIC = re.compile(r"\W*(average|mean|median|count|rows|records)\W*", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d_]+([-.,'’ ]+[^\W\d_]+){0,2}\.?")
_ROUNDING = 1e-3  # a total of rounded cells is only near their sum
_TELLING_DIGITS = 4  # a sum that is exact to so many is no accident


def without_footers(body: Grid) -> Grid:
    if len(body) < 2 or body.filled.any(axis=0).sum() < 2:
        return body
    skipped = _subtotals(body)
    signs = _signs(body[~skipped])
    if len(doubts := body.lines[~skipped][signs == 1]):
        notify(f"Kept what may be a total or a note, so delete it if it is one: {line_list(doubts)}.")
    skipped[~skipped] = signs > 1
    return body.without(skipped, "totals or notes")


def _signs(body: Grid) -> np.ndarray:
    """For each row, how much shows that it is no data. Two signs settle it."""
    counts, first = body.filled.sum(axis=1), body.filled.any(axis=0).argmax()
    is_lone = (counts == 1) & body.filled[:, first] & (np.median(counts) > 2)
    last_full = np.flatnonzero(counts >= np.median(counts))[-1]
    signs, end = np.zeros(len(body), int), len(body)
    while end > 1:
        top = min(end - 1, last_full + 1)  # so that notes do not vouch for each other
        data = body[np.flatnonzero(~is_lone[:top])]
        signs[end - 1] = _count_signs(body[end - 1 : end], data, is_apart=bool(body.below_gaps[top:end].any()))
        if signs[end - 1] < 2:
            break
        end -= 1
    if len(lone := np.flatnonzero(is_lone[:end])):
        signs[lone[_are_captions(body.cells[lone, first], body.cells[~is_lone, first])]] = 2
    return signs


def _count_signs(row: Grid, data: Grid, *, is_apart: bool) -> int:
    """A last row's signs: its sums, a label that says so or fits no row, blanks where none are, and a gap above."""
    filled = row.filled[0]
    cells, columns = row.cells[0, filled], data.cells.T[filled]
    label, labels = cells[0], columns[0][data.filled[:, filled.argmax()]]
    is_new = not belongs(label, labels)
    is_called = is_new and bool(_TOTAL.search(str(label)) or _STATISTIC.fullmatch(str(label)))
    has_holes = bool((data.filled.all(axis=0) & ~filled).any())
    if len(data) < FEWEST_ROWS / 2:
        return is_called * (1 + has_holes)
    sums = sum(map(_sum_signs, cells, columns))
    is_first = not data.filled[:, : filled.argmax()].any()
    is_keyed = is_first and all("9" in shape(cell) for cell in labels[:PEEK])
    is_alien = is_new and is_keyed and bool(re.search(r"[^\W\d_]{3}", str(label)))
    is_short = row.lengths[0] < data.lengths.min()
    if is_new and is_first and len(cells) == 1:
        # Words alone may be somebody who gave only a name, if the column holds names.
        has_names = 2 * len(set(labels[:PEEK])) > len(labels[:PEEK])
        is_caption = _are_captions(cells, labels)[0]
        return 1 + (is_alien or is_called or is_apart or is_short or is_caption or (has_holes and not has_names))
    # A new label in a complete row, or a new name beside a blank, is an everyday thing.
    if sums or (is_new and has_holes and (is_called or is_alien or is_apart or is_short)):
        return sums + is_called + is_alien + has_holes + is_apart + (is_short and not any(map(belongs, cells, columns)))
    return is_called * (1 + (is_apart or (is_alien and " " not in str(label))))


def _sum_signs(cell: Any, column: np.ndarray) -> int:
    if not _is_sum(cell, column, FEWEST_ROWS):
        return 0
    return 1 + (_is_long(cell) and _is_sum(cell, column, FEWEST_ROWS, rounding=0))


def _are_captions(cells: np.ndarray, labels: np.ndarray) -> list[bool]:
    """Which cells, such as "Page 1 of 2", are phrases that are neither names nor like any of `labels`."""
    shapes = set(map(shape, set(labels)))
    is_prose = 3 * len(shapes) > len(labels)  # where a new shape is no surprise
    return [not is_prose and " " in c and shape(c) not in shapes and not _NAME.fullmatch(c) for c in map(str, cells)]


def _subtotals(rows: Grid) -> np.ndarray:
    """Rows that are called totals, and that sum up the rows since the last such, or all the others."""
    called = np.zeros(len(rows), bool)
    for column in rows.cells.T[np.flatnonzero(rows[:PEEK].filled.any(axis=0))[:2]]:
        called |= pd.Index(column, dtype=object).isin([cell for cell in set(column) if _TOTAL.search(str(cell))])
    found, start, places = np.zeros_like(called), 0, np.flatnonzero(called)
    for i in places:
        blocks = [rows.cells[start:i]] if i else [rows.cells[~called]]
        blocks += [rows.cells[:i][~called[:i]]] if start and i == places[-1] else []
        found[i] = any(_sums_up(rows.cells[i], block) for block in blocks)
        start = i + 1
    # In a table of statistics, "Total" is a label like any other, and only some such rows are sums.
    return found if 2 * found.sum() > called.sum() else np.zeros_like(called)


def _sums_up(row: np.ndarray, block: np.ndarray) -> bool:
    """A few small numbers often add up by chance, so then the row's other numbers must be sums or repeats too."""
    numbers = np.flatnonzero(np.logical_or(amounts(row, "."), amounts(row, ",")))
    sums = [j for j in numbers if _is_sum(row[j], block[:, j], 2)]
    is_whole = all(j in sums or (block[:, j] == row[j]).all() for j in numbers)
    return bool(sums) and (is_whole or any(len(block) >= FEWEST_ROWS or _is_long(row[j]) for j in sums))


def _is_long(cell: Any) -> bool:
    return len(re.sub(r"\D", "", str(cell)).strip("0")) >= _TELLING_DIGITS


def _is_sum(cell: Any, column: np.ndarray, fewest: int, rounding: float = _ROUNDING) -> bool:
    """Whether `cell` adds up at least `fewest` cells of `column`, under either decimal mark."""
    for point in ".,":
        total = amounts([cell], point)[0]
        if abs(total) <= np.abs(amounts(column[:PEEK], point)).max(initial=0):  # which spares most long columns
            continue
        terms = amounts(column, point)
        # Terms of both signs cancel, so their sum may lie near an ordinary cell.
        slack = 1e-9 + rounding * (terms * total >= 0).all()
        is_large = abs(total) > np.abs(terms).max(initial=0)
        if is_large and np.count_nonzero(terms) >= fewest and np.isclose(terms.sum(), total, slack, 0):
            return True
    return False
