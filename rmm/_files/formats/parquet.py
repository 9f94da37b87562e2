"""Parquet, through pyarrow."""

import io
from functools import partial

from ..._data.containers import ArrowFrame, AstropyTable
from ..._data.typed import TypedTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import check_size, failing_as

_ASTROPY_KEY = b"table_meta_yaml"


def open_parquet(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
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
        return AstropyTable(table).typed(name)
    with damaged():
        return ArrowFrame(file.read()).typed(name)
