"""FITS, VOTable, IPAC, ECSV and journals' machine-readable tables, through astropy."""

import io
import re
from functools import partial
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from ..._data.cells import is_number, to_number
from ..._data.containers import AstropyTable
from ..._data.fits_nulls import masked_table
from ..._data.typed import Selection, TypedTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import OR_AS_TEXT, check_size, failing_as, log
from .catalogues import join_limits
from .choice import choose_table
from .records import split_records

_LINKED_DATA = re.compile(rb"<(\w+:)?STREAM\b[^>]*\bhref\s*=")
_BEFORE_1_3 = re.compile(rb"""(<(?:\w+:)?VOTABLE\b[^>]*\bversion\s*=\s*["'])v?1\.[012]\b""")
_ASTROPY_COLUMNS = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"  # masks may then be columns of their own
_DECLARED_ROWS = re.compile(rb"""<(?:\w+:)?TABLE\b[^>]*\bnrows\s*=\s*["'](\d+)""")
_MRT_NULL = re.compile(r"[\d\s-]+[AIFE][\d.]+\s+\S+\s+(\S+)\s.*?\?=(\S+)")  # a label, its null


def open_fits(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    fits = need("astropy.io.fits", f"{name} is a FITS file, which")
    tables = need("astropy.table", name)
    check_size(len(data), name, copies=3)
    damaged = partial(failing_as, f"{name} is not a whole FITS file")
    with damaged():
        found = fits.open(io.BytesIO(data), character_as_bytes=True)
        parts = [part for part in found if isinstance(part, fits.BinTableHDU | fits.TableHDU)]
        for part in parts:
            for number in range(1, part.header["TFIELDS"] + 1):  # astropy needs a name for each
                part.header[f"TTYPE{number}"] = part.header.get(f"TTYPE{number}") or f"col{number}"
        titles = [(part.name, part.columns.names) for part in parts]
    part = parts[choose_table(name, titles, dialect.table, expected)]
    with damaged():
        table = masked_table(part.data)
        if _ASTROPY_COLUMNS in part.header.get("COMMENT", ()):
            decoded = tables.Table.read(part, format="fits", unit_parse_strict="silent")
            for title in set(decoded.colnames) & set(table.colnames):
                if f"{title}.mask" not in table.colnames and table[title].mask.any():
                    decoded[title] = table[title]
            table = decoded
    return AstropyTable(table).typed(name)


def open_votable(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    votable = need("astropy.io.votable", f"{name} is a VOTable, which")
    check_size(len(data), name)
    if _LINKED_DATA.search(data):
        raise ValueError(f"{name} only links to its rows. Export a VOTable that holds them.")
    damaged = partial(failing_as, f"{name} is not a whole VOTable")
    data = _BEFORE_1_3.sub(rb"\g<1>1.3", data, count=1)  # or astropy reads an empty integer as 0
    with damaged():
        document = votable.parse(io.BytesIO(data), verify="ignore")
    _check_query(document, name)
    parts = list(document.iter_tables())
    titles = [(part.name or part.ID or "", [field.name for field in part.fields]) for part in parts]
    part = parts[choose_table(name, titles, dialect.table, expected)]
    # astropy stops silently where a binary stream does, and recounts rows that are written as XML.
    declared = map(int, _DECLARED_ROWS.findall(data)) if len(parts) == 1 else [part.nrows or 0]
    with damaged():
        table = part.to_table(use_names_over_ids=True)
        if len(table) < (n_rows := max(declared, default=0)):
            raise ValueError(f"it declares {n_rows} rows, but holds {len(table)}")
        if any(map(_reaches_its_limit, table.itercols())):
            xml = data if b"<?xml" in data[:16] else b'<?xml version="1.0"?>' + data
            votable.validate(io.BytesIO(xml), output=(report := io.StringIO()))
            if clipped := re.search(r"W51: (.*)", report.getvalue()):
                raise ValueError(clipped[1])
    return AstropyTable(table).typed(name)


def _check_query(document: Any, name: str) -> None:
    """An archive says how a query ended in an INFO, which may come after the rows."""
    for info in document.iter_info():
        status = (info.value or "").upper() if (info.name or "").upper() == "QUERY_STATUS" else ""
        if status == "ERROR":
            raise ValueError(
                f"{name} comes from a query that failed, so rows may be lacking: "
                f"{(info.content or status).strip()!r}. Run the query again."
            )
        if status == "OVERFLOW":
            log.warning(
                f"{name} has the status OVERFLOW: the archive cut the result short, so these rows "
                "may not be a fair sample. Raise the query's limit (MAXREC)."
            )


def _reaches_its_limit(column: Any) -> bool:
    """astropy silently clips an integer that does not fit its type."""
    if column.dtype.kind not in "iu":
        return False
    limits = np.iinfo(column.dtype)
    return bool(np.isin(np.ma.compressed(column), [limits.min, limits.max]).any())


def looks_like_ipac(lines: list[str]) -> bool:
    """Names between bars, above rows that have none."""
    below_keywords = dropwhile(lambda line: line[:1] == "\\" or not line.strip(), lines)
    if not next(below_keywords, "").startswith("|"):
        return False
    row = next((line for line in below_keywords if line[:1] != "|" and line.strip()), "|")
    return "|" not in row


def open_ipac(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    header = next((line for line in lines if line.startswith("|")), "")
    edges = [match.start() for match in re.finditer(r"\|", header)]
    for number, line in enumerate(lines, 1):
        within = takewhile(len(line).__gt__, edges)
        # astropy would pass over such a character, be it a minus sign or a digit.
        if line[:1] not in "|\\" and any(line[edge] != " " for edge in within):
            raise ValueError(
                f"{name}, line {number}: a cell reaches under a | of the header, so its column is "
                "unclear. Line the cells up between the bars."
            )
    return AstropyTable(_read_text(lines, name, "ipac")).typed(name, written_as_text=True)


def open_ecsv(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    table = _read_text(lines, name, "ecsv")
    # astropy writes a first cell such as #4 without quotes, and then skips its row as a comment.
    top = next(at for at, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    separator = "," if "# delimiter: ','" in lines[:top] else " "
    for at, line in enumerate(lines[top:], top + 1):
        cells = next(split_records([line], separator)).cells if line.lstrip()[:1] == "#" else ()
        if len(cells) == len(table.columns) and any(map(is_number, cells)):
            raise ValueError(
                f"{name}, line {at} begins with #, but looks like a row. Put quotes round its "
                "first cell, or delete the line."
            )
    return AstropyTable(table).typed(name, written_as_text=True)


def looks_like_mrt(lines: list[str]) -> bool:
    return any(line.lower().startswith("byte-by-byte description") for line in lines[:1000])


def open_mrt(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    # astropy takes the rows from below the last rule, and VizieR draws one below the rows.
    lines = "\n".join(lines).rstrip().split("\n")
    table = _read_text(lines if lines[-1].strip("-=") else lines[:-1], name, "mrt")
    table = type(table)(table, masked=True, copy=False)
    for null in filter(None, map(_MRT_NULL.match, lines[: len(lines) - len(table)])):
        if null[1] in table.colnames and table[null[1]].dtype.kind in "iuf":
            # astropy compares the text, so that ?=-99 would miss -99.0.
            table[null[1]].mask |= np.asarray(table[null[1]]) == to_number(null[2])
    typed = AstropyTable(table).typed(name, written_as_text=True)
    flags = join_limits(typed)
    others = [at for at in range(typed.width) if at not in flags]
    return Selection(typed, others, None) if flags else typed


def _read_text(lines: list[str], name: str, kind: str) -> Any:
    reader = need("astropy.io.ascii", f"{name} is an {kind.upper()} table, which")
    with failing_as(f"{name} is not a whole {kind.upper()} table", OR_AS_TEXT):
        table = reader.read(lines, format=kind, guess=False)
    check_size(8 * len(table) * len(table.columns), name, copies=2)
    return table
