"""Keep rows on Dask with their own labels, though a graph need not repeat its order of rows.

Three things see to that. Frames that may share a source are read in one graph (``dask_frames``).
Inputs must share each step that may reorder rows (``dask_steps``). And when labels are brought into
memory, each block of X and its bars leaves a fingerprint, which it must match in every later pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support.kinds import is_a, is_dask, is_sparse
from .._support.types import Floats, Matrix
from .dask_steps import reordering_steps

PERSIST = (
    "Persist the table first, as in df = df.persist(), or write it to Parquet, and take X, y, eps "
    "and the weights from that."
)
_ROUNDING = 1e-11  # of a column's length; workers may add up a fingerprint in different orders


def check_same_order(values: Any, X: Any, name: str) -> None:
    """Refuse values, one for each row, that Dask may put in another order than X's."""
    if not (is_dask(values) or is_dask(X)) or is_pinned(X):
        return
    of_values, of_X = reordering_steps(values), reordering_steps(X)
    if unshared := sorted({(of_values | of_X)[task] for task in of_values.keys() ^ of_X.keys()}):
        raise ValueError(
            f"X and {name} do not come out of the same Dask shuffle, or other step that is not "
            f"known to keep the order of rows ({', '.join(unshared[:4])}), so their rows may be "
            f"out of step. {PERSIST}"
        )


def is_pinned(X: Any) -> bool:
    """Whether X checks its own blocks whenever they are computed."""
    return is_dask(X) and X.name.startswith(_pinned_by_rmm.__name__)


def computed(*values: Any) -> tuple[Any, ...]:
    """The values in memory. Dask arrays are computed in one run, and so see the same rows."""
    if not any(map(is_dask, values)):
        return values
    import dask

    arrays = [value for value in values if is_dask(value) and hasattr(type(value), "chunks")]
    # Given arrays among other collections, dask.compute may return its results in another order.
    held = dict(zip(map(id, arrays), dask.compute(*arrays), strict=True))
    return tuple(
        held[id(value)] if id(value) in held else value.compute() if is_dask(value) else value
        for value in values
    )


def in_step(X: Any, *vectors: Any) -> tuple[Any, ...]:
    """X, still lazy but with known block lengths, and the vectors in memory, in X's row order."""
    if not is_dask(X):
        return X, *computed(*vectors)
    (X,), held = tables_in_step([X], vectors)
    return X, *held


def tables_in_step(tables: list[Any], vectors: Sequence[Any]) -> tuple[list[Any], Sequence[Any]]:
    """``in_step`` for X and any Dask arrays of bars beside it, which all stay lazy.

    They are read only if a length is unknown, or if the vectors come from their blocks anyway.
    """
    tables = [table.rechunk({1: -1}) for table in tables]
    if not any(
        np.isnan(table.shape[0]) or (not is_pinned(table) and _share_blocks(table, vectors))
        for table in tables
    ):
        return tables, computed(*vectors)
    held = computed(*map(_marks, tables), *vectors)
    if not held[0][:, 0].any():
        raise ValueError("X has no rows. Pass at least one.")
    return list(map(_pinned, tables, held)), held[len(tables) :]


def _marks(table: Any) -> Any:
    chunks = (1,) * table.numblocks[0], (2 * table.shape[1] + 1,)
    return table.map_blocks(_mark_row, chunks=chunks, meta=np.empty((0, 0)))


def _pinned(table: Any, marks: Floats) -> Any:
    import dask.array as da

    chunks = tuple(marks[:, 0].astype(int).tolist()), table.chunks[1]
    known = da.Array(table.dask, table.name, chunks, meta=np.empty((0, 0), table.dtype))
    lazy = da.from_array(marks, chunks=(1, -1))
    return da.map_blocks(_pinned_by_rmm, known, lazy, chunks=chunks, meta=np.empty((0, 0)))


def unmasked(block: Any) -> Matrix:
    """A block with NaN for masked cells. It may have a mask though its Dask array declares none."""
    if is_sparse(block):
        return block
    is_masked = np.ma.isMaskedArray(block) or is_a(block, "astropy.utils.masked", "Masked")
    values = np.asarray(block)
    return np.where(block.mask, np.nan, values) if is_masked and np.any(block.mask) else values


def floats(block: Any) -> Floats:
    return np.asarray(unmasked(block), dtype=np.float64)


def fingerprint(block: Floats) -> Floats:
    """The number of rows, a sum of each column that depends on their order, and its tolerance."""
    with np.errstate(all="ignore"):
        slack = _ROUNDING * np.sqrt(np.einsum("ij,ij->j", block, block))
    return np.concatenate([[len(block)], _ordered_sums(block), slack])


def check_fingerprint(block: Floats, mark: Floats) -> None:
    sums, slack = np.split(mark[1:], 2)
    with np.errstate(all="ignore"):
        if len(block) == mark[0] and not (np.abs(_ordered_sums(block) - sums) > slack).any():
            return
    raise ValueError(
        "The rows of X or of eps changed, or changed order, between two passes over their Dask "
        f"graph, as they may after a merge, sort_values, set_index or shuffle. {PERSIST}"
    )


def _ordered_sums(block: Floats) -> Floats:
    """One product with a vector: a byte-wise hash would take several times as long."""
    with np.errstate(all="ignore"):
        return (np.random.default_rng(0).random(len(block)) - 0.5) @ block


def _mark_row(block: Any) -> Floats:
    return fingerprint(floats(block))[None]


def _pinned_by_rmm(block: Any, mark: Floats) -> Floats:
    """Dask names an array after its function, which is how ``is_pinned`` knows it."""
    block = floats(block)
    check_fingerprint(block, mark[0])
    return block


def _share_blocks(X: Any, vectors: Sequence[Any]) -> bool:
    keys = {
        key for v in vectors if is_dask(v) for key in v.__dask_graph__() if isinstance(key, tuple)
    }
    return bool(keys) and not keys.isdisjoint(X.__dask_graph__())
