"""Sets about the rows of a Dask array. Whatever is as large as X is made a block at a time."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from ..._data.containers import plain_block
from ..._rows.dask_order import floats, in_step, tables_in_step
from ..._rows.finite import check_finite
from ..._rows.rows import Rows
from ..._support.kinds import is_dask
from ..._support.types import Floats, Indices, Matrix
from .axes import CellBars, LazyBars
from .base import Set, shaped
from .region import CentredSets, Region, lowest_in_box
from .uncertainty import Uncertainty

_TABLE = np.empty((0, 0))  # what Dask is told that a block is like


def in_step_with(X: Matrix, y: Any, weights: Any, stated: Set) -> tuple[Matrix, Any, Any, Set]:
    """For solving: the rest in X's order of rows. A Dask X and its bars per cell stay lazy."""
    sizes = stated._sizes
    if not is_dask(X):
        X, y, weights, *found = in_step(X, y, weights, *sizes.values())
        return X, y, weights, stated._resized(dict(zip(sizes, found, strict=True)))
    cells = {k: v for k, v in sizes.items() if is_dask(v) and v.ndim == 2 and 1 not in v.shape}
    rest = {name: values for name, values in sizes.items() if name not in cells}
    (X, *lazy), (y, weights, *held) = tables_in_step(
        [X, *cells.values()], [y, weights, *rest.values()]
    )
    lazy = [bars.compute() if len(bars) == 1 else bars for bars in lazy]
    stated = stated._resized(dict(zip([*cells, *rest], [*lazy, *held], strict=True)))
    return X, y, weights, _Streamed(stated)


def surveyed_on_dask(
    X: Matrix, sets: Uncertainty, signs: Floats, kept: Indices | None
) -> tuple[Rows, Uncertainty]:
    """X as rows, and sets whose bars can be read in the same passes."""
    from ..._rows.dask_rows import DaskRows

    lazy = [sets.axes.bars] if isinstance(sets.axes, LazyBars) else []
    rows, *bars = DaskRows.for_problem([X, *lazy], signs, kept)
    return rows, replace(sets, axes=CellBars(bars[0])) if bars else sets


class _Streamed(Set):
    """Another set, which is placed about each block as it would be in memory."""

    _stated: Set

    def __init__(self, stated: Set) -> None:
        self._set(_stated=stated, _tables=stated._tables, _norm=stated._norm)
        self._set(_scale=stated._scale, _proportional=stated._proportional)

    def _arguments(self) -> dict[str, Any]:
        return self._stated._arguments()

    def _about(self, X: Matrix) -> CentredSets:
        import dask.array as da

        stated, (n, p) = self._stated._with(_tables=self._tables, _scale=self._scale), X.shape
        own = {name: v for name, v in stated._sizes.items() if v.shape[:1] not in ((), (1,))}
        small = not any(map(is_dask, own.values())) if self._proportional else not own
        if small and not stated._reads_rows:
            return stated._about(X)
        tables = [in_blocks(values, name, X, p) for name, values in own.items()]
        stated = stated._resized(dict.fromkeys(own, np.zeros(())))  # so that no task carries them
        # Reading the bars costs no pass over X, unless they depend on it.
        rows = X if stated._reads_rows else da.zeros(X.shape, chunks=X.chunks)
        on_block = partial(_in_block, stated=stated, names=tuple(own))
        pairs = da.map_blocks(on_block, rows, *tables, chunks=X.chunks, meta=_TABLE)
        centres, bars = (pairs.map_blocks(itemgetter(k), meta=_TABLE) for k in (0, 1))
        if not stated._reads_rows:
            centres = X if self._proportional else X + centres
        radii = np.broadcast_to(1.0, (n,))
        return CentredSets(
            centres, Uncertainty(self._norm, radii, LazyBars(bars), p, not self._proportional)
        )

    def _region(self, X: Matrix, multiples: Floats | None = None) -> Region:
        assert multiples is None  # they are for certification, which works within blocks
        return super()._region(X) if self._proportional else _Shifted(X, self._about(X))


class _Shifted(Region):
    """Boxes that are not centred on their rows."""

    def __init__(self, X: Matrix, placed: CentredSets) -> None:
        self.points, self._placed = X, placed

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        centres, sets = self._placed.centres, self._placed.sets
        return centres - sets.extents(), centres + sets.extents()

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        return lowest_in_box(self, slopes, target)

    def placed(self) -> CentredSets:
        return self._placed


def _in_block(
    block: Any, *tables: Any, stated: Set, names: tuple[str, ...], block_info: Any = None
) -> tuple[Floats, Floats]:
    """The block's centres and bars."""
    block, first_row = floats(block), block_info[0]["array-location"][0][0]
    if not len(block):
        return block, block
    if stated._reads_rows:
        check_finite(block, "X", first_row)
    sizes = dict(zip(names, map(plain_block, tables), strict=True))
    try:
        placed = stated._resized(sizes)._about(block)
        centres, sets = placed.centres, placed.sets
    except ValueError as error:
        raise ValueError(f"Counting rows from row {first_row}: {error}") from None
    bars = sets.axes.as_rows(sets.norm, block.shape[1]).whole()
    if (sets.radii != 1).any():  # or they need no copy
        bars = sets.radii[:, None] * bars
    return centres, np.ascontiguousarray(np.broadcast_to(bars, block.shape))


def with_known_rows(array: Any) -> Any:
    """The Dask array with its chunk sizes known, which costs a pass if they were not."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def in_blocks(table: Any, name: str, rows: Any, p: int) -> Any:
    """Radii or bars as a 2-D Dask array, cut as the rows are."""
    import dask.array as da

    if is_dask(table):
        table = with_known_rows(table)
        shaped(np.broadcast_to(0.0, table.shape), name, (rows.shape[0], p))
    else:
        table = da.from_array(shaped(table, name, (rows.shape[0], p)), chunks=-1)
    table = table[:, None] if table.ndim == 1 else table
    return table.rechunk(((1,) if len(table) == 1 else rows.chunks[0], table.shape[1]))
