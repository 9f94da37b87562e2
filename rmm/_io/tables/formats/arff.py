"""Weka's ARFF, through liac-arff."""

import re
from functools import partial
from typing import Any

import numpy as np

from ..extra import need
from ..options import Dialect, Expected
from ..table import FileTable
from ..text import check_size, failing_as
from .typed import OR_AS_TEXT, Column, TypedTable

_ATTRIBUTE = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
# liac-arff refuses dates, and cuts the fraction off an "integer", which Weka keeps.
_RETYPED = {
    "string": re.compile(_ATTRIBUTE + r"date\b.*"),
    "real": re.compile(_ATTRIBUTE + "integer"),
}


def looks_like_arff(lines: list[str]) -> bool:
    content = (text for line in lines if (text := line.strip()) and text[0] != "%")
    return next(content, "").lower().startswith("@relation")


def open_arff(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> FileTable:
    arff = need("arff", f"{name} is an ARFF file, which")
    declared = [at for at, line in enumerate(lines) if line.lstrip().startswith("@")]
    check_size(8 * len(declared) * (len(lines) - len(declared)), name)  # sparse rows are filled in
    for at in declared:
        lines[at] = lines[at].replace("\t", " ")
        for kind, pattern in _RETYPED.items():
            lines[at] = pattern.sub(rf"\1{kind}", lines[at])
    with failing_as(f"{name} cannot be read as ARFF", OR_AS_TEXT):
        content = arff.load(lines)
    columns = [
        Column(title, partial(_cells, content["data"], at, kind in ("REAL", "NUMERIC")))
        for at, (title, kind) in enumerate(content["attributes"])
    ]
    return TypedTable(name, columns, len(content["data"]))


def _cells(rows: list[list[Any]], column: int, is_numeric: bool) -> np.ma.MaskedArray:
    cells = [row[column] for row in rows]
    values = np.array(cells, dtype=np.float64 if is_numeric else object)
    return np.ma.MaskedArray(values, [cell is None for cell in cells])
