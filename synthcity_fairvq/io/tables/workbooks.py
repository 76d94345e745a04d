"""Excel workbooks."""

from __future__ import annotations

import datetime as dt
import io
import math
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from synthcity_fairvq.common import listing, notify, suggest
from synthcity_fairvq.io.tables.dialect import Dialect
from synthcity_fairvq.io.tables.formats import check_output, opening
from synthcity_fairvq.io.tables.grid import Grid

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_EXACT = 10**15  # Excel keeps 15 digits
_LONGEST_TEXT = 32_767
_FORMATS = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.time: "hh:mm:ss", dt.timedelta: "[h]:mm:ss"}


def read_sheet(data: bytes, dialect: Dialect) -> Grid:
    """The cells of the sheet that the user named, or else of the visible one that has most."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with opening("an Excel"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = [name for name in book.sheet_names if name in ([dialect.sheet] if dialect.sheet else visible)]
        sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    if not sheets:
        raise ValueError(f"It has no sheet named {dialect.sheet!r}. {suggest(dialect.sheet, book.sheet_names)}")
    sizes = {name: sum(len(row) - row.count("") for row in rows) for name, rows in sheets.items()}
    name = max(sizes, key=sizes.__getitem__)
    if others := [other for other in sizes if other != name and sizes[other]]:
        notify(f"Read the largest sheet, {name!r}, and not {listing(others)}. --sheet chooses another.")
    start = dialect.skip_rows or 0
    rows = [[_whole(cell) for cell in row] for row in sheets[name][start:]]
    return Grid.of(rows, range(start + 1, start + 1 + len(rows)))


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged down several rows holds for each of them. One merged across is a title."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53 else cell


def write_sheet(batches: Iterable[pd.DataFrame], path: Path, names: list[str]) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
        sheet, n_rows = book.add_worksheet(), 0
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _FORMATS.items()}
        sheet.set_column(0, len(names) - 1, len(_FORMATS[dt.datetime]))  # a date that does not fit shows as ###

        def write(i: int, row: Iterable[Any]) -> None:
            for j, cell in enumerate(map(_held, row)):
                if not isinstance(cell, str):
                    sheet.write(i, j, cell, formats.get(type(cell)))
                elif len(cell) > _LONGEST_TEXT:
                    raise ValueError(f"The column {names[j]!r} has text too long for Excel. Write .csv instead.")
                elif cell.startswith("<r>") and cell.endswith("</r>"):  # which XlsxWriter would pass on as markup
                    sheet.write_rich_string(i, j, cell[:1], cell[1:2], cell[2:])
                elif cell:
                    sheet.write_string(i, j, cell)  # never a formula, a link or a number

        write(0, names)
        for batch in batches:
            check_output(Path(path.name), n_rows + len(batch), len(names))
            for row in batch.astype(object).itertuples(index=False, name=None):
                n_rows += 1
                write(n_rows, row)


def _held(cell: Any) -> Any:
    """A value that Excel holds as it is, or else its text."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, (int, float, Decimal)):
        return cell if math.isfinite(cell) and not (isinstance(cell, int) and abs(cell) >= _EXACT) else str(cell)
    if getattr(cell, "tzinfo", None) or getattr(cell, "year", 1900) < 1900:
        return cell.isoformat()
    if isinstance(cell, (pd.Timestamp, pd.Timedelta)):
        return cell.to_pydatetime(warn=False) if isinstance(cell, pd.Timestamp) else cell.to_pytimedelta()
    return cell if type(cell) in _FORMATS else str(cell)
