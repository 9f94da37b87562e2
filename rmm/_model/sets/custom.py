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
_TIGHT = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-9)  # for Clarabel
_OUTWARDS = 1 + 1e-8  # covers a solver's error: too large a value only makes a proof claim less


class Written(Norm):
    """A norm and its dual, as functions of a cvxpy vector."""

    name, label, has_formula = "custom", "custom", False

    def __init__(self, norm: Callable[[Any], Any], dual_norm: Callable[[Any], Any]) -> None:
        self.norm, self.dual_norm = norm, dual_norm
        self._checked: set[int] = set()
        self._axis_reach: dict[int, Floats] = {}

    def length(self, z: Floats) -> Floats:
        # cvxpy's indicator of "z[j] == 0" lets small moves pass, so it is not relied on.
        moves_exact_column = z[:, self.axis_reach(z.shape[1]) == 0].any(axis=1)
        return np.where(moves_exact_column, np.inf, _values(self.norm, z))

    def into_ball(self, z: Floats) -> Floats:
        return super().into_ball(z * (self.axis_reach(z.shape[1]) > 0))

    def dual(self, v: Floats) -> Floats:
        return _values(self.dual_norm, v)

    def steepest(self, v: Floats) -> Floats:
        v = v * (self.axis_reach(v.shape[1]) > 0)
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
            # Random vectors miss a column that the dual leaves out, or weighs far too little.
            reach = self.axis_reach(k)
            lengths = np.array([_value(self.norm, np.eye(1, k, j)[0]) for j in range(k)])
            if (short := (reach + _AGREEMENT * reach.max()) * lengths < 1).any():
                raise _not_dual(reach[short] * lengths[short])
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
        if not np.allclose([self.dual(-v), self.dual(3 * v) / 3], claimed, rtol=1e-7, atol=0):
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
        return self.into_ball(self._maximiser(v)[None])[0]

    def _maximiser(self, v: Floats) -> Floats:
        """The z in the unit ball of ``norm`` with the largest z·v."""
        movable = self.axis_reach(len(v)) > 0
        best = self._maximiser_on(np.ones(len(v)), v)
        if not movable.all():
            # The solver's noise in an exact column may cost much, so try with none there too.
            pinned = self._maximiser_on(movable.astype(np.float64), v)
            return pinned if pinned @ v > best @ v else best
        return best

    def _maximiser_on(self, columns: Floats, v: Floats) -> Floats:
        import cvxpy as cp

        z, pull = cp.multiply(columns, cp.Variable(len(v))), v / np.abs(v).max()
        cp.Problem(cp.Minimize(self.norm(z)), [pull @ z == 1]).solve(solver="CLARABEL")
        length = 0.0 if z.value is None else _value(self.norm, z.value)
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
    >>> cylinder = rmm.sets.Custom(  # two features move within a disc, and the third on its own
    ...     0.5,
    ...     norm=lambda z: cp.maximum(cp.norm2(z[:2]), cp.abs(z[2])),
    ...     dual_norm=lambda v: cp.norm2(v[:2]) + cp.abs(v[2]),
    ... )
    >>> rmm.certified_radius([3, 4, 5], [[1, 1, 1]], cylinder).round(4)
    array([2.4])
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
    values = np.array([_value(function, row) for row in np.nan_to_num(vectors)], dtype=float)
    return np.where(np.isfinite(vectors).all(axis=1), values, np.inf)


def _value(function: Callable[[Any], Any], vector: Floats) -> float:
    import cvxpy as cp
    from cvxpy.atoms.suppfunc import SuppFuncAtom

    expression = function(cp.Constant(vector))
    if not expression.variables() and SuppFuncAtom not in expression.atoms():
        return np.ravel(expression.value)[0]
    # The value is itself an optimum, which cvxpy would find only roughly. A solver's tolerances
    # are partly absolute, so it gets a vector of moderate size.
    if not vector.any():
        return 0.0
    point, bound, size = cp.Variable(len(vector)), cp.Variable(), np.abs(vector).max()
    model = cp.Problem(cp.Minimize(bound), [function(point) <= bound, point == vector / size])
    return max(model.solve(solver="CLARABEL", **_TIGHT), 0.0) * size * _OUTWARDS


def _not_dual(ratios: Floats) -> ValueError:
    worst = ratios[np.argmax(np.abs(np.nan_to_num(ratios) - 1))]
    return ValueError(
        f"Custom's norm and dual_norm are not dual: for a test vector v, dual_norm(v) is "
        f"{worst:.6g} times the largest z·v with norm(z) <= 1. Correct one of the two. If a "
        "column j is exact, add cp.transforms.indicator([z[j] == 0]) to the norm."
    )
