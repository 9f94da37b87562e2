"""Find the column names, if any, among the titles and comments above the rows."""

import re
from importlib.util import find_spec
from itertools import pairwise, takewhile
from typing import NamedTuple

from ..._data.cells import clean, is_missing, is_number, loose
from ..options import Expected
from ..text import log
from .catalogues import numbered_columns
from .records import CELL_END, Record, sample_rows

_SURELY_A_COUNT = 10  # so many cells that run 0, 1, 2... are names, not measurements
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_CURE = "Pass --header LINE, or --no-header."


class Layout(NamedTuple):
    names: list[str] | None
    width: int
    body: list[Record]  # the rows, and any comments among them
    units: dict[int, str]
    is_guess: bool = False  # the names come from a comment, and the user has used none of them
    is_numbered: bool = False


def find_layout(
    records: list[Record], name: str, header_line: int | None, expected: Expected, word: str
) -> Layout:
    """The names and units, the number of columns, and the rows. ``word`` is "line" or "row"."""
    rows = sample_rows(iter(records))
    if not rows:
        raise ValueError(
            f"{name} has no rows of numbers: it has only a header, or text, or a separator that "
            "must be named with --separator. If every row begins with #, as a comment does, put "
            "another column first."
        )
    records, rules = _without_rules(records, rows[0].line)
    shape = _Shape(rows)
    if header_line is None:
        first = next(i for i, record in enumerate(records) if not record.is_comment)
        numbered = numbered_columns(records, shape.used_width)
        if numbered and not shape.is_words(records[first]) and shape.may_be_row(records[first]):
            units = {column: unit for column, (_, unit) in enumerate(numbered) if unit}
            names = [title for title, _ in numbered]
            return Layout(names, len(names), records[first:], units, is_numbered=True)
        records = _with_row_names(records, first, shape)
        at = _find_header(records, shape, name, expected)
    elif header_line:
        at = next((i for i, record in enumerate(records) if record.line == header_line), None)
        if at is None:
            raise ValueError(f"{name}, line {header_line}: there are no names here. {_CURE}")
    else:
        at = None
    if at is None:
        first = next(i for i, record in enumerate(records) if shape.may_be_row(record))
        _report_skipped(name, word, records[:first], [], rules)
        return Layout(None, shape.used_width, records[first:], {})
    header = _uncommented(records[at], shape)
    if not shape.fits(header):
        raise ValueError(
            f"{name}, line {header.line}: the header has {header.used_width} names, but line "
            f"{rows[-1].line} has {rows[-1].width} cells. Give every column a name, and put "
            "quotes round cells that hold the separator. In R, write with row.names = FALSE."
        )
    width = max(header.used_width, shape.used_width)
    names = [clean(cell) or f"Unnamed: {i}" for i, cell in enumerate(header.cells[:width])]
    # Words that dashes set apart from the rows are units, as VizieR writes them.
    rule = max((line for line in rules if line < rows[0].line), default=0)
    under = list(takewhile(lambda record: record.line < rule, records[at + 1 :]))
    under = under or list(filter(shape.is_units, records[at + 1 : at + 2]))
    _report_skipped(name, word, records[:at], under, rules)
    cells = under[0].cells[:width] if len(under) == 1 and under[0].width >= width else []
    units = {column: unit for column, cell in enumerate(cells) if (unit := _unit(cell))}
    typed = {loose(n) for n in expected.typed if not is_number(n)}
    is_guess = header_line is None and records[at].is_comment and not typed & {*map(loose, names)}
    body = records[at + 1 + len(under) :]
    _refuse_second_table(body, header, shape, f"{name}, {word}")
    return Layout(names, width, body, units, is_guess)


def _unit(cell: str) -> str:
    """A unit without its brackets; nothing for the dashes that stand for no unit."""
    text = clean(cell)
    text = text[1:-1].strip() if _BRACKETED.fullmatch(text) else text
    return text if text.strip("-–—") else ""


def _is_known_unit(text: str) -> bool:
    from astropy.units import Unit, UnrecognizedUnit

    return not isinstance(Unit(text, parse_strict="silent"), UnrecognizedUnit)


def _with_row_names(records: list[Record], at: int, shape: "_Shape") -> list[Record]:
    """R's write.table numbers the rows from 1, and leaves that column out of the header."""
    header = records[at]
    counts = all(row.cells[0] == str(number) for number, row in enumerate(shape.rows, 1))
    if (
        counts
        and header.width == shape.used_width - 1 > 1
        and shape.rows[0].line == header.line + 1
    ):
        return [*records[:at], Record(header.line, CELL_END + header.text), *records[at + 1 :]]
    return records


def _refuse_second_table(body: list[Record], header: Record, shape: "_Shape", where: str) -> None:
    """Dropping its header as a bad row would put its numbers under the first table's names."""
    for before, record in pairwise(body[:-1]):
        is_apart = record.line > before.line + 1 or before.is_comment
        if is_apart and not record.is_comment and record.line > shape.rows[0].line:
            is_names = shape.is_words(record) and not any(map(is_number, record.cells))
            if is_names and loose(record.text) != loose(header.text) and shape.is_row(body[-1]):
                raise ValueError(
                    f"{where} {record.line}: a second table, with other names, begins here. Give "
                    "each table a file or a sheet of its own."
                )


def _without_rules(records: list[Record], first_row: int) -> tuple[list[Record], list[int]]:
    """The records less the lines of dashes above the rows and below them; those lines' numbers."""
    top = takewhile(lambda record: record.line < first_row, records)
    rules = [record.line for record in top if _is_rule(record)]
    if not rules:
        return records, []
    rules += [record.line for record in records[-1:] if _is_rule(record)]
    skipped = set(rules)
    return [record for record in records if record.line not in skipped], rules


def _is_rule(record: Record) -> bool:
    text = record.text
    return not text.strip(f"-=+:| {CELL_END}") and ("---" in text or "===" in text)


def _report_skipped(
    name: str, word: str, above: list[Record], under: list[Record], rules: list[int]
) -> None:
    if titles := [record.line for record in above if not record.is_comment]:
        span = f"{word} {titles[0]}" if len(titles) == 1 else f"{word}s {titles[0]}-{titles[-1]}"
        log.warning(f"{name}: skipped {span}, above the table.")
    if rules or under:
        kinds = [(record.line, "units") for record in under] + [(n, "dashes") for n in rules]
        skipped = ", ".join(f"{word} {line} ({kind})" for line, kind in sorted(kinds))
        log.warning(f"{name}: skipped {skipped}.")


class _Shape:
    """What the rows of a table look like."""

    def __init__(self, rows: list[Record]) -> None:
        self.rows = rows
        self.width = rows[0].width
        self.used_width = max(row.used_width for row in rows)
        columns = zip(*(row.cells for row in rows[-15:]), strict=True)
        counts = [sum(map(is_number, column)) for column in columns]
        self.numeric = [i for i, count in enumerate(counts) if 2 * count >= max(counts)]

    def fits(self, record: Record) -> bool:
        return record.width >= self.used_width and record.used_width <= self.width

    def numeric_cells(self, record: Record) -> list[str]:
        cells = record.cells
        return [cells[i] for i in self.numeric if i < len(cells)]

    def is_full(self, record: Record) -> bool:
        filled = sum(bool(cell.strip()) for cell in record.cells)
        return self.fits(record) and 2 * filled > self.used_width

    def is_row(self, record: Record) -> bool:
        return (
            not record.is_comment
            and self.is_full(record)
            and all(map(is_number, self.numeric_cells(record)))
        )

    def is_words(self, record: Record) -> bool:
        cells = self.numeric_cells(record)
        words = sum(not is_number(cell) and not is_missing(cell) for cell in cells)
        return self.is_full(record) and 2 * words > len(cells)

    def is_units(self, record: Record) -> bool:
        """Only dashes, or units above the numbers. A label or a number makes it a row with gaps."""
        cells = {at: clean(cell) for at, cell in enumerate(record.cells) if _unit(cell)}
        bare = {at: cell for at, cell in cells.items() if not _BRACKETED.fullmatch(cell)}
        if record.is_comment or bare.keys() - self.numeric:
            return False
        if any(is_number(_unit(cell)) or is_missing(cell) for cell in cells.values()):
            return False
        if not bare or len(bare) < len(cells):
            return True
        return bool(find_spec("astropy")) and any(map(_is_known_unit, bare.values()))

    def may_be_row(self, record: Record) -> bool:
        """A damaged first row must be reported, not skipped as a title."""
        if record.is_comment:
            return self.fits(record) and any(map(is_number, record.cells))
        return self.is_full(record) or any(map(is_number, self.numeric_cells(record)))


def _find_header(records: list[Record], shape: _Shape, name: str, expected: Expected) -> int | None:
    words, features = expected.words, set(map(loose, expected.features))
    solid = next((i for i, r in enumerate(records) if shape.is_row(r)), None)
    if solid is None:
        solid = records.index(shape.rows[0])
    top = [_uncommented(record, shape) for record in records[: solid + 1]]
    below = {loose(cell) for row in shape.rows if row.line > top[-1].line for cell in row.cells}

    def rank(at: int) -> tuple[bool, int, bool, int]:
        cells = {loose(cell) for cell in top[at].cells} - {""}
        # Names that are numbers, such as wavelengths, count only if all of them are there.
        named = len(cells & words - below) or int(bool(features) and features <= cells)
        return shape.fits(top[at]), named, not records[at].is_comment, len(cells)

    ranks = {at: rank(at) for at in range(len(top))}
    candidates = [
        at
        for at, (_, named, plain, _) in ranks.items()
        if (named and (plain or shape.is_full(top[at])))
        # Of the comments, only the last can be a header on its looks alone.
        or (shape.is_words(top[at]) and (plain or at == solid - 1) and not _is_bracketed(top[at]))
    ]
    if not candidates:
        return solid if _is_numbered_header(top[-1], shape, name, below) else None
    best, *others = sorted(candidates, key=ranks.__getitem__, reverse=True)
    if others and ranks[others[0]][:3] == ranks[best][:3] and not ranks[best][1]:
        first, second = sorted((top[best].line, top[others[0]].line))
        raise ValueError(f"{name}: line {first} or line {second} could be the header. {_CURE}")
    return best


def _is_bracketed(record: Record) -> bool:
    return all(_BRACKETED.fullmatch(clean(cell)) for cell in record.cells if _unit(cell))


def _is_numbered_header(record: Record, shape: _Shape, name: str, below: set[str]) -> bool:
    """Whether the names are 0, 1, 2..., as pandas writes them."""
    cells = [cell.strip() for cell in record.cells]
    counted = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    words = [cell for cell in cells if cell and not cell.isdecimal()]
    if len(counted) < 2 or counted[0] > 1 or any(b != a + 1 for a, b in pairwise(counted)):
        return False
    if any(is_number(word) or loose(word) in below for word in words):
        return False
    if len(counted) >= _SURELY_A_COUNT:
        return True
    if all(cell.strip().lstrip("+-").isdecimal() for cell in shape.numeric_cells(shape.rows[-1])):
        return False  # whole numbers are nothing special in this table
    raise ValueError(f"{name}, line {record.line}: this could be a header or a row. {_CURE}")


def _uncommented(record: Record, shape: _Shape) -> Record:
    """``numpy.savetxt`` and many catalogues put a # before the names."""
    if not record.is_comment:
        return record
    text = record.text.lstrip(" #")
    if text.startswith(CELL_END):  # the # is a cell: a name, unless it is one too many
        return Record(record.line, text[1:]) if record.width > shape.width else record
    return Record(record.line, text)
