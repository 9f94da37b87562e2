"""CSV, TSV and their relatives."""

import csv
import io
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._data.cells import clean, is_number, quoted, to_number, to_numbers, to_reading
from ..._data.typed import Fault, TypedTable
from ..._support.types import Floats
from ..options import Dialect, Expected
from ..text import log
from .catalogues import one_table
from .header import find_layout
from .records import CELL_END, RECORD_END, Record, find_separator, split_records

# Before 3.1, pandas gets the last bit of a number right only if asked to.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_VOTES = 200  # cells that settle the decimal mark
_BLOCK_CELLS, _BLOCK_ROWS = 2**20, 1000  # parsed at once: little memory, and few calls
_MARKS = {".": "point", ",": "comma"}
_TOTALS = ("total", "totals", "grand total", "sum")


def open_delimited(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    lines = one_table(lines, name, dialect.table, expected)
    separator = dialect.separator or find_separator(lines)
    records = list(split_records(lines, separator))
    return DelimitedTable(records, name, replace(dialect, separator=separator), expected)


class DelimitedTable(TypedTable):
    """Cells of text, below whatever titles and names the file has."""

    decimal_is_assumed = False  # no cell shows it, so it cannot settle what 1,234 means

    def __init__(
        self, records: list[Record], name: str, dialect: Dialect, expected: Expected
    ) -> None:
        self.separator, self.decimal = dialect.separator, dialect.decimal
        layout = find_layout(records, name, dialect.header, expected, self.line_word)
        names, width = layout.names, layout.width
        # A row may begin with #; a comment has another width, or no number.
        rows = [r for r in layout.body if not r.is_comment or _has_cells(r, width)]
        if not rows:
            raise ValueError(f"{name} has a header, but no rows.")
        super().__init__(name, names, (len(rows), width), [row.line for row in rows])
        self.ends_empty = names is None and rows[0].width > width
        self.units, self.names_are_a_guess = layout.units, layout.is_guess
        self.names_are_numbered = layout.is_numbered
        self._report_choices(rows)
        self.rows = [
            row.text if row.text.count(CELL_END) == width - 1 else self._squared(index, row)
            for index, row in enumerate(rows)
        ]
        opening = [row.partition(CELL_END)[0].strip(" :").lower() for row in self.rows[-50:]]
        if opening[-1] in _TOTALS and opening.count(opening[-1]) == 1 and len(rows) > 2:
            self.faults.setdefault(len(rows) - 1, Fault(0, "this looks like a row of totals"))
        self._last: tuple[list[int], Floats] | None = None  # the columns that were last parsed

    def cells(self, column: int) -> np.ma.MaskedArray:
        texts = np.array(self.texts(column), dtype=object)
        return np.ma.MaskedArray(texts, texts == "")

    def text(self, row: int, column: int) -> str:
        return clean(self.rows[row].split(CELL_END)[column])

    def texts(self, column: int) -> list[str]:
        after = self.width - column
        if column < after:  # cut from the nearer end
            cells = [row.split(CELL_END, column + 1)[column] for row in self.rows]
        else:
            cells = [row.rsplit(CELL_END, after)[-after] for row in self.rows]
        cleaned = {cell: clean(cell) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def rewrite(self, column: int, texts: list[str]) -> None:
        for index, text in enumerate(texts):
            cells = self.rows[index].split(CELL_END)
            cells[column] = text
            self.rows[index] = CELL_END.join(cells)

    def numbers(self, columns: Sequence[int]) -> Floats:
        if self._last is None or self._last[0] != list(columns):
            self._last = list(columns), self._numbers(columns)
        return self._last[1]

    def _numbers(self, columns: Sequence[int]) -> Floats:
        if not columns:
            return np.empty((self.n_rows, 0))
        self.decimal = self.decimal or self._find_decimal(columns)
        frame = self._parse(columns, decimal=self.decimal or ".", **_EXACT_FLOATS)
        odd = [column for column, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
        if odd:
            for column, cells in self._parse(odd, dtype=object).items():
                frame[column] = self._convert(column, cells.tolist())
        return np.ascontiguousarray(frame[list(columns)].to_numpy(np.float64))

    def fault(self, row: int, column: int, value: float) -> Fault:
        cell, decimal = self.text(row, column), self.decimal or "."
        if is_number(cell) and math.isnan(to_number(cell, decimal)):
            wanted = f"a number with a decimal {_MARKS[decimal]} (see --decimal)"
            return Fault(column, f"{quoted(cell)} is not {wanted}")
        return super().fault(row, column, value)

    def _report_choices(self, rows: list[Record]) -> None:
        where = f"{self.name}: {self.line_word}"
        if marked := next((row for row in rows if row.is_comment), None):
            log.warning(
                f"{where} {marked.line} begins with #, but is read as the row it resembles."
            )
        if opened := next((row for row in rows if row.has_stray_quote), None):
            log.warning(
                f"{where} {opened.line} opens a quote that would swallow whole rows, so the quote "
                "is read as a plain character."
            )
        if self.ends_empty:
            log.warning(
                f"{self.name}: column {self.width + 1} is empty, so column {self.width} counts as "
                "the last."
            )

    def _squared(self, index: int, row: Record) -> str:
        """A row of another width, brought to the table's."""
        if row.width > self.width >= row.used_width:
            return CELL_END.join(row.cells[: self.width])
        reason = f"the table has {self.width} columns, but this row has {row.width}"
        self.faults[index] = Fault(None, reason)
        return CELL_END * (self.width - 1)

    def _parse(self, columns: Sequence[int], **options: Any) -> pd.DataFrame:
        # Each block gets its types at once. Left to itself, pandas would warn where blocks differ.
        blocks = pd.read_csv(
            io.BytesIO(RECORD_END.join([*self.rows, ""]).encode()),
            sep=CELL_END,
            lineterminator=RECORD_END,
            quoting=csv.QUOTE_NONE,
            names=range(self.width),
            usecols=sorted(set(columns)),
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
            chunksize=max(_BLOCK_CELLS // self.width, _BLOCK_ROWS),
            **options,
        )
        return pd.concat(blocks)

    def _convert(self, column: int, cells: list[str]) -> Floats:
        """The careful, slow way, for a column that has something besides plain numbers."""
        decimal = self.decimal or "."
        values = to_numbers(cells, decimal)
        other = "," if decimal == "." else "."
        for row, cell in enumerate(cells):
            if other in cell and math.isfinite(values[row] + to_number(cell, other)):
                if self.decimal_is_assumed:
                    raise self._ambiguity(row, column, cell)
                log.warning(
                    f"{self.name}, {self.place(row, column)}: {cell!r} is read as "
                    f"{values[row]:g}, since the file has decimal {_MARKS[decimal]}s."
                )
                break
        return values

    def _find_decimal(self, columns: Sequence[int]) -> str | None:
        """The mark that most cells show; None if no cell has one."""
        votes: Counter[str] = Counter()
        unclear = None
        for row, text in enumerate(self.rows):
            if "." not in text and "," not in text:
                continue
            cells = text.split(CELL_END)
            for column in columns:
                cell = cells[column]
                if "." not in cell and "," not in cell:
                    continue
                marks = [mark for mark in _MARKS if not math.isnan(to_number(cell, mark))]
                marks = marks or [mark for mark in _MARKS if to_reading(cell, mark)]
                if len(marks) == 1:
                    votes[marks[0]] += 1
                elif marks and "." in cell and self.separator != ";":
                    votes["."] += 0  # 1.234 is suspect only where semicolons hint at Europe
                elif marks:
                    unclear = unclear or (row, column, cell)
            if votes.total() >= _VOTES:
                break
        if unclear and not votes.total():
            raise self._ambiguity(*unclear)
        return votes.most_common(1)[0][0] if votes else None

    def _ambiguity(self, row: int, column: int, cell: str) -> ValueError:
        point, comma = ((to_reading(cell, mark) or [to_number(cell, mark)])[0] for mark in ".,")
        return ValueError(
            f"{self.name}, {self.place(row, column)}: {clean(cell)!r} could be {point:g} or "
            f"{comma:g}. Pass --decimal point or --decimal comma."
        )


def _has_cells(record: Record, width: int) -> bool:
    return record.used_width <= width <= record.width and any(map(is_number, record.cells))
