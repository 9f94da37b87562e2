"""The undefined cells of a FITS table, by sections 7.2 and 7.3 of the FITS Standard 4.0.

astropy compares TNULL with the scaled value, and reads undefined logicals and blank integers as 0.
"""

from typing import Any

import numpy as np

from .._support.errors import warn


def masked_table(records: Any) -> Any:
    """An astropy table of a ``FITS_rec``, with its units, and its undefined cells masked."""
    from astropy.table import MaskedColumn, Table
    from astropy.units import Unit

    table, stored = Table(), np.asarray(records)
    for column, field in zip(records.columns, stored.dtype.names or (), strict=True):
        if column.format.format == "L" and not column.ascii and stored[field].dtype.kind == "i":
            values = stored[field] == ord("T")  # astropy would warn of the undefined ones
        else:
            values = np.asarray(records[column.name])
        if values.dtype.kind in "SU":
            values = np.char.rstrip(up_to_nul(values))  # spaces only pad the field
        if column.ascii and column.format.format in "DEF" and column.format.precision:
            values = _with_implied_point(column, stored[field], values)
        unit = Unit(column.unit, format="fits", parse_strict="silent") if column.unit else None
        mask = _undefined(column, stored[field], values)
        table.add_column(MaskedColumn(values, column.name, mask=mask, unit=unit), copy=False)
    return table


def up_to_nul(texts: np.ndarray) -> np.ndarray:
    """Text of a fixed width ends at its first NUL. What follows is whatever was in memory."""
    texts = np.ascontiguousarray(texts)
    codes = texts[..., None].view(np.uint8 if texts.dtype.kind == "S" else np.uint32)
    return (codes * np.logical_and.accumulate(codes != 0, axis=-1)).view(texts.dtype)[..., 0]


def _with_implied_point(column: Any, stored: np.ndarray, values: np.ndarray) -> np.ndarray:
    """As in Fortran, 1234 in a field of format F6.2 is 12.34."""
    cells, zero = np.char.strip(stored.astype(bytes)), column.bzero or 0
    is_implied = (cells != b"") & (np.char.find(cells, b".") < 0)
    return np.where(is_implied, (values - zero) / 10.0**column.format.precision + zero, values)


def _undefined(column: Any, stored: np.ndarray, values: np.ndarray) -> Any:
    scale, zero = column.bscale or 1, column.bzero or 0
    if column.ascii:
        cells = np.char.strip(stored.astype(bytes))
        null = "" if column.null is None else str(column.null).strip()
        marked = (cells == b"") | (cells == null.encode())
        # A table that was built in memory has values, but no text yet.
        is_unwritten = marked.all() and values.dtype.kind in "iuf" and (values != zero).any()
        return False if is_unwritten else marked
    if column.format.format == "L":
        return stored.dtype.kind == "i" and (stored == 0).reshape(values.shape)
    if column.null in (None, "") or values.dtype.kind not in "iuf":
        return False
    if values.dtype.kind == "f":
        return values == np.float64(column.null) * scale + zero
    standard, after_shift = values == column.null + int(zero), values == column.null
    # For unsigned integers astropy writes the shifted value as TNULL, against the standard.
    if zero and standard.any() and after_shift.any():
        warn(
            f"In column {column.name!r}, {column.null + int(zero)} is read as missing, as the FITS "
            f"standard says. If astropy wrote the file, it meant {column.null}: save the column "
            "as floats."
        )
    return standard if standard.any() else after_shift
