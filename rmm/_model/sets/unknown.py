"""What is unknown about a row is unbounded: blank bars, limits, and cells that may be anything."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..._data.labelled import LabelledArray
from ..._support.types import Floats, Indices, Matrix
from .base import Set, shaped
from .region import CentredSets, Region, least_in_box

OPEN_BELOW, OPEN_ABOVE, OPEN = 1, 2, 3  # the sides of a cell on which no bar bounds it

_FAR = 1e9  # times its size: how far an attack moves a cell that nothing bounds


class PartlyKnown(Set):
    """Another set, but that some cells may lie anywhere below their value, or above, or both.

    A bar of NaN in it is blank, which opens that side too. No multiple closes an open side.
    """

    _proportional = False
    _kind: Set  # the other set, without its tables
    _ends: tuple[Any, Any]  # where the open sides end; each broadcasts against X
    _one_of: Sequence[Indices]  # groups of 0/1 columns, of which a row has at most one 1

    def __init__(
        self,
        stated: Set,
        sides: Any,
        ends: tuple[Any, Any] = (-np.inf, np.inf),
        one_of: Sequence[Indices] = (),
    ) -> None:
        self._set(_tables=stated._tables | {"sides": LabelledArray(sides)}, _norm=stated._norm)
        self._set(_kind=stated._with(_tables={}), _scale=stated._scale, _ends=ends, _one_of=one_of)

    def _arguments(self) -> dict[str, Any]:
        return {"stated": closed_and_sides(self)[0]}

    def _about(self, X: Matrix) -> CentredSets:
        return self._region(X).placed()

    def _check(self, X: Matrix) -> None:
        without_blanks(closed_and_sides(self)[0], X)[0]._check(X)

    def _rounded_out(self) -> Self:
        return self._with(_tables=self._tables | closed_and_sides(self)[0]._rounded_out()._tables)

    def _region(self, X: Matrix, multiples: Floats | None = None) -> Region:
        """Its blank bars must have been taken out, as ``Chain.complete`` does."""
        closed, sides = closed_and_sides(self)
        sides = np.broadcast_to(sides, X.shape)
        ends = np.minimum(self._ends[0], X), np.maximum(self._ends[1], X)
        opened = sides & OPEN_BELOW > 0, sides & OPEN_ABOVE > 0
        return Loosened(closed._region(X, multiples), opened, ends, self._one_of)


def closed_and_sides(stated: Set) -> tuple[Set, np.ndarray]:
    """The set without its open sides; and those, in a shape that broadcasts against X."""
    if not isinstance(stated, PartlyKnown):
        return stated, np.zeros((1, 1), np.int8)
    tables = dict(stated._tables)
    sides = np.atleast_2d(tables.pop("sides").values).astype(np.int8)
    return stated._kind._with(_tables=tables, _scale=stated._scale), sides


def bars_of(stated: Set, X: Matrix) -> dict[str, Floats]:
    """The set's radii or bars, unscaled, as 2-D arrays that may hold NaN."""
    tables = {name: shaped(given, name, X.shape) for name, given in stated._sizes.items()}
    return {name: bars if bars.ndim == 2 else bars.reshape(-1, 1) for name, bars in tables.items()}


def without_blanks(stated: Set, X: Matrix) -> tuple[Set, np.ndarray]:
    """The set with 0 for each blank bar, and the sides that those bars leave open."""
    tables, sides = bars_of(stated, X), np.zeros((1, 1), np.int8)
    for name, bars in tables.items():
        if (blank := np.isnan(bars)).any():
            side = OPEN if len(tables) == 1 else OPEN_BELOW if name == "below" else OPEN_ABOVE
            sides = sides | np.int8(side) * blank
            stated = stated._resized({name: np.where(blank, 0.0, bars)})
    return stated, sides


class Loosened(Region):
    """Another region, but that some cells move on their own, each within an interval.

    ``opened`` marks the cells that reach down to the first of ``ends``, and up to the second.
    """

    def __init__(
        self,
        source: Region,
        opened: tuple[np.ndarray, np.ndarray],
        ends: tuple[Floats, Floats],
        one_of: Sequence[Indices] = (),
    ) -> None:
        self.source, self._opened, self._ends, self._one_of = source, opened, ends, one_of
        self.points, self.is_box, self.loose = source.points, source.is_box, opened[0] | opened[1]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        low, high = map(np.where, self._opened, self._ends, self.source.bounds)
        return low, high

    @property
    def ball(self) -> tuple[float, Floats] | None:
        ball = self.source.ball
        return ball and (ball[0], np.where(self.loose, np.inf, ball[1]))

    def least(self, w: Floats) -> Floats:
        """Here w may also have a row for each row."""
        if self.is_box and not isinstance(self.source, Loosened):  # whose groups are no box
            least = super().least(w)
        else:
            least = least_in_box(*self.bounds, np.where(self.loose, w, 0.0))
            least += self.source.least(np.where(self.loose, 0.0, w))
        for group in self._one_of:  # of their negative weights, only the lowest can count
            falls = np.minimum(w[..., group], 0) * self.loose[:, group]
            least += falls.min(axis=1) - falls.sum(axis=1)
        return least

    def spans(self, matrix: Floats) -> tuple[Floats, Floats]:
        low, high = self.source.spans(matrix)
        if len(rows := np.flatnonzero(self.loose.any(axis=1))):
            low[rows], high[rows] = self.take(rows)._spans_one_by_one(matrix)
        return low, high

    def take(self, rows: Indices) -> Region:
        parts = (np.broadcast_to(part, self.points.shape) for part in (*self._opened, *self._ends))
        below, above, low, high = (part[rows] for part in parts)
        return Loosened(self.source.take(rows), (below, above), (low, high), self._one_of)

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        alone = super().lowest(slopes, target)
        far = self.points + np.sign(alone) * _FAR * (1 + abs(self.points))
        alone = np.where(np.isinf(alone), far, alone)
        for group in self._one_of:
            steepest = np.broadcast_to(slopes, alone.shape)[:, group].argmin(axis=1)
            alone[:, group] *= np.arange(len(group)) == steepest[:, None]
        target = None if target is None else np.where(self.loose, self.points, target)
        return np.where(
            self.loose, alone, self.source.lowest(np.where(self.loose, 0.0, slopes), target)
        )

    def require_bounded(self) -> None:
        self.source.require_bounded()
