"""Which format a file's name stands for, and what each format can hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".dta": "Stata",
    **dict.fromkeys((".sav", ".zsav"), "SPSS"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "SAS"),
}
WRITTEN_AS_TEXT = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson")
WRITTEN = (*WRITTEN_AS_TEXT, ".xlsx", ".parquet", ".pq", ".dta")
EXCEL_ROWS, EXCEL_COLUMNS = 2**20 - 1, 2**14  # a sheet's, less the row of names


def is_gzip(path: PurePath) -> bool:
    return path.suffix.lower() == ".gz"


def suffix_of(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def is_tsv(path: PurePath) -> bool:
    return suffix_of(path) in (".tsv", ".tab")


def check_output(path: PurePath, n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse a name that no writer has, or a table that its format cannot hold."""
    if suffix_of(path) not in (WRITTEN_AS_TEXT if is_gzip(path) else WRITTEN):
        raise ValueError(
            f"The name of {path} does not say its format, or says one that cannot be written: "
            "use .csv, .csv.gz, .tsv, .xlsx, .jsonl, .dta or .parquet."
        )
    if suffix_of(path) == ".xlsx" and (n_rows > EXCEL_ROWS or n_columns > EXCEL_COLUMNS):
        raise ValueError(
            f"An Excel sheet holds at most {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns, too few for {path}. "
            "Write .csv or .parquet, or ask for fewer rows."
        )


@contextmanager
def opening(kind: str) -> Iterator[None]:
    """Replace a library's complaint about a file, since it may quote somebody's row."""
    try:
        yield
    except (MemoryError, ImportError, PermissionError):
        raise
    except Exception:
        raise ValueError(f"It is truncated, damaged or locked by a password, or it is not {kind} file.") from None
