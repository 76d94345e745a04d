"""Each column's labels, format, range and bins: declared, or measured. Every branch is on what has been released."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from synthcity_fairvq.private.atoms import Atoms
from synthcity_fairvq.private.budget import Budget
from synthcity_fairvq.private.cells import Cells, key_of, numbers_of, objects, value_of
from synthcity_fairvq.private.declarations import Declared
from synthcity_fairvq.private.denoising import nearest_counts
from synthcity_fairvq.private.formats import Surrogates, public_profile, scale_of_type, vote
from synthcity_fairvq.private.gaps import Anchor, Gap, find_gap
from synthcity_fairvq.private.histogram import NO_CELLS, measure_histogram, nearest
from synthcity_fairvq.table import SURROGATE_ROLES, Indices, Scale, names_a_code, names_a_key, nullable

STEP = "labels and frequent values"
FIRST_LOOKS = 0.06
"""The share of the budget that goes on the frequent values of all columns."""
SECOND_LOOKS, RANGES = 0.24, 0.14
"""The shares of what is then left that may go on more of those values, and on histograms."""
MOST_FOR_ONE = 0.06
AMPLE = 2_000
"""With fewer rows to each unit of a column's noise, up to twice as much goes on the columns, as they would be lost."""
SMALL_QUERY = 0.5
"""What any other query costs, as a share of a column's first look."""
BLURRED = 0.3
"""The harm to a row whose number is drawn from a bin, against that to one whose label is lost."""
THRESHOLDS = 4
"""The most calls of `Budget.frequent` for one column."""


def first_look(n_columns: int, n_rows: int, budget: Budget) -> float:
    """The share of the budget for one column's frequent values."""
    return FIRST_LOOKS / n_columns * float(np.clip((AMPLE * budget.sigma(1 / n_columns) / n_rows) ** 0.5, 1, 2))


def measure_columns(
    frame: pd.DataFrame, columns: Sequence[Declared], n_rows: int, budget: Budget
) -> tuple[list[Atoms], list[Indices], dict[int, Gap]]:
    """Each column's public atoms; the atom of each real row, or -1; and the columns that are measured as gaps."""
    share = first_look(len(columns), n_rows, budget)
    surveys = [_Survey(column, Cells.of(frame.iloc[:, j]), n_rows, budget, share) for j, column in enumerate(columns)]
    needs = np.array([survey.need for survey in surveys])
    seconds = np.minimum(budget.left * SECOND_LOOKS * needs / max(needs.sum(), 1), MOST_FOR_ONE)
    for survey, second in zip(surveys, seconds, strict=True):
        if second > share:
            survey.look(second)
    # A column may yet need a histogram for the values beyond its bounds, or for its gaps to another date.
    n_ranges = sum(
        bool(each.scale and (each.n_rest or each.column.bounds or each.scale.unit == "date")) for each in surveys
    )
    for_range = min(budget.left * RANGES * share * len(columns) / FIRST_LOOKS / max(n_ranges, 1), MOST_FOR_ONE)
    atoms, codes, gaps, anchors = list[Atoms](), list[Indices](), dict[int, Gap](), list[Anchor]()
    for j, survey in enumerate(surveys):
        if anchors and (found := survey.gap_to(anchors)):
            gaps[j], survey = found[0], _Survey(found[0].declared, found[1], n_rows, budget, share)
        own, of_rows = survey.finish(for_range)
        atoms.append(own)
        codes.append(of_rows)
        anchors += filter(None, [Anchor.of(j, own, survey.cells)])
    return atoms, codes, gaps


class _Survey:
    """What has been released of one column so far.

    Attributes:
        found: The noisy count of each label or frequent value, by its key.
        n_missing, n_rest: Those of the missing values and of all other rows; 0 unless they stand out of the noise.
    """

    def __init__(self, column: Declared, cells: Cells, n_rows: int, budget: Budget, share: float) -> None:
        self.column, self.cells, self._n_rows = column, cells, n_rows
        self._budget, self._small = budget, SMALL_QUERY * share
        self.found, self.n_missing, self.n_rest = dict[str, float](), 0.0, 0.0
        self.scale = None if column.role in ("category", *SURROGATE_ROLES) else scale_of_type(column)
        self.surrogates: Surrogates | None = None
        if column.labels is not None:
            self._count_declared()
        elif column.role in SURROGATE_ROLES:
            self._count_others()
            self.surrogates = _surrogates(column)
        else:
            self.look(share)
            self._count_others()
            self._find_format()

    @property
    def need(self) -> float:
        """The rows that a second look could help, by the harm that they would otherwise come to."""
        if self.surrogates or self.column.labels is not None:
            return 0.0
        return self.n_rest * (1 if self.scale is None else bool(self.found) * BLURRED)

    def look(self, share: float) -> None:
        """Release more of the frequent values."""
        cells = self.cells
        more = self._budget.frequent(STEP, cells.tally(None if key in self.found else key for key in cells.keys), share)
        self.found, left = dict(sorted((self.found | more).items())), self.n_rest - sum(more.values())
        self.n_rest = left * (left > self._budget.clear(2, self._small))

    def gap_to(self, anchors: list[Anchor]) -> tuple[Gap, Cells] | None:
        """Dates that are declared stay within what was declared, so they follow no others."""
        column, scale = self.column, self.scale
        if scale is None or scale.unit != "date" or column.labels or column.bounds:
            return None
        return find_gap(column, self.cells, scale, anchors, self._budget, self._small)

    def _counts(self) -> np.ndarray:
        """The real counts of each value that is found, of the missing values, and of the rest."""
        at, size = self.cells.among(list(self.found)), len(self.found)
        return np.bincount(self.cells.by_row(np.where(at < 0, size + 1, at), size), minlength=size + 2)

    def _keep_others(self, noisy: np.ndarray) -> None:
        can_be_missing = nullable(self.column.dtype) == self.column.dtype
        self.n_missing, self.n_rest = noisy * (noisy > self._budget.clear(3, self._small)) * [can_be_missing, 1]

    def _count_others(self) -> None:
        self._keep_others(self._budget.counts(STEP, self._counts()[-2:], self._small))
        if not self.found and not self.n_missing:
            self.n_rest = self._n_rows

    def _count_declared(self) -> None:
        column = self.column
        self.found = {str(key_of(label)): 0.0 for label in column.labels or ()}
        self.cells = self.cells.spelt_as(column.labels or ())
        noisy = self._budget.counts(STEP, self._counts(), self._small)
        # A list may leave out the rare labels of a column, but no group or class, and hardly most of its rows.
        if noisy[-1] > max(self._budget.clear(6, self._small), 0 if column.is_key else noisy[:-2].sum()):
            raise ValueError(
                f"Many rows of {column.name!r} hold a value that domain= does not list. Check each label's spelling, "
                "and add any that is left out. Bounds are no list, but written as (low, high)."
            )
        self._keep_others(noisy[-2:] * [1, not column.is_key])
        counts = nearest_counts(noisy[:-2], max(self._n_rows - self.n_missing - self.n_rest, 1))
        self.found = dict(zip(self.found, np.maximum(counts, 1), strict=True))

    def _find_format(self) -> None:
        column, kind = self.column, self.column.dtype.pandas.kind
        is_mostly_rare = self.n_rest > sum(self.found.values())
        if column.role == "category" or kind == "b":
            return
        # A name is public, and is all that tells keys and codes from amounts.
        name, is_open = public_profile([], column.name), not (column.role or column.bounds or kind in "mM")
        if is_open and is_mostly_rare and names_a_key(name):
            self.scale, self.surrogates = None, "keys"
        elif is_open and names_a_code(name):
            self.scale = None
        elif self.scale is None:
            has_digits = self.n_rest and any(re.search("[0-9]", key) for key in self.found)
            if column.role or (column.dtype.categories is None and (is_mostly_rare or has_digits)):
                voting = (self.cells.among(list(self.found)) < 0) | bool(column.role)
                reading = vote(column, self.cells, voting, self._budget, self._small)
                self.scale = reading if isinstance(reading, Scale) else None
                self.surrogates = reading if isinstance(reading, str) and is_mostly_rare else None

    def finish(self, share: float) -> tuple[Atoms, Indices]:
        """Frequent values stay exact, and a histogram covers the other numbers."""
        scale, cells, histogram = self.scale, self.cells, NO_CELLS
        bounds = None if scale is None or self.column.bounds is None else self._within_bounds(scale)
        labels, at = self.column.labels or tuple(map(value_of, self.found)), cells.among(list(self.found))
        positions = np.full(len(labels), np.nan) if scale is None else numbers_of(objects(labels), scale)
        if scale is not None and self.column.labels is None:
            numbers = numbers_of(cells.values, scale)
            is_rest, placed = (at < 0) & ~np.isnan(numbers), np.argsort(positions)[: np.isfinite(positions).sum()]
            if self.n_rest:
                rows = np.repeat(numbers[is_rest], cells.rows[is_rest])
                histogram = measure_histogram(rows, self.n_rest, scale, bounds, self._budget, share)
            if len(histogram.low):
                at[is_rest], self.n_rest = len(labels) + histogram.place(numbers[is_rest]), 0.0
            elif len(placed) and self.n_rest < sum(self.found.values()):
                at[is_rest], self.n_rest = placed[nearest(numbers[is_rest], positions[placed], positions[placed])], 0.0
        counts = np.array([*self.found.values(), *histogram.counts, self.n_missing, self.n_rest])
        counts[-1] += not counts.any()
        positions = np.array([*positions, *histogram.middles, np.nan, np.nan])
        codes = cells.by_row(np.where(at < 0, len(counts) - 1, at), len(counts) - 2)
        atoms = Atoms(self.column, labels, histogram, counts, positions, scale, self.surrogates)
        return atoms, np.where(counts[codes] > 0, codes, -1)

    def _within_bounds(self, scale: Scale) -> np.ndarray:
        """The declared bounds as numbers. Frequent values beyond them join the rest, which the histogram clips."""
        low, high = bounds = numbers_of(objects(self.column.bounds or ()), scale)
        if not low < high:
            raise ValueError(f"In domain=, the bounds of {self.column.name!r} must be {scale.unit}s, the lower first.")
        for key, number in zip(list(self.found), numbers_of(objects(map(value_of, self.found)), scale), strict=True):
            if number < low or number > high:
                self.n_rest += self.found.pop(key)
        return bounds


def _surrogates(column: Declared) -> Surrogates:
    if (kind := column.dtype.pandas.kind) in "mMb":
        raise ValueError(f"Column {column.name!r} is of a type that has no surrogates. Convert it to text, or drop it.")
    return "words" if column.role == "text" and kind not in "iuf" else "keys"
