"""Keep rows on Dask with their own labels, though a graph need not repeat its order of rows.

Three things see to that. Frames that may share a source are read in one graph (``dask_frames``).
Inputs that come out of different shuffles are refused. And when labels are brought into memory,
each block of X leaves a fingerprint, which it must match in every later pass.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .._support.types import Floats
from .kinds import is_dask

PERSIST = (
    "Persist the table first, as in df = df.persist(), or write it to Parquet, and take X, y, eps "
    "and the weights from that."
)
# Dask's shuffles on disk and between workers emit rows as they arrive. A persisted result may
# keep such a name, but has no barrier task.
_SHUFFLE = re.compile(r"diskshuffle|p2pshuffle|hashjoinp2p")
_BARRIER = re.compile(r"(shuffle-)?barrier-")
_ROUNDING = 1e-11  # of a column's length; workers may add up a fingerprint in different orders


def shuffles(data: Any) -> set[str]:
    """The names of the steps in the data's graph that put rows in an arbitrary order."""
    keys = data.__dask_graph__() if is_dask(data) else ()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return set(filter(_SHUFFLE.match, names)) if any(map(_BARRIER.match, names)) else set()


def check_same_shuffles(values: Any, X: Any, name: str) -> None:
    """Refuse values, one for each row, that a shuffle may have put in another order than X's."""
    if not is_pinned(X) and shuffles(values) != shuffles(X):
        raise ValueError(
            f"X and {name} do not come out of the same Dask shuffle (a merge, sort_values, "
            f"set_index or shuffle), so their rows need not be in the same order. {PERSIST}"
        )


def is_pinned(X: Any) -> bool:
    """Whether X checks its own blocks whenever they are computed."""
    return is_dask(X) and X.name.startswith(_pinned_by_rmm.__name__)


def computed(*values: Any) -> tuple[Any, ...]:
    """The values in memory. Dask arrays are computed in one run, and so see the same rows."""
    arrays = [value for value in values if is_dask(value) and hasattr(type(value), "chunks")]
    if not any(map(is_dask, values)):
        return values
    import dask

    # Given arrays among other collections, dask.compute may return its results in another order.
    found = dict(zip(map(id, arrays), dask.compute(*arrays), strict=True))
    return tuple(
        found[id(value)] if id(value) in found else value.compute() if is_dask(value) else value
        for value in values
    )


def in_step(X: Any, *vectors: Any) -> tuple[Any, ...]:
    """X, still lazy but with known block lengths, and the vectors in memory, in X's row order.

    X is read only if its lengths are unknown, or if the vectors come from its blocks anyway.
    """
    if not is_dask(X):
        return X, *computed(*vectors)
    X = X.rechunk({1: -1})
    if not np.isnan(X.shape[0]) and (is_pinned(X) or not _share_blocks(X, vectors)):
        return X, *computed(*vectors)
    import dask.array as da

    chunks = (1,) * X.numblocks[0], (2 * X.shape[1] + 1,)
    marks, *found = computed(
        X.map_blocks(_mark_row, chunks=chunks, meta=np.empty((0, 0))), *vectors
    )
    lengths = tuple(marks[:, 0].astype(int).tolist())
    if not sum(lengths):
        raise ValueError("X has no rows. Pass at least one.")
    known = da.Array(X.dask, X.name, (lengths, X.chunks[1]), meta=np.empty((0, 0), X.dtype))
    marks = da.from_array(marks, chunks=(1, -1))
    pinned = da.map_blocks(_pinned_by_rmm, known, marks, chunks=known.chunks, meta=np.empty((0, 0)))
    return pinned, *found


def floats(block: Any) -> Floats:
    """A block of X in float64, with NaN for masked cells."""
    if np.ma.isMaskedArray(block):
        block = np.ma.filled(block.astype(np.float64), np.nan)
    return np.asarray(block, dtype=np.float64)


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
        "X's rows changed, or changed order, between two passes over its Dask graph, as they may "
        f"after a merge, sort_values, set_index or shuffle. {PERSIST}"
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


def _share_blocks(X: Any, vectors: tuple[Any, ...]) -> bool:
    keys = {
        key for v in vectors if is_dask(v) for key in v.__dask_graph__() if isinstance(key, tuple)
    }
    return bool(keys) and not keys.isdisjoint(X.__dask_graph__())
