"""What every basis provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from ..._model.sets import CentredSets, Region
from ..._support.types import Floats, Indices, Matrix


class Basis(ABC):
    """Functions of the transformed columns: a dataclass of arrays, as model files store it.

    Rows and regions are in those columns, and ``w`` has a weight for each function.
    """

    kind: ClassVar[str]  # its name in a model file
    saturates: ClassVar[bool] = True  # whether it is flat far out, so that sets need no ends

    @abstractmethod
    def width(self, p: int) -> int:
        """How many functions it has. ``ValueError`` if it cannot take p columns."""

    @abstractmethod
    def scores(self, X: Matrix, weights: Floats) -> Floats:
        """The weighted sums, for weights of shape (k, width): shape (n, k)."""

    def rounding(self, weights: Floats) -> Floats | float:
        """How near to zero a score may come by rounding alone, if ties are common in this basis."""
        return 0.0

    @abstractmethod
    def least(self, region: Region, w: Floats) -> Floats:
        """A lower bound on the weighted sum over each row's set: shape (n,)."""

    @abstractmethod
    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        """Allowed rows, in the caller's units, where the weighted sum may be least, or below −b."""

    @abstractmethod
    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        """The t parts of the weighted sum, shape (n, t); and a sparse matrix of shape (t, p) that
        is non-zero where a part depends on a column."""


class AdditiveBasis(Basis):
    """Each function rises with one column, and all are known before the problem is solved."""

    @abstractmethod
    def sources(self, p: int) -> Indices:
        """The column of each function."""

    @abstractmethod
    def placed(self, region: Region) -> CentredSets:
        """The features of the training problem, with sets that hold those of every allowed row."""

    @abstractmethod
    def effect(self, x: Floats, column: int, w: Floats) -> Floats:
        """What these values of a column add to the weighted sum."""

    def corners(self, column: int) -> Floats | None:
        """Where that effect bends, if it does."""
        return None

    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        from scipy.sparse import eye_array

        parts = X.copy()
        for column in range(X.shape[1]):
            parts[:, column] = self.effect(X[:, column], column, w)
        return parts, eye_array(X.shape[1], format="csr")
