"""What every transform provides."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias

from ..._model.sets import Region
from ..._support.types import Floats

Names: TypeAlias = tuple[str, ...] | None


class Transform(ABC):
    """A fitted map from columns to columns: a dataclass of arrays, as model files store it."""

    kind: ClassVar[str]  # its name in a model file
    mixes: ClassVar[bool] = False  # whether a new column may depend on several old ones

    @abstractmethod
    def apply(self, X: Floats) -> Floats:
        """The new columns of dense rows."""

    @abstractmethod
    def carry(self, region: Region) -> Region:
        """Sets that hold the image of every point of the region."""

    @abstractmethod
    def width(self, p: int) -> int:
        """How many columns it makes of p. ``ValueError`` if it cannot take p."""

    def names(self, names: Names) -> Names:
        """The names by which later maps and ``monotonic_cst`` know the new columns."""
        return names

    def dependence(self, p: int) -> Any:
        """A sparse matrix of shape (width, p): 1 where a new column uses an old one."""
        from scipy.sparse import eye_array

        return eye_array(p, format="csr")

    def require_finite(self, X: Floats) -> None:  # noqa: B027 (most images are finite)
        """Raise an error that names the cell, if the image of a row is infinite."""

    def named(self, names: Names) -> Transform:
        """The same, knowing what to call its columns in messages."""
        return self

    def least_input(self, p: int) -> Floats | float:
        """The least value that it takes in each of the first p columns."""
        return -math.inf

    def folded(self, weights: Floats) -> Floats | None:
        """Weights on its input that give the same scores; None if it is not linear."""
        return None

    # These two are for drawing a transform that does not mix columns.

    def on_column(self, x: Floats, column: int) -> Floats:
        """What these values of a column become."""
        return x

    def undone(self, values: Floats, column: int) -> Floats:
        """The inverse of ``on_column``."""
        return values
