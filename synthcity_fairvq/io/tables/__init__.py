"""Tables in CSV and Parquet files, read without guessing and written whole or not at all."""

from synthcity_fairvq.io.tables.cells import cells_like
from synthcity_fairvq.io.tables.example import example_rows
from synthcity_fairvq.io.tables.formats import Dialect, check_format
from synthcity_fairvq.io.tables.reading import from_arrow, read_table
from synthcity_fairvq.io.tables.writing import arrow_schema, to_arrow, write_table

__all__ = [
    "Dialect",
    "arrow_schema",
    "cells_like",
    "check_format",
    "example_rows",
    "from_arrow",
    "read_table",
    "to_arrow",
    "write_table",
]
