"""What the text of one cell means."""

import math
import re
import unicodedata

import numpy as np

from .._support.types import Floats

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "?", "-", "--", ".", "<na>", "#n/a"})
SPREADSHEET_ERROR = re.compile(
    r"#(N/A|NAME\?|GETTING_DATA|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY"
    r"|UNKNOWN|PYTHON|ERROR)!)"
)
BOOLEANS = {"false": False, "true": True}

CONTROL_MARKS = "".join(mark for mark in map(chr, range(32)) if mark not in "\t\n\r")
CONTROLS = re.compile(f"[{CONTROL_MARKS}]")
_ELEMENT = re.compile(r"\[([0-9]{1,9})\]$")
_SHOWN = 40  # characters of a cell that a message quotes

# Full-width forms and the typographic minus. Not NFKC, which would turn 10² into 102.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
_GROUPERS = " \u00a0\u202f\u2009'’"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{other}{_GROUPERS}])\d{{3}}(?:\1\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_FORTRAN = re.compile(r"([+-]?(?:\d+\.\d*|\.\d+))[dD]([+-]?\d+)")  # with a point: 3D1 is a name


def clean(cell: str) -> str:
    """The text without stray spaces, its accents composed."""
    return unicodedata.normalize("NFC", cell.replace("\u200b", "").strip())


def loose(name: str) -> str:
    """What is left of a name if letter case and the style of word breaks do not count."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"[\s_]+", "_", element_name(name))


def element_name(name: str) -> str:
    """flux[0], the first element of a vector, as flux_1. Any other name is itself."""
    return _ELEMENT.sub(lambda match: f"_{int(match[1]) + 1}", name)


def to_number(cell: str, decimal: str = ".") -> float:
    """The cell's value under this decimal mark, or NaN."""
    text = cell.strip()
    match = _NUMBER[decimal].fullmatch(text if text.isascii() else clean(text).translate(_PLAIN))
    if match is None:
        fortran = _FORTRAN.fullmatch(text) if decimal == "." else None
        return float(f"{fortran[1]}e{fortran[2]}") if fortran else math.nan
    digits = match[0].replace(match[1], "") if match[1] else match[0]
    return float(digits.replace(",", "."))


def to_numbers(cells: list[str], decimal: str = ".") -> Floats:
    """A column's values: NaN for a missing cell, and inf for any other that is no number."""
    values = np.array([to_number(cell, decimal) for cell in cells])
    if np.isnan(values).all():
        values = np.array([BOOLEANS.get(cell.strip().lower(), math.nan) for cell in cells], float)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        values[row] = math.nan if is_missing(clean(cells[row])) else math.inf
    return values


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not (math.isnan(to_number(cell, ".")) and math.isnan(to_number(cell, ",")))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def quoted(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "...")
