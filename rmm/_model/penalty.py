"""The penalty R(w) = ridge/2 ‖w‖₂² + lasso ‖w‖₁, which is infinite where w has a forbidden sign."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.types import Floats, Indices


@dataclass(frozen=True)
class Penalty:
    """Its conjugate is R*(u) = ‖shrink(u)‖² / (2 ridge)."""

    ridge: float = 1.0
    lasso: float = 0.0
    signs: Floats | None = None  # (p,): −1, 0 or +1; None if all are 0

    @property
    def is_round(self) -> bool:
        """Whether it depends on ‖w‖₂ alone. Only then does the optimum lie in the rows' span."""
        return not self.lasso and self.signs is None

    def value(self, w: Floats) -> float:
        squares = 0.5 * self.ridge * float(w @ w)
        return squares + self.lasso * float(np.abs(w).sum()) if self.lasso else squares

    def allowed(self, w: Floats) -> Floats:
        """w, with every weight of a forbidden sign set to zero."""
        return w if self.signs is None else np.where(self.signs * w < 0, 0.0, w)

    def excess(self, u: Floats) -> Floats:
        """How far each u_j is beyond the range in which it leaves w_j at zero; negative within."""
        size = np.abs(u)
        if self.signs is not None:
            size = np.where(self.signs == 0, size, self.signs * u)
        return size - self.lasso if self.lasso else size

    def shrink(self, u: Floats) -> Floats:
        """u, soft-thresholded and without forbidden signs. At the optimum this is ridge × w."""
        return u if self.is_round else np.copysign(np.maximum(self.excess(u), 0), u) + 0.0

    def conjugate(self, length: float, largest: float) -> tuple[float, float]:
        """A share θ ≤ 1, and a bound on R*(θu), from bounds on ‖shrink(u)‖₂ and ‖shrink(u)‖∞.

        Without a ridge, R* is infinite until u is scaled into the range where shrink(u) = 0.
        """
        if self.ridge:
            return 1.0, length * length / (2 * self.ridge)
        return self.lasso / (self.lasso + largest), 0.0

    def expression(self, w: Any) -> Any:
        """R in cvxpy, apart from the signs."""
        import cvxpy as cp

        # With the factors inside, cvxpy's own variables are in the units of the objective.
        squares, sizes = cp.sum_squares(np.sqrt(self.ridge / 2) * w), cp.norm1(self.lasso * w)
        return squares + sizes if self.ridge and self.lasso else squares if self.ridge else sizes

    def constraints(self, w: Any) -> list[Any]:
        """The signs in cvxpy."""
        import cvxpy as cp

        if self.signs is None:
            return []
        held = np.flatnonzero(self.signs)
        return [cp.multiply(self.signs[held], w[held]) >= 0]

    def columns(self, ids: Indices) -> Penalty:
        signs = None if self.signs is None or not self.signs[ids].any() else self.signs[ids]
        return replace(self, signs=signs)

    def times(self, factor: float) -> Penalty:
        return replace(self, ridge=self.ridge * factor, lasso=self.lasso * factor)

    def in_units_of(self, unit: float) -> Penalty:
        """unit² × R(w/unit): the penalty once X is divided by ``unit``."""
        return replace(self, lasso=self.lasso * unit) if self.lasso else self


def check_monotonic_cst(given: Any, p: int, names: Any) -> Floats | None:
    """One sign a feature, from a sequence or a dict by name; None if nothing is constrained."""
    if given is None:
        return None
    if hasattr(given, "keys") and not isinstance(given, Mapping):  # a pandas Series
        given = dict(given) if all(isinstance(key, str) for key in given.index) else given
    if isinstance(given, Mapping):
        if names is None and not all(key in range(p) for key in given):
            raise ValueError(
                "monotonic_cst is a dict by name, but X has no column names. Pass a DataFrame, or "
                f"a list of {p} values."
            )
        names = list(map(str, range(p) if names is None else names))  # any label is a name
        given = {str(key): sign for key, sign in given.items()}
        if unknown := [name for name in given if name not in names]:
            raise ValueError(
                f"monotonic_cst names {unknown[0]!r}, which is not a column of X. Check the name."
            )
        given = [given.get(name, 0) for name in names]
    signs = np.asarray(given)
    if signs.shape != (p,):
        raise ValueError(
            f"monotonic_cst has shape {signs.shape}, but X has {p} features. Pass one of -1, 0 "
            "and 1 for each, or a dict by name."
        )
    if signs.dtype.kind not in "iuf" or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(
            "monotonic_cst must hold only -1 (decreasing), 0 (free) and 1 (increasing), not "
            f"{sorted(set(signs.tolist()) - {-1, 0, 1}, key=str)[:3] or signs.dtype}."
        )
    return signs.astype(np.float64) if signs.any() else None
