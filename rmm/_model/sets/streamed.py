"""Sets about the rows of a Dask array. Whatever is as large as X is made a block at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._rows.blocks import Result, cut_like, map_rows, with_known_rows
from ..._rows.dask_order import computed, floats, in_step, tables_in_step
from ..._rows.rows import Rows
from ..._support.kinds import is_dask
from ..._support.types import Floats, Indices, Matrix
from .axes import CellBars, LazyBars
from .base import Set, shaped
from .region import CentredSets, Region
from .uncertainty import Uncertainty


def map_sets(
    job: Callable[..., Result],
    X: Matrix,
    stated: Set,
    *tables: Any,
    like: Result,
    finite: bool = False,
    n_features: int | None = None,
) -> Result:
    """``map_rows`` for ``job(rows, their sets, the same rows of each table)``.

    ``n_features`` is given if X holds the rows' scores, and not their features.
    """
    if not is_dask(X):
        return job(X, in_memory(stated), *tables)
    p, sizes = n_features or X.shape[1], _sizes_by_row(stated)
    shared = in_memory(stated._resized(dict.fromkeys(sizes, np.zeros(()))))  # each task carries it
    if len(shared) > 1:
        raise ValueError("A covariance for each row is not available on Dask. Pass X.compute().")
    if shared.shape[1:] and shared.shape[-1] not in (1, p):
        raise ValueError(
            f"eps has shape {shared.shape}, but X has {p} features. Pass one bar for each."
        )
    # Scores and radii are only n long, so joining them is cheaper than a pass to count them.
    are_narrow = n_features is not None and all(v.shape[1:] in ((), (1,)) for v in sizes.values())
    are_uncounted = any(np.isnan(X.shape[0] + values.shape[0]) for values in sizes.values())
    in_one_task = are_narrow and are_uncounted
    if sizes and not in_one_task:
        X = with_known_rows(X)
        sizes = {name: in_blocks(values, name, X, p) for name, values in sizes.items()}
    names = tuple(sizes)

    def with_sets(block: Matrix, *parts: Any) -> Result:
        """The first parts are the sizes of these names, and the rest are the job's."""
        its_sets = shared._resized(dict(zip(names, parts, strict=False)))
        return job(block, its_sets, *parts[len(names) :])

    return map_rows(
        with_sets, X, *sizes.values(), *tables, like=like, finite=finite, in_one_task=in_one_task
    )


def in_memory(stated: Set) -> Set:
    lazy = {name: values for name, values in stated._sizes.items() if is_dask(values)}
    return stated._resized(dict(zip(lazy, computed(*lazy.values()), strict=True)))


def in_blocks(table: Any, name: str, rows: Any, p: int) -> Any:
    """Radii or bars of a shape that fits the rows, as a 2-D Dask array that is cut as they are."""
    if not is_dask(table):
        return cut_like(shaped(table, name, (rows.shape[0], p)), rows)
    table = with_known_rows(table)
    shaped(np.broadcast_to(0.0, table.shape), name, (rows.shape[0], p))
    return cut_like(table, rows)


def in_step_with(X: Matrix, y: Any, weights: Any, stated: Set) -> tuple[Matrix, Any, Any, Set]:
    """For solving: the rest in X's order of rows. A Dask X and its bars per cell stay lazy."""
    sizes = stated._sizes
    if not is_dask(X):
        X, y, weights, *held = in_step(X, y, weights, *sizes.values())
        return X, y, weights, stated._resized(dict(zip(sizes, held, strict=True)))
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
        stated, (n, p) = self._stated._with(_tables=self._tables, _scale=self._scale), X.shape
        sizes = _sizes_by_row(stated)
        small = not any(map(is_dask, sizes.values())) if self._proportional else not sizes
        if small and not stated._reads_rows:
            return stated._about(X)
        # Reading the bars costs no pass over X, unless they depend on it.
        rows = X if stated._reads_rows else np.zeros_like(X, dtype=np.float64)
        like = _Boxes(np.empty((0, p)), np.empty((0, p)))
        centres, bars = map_sets(_boxes, rows, stated, like=like, finite=stated._reads_rows)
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

    def take(self, rows: Indices) -> Region:
        return _Shifted(self.points[rows], self._placed.take(rows))

    def placed(self) -> CentredSets:
        return self._placed


class _Boxes(NamedTuple):
    centres: Floats  # (n, p)
    bars: Floats  # (n, p)


def _boxes(block: Matrix, stated: Set) -> _Boxes:
    placed = stated._about(floats(block))
    sets = placed.sets
    bars = sets.axes.as_rows(sets.norm, block.shape[1]).whole()
    if (sets.radii != 1).any():  # or they need no copy
        bars = sets.radii[:, None] * bars
    return _Boxes(placed.centres, np.ascontiguousarray(np.broadcast_to(bars, block.shape)))


def _sizes_by_row(stated: Set) -> dict[str, Any]:
    """The radii or bars that differ from row to row. A vector always does."""
    sizes = stated._sizes.items()
    return {name: v for name, v in sizes if v.ndim == 1 or v.shape[:1] not in ((), (1,))}
