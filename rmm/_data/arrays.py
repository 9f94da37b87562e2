"""Read an array of any shape: NumPy's, SciPy's, Dask's, xarray's, or a quantity with a unit."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._rows.blocks import empty_block, map_cells
from .._support.kinds import is_a, is_dask, is_sparse
from .labelled import LabelledArray
from .units import declared, factors, magnitude


def as_array(data: Any, name: str = "X") -> LabelledArray:
    """Its numbers, with NaN where they are masked, and its labels. Plain arrays are not copied."""
    if isinstance(data, LabelledArray):
        return data
    if type(data) is np.ndarray or is_sparse(data):
        return LabelledArray(data)
    if is_a(data, "pandas", "Series"):
        is_nullable = data.dtype.kind in "biuf" and not isinstance(data.dtype, np.dtype)
        values = data.to_numpy(np.float64, na_value=np.nan) if is_nullable else np.asarray(data)
        return LabelledArray(values, index=data.index)
    if is_a(data, "xarray", "DataArray"):
        return _from_xarray(data, name)
    if is_a(data, "xarray", "Dataset"):  # on Dask, or it would have been read as a table
        units = declared(column.attrs.get("units") for column in data.data_vars.values())
        array = _from_xarray(data.to_dataarray().T, name)
        return replace(array, units=units, unit_is_a_label=False)
    if is_a(data, "pint", "Quantity") or is_a(data, "unyt", "unyt_array"):
        unit = None if str(data.units) == "dimensionless" else data.units
        return replace(as_array(magnitude(data), name), units=declared([unit]))
    if is_dask(data):
        return _from_dask(data, name)
    if isinstance(data, list | tuple) and any(map(_may_be_labelled, set(map(type, data)))):
        return _stacked([as_array(row, name) for row in data], name)
    values, mask = to_array(data, name), mask_of(data)
    if mask is not None and values.dtype.kind in "biufO":
        values = np.where(mask, np.nan, values)
    is_label = is_a(data, "astropy.table", "Column", "MaskedColumn")
    unit = data.unit if is_label or is_a(data, "astropy.units", "Quantity") else None
    return LabelledArray(values, units=declared([unit]), unit_is_a_label=is_label)


def row_index(data: Any) -> Any:
    """The pandas index of the rows, if they are in memory and have one."""
    if is_a(data, "pandas", "DataFrame", "Series"):
        return data.index
    if is_a(data, "xarray", "DataArray") and data.ndim:
        return data.indexes.get(data.dims[0])
    return None


def mask_of(data: Any) -> np.ndarray | None:
    """Which cells are masked, if any is."""
    masked = np.ma.isMaskedArray(data) or is_a(data, "astropy.utils.masked", "Masked")
    return np.asarray(data.mask) if masked and np.any(data.mask) else None


def to_array(data: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(data)
    except ValueError:
        raise _ragged(name) from None


def _may_be_labelled(kind: type) -> bool:
    """Units and masks come in these classes, and NumPy drops them from a list's items."""
    is_subclass = issubclass(kind, np.ndarray) and kind is not np.ndarray
    return is_subclass or kind.__module__.partition(".")[0] in ("pint", "xarray")


def _from_xarray(array: Any, name: str) -> LabelledArray:
    table = as_array(array.data, name)
    columns = array.indexes.get(array.dims[1]) if array.ndim == 2 else None
    units = table.units or declared([array.attrs.get("units")])
    names = None if columns is None else tuple(columns)
    return LabelledArray(table.values, names, row_index(array), units, not table.units, array.dims)


def _from_dask(data: Any, name: str) -> LabelledArray:
    if not is_a(data, "dask.array", "Array"):
        return as_array(data.compute(), name)  # a lazy scalar or a Delayed, which has no blocks
    meta = empty_block(data)
    if not _may_be_labelled(type(meta)):
        return LabelledArray(data)
    return LabelledArray(map_cells(_float_block, data), units=as_array(meta, name).units)


def _float_block(block: Any) -> np.ndarray:
    return as_array(block).values.astype(np.float64, casting="same_kind", copy=False)


def _stacked(rows: list[LabelledArray], name: str) -> LabelledArray:
    """A table of these rows, in the units of the first that has any."""
    if len({row.shape for row in rows}) > 1:
        raise _ragged(name)
    units = next((row.units for row in rows if row.units), None)
    values = [
        row.converted(factors(row.units, units, f"Row {i} of {name}", "an earlier row"), name)
        if units and row.units
        else row.values
        for i, row in enumerate(rows)
    ]
    is_label = any(row.unit_is_a_label for row in rows if row.units)
    return LabelledArray(np.array(values), units=units, unit_is_a_label=is_label)


def _ragged(name: str) -> ValueError:
    return ValueError(f"{name} has rows of different lengths. Make it rectangular.")
