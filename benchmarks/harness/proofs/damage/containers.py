"""Put a sheet into each library's table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr
from astropy.io import fits
from astropy.table import MaskedColumn, QTable, Table

from harness.proofs.damage.sheets import Column, Sheet


def as_pandas(sheet: Sheet) -> pd.DataFrame:
    frame = pd.DataFrame({at: _series(column) for at, column in enumerate(sheet.columns)})
    frame.columns = pd.Index([column.label for column in sheet.columns])
    return frame if sheet.index is None else frame.set_axis(sheet.index)


def _series(column: Column) -> pd.Series:
    cells = column.objects()
    if column.role == "category" and column.dtype is None and None in cells:
        return pd.Series(cells, dtype=object)  # as floats, long integers would be rounded
    if column.is_numeric and (column.dtype or None in cells):
        return pd.Series(cells, dtype=np.dtype(column.dtype).newbyteorder("="))
    return pd.Series(cells)


def as_nullable(sheet: Sheet) -> pd.DataFrame:
    frame = as_pandas(sheet)
    for at, column in enumerate(sheet.columns):
        # convert_dtypes would round long integers that stand beside a null.
        is_whole = {type(cell) for cell in column.cells} == {int, type(None)}
        frame.isetitem(
            at, pd.array(column.cells) if is_whole else frame.iloc[:, at].convert_dtypes()
        )
    return frame


def as_arrow_backed(sheet: Sheet) -> pd.DataFrame:
    frame = as_arrow(sheet).to_pandas(types_mapper=pd.ArrowDtype)
    return frame if sheet.index is None else frame.set_axis(sheet.index)


def as_categoricals(sheet: Sheet) -> pd.DataFrame:
    """The codes of the categories are in another order than in training."""
    frame = as_pandas(sheet)
    for at, column in enumerate(sheet.columns):
        if column.role == "category":
            cells = pd.Categorical(frame.iloc[:, at])
            frame.isetitem(at, cells.reorder_categories(cells.categories[::-1]))
    return frame


def as_dask(sheet: Sheet) -> Any:
    frame = as_pandas(sheet)
    frame.index = frame.index.get_level_values(-1)  # Dask has no MultiIndex
    return dd.from_pandas(frame, npartitions=2, sort=False)


def as_arrow(sheet: Sheet) -> pa.Table:
    arrays = {}
    for column in sheet.columns:
        kind = column.dtype and pa.from_numpy_dtype(np.dtype(column.dtype).newbyteorder("="))
        arrays[str(column.label)] = pa.array(column.objects(), kind)
    return pa.table(arrays)


def as_arrow_from_pandas(sheet: Sheet) -> pa.Table:
    """An index that is no range becomes a column."""
    frame = as_categoricals(sheet)
    return pa.Table.from_pandas(frame.set_axis([str(c.label) for c in sheet.columns], axis=1))


def as_polars(sheet: Sheet) -> Any:
    return pl.from_arrow(as_arrow(sheet))


def as_astropy(sheet: Sheet) -> Table:
    return Table({str(c.label): MaskedColumn(c.masked(), unit=c.unit) for c in sheet.columns})


def as_vectors(sheet: Sheet) -> Table:
    """The columns NAME_1 to NAME_k become one column of vectors, if they are alike."""
    table = as_astropy(sheet)
    for name in ("band", "band_err"):
        parts = [f"{name}_{at + 1}" for at in range(len(sheet.study.numbers))]
        columns = [c for part in parts if (c := table.columns.get(part)) is not None]
        kinds = {(column.unit, column.dtype) for column in columns}
        # An array of bars follows the order of the columns, which a vector would change.
        is_moved = sheet.eps is not None and [n for n in table.colnames if n in parts] != parts
        is_alike = len(columns) == len(parts) and len(kinds) == 1
        if is_alike and not is_moved and columns[0].dtype.kind != "U":
            vectors = np.ma.column_stack([column.data for column in columns])
            place = table.colnames.index(parts[0])
            table.add_column(MaskedColumn(vectors, name, unit=columns[0].unit), place)
            table.remove_columns(parts)
    return table


def as_quantities(sheet: Sheet) -> QTable:
    table = as_astropy(sheet)
    quantities = QTable()
    for name, column in table.columns.items():
        if column.unit and column.dtype.kind == "U":  # text cannot be a quantity
            return table
        quantities[name] = column
    return quantities


def as_xarray(sheet: Sheet) -> xr.Dataset:
    variables = {
        str(column.label): ("row", _series(column).to_numpy(), {"units": column.unit or ""})
        for column in sheet.columns
    }
    return xr.Dataset(variables)


def as_records(sheet: Sheet) -> np.ma.MaskedArray:
    return np.ma.MaskedArray(as_astropy(sheet).as_array())


def as_fits_data(sheet: Sheet) -> Any:
    return fits.table_to_hdu(for_fits(sheet)).data


def for_fits(sheet: Sheet) -> Table:
    table = with_text_for_logicals(as_vectors(sheet))
    for name, column in table.columns.items():
        if column.dtype.kind == "U":
            texts = [cell.replace("±", "+/-") for cell in column.filled("")]
            table[name] = Table.Column(texts, unit=column.unit)
    return table


def with_text_for_logicals(table: Table) -> Table:
    """astropy writes no null among logicals."""
    for name, column in table.columns.items():
        if column.dtype == bool and column.mask.any():
            table[name] = column.astype(str)
    return table


def is_ascii(sheet: Sheet) -> bool:
    """Whether FITS can hold it."""
    texts = (str(cell) for column in sheet.columns for cell in (column.label, *column.cells))
    return all(text.replace("±", "").isascii() for text in texts)


def as_matrix(sheet: Sheet) -> Any:
    """With no names, the features must stand in the model's order."""
    cells = as_pandas(sheet)
    return cells.to_numpy(
        float if all(c.role != "category" and c.is_numeric for c in sheet.columns) else object
    )


CONTAINERS: dict[str, Callable[[Sheet], Any]] = {
    "pandas": as_pandas,
    "pandas, nullable": as_nullable,
    "pandas, Arrow types": as_arrow_backed,
    "pandas, categoricals": as_categoricals,
    "Dask": as_dask,
    "Arrow": as_arrow,
    "Arrow from pandas": as_arrow_from_pandas,
    "polars": as_polars,
    "structured array": as_records,
    "astropy": as_vectors,
    "astropy quantities": as_quantities,
    "xarray": as_xarray,
    "FITS data": as_fits_data,
    "NumPy": as_matrix,
}
CONTAINERS_WITH_UNITS = ("astropy", "astropy quantities", "xarray", "FITS data")
