"""Read whatever holds a table: NumPy, SciPy, pandas, Arrow, Dask, xarray or astropy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._support.kinds import is_a, is_dask, is_dask_frame, is_sparse
from .fits_nulls import masked_table
from .table import Table
from .units import declared, factors, plain_numbers


def as_table(data: Any, name: str = "X") -> Table:
    """The record of an array of any shape. Nothing is computed, and plain arrays are not copied."""
    if isinstance(data, Table):
        return data
    if (type(data) is np.ndarray and not data.dtype.names) or is_sparse(data):
        return Table(data)
    if is_a(data, "pandas", "DataFrame", "Series"):
        return Table(_frame_values(data), _columns(data), data.index)
    if is_a(data, "xarray", "DataArray"):
        return _from_xarray(data, name)
    if is_a(data, "xarray", "Dataset"):
        table = _side_by_side(data.data_vars.items(), name)
        return replace(table, index=row_index(next(iter(data.data_vars.values()))))
    if is_a(data, "pint", "Quantity") or is_a(data, "unyt", "unyt_array"):
        unit = None if str(data.units) == "dimensionless" else data.units
        return replace(as_table(plain_numbers(data), name), units=declared([unit]))
    if is_dask(data):
        return _from_dask(data, name)
    if fields := field_names(data := from_fits(data)):
        return _side_by_side(((field, data[field]) for field in fields), name)
    if isinstance(data, list | tuple) and any(map(_may_be_labelled, set(map(type, data)))):
        return _stacked([as_table(row, name) for row in data], name)
    is_label = is_a(data, "astropy.table", "Column", "MaskedColumn")
    unit = data.unit if is_label or is_a(data, "astropy.units", "Quantity") else None
    return Table(_masked_as_nan(data, name), _columns(data), None, declared([unit]), is_label)


def from_fits(data: Any) -> Any:
    """A FITS table's extension or its data, as an astropy table; anything else as it is."""
    if is_a(data, "astropy.io.fits", "BinTableHDU", "TableHDU"):
        data = data.data
    return masked_table(data) if is_a(data, "astropy.io.fits", "FITS_rec") else data


def split_columns(X: Any) -> tuple[list[str] | None, list[Any]]:
    """A table's names, if they are all text, and its columns, each still of its own type."""
    X = from_fits(X)
    fields = list(X.data_vars) if is_a(X, "xarray", "Dataset") else field_names(X) or _columns(X)
    if fields and len(set(fields)) < len(fields):
        twin = next(name for name in fields if list(fields).count(name) > 1)
        raise ValueError(f"X has two columns named {twin!r}. Rename one.")
    named: dict[Any, Any] = {}
    for field in fields or ():
        if len(getattr(column := X[field], "shape", ())) == 2:
            named |= {f"{field}[{j}]": column[:, j] for j in range(column.shape[1])}
        else:
            named[field] = column
    if not fields:
        is_mixed = isinstance(X, list | tuple) and as_table(X).values.dtype.kind in "US"
        table = as_table(np.array(X, dtype=object) if is_mixed else X)
        if len(table.shape) != 2:
            raise ValueError(f"X must be 2-D, one row per sample, but has shape {table.shape}.")
        p, values = table.shape[1], table.values
        units = (table.units or (None,)) * (p // len(table.units or [None]))
        for j, key in enumerate(table.columns or range(p)):
            column = np.empty(0) if is_sparse(values) else values[:, j]
            named[key] = column if units[j] is None else Table(column, units=(units[j],))
    is_named = all(isinstance(name, str) for name in named)
    return list(named) if is_named else None, list(named.values())


def unit_of(column: Any) -> Any:
    """The unit that one of ``split_columns`` declares, or None."""
    if not (isinstance(column, np.ndarray | Table) or is_a(column, "xarray", "DataArray")):
        return None
    return (as_table(column).units or [None])[0]


def frames_as_tables(frames: dict[str, Any], read_X: Any = None) -> dict[str, Table]:
    """The records of Dask frames, by name, read in one graph. The one named y holds labels."""
    from .._rows.dask_frames import as_arrays

    special = {"X": read_X, "y": _partition_labels}
    readers = [special.get(name) or _partition_values for name in frames]
    arrays = as_arrays(list(frames.values()), readers)
    return {
        name: Table(array, tuple(frame.columns) if frame.ndim == 2 else None)
        for (name, frame), array in zip(frames.items(), arrays, strict=True)
    }


def field_names(data: Any) -> Any:
    """The columns of an astropy table or a structured array; None for anything else."""
    if is_a(data, "astropy.table", "Table", "Row"):
        return data.colnames
    return data.dtype.names if isinstance(data, np.ndarray) else None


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


def plain_block(block: Any) -> Any:
    """A Dask array's block, with NaN for masked cells. Its type need not be the one declared."""
    return as_table(block).values


def _masked_as_nan(data: Any, name: str) -> np.ndarray:
    values, mask = to_array(data, name), mask_of(data)
    if mask is None or values.dtype.kind not in "biufO":
        return values
    return np.where(mask, np.nan, values)


def _may_be_labelled(kind: type) -> bool:
    """Units and masks come in these classes, and NumPy drops them from a list's items."""
    is_subclass = issubclass(kind, np.ndarray) and kind is not np.ndarray
    return is_subclass or kind.__module__.partition(".")[0] in ("pint", "xarray")


def _columns(data: Any) -> tuple[Any, ...] | None:
    if len(getattr(data, "shape", ())) != 2:
        return None
    is_arrow = is_a(data, "pyarrow", "Table", "RecordBatch")
    columns = data.column_names if is_arrow else getattr(data, "columns", None)
    return None if columns is None else tuple(columns)


def _dtypes(frame: Any) -> set[Any]:
    return set(frame.dtypes) if frame.ndim == 2 else {frame.dtype}


def _needs_floats(dtypes: set[Any]) -> bool:
    """Whether these are numbers that NumPy might hold only as objects: nullable, or with bools."""
    plain = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
    return not plain and all(dtype.kind in "biuf" for dtype in dtypes)


def _frame_values(frame: Any) -> Any:
    dtypes = _dtypes(frame)
    zero_filled = (
        is_a(dtype, "pandas", "SparseDtype") and dtype.fill_value == 0 for dtype in dtypes
    )
    if frame.ndim == 2 and dtypes and all(zero_filled):
        return frame.sparse.to_coo().tocsr()
    if _needs_floats(dtypes) and not all(isinstance(d, np.dtype) and d.kind != "b" for d in dtypes):
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.asarray(frame)


def _partition_values(partition: Any) -> np.ndarray:
    values = _frame_values(partition)
    return values.toarray() if is_sparse(values) else values


def _partition_labels(partition: Any) -> np.ndarray:
    """A missing label would change its block's dtype, and be lost when the blocks are joined."""
    if np.any(missing := np.asarray(partition.isna())):
        raise ValueError(
            f"y is missing in row {np.argwhere(missing)[0, 0]} of one of its partitions. Label "
            "that row, or drop it with dropna."
        )
    return np.asarray(partition)


def _from_xarray(array: Any, name: str) -> Table:
    table = as_table(array.data, name)
    columns = array.indexes.get(array.dims[1]) if array.ndim == 2 else None
    units = table.units or declared([array.attrs.get("units")])
    names = None if columns is None else tuple(columns)
    return Table(table.values, names, row_index(array), units, unit_is_a_label=not table.units)


def _from_dask(data: Any, name: str) -> Table:
    if is_dask_frame(data):
        return frames_as_tables({name: data})[name]
    if not is_a(data, "dask.array", "Array"):
        return as_table(data.compute(), name)  # a lazy scalar or a Delayed, which has no blocks
    from dask.array.utils import meta_from_array

    meta = meta_from_array(data)
    if not _may_be_labelled(type(meta)):
        return Table(data)
    floats = data.map_blocks(_float_block, meta=np.empty((0,) * data.ndim))
    return Table(floats, units=as_table(meta, name).units)


def _float_block(block: Any) -> np.ndarray:
    return plain_block(block).astype(np.float64, casting="same_kind", copy=False)


def _side_by_side(named: Iterable[tuple[Any, Any]], name: str) -> Table:
    """A table of these columns. One that holds a vector in each row gives several."""
    blocks, columns, units = [], [], []
    for label, column in named:
        own = as_table(column, name)
        if own.values.dtype.kind not in "biufO" or len(own.shape) > 2:
            raise TypeError(
                f"{name} must hold real numbers, but its column {label!r} holds "
                f"{own.values.dtype} of shape {own.shape}. Select the columns of numbers."
            )
        vector = len(own.shape) == 2
        labels = [f"{label}[{j}]" for j in range(own.shape[1])] if vector else [label]
        blocks.append(own.values.reshape(-1, len(labels)))
        columns += labels
        units += [own.units[0] if own.units else None] * len(labels)
    if not blocks:
        raise ValueError(f"{name} has no columns. Pass at least one.")
    return Table(np.concatenate(blocks, axis=1), tuple(columns), None, declared(units))


def _stacked(rows: list[Table], name: str) -> Table:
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
    return Table(np.array(values), units=units, unit_is_a_label=is_label)


def _ragged(name: str) -> ValueError:
    return ValueError(f"{name} has rows of different lengths. Make it rectangular.")
