"""A missing cell as uncertainty: it may lie anywhere in its column's training range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._model.sets import Region, Set
from .._model.sets.unknown import Loosened, bars_of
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
        for name, bars in bars_of(stated, X).items():
            largest[_sides(name, stated)] = np.fmax.reduce(np.where(known, bars, np.nan), axis=0)
        return Fill(summaries[0], summaries[1:], largest)

    def width(self, p: int) -> int:
        shapes = self.medians.shape, self.ranges.shape, self.largest_bars.shape
        if shapes != ((p,), (2, p), (2, p)):
            raise ValueError(f"The medians, ranges and bars are not those of {p} features.")
        return p

    def apply(self, X: Floats) -> Floats:
        return np.where(gaps, self.medians, X) if (gaps := np.isnan(X)).any() else X

    def with_bars(self, stated: Set, X: Floats) -> Set:
        """For training: each blank bar at its column's largest, and no bar on a missing cell."""
        sizes = {}
        for name, bars in bars_of(stated, X).items():
            largest = np.nan_to_num(self.largest_bars[_sides(name, stated)], posinf=np.inf)
            is_radius = bars.shape[1] == 1 < X.shape[1]
            sizes[name] = np.where(np.isnan(bars), largest.max(None if is_radius else 0), bars)
        return self.on_known_cells(stated._resized(sizes), X)

    def on_known_cells(self, stated: Set, X: Floats) -> Set:
        """The sets without the bars of missing cells."""
        by_cell = {k: bars for k, bars in bars_of(stated, X).items() if bars.shape == X.shape}
        return stated._resized({k: np.where(np.isnan(X), 0.0, bars) for k, bars in by_cell.items()})

    def widen(self, region: Region, X: Floats) -> Region:
        """The region about ``apply(X)``, with X's missing cells let loose."""
        gaps = np.isnan(X)
        if region.is_box and not gaps.any():
            return region
        return Loosened(region, (gaps, gaps), (self.ranges[0], self.ranges[1]))


def _sides(name: str, stated: Set) -> list[int]:
    return _SIDES[name] if len(stated._sizes) == 2 else [0, 1]


def _summary(values: Floats, weights: Floats) -> tuple[float, float, float]:
    """The median, with a weight counting as that many copies; the least; and the greatest."""
    lower, upper = (
        side * np.quantile(side * values, 0.5, weights=weights, method="inverted_cdf")
        for side in (1, -1)
    )
    return lower + (upper - lower) / 2, values.min(), values.max()
