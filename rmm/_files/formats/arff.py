"""Weka's ARFF, through liac-arff, which first needs each line in its own narrower syntax."""

import re
from functools import partial
from typing import Any

import numpy as np

from ..._data.typed import Column, ColumnTable, TypedTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import OR_AS_TEXT, check_size, failing_as

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_COMMENT = re.compile(rf"({_QUOTED})|(?<![^\s,])%.*|%(?![,}}]|$).*")  # the sign in "5%," is none
_GAP = re.compile(rf"({_QUOTED})|\s*,\s*|\s+")  # white space parts values as a comma does
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_WEIGHT = re.compile(r"[\s,]\{\s*[\d.eE+-]+\s*\}$")
# liac-arff refuses dates, and cuts the fraction off an "integer", which Weka keeps.
_RETYPED = {"date": "string", "integer": "real"}


def looks_like_arff(lines: list[str]) -> bool:
    content = (text for line in lines if (text := line.strip()) and text[0] != "%")
    return next(content, "").lower().startswith("@relation")


def open_arff(lines: list[str], name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    arff = need("arff", f"{name} is an ARFF file, which")
    titles: list[str] = []
    for at, line in enumerate(lines):
        line = (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()
        if attribute := _ATTRIBUTE.fullmatch(line):
            line = f"@attribute column{len(titles)} {_type(attribute[2])}"
            titles.append(_unquoted(attribute[1]))
        elif line.lower().startswith("@relation"):
            line = "@relation table"
        elif line.endswith("}") and _WEIGHT.search(line):
            raise ValueError(f"{name}, line {at + 1}: a row's weight cannot be read. Remove it.")
        elif not line.startswith("{"):
            line = _with_commas(line)
        lines[at] = line
    check_size(8 * len(titles) * (len(lines) - len(titles)), name)  # sparse rows are filled in
    with failing_as(f"{name} cannot be read as ARFF", OR_AS_TEXT):
        content = arff.load(lines)
    columns = [
        Column(titles[at], partial(_cells, content["data"], at, kind in ("REAL", "NUMERIC")))
        for at, (_, kind) in enumerate(content["attributes"])
    ]
    return ColumnTable(name, columns, len(content["data"]))


def _type(text: str) -> str:
    if text.startswith("{") and text.endswith("}"):
        return f"{{{_with_commas(text[1:-1].strip())}}}"
    word = re.split(r"\W", text)[0].lower()  # a date's format or a number's range may follow
    return _RETYPED.get(word, word)


def _with_commas(text: str) -> str:
    return _GAP.sub(lambda gap: gap[1] or ",", text) if " " in text or "\t" in text else text


def _unquoted(text: str) -> str:
    return re.sub(r"""\\(['"%\\])""", r"\1", text[1:-1]) if text[0] in "'\"" else text


def _cells(rows: list[list[Any]], column: int, is_numeric: bool) -> np.ma.MaskedArray:
    cells = [row[column] for row in rows]
    values = np.array(cells, dtype=np.float64 if is_numeric else object)
    return np.ma.MaskedArray(values, [cell is None for cell in cells])
