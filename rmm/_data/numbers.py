"""Whatever the caller passed, as numbers with their labels. Nothing on Dask is computed."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._support.kinds import is_a, is_dask_frame, is_sparse
from .._support.messages import Message, Option
from .arrays import as_array
from .containers import container_of
from .labelled import LabelledArray
from .typed import ColumnTable, TypedTable
from .units import declared

AS_CATEGORIES = Message(
    "If a column holds categories, list it in ", Option("categorical_features"), "."
)


def as_labelled(data: Any, name: str = "X") -> LabelledArray:
    """An array of any shape, or all the columns of a table. Plain arrays are not copied."""
    if type(data) is np.ndarray and not data.dtype.names:
        return LabelledArray(data)
    if is_dask_frame(data):
        return frames_as_labelled({name: data})[name]
    container = container_of(data)
    table = container.typed() if container else data
    if not isinstance(table, TypedTable):
        return as_array(data, name)
    values = table.numbers(range(table.width))
    if isinstance(table, ColumnTable):
        _refuse_text(table, values, name)
    labels = data.columns if is_a(data, "pandas", "DataFrame") else table.names
    units = declared(map(table.units.get, range(table.width))) if table.units else None
    return LabelledArray(values, None if labels is None else tuple(labels), table.index, units)


def frames_as_labelled(frames: dict[str, Any], read_X: Any = None) -> dict[str, LabelledArray]:
    """Dask frames, by name, read in one graph. The one named y holds labels."""
    from .._rows.dask_frames import as_arrays

    special = {"X": read_X, "y": _partition_labels}
    readers = [special.get(name) or _partition_values for name in frames]
    arrays = as_arrays(list(frames.values()), readers)
    return {
        name: LabelledArray(array, tuple(frame.columns) if frame.ndim == 2 else None)
        for (name, frame), array in zip(frames.items(), arrays, strict=True)
    }


def _refuse_text(table: TypedTable, values: np.ndarray, name: str) -> None:
    endless = np.isinf(values)
    for column in np.flatnonzero(endless.any(axis=0)).tolist():
        if table.cells(column).dtype.kind == "f":
            continue
        row = int(endless[:, column].argmax())
        raise TypeError(
            f"{name} must hold real numbers, but its {table.title(column)} holds "
            f"{table.text(row, column)!r} in row {row}. Mend that cell, or select the columns of "
            f"numbers. {AS_CATEGORIES if name == 'X' else ''}".rstrip()
        )


def _partition_values(partition: Any) -> np.ndarray:
    values = as_labelled(partition).values
    return values.toarray() if is_sparse(values) else values


def _partition_labels(partition: Any) -> np.ndarray:
    """A missing label would change its block's dtype, and be lost when the blocks are joined."""
    if np.any(missing := np.asarray(partition.isna())):
        raise ValueError(
            f"y is missing in row {np.argwhere(missing)[0, 0]} of one of its partitions. Label "
            "that row, or drop it with dropna."
        )
    return np.asarray(partition)
