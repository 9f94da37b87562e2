"""Parquet, through pyarrow."""

import io
from functools import partial

from ..._data.arrow import astropy_header
from ..._data.containers import ArrowFrame, array_columns
from ..._data.typed import Column, ColumnTable, TypedTable
from ..._support.extra import need
from ..options import Dialect, Expected
from ..text import check_size, failing_as


def open_parquet(data: bytes, name: str, dialect: Dialect, expected: Expected) -> TypedTable:
    parquet = need("pyarrow.parquet", f"{name} is a Parquet file, which")
    damaged = partial(failing_as, f"{name} is not a whole Parquet file")
    with damaged():
        file = parquet.ParquetFile(io.BytesIO(data))
        about = file.metadata
        unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    # A column of one repeated value takes almost no bytes until it is read.
    check_size(max(unpacked, 8 * about.num_rows * about.num_columns), name, copies=2)
    # astropy spreads a masked column or a time over several, named NAME.mask or NAME.jd1.
    spread = astropy_header(file.schema_arrow).get("meta", {}).get("__serialized_columns__", {})
    with damaged():
        frame = ArrowFrame(file.read())
        if not spread:
            return frame.typed(name)
    titles = file.schema_arrow.names
    owners = {t: owner for t in titles for owner in spread if t.startswith(f"{owner}.")}
    tables = need("astropy.table", name)
    with failing_as(f"{name} lacks a part of a column that astropy wrote"):
        joined = tables.Table.read(io.BytesIO(data), format="parquet", include_names=[*spread])
    columns: list[Column] = []
    for title in dict.fromkeys(owners.get(title, title) for title in titles):
        columns += (
            array_columns({title: joined[title]}) if title in spread else frame.columns(title)
        )
    return ColumnTable(name, columns, about.num_rows)
