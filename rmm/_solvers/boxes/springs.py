"""The loss as Newton's method sees it: each row pushes back with a force α that is continuous."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..._model.losses import MarginLoss, SmoothLoss
from ..._support.types import Floats
from . import kernels

# From a step's length to the change in each margin, its derivative, and minus its second one.
Path = Callable[[float], tuple[Floats, Floats, Floats]]

_FLAT = 0.05  # a line search ends at this share of its first slope
_NEGLIGIBLE = 1e-12  # of the largest curvature


class Springs(ABC):
    """The margins, and the multipliers α that they call for."""

    margins: Floats
    alpha: Floats
    curvatures: Floats  # how fast each α falls with its margin
    strain = 0.0  # how far, in units of the objective, the springs are from standing for the loss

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
        """``advance``, along any path."""
        low, high, length, first_rate = 0.0, np.inf, min(1.0, longest), path(0.0)[1]
        for _ in range(kernels.MOST_TRIALS):
            shift, rate, sag = path(taken := length)
            alpha, curvatures = self.probe(shift)
            here = slope + length * bend + float((self.alpha * first_rate - alpha * rate).sum())
            if abs(here) <= -_FLAT * slope or (here < 0 and length == longest):
                break
            low, high = (length, high) if here < 0 else (low, length)
            curvature = bend + float((curvatures * rate) @ rate + alpha @ sag)
            length = min(longest, length - here / max(curvature, abs(here) / (4 * length)))
            if not low < length < high:
                length = (low + high) / 2
        self.move(shift)
        return taken

    def tighten(self, factor: float) -> None:
        """Stand for the loss more closely, about the present multipliers."""
        return

    def give_way(self) -> None:
        """Near the optimum, leave the last digits to the loss itself, if it is smooth."""
        return


class SmoothSprings(Springs):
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


class RampSprings(Springs):
    """The augmented Lagrangian of a kink at margin 1: α = anchor + stiffness·(1 − m), clipped.

    Where that has the optimum's α for its anchor, it has the same minimiser at any stiffness.
    """

    _anchor: Floats
    _trial: Floats  # α before it is clipped

    def __init__(
        self, loss: MarginLoss, margins: Floats, anchor: Floats, stiffness: Floats
    ) -> None:
        self._caps, self.margins, self._stiffness = np.array(loss.most_alpha), margins, stiffness
        self.alpha, self.curvatures = anchor, np.empty(len(anchor))
        self.tighten(1.0)

    def probe(self, shift: Floats) -> tuple[Floats, Floats]:
        trial = self._trial - self._stiffness * shift
        alpha = np.minimum(np.maximum(trial, 0), self._caps)
        return alpha, self._stiffness * (alpha == trial)

    def move(self, shift: Floats) -> None:
        self._move(shift, 1.0)

    def state(self) -> tuple[Floats, ...]:
        """The arrays, for a kernel that moves and tightens the springs in place."""
        self.alpha, self._anchor = self.alpha.copy(), self._anchor.copy()
        return (
            self._trial,
            self._stiffness,
            self._caps,
            self._anchor,
            self.margins,
            self.alpha,
            self.curvatures,
        )

    def advance(self, change: Floats, slope: float, bend: float, longest: float) -> float:
        ramps = self._trial, self._stiffness, self._caps, change
        self._move(change, length := kernels.ramp_search(*ramps, slope, bend, longest))
        return length

    def tighten(self, factor: float) -> None:
        self._anchor, self._stiffness = self.alpha, self._stiffness * factor
        self._trial = self._anchor + self._stiffness * (1 - self.margins)
        self._move(self._stiffness, 0.0)

    def _move(self, change: Floats, length: float) -> None:
        self.alpha = np.empty(len(change))  # the last may be held by a candidate
        ramps = self._trial, self._stiffness, self._caps, change, length, self._anchor
        self.strain = kernels.move_ramps(*ramps, self.margins, self.alpha, self.curvatures)


class SeriesSprings(RampSprings):
    """The same for a loss that is itself a spring, with which these are in series.

    Such a loss needs them only where it is so stiff that each step would find a single row.
    """

    def __init__(
        self, loss: MarginLoss, margins: Floats, anchor: Floats, stiffness: Floats
    ) -> None:
        self._loss_give, self._own_give = loss.give / loss.costs, 1 / stiffness
        super().__init__(loss, margins, anchor, stiffness)

    def tighten(self, factor: float) -> None:
        self._anchor, self._own_give = self.alpha, self._own_give / factor
        self._stiffness = 1 / (self._own_give + self._loss_give)
        self._trial = self._stiffness * (self._own_give * self._anchor + (1 - self.margins))
        self._move(self._stiffness, 0.0)

    def give_way(self) -> None:
        self.tighten(np.inf)
