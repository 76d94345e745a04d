"""Writing a table in the format that its name says, one batch of rows at a time."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from synthcity_fairvq.common import replacing
from synthcity_fairvq.io.tables.arrow import arrow_schema, to_arrow
from synthcity_fairvq.io.tables.delimited import write_csv
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.formats import FORMATS, check_output, is_gzip, is_tsv, suffix_of
from synthcity_fairvq.io.tables.json_lines import write_records
from synthcity_fairvq.io.tables.statistical import write_stata
from synthcity_fairvq.io.tables.workbooks import write_sheet
from synthcity_fairvq.table import PLACES


def write_table(batches: Iterable[pd.DataFrame], path: Path, example: pd.DataFrame, dialect: Dialect) -> None:
    """Write `batches` as one table, holding only one of them at a time in every format but Stata's.

    Args:
        example: Rows that show what each column holds. A batch cannot: a column may be blank all through it.
    """
    check_output(path)
    kind = FORMATS[suffix_of(path)]
    with replacing(path) as scratch:
        if kind == "parquet":
            schema = arrow_schema(example)
            with pa.parquet.ParquetWriter(scratch, schema) as writer:
                for batch in batches:
                    writer.write_table(to_arrow(batch, schema))
        elif kind == "Excel":
            write_sheet(batches, scratch, [dialect.header.get(name, str(name)) for name in example])
        elif kind == "Stata":
            write_stata(batches, scratch, example, dialect)
        else:
            _write_text(batches, scratch, dialect, json.loads(example.attrs.get(PLACES, "{}")), is_csv=kind == "CSV")


def _write_text(
    batches: Iterable[pd.DataFrame], path: Path, dialect: Dialect, places: Mapping[str, int], *, is_csv: bool
) -> None:
    encoding = (is_csv and dialect.encoding) or "utf-8"
    try:
        with (gzip.open if is_gzip(path) else open)(path, "wt", encoding=encoding, newline="") as file:
            if is_csv:
                separator = dialect.separator or ("\t" if is_tsv(path) else ",")
                write_csv(batches, file, replace(dialect, separator=separator), places)
            else:
                write_records(batches, file)
    except UnicodeEncodeError:
        raise ValueError(f"The rows hold characters that {encoding} lacks. Write .xlsx or .parquet instead.") from None
