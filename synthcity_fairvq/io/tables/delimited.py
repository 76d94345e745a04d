"""CSV text: splitting its lines into cells, and writing rows."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TextIO

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.formulas import guard, unguard
from synthcity_fairvq.io.tables.grid import PEEK, Grid, is_numeric
from synthcity_fairvq.io.tables.places import padded

MOST_COLUMNS = 20_000
_HINT = re.compile(r'"?sep=([^"\r\n])"?\W*', re.IGNORECASE)
_SAMPLE_LINES, _SAMPLE_SIZE = 100, 2**15


def read_csv(lines: list[str], dialect: Dialect, *, is_tsv: bool) -> tuple[Grid, Dialect]:
    """The cells below the lines to skip, and `dialect` with the separator and the line end that they have."""
    hint = _HINT.fullmatch(lines[0]) if lines else None
    start = max(dialect.skip_rows or 0, int(bool(hint)))
    head = "".join(lines[start : start + _SAMPLE_LINES])[:_SAMPLE_SIZE]
    separator = dialect.separator or (hint[1] if hint else "\t" if is_tsv and "\t" in head else _detected(head))
    rows, spans, strays = [], [], []
    for row, span, is_stray in _records(lines, start, separator):
        rows.append(row)
        spans.append(span)
        strays += [span.start + 1] * is_stray
    if not rows:
        raise ValueError("It is empty, or has fewer lines than --skip-rows.")
    if max(map(len, rows)) > MOST_COLUMNS:
        raise ValueError(f"It has more than {MOST_COLUMNS:,} columns.")
    _check_quotes(lines, rows, spans, separator)
    if strays:
        notify(f"Kept as text the quotation marks that enclose no cell: line(s) {listing(strays)}.")
    grid = Grid.of(rows, (span.start + 1 for span in spans))
    for column in grid.cells.T:
        guarded = np.flatnonzero([cell.startswith(("'", '="')) for cell in column.tolist()])
        column[guarded] = list(map(unguard, column[guarded]))
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    return grid, replace(dialect, separator=separator, has_hint=bool(hint) and not dialect.separator, newline=newline)


def _detected(head: str) -> str:
    """The separator that splits `head` most evenly. CleverCSV's full detector also scores cells, and errs on prose."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    # Names and decimals may hold a comma in every line, but hardly any other mark.
    for mark in ";\t|":
        if len(counts := {line.count(mark) for line in head.splitlines() if line}) == 1 and counts != {0}:
            return mark
    return max(",;\t|", key=lambda mark: pattern_score(head, SimpleDialect(mark, '"', "")))


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[Sequence[str], range, bool]]:
    """Each row's cells, its lines, and whether its quotation marks had to be taken as text."""
    csv.field_size_limit(2**31 - 1)
    top = "".join(lines[start : start + PEEK])
    is_padded = top.count(f'{separator} "') > top.count(f'{separator}"')
    while start < len(lines):
        offset, rest = start, (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=is_padded, strict=True)
        try:
            for row in reader:
                if row:
                    yield tuple(map(sys.intern, row)), range(start, offset + reader.line_num), False
                start = offset + reader.line_num
        except csv.Error:
            # A lenient reader would run on to the next mark, and swallow the rows between.
            yield _split_literally(lines[start], separator), range(start, start + 1), True
            start += 1


def _split_literally(line: str, separator: str) -> list[str]:
    """Only marks around a whole cell quote it. Any other is text."""
    mark = re.escape(separator)
    cell = rf'(?:^|(?<={mark}))(?: *"((?:[^"]|"")*)" *|([^{mark}]*))(?={mark}|$)'
    return [quoted.replace('""', '"') or bare for quoted, bare in re.findall(cell, line.rstrip("\r\n"))]


def _check_quotes(lines: list[str], rows: list[Sequence[str]], spans: list[range], separator: str) -> None:
    """Stop at two stray marks that happen to pair up: each line between them is then like the other rows."""
    kinds = {tuple(map(is_numeric, row)) for row, span in zip(rows[:PEEK], spans, strict=False) if len(span) == 1}
    for row, span in zip(rows, spans, strict=True):
        # Prose often has one separator in a line, so it takes more to show that lines are rows.
        if len(span) > 1 and len(span) * (len(row) - 1) > 2:
            parts = [lines[index].split(separator) for index in span if lines[index].strip()]
            if all(len(part) == len(row) and tuple(map(is_numeric, part)) in kinds for part in parts):
                raise ValueError(
                    f"Quotation marks make lines {span.start + 1} to {span.stop} one row, but each looks like a row. "
                    "Delete the marks if they are stray, or else the line breaks between them."
                )


def write_csv(batches: Iterable[pd.DataFrame], file: TextIO, dialect: Dialect, places: Mapping[str, int]) -> None:
    separator = dialect.separator or ","
    if dialect.has_hint:
        file.write(f"sep={separator}{dialect.newline}")
    for index, batch in enumerate(batches):
        names = [guard(dialect.header.get(name, str(name))) for name in batch]
        rows, has_return = _guarded(batch)
        padded(rows, places, dialect.point).to_csv(
            file,
            sep=separator,
            decimal=dialect.point,
            header=not index and names,
            index=False,
            lineterminator=dialect.newline,
            # Python's writer leaves a lone carriage return unquoted, and readers end the row there.
            quoting=csv.QUOTE_ALL if has_return or "\r" in "".join(names) else csv.QUOTE_MINIMAL,
        )


def _guarded(batch: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The rows with no text that would run as a formula, and whether any holds a carriage return."""
    batch, has_return = batch.copy(), False
    for name in [name for name, dtype in batch.dtypes.items() if dtype.kind in "OU"]:
        cells = batch[name].astype(object)
        texts = [text for text in cells.unique() if isinstance(text, str)]
        has_return = has_return or any("\r" in text for text in texts)
        if risky := {text: safe for text in texts if (safe := guard(text)) != text}:
            batch[name] = cells.mask(cells.isin(risky), cells.map(risky))
    return batch, has_return
