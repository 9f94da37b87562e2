"""The ways in which the sets enter the conic form: one class for each formulation of h_i(w)."""

from __future__ import annotations

import numpy as np

from ..._model.sets import Uncertainty
from ..._support.types import Floats
from .normal_equations import Hessian
from .parts import Parts, Tails


class LinearReach:
    """Boxes, or no sets at all: h_i is linear in the parts, and needs no constraint of its own.

    In every form, x starts with the parts and then ``extras`` variables of the form's own. Its own
    constraints are ``flat`` inequalities and then ``cones`` second-order cones of ``dim`` entries.
    """

    extras, flat, cones, dim = 0, 0, 0, 1
    holds_rows = False  # whether each row's inequality is the head of one of the cones

    @staticmethod
    def takes(sets: Uncertainty) -> bool:
        return sets.is_zero or sets.is_separable

    def __init__(self, sets: Uncertainty, parts: Parts) -> None:
        self._sets, self._parts, self._t = sets, parts, len(parts)

    def row_matrix(self, scores: Floats) -> Floats:
        """Each row's margin in terms of x, given its signed score in terms of the parts."""
        return scores if self._sets.is_zero else scores - self._parts.repeat(self._sets.extents())

    def start(self, x: Floats, z: Floats, alpha: Floats, budget: float, longest: float) -> Floats:
        """Fill in interior values of the own variables and multipliers, with products ``budget``.

        ``longest`` bounds ‖w‖. Returns how far above zero each row's inequality has to start.
        """
        return np.zeros(len(alpha))

    def apply(self, x: Floats, own: Floats) -> None:
        """Write the own constraints' share of Gx."""

    def add_adjoint(self, own: Floats, out: Floats) -> None:
        """Add the own constraints' share of Gᵀz."""

    def add_curvature(self, hessian: Hessian, q: Floats, k: Floats) -> None:
        """Add the own constraints' share of GᵀW⁻²G, for the scaling (q, k)."""

    def moves(self, own: Floats) -> Floats | None:
        """The moves that the multipliers stand for, if the judge cannot find them itself."""
        return None


class _SharedReach(LinearReach):
    """h_i = r_i·unit·t for one more variable t, which the unit keeps about as large as w."""

    extras = 1

    def __init__(self, sets: Uncertainty, parts: Parts) -> None:
        super().__init__(sets, parts)
        widths = sets.axes.widths(sets.norm, sets.n_features)
        self._unit = float(np.median(widths[widths > 0])) if widths.size > 1 else widths.item()
        self._widths = parts.repeat(widths)[0] / self._unit

    def row_matrix(self, scores: Floats) -> Floats:
        return np.column_stack([scores, -self._unit * self._sets.radii])

    def _first_t(self, alpha: Floats, budget: float, longest: float) -> float:
        cost = self._unit * float(alpha @ self._sets.radii)
        return 1 / (cost / budget + 1 / (longest * self._widths.max()))


class SharedCone(_SharedReach):
    """Balls and ellipsoids of one shape: the one cone ‖T w‖ ≤ t."""

    cones = 1

    @staticmethod
    def takes(sets: Uncertainty) -> bool:
        return sets.norm.order == 2 and sets.shared

    def __init__(self, sets: Uncertainty, parts: Parts) -> None:
        super().__init__(sets, parts)
        self._tails = Tails(sets, parts, np.array([1 / self._unit]))
        self.dim = 1 + self._tails.k

    def start(self, x: Floats, z: Floats, alpha: Floats, budget: float, longest: float) -> Floats:
        t = self._t
        tail = self._tails.axes.pull(x[:t])
        x[t] = self._first_t(alpha, budget, longest) + 2 * np.linalg.norm(tail)
        z[0] = budget / x[t]
        return np.zeros(len(alpha))

    def apply(self, x: Floats, own: Floats) -> None:
        own[0], own[1:] = x[self._t], self._tails.axes.pull(x[: self._t])[0]

    def add_adjoint(self, own: Floats, out: Floats) -> None:
        out[self._t] += own[0]
        out[: self._t] += self._tails.axes.push(own[None, 1:])[0]

    def add_curvature(self, hessian: Hessian, q: Floats, k: Floats) -> None:
        coefficients, weight = _add_cone_curvature(hessian, self._tails, q[None], k)
        coefficients[0, self._t] = 1
        hessian.terms.append((coefficients, weight))

    def moves(self, own: Floats) -> Floats | None:
        return self._tails.moves(-own[None, 1:] / own[0]) if self._sets.needs_moves else None


class RowCones(LinearReach):
    """An ellipsoid for each row: the row's inequality is the cone ‖T_i w‖ ≤ its margin's slack."""

    holds_rows = True

    @staticmethod
    def takes(sets: Uncertainty) -> bool:
        return sets.norm.order == 2

    def __init__(self, sets: Uncertainty, parts: Parts) -> None:
        super().__init__(sets, parts)
        self._tails = Tails(sets, parts, sets.radii)
        self.cones, self.dim = len(sets.radii), 1 + self._tails.k

    def row_matrix(self, scores: Floats) -> Floats:
        return scores

    def start(self, x: Floats, z: Floats, alpha: Floats, budget: float, longest: float) -> Floats:
        return 2 * np.linalg.norm(self._tails.axes.pull(x[: self._t]), axis=1)

    def apply(self, x: Floats, own: Floats) -> None:
        own.reshape(-1, self.dim)[:, 1:] = self._tails.axes.pull(x[: self._t])

    def add_adjoint(self, own: Floats, out: Floats) -> None:
        out[: self._t] += self._tails.axes.total_push(own.reshape(-1, self.dim)[:, 1:])

    def add_curvature(self, hessian: Hessian, q: Floats, k: Floats) -> None:
        coefficients, hessian.row_weights = _add_cone_curvature(
            hessian, self._tails, q.reshape(-1, self.dim), k
        )
        hessian.rows = hessian.rows + coefficients

    def moves(self, own: Floats) -> Floats | None:
        cones = own.reshape(-1, self.dim)
        return self._tails.moves(-cones[:, 1:] / cones[:, :1])


class SharedDiamond(_SharedReach):
    """ℓ1 sets of one shape: −t ≤ bars ⊙ w ≤ t."""

    @staticmethod
    def takes(sets: Uncertainty) -> bool:
        return sets.norm.order == 1 and sets.shared and sets.axes.diagonal

    def __init__(self, sets: Uncertainty, parts: Parts) -> None:
        super().__init__(sets, parts)
        self.flat = 2 * len(parts)

    def start(self, x: Floats, z: Floats, alpha: Floats, budget: float, longest: float) -> Floats:
        t = self._t
        x[t] = self._first_t(alpha, budget, longest) + 2 * (self._widths * x[:t]).max()
        z[:] = budget / (self.flat * x[t])
        return np.zeros(len(alpha))

    def apply(self, x: Floats, own: Floats) -> None:
        t, stretched = self._t, self._widths * x[: self._t]
        own[:t], own[t:] = x[t] - stretched, x[t] + stretched

    def add_adjoint(self, own: Floats, out: Floats) -> None:
        t = self._t
        out[t] += own.sum()
        out[:t] += self._widths * (own[t:] - own[:t])

    def add_curvature(self, hessian: Hessian, q: Floats, k: Floats) -> None:
        """In the variables w − shear·t the bounds on w and t separate, with no cancellation."""
        t, d, squares = self._t, hessian.diagonal, self._widths**2
        upper, lower, before = q[:t], q[t:], d[:t].copy()
        d[:t] += (upper + lower) * squares
        d[t] = (((upper + lower) * before + 4 * upper * lower * squares) / d[:t]).sum()
        hessian.shear = (upper - lower) * self._widths / d[:t]
        hessian.rows = hessian.sheared(hessian.rows)


FORMS = (LinearReach, SharedCone, RowCones, SharedDiamond)


def _add_cone_curvature(
    hessian: Hessian, tails: Tails, q: Floats, k: Floats
) -> tuple[Floats, Floats]:
    """W⁻² as squares: kκ (head + 2q₀ q₁·tail/κ)² + k‖tail‖² − (2k/κ)(q₁·tail)², for κ = 2q₀² − 1.

    Adds the last two. Returns the first's coefficients on x, apart from the head's, and its weight.
    """
    kappa = 2 * q[:, 0] ** 2 - 1
    along, adjoints = np.zeros((len(k), len(hessian.diagonal))), tails.axes.push(q[:, 1:])
    along[:, : adjoints.shape[1]] = adjoints
    tails.add_curvature(hessian, k)
    hessian.terms.append((along, -2 * k / kappa))
    return along * (2 * q[:, 0] / kappa)[:, None], k * kappa
