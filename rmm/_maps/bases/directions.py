"""Weighted sums of columns, on which rules may set thresholds as they do on the columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from ..transforms import LinearTransform, LogTransform, Transform
from .padded import PaddedRegion

_CELLS, _LEAST_ROWS = 2**17, 2000


@dataclass(frozen=True, eq=False)
class Directions:
    matrix: Floats  # (k, p): the weights of each sum
    logged: Indices | None = None  # the columns that enter the sums by their logarithms

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """Those that make the sums."""
        first = () if self.logged is None else (LogTransform(self.logged),)
        return *first, LinearTransform(self.matrix)

    def blocks(self, n: int) -> list[Indices]:
        """Rows to be taken together, so that their sums stay in the cache."""
        return np.array_split(np.arange(n), 1 + n // (_LEAST_ROWS + _CELLS // len(self.matrix)))

    def apply(self, X: Floats) -> Floats:
        """The sums, shape (n, k)."""
        with np.errstate(invalid="ignore"):
            return reduce(lambda columns, step: step.apply(columns), self.transforms, X)

    def bounds(self, region: Region | PaddedRegion) -> tuple[Floats, Floats]:
        """The least and the greatest value of each sum over each row's set, shape (n, k)."""
        exact = region.exact if isinstance(region, PaddedRegion) else region
        inputs, magnitudes = summands(exact, self.logged), abs(self.matrix).T
        with np.errstate(invalid="ignore"):
            low, high = inputs.spans(self.matrix)
            if isinstance(region, PaddedRegion):
                slack = 2 * region.roundoff * (inputs.sizes @ magnitudes)
                low, high = low - slack, high + slack
        if not (moves := np.less(*region.bounds)).all():  # a sum of exact cells is as predicted
            is_exact, sums = moves @ magnitudes == 0, self.apply(exact.points)
            low, high = np.where(is_exact, sums, low), np.where(is_exact, sums, high)
        # A sum of opposite infinities is NaN, and may be anything.
        return np.fmax(low, -np.inf), np.fmin(high, np.inf)


def summands(region: Region, logged: Indices | None) -> Region:
    """The region in the columns that are summed."""
    return region if logged is None else LogTransform(logged).carry(region)
