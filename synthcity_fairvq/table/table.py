"""The fitted map between a user's DataFrame and `Values`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.common import check_names, listing, notify
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.checks import check_frame
from synthcity_fairvq.table.disclosure import avoiding
from synthcity_fairvq.table.relations import Rule, Rules
from synthcity_fairvq.table.rows import Column, Known, Mask, Values
from synthcity_fairvq.table.summary import tabulate
from synthcity_fairvq.table.types import Compound, Domain, Field, cannot_hold, distinct_values, none_missing


@stored("Table")
@dataclass(frozen=True)
class Table:
    """All that is kept of a source table's form: its columns' roles, types, labels and bounds, and its rules.

    Attributes:
        fields: Every source column in order, or for one of `compounds`, its parts.
        modelled: The positions in `fields` of the columns of `Values`.
        level_names: The names of the levels of the source's column index.
        compounds: The columns that are modelled in parts, by the position in `fields` of their first.
        places: The decimal places that a CSV file gave each column of floats, by its name.
    """

    fields: tuple[Field, ...]
    modelled: tuple[int, ...]
    relations: Rules
    level_names: tuple[Hashable, ...]
    compounds: dict[int, Compound]
    places: dict[str, int]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The modelled columns, in the order of `Values`."""
        return tuple(self.fields[j].column for j in self.modelled)

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        """Every source column's name, in order."""
        return tuple(self._spans)

    @cached_property
    def sources(self) -> tuple[Hashable, ...]:
        """The name of the source column behind each column of `Values`."""
        return tuple(self._owners[j] for j in self.modelled)

    @property
    def roles(self) -> pd.DataFrame:
        """One row for each source column: its role, its treatment, and how many labels and cells were suppressed."""
        roles = tabulate(self.fields, self.relations)
        for span in self._spans.values():
            if span.stop - span.start > 1:
                roles.loc[span.start, "treatment"] = f"modelled in {span.stop - span.start} parts"
                roles.loc[span.start, "withheld_cells"] = roles.withheld_cells[span].max()
        return roles.iloc[[span.start for span in self._spans.values()]].reset_index(drop=True)

    @property
    def declarations(self) -> dict[Hashable, str]:
        """What `roles=` would say, for another fit to read the columns in the same way."""
        found = {
            name: compound.declaration(self.parts(name))
            if (compound := self._compound(name))
            else self.field(name).declaration
            for name in self.names
        }
        return {name: role for name, role in found.items() if role is not None}

    @property
    def rules(self) -> tuple[str, ...]:
        """The relations between columns that the output keeps, as sentences. One with exceptions gives its rate."""
        near = (formula for formula in self.relations.near if formula.share > 0.5)
        rules = (*self.relations.derived, *self.relations.enforced, *near)
        # The parts of one column have rules too, which are not the user's concern.
        shown = (rule for rule in rules if len({self._owners[j] for j in rule.columns}) >= min(2, len(rule.columns)))
        return tuple(rule.sentence(self.fields) for rule in shown)

    def index(self, name: Hashable) -> int:
        """The position in `Values` of a column, or of its first part."""
        j = self._position(name)
        if j in self.relations.parents:
            raise ValueError(
                f"Column {name!r} is not modelled: it is derived from {self._owners[self.relations.parents[j]]!r}."
            )
        if j not in self.modelled:
            raise ValueError(f"Column {name!r} is not modelled: it gets surrogates. Change its role with roles=.")
        return self.modelled.index(j)

    def indices(self, names: Sequence[Hashable]) -> list[int]:
        """The positions in `Values` of these columns, and then of their later parts."""
        firsts = [self.index(name) for name in names]
        return firsts + [at for at, source in enumerate(self.sources) if source in names and at not in firsts]

    def field(self, name: Hashable) -> Field:
        """A column's field, or that of its first part."""
        return self.fields[self._position(name)]

    def parts(self, name: Hashable) -> tuple[Field, ...]:
        return self.fields[self._span(name)]

    def clashes(self, frame: pd.DataFrame) -> dict[Hashable, pd.Series]:
        """The values of `frame` that surrogates must be kept clear of, by column. They are few, however long it is."""
        found = {}
        for field in self.fields:
            if field.surrogate is not None:
                values = distinct_values(frame[field.name])[1]
                found[field.name] = values[field.surrogate.clashes(values)]
        return found

    def clear_of(self, clashes: Mapping[Hashable, pd.Series]) -> Table:
        """This table, with surrogates that equal none of those values."""
        surrogates = {j: field.surrogate for j, field in enumerate(self.fields) if field.surrogate is not None}
        cleared = avoiding(surrogates, {j: clashes[self.fields[j].name] for j in surrogates})
        return replace(self, fields=tuple(replace(f, surrogate=cleared.get(j)) for j, f in enumerate(self.fields)))

    def domains(self) -> dict[Hashable, Domain]:
        """What each source column can hold in the output."""
        return {
            name: compound.domain(self.parts(name)) if (compound := self._compound(name)) else self.field(name).domain()
            for name in self.names
        }

    def suppressed_labels(self, name: Hashable) -> int:
        """How many labels of a category, or codes of a number with few values, were too rare to keep."""
        return self.field(name).suppressed_labels

    def determinants(self, name: Hashable) -> tuple[Hashable, ...]:
        """The columns that exactly determine a `keep` column."""
        return self._others(name, self.relations.determinants.get(self._position(name), ()))

    def dependants(self, name: Hashable) -> tuple[Hashable, ...]:
        """The columns that are derived from this one."""
        j = self._position(name)
        return self._others(name, [child for child, parent in self.relations.parents.items() if parent == j])

    def followers(self, changed: Sequence[Hashable], fixed: Sequence[Hashable]) -> tuple[Hashable, ...]:
        """The other columns that formulas make change with the `changed` ones, while the `fixed` ones stay."""
        own, held = ([j for j, name in enumerate(self._owners) if name in names] for names in (changed, fixed))
        return tuple(dict.fromkeys(self._owners[j] for j in self.relations.followers(own, held)))

    def is_quantity(self, name: Hashable) -> bool:
        """Whether a column holds numbers, dates or durations, in whatever type."""
        return self.field(name).scale is not None

    def cells(self, name: Hashable, series: pd.Series) -> np.ndarray:
        """(values, parts): values of a column as floats, which are equal for two spellings of one value."""
        parts, unknown = self._split(name, series)
        cells = np.empty((len(series), len(parts)))
        for at, (field, part) in enumerate(zip(self.parts(name), parts, strict=True)):
            cells[:, at], unread = field.read(part)
            unknown = unknown | (unread & (field.scale is not None))
        if unknown.any():
            raise cannot_hold(name, self._example(name))
        return cells

    def excess(self, name: Hashable, series: pd.Series, value: Any, *, upper: bool) -> np.ndarray:
        """How far each cell of a quantity lies above `value`, by the first of their numbers that differ.

        Args:
            upper: Whether a censored cell such as "<50" counts as the most that it can be, or else as the least.
        """
        compound, wanted = self._compound(name), pd.Series([value])
        if compound is None:
            return self.cells(name, series)[:, 0] - self.cells(name, wanted)[0, 0]
        if not (count := compound.n_ordered()):
            raise ValueError(
                f"The numbers of column {name!r} are in several units, so they cannot be compared by size."
            )
        # A bare number is compared with a cell's first.
        is_bare = compound.split(wanted)[1][0] and not np.isnan(first := self.field(name).read(wanted)[0]).any()
        bound = first if is_bare else self.cells(name, wanted)[0, :count]
        cells = self.cells(name, series)[:, : len(bound)]
        cells[:, 0] = np.where(
            np.isnan(cells[:, 0]), compound.limits(series, self.parts(name), upper=upper), cells[:, 0]
        )
        gaps = cells - bound
        return gaps[np.arange(len(gaps)), (gaps != 0).argmax(1)]

    def known(self, frame: pd.DataFrame, rng: np.random.Generator, *, missing_fixed: bool) -> Known:
        """The cells that `frame`, which has any of the source's columns, fixes.

        Args:
            missing_fixed: Whether a missing cell asks for one. If not, such cells and unknown labels are generated.
        """
        wide, broken = self._fix(frame, rng, missing_fixed=missing_fixed)
        if broken:
            rule, rows = broken[0]
            others = f" (and {len(broken) - 1} more)" if len(broken) > 1 else ""
            notify(
                f"The values given for {rows:,} rows win over a rule that they break{others}: "
                f"{rule.sentence(self.fields)}"
            )
        return Known(wide.values[:, list(self.modelled)], wide.fixed[:, list(self.modelled)])

    def why_impossible(self, frame: pd.DataFrame, ranges: Mapping[Hashable, Sequence[Any]]) -> str | None:
        """Why no row like the source's has the cells of some row of `frame`, if that is so.

        Args:
            ranges: The ends that the user has declared for some columns. A value between them is possible.
        """
        if frame.empty:
            return None
        wide, broken = self._fix(frame, np.random.default_rng(0), missing_fixed=True)
        for field, cells, owner in zip(self.fields, wide.values.T, self._owners, strict=True):
            # Real values lie a little beyond the bounds, which are top-coded, so the range's own width is allowed.
            width = field.high - field.low
            is_far = (cells < field.low - width) | (cells > field.high + width)
            if field.scale is not None and field.name in ranges:
                least, most = field.read(pd.Series(ranges[field.name], dtype=object))[0]
                is_far &= ~((cells >= least) & (cells <= most))
            if owner in frame and field.scale is not None and is_far.any():
                return f"{owner!r} runs from {field.show(field.low)} to {field.show(field.high)}."
        return f"they break the rule that {broken[0][0].sentence(self.fields)}" if broken else None

    def _fix(
        self, frame: pd.DataFrame, rng: np.random.Generator, *, missing_fixed: bool
    ) -> tuple[Known, list[tuple[Rule, int]]]:
        """What `frame` fixes of every field, and each rule that it breaks, with the number of such rows."""
        check_frame(frame)
        wide = Known.nothing(len(frame), len(self.fields))
        for name, series in frame.items():
            parts, unread = self._split(name, series)
            if missing_fixed and unread.any():
                raise cannot_hold(name, self._example(name))
            lacking = (
                part.isna().any() and not own.has_missing for part, own in zip(parts, self.parts(name), strict=True)
            )
            if missing_fixed and any(lacking):
                raise none_missing(name)
            for j, part in enumerate(parts, self._position(name)):
                wide.values[:, j], wide.fixed[:, j] = self.fields[j].given(part, missing_fixed=missing_fixed)
        present = {j for name in frame for j in range(len(self.fields))[self._span(name)]}
        self.relations.fix_solved(wide, self.fields, present)
        return wide, self.relations.fix_parents(wide, rng)

    def enforce(self, values: Values, fixed: Mask, rng: np.random.Generator) -> Values:
        """`values`, with every rule holding unless `fixed` cells forbid it. The argument is not changed."""
        if not (self.relations.enforced or self.compounds):
            return values
        cells, locked = self.widen(values), self.widen_mask(fixed)
        if self.compounds:
            self.relations.derive(cells)
        for compound in self.compounds.values():
            compound.repair(cells[:, self._span(compound.name)], self.parts(compound.name), rng)
        cells[:, list(self.modelled)] = np.where(fixed, values, cells[:, list(self.modelled)])
        self.relations.enforce(cells, locked, self.fields, rng)
        return cells[:, list(self.modelled)]

    def declared_broken(self, values: Values) -> dict[str, Mask]:
        """For each rule that the user declared, the rows that break it."""
        declared = [formula for formula in self.relations.formulas if formula.text]
        cells, broken = self.widen(values) if declared else values, dict[str, Mask]()
        for formula in declared:
            broken[formula.text] = formula.broken(cells) | broken.get(formula.text, False)
        return broken

    def _breaches(self, values: Values, fixed: Mask) -> Iterator[tuple[Rule, Mask]]:
        """Each rule's broken rows, but for those whose `fixed` cells break it alone, of which `known` tells."""
        cells, locked = self.widen(values), self.widen_mask(fixed)
        return ((rule, rule.broken(cells) & ~locked[:, list(rule.columns)].all(1)) for rule in self.relations.enforced)

    def broken(self, values: Values, fixed: Mask) -> Mask:
        """The rows that break a rule which other values of their free cells might keep."""
        found = [rows for _, rows in self._breaches(values, fixed)] if self.relations.enforced else []
        return np.any([np.zeros(len(values), dtype=bool), *found], axis=0)

    def report_broken(self, values: Values, fixed: Mask) -> None:
        for rule, rows in self._breaches(values, fixed):
            if rows.any():
                notify(
                    f"The values given for {rows.sum():,} rows leave no way to keep a rule within its columns' ranges: "
                    f"{rule.sentence(self.fields)}"
                )

    def decode(
        self,
        values: Values,
        rng: np.random.Generator,
        *,
        first_row: int = 0,
        given: pd.DataFrame | None = None,
        missing_fixed: bool = True,
    ) -> pd.DataFrame:
        """`values` as a table of the source's form.

        Args:
            first_row: The number of the first row. Rows of different numbers get different keys.
            given: Cells to write back as they are, one row for each row of `values`.
            missing_fixed: Whether the missing values of `given` are written back too.
        """
        cells = self.widen(values)
        self.relations.derive(cells)
        written = [field.write(cells[:, j], rng, int(first_row)) for j, field in enumerate(self.fields)]
        own = {} if given is None else dict(given.items())
        check_names(own, self.names)
        return self._frame(written, own, missing_fixed=missing_fixed)

    def ends(self, rng: np.random.Generator) -> pd.DataFrame:
        """Two rows, of each column's least and greatest cell."""
        written = [field.write(np.array([field.low, field.high]), rng, 0) for field in self.fields]
        return self._frame(written, {}, missing_fixed=True)

    def _frame(
        self, written: list[pd.Series], given: dict[Hashable, pd.Series], *, missing_fixed: bool
    ) -> pd.DataFrame:
        """The source's columns, from what each field has written and the cells that were given."""
        columns = []
        for name, span in self._spans.items():
            compound, fields, parts = self.compounds.get(span.start), self.fields[span], written[span]
            if name in given and (missing_fixed or compound is None):
                triples = zip(fields, parts, self._split(name, given[name])[0], strict=True)
                parts = [field.overwrite(part, own, missing_fixed=missing_fixed) for field, part, own in triples]
            column = parts[0] if compound is None else compound.join(parts, fields)
            if name in given and compound is not None and not missing_fixed:
                column = compound.restore(column, given[name], fields)
            columns.append(column)
        frame = pd.concat(columns, axis=1, ignore_index=True)
        frame.columns = pd.Index(self.names, tupleize_cols=len(self.level_names) > 1).set_names(self.level_names)
        return frame

    def read(self, frame: pd.DataFrame) -> Values:
        """Any table with the source's columns, as it is. A label that is not kept is pooled, or is len(labels)."""
        check_frame(frame)
        by_name = dict(frame.items())
        # A CSV file turns every name into text.
        found = {name: by_name.get(name, by_name.get(str(name))) for name in self.sources}
        if missing := [name for name, series in found.items() if series is None]:
            raise ValueError(f"The table lacks these columns of the source: {listing(missing)}.")
        parts = {name: self._split(name, series)[0] for name, series in found.items()}
        values = np.empty((len(frame), len(self.modelled)), order="F")
        for at, (j, name) in enumerate(zip(self.modelled, self.sources, strict=True)):
            field = self.fields[j]
            values[:, at], unknown = field.read(parts[name][j - self._position(name)])
            if field.pool is not None:
                values[unknown, at] = field.pool
            if field.scale is not None and 2 * unknown.sum() > len(frame):
                raise ValueError(f"Column {name!r} should hold values like {self._example(name)}, but does not.")
        return values

    def can_read(self, name: Hashable, series: pd.Series) -> bool:
        """Whether `read` would take these cells for the column's: at least half of each quantity must be readable."""
        parts = zip(self.parts(name), self._split(name, series)[0], strict=True)
        return all(field.scale is None or 2 * field.read(part)[1].sum() <= len(series) for field, part in parts)

    @cached_property
    def _spans(self) -> dict[Hashable, slice]:
        """Where in `fields` each source column lies."""
        spans, start = {}, 0
        while start < len(self.fields):
            stop = start + 1 + (len(self.compounds[start].later_parts) if start in self.compounds else 0)
            spans[self.fields[start].name], start = slice(start, stop), stop
        return spans

    @cached_property
    def _owners(self) -> tuple[Hashable, ...]:
        """The name of each field's source column."""
        return tuple(name for name, span in self._spans.items() for _ in self.fields[span])

    def _others(self, name: Hashable, positions: Sequence[int]) -> tuple[Hashable, ...]:
        return tuple(dict.fromkeys(self._owners[j] for j in positions if self._owners[j] != name))

    def _span(self, name: Hashable) -> slice:
        if not isinstance(name, Hashable) or name not in self._spans:
            check_names([name], self.names)
        return self._spans[name]

    def _position(self, name: Hashable) -> int:
        return int(self._span(name).start)

    def _compound(self, name: Hashable) -> Compound | None:
        return self.compounds.get(self._position(name))

    def _split(self, name: Hashable, series: pd.Series) -> tuple[list[pd.Series], Mask]:
        compound = self._compound(name)
        return compound.split(series) if compound else ([series], np.zeros(len(series), dtype=bool))

    def _example(self, name: Hashable) -> str:
        field, compound = self.field(name), self._compound(name)
        if compound is None:
            return field.show(field.low)
        domain = compound.domain(self.parts(name))
        return listing(domain.options) if domain.options else repr((domain.bounds or (None,))[0])

    def widen(self, values: Values) -> np.ndarray:
        """`values` with a column for each field, which is how rules number them, and with dates on their calendars."""
        cells = np.zeros((len(values), len(self.fields)), order="F")
        for j, own in zip(self.modelled, values.T, strict=True):
            scale = self.fields[j].scale
            cells[:, j] = own if scale is None else scale.snap(own)
        return cells

    def widen_mask(self, fixed: Mask) -> Mask:
        locked = np.zeros((len(fixed), len(self.fields)), dtype=bool, order="F")
        locked[:, list(self.modelled)] = fixed
        return locked
