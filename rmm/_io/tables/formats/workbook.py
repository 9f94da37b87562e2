"""Excel's xlsx, through openpyxl. A sheet is laid out as freely as a CSV file, and read as one."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from ..cells import is_number
from ..extra import need
from ..options import Dialect, Expected
from ..table import FileTable
from ..text import CONTROLS, check_size, failing_as
from .choice import choose_table
from .delimited import DelimitedTable
from .records import CELL_END, Record

_GLANCE = 50  # filled rows of each sheet that show whether it holds a table


class SheetTable(DelimitedTable):
    line_word = "row"


def open_workbook(data: bytes, name: str, dialect: Dialect, expected: Expected) -> FileTable:
    openpyxl = need("openpyxl", f"{name} is an Excel workbook, which")
    damaged = f"{name} is not a whole xlsx file"
    with failing_as(damaged):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    check_size(sum(member.file_size for member in members), name, copies=2)
    # Numbers are stored exactly, so the mark only matters to those that were typed as text.
    decimal = dialect.decimal or "."
    with failing_as(damaged):
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        titles = [(sheet.title, _glance(sheet)) for sheet in sheets]
    sheet = sheets[choose_table(name, titles, dialect.table, expected)]
    with failing_as(damaged):
        records = list(_records(sheet, decimal))
    if not records:
        raise ValueError(f"{name}: the sheet {sheet.title!r} is empty.")
    width = max(record.width for record in records)
    check_size(width * len(records), name)
    margin = min(len(r.text) - len(r.text.lstrip(CELL_END)) for r in records)  # empty columns
    records = [Record(r.line, r.text[margin:] + CELL_END * (width - r.width)) for r in records]
    return SheetTable(records, name, replace(dialect, decimal=decimal), expected)


def _glance(sheet: Any) -> list[str] | None:
    """The cells at the top of a sheet; None if no row there has a number beside another cell."""
    rows = [[c for c in record.cells if c] for record in islice(_records(sheet, "."), _GLANCE)]
    if not any(len(row) > 1 and any(map(is_number, row)) for row in rows):
        return None
    return [cell for row in rows for cell in row]


def _records(sheet: Any, decimal: str) -> Iterator[Record]:
    sheet.reset_dimensions()  # some writers state them wrongly, which would cut rows off
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if text := CELL_END.join(_text(cell, decimal) for cell in row).rstrip():
            yield Record(number, text)


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return "" if cell is None else CONTROLS.sub(" ", str(cell))
