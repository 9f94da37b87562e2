"""Whatever the caller passed, as numbers with their labels. Nothing on Dask is computed."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._rows.partitions import empty_partition
from .._support.kinds import is_dask_frame, is_sparse
from .._support.messages import Message, Option
from .arrays import as_array
from .containers import container_of
from .labelled import LabelledArray
from .typed import ColumnTable, TypedTable
from .units import declared

AS_CATEGORIES = Message(
    "If a column holds categories, list it in ", Option("categorical_features"), "."
)


class TextError(TypeError):
    """A table has a cell that is no plain number."""


def as_labelled(data: Any, name: str = "X", keep: Collection[str] | None = None) -> LabelledArray:
    """An array of any shape, or the columns of a table. Plain arrays are not copied.

    A saved row index is left out, unless it is among the names to ``keep``.
    """
    if type(data) is np.ndarray and not data.dtype.names:
        return LabelledArray(data)
    if is_dask_frame(data):
        return frames_as_labelled({name: data})[name]
    container = container_of(data)
    table = container.typed() if container else data
    if not isinstance(table, TypedTable):
        return as_array(data, name)
    columns: Sequence[int] = range(table.width)
    if index := {at for at in table.saved_index if table.key(at) not in (keep or ())}:
        columns = [at for at in columns if at not in index]
    values = table.numbers(columns)
    if isinstance(table, ColumnTable):
        _refuse_text(table, columns, values, name)
    labels = table.column_labels or table.names
    chosen = tuple(labels[at] for at in columns) if labels else None
    units = declared(map(table.units.get, columns)) if table.units else None
    return LabelledArray(values, chosen, table.index, units)


def frames_as_labelled(frames: dict[str, Any], read_X: Any = None) -> dict[str, LabelledArray]:
    """Dask frames, by name, read in one graph. The one named y holds labels."""
    from .._rows.dask_frames import as_arrays

    special = {"X": read_X, "y": _partition_labels}
    readers = [special.get(name) or _partition_values for name in frames]
    arrays = as_arrays(list(frames.values()), readers)
    return {
        name: LabelledArray(array, _columns_of(frame, special.get(name)))
        for (name, frame), array in zip(frames.items(), arrays, strict=True)
    }


def _columns_of(frame: Any, reader: Any) -> tuple[Any, ...] | None:
    return None if reader else as_labelled(empty_partition(frame)).columns


def _refuse_text(table: TypedTable, columns: Sequence[int], values: np.ndarray, name: str) -> None:
    if values.dtype.kind != "f":
        return
    endless = np.isinf(values)
    for at in np.flatnonzero(endless.any(axis=0)).tolist():
        row, column = int(endless[:, at].argmax()), columns[at]
        if table.fault(row, column, np.inf).kind == "text":
            raise TextError(
                f"{name} must hold real numbers, but its {table.title(column)} holds "
                f"{table.text(row, column)!r} in row {row}. Mend that cell, or select the columns "
                "of numbers."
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
