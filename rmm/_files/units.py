"""Convert between the units that a file declares."""

from .._data.typed import FileTable
from .._data.units import of_differences, parse_unit
from .._support.extra import need


def unit_factor(table: FileTable, column: int, wanted: str | None, *, is_bar: bool) -> float | None:
    """What turns the column into ``wanted``; None if nothing does. No unit means the right one."""
    own = table.units.get(column)
    if own is None or own == wanted:
        return 1.0
    if wanted is None:
        return None if is_bar and own == "%" else 1.0  # a share of the value, not a distance
    need("astropy.units", f"Converting {table.title(column)} from {own} to {wanted}")
    source, target = parse_unit(own), parse_unit(wanted)
    if is_bar:
        source, target = of_differences((source, target))
    if source is None or target is None or not source.is_equivalent(target):
        return None
    return float(source.to(target)) if source.to(target, 0.0) == 0 else None
