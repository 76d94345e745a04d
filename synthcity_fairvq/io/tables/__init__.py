"""Table files, read as people save them and written whole or not at all."""

from synthcity_fairvq.io.tables.arrow import arrow_schema, as_nullable, from_arrow, to_arrow
from synthcity_fairvq.io.tables.cells import cells_like
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.example import example_rows
from synthcity_fairvq.io.tables.formats import check_output, is_tsv
from synthcity_fairvq.io.tables.reading import Untyped, read_table, read_untyped, read_with_dialect
from synthcity_fairvq.io.tables.sources import STDIN, output_name
from synthcity_fairvq.io.tables.writing import write_table

__all__ = [
    "STDIN",
    "Dialect",
    "Untyped",
    "arrow_schema",
    "as_nullable",
    "cells_like",
    "check_output",
    "example_rows",
    "from_arrow",
    "is_tsv",
    "output_name",
    "read_table",
    "read_untyped",
    "read_with_dialect",
    "to_arrow",
    "write_table",
]
