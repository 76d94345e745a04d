"""Totals and notes, which would be learnt as people."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from synthcity_fairvq.io.tables.grid import FEWEST_ROWS, PEEK, Grid, belongs, shape
from synthcity_fairvq.io.tables.marks import amounts

_SUMMARY = re.compile(
    r"\W*((grand|sub)\W?)?(tota(l|ls|le|al)|sum|summe|somme|suma|gesamt|average|mean|median|count|rows|records|合計|合计)\W*",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"\b(sub)?total\b", re.IGNORECASE)
_ROUNDING = 1e-3  # a total of rounded cells is only near their sum


def without_footers(body: Grid) -> Grid:
    if len(body) < 2 or body.filled.any(axis=0).sum() < 2:
        return body
    counts = body.filled.sum(axis=1)
    data = body[: np.flatnonzero(counts >= np.median(counts))[-1] + 1]  # so that notes do not vouch for each other
    end = len(body)
    while end > 1 and (_is_summary(body[:end]) or (end > len(data) and _is_note(body[end - 1 : end], data))):
        end -= 1
    skipped = np.arange(len(body)) >= end
    skipped[:end] = _subtotals(body[:end])
    return body.without(skipped, "totals or notes")


def _is_note(row: Grid, data: Grid) -> bool:
    """No cell of it is like those above."""
    filled = row.filled[0]
    cells, columns = row.cells[0, filled], data.cells.T[filled]
    if len(data) < FEWEST_ROWS / 2 or any(map(belongs, cells, columns)):
        return False
    # Words alone may be somebody's name, in a table where others have given as little.
    is_sparsest = filled.sum() < data.filled.sum(axis=1).min()
    return is_sparsest or shape(cells[0]) not in map(shape, columns[0][:PEEK])


def _is_summary(rows: Grid) -> bool:
    """Whether the last row says that it sums up the others, or does so."""
    last, above = rows.cells[-1], rows.cells[:-1]
    used = np.flatnonzero(rows[-1:].filled[0])
    label, labels = last[used[0]], above[:, used[0]]
    if _SUMMARY.fullmatch(str(label)) and label not in labels and any("9" in shape(cell) for cell in last):
        return True
    return any(_is_sum(last[j], above[:, j], FEWEST_ROWS) for j in used)


def _subtotals(rows: Grid) -> np.ndarray:
    """Rows that are called totals, and that sum up the rows since the last such, or all the others."""
    called = np.zeros(len(rows), bool)
    for column in rows.cells.T[np.flatnonzero(rows[:PEEK].filled.any(axis=0))[:2]]:
        for label in {cell for cell in set(column) if _TOTAL.search(str(cell))}:
            called |= column == label
    found, start, others = np.zeros_like(called), 0, rows.cells[~called]
    for i in np.flatnonzero(called):
        blocks = [rows.cells[start:i], *([others] if i in (0, len(rows) - 1) else [])]
        found[i] = any(_is_sum(cell, block[:, j], 2) for block in blocks for j, cell in enumerate(rows.cells[i]))
        start = i + 1
    # In a table of statistics, "Total" is a label like any other, and only some such rows are sums.
    return found if 2 * found.sum() > called.sum() else np.zeros_like(called)


def _is_sum(cell: Any, column: np.ndarray, fewest: int) -> bool:
    """Whether `cell` adds up at least `fewest` cells of `column`, under either decimal mark."""
    for point in ".,":
        total = amounts([cell], point)[0]
        if abs(total) <= np.abs(amounts(column[:PEEK], point)).max(initial=0):  # which spares most long columns
            continue
        terms = amounts(column, point)
        # Terms of both signs cancel, so their sum may lie near an ordinary cell.
        slack = _ROUNDING if (terms * total >= 0).all() else 1e-9
        is_large = abs(total) > np.abs(terms).max(initial=0)
        if is_large and np.count_nonzero(terms) >= fewest and np.isclose(terms.sum(), total, slack, 0):
            return True
    return False
