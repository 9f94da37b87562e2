"""Write columns as a catalogue that TOPCAT, astropy and pandas open."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.cells import is_missing, is_number, to_reading
from .._data.typed import TypedTable
from .._data.units import parse_unit
from .._support.extra import need
from .._support.kinds import is_sparse
from .._support.text import text_of
from .formats import open_content
from .options import Dialect, Expected
from .text import failing_as
from .writing import write_atomically

_FORMATS = {
    ".parquet": "parquet",
    ".fits": "fits",
    ".fit": "fits",
    ".ecsv": "ecsv",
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


def copied_texts(table: TypedTable, column: int) -> list[str]:
    """For CSV. Text keeps its outer spaces and control characters, if its own format did."""
    cells, texts = table.cells(column).tolist(), table.texts(column)
    pairs = zip(cells, texts, strict=True)
    return [cell if isinstance(cell, str) else text for cell, text in pairs]


def _with_type(table: TypedTable, column: int) -> np.ma.MaskedArray:
    texts = table.texts(column)
    gaps = np.array([is_missing(text) for text in texts])
    filled = ["0" if gap else text for text, gap in zip(texts, gaps, strict=True)]
    as_text = np.ma.MaskedArray(np.array(texts, object), [not text for text in texts])
    if gaps.all():
        return as_text
    if all(_INTEGER.fullmatch(text) for text in filled):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.ma.MaskedArray(np.array(list(map(int, filled)), dtype), gaps)
    elif all(
        is_number(text) and not (_CODE.fullmatch(text) or to_reading(text)) for text in filled
    ):
        numbers = table.numbers([column])
        numbers = (numbers.toarray() if is_sparse(numbers) else numbers)[:, 0]
        # Codes such as 1.1 and 1.10 would become one.
        are_distinct = len(set(numbers[~gaps])) == len(set(as_text.data[~gaps]))
        if are_distinct and (gaps | np.isfinite(numbers)).all():
            return np.ma.MaskedArray(numbers, gaps)
    return as_text


def write_catalogue(path: str, columns: Mapping[str, TypedCells]) -> None:
    """In the format that the path's ending names. Masked cells become that format's nulls."""
    kind = _FORMATS[Path(path).suffix.lower()]
    need("pyarrow" if kind == "parquet" else "astropy", f"Writing {path}")
    cure = "Write another format, or leave that column out."
    with failing_as(f"{path} cannot hold this table", cure):
        content = _parquet(columns) if kind == "parquet" else _by_astropy(columns, kind)
        _check_copy(open_content(content, path, Dialect(format=kind), Expected()), columns)
    write_atomically(path, content)


def _check_copy(copy: TypedTable, columns: Mapping[str, TypedCells]) -> None:
    """Each format alters some names and cells without a word, so the copy is read back."""
    for at, (name, (cells, _)) in enumerate(columns.items()):
        if (copy.names or [])[at : at + 1] != [name]:
            raise ValueError(f"the name {name!r} would change")
        if copy.n_rows != len(cells):
            raise ValueError(f"a cell of column {name!r} would change the number of rows")
        pairs = zip(_plain(cells), _plain(copy.cells(at)), strict=True)
        for row, (cell, read) in enumerate(pairs, 1):
            if cell != read and str(cell) != read:
                raise ValueError(f"in row {row} of column {name!r}, {cell!r} would become {read!r}")


def _plain(cells: np.ma.MaskedArray) -> list[Any]:
    """The cells as Python's values. A null, NaN and empty text all say nothing, and are None."""
    values = [v.decode(errors="surrogateescape") if type(v) is bytes else v for v in _list(cells)]
    return [None if value == "" or value != value else value for value in values]


def _parquet(columns: Mapping[str, TypedCells]) -> bytes:
    """Not through astropy, whose masks are extra columns that other readers take for data."""
    arrow, parquet = (need(name, "Writing Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    fields, arrays, about = [], [], {}
    for name, (cells, unit) in columns.items():
        values = cells.data.astype(cells.dtype.newbyteorder("="))
        values = _text(cells) if values.dtype.kind in "SmMc" else values
        if any(isinstance(cell, pd.Timestamp | pd.Timedelta) for cell in cells.compressed()[:1]):
            values = pd.Series(values.tolist())  # of objects, Arrow would drop the nanoseconds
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
    if kind == "ecsv":
        table.write(text := io.StringIO(), format="ascii.ecsv")
        return text.getvalue().encode()
    if kind == "votable":  # astropy 8.0's writer of TABLEDATA overruns its buffer on some rows
        table.write(content, format=kind, tabledata_format="binary2")
        return content.getvalue()
    table.write(content, format=kind)
    return _with_null_logicals(content.getvalue(), table)


def _with_null_logicals(content: bytes, table: Any) -> bytes:
    """In FITS a null logical is a zero byte, where astropy writes true."""
    parts = need("astropy.io.fits", "Writing FITS").open(io.BytesIO(content))
    start, layout = parts[1].fileinfo()["datLoc"], np.asarray(parts[1].data).dtype
    rows = np.frombuffer(mended := bytearray(content), layout, len(table), start)
    for field, column in zip(layout.names or (), table.itercols(), strict=True):
        if column.dtype == bool:
            rows[field][np.ma.getmaskarray(column)] = 0
    return bytes(mended)


def _astropy_table(columns: Mapping[str, TypedCells], kind: str) -> Any:
    tables = need("astropy.table", "Writing this format")
    table = tables.Table()
    for name, (cells, unit) in columns.items():
        values, mask = _storable(name, cells, kind), np.ma.getmaskarray(cells)
        column = tables.MaskedColumn(values, mask=mask) if mask.any() else tables.Column(values)
        if mask.any() and values.dtype.kind in "iu":  # FITS marks a null by a value
            spare = np.iinfo(values.dtype).max - np.arange(len(values) + 1).astype(values.dtype)
            column.fill_value = spare[np.isin(spare, values[~mask]).argmin()]
        if values.dtype == bool and kind == "votable":  # astropy's own choice, bit, has no null
            column.meta["_votable_string_dtype"] = "boolean"
        column.unit = unit and (parse_unit(unit) or unit)
        table[name] = column
    return table


def _storable(name: str, cells: np.ma.MaskedArray, kind: str) -> np.ndarray:
    """The values in a type that the format has, and that loses no digit."""
    values = cells.data
    if values.dtype == object and all(type(cell) is bool for cell in cells.compressed()):
        return values.astype(bool)
    if values.dtype.kind in "iu" and not _has_integer(kind, cells):
        signed = np.result_type(values.dtype, np.int16) if values.itemsize < 8 else np.int64
        return values.astype(signed) if cells.filled(0).max() < 2**63 else _text(cells)
    if values.dtype.kind in "biuf":
        return values.astype(np.float32) if values.dtype == np.float16 else values
    values = _text(cells)
    if kind == "fits" and not (name + "".join(values.tolist())).isascii():
        raise ValueError(f"FITS holds only ASCII, unlike column {name!r}")
    return values


def _has_integer(kind: str, cells: np.ma.MaskedArray) -> bool:
    """Whether the format has this type of integer. astropy writes FITS's unsigned nulls wrongly."""
    if kind not in ("fits", "votable"):
        return True
    if cells.dtype.kind == "i":
        return cells.itemsize > 1
    return not np.ma.is_masked(cells) and (kind == "fits" or cells.itemsize == 1)


def _text(cells: np.ma.MaskedArray) -> np.ndarray:
    return np.array(["" if cell is None else text_of(cell) for cell in _list(cells)])


def _list(cells: np.ma.MaskedArray) -> list[Any]:
    """As Python's objects, NumPy's finest times would be plain integers, so they become text."""
    return (cells.astype(str) if cells.dtype.kind in "mM" else cells).tolist()
