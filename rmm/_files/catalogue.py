"""Write columns as a catalogue that TOPCAT, astropy and pandas open."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._data.cells import is_missing, is_number
from .._data.typed import TypedTable
from .._data.units import parse_unit
from .._support.extra import need
from .._support.kinds import is_sparse
from .._support.text import text_of
from .writing import write_atomically

_FORMATS = {
    ".parquet": "parquet",
    ".fits": "fits",
    ".fit": "fits",
    ".ecsv": "ascii.ecsv",
    ".vot": "votable",
    ".votable": "votable",
    ".xml": "votable",
}
TYPED_ENDINGS = tuple(_FORMATS)
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,30})")
_CODE = re.compile(r"0[0-9]+|[+-]?[0-9]{16,}")  # as a float, it would lose zeros or digits


class TypedCells(NamedTuple):
    """A whole column, to be written."""

    cells: np.ma.MaskedArray  # of the column's own type
    unit: str | None = None


def copied(table: TypedTable, column: int) -> TypedCells:
    """A text file's cells become integers or floats, where that changes none of them."""
    unit = table.units.get(column)
    cells = table.cells(column) if table.lines is None else _with_type(table, column)
    return TypedCells(cells, None if unit is None else str(unit))


def _with_type(table: TypedTable, column: int) -> np.ma.MaskedArray:
    texts = table.texts(column)
    gaps = np.array([is_missing(text) for text in texts])
    filled = ["0" if gap else text for text, gap in zip(texts, gaps, strict=True)]
    if not gaps.all() and all(_INTEGER.fullmatch(text) for text in filled):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.ma.MaskedArray(np.array(list(map(int, filled)), dtype), gaps)
    elif all(is_number(text) and not _CODE.fullmatch(text) for text in filled):
        numbers = table.numbers([column])
        numbers = (numbers.toarray() if is_sparse(numbers) else numbers)[:, 0]
        if (gaps | np.isfinite(numbers)).all():
            return np.ma.MaskedArray(numbers, gaps)
    return np.ma.MaskedArray(texts, [not text for text in texts])


def write_catalogue(path: str, columns: Mapping[str, TypedCells]) -> None:
    """In the format that the path's ending names. Masked cells become that format's nulls."""
    kind = _FORMATS[Path(path).suffix.lower()]
    write_atomically(path, _parquet(columns) if kind == "parquet" else _by_astropy(columns, kind))


def _parquet(columns: Mapping[str, TypedCells]) -> bytes:
    """Not through astropy, whose masks are extra columns that other readers take for data."""
    arrow, parquet = (need(name, "Writing Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    fields, arrays, about = [], [], {}
    for name, (cells, unit) in columns.items():
        values = cells.data.astype(cells.dtype.newbyteorder("="))
        values = _text(cells) if values.dtype.kind == "S" else values
        arrays.append(arrow.array(values, mask=np.ma.getmaskarray(cells)))
        fields.append(arrow.field(name, arrays[-1].type, metadata=unit and {"unit": unit}))
        if arrays[-1].type == arrow.string():  # astropy looks for the longest text here
            about[f"table::len::{name}"] = str(max(_text(cells).itemsize // 4, len("None")))
    if any(column.unit for column in columns.values()):
        about["table_meta_yaml"] = _astropy_header(columns)
    content = io.BytesIO()
    parquet.write_table(arrow.table(arrays, schema=arrow.schema(fields, about)), content)
    return content.getvalue()


def _astropy_header(columns: Mapping[str, TypedCells]) -> str:
    """Where astropy finds the units of a Parquet file."""
    meta = need("astropy.table.meta", "Writing units")
    return "\n".join(meta.get_yaml_from_table(_astropy_table(columns, "parquet")))


def _by_astropy(columns: Mapping[str, TypedCells], kind: str) -> bytes:
    table, content = _astropy_table(columns, kind), io.BytesIO()
    if kind == "ascii.ecsv":
        table.write(text := io.StringIO(), format=kind)
        return text.getvalue().encode()
    table.write(content, format=kind)
    return content.getvalue()


def _astropy_table(columns: Mapping[str, TypedCells], kind: str) -> Any:
    tables = need("astropy.table", "Writing this format")
    table = tables.Table()
    for name, (cells, unit) in columns.items():
        values, mask = _storable(name, cells, kind), np.ma.getmaskarray(cells)
        column = tables.MaskedColumn(values, mask=mask) if mask.any() else tables.Column(values)
        if mask.any() and values.dtype.kind in "iu":  # FITS marks a null by a value
            spare = np.iinfo(values.dtype).max - np.arange(len(values) + 1).astype(values.dtype)
            column.fill_value = spare[np.isin(spare, values[~mask]).argmin()]
        column.unit = unit and (parse_unit(unit) or unit)
        table[name] = column
    return table


def _storable(name: str, cells: np.ma.MaskedArray, kind: str) -> np.ndarray:
    """The values in a type that the format has, and that loses no digit."""
    values = cells.data
    if values.dtype == object and all(type(cell) is bool for cell in cells.compressed()):
        return values.astype(bool)
    if kind == "votable" and values.dtype.kind in "iu" and not np.can_cast(values.dtype, "uint8"):
        signed = np.result_type(values.dtype, np.int16) if values.itemsize < 8 else np.int64
        return values.astype(signed) if values.max() < 2**63 else _text(cells)
    if values.dtype.kind in "biuf":
        return values
    values = _text(cells)
    if kind == "fits" and not (name + "".join(values.tolist())).isascii():
        raise ValueError(f"FITS holds only ASCII, unlike column {name!r}. Write .ecsv or .parquet.")
    return values


def _text(cells: np.ma.MaskedArray) -> np.ndarray:
    return np.array(["" if cell is None else text_of(cell) for cell in cells.tolist()])
