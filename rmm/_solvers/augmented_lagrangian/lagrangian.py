"""Newton's method on the augmented Lagrangian, within the working set of columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from .. import costs
from ..linalg import inverse
from . import kernels
from .columns import WorkingColumns
from .curves import Curves
from .kernels import MOST_STEPS
from .multipliers import Multipliers

_SHARPER = 30.0  # the most that the reach's corner sharpens in one round
# From which slots are free, and the others' steps, to the best whole step.
_Solve = Callable[[np.ndarray, Floats], Floats]

_SLOTS_A_ROW = 1.2  # beyond this, the system in the rows is the cheaper to factor
_FEW_SLOTS = 50  # up to this, it never is
_SMALL = 300  # unknowns, up to which plain loops beat the cost of calling LAPACK


class Lagrangian:
    """The penalty on the working set, plus the augmented loss."""

    _is_curved = False
    step_cost = 0.0  # of the last step, in the unit of ``costs``

    def __init__(self, problem: Problem, columns: WorkingColumns, multipliers: Multipliers) -> None:
        self._penalty, self._columns, self._multipliers = problem.penalty, columns, multipliers

    def minimise(self, damping: float, slack: float, is_near: bool, budget: Budget) -> int:
        """Step until little is left to gain beside the residual or ``slack``: the steps taken.

        ``damping`` stands in for the ridge where that is less, and ties u to where it starts.
        If the optimum ``is_near``, a whole step ends the round, since it has crossed no kink.
        """
        multipliers, u, floor = self._multipliers, self._columns.u, self._columns.floor
        matrix, ridge = self._columns.matrix, max(self._penalty.ridge, damping)
        linear = self._penalty.lasso - (ridge - self._penalty.ridge) * u
        ridges = np.full(len(u), ridge)
        ridges[0] = linear[0] = 0
        counted, correlations, step = np.zeros(matrix.shape[1]), np.zeros(len(u)), np.empty(len(u))
        for count in range(MOST_STEPS):
            if budget.exhausted:
                return count
            budget.spend()
            kernels.update_correlations(matrix, multipliers.alpha, counted, correlations)
            gradient = ridges * u + linear - self._less_reach_gradient(correlations)
            least = floor - u
            slots = (np.minimum(least, gradient) < 0).nonzero()[0]
            if not len(slots) or slots[0]:  # the intercept's slot is free unless a step overflowed
                return count + 1
            B = kernels.curved_part(matrix, slots, multipliers.curvatures)
            # A Gram matrix and a few factorisations, in the rows if that is possible and smaller.
            size = len(B) if self._is_curved or _has_few_slots(B) else B.shape[1]
            products = size**2 * (max(B.shape) + size)
            self.step_cost = 2 * costs.CALL + 2 * matrix.size + products / costs.BLAS_GAIN
            budget.work_left -= self.step_cost
            step.fill(0)
            step[slots] = self._direction(B, slots, ridge, gradient[slots], least[slots])
            if not (gain := -float(gradient @ step)) > 0:
                return count + 1
            longest, bend = kernels.longest_step(u, floor, step), float(step @ (ridges * step))
            length = self._advance(step, -gain, bend, longest)
            kernels.take_step(u, floor, step, length)
            if kernels.is_spent(gain, length, multipliers.residual, slack, is_near):
                return count + 1
        return MOST_STEPS

    def reach_gradient(self) -> Floats | float:
        """Σ α_i ∇h_i, for a reach that is not part of the columns."""
        return 0.0

    def sharpen(self, rounding: float) -> None:
        """Round the reach's corner off by about this much of a margin, if that is less than now."""

    def _less_reach_gradient(self, correlations: Floats) -> Floats:
        return correlations

    def _direction(
        self, B: Floats, slots: Indices, ridge: float, gradient: Floats, least: Floats
    ) -> Floats:
        return direction(B, ridge, gradient, least)

    def _advance(self, step: Floats, slope: float, bend: float, longest: float) -> float:
        return self._multipliers.advance(step @ self._columns.matrix, slope, bend, longest)


class CurvedLagrangian(Lagrangian):
    """Under balls and ellipsoids, where the columns hold only the scores."""

    _is_curved = True

    def __init__(
        self, problem: Problem, columns: WorkingColumns, multipliers: Multipliers, curves: Curves
    ) -> None:
        super().__init__(problem, columns, multipliers)
        self._curves = curves

    def reach_gradient(self) -> Floats:
        return self._curves.reach_gradient(self._multipliers.alpha, self._columns.w)

    def sharpen(self, rounding: float) -> None:
        curves, before = self._curves, self._curves.reach
        curves.reset(
            self._columns.w, min(max(rounding, curves.rounding / _SHARPER), curves.rounding)
        )
        self._multipliers.move(before - curves.reach)

    def _less_reach_gradient(self, correlations: Floats) -> Floats:
        return correlations - self._columns.split(self.reach_gradient())

    def _direction(
        self, B: Floats, slots: Indices, ridge: float, gradient: Floats, least: Floats
    ) -> Floats:
        columns, multipliers, w = self._columns, self._multipliers, self._columns.w
        ids = np.flatnonzero(multipliers.curvatures > 0)
        B -= columns.split(self._curves.gradients(ids, w), slots).T * np.sqrt(
            multipliers.curvatures[ids]
        )
        hessian = self._curves.hessian(multipliers.alpha, w, columns.features)
        signs = columns.signs[slots]
        more = hessian.take(slots, axis=0).take(slots, axis=1) * np.outer(signs, signs)
        return direction(B, ridge, gradient, least, more)

    def _advance(self, step: Floats, slope: float, bend: float, longest: float) -> float:
        columns = self._columns
        path = self._curves.path(columns.w, columns.join(step), step @ columns.matrix)
        return self._multipliers.follow(path, slope, bend, longest)


def direction(
    B: Floats, ridge: float, gradient: Floats, least: Floats, more: Floats | None = None
) -> Floats:
    """A step that descends, and keeps the bounds for some way. ``more`` adds to the Hessian."""
    # Given no curvature, the intercept's step is one margin, for the line search to stretch.
    spare = abs(gradient[0]) or 1.0
    if more is not None or _has_few_slots(B):
        solve = _by_slots(B @ B.T if more is None else B @ B.T + more, ridge, gradient, spare)
    else:
        solve = _by_rows(B, ridge, gradient, spare)
    free, held = np.ones(len(B), dtype=bool), np.zeros(len(B))
    overshot = False
    for pivots in range(2 * kernels.MOST_PIVOTS):  # send to zero every weight that would pass it
        step = solve(free, held)
        is_feasible = not np.count_nonzero(crossing := step < least)
        if is_feasible and not pivots:
            return step
        if is_feasible or overshot:
            slopes = gradient + B @ (step @ B) + (0.0 if more is None else more @ step)
            slopes[1:] += ridge * step[1:]
            if is_feasible and (gradient + slopes) @ step < 0:  # twice the model's change
                return step
            # Release those that were sent there wrongly. That costs pivots, so it is left till now.
            free, overshot = free | (slopes < 0), True
        free &= ~crossing
        held = np.where(free, 0.0, least)
    # That can cycle. Holding only the weights that are at zero already cannot.
    free[:], held[:] = True, 0.0
    while (stuck := ((step := solve(free, held)) < 0) & (least == 0)).any():
        free &= ~stuck
    return step


def _has_few_slots(B: Floats) -> bool:
    return len(B) <= max(_SLOTS_A_ROW * B.shape[1], _FEW_SLOTS)


def _by_slots(hessian: Floats, ridge: float, gradient: Floats, spare: float) -> _Solve:
    hessian.flat[len(hessian) + 1 :: len(hessian) + 1] += ridge
    hessian[0, 0] = hessian[0, 0] or spare
    if len(hessian) <= _SMALL:
        return partial(kernels.solve_free, hessian, gradient)

    def solve(free: np.ndarray, held: Floats) -> Floats:
        if free.all():
            return -inverse(hessian.copy())(gradient)
        step, part = held.copy(), hessian[free]
        step[free] = -inverse(part.compress(free, axis=1))(gradient[free] + part @ held)
        return step

    return solve


def _inverse(matrix: Floats) -> Callable[[Floats], Floats]:
    if len(matrix) > _SMALL:
        return inverse(matrix)
    factor = kernels.cholesky(matrix, np.arange(len(matrix), dtype=np.uintp))
    return partial(kernels.substitute, factor)


def _by_rows(B: Floats, ridge: float, gradient: Floats, spare: float) -> _Solve:
    """Eliminate the weights, leaving a system in the rows' multipliers, Bᵀd, and the intercept."""
    border, A, slopes = B[0], B[1:], gradient[1:]
    gram, counted = A.T @ A, np.ones(len(A), dtype=bool)

    def solve(free: np.ndarray, held: Floats) -> Floats:
        nonlocal gram, counted
        free = free[1:]
        if 2 * np.count_nonzero(free) < len(A):
            gram = (kept := A[free]).T @ kept
        elif len(changed := A[free != counted]):
            gram += (changed.T * np.where(free, 1.0, -1.0)[free != counted]) @ changed
        counted = free.copy()
        system = gram / ridge
        system.flat[:: len(system) + 1] += 1
        divide = _inverse(system)
        multipliers = divide(np.where(free, -slopes / ridge, held[1:]) @ A)
        coupling = divide(border)
        step = np.empty(len(B))
        step[0] = -(gradient[0] + border @ multipliers) / (border @ coupling or spare)
        step[1:] = np.where(
            free, -(slopes + A @ (multipliers + step[0] * coupling)) / ridge, held[1:]
        )
        return step

    return solve
