"""Excel's xlsx, through openpyxl. A sheet is laid out as freely as a CSV file, and read as one."""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from ..._data.cells import is_number
from ..._data.typed import TypedTable
from ..._support.extra import need
from ..._support.types import Floats
from ..options import Dialect, Expected
from ..text import check_size, failing_as
from .choice import choose_table
from .delimited import DelimitedTable
from .records import CELL_END, Record
from .sheet import UNKNOWN, SheetCells, rows_of

_GLANCE = 50  # filled rows of each sheet that show whether it holds a table
# Excel's "Strict Open XML" has other namespaces, in which openpyxl finds no sheet.
_STRICT, _USUAL = b"http://purl.oclc.org/ooxml/", b"http://schemas.openxmlformats.org/"
_NAMESPACE = re.compile(re.escape(_STRICT) + rb"(\w+)/")


class SheetTable(DelimitedTable):
    """A cell whose value cannot be known is refused only if its column is used."""

    line_word = "row"

    def __init__(self, cells: SheetCells, name: str, dialect: Dialect, expected: Expected) -> None:
        records = cells.records()
        width = max(record.width for record in records)
        check_size(width * len(records), name)
        margin = min(len(r.text) - len(r.text.lstrip(CELL_END)) for r in records)  # empty columns
        records = [Record(r.line, r.text[margin:] + CELL_END * (width - r.width)) for r in records]
        super().__init__(records, name, dialect, expected)
        self.decimal = dialect.decimal or "."
        self.decimal_is_assumed = not (dialect.decimal or cells.shows_point)
        body = {line for row, line in enumerate(self.lines or ()) if row not in self.faults}
        self.percentages = {at - margin for at, rows in cells.percentages.items() if rows & body}
        unnamed = {at for at, title in enumerate(self.names or ()) if title == UNKNOWN}
        self._refused: dict[int, str] = {}
        for (line, at), why in sorted(cells.refused.items()):
            if (column := at - margin) < self.width and (line in body or column in unnamed):
                self._refused.setdefault(
                    column, f"{name}, row {line}, {self.title(column)}: {why}."
                )

    def numbers(self, columns: Sequence[int]) -> Floats:
        self._check(columns)
        return super().numbers(columns)

    def texts(self, column: int) -> list[str]:
        self._check([column])
        return super().texts(column)

    def _check(self, columns: Sequence[int]) -> None:
        for column in columns:
            if column in self._refused:
                raise ValueError(self._refused[column])


def open_workbook(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    openpyxl = need("openpyxl", f"{name} is an Excel workbook, which")
    damaged = f"{name} is not a whole xlsx file"
    with failing_as(damaged):
        archive = zipfile.ZipFile(io.BytesIO(data))
    check_size(sum(member.file_size for member in archive.infolist()), name, copies=3)
    load = partial(openpyxl.load_workbook, read_only=True)
    with failing_as(damaged):
        if _STRICT in archive.read("xl/workbook.xml"):
            data = _with_usual_namespaces(archive)
        formulas = load(io.BytesIO(data)).worksheets
        values = load(io.BytesIO(data), data_only=True).worksheets
        titles = [
            (a.title, _glance(a) or _glance(b)) for a, b in zip(values, formulas, strict=True)
        ]
    at = choose_table(name, titles, dialect.table, expected)
    with failing_as(damaged):
        # Numbers are stored exactly, so the mark only matters to those that were typed as text.
        cells = SheetCells(values[at], formulas[at], archive, dialect.decimal or ".")
    if not any(cell.strip() for row in cells.rows.values() for cell in row):
        raise ValueError(f"{name}: the sheet {values[at].title!r} is empty.")
    return SheetTable(cells, name, dialect, expected)


def _with_usual_namespaces(archive: zipfile.ZipFile) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, _NAMESPACE.sub(_USUAL + rb"\1/2006/", archive.read(member)))
    return content.getvalue()


def _glance(sheet: Any) -> list[str] | None:
    """The cells at the top of a sheet; None if no row there has a number beside another cell."""
    filled = ([str(c.value) for c in row if c.value not in (None, "")] for _, row in rows_of(sheet))
    rows = list(islice(filter(None, filled), _GLANCE))
    if not any(len(row) > 1 and any(map(is_number, row)) for row in rows):
        return None
    return [cell for row in rows for cell in row]
