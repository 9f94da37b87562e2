"""Boxes: each feature moves on its own, within its error bars."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._data.labelled import LabelledArray
from ..._data.numbers import as_labelled
from ..._data.units import factors
from ..._data.validation import real_array
from ..._rows.finite import check_finite
from ..._support.kinds import is_dask, is_sparse
from ..._support.memory import require_memory
from ..._support.messages import Cell, Message, Option
from ..._support.public import public
from ..._support.types import Floats, Indices, Matrix
from .base import Set, own_table
from .maximum import Maximum
from .region import CentredSets, Region
from .uncertainty import Uncertainty


@public("rmm.sets")
class Box(Set):
    """Each cell lies anywhere from ``x - below`` to ``x + above``, and within ``clip``.

    Parameters
    ----------
    below : float, or array-like of shape (n,), (1, p) or (n, p)
        How far a value may fall: one size for all, one a row, one a feature or one a cell.
        ``inf`` is allowed where ``clip`` bounds it: ``below=inf`` with a low of 0 is an upper
        limit.
    above : the same, optional
        How far a value may rise. By default, as far as it may fall.
    clip : pair (low, high), optional
        The valid range. Each end is a scalar, one value a feature, or None. X must lie within it,
        or on an end as float32 rounds it. ``k * box`` scales the bars, and not this range.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[0.0], [1.0]], ["dark", "light"]
    >>> box = rmm.sets.Box(0.5, 0.1, clip=(0, 1))  # the rows may lie in [0, 0.1] and [0.5, 1]
    >>> solution = rmm.solve_rm(X, y, box, fit_intercept=True)
    >>> round(-solution.b / float(solution.w[0]), 6)  # the boundary
    0.3
    """

    _norm = Maximum()
    _ends: tuple[LabelledArray, LabelledArray] | None

    def __init__(self, below: Any, above: Any = None, *, clip: Any = None) -> None:
        tables = {"below": own_table(below, "below")}
        if above is not None:
            tables["above"] = own_table(above, "above")
        counts = {table.shape[0] for table in tables.values() if table.shape and table.shape[0] > 1}
        if len(counts) > 1:
            raise ValueError(
                f"below and above have {min(counts)} and {max(counts)} rows. Give them the same."
            )
        self._set(_tables=tables, _ends=None if clip is None else _check_clip(clip))
        self._set(_proportional=above is None and clip is None, _reads_rows=clip is not None)

    def _arguments(self) -> dict[str, Any]:
        given = {name: table.values for name, table in self._tables.items()}
        clip = self._ends and tuple(_plain_end(end.values) for end in self._ends)
        return given | {"clip": clip}

    def _admit(self, X: LabelledArray) -> Self:
        ends = self._ends and tuple(_in_units_of(end, X) for end in self._ends)
        return super()._admit(X)._with(_ends=ends)

    def _about(self, X: Matrix) -> CentredSets:
        """A lopsided interval is a symmetric one about its midpoint."""
        down, up = self._moves(X)
        _require_finite(down, up)
        if up is down:
            return CentredSets(X, Uncertainty.of(self._norm, up, X.shape))
        shift, sets = (up - down) / 2, Uncertainty.of(self._norm, (up + down) / 2, X.shape)
        if not shift.any():
            return CentredSets(X, sets)
        return CentredSets(_dense(X) + shift, replace(sets, rounded_centres=True))

    def _check(self, X: Matrix) -> None:
        self._bars(X.shape)
        if self._ends is not None:
            self._range(_dense(X))

    def _region(self, X: Matrix, multiples: Floats | None = None) -> Region:
        below = self._tables["below"].values
        if self._proportional and (is_dask(below) or below.max() < np.inf):
            return super()._region(X, multiples)  # which keeps a sparse X sparse
        return _Intervals(self, X, multiples)

    def _bars(self, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        """How far each cell may fall and rise, before clipping."""
        below = self._extents("below", shape, finite=False)
        return below, self._extents("above", shape, False) if "above" in self._tables else below

    def _moves(self, X: Matrix) -> tuple[Floats, Floats]:
        """How far each cell may fall and rise, once clipped."""
        below, above = self._bars(X.shape)
        if self._ends is None:
            return below, above
        X = _dense(X)
        low, high = self._range(X)
        return np.minimum(below, X - low), np.minimum(above, high - X)

    def _range(self, X: Floats) -> tuple[Floats, Floats]:
        """The ends of ``clip``, once X is known to lie between them.

        A cell that holds an end as float32 rounds it may lie just beyond. Its own range then
        reaches that far, so that every set holds its row.
        """
        if self._ends is None:
            return np.array([[-np.inf]]), np.array([[np.inf]])
        low, high = (end.values for end in self._ends)
        if {low.size, high.size} - {1, X.shape[1]}:
            raise ValueError(
                f"An end of clip has {max(low.size, high.size)} values, but X has {X.shape[1]} "
                "features. Pass a scalar, or one value for each."
            )
        check_finite(X)
        if not (outside := (low > X) | (high < X)).any():
            return low, high
        with np.errstate(over="ignore"):
            outside &= np.clip(X, low, high).astype(np.float32) != X
        if outside.any():
            row, column = np.unravel_index(outside.argmax(), outside.shape)
            ends = [float(end[0, column % end.size]) for end in (low, high)]
            cell = Cell(int(row), int(column))
            fault = f", outside clip [{ends[0]:.15g}, {ends[1]:.15g}]. "
            cure = Message("Widen ", Option("clip"), ", or correct that value.")
            raise ValueError(Message(f"The value is {X[row, column]:.15g} in ", cell, fault, cure))
        return np.minimum(low, X), np.maximum(high, X)


class _Intervals(Region):
    """A box about each row. Nothing is computed until it is asked for."""

    def __init__(self, box: Box, X: Matrix, multiples: Floats | None) -> None:
        self._box, self._X, self._multiples = box, X, multiples

    @cached_property
    def points(self) -> Floats:  # type: ignore[override]
        return _dense(self._X)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        X = self.points
        (below, above), (low, high) = self._box._bars(X.shape), self._box._range(X)
        if self._multiples is not None:
            below, above = below * self._multiples[:, None], above * self._multiples[:, None]
        return np.maximum(X - below, low), np.minimum(X + above, high)

    def take(self, rows: Indices) -> Region:
        multiples = None if self._multiples is None else self._multiples[rows]
        return _Intervals(self._box[rows], self._X[rows], multiples)

    def placed(self) -> CentredSets:
        return self._box._about(self._X)

    def require_bounded(self) -> None:
        _require_finite(*self._box._moves(self._X))


def _require_finite(down: Floats, up: Floats) -> None:
    for name, side in (("below", down), ("above", up)):
        if side.max() == np.inf:
            cell = Cell(*divmod(int(side.argmax()), side.shape[1]))
            cure = Message("Give ", Option("clip"), " an end on that side, or make the bar finite.")
            raise ValueError(Message(f"The box is unbounded {name} ", cell, ". ", cure))


def _check_clip(clip: Any) -> tuple[LabelledArray, LabelledArray]:
    try:
        low, high = clip
    except (TypeError, ValueError):
        raise TypeError(f"clip must be a pair (low, high), not {clip!r}.") from None
    low, high = (
        _check_end(-np.inf if low is None else low),
        _check_end(np.inf if high is None else high),
    )
    sizes = {low.values.size, high.values.size} - {1}
    if len(sizes) > 1 or (low.units == high.units and (low.values > high.values).any()):
        raise ValueError("clip must be (low, high), with low at most high for every feature.")
    return low, high


def _check_end(given: Any) -> LabelledArray:
    if isinstance(given, list | tuple) and any(value is None for value in given):
        raise ValueError("clip has None among a list of ends. Use -np.inf or np.inf there.")
    table = as_labelled(given, "clip")
    values = np.array(real_array(table.values, "clip"), dtype=np.float64)
    if values.shape[:-1] not in ((), (1,)) or np.isnan(values).any():
        raise ValueError("Each end of clip must be None, a number, or one number a feature.")
    table = replace(table, values=values)
    return table if values.ndim == 2 else table.as_row()


def _in_units_of(end: LabelledArray, X: LabelledArray) -> LabelledArray:
    """An end is a value and not a difference, which matters for units such as magnitudes."""
    values = replace(end, units=None, index=None).against(X, "clip")
    if end.units is None or values.size not in (1, X.shape[1]):
        return LabelledArray(values)
    return LabelledArray(values * factors(end.units, X.units or (None,), "clip", "X"))


def _plain_end(values: Floats) -> Any:
    if values.size > 1:
        return values[0]
    return values.item() if np.isfinite(values).all() else None


def _dense(X: Matrix) -> Matrix:
    if is_dask(X):
        return X
    job = f"A lopsided or clipped Box moves every cell of X, of shape {X.shape}, and so"
    require_memory(40.0 * X.shape[0] * X.shape[1], job, "Use a symmetric Box with no clip.")
    return X.toarray() if is_sparse(X) else X.astype(np.float64, copy=False)
