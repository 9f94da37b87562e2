"""The conventions of SExtractor's catalogues and of VizieR's exports."""

import re
from itertools import pairwise, takewhile

from ..._data.cells import is_number
from ..._data.typed import TypedTable
from ..options import Expected
from .choice import choose_table
from .records import CELL_END, Record

_NUMBERED = re.compile(r" *#\s+(\d+)\s+([A-Za-z_][\w.-]*)(?:\s.*?)??(?:\[([^\[\]]*)\])?\s*")
_TABLE = re.compile(r"#Table\s+(\S*):\s*")
_CELL = re.compile(r"[^\t;|,\s]+")
_LIMITS = ("<", ">", "≤", "≥")


def numbered_columns(records: list[Record], width: int) -> list[tuple[str, str | None]]:
    """Each column's name and unit, from comments like "# 2 MAG_APER Its meaning [mag]".

    A name that is followed by a gap in the numbers is a vector's, and gives NAME_1 to NAME_k.
    """
    comments = takewhile(lambda record: record.is_comment, records)
    found = [m for r in comments if (m := _NUMBERED.fullmatch(r.text.replace(CELL_END, " ")))]
    starts, names = [int(match[1]) for match in found], [match[2] for match in found]
    lengths = [b - a for a, b in pairwise([*starts, width + 1])]
    if starts[:1] != [1] or min(lengths) < 1 or len(set(names)) < len(names):
        return []
    if max(lengths) > 1 and not "".join(names).isupper():
        return []  # numbered notes
    return [
        (f"{match[2]}_{at + 1}" if length > 1 else match[2], match[3])
        for match, length in zip(found, lengths, strict=True)
        for at in range(length)
    ]


def join_limits(table: TypedTable) -> list[int]:
    """CDS marks a limit by < or > in a column l_NAME. Join it to NAME's cell, as in <1.5.

    Returns the columns of such flags.
    """
    columns = {name: at for at, name in enumerate(table.names or ())}
    flags = []
    for name, flag in columns.items():
        if not (name.startswith("l_") and name[2:] in columns):
            continue
        marks, column = table.texts(flag), columns[name[2:]]
        if any(mark.startswith(_LIMITS) for mark in set(marks)):
            table.rewrite(column, list(map(_with_limit, marks, table.texts(column))))
        if not any(map(is_number, set(marks))):  # or it is no flag, but a longitude, say
            flags.append(flag)
    return flags


def _with_limit(flag: str, value: str) -> str:
    """Any other flag, such as the : of a doubtful value, changes nothing."""
    is_unmarked = is_number(value) and not value.startswith(_LIMITS)
    return flag[0] + value if flag.startswith(_LIMITS) and is_unmarked else value


def one_table(lines: list[str], name: str, wanted: str | None, expected: Expected) -> list[str]:
    """The lines of one of a VizieR export's tables, with empty ones above to keep their numbers."""
    starts = [
        at for at, line in enumerate(lines) if line[:6] == "#Table" and _TABLE.fullmatch(line)
    ]
    if not starts and wanted is not None:
        raise ValueError(f"{name} is read as csv, which holds one table. Leave out --table.")
    if len(starts) < 2 and wanted is None:
        return lines
    spans = list(pairwise([*starts, len(lines)]))
    tables = [_described(lines[start:stop], wanted) for start, stop in spans]
    start, stop = spans[choose_table(name, tables, wanted, expected)]
    return [""] * start + lines[start:stop]


def _described(lines: list[str], wanted: str | None) -> tuple[str, list[str] | None]:
    """A table goes by the name on its first line, or by the one in the catalogue, below that."""
    titles = [_TABLE.sub(r"\1", lines[0])]
    titles += [line[6:].strip() for line in lines[1:2] if line.startswith("#Name:")]
    rows = [_CELL.findall(line) for line in lines[:2000] if line.strip() and line[0] != "#"]
    has_rows = any(is_number(cell) for row in rows for cell in row)
    return wanted if wanted and wanted in titles else titles[-1], rows[0] if has_rows else None
