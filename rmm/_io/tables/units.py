"""Convert between the units that a file declares."""

from typing import Any

from .extra import need
from .table import FileTable

_SPELLINGS = ("generic", "cds", "vounit")  # astropy's, VizieR's and the Virtual Observatory's


def unit_factor(table: FileTable, column: int, wanted: str | None, *, is_bar: bool) -> float | None:
    """What turns the column into ``wanted``; None if nothing does. No unit means the right one."""
    own = table.units.get(column)
    if own is None or own == wanted:
        return 1.0
    if wanted is None:
        return None if is_bar and own == "%" else 1.0  # a share of the value, not a distance
    units = need("astropy.units", f"Converting {table.title(column)} from {own} to {wanted}")
    source, target = (_parse(units, text, is_bar) for text in (own, wanted))
    if source is None or target is None or not source.is_equivalent(target):
        return None
    return float(source.to(target)) if source.to(target, 0.0) == 0 else None


def _parse(units: Any, text: str, is_bar: bool) -> Any:
    for spelling in _SPELLINGS:
        unit = units.Unit(text, format=spelling, parse_strict="silent")
        if not isinstance(unit, units.UnrecognizedUnit):
            # A difference of AB magnitudes is in plain magnitudes.
            return getattr(unit, "function_unit", unit) if is_bar else unit
    return None
