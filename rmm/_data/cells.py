"""What the text of one cell means."""

import math
import re
import unicodedata
from typing import NamedTuple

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
_QUALIFIED = re.compile(r"[<>≤≥±(]|.\+")
_LIMIT = re.compile(r"([<>≤≥])=?\s*(.+)")
_POWER = r"(?:[eE](?P<power>[+-]?\d{1,3}))?"
_CONCISE = re.compile(rf"([+-]?[\d.,]+)\(([\d.,]+)\){_POWER}")  # 2.0(1)
_PLUS_MINUS = re.compile(  # 4.5 ± 0.9, 4.5 +/- 20% or (4.5 ± 0.9)e-3
    rf"(\()?(?P<value>[^()±]+?)\s*(?:±|\+/?-)\s*(?P<below>[^()]+)(?(1)\){_POWER})"
)
_PLUS_AND_MINUS = re.compile(  # 4.5 +0.9 -0.3
    r"(?P<value>\S+)\s+\+(?P<above>[\d.,]+)\s*/?\s*-(?P<below>[\d.,]+)(?P<power>)"
)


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


class Reading(NamedTuple):
    """What a cell such as 4.5 ± 0.9 or <1.5 says."""

    value: float
    below: float = math.nan  # its error bar, if it has one
    above: float = math.nan
    limit: int = 0  # -1 if the truth may be anywhere below the value, and +1 if anywhere above


def to_reading(cell: str, decimal: str | None = None) -> Reading | None:
    """None unless the cell is a limit, or a value with its error bar.

    If the decimal mark is not known, a comma is taken for it only where it can be nothing else.
    """
    text = clean(cell).translate(_PLAIN)
    if decimal is not None:
        return _reading(text, decimal)
    by_point, by_comma = _reading(text, "."), _reading(text, ",")
    return None if by_point and by_comma and "," in text else by_point or by_comma


def _reading(text: str, decimal: str) -> Reading | None:
    if limit := _LIMIT.fullmatch(text):
        end = to_number(limit[2], decimal)
        return Reading(end, limit=-1 if limit[1] in "<≤" else 1) if math.isfinite(end) else None
    if concise := _CONCISE.fullmatch(text):  # the digits in brackets are the value's last ones
        value, bar, power = concise[1], concise[2], concise[3]
        places = 0 if decimal in bar else len(value.partition(decimal)[2])
        below = above = to_number(f"{bar}e-{places}", decimal)
    elif barred := _PLUS_MINUS.fullmatch(text) or _PLUS_AND_MINUS.fullmatch(text):
        value, power = barred["value"], barred["power"]
        below, above = (to_number(bar.rstrip("%"), decimal) for bar in _bars(barred))
        share = abs(to_number(value, decimal)) / 100 if _bars(barred)[0].endswith("%") else 1
        below, above = below * share, above * share
    else:
        return None
    scale = float(f"1e{power or 0}")
    numbers = to_number(value, decimal) * scale, abs(below) * scale, abs(above) * scale
    return Reading(*numbers) if all(map(math.isfinite, numbers)) else None


def _bars(match: re.Match[str]) -> tuple[str, str]:
    return match["below"], match.groupdict().get("above", match["below"])


def to_numbers(cells: list[str], decimal: str | None = None) -> Floats:
    """A column's values: NaN for a missing cell, and inf for any other that is no plain number.

    If the decimal mark is not known it is a point, and 1,234 is no number, since it may be either.
    """
    values = np.array([to_number(cell, decimal or ".") for cell in cells])
    if decimal is None:
        values[["," in cell and not math.isnan(to_number(cell, ",")) for cell in cells]] = math.nan
    if np.isnan(values).all():
        values = np.array([BOOLEANS.get(cell.strip().lower(), math.nan) for cell in cells], float)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        values[row] = math.nan if is_missing(clean(cells[row])) else math.inf
    return values


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark, perhaps with a bar or as a limit."""
    if not (math.isnan(to_number(cell, ".")) and math.isnan(to_number(cell, ","))):
        return True
    return bool(_QUALIFIED.search(cell) and (to_reading(cell, ".") or to_reading(cell, ",")))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def quoted(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "...")
