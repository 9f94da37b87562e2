"""Run a job that treats each row by itself: at once in memory, or lazily on each block on Dask."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._support.kinds import is_dask
from .._support.messages import Message
from .._support.types import Matrix
from .dask_order import computed, unmasked
from .finite import check_finite

Result = TypeVar("Result")  # an array with one entry or line a row, or a named tuple of such arrays

_TABLE = np.empty((0, 0))  # what Dask is told that a block is like


def map_rows(
    job: Callable[..., Result],
    X: Matrix,
    *tables: Any,
    like: Result,
    finite: bool = False,
    in_one_task: bool = False,
) -> Result:
    """``job(rows of X, the same rows of each table)``, whose arrays are lazy if X is on Dask.

    ``like`` is the job's result for no rows. The other options matter only on Dask. With
    ``finite``, NaN and inf are refused by their row in the whole of X. ``in_one_task`` joins all
    blocks, which saves the pass that lines up blocks of unknown length, but suits only narrow data.
    """
    if not is_dask(X):
        return job(X, *computed(*tables))
    import dask.array as da

    X = X.rechunk({1: -1})
    are_vectors = [table.ndim == 1 for table in tables]

    def on_block(block: Any, *parts: Any, block_info: Any = None) -> tuple[np.ndarray, ...]:
        if block.shape[0] == 0:
            return _fields(like)
        first_row = block_info[0]["array-location"][0][0] if block_info else 0
        block, is_placed = unmasked(block), not np.isnan(first_row)
        shaped = (v.reshape(-1) if flat else v for v, flat in zip(parts, are_vectors, strict=True))
        if finite:
            name = "X" if is_placed else f"Block {block_info[0]['chunk-location'][0]} of X"
            check_finite(block, name, first_row if is_placed else 0)
        try:
            return _fields(job(block, *map(unmasked, shaped)))
        except ValueError as error:
            start = f"row {first_row}" if is_placed else "the start of a block"
            raise ValueError(Message(f"Counting rows from {start}: ", error)) from None

    if in_one_task:
        # Each array has axes of its own. As a ``delayed`` they would be optimised apart, and no
        # longer share their source.
        arguments: list[Any] = [X, "ij"]
        for i, table in enumerate(tables):
            arguments += [table, (f"k{i}", f"l{i}")[: table.ndim] if is_dask(table) else None]
        axes = {"a": (X.shape[0],), "b": 1}
        results = da.blockwise(
            on_block, "ab", *arguments, new_axes=axes, concatenate=True, meta=_TABLE
        )
    else:
        X = with_known_rows(X) if tables else X
        blocks = [cut_like(table, X) for table in tables]
        results = da.map_blocks(on_block, X, *blocks, chunks=(X.chunks[0], (1,)), meta=_TABLE)
    fields = [_field(results, place, empty) for place, empty in enumerate(_fields(like))]
    return type(like)(*fields) if isinstance(like, tuple) else fields[0]


def map_blocks(function: Callable[[Any], Any], X: Matrix, width: int) -> Matrix:
    """``function(X)``, which gives ``width`` floats a row. On Dask it sees each block as it is."""
    if not is_dask(X):
        return function(X)
    X = X.rechunk({1: -1})
    return X.map_blocks(function, chunks=(X.chunks[0], (width,)), meta=_TABLE)


def map_cells(function: Callable[[Any], Any], array: Any, dtype: Any = np.float64) -> Any:
    """``function(array)``, which keeps the shape, whatever that is. Lazy on Dask."""
    if not is_dask(array):
        return function(array)
    return array.map_blocks(function, meta=np.empty((0,) * array.ndim, dtype))


def empty_block(array: Any) -> Any:
    """An empty array of the class, and with the unit, that a Dask array declares for its blocks."""
    from dask.array.utils import meta_from_array

    return meta_from_array(array)


def with_known_rows(array: Any) -> Any:
    """The array with its number of rows known, which on Dask costs a pass if it was not."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def cut_like(table: Any, X: Matrix) -> Any:
    """A table or a vector as a 2-D Dask array with the blocks of X. A single row stays single."""
    import dask.array as da

    table = with_known_rows(table) if is_dask(table) else da.from_array(table, chunks=-1)
    table = table[:, None] if table.ndim == 1 else table
    return table.rechunk(((1,) if len(table) == 1 else X.chunks[0], table.shape[1]))


def _fields(result: Any) -> tuple[np.ndarray, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def _field(results: Any, place: int, empty: np.ndarray) -> Any:
    """One lazy array, from an array whose blocks are tuples."""
    chunks = results.chunks[0], empty.shape[1:] or (1,)
    meta = np.empty((0, 0), empty.dtype)
    table = results.map_blocks(partial(_as_table, place), chunks=chunks, meta=meta)
    return table if empty.ndim == 2 else table[:, 0]


def _as_table(place: int, fields: tuple[np.ndarray, ...]) -> np.ndarray:
    return fields[place] if fields[place].ndim == 2 else fields[place][:, None]
