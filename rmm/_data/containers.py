"""The libraries' tables. Each kind is one ``Container``, and a new kind is added to ``_KINDS``."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from .._support.kinds import is_a, is_sparse
from .._support.types import Matrix
from .alignment import names_of
from .arrays import as_array, mask_of, row_index
from .arrow import declared_units, flattened, list_length, series_cells
from .fits_nulls import masked_table, up_to_nul
from .typed import Column, ColumnTable, MatrixTable, Selection, TypedTable


class Container(ABC):
    """One library's table of named columns."""

    def __init__(self, data: Any) -> None:
        self.data = data

    @staticmethod
    @abstractmethod
    def holds(data: Any) -> bool:
        """Whether this is that library's table. It must not import the library to find out."""

    @abstractmethod
    def typed(self, file: str | None = None) -> TypedTable:
        """The typed table, whose messages name ``file`` if the data were read from one."""

    def take(self, rows: np.ndarray) -> Any:
        """A table of the same kind, with these rows."""
        return self.data[rows]

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        """A copy with other cells in these columns; None if this kind cannot be written to."""
        return None


class PandasFrame(Container):
    @staticmethod
    def holds(data: Any) -> bool:
        return is_a(data, "pandas", "DataFrame")

    def typed(self, file: str | None = None) -> TypedTable:
        frame, dtypes = self.data, self.data.dtypes.tolist()
        is_zero_filled = (is_a(d, "pandas", "SparseDtype") and d.fill_value == 0 for d in dtypes)
        table: TypedTable
        if dtypes and all(is_zero_filled):
            table = MatrixTable(file, names_of(frame.columns), frame.sparse.to_coo().tocsr())
        else:
            table = _PandasTable(file, frame, dtypes)
        table.index, table.column_labels = frame.index, frame.columns.tolist()
        table.categorical = [
            at for at, dtype in enumerate(dtypes) if is_a(dtype, "pandas", "CategoricalDtype")
        ]
        return table

    def take(self, rows: np.ndarray) -> Any:
        return self.data.iloc[rows]

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        frame = self.data.copy()
        for at, values in columns.items():
            frame.isetitem(at, values)
        return frame


class _PandasTable(ColumnTable):
    def __init__(self, file: str | None, frame: Any, dtypes: list[Any]) -> None:
        names: Sequence[Any] = names_of(frame.columns) or [None] * len(dtypes)
        columns = [Column(name, partial(self._read, at)) for at, name in enumerate(names)]
        super().__init__(file, columns, len(frame))
        self._frame, self._dtypes = frame, dtypes

    def numbers(self, columns: Sequence[int]) -> Matrix:
        """Plain numbers are taken all at once, and those of one type are not copied."""
        dtypes = {self._dtypes[column] for column in columns}
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return super().numbers(columns)
        frame = self._frame if columns == range(self.width) else self._frame.iloc[:, list(columns)]
        return frame.to_numpy(None if len(dtypes) == 1 else np.float64)

    def _read(self, column: int) -> np.ma.MaskedArray:
        series = self._frame.iloc[:, column]
        if series.dtype.kind in "biuf":  # beside a null, long integers would become floats
            dtype = getattr(series.dtype, "numpy_dtype", None)
            values = series.to_numpy(dtype, na_value=False if series.dtype.kind == "b" else 0)
        else:
            values = series.to_numpy(object)
        return np.ma.MaskedArray(values, series.isna().to_numpy())


class ArrowFrame(Container):
    """The tables of Arrow and of polars, which narwhals reads alike."""

    def __init__(self, data: Any) -> None:
        import narwhals

        is_batch = is_a(data, "pyarrow", "RecordBatch")
        self.data = data
        self.frame = (
            narwhals.from_arrow(data, backend="pyarrow")
            if is_batch
            else narwhals.from_native(data, eager_only=True)
        )

    @staticmethod
    def holds(data: Any) -> bool:
        return is_a(data, "pyarrow", "Table", "RecordBatch") or is_a(data, "polars", "DataFrame")

    def typed(self, file: str | None = None) -> TypedTable:
        import narwhals

        types = self.frame.schema
        parts = [(dtype, column) for name, dtype in types.items() for column in self.columns(name)]
        table = ColumnTable(file, [column for _, column in parts], len(self.frame))
        index = (getattr(self.data.schema, "pandas_metadata", None) or {}).get("index_columns", [])
        table.index_columns = index  # their names; a plain range is a dict here, and no column
        table.categorical = [
            at
            for at, (dtype, _) in enumerate(parts)
            if dtype in (narwhals.Categorical, narwhals.Enum)
        ]
        return table

    def columns(self, name: str) -> list[Column]:
        """Lists of k values become the columns NAME_1 to NAME_k. Any other column is itself."""
        series, unit = self.frame[name], self._units.get(name)
        if not (length := list_length(series)):
            return [Column(name, partial(series_cells, series), unit)]
        matrix = cache(partial(flattened, series, length))
        return [
            Column(f"{name}_{at + 1}", partial(lambda at: matrix()[:, at], at), unit)
            for at in range(length)
        ]

    @cached_property
    def _units(self) -> dict[str, str]:
        return {} if is_a(self.data, "polars", "DataFrame") else declared_units(self.data.schema)

    def take(self, rows: np.ndarray) -> Any:
        return self.frame[rows].to_native()

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        import narwhals

        if any(map(list_length, self.frame.iter_columns())):
            return None
        names, backend = self.frame.columns, self.frame.implementation
        series = (narwhals.new_series(names[at], columns[at], backend=backend) for at in columns)
        return self.frame.with_columns(*series).to_native()


class AstropyTable(Container):
    """An astropy table or one of its rows, or a FITS table's extension or data."""

    def __init__(self, data: Any) -> None:
        if is_a(data, "astropy.io.fits", "BinTableHDU", "TableHDU"):
            data = data.data
        if is_a(data, "astropy.table", "Row"):
            data = data.table[[data.index]]
        self.data = masked_table(data) if is_a(data, "astropy.io.fits", "FITS_rec") else data

    @staticmethod
    def holds(data: Any) -> bool:
        is_fits = is_a(data, "astropy.io.fits", "BinTableHDU", "TableHDU", "FITS_rec")
        return is_fits or is_a(data, "astropy.table", "Table", "Row")

    def typed(self, file: str | None = None, written_as_text: bool = False) -> TypedTable:
        plain = array_columns(self.data.columns)
        columns = [column._replace(written_as_text=written_as_text) for column in plain]
        return ColumnTable(file, columns, len(self.data))

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        table = self.data.copy()
        for name, values in _new_arrays(self.data.columns, columns).items():
            table[name] = table.ColumnClass(values, unit=getattr(table[name], "unit", None))
        return table


class XarrayDataset(Container):
    @staticmethod
    def holds(data: Any) -> bool:
        return is_a(data, "xarray", "Dataset") and not data.chunks

    def typed(self, file: str | None = None) -> TypedTable:
        first = next(iter(self.data.data_vars.values()))
        table = ColumnTable(file, list(array_columns(self.data.data_vars)), len(first))
        table.index = row_index(first)
        return table

    def take(self, rows: np.ndarray) -> Any:
        return self.data.isel({next(iter(self.data.dims)): rows})

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        arrays = _new_arrays(self.data.data_vars, columns)
        return self.data.assign({k: self.data[k].copy(data=new) for k, new in arrays.items()})


class StructuredArray(Container):
    @staticmethod
    def holds(data: Any) -> bool:
        return isinstance(data, np.ndarray) and bool(data.dtype.names)

    def typed(self, file: str | None = None) -> TypedTable:
        return ColumnTable(file, list(array_columns(self._fields)), len(self.data))

    def with_columns(self, columns: Mapping[int, np.ndarray]) -> Any:
        fields = self._fields | _new_arrays(self._fields, columns)
        dtype = [(name, cells.dtype, cells.shape[1:]) for name, cells in fields.items()]
        records = (np.ma if np.ma.isMaskedArray(self.data) else np).zeros(len(self.data), dtype)
        for name, cells in fields.items():
            records[name] = cells
        return records

    @property
    def _fields(self) -> dict[str, Any]:
        return {name: self.data[name] for name in self.data.dtype.names}


_KINDS = PandasFrame, ArrowFrame, AstropyTable, XarrayDataset, StructuredArray


def container_of(data: Any) -> Container | None:
    """None for anything that is not a table of named columns, such as a plain array."""
    if type(data) is np.ndarray and not data.dtype.names:
        return None
    return next((kind(data) for kind in _KINDS if kind.holds(data)), None)


def typed_table(X: Any) -> TypedTable:
    """Any table or 2-D array in memory, as a typed table."""
    if isinstance(X, TypedTable):
        return X
    if container := container_of(X):
        return container.typed()
    array = as_array(X)
    if isinstance(X, list | tuple) and array.values.dtype.kind in "US":
        array = as_array(np.array(X, dtype=object))  # NumPy has made text of the numbers too
    if len(array.shape) != 2:
        raise ValueError(f"X must be 2-D, one row per sample, but has shape {array.shape}.")
    values, names = array.values, names_of(array.columns or ())
    table: TypedTable
    if values.dtype.kind in "biuf":
        table = MatrixTable(None, names, values.tocsr() if is_sparse(values) else values)
    else:
        columns = [
            Column(names[at] if names else None, partial(_cells, values, (at,)))
            for at in range(values.shape[1])
        ]
        table = ColumnTable(None, columns, len(values))
    units = (array.units or ()) * (table.width // len(array.units or [None]))
    table.index, table.units = array.index, {at: unit for at, unit in enumerate(units) if unit}
    table.column_labels = array.columns
    return table


def table_rows(table: Any, rows: np.ndarray) -> Any:
    """Some rows of the caller's table, array or set, in a container of the same kind."""
    from sklearn.utils import _safe_indexing  # public, despite its name

    if isinstance(table, TypedTable):
        return Selection(table, range(table.width), rows)
    if container := container_of(table):
        return container.take(rows)
    return _safe_indexing(table.tocsr() if is_sparse(table) else table, rows)


def array_columns(arrays: Mapping[str, Any]) -> Iterator[Column]:
    """An array with k values a row becomes the columns NAME_1 to NAME_k."""
    for name, array in arrays.items():
        unit = (as_array(array[:0]).units or [None])[0]
        for count, spot in enumerate(np.ndindex(array.shape[1:]), 1):
            title, vector = (f"{name}_{count}", (name, array.shape[1:])) if spot else (name, None)
            yield Column(title, partial(_cells, array, spot), unit, vector=vector)


def _new_arrays(arrays: Mapping[str, Any], columns: Mapping[int, np.ndarray]) -> dict[str, Any]:
    """The arrays that ``columns`` change, which are numbered as ``array_columns`` gives them."""
    changed, start = {}, 0
    for name, array in arrays.items():
        spots = dict(enumerate(np.ndindex(array.shape[1:]), start))
        if spots.keys() & columns.keys():
            parts = [
                columns[at]
                if at in columns
                else np.ma.filled(_cells(array, spot).astype(float), np.nan)
                for at, spot in spots.items()
            ]
            changed[name] = np.column_stack(parts).reshape(array.shape)
        start += len(spots)
    return changed


def _cells(array: Any, spot: tuple[int, ...]) -> np.ma.MaskedArray:
    column = array[(slice(None), *spot)]
    values, mask = np.asarray(getattr(column, "unmasked", column)), mask_of(column)
    mask = np.zeros(len(values), dtype=bool) if mask is None else mask
    if values.dtype.kind in "SU":
        values = up_to_nul(values)
    if values.dtype.kind in "OmM":
        import pandas as pd

        mask = mask | pd.isna(values)
    return np.ma.MaskedArray(values, mask)
