"""Keep eps and y in step with the rows of X, in memory or on Dask."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.containers import as_table
from .._data.validation import computed, is_dask
from .._model.sets import Uncertainty, check_eps
from .._support.types import Floats


def shape_of(values: Any) -> tuple[Any, ...]:
    """The shape, with NaN for a length that Dask does not know. Computes nothing."""
    return as_table(values, "eps").shape


def is_shared(eps: Any) -> bool:
    """Whether eps is the same for every row: a scalar, or of shape (1, p)."""
    shape = shape_of(eps)
    return not shape or (len(shape) == 2 and shape[0] == 1)


def is_per_cell(eps: Any) -> bool:
    shape = shape_of(eps)
    return len(shape) == 2 and 1 not in shape


def eps_table(eps: Any, shape: tuple[int, int], norm: str) -> Floats:
    """A checked eps that broadcasts against X: shape (1, 1), (n, 1), (1, p) or (n, p)."""
    sets = check_eps(eps, shape, norm)
    if sets.axes.stretches:
        return sets.axes.widths(sets.norm, shape[1])
    return sets.radii[:1, None] if (sets.radii == sets.radii[0]).all() else sets.radii[:, None]


def with_known_rows(array: Any) -> Any:
    """The Dask array with its chunk sizes known, which costs a pass if they were not."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def map_rows(
    function: Callable[[Any, Uncertainty, int], Floats],
    rows: Any,
    eps: Any,
    *,
    n_features: int,
    norm: str,
    width: int,
) -> Any:
    """Lazily, ``function(block, its sets, its first row)`` on each block of a 2-D Dask array.

    Each result has ``width`` columns. Unless eps is shared, ``rows`` must have known chunks.
    """
    import dask.array as da

    rows = rows.rechunk({1: -1})
    if is_shared(eps):
        if shape_of(eps) not in ((), (1, 1), (1, n_features)):
            raise ValueError(
                f"eps has shape {shape_of(eps)}, but X has {n_features} features. Pass one bar "
                "for each."
            )
        table: Any = eps_table(computed(eps)[0], (1, n_features), norm)
    elif is_dask(eps):
        table = with_known_rows(eps)
        n = rows.shape[0]
        if table.shape not in ((n,), (n, 1), (n, n_features), (1, n_features)):
            check_eps(np.broadcast_to(0.0, table.shape), (n, n_features), norm)  # says what fits
        table = table[:, None] if table.ndim == 1 else table
    else:
        table = eps_table(eps, (rows.shape[0], n_features), norm)
    chunks = ((1,) if len(table) == 1 else rows.chunks[0], table.shape[1])

    def on_block(block: Any, block_eps: Floats, block_info: Any = None) -> Floats:
        if block.shape[0] == 0:
            return np.empty((0, width))
        first_row = block_info[0]["array-location"][0][0]
        try:
            sets = check_eps(block_eps, (block.shape[0], n_features), norm)
        except ValueError as error:
            raise ValueError(f"Counting rows from row {first_row}: {error}") from None
        return function(block, sets, first_row)

    return da.map_blocks(
        on_block,
        rows,
        table.rechunk(chunks) if is_dask(table) else da.from_array(table, chunks=chunks),
        chunks=(rows.chunks[0], (width,)),
        meta=np.empty((0, 0)),
    )
