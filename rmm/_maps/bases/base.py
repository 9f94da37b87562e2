"""What every basis provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from ..._model.sets import CentredSets, Region
from ..._support.types import Floats, Indices, Matrix
from .padded import PaddedRegion
from .trainer import FixedFeatures, Trainer


class Basis(ABC):
    """Functions of the transformed columns: a dataclass of arrays, as model files store it.

    Rows and regions are in those columns, and ``w`` has a weight for each function.
    """

    kind: ClassVar[str]  # its name in a model file
    saturates: ClassVar[bool] = True  # whether it is flat far out, so that sets need no ends
    only_compares: ClassVar[bool] = False  # whether it does no arithmetic on the cells

    @abstractmethod
    def width(self, p: int) -> int:
        """How many functions it has. ``ValueError`` if it cannot take p columns."""

    @abstractmethod
    def scores(self, X: Matrix, weights: Floats) -> Floats:
        """The weighted sums, for weights of shape (k, width): shape (n, k)."""

    def rounding(self, weights: Floats) -> Floats | float:
        """How near to zero a score may come by rounding alone, if ties are common in this basis."""
        return 0.0

    def error(self, region: PaddedRegion, gross_weights: Floats) -> Floats | float:
        """A bound on the rounding that ``least`` leaves out. It broadcasts to (n, k)."""
        return self.rounding(gross_weights)

    @abstractmethod
    def least(self, region: PaddedRegion, weights: Floats) -> Floats:
        """A lower bound on each of k weighted sums over each row's set: shape (n, k)."""

    def guess_radii(
        self, region_at: Callable[[float], PaddedRegion], weights: Floats, intercepts: Floats
    ) -> Floats | None:
        """For each row, about the multiple of its set at which one of k sums falls to zero.

        Only a basis whose ``least`` falls in steps has to help a root finder in this way.
        """
        return None

    @abstractmethod
    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        """Allowed rows, in the caller's units, where the weighted sum may be least, or below −b."""

    def soft_slopes(self, region: Region, X: Floats, w: Floats, blur: float) -> Floats | None:
        """The gradient of the weighted sum at the rows X, once its steps are blurred by a share of
        each row's set: shape (n, p). None if ``attacks`` leaves nothing to gain from it."""
        return None

    @abstractmethod
    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        """The t parts of the weighted sum, shape (n, t); and a sparse matrix of shape (t, p) that
        is non-zero where a part depends on a column: 1, or the column's share of a direction."""


class TrainableBasis(Basis):
    """A basis as a fit first has it, before any problem is solved."""

    merges_rows: ClassVar[bool] = False  # whether one multiplier may stand for several rows

    @abstractmethod
    def trainer(self, region: Region, classes: Indices, weights: Floats | None) -> Trainer:
        """For the training rows' sets, classes and sample weights."""

    @abstractmethod
    def gather(
        self, answers: Mapping[int, tuple[Floats, Any]], n_scores: int, p: int
    ) -> tuple[Basis, Any]:
        """The fitted basis on p columns, and its weights: an array or ``TrimmedRows``, by score.

        ``answers`` has w, and what else the trainer learned, for each score that was solved for.
        """

    def signs(self, by_column: Floats) -> Floats:
        """``monotonic_cst`` as the trainer takes it."""
        return by_column


class AdditiveBasis(TrainableBasis):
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

    @abstractmethod
    def falls(self, region: Region, w: Floats) -> Floats:
        """The most that the weighted sum can fall as each cell moves alone: shape (n, p)."""

    def corners(self, column: int) -> Floats | None:
        """Where that effect bends, if it does."""
        return None

    def trainer(self, region: Region, classes: Indices, weights: Floats | None) -> Trainer:
        return FixedFeatures(self.placed(region))

    def gather(
        self, answers: Mapping[int, tuple[Floats, Any]], n_scores: int, p: int
    ) -> tuple[Basis, Floats]:
        weights = np.zeros((n_scores, self.width(p)))
        for score, (w, _) in answers.items():
            weights[score] = w
        return self, weights

    def signs(self, by_column: Floats) -> Floats:
        """A column's sign goes to every function that rises with it."""
        return by_column[self.sources(len(by_column))]

    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        from scipy.sparse import eye_array

        parts = X.copy()
        for column in range(X.shape[1]):
            parts[:, column] = self.effect(X[:, column], column, w)
        return parts, eye_array(X.shape[1], format="csr")
