"""FITS, VOTable, IPAC and ECSV, through astropy."""

import io
import re
from functools import partial
from itertools import dropwhile, takewhile
from typing import Any

import numpy as np

from ..._data.containers import AstropyTable
from ..._data.fits_nulls import masked_table
from ..._data.typed import TypedTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import OR_AS_TEXT, check_size, failing_as
from .choice import choose_table

_LINKED_DATA = re.compile(rb"<(\w+:)?STREAM\b[^>]*\bhref\s*=")
_BEFORE_1_3 = re.compile(rb"""(<(?:\w+:)?VOTABLE\b[^>]*\bversion\s*=\s*["'])v?1\.[012]\b""")
_ASTROPY_COLUMNS = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"  # masks may then be columns of their own


def open_fits(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    fits = need("astropy.io.fits", f"{name} is a FITS file, which")
    tables = need("astropy.table", name)
    check_size(len(data), name, copies=3)
    damaged = partial(failing_as, f"{name} is not a whole FITS file")
    with damaged():
        found = fits.open(io.BytesIO(data), character_as_bytes=True)
        parts = [part for part in found if isinstance(part, fits.BinTableHDU | fits.TableHDU)]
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
        parts = list(votable.parse(io.BytesIO(data), verify="ignore").iter_tables())
    titles = [(part.name or part.ID or "", [field.name for field in part.fields]) for part in parts]
    part = parts[choose_table(name, titles, dialect.table, expected)]
    with damaged():
        table = part.to_table(use_names_over_ids=True)
        if any(map(_reaches_its_limit, table.itercols())):
            declared = data if b"<?xml" in data[:16] else b'<?xml version="1.0"?>' + data
            votable.validate(io.BytesIO(declared), output=(report := io.StringIO()))
            if clipped := re.search(r"W51: (.*)", report.getvalue()):
                raise ValueError(clipped[1])
    return AstropyTable(table).typed(name)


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
    return _read_text(lines, name, "ipac")


def open_ecsv(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    return _read_text(lines, name, "ecsv")


def _read_text(lines: list[str], name: str, kind: str) -> TypedTable:
    reader = need("astropy.io.ascii", f"{name} is an {kind.upper()} table, which")
    with failing_as(f"{name} is not a whole {kind.upper()} table", OR_AS_TEXT):
        table = reader.read(lines, format=kind, guess=False)
    check_size(8 * len(table) * len(table.columns), name, copies=2)
    return AstropyTable(table).typed(name, written_as_text=True)
