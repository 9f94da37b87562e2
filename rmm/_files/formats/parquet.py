"""Parquet, through pyarrow."""

import io
from functools import partial
from typing import Any

import numpy as np

from ..._data.typed import FileTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import check_size, failing_as
from .astronomy import from_astropy
from .typed import Column, TypedTable

_ASTROPY_KEY = b"table_meta_yaml"


def open_parquet(data: bytes, name: str, dialect: Dialect, expected: Expected) -> FileTable:
    parquet = need("pyarrow.parquet", f"{name} is a Parquet file, which")
    damaged = partial(failing_as, f"{name} is not a whole Parquet file")
    with damaged():
        file = parquet.ParquetFile(io.BytesIO(data))
        about = file.metadata
        unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    # A column of one repeated value takes almost no bytes until it is read.
    check_size(max(unpacked, 8 * about.num_rows * about.num_columns), name, copies=2)
    if _ASTROPY_KEY in (file.schema_arrow.metadata or {}):  # its masks are columns of their own
        tables = need("astropy.table", f"{name} was written by astropy, and")
        with damaged():
            table = tables.Table.read(io.BytesIO(data), format="parquet")
        return from_astropy(table, name)
    with damaged():
        table = file.read()
    columns = [
        Column(
            field.name, partial(_cells, column), (field.metadata or {}).get(b"unit", b"").decode()
        )
        for field, column in zip(table.schema, table.columns, strict=True)
    ]
    found = TypedTable(name, columns, table.num_rows)
    with damaged():
        index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    found.row_index = [title for title in index if isinstance(title, str)]  # a range is no column
    return found


def _cells(column: Any) -> np.ma.MaskedArray:
    from pyarrow import types

    if types.is_floating(column.type):
        values = column.to_numpy()
    elif types.is_integer(column.type):
        values = column.fill_null(0).to_numpy()  # as floats, long identifiers would merge
    else:
        values = np.fromiter(column.to_pylist(), dtype=object, count=len(column))
    return np.ma.MaskedArray(values, column.is_null().to_numpy())
