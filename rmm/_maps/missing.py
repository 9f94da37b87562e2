"""A missing cell as uncertainty: it may lie anywhere in its column's training range."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._model.sets import Region, Set
from .._model.sets.base import shaped
from .._model.sets.region import least_in_box, lowest_in_box
from .._support.errors import UnmappableError
from .._support.messages import Cell, Message
from .._support.types import Floats

_SIDES = {"below": [0], "above": [1]}


@dataclass(frozen=True, eq=False)
class Fill:
    """What the training rows say of each column."""

    medians: Floats  # (p,)
    ranges: Floats  # (2, p): the least and the greatest value
    largest_bars: Floats  # (2, p): below and above; NaN where training stated none

    @staticmethod
    def fit(X: Floats, stated: Set, weights: Floats | None) -> Fill:
        weights = np.ones(len(X)) if weights is None else weights
        known = ~np.isnan(X) & (weights > 0)[:, None]
        if not known.any(axis=0).all():
            place = Cell(column=int(known.any(axis=0).argmin()))
            cure = ", so it has no range. Drop that column."
            raise UnmappableError(Message("Every training row has a gap in ", place, cure))
        summaries = np.array(
            [_summary(x[at], weights[at]) for x, at in zip(X.T, known.T, strict=True)]
        ).T
        largest = np.full((2, X.shape[1]), np.nan)
        for name, bars in _bars(stated, X).items():
            largest[_sides(name, stated)] = np.fmax.reduce(np.where(known, bars, np.nan), axis=0)
        if not np.nan_to_num(largest).any():
            largest[:] = np.nan  # exact training rows say nothing of how large a bar may be
        return Fill(summaries[0], summaries[1:], largest)

    def width(self, p: int) -> int:
        shapes = self.medians.shape, self.ranges.shape, self.largest_bars.shape
        if shapes != ((p,), (2, p), (2, p)):
            raise ValueError(f"The medians, ranges and bars are not those of {p} features.")
        return p

    def apply(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.medians, X)

    def complete(self, stated: Set, X: Floats) -> Set:
        """The sets with every unknown bar at its column's largest, and none on a missing cell."""
        sizes = {}
        for name, bars in _bars(stated, X).items():
            largest = self.largest_bars[_sides(name, stated)].max(axis=0)
            if bars.shape[1] == 1 < X.shape[1]:
                filled = np.where(np.isnan(bars), np.fmax.reduce(largest), bars)
            else:
                filled = np.where(np.isnan(bars), largest, bars)
                filled = np.where(np.isnan(X), 0.0, filled) if len(bars) == len(X) else filled
            if np.isnan(filled).any():
                place = Cell(*np.argwhere(np.isnan(filled))[0].tolist())
                fault = ", and no training row had a bar there to stand in for it."
                cure = " Give that bar a size; 0 means exact."
                raise UnmappableError(Message(f"{name} is NaN in ", place, fault, cure))
            sizes[name] = filled
        return stated._resized(sizes)

    def widen(self, region: Region, X: Floats) -> Region:
        """The region about ``apply(X)``, with X's missing cells let loose."""
        gaps = np.isnan(X)
        # Later maps bound a gapped ball less tightly, and no row's bound may depend on the others.
        return region if region.is_box and not gaps.any() else _Gapped(region, gaps, self.ranges)


class _Gapped(Region):
    def __init__(self, source: Region, gaps: np.ndarray, ranges: Floats) -> None:
        self._source, self._gaps, self._ranges = source, gaps, ranges
        self.points, self.is_box = source.points, source.is_box

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        low, high = self._source.bounds
        least, greatest = self._ranges
        return np.where(self._gaps, least, low), np.where(self._gaps, greatest, high)

    @property
    def ball(self) -> tuple[float, Floats] | None:
        ball = self._source.ball
        return ball and (ball[0], np.where(self._gaps, np.inf, ball[1]))

    def lowest(self, slopes: Floats, target: Floats | None = None) -> Floats:
        in_box = lowest_in_box(self, slopes, target)
        if self.is_box:
            return in_box
        target = None if target is None else np.where(self._gaps, self.points, target)
        present = self._source.lowest(np.where(self._gaps, 0.0, slopes), target)
        return np.where(self._gaps, in_box, present)

    def least(self, w: Floats) -> Floats:
        if self.is_box:
            return super().least(w)
        missing = least_in_box(self._gaps * self._ranges[0], self._gaps * self._ranges[1], w)
        return missing + self._source.least(np.where(self._gaps, 0.0, w))

    def require_bounded(self) -> None:
        self._source.require_bounded()


def _bars(stated: Set, X: Floats) -> dict[str, Floats]:
    """The set's radii or bars, unscaled, as 2-D arrays that may hold NaN."""
    tables = {name: shaped(given, name, X.shape) for name, given in stated._sizes.items()}
    return {name: bars if bars.ndim == 2 else bars.reshape(-1, 1) for name, bars in tables.items()}


def _sides(name: str, stated: Set) -> list[int]:
    return _SIDES[name] if len(stated._sizes) == 2 else [0, 1]


def _summary(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """The median, with a weight counting as that many copies; the least; and the greatest."""
    lower, upper = (
        side * np.quantile(side * values, 0.5, weights=weights, method="inverted_cdf")
        for side in (1, -1)
    )
    return lower + (upper - lower) / 2, values.min(), values.max()
