"""The loss as Newton's method sees it: each row's multiplier α is continuous in its margin."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..._model.losses import MarginLoss, SmoothLoss
from ..._support.roots import find_root
from ..._support.types import Floats
from . import kernels

# From a step's length to the change in each margin, its derivative, and minus its second one.
Path = Callable[[float], tuple[Floats, Floats, Floats]]

_FLAT = 0.05  # a line search ends at this share of its first slope
_NEGLIGIBLE = 1e-12  # of the largest curvature


class Multipliers(ABC):
    """The margins, and the multipliers α that they call for."""

    margins: Floats
    alpha: Floats
    curvatures: Floats  # how fast each α falls with its margin
    residual = 0.0  # Σ (α − anchor)²/σ: how far the augmented loss is from the loss

    @abstractmethod
    def probe(self, shift: Floats) -> tuple[Floats, Floats]:
        """The α and curvatures if the margins changed by ``shift``."""

    @abstractmethod
    def move(self, shift: Floats) -> None: ...

    def advance(self, change: Floats, slope: float, bend: float, longest: float) -> float:
        """Move the margins by the best multiple of ``change``, up to ``longest``: that multiple.

        ``slope`` is the objective's along the step, and ``bend`` the penalty's curvature.
        """
        level = np.zeros(len(change))
        return self.follow(lambda length: (length * change, change, level), slope, bend, longest)

    def follow(self, path: Path, slope: float, bend: float, longest: float) -> float:
        """``advance``, along any path. The path is last evaluated at the length returned."""
        looked, (shift, rate, concavity) = 0.0, path(0.0)
        first_gains = self.alpha * rate
        first = self._first_length(rate, slope, bend + float(self.alpha @ concavity), longest)

        def derivatives(length: float) -> tuple[float, float]:
            nonlocal looked, shift
            looked, (shift, rate, concavity) = length, path(length)
            alpha, curvatures = self.probe(shift)
            here = slope + length * bend + float((first_gains - alpha * rate).sum())
            return here, bend + float((curvatures * rate) @ rate + alpha @ concavity)

        length = find_root(derivatives, -_FLAT * slope, first or 1.0, longest)
        self.move(shift if length == looked else path(length)[0])
        return length

    def _first_length(self, change: Floats, slope: float, bend: float, longest: float) -> float:
        """Where to look first along a path whose tangent is ``change``."""
        return 1.0

    def update(self, factor: float) -> None:
        """Make the present α the anchor, and multiply the penalty parameter σ by ``factor``."""
        return

    def drop_proximal_term(self) -> None:
        """Near the optimum, leave the last digits to the loss itself, if it is smooth."""
        return


class SmoothMultipliers(Multipliers):
    """A smooth loss stands for itself."""

    def __init__(self, loss: SmoothLoss, margins: Floats) -> None:
        self._loss, self.margins = loss, margins
        self.move(np.zeros(len(margins)))

    def probe(self, shift: Floats) -> tuple[Floats, Floats]:
        loss, margins = self._loss, self.margins + shift
        return loss.costs * loss.slopes(margins), loss.costs * loss.curvatures(margins)

    def move(self, shift: Floats) -> None:
        self.alpha, self.curvatures = self.probe(shift)
        self.curvatures[self.curvatures < _NEGLIGIBLE * self.curvatures.max()] = 0
        self.margins = self.margins + shift


class HingeMultipliers(Multipliers):
    """The augmented Lagrangian of a kink at margin 1: α = anchor + σ·(1 − m), clipped.

    Where that has the optimum's α for its anchor, it has the same minimiser at any σ.
    """

    _anchor: Floats
    _trial: Floats  # α before it is clipped

    def __init__(self, loss: MarginLoss, margins: Floats, anchor: Floats, sigma: Floats) -> None:
        self._caps, self.margins, self._sigma = np.array(loss.most_alpha), margins, sigma
        self.alpha, self.curvatures = anchor, np.empty(len(anchor))
        self.update(1.0)

    def probe(self, shift: Floats) -> tuple[Floats, Floats]:
        trial = self._trial - self._sigma * shift
        alpha = np.minimum(np.maximum(trial, 0), self._caps)
        return alpha, self._sigma * (alpha == trial)

    def move(self, shift: Floats) -> None:
        self._move(shift, 1.0)

    def state(self) -> tuple[Floats, ...]:
        """The arrays, for a kernel that moves and updates the multipliers in place."""
        self.alpha, self._anchor = self.alpha.copy(), self._anchor.copy()
        return (
            self._trial,
            self._sigma,
            self._caps,
            self._anchor,
            self.margins,
            self.alpha,
            self.curvatures,
        )

    def advance(self, change: Floats, slope: float, bend: float, longest: float) -> float:
        self._move(change, length := self._first_length(change, slope, bend, longest))
        return length

    def _first_length(self, change: Floats, slope: float, bend: float, longest: float) -> float:
        """The best length along the tangent itself."""
        arrays = self._trial, self._sigma, self._caps, change
        return kernels.line_search(*arrays, slope, bend, longest)

    def update(self, factor: float) -> None:
        self._anchor, self._sigma = self.alpha, self._sigma * factor
        self._trial = self._anchor + self._sigma * (1 - self.margins)
        self._move(self._sigma, 0.0)

    def _move(self, change: Floats, length: float) -> None:
        self.alpha = np.empty(len(change))  # the last may be held by a candidate
        arrays = self._trial, self._sigma, self._caps, change, length, self._anchor
        self.residual = kernels.move_multipliers(*arrays, self.margins, self.alpha, self.curvatures)


class SquaredHingeMultipliers(HingeMultipliers):
    """The same for the squared hinge, whose dual term adds its own curvature to 1/σ.

    It needs augmenting only where C is so large that each step would find a single row.
    """

    def __init__(self, loss: MarginLoss, margins: Floats, anchor: Floats, sigma: Floats) -> None:
        self._dual_curvature, self._proximal_weight = loss.dual_curvature / loss.costs, 1 / sigma
        super().__init__(loss, margins, anchor, sigma)

    def update(self, factor: float) -> None:
        self._anchor, self._proximal_weight = self.alpha, self._proximal_weight / factor
        self._sigma = 1 / (self._proximal_weight + self._dual_curvature)
        self._trial = self._sigma * (self._proximal_weight * self._anchor + (1 - self.margins))
        self._move(self._sigma, 0.0)

    def drop_proximal_term(self) -> None:
        self.update(np.inf)
