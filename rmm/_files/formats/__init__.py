"""Tell a file's format from its content, and open it. A reader is imported only when it runs."""

import re
from importlib import import_module
from typing import Any

from ..._data.typed import TypedTable
from ..options import Dialect, Expected
from ..text import read_bytes, split_lines
from .arff import looks_like_arff
from .astronomy import looks_like_ipac, looks_like_mrt
from .catalogues import join_limits
from .libsvm import looks_like_libsvm

_ZIP = b"PK\x03\x04"
_VOTABLE = re.compile(rb"(\xef\xbb\xbf)?\s*(<.*)?<(\w+:)?VOTABLE\b", re.DOTALL)
_START = 2**16  # bytes within which a VOTable's first tag stands, after any comments

# For each format, how to know it, and the function that opens it. The first that fits is taken.
_BINARY = {
    "xlsx": (
        lambda data: data[:4] == _ZIP and b"xl/workbook.xml" in data,
        "workbook.open_workbook",
    ),
    "npz": (lambda data: data[:4] == _ZIP, "npz.NpzTable"),
    "parquet": (lambda data: data[:5] == b"PAR1\x15", "parquet.open_parquet"),
    "fits": (lambda data: data[:9] == b"SIMPLE  =", "astronomy.open_fits"),
    "votable": (lambda data: _VOTABLE.match(data[:_START]), "astronomy.open_votable"),
}
_TEXT = {
    "ecsv": (lambda lines: lines[0].startswith("# %ECSV"), "astronomy.open_ecsv"),
    "arff": (looks_like_arff, "arff.open_arff"),
    "mrt": (looks_like_mrt, "astronomy.open_mrt"),
    "ipac": (looks_like_ipac, "astronomy.open_ipac"),
    "libsvm": (looks_like_libsvm, "libsvm.LibsvmTable"),
    "csv": (lambda lines: True, "delimited.open_delimited"),
}
FORMATS = sorted(_BINARY | _TEXT)
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook of the old kind, or one with a password",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a single NumPy array",
    b"%PDF": "a PDF file",
}
_WITH_SEVERAL_TABLES = ("xlsx", "npz", "fits", "votable", "csv")


def open_table(path: str, dialect: Dialect, expected: Expected) -> TypedTable:
    """The file, or standard input for "-", as a typed table."""
    name = "standard input" if path == "-" else path
    return open_content(read_bytes(path, name), name, dialect, expected)


def open_content(content: Any, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    """The unpacked bytes of a file, as a typed table."""
    for magic, what in _UNREAD.items():
        if content.startswith(magic):
            raise ValueError(f"{name} is {what}. Save it as CSV, xlsx, Parquet or NPZ.")
    kind = dialect.format or _first_that_fits(_BINARY, content)
    if kind not in _BINARY:
        content = split_lines(content, name, dialect.encoding)
        kind = kind or _first_that_fits(_TEXT, content)
    if dialect.table is not None and kind not in _WITH_SEVERAL_TABLES:
        raise ValueError(f"{name} is read as {kind}, which holds one table. Leave out --table.")
    if dialect.first_index is not None and kind != "libsvm":
        raise ValueError(f"{name} is read as {kind}, not as LIBSVM. Leave out --first-index.")
    module, function = (_BINARY | _TEXT)[kind][1].split(".")
    opener = getattr(import_module(f"{__package__}.{module}"), function)
    table = opener(content, name, dialect, expected)
    if not (table.n_rows and table.width):
        raise ValueError(f"{name} has a header, but no rows.")
    join_limits(table)
    return table


def _first_that_fits(formats: dict[str, Any], content: Any) -> str:
    return next((kind for kind, (fits, _) in formats.items() if fits(content)), "")
