"""What the judge and the solvers ask of a loss."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from ..._support.roots import find_root
from ..._support.types import Floats, least
from ..penalty import Penalty

_CLOSE = 1e-9  # from this near the best intercept, one step of Newton's reaches rounding error


@dataclass(frozen=True)
class MarginLoss(ABC):
    """Σ C_i ℓ(m_i) over the worst-case margins, for a convex ℓ that never rises."""

    costs: Floats  # the C_i: shape (n,)

    name: ClassVar[str]
    hard: ClassVar[bool] = False  # whether margins are constrained, so that no answer may exist
    smooth: ClassVar[bool] = False  # whether this is a ``SmoothLoss``
    free_from: ClassVar[float] = 1.0  # ℓ is zero from this margin on
    dual_curvature: ClassVar[float] = 0.0  # −g″ of the dual term g, if that is constant

    def take(self, rows: Any) -> Self:
        return type(self)(self.costs[rows])

    def with_costs(self, costs: Floats) -> Self:
        return type(self)(costs)

    @abstractmethod
    def objective(self, penalty: Penalty, w: Floats, margins: Floats) -> float:
        """The objective at w; given lower bounds on the margins, a bound on the optimum."""

    @abstractmethod
    def lower_bound(
        self, penalty: Penalty, alpha: Floats, length: float, largest: float, spare: float
    ) -> float:
        """What α proves, given the ℓ2 and ℓ∞ norms of shrink(Σ α_i y_i (x_i + z_i)).

        The share ``spare`` of what α gains is given up, for rounding.
        """

    @property
    def most_alpha(self) -> Floats:
        """The upper end of each multiplier's range, which starts at zero."""
        return self.costs

    @abstractmethod
    def best_intercept(self, margins: Floats, signs: Floats) -> float:
        """The b that is best to add to margins taken at b = 0; the midpoint if there are many."""

    @abstractmethod
    def conic_form(self, ceiling: float) -> tuple[Any, Any]:
        """In cvxpy: the level that each margin must reach, and the cost of those levels.

        The optimum is known to be at most ``ceiling``, which may be used to tame huge costs.
        """

    @abstractmethod
    def expression(self, margins: Any) -> Any:
        """The loss in cvxpy, as a function of concave margins alone."""


class SoftLoss(MarginLoss):
    """A finite loss. Its dual term is C g(α/C), where g(s) is the least ℓ(m) + s·m."""

    @staticmethod
    @abstractmethod
    def value(margins: Floats) -> Floats:
        """ℓ of each margin."""

    @staticmethod
    @abstractmethod
    def dual_value(shares: Floats) -> Floats:
        """g of each s = α/C."""

    def objective(self, penalty: Penalty, w: Floats, margins: Floats) -> float:
        return penalty.value(w) + float((self.costs * self.value(margins)).sum())

    def lower_bound(
        self, penalty: Penalty, alpha: Floats, length: float, largest: float, spare: float
    ) -> float:
        share, conjugate = penalty.conjugate(length, largest)
        gains = self.costs * self.dual_value(share * alpha / self.costs)
        return float(gains.sum() - spare * np.abs(gains).sum()) - conjugate


class SmoothLoss(SoftLoss):
    """A loss with a continuous slope, on which Newton's method and descent can work directly."""

    smooth = True

    @staticmethod
    @abstractmethod
    def slopes(margins: Floats) -> Floats:
        """−ℓ′ of each margin, which is α/C at the optimum."""

    @staticmethod
    @abstractmethod
    def curvatures(margins: Floats) -> Floats:
        """ℓ″ of each margin."""

    @staticmethod
    @abstractmethod
    def margin_at(shares: Floats, rest: Floats) -> tuple[Floats, Floats]:
        """g′ and −g″ of each s: the margin at which −ℓ′ = s, and how fast that falls with s.

        ``rest`` is 1 − s, which the caller may know more accurately.
        """

    def best_intercept(self, margins: Floats, signs: Floats) -> float:
        """The root of the loss's slope in b."""
        plus, minus = least_by_class(margins, signs)
        if plus + minus >= 2 * self.free_from:  # a whole interval has no loss
            return (minus - plus) / 2
        start = -float((signs * margins).mean())
        margins, signed = margins + start * signs, self.costs * signs

        @cache
        def newton_step(b: float) -> float:
            moved = margins + b * signs
            descent = float(signed @ self.slopes(moved))
            bend = max(float(self.costs @ self.curvatures(moved)), 1e-100 * abs(descent))
            return descent / bend if bend else 0.0

        b, first = 0.0, newton_step(0.0)
        if abs(first) > _CLOSE:
            side, trial = math.copysign(1, first), min(abs(first), 4.0)
            b = side * find_root(lambda t: (-side * newton_step(side * t), 1.0), _CLOSE, trial)
        return start + b + (newton_step(b) if abs(newton_step(b)) <= _CLOSE else 0.0)


def least_by_class(values: Floats, signs: Floats) -> tuple[float, float]:
    """The least value among the positive rows, and among the negative ones."""
    positive = signs > 0
    return least(values.compress(positive)), least(values.compress(~positive))
