"""Which format a path names, and how a CSV file is spelled."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from pathlib import Path

_PARQUET = (".parquet", ".pq")
_TEXT = (".csv", ".tsv", ".txt")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _PARQUET


def check_format(path: Path) -> None:
    if not is_parquet(path) and _suffix(path) not in _TEXT:
        raise ValueError(f"The name of {path} does not say its format: use .csv, .csv.gz, .tsv or .parquet.")


@dataclass(frozen=True)
class Dialect:
    """What users say of their CSV files. Nothing here is detected.

    Attributes:
        separator: By default a tab for .tsv files, and a comma for others.
        decimal: None stands for a point that the user has not confirmed.
        blanks: Spellings of a missing value besides the empty cell.
    """

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    blanks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"--separator must be one character, such as ';', or 'tab', not {self.separator!r}.")
        if self.thousands == self.point:
            raise ValueError(f"{self.point!r} cannot be both --thousands and --decimal, the decimal mark.")
        if self.skip_rows < 0:
            raise ValueError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None

    @property
    def point(self) -> str:
        return self.decimal or "."

    def separator_of(self, path: Path) -> str:
        return self.separator or ("\t" if _suffix(path) == ".tsv" else ",")
