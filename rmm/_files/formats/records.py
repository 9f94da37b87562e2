"""Cut lines into records of cells, remembering the line on which each began."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..._data.cells import SPREADSHEET_ERROR, is_number

# Control characters are gone from the text by now, so these two need no quoting.
CELL_END, RECORD_END = "\x1f", "\x1e"
_SAMPLE_RECORDS, _SAMPLE_CELLS = 100, 20_000
_LONGEST_FIELD = 2**31 - 1  # the most that csv takes everywhere; its default is 131,072
# Not "#12" or "#N/A", which are cells.
_COMMENT = re.compile(rf" *(```|(?!#\d|{SPREADSHEET_ERROR.pattern})#)")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)


class Record(NamedTuple):
    line: int
    text: str  # the cells, unquoted and joined by CELL_END
    has_stray_quote: bool = False  # read as a plain character, though a later line closes it

    @property
    def cells(self) -> list[str]:
        return self.text.split(CELL_END)

    @property
    def width(self) -> int:
        return self.text.count(CELL_END) + 1

    @property
    def used_width(self) -> int:
        """The width without empty cells at the end; CELL_END counts as white space."""
        return self.text.rstrip().count(CELL_END) + 1

    @property
    def is_comment(self) -> bool:
        return ("#" in self.text or "`" in self.text) and bool(_COMMENT.match(self.text))


def split_records(lines: list[str], separator: str) -> Iterator[Record]:
    """Every record that is not empty."""
    csv.field_size_limit(_LONGEST_FIELD)
    at = 1 if _EXCEL_HINT.fullmatch(lines[0]) else 0
    while at < len(lines):
        line, n_lines, stray = lines[at], 1, False
        if '"' in line:
            cells, n_lines = _quoted_cells(lines, at, separator)
            if stray := n_lines > 1 and _are_rows(line, lines[at + n_lines - 1], separator):
                cells, n_lines = _plain_cells(line, separator), 1
            text = CELL_END.join(cells)
        elif separator == " ":
            text = CELL_END.join(line.split())
        else:
            text = line.replace(separator, CELL_END)
        if text and not text.isspace():
            yield Record(at + 1, text, stray)
        at += n_lines


def sample_rows(records: Iterator[Record]) -> list[Record]:
    """Early records that look like the table's rows: the commonest width that holds numbers."""
    sample: list[Record] = []
    numbers: Counter[int] = Counter()
    for record in islice((r for r in records if not r.is_comment), 10 * _SAMPLE_RECORDS):
        if count := sum(map(is_number, record.cells)):
            sample.append(record)
            numbers[record.width] += count
        if len(sample) >= _SAMPLE_RECORDS or (len(sample) > 4 and numbers.total() > _SAMPLE_CELLS):
            break
    width = max(numbers, key=lambda width: (numbers[width], width), default=0)
    return [record for record in sample if record.width == width]


def find_separator(lines: list[str]) -> str:
    """The separator under which most of the text reads as numbers in rows of one width."""
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]

    def digits_explained(separator: str) -> int:
        rows = sample_rows(split_records(start, separator))
        cells = (cell for row in rows if row.width > 1 for cell in row.cells)
        return sum(len(cell.strip()) for cell in cells if is_number(cell))

    start = list(islice((line for line in lines if not _COMMENT.match(line)), 500))
    present = [mark for mark in "\t;|," if any(mark in line for line in start)]
    scores = {mark: digits_explained(mark) for mark in present}
    best = max(scores, key=scores.__getitem__, default=" ")
    rows = sample_rows(split_records(start, " "))
    if scores.get(best):  # a mark that only some rows have may be part of a cell
        alike = (r for r in split_records(start, " ") if rows and r.width == rows[0].width)
        is_stray = best != "\t" and any(best not in record.text for record in alike)
        return " " if is_stray and digits_explained(" ") > scores[best] else best
    spaced = [cell for row in rows for cell in row.cells]
    if spaced and (not present or 3 * sum(map(is_number, spaced)) >= len(spaced)):  # not prose
        return " "
    return max(",\t;|", key=lambda mark: sum(mark in line for line in start))


def _quoted_cells(lines: list[str], at: int, separator: str) -> tuple[list[str], int]:
    line = lines[at].strip() if separator == " " else lines[at]
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
        if not cells[-1].endswith("\n"):
            return cells, 1
        if not _COMMENT.match(line):
            rest = (lines[index] + "\n" for index in range(at, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            return next(reader), reader.line_num
    except csv.Error:
        pass
    # A quote that is never closed is a plain character: it must not swallow the rows below.
    return _plain_cells(line, separator), 1


def _plain_cells(line: str, separator: str) -> list[str]:
    return line.split(None if separator == " " else separator)


def _are_rows(first: str, last: str, separator: str) -> bool:
    """Whether the lines that open and close a quote are each a row, as with "big and 5 inch"."""
    ours, theirs = _plain_cells(first, separator), _plain_cells(last, separator)
    return len(ours) == len(theirs) and any(
        is_number(a) and is_number(b) for a, b in zip(ours, theirs, strict=True)
    )
