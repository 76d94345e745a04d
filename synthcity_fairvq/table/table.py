"""The fitted map between a user's DataFrame and `Values`."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from synthcity_fairvq.common import check_names, listing, notify
from synthcity_fairvq.io.models import stored
from synthcity_fairvq.table.checks import check_frame
from synthcity_fairvq.table.disclosure import People, fit_surrogate
from synthcity_fairvq.table.relations import Rules
from synthcity_fairvq.table.rows import Column, Known, Mask, Values
from synthcity_fairvq.table.summary import tabulate
from synthcity_fairvq.table.types import Domain, Field, Profile


@stored("Table")
@dataclass(frozen=True)
class Table:
    """All that is kept of a source table's form: its columns' roles, types, labels and bounds, and its rules.

    Attributes:
        fields: Every source column, in order.
        modelled: The positions in `fields` of the columns of `Values`.
        level_names: The names of the levels of the source's column index.
    """

    fields: tuple[Field, ...]
    modelled: tuple[int, ...]
    relations: Rules
    level_names: tuple[Hashable, ...]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The modelled columns, in the order of `Values`."""
        return tuple(self.fields[j].column for j in self.modelled)

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        """Every source column's name, in order."""
        return tuple(field.name for field in self.fields)

    @property
    def roles(self) -> pd.DataFrame:
        """One row for each source column: its role, its treatment, and how many labels and cells were suppressed."""
        return tabulate(self.fields, self.relations)

    @property
    def rules(self) -> tuple[str, ...]:
        """The exact relations that hold in every row of output, as sentences."""
        return self.relations.sentences(self.fields)

    def index(self, name: Hashable) -> int:
        """The position of a column in `Values`."""
        j = self._position(name)
        if j in self.relations.parents:
            raise ValueError(
                f"Column {name!r} is not modelled: it is derived from {self.names[self.relations.parents[j]]!r}."
            )
        if j not in self.modelled:
            raise ValueError(f"Column {name!r} is not modelled: it gets surrogates. Change its role with roles=.")
        return self.modelled.index(j)

    def field(self, name: Hashable) -> Field:
        return self.fields[self._position(name)]

    def clear_of(self, frame: pd.DataFrame, min_count: int, rng: np.random.Generator) -> Table:
        """This table, with surrogates that equal no value of `frame`, which includes the rows that were fitted."""
        fields, people = list(self.fields), People(np.arange(len(frame)), min_count)
        for j, field in enumerate(self.fields):
            if field.surrogate is not None:
                profile = Profile.of(field.name, frame[field.name], people.share)
                unique = getattr(field.surrogate, "unique", False)
                surrogate = fit_surrogate(profile, people, rng, is_text=field.role == "text", unique=unique)
                fields[j] = replace(field, surrogate=surrogate)
        return replace(self, fields=tuple(fields))

    def domains(self) -> dict[Hashable, Domain]:
        """What each source column can hold in the output."""
        return {field.name: field.domain() for field in self.fields}

    def suppressed_labels(self, name: Hashable) -> int:
        """How many labels of a category, or codes of a number with few values, were too rare to keep."""
        return self.field(name).suppressed_labels

    def determinants(self, name: Hashable) -> tuple[Hashable, ...]:
        """The columns that exactly determine a `keep` column."""
        return tuple(self.names[j] for j in self.relations.determinants.get(self._position(name), ()))

    def dependants(self, name: Hashable) -> tuple[Hashable, ...]:
        """The columns that are derived from this one."""
        j = self._position(name)
        return tuple(self.names[child] for child, parent in self.relations.parents.items() if parent == j)

    def is_quantity(self, name: Hashable) -> bool:
        """Whether a column holds numbers, dates or durations, in whatever type."""
        return self.field(name).scale is not None

    def quantities(self, name: Hashable, series: pd.Series) -> np.ndarray:
        """Values of such a column as floats, in the same order of size."""
        field = self.field(name)
        cells, unknown = field.read(series)
        if unknown.any():
            raise field.cannot_hold(series[unknown].tolist()[0])
        return cells

    def known(self, frame: pd.DataFrame, rng: np.random.Generator, *, missing_fixed: bool) -> Known:
        """The cells that `frame`, which has any of the source's columns, fixes.

        Args:
            missing_fixed: Whether a missing cell asks for one. If not, such cells and unknown labels are generated.
        """
        check_frame(frame)
        wide = Known.nothing(len(frame), len(self.fields))
        for name, series in frame.items():
            j = self._position(name)
            wide.values[:, j], wide.fixed[:, j] = self.fields[j].given(series, missing_fixed=missing_fixed)
        if broken := self.relations.fix_parents(wide, rng):
            rule, rows = broken[0]
            others = f" (and {len(broken) - 1} more)" if len(broken) > 1 else ""
            notify(
                f"The values given for {rows:,} rows win over a rule that they break{others}: "
                f"{rule.sentence(self.fields)}"
            )
        return Known(wide.values[:, list(self.modelled)], wide.fixed[:, list(self.modelled)])

    def enforce(self, values: Values, fixed: Mask, rng: np.random.Generator) -> Values:
        """`values`, with every rule holding unless `fixed` cells forbid it. The argument is not changed."""
        if not self.relations.enforced:
            return values
        locked = np.zeros((len(values), len(self.fields)), dtype=bool, order="F")
        locked[:, list(self.modelled)] = fixed
        cells = self._widen(values)
        cells[:, list(self.modelled)] = np.where(fixed, values, cells[:, list(self.modelled)])
        self.relations.enforce(cells, locked, self.fields, rng)
        return cells[:, list(self.modelled)]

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
        cells = self._widen(values)
        self.relations.derive(cells)
        written = [field.write(cells[:, j], rng, int(first_row)) for j, field in enumerate(self.fields)]
        for name, series in () if given is None else given.items():
            j = self._position(name)
            written[j] = self.fields[j].overwrite(written[j], series, missing_fixed=missing_fixed)
        frame = pd.concat(written, axis=1, ignore_index=True)
        frame.columns = pd.Index(self.names, tupleize_cols=len(self.level_names) > 1).set_names(self.level_names)
        return frame

    def read(self, frame: pd.DataFrame) -> Values:
        """Any table with the source's columns, as it is. A label that is not kept gets the index len(labels)."""
        check_frame(frame)
        by_name = dict(frame.items())
        # A CSV file turns every name into text.
        found = [by_name.get(column.name, by_name.get(str(column.name))) for column in self.columns]
        if missing := [column.name for column, series in zip(self.columns, found, strict=True) if series is None]:
            raise ValueError(f"The table lacks these columns of the source: {listing(missing)}.")
        values = np.empty((len(frame), len(found)), order="F")
        for at, (j, series) in enumerate(zip(self.modelled, found, strict=True)):
            field = self.fields[j]
            values[:, at], unknown = field.read(series)
            if field.scale is not None and 2 * unknown.sum() > len(frame):
                raise ValueError(
                    f"Column {field.name!r} should hold values like {field.show(field.low)}, but does not."
                )
        return values

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: j for j, name in enumerate(self.names)}

    def _position(self, name: Hashable) -> int:
        if not isinstance(name, Hashable) or name not in self._positions:
            check_names([name], self.names)
        return self._positions[name]

    def _widen(self, values: Values) -> np.ndarray:
        """`values` with a column for each field, which is how rules number them, and with dates on their calendars."""
        cells = np.zeros((len(values), len(self.fields)), order="F")
        for j, own in zip(self.modelled, values.T, strict=True):
            scale = self.fields[j].scale
            cells[:, j] = own if scale is None else scale.snap(own)
        return cells
