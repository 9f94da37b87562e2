"""Any norm that can be written in cvxpy."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..._support.public import public
from ..._support.types import Floats, Matrix
from .base import Set, own_radius
from .norm import Norm
from .region import CentredSets
from .uncertainty import Uncertainty

_AGREEMENT = 1e-6  # between a dual norm and the solver's maximum, which is good to about 1e-9
_PROBES = 8


class Written(Norm):
    """A norm and its dual, as functions of a cvxpy vector."""

    name, label, has_formula = "custom", "custom", False

    def __init__(self, norm: Callable[[Any], Any], dual_norm: Callable[[Any], Any]) -> None:
        self.norm, self.dual_norm = norm, dual_norm
        self._checked: set[int] = set()
        self._axis_reach: dict[int, Floats] = {}

    def length(self, z: Floats) -> Floats:
        return _values(self.norm, z)

    def dual(self, v: Floats) -> Floats:
        return _values(self.dual_norm, v)

    def steepest(self, v: Floats) -> Floats:
        return np.array([self._subgradient(row) if row.any() else row for row in v])

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        return cp.hstack([self.dual_norm(v[row]) for row in range(v.shape[0])])

    def axis_reach(self, k: int) -> Floats:
        if k not in self._axis_reach:
            self._axis_reach[k] = np.array([self.dual(np.eye(1, k, j))[0] for j in range(k)])
        return self._axis_reach[k]

    def check(self, k: int) -> None:
        """Refuse a pair that some test vector of length k shows not to be dual."""
        if k not in self._checked:
            if not np.allclose(ratios := self.ratios(k), 1, rtol=_AGREEMENT, atol=0):
                raise _not_dual(ratios)
            self._checked.add(k)

    def check_shape(self) -> None:
        """Refuse a pair that is dual for no length of vector, before the true length is known.

        They may be written for that length alone: on others they may fail, or be off in scale.
        """
        try:
            probes = [self.ratios(k) for k in (3, 7)]
        except Exception:
            return
        if not any(np.allclose(ratios, ratios[0], rtol=_AGREEMENT, atol=0) for ratios in probes):
            raise _not_dual(probes[0])

    def ratios(self, k: int) -> Floats:
        """``dual_norm`` of some vectors, over the largest z·v in the unit ball of ``norm``."""
        import cvxpy as cp

        for name, function in (("norm", self.norm), ("dual_norm", self.dual_norm)):
            value = function(cp.Variable(k))
            if not isinstance(value, cp.Expression) or value.size != 1 or not value.is_convex():
                raise ValueError(
                    f"Custom's {name} must turn a cvxpy vector into one convex cvxpy expression. "
                    "Build it from cvxpy's functions, such as cp.norm1 and cp.maximum."
                )
        rng = np.random.default_rng(0)
        spreads = np.linspace(0, 2, _PROBES)[:, None]  # from even entries to a few that dominate
        v = rng.choice([-1.0, 1.0], (_PROBES, k)) * np.exp(spreads * rng.normal(size=(_PROBES, k)))
        claimed = self.dual(v)
        if not np.allclose([self.dual(-v), self.dual(3 * v) / 3], claimed, rtol=1e-9, atol=0):
            raise ValueError(
                "Custom's dual_norm is not a norm: its value must not change with the vector's "
                "sign, and must grow in proportion to it. For lopsided errors, use a Box."
            )
        with np.errstate(divide="ignore", invalid="ignore"):
            return claimed / np.array([row @ self._maximiser(row) for row in v])

    def _subgradient(self, v: Floats) -> Floats:
        """cvxpy can differentiate most of its functions; the rest take a solve."""
        import cvxpy as cp

        point = cp.Variable(len(v), value=v / np.abs(v).max())
        with suppress(NotImplementedError):
            value = self.dual_norm(point)
            if (slope := value.grad[point]) is not None:
                z = np.ravel(slope.toarray() if hasattr(slope, "toarray") else slope)
                z = self.into_ball(z[None])[0]
                if z @ point.value >= value.value * (1 - 1e-12):
                    return z
        return self._maximiser(v)

    def _maximiser(self, v: Floats) -> Floats:
        import cvxpy as cp

        z, pull = cp.Variable(len(v)), v / np.abs(v).max()
        cp.Problem(cp.Minimize(self.norm(z)), [pull @ z == 1]).solve(solver="CLARABEL")
        length = 0.0 if z.value is None else self.length(z.value[None])[0]
        return z.value / length if length > 0 else np.full(len(v), np.nan)


@public("rmm.sets")
class Custom(Set):
    """Each row lies within ``radius`` of where it was seen, in a norm of your own.

    Parameters
    ----------
    radius : float or array-like of shape (n,)
    norm, dual_norm : callable
        Each turns a cvxpy vector of shape (p,) into a scalar cvxpy expression. ``dual_norm(v)``
        must be the largest ``z @ v`` with ``norm(z) <= 1``. That is tested on a few vectors, and
        every certificate relies on it.

    Examples
    --------
    >>> import cvxpy as cp, rmm
    >>> any_two = rmm.sets.Custom(  # any two features move by up to 0.5
    ...     0.5,
    ...     norm=lambda z: cp.maximum(cp.norm_inf(z), cp.norm1(z) / 2),
    ...     dual_norm=lambda v: cp.sum_largest(cp.abs(v), 2),
    ... )
    >>> rmm.solve_rm([[1, 1, 1], [-1, -1, -1]], [1, -1], any_two).w.round(4)
    array([0.5, 0.5, 0.5])
    """

    _norm: Written

    def __init__(
        self, radius: Any, *, norm: Callable[[Any], Any], dual_norm: Callable[[Any], Any]
    ) -> None:
        if not callable(norm) or not callable(dual_norm):
            raise TypeError("Custom's norm and dual_norm must be functions of a cvxpy vector.")
        self._set(_tables={"radius": own_radius(radius)}, _norm=Written(norm, dual_norm))
        self._norm.check_shape()

    def _arguments(self) -> dict[str, Any]:
        functions = {"norm": self._norm.norm, "dual_norm": self._norm.dual_norm}
        return {"radius": self._tables["radius"].values} | functions

    def _about(self, X: Matrix) -> CentredSets:
        self._norm.check(X.shape[1])  # only here is the length of the vectors known
        return CentredSets(X, Uncertainty.of(self._norm, self._extents("radius", X.shape), X.shape))


def _values(function: Callable[[Any], Any], vectors: Floats) -> Floats:
    import cvxpy as cp

    rows = np.nan_to_num(vectors)
    values = np.array([np.ravel(function(cp.Constant(row)).value)[0] for row in rows], dtype=float)
    return np.where(np.isfinite(vectors).all(axis=1), values, np.inf)


def _not_dual(ratios: Floats) -> ValueError:
    worst = ratios[np.argmax(np.abs(np.nan_to_num(ratios) - 1))]
    return ValueError(
        f"Custom's norm and dual_norm are not dual: for a test vector v, dual_norm(v) is "
        f"{worst:.6g} times the largest z·v with norm(z) <= 1. Correct one of the two."
    )
