"""The basis of a linear model: each column is its own feature."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._model.sets import CentredSets, Region
from ..._support.types import Floats, Indices, Matrix
from .base import AdditiveBasis


@dataclass(frozen=True)
class Identity(AdditiveBasis):
    saturates = False

    def width(self, p: int) -> int:
        return p

    def sources(self, p: int) -> Indices:
        return np.arange(p)

    def scores(self, X: Matrix, weights: Floats) -> Floats:
        return X @ weights.T

    def least(self, region: Region, w: Floats) -> Floats:
        return region.least(w)

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        yield region.lowest(w)

    def placed(self, region: Region) -> CentredSets:
        return region.placed()

    def effect(self, x: Floats, column: int, w: Floats) -> Floats:
        return w[column] * x
