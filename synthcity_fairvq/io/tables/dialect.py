"""How a file spells its table."""

from __future__ import annotations

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dialect:
    """Users may name any part of it. Reading finds the parts that are None, and writing follows the result.

    Attributes:
        skip_rows: The lines above the column names.
        blanks: Spellings of a missing value besides the empty cell.
        has_hint: The first line tells Excel the separator, as in "sep=;".
        header: The file's own name for each column that had to be given another.
        value_labels: Stata's, SPSS's or SAS's labels, by column and code.
        variable_labels: Their descriptions of the columns.
    """

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    blanks: tuple[str, ...] = ()
    sheet: str | None = None
    has_hint: bool = False
    newline: str = os.linesep
    header: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    variable_labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"--separator must be one character, such as ';', or 'tab', not {self.separator!r}.")
        if self.thousands and self.thousands == self.decimal:
            raise ValueError(f"{self.decimal!r} cannot be both --thousands and --decimal, the decimal mark.")
        if (self.skip_rows or 0) < 0:
            raise ValueError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None

    @property
    def point(self) -> str:
        return self.decimal or ("," if self.thousands == "." else ".")
