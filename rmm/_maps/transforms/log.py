"""The natural logarithm of some columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._data.validation import LARGEST
from ..._model.sets import CentredSets, Region, Uncertainty
from ..._model.sets.unknown import Loosened
from ..._support.errors import UnmappableError
from ..._support.messages import Cell, Message
from ..._support.types import Floats, Indices
from ..cures import RAMPS
from .base import Names, Transform

_MOST_CANCELLED = 1e6  # a bar that ends nearer than this to zero stands for one that reaches it


@dataclass(frozen=True, eq=False)
class LogTransform(Transform):
    """Zero and below go to −inf. Only ramps and rules can take that; any other use is refused."""

    columns: Indices
    inputs: np.ndarray | None = None  # the names of all the columns that it is given

    kind = "log"

    def apply(self, X: Floats) -> Floats:
        logged = np.array(X, dtype=np.float64)
        logged[:, self.columns] = _log(logged[:, self.columns])
        return logged

    def carry(self, region: Region) -> Region:
        return _Logged(region, self)

    def width(self, p: int) -> int:
        if self.columns.dtype.kind != "i" or not np.isin(self.columns, np.arange(p)).all():
            raise ValueError(
                f"Log's columns are {self.columns.tolist()}, but it is given {p} features. Count "
                f"them from 0 to {p - 1}."
            )
        return p

    def require_finite(self, X: Floats) -> None:
        self.require_positive(X, "The value is")

    def named(self, names: Names) -> LogTransform:
        return self if names is None else replace(self, inputs=np.array(names, dtype=str))

    def least_input(self, p: int) -> Floats:
        return np.where(np.isin(np.arange(p), self.columns), np.finfo(np.float64).tiny, -np.inf)

    def on_column(self, x: Floats, column: int) -> Floats:
        return _log(x) if column in self.columns else x

    def undone(self, values: Floats, column: int) -> Floats:
        return np.exp(values) if column in self.columns else values

    def require_positive(self, values: Floats, subject: str) -> None:
        if (faulty := values[:, self.columns] <= 0).any():
            row, spot = np.argwhere(faulty)[0].tolist()
            column = int(self.columns[spot])
            name = column if self.inputs is None else str(self.inputs[column])
            fault = Message(f"{subject} {values[row, column]:g} in ", Cell(row, name))
            cure = Message("Leave that column unlogged, clip it above zero, or add ", RAMPS, ".")
            raise UnmappableError(Message(fault, ", which has no logarithm. ", cure))


def _log(x: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(x, 0))


class _Logged(Region):
    """The logarithm rises, so a box goes to a box. Other sets go to a set that holds the image."""

    def __init__(self, source: Region, transform: LogTransform) -> None:
        self._source, self._transform = source, transform
        self.points, self.is_box = transform.apply(source.points), source.is_box

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        low, high = self._source.bounds
        return self._transform.apply(low), self._transform.apply(high)

    @cached_property
    def bars(self) -> Uncertainty | None:  # type: ignore[override]
        """A bar is stretched most on its way down, so that stretch serves for both ways."""
        if self.is_box or self._source.bars is None or np.isinf(self.points).any():
            return None
        bars = np.minimum(self.points - self.bounds[0], LARGEST)
        return Uncertainty.of(self._source.bars.norm, bars, bars.shape)

    @cached_property
    def ball(self) -> tuple[float, Floats] | None:  # type: ignore[override]
        """An extent is stretched as a bar is. One that reaches zero leaves its cell free."""
        if self._source.ball is None:
            return None
        (order, extents), columns = self._source.ball, self._transform.columns
        extents = np.array(np.broadcast_to(extents, self.points.shape))
        X, reach = self._source.points[:, columns], extents[:, columns]
        with np.errstate(divide="ignore", invalid="ignore"):
            extents[:, columns] = np.where(reach < X, -np.log1p(-reach / X), np.inf)
        return order, extents

    @property
    def sizes(self) -> Floats:
        sizes, columns = super().sizes, self._transform.columns
        low = self._source.bounds[0][:, columns]
        sizes[:, columns] += np.minimum(
            1 + self._source.sizes[:, columns] / np.where(low > 0, low, np.inf), _MOST_CANCELLED
        )
        return sizes

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        columns, X = self._transform.columns, self._source.points
        slopes = np.array(np.broadcast_to(slopes, X.shape))
        slopes[:, columns] /= np.where(X[:, columns] > 0, X[:, columns], 1.0)
        if target is not None:
            moves, target = target != self.points, target.copy()
            target[:, columns] = np.exp(target[:, columns])
            target = np.where(moves, target, X)
        return self._source.lowest(slopes, target)

    def least(self, w: Floats) -> Floats:
        in_box = super().least(w)
        if isinstance(source := self._source, Loosened) and not self.is_box:
            # A row's bound must not depend on whether other rows have loose cells.
            closed = _Logged(source.source, self._transform).least(w)
            return np.where(source.loose.any(axis=1), in_box, closed)
        if self.bars is None:
            return in_box
        return np.maximum(in_box, CentredSets(self.points, self.bars).least(w))

    def take(self, rows: Indices) -> Region:
        return _Logged(self._source.take(rows), self._transform)

    def placed(self) -> CentredSets:
        return super().placed() if self.bars is None else CentredSets(self.points, self.bars)

    def require_bounded(self) -> None:
        self._source.require_bounded()
        self._transform.require_positive(self._source.points, "The value is")
        self._transform.require_positive(self._source.bounds[0], "The set reaches")

    @property
    def is_still(self) -> np.ndarray:
        return self._source.is_still
