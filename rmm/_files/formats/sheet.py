"""The cells of one sheet as text, and what their text does not show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from ..._data.cells import CONTROLS, is_number
from .records import CELL_END, Record

Spot = tuple[int, int]  # a row's number from 1, and a column's index from 0

UNKNOWN = "0"  # stands in for a value that will be refused, so that the rows are still found
_FORMULA = re.compile(rb"<(\w+:)?f[\s>/]")
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s[^>]*?ref=.([A-Z]+\d+:[A-Z]+\d+)")
_COMPUTE_ON_OPENING = re.compile(rb"fullCalcOnLoad=.(1|true)")
_PERCENT = re.compile(r"(?<![_*])%")  # after _ or *, the sign only pads
_WITH_POINT = re.compile(r"\s*[+-]?\d{1,3}(,\d{3})+\.\d+\s*")
_UNCOMPUTED = (
    "this formula was never computed, so it has no value. Open the workbook in Excel or "
    "LibreOffice, recalculate it and save it, or write numbers in place of the formulas"
)
_MERGED_ACROSS = "merged cells spread one number over several columns. Unmerge and fill them"


def sheet_xml(archive: ZipFile, title: str) -> bytes:
    """When it streams a sheet, openpyxl does not tell which cells are merged."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    path = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return archive.read(path[1:] if path.startswith("/") else f"xl/{path}")


def rows_of(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some writers state them wrongly, which would cut rows off
    return enumerate(sheet.iter_rows(), 1)


class SheetCells:
    """``values`` and ``formulas`` are one sheet, opened with and without ``data_only``."""

    def __init__(self, values: Any, formulas: Any, archive: ZipFile, decimal: str) -> None:
        xml = sheet_xml(archive, values.title)
        self.rows: dict[int, list[str]] = {}
        self.percentages: dict[int, set[int]] = defaultdict(set)  # the rows, by column
        self.shows_point = False  # some text, such as 1,234.5, shows that commas part thousands
        for number, row in rows_of(values):
            self.rows[number] = [_text(cell.value, decimal) for cell in row]
            for at, cell in enumerate(row):
                if cell.value is not None and _PERCENT.search(cell.number_format or ""):
                    self.percentages[at].add(number)
                if isinstance(cell.value, str) and _WITH_POINT.fullmatch(cell.value):
                    self.shows_point = True
        self.refused: dict[Spot, str] = {}
        if _FORMULA.search(xml):
            is_fresh = bool(_COMPUTE_ON_OPENING.search(archive.read("xl/workbook.xml")))
            for spot in _uncomputed(values, formulas, is_fresh):
                self._put(spot, UNKNOWN)
                self.refused[spot] = _UNCOMPUTED
        for area in _MERGED.findall(xml):
            self._unmerge(area.decode())

    def records(self) -> list[Record]:
        texts = {number: CELL_END.join(row).rstrip() for number, row in self.rows.items()}
        return [Record(number, text) for number, text in texts.items() if text]

    def _put(self, spot: Spot, text: str) -> None:
        row, column = self.rows[spot[0]], spot[1]
        row += [""] * (column + 1 - len(row))
        row[column] = text

    def _unmerge(self, area: str) -> None:
        """A cell that is merged downward belongs to each row that it spans."""
        from openpyxl.utils import range_boundaries

        left, top, right, bottom = range_boundaries(area)
        first = (top, left - 1)
        text = "".join(self.rows.get(top, [])[left - 1 : left])
        for number in range(top, min(bottom, len(self.rows)) + 1):
            if not any(self.rows[number]):
                continue
            self._put((number, left - 1), text)
            if first in self.refused:
                self.refused[number, left - 1] = self.refused[first]
            if is_number(text):
                beside = range(left, min(right, len(self.rows[number]) + 1))
                self.refused |= {(number, column): _MERGED_ACROSS for column in beside}


def _uncomputed(values: Any, formulas: Any, is_fresh: bool) -> list[Spot]:
    saved = {
        (number, at): cell
        for (number, row), (_, written) in zip(rows_of(values), rows_of(formulas), strict=True)
        for at, (cell, source) in enumerate(zip(row, written, strict=True))
        if source.data_type == "f"
    }
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to compute them on opening.
    if is_fresh and all(cell.value == 0 for cell in saved.values()):
        return list(saved)
    return [spot for spot, cell in saved.items() if cell.value is None and cell.data_type != "str"]


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else CONTROLS.sub(" ", str(value))
