"""The sets as solvers and the judge see them: S_i = {r_i L_i z : ‖z‖ ≤ 1}, centred on the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._support.types import Floats, Indices, repeated, sum_error
from .axes import UNSTRETCHED, Axes, CellBars, Factors, Leading, SharedBars
from .euclidean import Euclidean
from .norm import Norm


@dataclass(frozen=True)
class Uncertainty:
    """Every row's set: a norm, axes L_i that stretch its unit ball, and a radius r_i."""

    norm: Norm
    radii: Floats  # (n,)
    axes: Axes
    n_features: int
    rounded_centres: bool = False  # whether the rows are midpoints that had to be rounded

    @staticmethod
    def of(norm: Norm, extents: Floats, shape: tuple[int, int]) -> Uncertainty:
        """From radii or bars of shape (1, 1), (n, 1), (1, p) or (n, p)."""
        n, p = shape
        if extents.shape[1] == 1:
            radii = extents[:, 0] if len(extents) == n else repeated(extents[0, 0], n)
            return Uncertainty(norm, radii, UNSTRETCHED, p)
        axes = SharedBars(extents) if len(extents) == 1 else CellBars(extents)
        return Uncertainty(norm, repeated(1.0, n), axes, p)

    @staticmethod
    def none(shape: tuple[int, int]) -> Uncertainty:
        return Uncertainty.of(Euclidean(), np.zeros((1, 1)), shape)

    # What a solver may ask, to learn whether it can take these sets.

    @cached_property
    def is_zero(self) -> bool:
        return not (len(self.radii) and (self.radii[0] or self.radii.any())) or self.axes.is_zero

    @property
    def is_round(self) -> bool:
        """Whether the reach is r_i‖w‖₂, as in the paper."""
        return self.norm.order == 2 and not self.axes.stretches

    @property
    def is_separable(self) -> bool:
        """Whether the reach is linear in |w|, as under boxes."""
        return self.norm.separable and self.axes.diagonal

    @property
    def shared(self) -> bool:
        """Whether the sets differ only in their radii."""
        return self.axes.shared

    @property
    def is_additive(self) -> bool:
        """Whether a weighted sum of the sets is one more set like them, so that rows can merge."""
        return self.shared or self.is_separable

    @property
    def needs_moves(self) -> bool:
        """Whether a proof must spell out its moves, because the best have no closed form."""
        return not (self.is_additive and self.axes.diagonal and self.norm.projects)

    @property
    def summary(self) -> str:
        if not self.axes.diagonal:
            return f"{self.norm.label} sets with correlated features"
        kind = "a bar per feature" if self.shared else "a bar per cell"
        return f"{self.norm.label} " + (f"sets with {kind}" if self.axes.stretches else "radii")

    # The geometry.

    def reach(self, w: Floats) -> Floats:
        """h_i(w), the most that row i's move can change x_i·w: shape (n,)."""
        return self.radii * self.axes.reach(self.norm, w)

    def reaches(self, matrix: Floats) -> Floats:
        """The reach of each row of a matrix, (k, p): shape (n, k)."""
        if isinstance(self.axes, CellBars) and self.norm.order in (2, np.inf):
            q = 2 if self.norm.order == 2 else 1
            return self.radii[:, None] * (self.axes.bars**q @ abs(matrix.T) ** q) ** (1 / q)
        return self.radii[:, None] * np.array([self.axes.reach(self.norm, w) for w in matrix]).T

    @property
    def magnitudes(self) -> Uncertainty:
        """Sets in whose sums nothing cancels, and which therefore bound rounding errors."""
        return self if self.axes.diagonal else self._with(self.radii, self.axes.magnitudes)

    def gross_reach(self, w: Floats) -> Floats:
        """The reach if no terms cancelled."""
        return self.magnitudes.reach(w if self.axes.diagonal else np.abs(w))

    @property
    def precision(self) -> float:
        """A bound on the rounding error of a reach, relative to ``gross_reach``."""
        return sum_error(self.n_features * (1 if self.axes.diagonal else 2) + 4)

    def worst_moves(self, w: Floats) -> Floats:
        """The z_i that attain the reach: shape (n, k), or (1, k) if shared.

        Zero wherever L_iᵀw is, which is also the subgradient that descent uses there.
        """
        return self.norm.steepest(self.axes.pull(w))

    def steps(self, moves: Floats) -> Floats:
        """Each r_i L_i z_i, the change that a move makes to its row: shape (n, p)."""
        return self.radii[:, None] * self.axes.push(moves)

    def total_step(self, weights: Floats, moves: Floats) -> Floats:
        """The weighted sum of ``steps``: shape (p,)."""
        if self.shared and len(moves) == 1:
            return (weights @ self.radii) * self.axes.push(moves)[0]
        if isinstance(self.axes, Leading):
            return self.axes.total_push((weights * self.radii)[:, None] * moves)
        return (weights * self.radii) @ self.axes.push(moves)

    def extents(self) -> Floats:
        """Half the sides of the least box about each set: shape (n, 1) or (n, p)."""
        return self.radii[:, None] * self.axes.widths(self.norm, self.n_features)

    def enclosing_radii(self) -> Floats:
        """The radius of an ℓ2 ball about each set: the least, under the three named norms."""
        widths = self.axes.widths(self.norm, self.n_features)
        widths = np.broadcast_to(widths, (len(widths), self.n_features))
        within_axes = self.axes.diagonal and (self.norm.order or np.inf) <= 2
        return self.radii * np.linalg.norm(widths, np.inf if within_axes else 2, axis=1)

    def total_extent(self, weights: Floats) -> Floats:
        """The weighted sum of ``extents``: shape (1,) or (p,)."""
        if self.is_round:
            return np.array([weights.dot(self.radii)])
        return self.axes.total_width(self.norm, self.n_features, weights * self.radii)

    def expression(self, w: Any) -> Any:
        """The reach in cvxpy."""
        import cvxpy as cp

        if self.is_zero:
            return np.zeros(len(self.radii))
        if self.is_separable and not self.shared:
            return self.extents() @ cp.abs(w)
        return cp.multiply(np.array(self.radii), self.norm.dual_expression(self.pulled(w)))

    def pulled(self, w: Any) -> Any:
        """Each L_iᵀw in cvxpy: shape (m, k)."""
        import cvxpy as cp

        operator, m = self.axes.operator(self.n_features), 1 if self.shared else len(self.radii)
        return cp.reshape(operator @ w, (m, operator.shape[0] // m), order="C")

    # Other sets made from these.

    def take(self, rows: Any) -> Uncertainty:
        """The sets of some rows (indices, a mask or a slice)."""
        return self._with(self.radii[rows], self.axes.take(rows))

    def held(self, rows: Indices) -> Uncertainty:
        """``take``, in memory even if the bars are streamed."""
        return self._with(self.radii[rows], self.axes.held(rows))

    def scaled(self, factor: float | Floats) -> Uncertainty:
        return self._with(self.radii * factor, self.axes)

    def rescaled(self, factors: Floats) -> Uncertainty:
        """The sets once each feature is multiplied by its positive factor."""
        return self._with(self.radii, self.axes.rescaled(factors))

    def columns(self, ids: Indices) -> Uncertainty:
        """Boxes or ℓ2 bars, as weights that are zero outside these features see them."""
        return replace(self, axes=self.axes.columns(ids), n_features=len(ids))

    def padded(self, p: int) -> Uncertainty:
        """The sets once exact features follow these, up to p in all."""
        axes: Axes = Leading(self.axes, self.n_features, p)
        if self.shared and self.axes.diagonal:
            axes = SharedBars(axes.push(np.ones((1, self.n_features))))
        elif self.shared:
            axes = Factors(axes.factors(p))
        return replace(self, axes=axes, n_features=p)

    def mapped(self, matrix: Floats) -> Uncertainty:
        """The exact images of the sets under x ↦ matrix @ x."""
        axes = Factors(self.axes.factors(self.n_features) @ matrix.T)
        return replace(self, axes=axes, n_features=len(matrix))

    def with_means(self, ids: Indices, shares: Floats) -> Uncertainty:
        """The sets of some rows, then a weighted mean of all for each row of ``shares``.

        Only for sets that are additive.
        """
        kept = self.held(ids)
        if self.shared:
            means = shares @ np.ascontiguousarray(self.radii)
            return self._with(np.concatenate([kept.radii, means]), self.axes)
        sums = self.axes.total_width(self.norm, self.n_features, (shares * self.radii).T)
        bars = np.vstack([kept.extents(), sums])
        return self._with(np.ones(len(bars)), CellBars(bars))

    def simplified(self) -> Uncertainty:
        """The same sets in their plainest form, which has the fastest solver."""
        if self.is_round:
            return self
        if self.is_zero:
            return Uncertainty.none((len(self.radii), self.n_features))
        factor, axes = self.axes.plainest()
        return self if axes is self.axes else self._with(self.radii * factor, axes)

    def _with(self, radii: Floats, axes: Axes) -> Uncertainty:
        return Uncertainty(self.norm, radii, axes, self.n_features, self.rounded_centres)
