"""Balls of any order."""

from __future__ import annotations

from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np

from ..._data.validation import check_real
from ..._support.public import public
from ..._support.types import Floats, Matrix
from .base import Set, own_radius
from .diamond import Diamond
from .euclidean import Euclidean
from .maximum import Maximum
from .norm import Bound, Norm
from .region import CentredSets
from .uncertainty import Uncertainty

NORMS: dict[str, Norm] = {norm.name: norm for norm in (Euclidean(), Maximum(), Diamond())}
_EXPONENT_ERROR = 1e-8  # which changes a norm of k entries by a share of at most log k times this


class Power(Norm):
    """The ℓq norm for 1 < q < ∞, whose dual has the order q/(q − 1)."""

    order: float

    def __init__(self, order: float) -> None:
        self.order, self._dual_order = order, order / (order - 1)
        self.name, self.label = f"l{order:.17g}", f"ℓ{order:g}"

    def length(self, z: Floats) -> Floats:
        return _length(z, self.order)

    def dual(self, v: Floats) -> Floats:
        return _length(v, self._dual_order)

    def steepest(self, v: Floats) -> Floats:
        z = np.sign(v) * _shares(v) ** (self._dual_order - 1)
        return self.into_ball(z)

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        exponent = _fraction_near(1 / self._dual_order)
        order, most = 1 / exponent if exponent else np.inf, exponent.denominator
        return cp.hstack([cp.pnorm(v[row], order, max_denom=most) for row in range(v.shape[0])])

    def bound(self, v: Any, t: Any) -> Bound:
        """In second-order cones, which every back end takes. ``cp.pnorm`` would warn of them.

        ‖v‖ ≤ t in the order d just if |v| ≤ s^(1/d) t^(1 − 1/d) for some shares s that sum to t.
        """
        import cvxpy as cp

        (m, k), exponent = v.shape, _fraction_near(1 / self._dual_order)
        copy, sizes, shares = (cp.Variable(m * k) for _ in range(3))
        tie, level = cp.vec(v, order="C") == copy, t[np.arange(m).repeat(k)]
        totals = cp.sum(cp.reshape(shares, (m, k), order="C"), axis=1)
        cones = _below_geometric_mean(sizes, shares, level, exponent)
        constraints = [tie, cp.abs(copy) <= sizes, totals == t, *cones]
        return Bound(constraints, lambda: np.reshape(tie.dual_value, (m, k)))


@public("rmm.sets")
class Ball(Set):
    """Each row lies within ``radius`` of where it was seen, in the ℓq norm of the given order.

    Parameters
    ----------
    radius : float or array-like of shape (n,)
    order : float, default=2
        From 1 to ``inf``. The orders 1, 2 and ``inf`` are the same as ``norm="l1"``, ``"l2"`` and
        ``"linf"``.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1.0, 1.0], [-1.0, -1.0]], [1, -1]
    >>> rmm.solve_rm(X, y, rmm.sets.Ball(0.5, order=3)).w.round(3)
    array([0.829, 0.829])
    """

    def __init__(self, radius: Any, order: float = 2) -> None:
        if not check_real(order, "order", "a number from 1 to inf") >= 1:
            raise ValueError(f"order must be a number from 1 to inf, not {order}.")
        named = [norm for norm in NORMS.values() if norm.order == order]
        norm = named[0] if named else Power(float(order))
        self._set(_tables={"radius": own_radius(radius)}, _norm=norm)

    def _arguments(self) -> dict[str, Any]:
        return {"radius": self._tables["radius"].values, "order": self._norm.order}

    def _about(self, X: Matrix) -> CentredSets:
        return CentredSets(X, Uncertainty.of(self._norm, self._extents("radius", X.shape), X.shape))


def _fraction_near(exponent: float) -> Fraction:
    """As short a one as will do, since each binary digit of its denominator costs a cone."""
    fractions = (Fraction(exponent).limit_denominator(2**digits) for digits in count())
    return next(near for near in fractions if abs(near - exponent) <= _EXPONENT_ERROR)


def _below_geometric_mean(z: Any, x: Any, y: Any, exponent: Fraction) -> list[Any]:
    """z ≤ x^(a/b) y^(1 − a/b) in each entry, for the exponent a/b, in second-order cones.

    That says that z is below the geometric mean of 2ⁿ factors: a of x, b − a of y, and the rest z
    itself. Factors are paired off by the binary digits of those counts, as carries are in a sum.
    """
    import cvxpy as cp

    a, b = exponent.as_integer_ratio()
    digits = b.bit_length()
    counts = [(x, a), (y, b - a), (z, 2**digits - b)]
    cones: list[Any] = []
    means: list[Any] = []
    for digit in range(digits):
        factors = means + [factor for factor, times in counts if times >> digit & 1]
        means = [cp.Variable(z.shape) for _ in factors[::2]]
        for mean, left, right in zip(means, factors[::2], factors[1::2], strict=True):
            cones.append(cp.SOC(left + right, cp.vstack([2 * mean, left - right])))
    return [*cones, z <= means[0]]


def _shares(v: Floats) -> Floats:
    """|v| over its largest entry, so that no power overflows."""
    largest = np.abs(v).max(axis=-1, keepdims=True)
    return np.abs(v) / np.where(largest > 0, largest, 1.0)


def _length(v: Floats, order: float) -> Floats:
    return np.abs(v).max(axis=-1) * (_shares(v) ** order).sum(axis=-1) ** (1 / order)
