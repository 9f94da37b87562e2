"""The conventions of SExtractor's catalogues and of VizieR's exports."""

import re
from itertools import pairwise, takewhile

from ..._data.cells import is_number
from ..options import Expected
from .choice import choose_table
from .records import CELL_END, Record

_NUMBERED = re.compile(r" *#\s+(\d+)\s+([A-Za-z_][\w.-]*)(?:\s.*?)??(?:\[([^\[\]]*)\])?\s*")
_TABLE = re.compile(r"#Table\s+(\S*):\s*")
_CELL = re.compile(r"[^\t;|,\s]+")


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


def limit_columns(names: list[str]) -> list[tuple[str, str]]:
    """The pairs l_NAME and NAME. In the first, CDS marks the values that are only limits."""
    return [(name, name[2:]) for name in names if name.startswith("l_") and name[2:] in names]


def with_limit(flag: str, value: str) -> str:
    """< and 1.5 as <1.5. Any other flag, such as the : of a doubtful value, changes nothing."""
    limit = flag.strip()[:1] + value.strip()
    return limit if limit.startswith(("<", ">", "≤", "≥")) and is_number(limit) else value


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
