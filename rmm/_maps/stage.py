"""What a feature map is, before and after it is fitted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, TypeAlias

import numpy as np

from .._model.sets import Region
from .._support.types import Floats, Indices

Names: TypeAlias = tuple[str, ...] | None


class Stage(ABC):
    """A fitted map. Each is a dataclass of arrays, which is how model files store it."""

    kind: ClassVar[str]  # its name in a model file
    mixes: ClassVar[bool] = False  # whether a feature may depend on several columns

    def apply(self, X: Floats) -> Floats:
        """The features of dense rows. A map that can only come last need not form them."""
        raise TypeError(f"{self.kind} must be the last map")

    @abstractmethod
    def carry(self, region: Region) -> Region:
        """Sets of features that hold the image of every point of the region."""

    @abstractmethod
    def width(self, p: int) -> int:
        """How many features it makes of p. ``ValueError`` if it cannot take p."""

    def names(self, names: Names) -> Names:
        """The names of the columns to which effects and ``monotonic_cst`` refer."""
        return names

    def sources(self, p: int) -> Indices:
        """For each feature that it makes, which of those columns it rises with."""
        return np.arange(self.width(p))

    def scores(self, X: Floats, weights: Floats) -> Floats:
        """The features times weights of shape (k, width): shape (n, k)."""
        return self.apply(X) @ weights.T

    def folded(self, weights: Floats) -> Floats | None:
        """Weights on its input that give the same scores; None if it is not linear."""
        return None

    # The rest is for a map that treats each column on its own.

    def on_column(self, x: Floats, column: int) -> Floats:
        """The feature that these values of a column give."""
        raise TypeError(f"{self.kind} makes no one feature of a column")

    def undone(self, features: Floats, column: int) -> Floats:
        """The inverse of ``on_column``."""
        raise TypeError(f"{self.kind} makes no one feature of a column")

    def effect(self, x: Floats, column: int, w: Floats) -> Floats:
        """What these values of a column add to a score."""
        return w[column] * self.on_column(x, column)

    def corners(self, column: int) -> Floats | None:
        """Where that effect bends, if it is piecewise linear."""
        return None


class Map(ABC):
    """The caller's choice of a map, which holds nothing that was learned."""

    _saturates: ClassVar[bool] = False  # whether it is flat far out, so that sets need no ends

    @abstractmethod
    def _fit(self, region: Region, names: Names, counted: Indices | slice) -> Stage:
        """Learn from the rows of the region that are ``counted``."""
