"""CSV, TSV and their relatives."""

import csv
import io
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._support.types import Floats
from .cells import BOOLEANS, clean, is_missing, is_number, to_number
from .header import Expected, find_layout
from .options import Dialect
from .records import CELL_END, RECORD_END, Record, find_separator, split_records
from .table import Table
from .text import log

# Before 3.1, pandas gets the last bit of a number right only if asked to.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_VOTES = 200  # cells that settle the decimal mark
_MARKS = {".": "point", ",": "comma"}
_TOTALS = ("total", "totals", "grand total", "sum")


class DelimitedTable(Table):
    def __init__(self, lines: list[str], name: str, dialect: Dialect, expected: Expected) -> None:
        self.separator = dialect.separator or find_separator(lines)
        self.decimal = dialect.decimal
        records = list(split_records(lines, self.separator))
        names, width, first = find_layout(records, name, dialect.header, expected)
        # A row may begin with #; a comment has another width, or no number.
        rows = [r for r in records[first:] if not r.is_comment or _has_cells(r, width)]
        if not rows:
            raise ValueError(f"{name} has a header, but no rows.")
        _report_choices(name, records[: first - (names is not None)], rows, names, width)
        super().__init__(name, names, (len(rows), width), [row.line for row in rows])
        self.ends_empty = names is None and rows[0].width > width
        self.rows = [
            row.text if row.text.count(CELL_END) == width - 1 else self._squared(index, row)
            for index, row in enumerate(rows)
        ]
        opening = [row.partition(CELL_END)[0].strip(" :").lower() for row in self.rows[-50:]]
        if opening[-1] in _TOTALS and opening.count(opening[-1]) == 1 and len(rows) > 2:
            self.blame(len(rows) - 1, 0, "this looks like a row of totals")

    def texts(self, column: int) -> list[str]:
        after = self.width - column
        if column < after:  # cut from the nearer end
            cells = [row.split(CELL_END, column + 1)[column] for row in self.rows]
        else:
            cells = [row.rsplit(CELL_END, after)[-after] for row in self.rows]
        cleaned = {cell: clean(cell) for cell in set(cells)}
        return [cleaned[cell] for cell in cells]

    def numbers(self, columns: Sequence[int]) -> Floats:
        self.decimal = self.decimal or self._find_decimal(columns)
        frame = self._parse(columns, decimal=self.decimal or ".", **_EXACT_FLOATS)
        odd = [column for column, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
        if odd:
            for column, cells in self._parse(odd, dtype=object).items():
                frame[column] = self._convert(column, cells.tolist())
        values = np.ascontiguousarray(frame[list(columns)].to_numpy(np.float64))
        bad = ~np.isfinite(values)
        for row in np.flatnonzero(bad.any(axis=1)).tolist():
            column = columns[int(bad[row].argmax())]
            self.blame(row, column, self._describe(self.rows[row].split(CELL_END)[column]))
        return values

    def _squared(self, index: int, row: Record) -> str:
        """A row of another width, brought to the table's."""
        if row.width > self.width >= row.used_width:
            return CELL_END.join(row.cells[: self.width])
        self.blame(index, None, f"the table has {self.width} columns, but this row has {row.width}")
        return CELL_END * (self.width - 1)

    def _parse(self, columns: Sequence[int], **options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(RECORD_END.join([*self.rows, ""]).encode()),
            sep=CELL_END,
            lineterminator=RECORD_END,
            quoting=csv.QUOTE_NONE,
            names=range(self.width),
            usecols=sorted(set(columns)),
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,  # one type for a whole column, and so no warning of mixed ones
            **options,
        )

    def _convert(self, column: int, cells: list[str]) -> Floats:
        """The careful, slow way, for a column that has something besides plain numbers."""
        decimal = self.decimal or "."
        values = np.array([to_number(cell, decimal) for cell in cells])
        if np.isnan(values).all():
            values = np.array([BOOLEANS.get(c.strip().lower(), math.nan) for c in cells], float)
        if np.isnan(values).all() and len(cells) > 1 and not any(map(is_number, cells)):
            row = next((row for row in range(len(cells)) if row not in self.faults), None)
            if row is not None:
                raise ValueError(
                    f"{self.name}, {self.place(row)}, {self.title(column)}: "
                    f"{self._describe(cells[row])}, and the column has no number at all. Leave it "
                    "out with --drop, or list the columns to use with --features."
                )
        other = "," if decimal == "." else "."
        for row, cell in enumerate(cells):
            if other in cell and math.isfinite(values[row] + to_number(cell, other)):
                log.warning(
                    f"{self.name}, {self.place(row)}, {self.title(column)}: {cell!r} is read as "
                    f"{values[row]:g}, since the file has decimal {_MARKS[decimal]}s."
                )
                break
        return values

    def _describe(self, cell: str) -> str:
        text = clean(cell)
        if is_missing(text):
            return f"the value is missing ({text!r})" if text else "the cell is empty"
        shown = repr(text if len(text) <= 40 else text[:40] + "...")
        decimal = self.decimal or "."
        if is_number(text) and math.isnan(to_number(text, decimal)):
            return f"{shown} is not a number with a decimal {_MARKS[decimal]} (see --decimal)"
        return f"{shown} is not a finite number"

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
                if len(marks) == 1:
                    votes[marks[0]] += 1
                elif marks and "." in cell and self.separator != ";":
                    votes["."] += 0  # 1.234 is suspect only where semicolons hint at Europe
                elif marks:
                    unclear = unclear or (row, column, cell)
            if votes.total() >= _VOTES:
                break
        if unclear and not votes.total():
            row, column, cell = unclear
            raise ValueError(
                f"{self.name}, {self.place(row)}, {self.title(column)}: {clean(cell)!r} could be "
                f"{to_number(cell, '.'):g} or {to_number(cell, ','):g}. Pass --decimal point or "
                "--decimal comma."
            )
        return votes.most_common(1)[0][0] if votes else None


def _has_cells(record: Record, width: int) -> bool:
    return record.used_width <= width <= record.width and any(map(is_number, record.cells))


def _report_choices(
    name: str, above: list[Record], rows: list[Record], names: list[str] | None, width: int
) -> None:
    if titles := [record.line for record in above if not record.is_comment]:
        span = f"line {titles[0]}" if len(titles) == 1 else f"lines {titles[0]}-{titles[-1]}"
        log.warning(f"{name}: skipped {span}, above the table.")
    if marked := next((row for row in rows if row.is_comment), None):
        log.warning(
            f"{name}: line {marked.line} begins with #, but is read as the row it resembles."
        )
    if names is None and rows[0].width > width:
        log.warning(f"{name}: column {width + 1} is empty, so column {width} counts as the last.")
